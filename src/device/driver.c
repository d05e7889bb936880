/* Chooses a driver and loads it by path. */
#include "base/bits.h"
#include "base/journal.h"
#include "device/device.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Driver device_driver, device_driver_per_thread;

static void *library;
static CUresult open_result;
static int count;
static bool is_cpu;

/* cuda.h renames a function to its newest revision, so the name is expanded before it is quoted. */
#define QUOTE(name) #name
static const struct {
    const char *name, *per_thread_name;
    size_t offset;
} entries[] = {
#define ENTRY(name, per_thread_suffix) {QUOTE(name), QUOTE(name) per_thread_suffix, offsetof(Driver, name)},
#include "device/entry_points.def"
#undef ENTRY
};

static CUresult missing_entry(void) { return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER; }

static void *find_entry(const char *name) {
    void *entry = dlsym(library, name);
    return entry ? entry : (void *)missing_entry;
}

static CUresult start(void *opened) {
    library = opened;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        void *entry = find_entry(entries[i].name);
        memcpy((char *)&device_driver + entries[i].offset, &entry, sizeof entry);
        if (strcmp(entries[i].name, entries[i].per_thread_name) != 0) entry = find_entry(entries[i].per_thread_name);
        memcpy((char *)&device_driver_per_thread + entries[i].offset, &entry, sizeof entry);
    }
    is_cpu = device_extension("lockstepLaunchHostWork") != NULL;
    CUresult result = device_driver.cuInit(0);
    return result ? result : device_driver.cuDeviceGetCount(&count);
}

/* Looking for the device file first spares a machine with no GPU the cost of loading NVIDIA's driver. */
static CUresult start_gpu(void) {
    if (access("/dev/nvidiactl", F_OK) != 0 && access("/dev/dxg", F_OK) != 0) return CUDA_ERROR_NO_DEVICE;
    void *opened = dlopen("libcuda.so.1", RTLD_NOW);
    return opened ? start(opened) : CUDA_ERROR_NO_DEVICE;
}

static CUresult start_cpu(void) {
    Dl_info self;
    char folder[PATH_MAX], path[2 * PATH_MAX];
    void *handle = dladdr(&library, &self) ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    /* Unlike the library's name, its origin is absolute, so it survives a chdir. */
    if (!handle || dlinfo(handle, RTLD_DI_ORIGIN, folder) != 0) return CUDA_ERROR_SHARED_OBJECT_INIT_FAILED;
    snprintf(path, sizeof path, "%s/%s/libcuda.so.1", folder, device_cpu_folder);
    void *opened = dlopen(path, RTLD_NOW);
    if (opened) return start(opened);
    journal_report(JOURNAL_UNSUPPORTED, "cannot load the CPU driver: %s; keep lockstep's lib folder whole", dlerror());
    return CUDA_ERROR_SHARED_OBJECT_INIT_FAILED;
}

static CUresult start_chosen(const char *choice) {
    if (!choice || !*choice || !strcmp(choice, "auto")) return start_gpu() ? start_cpu() : CUDA_SUCCESS;
    if (!strcmp(choice, "cpu")) return start_cpu();
    if (strcmp(choice, "gpu") != 0) {
        say("LOCKSTEP_ON is `%s`; set it to auto, cpu or gpu", choice);
        return CUDA_ERROR_NOT_INITIALIZED;
    }
    CUresult result = start_gpu();
    if (!result && !is_cpu) return CUDA_SUCCESS;
    if (is_cpu)
        say("LOCKSTEP_ON is gpu, but libcuda.so.1 is lockstep's; take its folder off LD_LIBRARY_PATH");
    else
        say("LOCKSTEP_ON is gpu, but no NVIDIA GPU can be used (error %d); set it to auto or cpu", result);
    return result ? result : CUDA_ERROR_NO_DEVICE;
}

static void open_once(void) { open_result = start_chosen(getenv("LOCKSTEP_ON")); }

CUresult device_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
    return open_result;
}

bool device_is_cpu(void) { return is_cpu; }
int device_count(void) { return count; }
void *device_extension(const char *name) { return dlsym(library, name); }
