/* Runs generated kernels through the Driver API, in child processes: settings are read once in a process, and a crash
 * or a hang must cost only the kernel that caused it. */
#pragma once

#include "generator/generator.h"

#include <stdbool.h>

typedef struct {
    const char *passes, *vector; /* LOCKSTEP_PASSES and LOCKSTEP_VECTOR, or NULL to keep the environment's */
    bool unoptimised_jit;        /* asks NVIDIA's driver not to optimise, since its optimiser has faults too */
    bool registered_input;       /* the input is the host's own memory, which calls for exact addresses */
    bool quiet;
} Setting;

typedef struct {
    uint64_t digest;  /* of the output after each launch */
    char failure[64]; /* empty if it ran */
} Outcome;

/* Fills outcomes[0..count) for the seeds from `first` on. `edits` may be NULL. */
void run_seeds(const Setting *setting, uint32_t first, uint32_t count, const Edits *edits, Outcome *outcomes);
