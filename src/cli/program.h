/* Programs that `lockstep run` builds from source. */
#pragma once

#include "tool/text.h"

typedef struct {
    Words sources, flags; /* for nvcc */
    const char *scratch;  /* where it is built, if it has to be */
} Program;

/* Checks the sources, or quits. */
void program_open(Program *program);

/* Builds the program unless it is up to date, and returns nvcc's status. For the process that will execute it. */
int program_build(const Program *program, const char **executable);

void program_close(const Program *program);
