/* The CUDA toolkit's files. Toolkits are tried in this order: the one whose nvcc is on PATH, $CUDA_HOME, NVIDIA's
 * wheels beside ours, the one that lockstep was built with, and /usr/local/cuda. */
#pragma once

#include <limits.h>
#include <stdbool.h>

bool toolkit_program(const char *name, char path[PATH_MAX]);

/* The first file that matches a glob pattern within a toolkit. Braces list alternatives. */
bool toolkit_file(const char *pattern, char path[PATH_MAX]);

/* Whether a source file belongs to the toolkit, a compiler or the system, rather than to the user. */
bool is_in_toolkit(const char *path);
