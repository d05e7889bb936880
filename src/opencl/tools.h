/* What compiling OpenCL C takes from outside lockstep. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

bool find_clang(char path[PATH_MAX]);
bool find_libclc(char path[PATH_MAX]);
bool find_libdevice(char path[PATH_MAX]);

/* Changes when any of them does. It is 0 where there is no clang. */
uint64_t tools_release(void);
