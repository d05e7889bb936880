/* Running a program, for the commands that do. */
#pragma once

#include "cli/outcome.h"
#include "cli/run_options.h"

/* Returns the exit status. `conclude`, if not NULL, may add to the record once the program has ended. */
int run_program(RunOptions options, void (*conclude)(void *data, RunRecord *record), void *data);
