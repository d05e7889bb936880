/* --help, from the table of commands. */
#pragma once

#include "cli/commands.h"

#define LOCKSTEP_PURPOSE "Runs unmodified CUDA programs on the CPU."

/* Each returns an exit status. */
int help_print(FILE *out);
int help_print_command(const Command *command, FILE *out);

/* Such as "-o, --output FILE". */
const char *help_synopsis(const Option *option);
