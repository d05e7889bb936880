// SHOW for Driver API calls.
#pragma once

#include "cases.h"

#include <cuda.h>

inline void show_status(const char *call, CUresult status) {
    const char *name = "unknown";
    cuGetErrorName(status, &name);
    printf("%s: %s\n", call, name);
}
