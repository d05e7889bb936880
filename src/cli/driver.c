#include "cli/driver.h"

#include "base/journal.h"
#include "base/nvidia_driver.h"
#include "cli/environment.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_GPU_ADVICE "`--on cpu` needs none"

static void *require(void *library, const char *name) {
    void *function = dlsym(library, name);
    if (!function) quit("%s", dlerror());
    return function;
}

void require_gpu(const char *advice) {
    const char *problem = gpu_problem(NVIDIA_OLDEST_DRIVER);
    if (problem) quit("cannot run on a GPU: %s; %s", problem, advice);
}

Driver driver_open(void) {
    bool on_cpu = device_is_cpu();
    if (!on_cpu) require_gpu(NO_GPU_ADVICE);
    const char *path = on_cpu ? own_path("lib/cpu/libcuda.so.1") : nvidia_driver_path();
    const char *advice = on_cpu ? "" : "; " NO_GPU_ADVICE;
    void *library = dlopen(path, RTLD_LAZY);
    if (!library) quit("cannot load the CUDA driver: %s%s", dlerror(), advice);

    __typeof__(cuInit) *initialise = require(library, "cuInit");
    __typeof__(cuGetErrorName) *error_name = require(library, "cuGetErrorName");
    CUresult result = initialise(0);
    if (result != CUDA_SUCCESS) {
        const char *name = NULL;
        error_name(result, &name);
        quit("%s: %s%s", on_cpu ? "the CUDA driver did not start" : "no NVIDIA GPU could be started",
             name ? name : "unknown error", advice);
    }
    return (Driver){
        .path = path,
        .library = library,
        .device_count = require(library, "cuDeviceGetCount"),
        .device = require(library, "cuDeviceGet"),
        .name = require(library, "cuDeviceGetName"),
        .total_memory = require(library, "cuDeviceTotalMem_v2"),
        .attribute = require(library, "cuDeviceGetAttribute"),
    };
}

void *driver_function(const Driver *driver, const char *name) { return require(driver->library, name); }

const char *driver_device_name(const Driver *driver, int ordinal) {
    CUdevice device = 0;
    char name[256] = "";
    driver->device(&device, ordinal);
    driver->name(name, sizeof name, device);
    return text_format("%s", name);
}

const char *driver_check(void) {
    int ends[2], status = 0;
    pid_t child = pipe(ends) ? -1 : fork();
    if (child < 0) quit("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        Driver driver = driver_open();
        _exit(dprintf(ends[1], "%s", driver_device_name(&driver, 0)) < 0);
    }
    close(ends[1]);
    const char *name = read_all(ends[0]);
    close(ends[0]);
    if (waitpid(child, &status, 0) == child && status) exit(EXIT_LOCKSTEP);
    return name;
}

/* Starting NVIDIA's driver takes 0.1 s, which is spent only for a person who will read the device's name. */
void driver_choose(bool names_model) {
    const char *on = getenv("LOCKSTEP_ON");
    bool is_automatic = !on || !is_one_of(on, "cpu gpu"), on_cpu = device_is_cpu();
    if (!on_cpu && !is_automatic) require_gpu(NO_GPU_ADVICE);
    if (on_cpu && names_model) driver_check();
    if (!is_automatic || !isatty(STDERR_FILENO)) return;
    if (on_cpu)
        say("running on the CPU, since %s", gpu_problem(NVIDIA_CUDA_13_DRIVER));
    else
        say("running on the GPU (%s); `--on cpu` runs on the CPU", driver_check());
}

int driver_attribute(const Driver *driver, int ordinal, CUdevice_attribute attribute) {
    CUdevice device = 0;
    int value = 0;
    if (driver->device(&device, ordinal) || driver->attribute(&value, attribute, device))
        quit("the CUDA driver has no attribute %d for device %d", attribute, ordinal);
    return value;
}

int driver_architecture(const Driver *driver, int ordinal) {
    return 10 * driver_attribute(driver, ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           driver_attribute(driver, ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}
