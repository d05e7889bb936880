/* Programs that `lockstep run` builds from source, and the cache that keeps them. */
#pragma once

#include "cli/text.h"

typedef struct {
    Words sources, flags; /* for nvcc */
    const char *folder;   /* its own, within the cache */
    bool is_temporary;    /* there is no usable cache */
} Program;

/* Checks the sources and makes the program's folder, or quits. */
void program_open(Program *program);

/* Builds the program unless it is up to date, and returns nvcc's status. */
int program_build(const Program *program);

const char *program_executable(const Program *program);
void program_close(const Program *program);
