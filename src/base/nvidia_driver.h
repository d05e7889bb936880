/* Whether NVIDIA's driver can be used, as far as that can be told without the 0.1 s of starting it. */
#pragma once

#include <stdbool.h>

/* CUDA versions, as cuDriverGetVersion gives them. src/device calls entry points that came with 12.8. */
enum { NVIDIA_OLDEST_DRIVER = 12080, NVIDIA_CUDA_13_DRIVER = 13000 };

typedef struct {
    void *library; /* NULL unless it can be used */
    bool is_too_old;
    bool is_shadowed; /* there is a GPU, but the loader finds our libcuda first */
    char problem[256];
} NvidiaDriver;

const char *nvidia_driver_path(void);
NvidiaDriver nvidia_driver_load(int least_version);
