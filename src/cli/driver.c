#include "cli/driver.h"

#include "cli/environment.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *require(void *library, const char *name) {
    void *function = dlsym(library, name);
    if (!function) quit("%s", dlerror());
    return function;
}

Driver driver_open(void) {
    bool on_cpu = device_is_cpu();
    const char *path = on_cpu ? own_path("lib/cpu/libcuda.so.1") : "libcuda.so.1";
    const char *advice = on_cpu ? "" : "; `--on cpu` needs no GPU";
    void *library = dlopen(path, RTLD_LAZY);
    if (!library) quit("cannot load the CUDA driver: %s%s", dlerror(), advice);

    __typeof__(cuInit) *initialise = require(library, "cuInit");
    __typeof__(cuGetErrorName) *error_name = require(library, "cuGetErrorName");
    CUresult result = initialise(0);
    if (result != CUDA_SUCCESS) {
        const char *name = NULL;
        error_name(result, &name);
        quit("the CUDA driver did not start: %s%s", name ? name : "unknown error", advice);
    }
    return (Driver){
        .path = path,
        .device_count = require(library, "cuDeviceGetCount"),
        .device = require(library, "cuDeviceGet"),
        .name = require(library, "cuDeviceGetName"),
        .total_memory = require(library, "cuDeviceTotalMem_v2"),
        .attribute = require(library, "cuDeviceGetAttribute"),
    };
}

void driver_check(void) {
    pid_t child = fork();
    if (child == 0) {
        driver_open();
        _exit(0);
    }
    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) == child && status) exit(EXIT_LOCKSTEP);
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
