/* Chooses a driver and loads it by path. */
#include "base/bits.h"
#include "base/journal.h"
#include "base/machine.h"
#include "base/nvidia_driver.h"
#include "base/own_object.h"
#include "device/measure.h"
#include "device/staging.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Driver device_driver, device_driver_per_thread;

/* The runtime's cudaErrorInsufficientDriver, which the driver has no name for. */
#define INSUFFICIENT_DRIVER ((CUresult)35)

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
        memcpy((char *)&device_native + entries[i].offset, &entry, sizeof entry);
        if (strcmp(entries[i].name, entries[i].per_thread_name) != 0) entry = find_entry(entries[i].per_thread_name);
        memcpy((char *)&device_native_per_thread + entries[i].offset, &entry, sizeof entry);
    }
    device_driver = device_native;
    device_driver_per_thread = device_native_per_thread;
    is_cpu = device_extension("lockstepLaunchHostWork") != NULL;
    CUresult result = device_driver.cuInit(0);
    return result ? result : device_driver.cuDeviceGetCount(&count);
}

__attribute__((weak)) const int device_oldest_driver = NVIDIA_CUDA_13_DRIVER;

static CUresult start_gpu(NvidiaDriver *nvidia) {
    *nvidia = nvidia_driver_load(device_oldest_driver);
    if (!nvidia->library) return nvidia->is_too_old ? INSUFFICIENT_DRIVER : CUDA_ERROR_NO_DEVICE;
    CUresult result = start(nvidia->library);
    const char *name = NULL;
    if (result) device_native.cuGetErrorName(result, &name);
    snprintf(nvidia->problem, sizeof nvidia->problem, "no NVIDIA GPU could be started (%s)", name ?: "unknown error");
    return result;
}

static CUresult start_cpu(void) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/libcuda.so.1", own_object_folder(), device_cpu_folder);
    void *opened = dlopen(path, RTLD_NOW);
    if (opened) return start(opened);
    journal_report(JOURNAL_UNSUPPORTED, "cannot load the CPU driver: %s; keep lockstep's lib folder whole", dlerror());
    return CUDA_ERROR_SHARED_OBJECT_INIT_FAILED;
}

static CUresult start_chosen(const char *choice) {
    NvidiaDriver nvidia;
    if (!choice || !*choice || !strcmp(choice, "auto")) return start_gpu(&nvidia) ? start_cpu() : CUDA_SUCCESS;
    if (!strcmp(choice, "cpu")) return start_cpu();
    if (strcmp(choice, "gpu") != 0) {
        say("LOCKSTEP_ON is `%s`; set it to auto, cpu or gpu", choice);
        return CUDA_ERROR_NOT_INITIALIZED;
    }
    CUresult result = start_gpu(&nvidia);
    if (result) say("cannot run on a GPU: %s; `--on cpu` or LOCKSTEP_ON=cpu needs none", nvidia.problem);
    return result;
}

static void open_once(void) {
    uint64_t began = machine_nanoseconds();
    open_result = start_chosen(getenv("LOCKSTEP_ON")) ?: staging_start();
    if (!open_result) measure_start(began);
}

CUresult device_open(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
    return open_result;
}

bool device_is_cpu(void) { return is_cpu; }
int device_count(void) { return count; }
void *device_extension(const char *name) { return dlsym(library, name); }
