#include "base/toolkit.h"

#include "base/bits.h"

#include <fnmatch.h>
#include <stddef.h>

bool is_in_toolkit(const char *path) {
    static const char *const patterns[] = {
        "*/bin/../*include/*", /* as nvcc finds its own headers */
        "*/targets/*-linux/include/*",
        "/usr/local/cuda*/include/*",
        "/opt/cuda*/include/*",
        "*/nvidia/cu*/include/*",
        "*/include/cccl/*",
        "*/include/crt/*",
        "*/include/c++/*",
        "/usr/include/*",
        "*/lib/python3*/*", /* and Python's packages are its toolkit */
        "*/lib/clang/*/include/*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], path, 0)) return true;
    return false;
}
