/* The environment that makes other programs use lockstep. */
#pragma once

#include "tool/child.h"
#include "tool/text.h"

/* The user's nvcc, else the one lockstep was built with, else NULL. */
const char *find_nvcc(void);

/* The same, but quits if there is none. */
const char *require_nvcc(void);

/* Whether a file or folder is part of a toolkit from NVIDIA's wheels, whose libraries the loader does not know of. */
bool is_in_wheel(const char *path);

/* Why no NVIDIA GPU can be used by code for that version of CUDA, or NULL. */
const char *gpu_problem(int least_version);

/* Whether LOCKSTEP_ON and the machine select the CPU. */
bool device_is_cpu(void);

/* From here on, child processes build for lockstep and run on it. */
void environment_enter(void);
