/* Where lockstep's files are, and the environment that makes other programs use them. */
#pragma once

#include "cli/text.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

/* `relative` within the folder that holds bin/, lib/ and share/. */
const char *own_path(const char *relative);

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

/* Replaces this process. On failure, says why and exits as a shell would. */
_Noreturn void execute(const char *program, const char *const *argv);

/* Runs a program, collects what it writes to `fd`, and returns its status as a shell would. `before`, if not NULL,
 * runs in the child first. */
int capture(const char *program, const char *const *argv, int fd, void (*before)(void), const char **output);

/* A wait status as a shell would report it. */
int shell_status(int wait_status);

const char *temporary_folder(void);

/* A private temporary folder, in steps: a new name for one; making it, or quitting; and removing it with all it holds.
 */
const char *scratch_name(void);
const char *scratch_make(const char *path);
void scratch_remove(const char *path);
