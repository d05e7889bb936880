/* What the command and its loader hook agree on. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define HOOK_LIBRARY "liblockstep-hook.so"

/* A diverted tool becomes `lockstep OPTION PATH ARGV...`. */
#define HOOK_NVCC_OPTION "--as-nvcc"
#define HOOK_LINKER_OPTION "--as-linker"
#define HOOK_PTXAS_OPTION "--as-ptxas"

/* ptxas is diverted only when this is set. */
#define HOOK_PTXAS_VARIABLE "LOCKSTEP_MEND_PTX"

/* Holds the id of the one process that is not to be diverted. */
#define HOOK_PASS_VARIABLE "LOCKSTEP_REAL_TOOL"

/* The next tool that this process executes is the real one. */
static inline void hook_pass_through(void) {
    char id[16];
    snprintf(id, sizeof id, "%d", getpid());
    setenv(HOOK_PASS_VARIABLE, id, 1);
}
