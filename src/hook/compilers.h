/* Keeps PTX in what NVRTC and nvJitLink produce. */
#pragma once

#include <stdint.h>

/* What a caller of the function `name`, which is at `address`, should call instead; usually `address`. */
uintptr_t compilers_intercept(const char *name, uintptr_t address);
