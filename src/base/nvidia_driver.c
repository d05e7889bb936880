#include "base/nvidia_driver.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *named_driver(void) {
    const char *path = getenv("LOCKSTEP_GPU_DRIVER");
    return path && *path ? path : NULL;
}

const char *nvidia_driver_path(void) { return named_driver() ?: "libcuda.so.1"; }

__attribute__((format(printf, 2, 3))) static NvidiaDriver refuse(NvidiaDriver driver, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(driver.problem, sizeof driver.problem, format, args);
    va_end(args);
    return driver;
}

NvidiaDriver nvidia_driver_load(int least_version) {
    NvidiaDriver none = {0};
    /* Looking for the device file first spares a machine with no GPU the cost of loading the driver. */
    if (!named_driver() && access("/dev/nvidiactl", F_OK) != 0 && access("/dev/dxg", F_OK) != 0)
        return refuse(none, "this machine has no NVIDIA GPU");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && (!*visible || *visible == '-')) return refuse(none, "CUDA_VISIBLE_DEVICES leaves no NVIDIA GPU");
    void *library = dlopen(nvidia_driver_path(), RTLD_LAZY);
    int (*get_version)(int *) = library ? dlsym(library, "cuDriverGetVersion") : NULL;
    if (!get_version) return refuse(none, "there is no NVIDIA GPU with a driver (%s)", dlerror());
    if (!named_driver() && dlsym(library, "lockstepLaunchHostWork"))
        return refuse((NvidiaDriver){.is_shadowed = true},
                      "libcuda.so.1 is lockstep's, from LD_LIBRARY_PATH or the program's run path");
    int version = 0;
    if (get_version(&version)) return refuse(none, "there is no NVIDIA GPU with a driver (libcuda.so.1 is a stub)");
    if (version >= least_version) return (NvidiaDriver){.library = library};
    return refuse((NvidiaDriver){.is_too_old = true},
                  "NVIDIA's driver is too old: it supports CUDA %d.%d, and needs an update to %d.%d or later",
                  version / 1000, version % 1000 / 10, least_version / 1000, least_version % 1000 / 10);
}
