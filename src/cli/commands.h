/* The table of subcommands and their options. Parsing, --help, the man page and shell completion all read it. */
#pragma once

#include <stdio.h>

typedef struct {
    int key;           /* what option_take() returns for it; any letter that is unique in its list */
    const char *name;  /* "json" is --json, and "o output" is both -o and --output. A list ends with {0}. */
    const char *value; /* NULL for none. Completion offers files for FILE, and the choices in a|b|c. */
    const char *help;
} Option;

enum { MOST_OPTION_LISTS = 4 };

/* Texts have no final newline. */
typedef struct {
    const char *name;
    int (*run)(int argc, char **argv); /* takes the arguments from the name on, and returns the exit status */
    const char *purpose;
    const char *usage; /* a line for each form, without "lockstep NAME" */
    const char *description;
    const Option *options[MOST_OPTION_LISTS];
    const char *examples; /* a command on each line */
    const char *notes;    /* or NULL; lines that start with a space keep their layout */
} Command;

#define COMMAND(name) extern const Command name##_command;
#include "cli/commands.def"
#undef COMMAND

/* Ends with NULL. */
extern const Command *const commands[];

/* NULL if there is none. */
const Command *command_find(const char *name);

/* If argv[*next] is among `options`, steps past it and returns its key, with its value in optarg. Otherwise returns 0.
 * Exits after --help, or if a value is missing. argv[0] names the command. */
int option_take(const Option *options, int argc, char **argv, int *next);

/* An option's name without dashes, and its letter or 0. */
const char *option_long_name(const Option *option);
char option_letter(const Option *option);

#define command_each_option(option, command)                                                                           \
    for (const Option *const *list_ = (command)->options; list_ < (command)->options + MOST_OPTION_LISTS; list_++)     \
        for (const Option *option = *list_; option && option->name; option++)

/* Stand-ins for the tools that the hook diverts. `tool` is the real one, and `argv` is what it was called with. */
int wrap_nvcc(const char *tool, const char *const *argv);
int wrap_ptxas(const char *tool, const char *const *argv);
int wrap_linker(const char *tool, const char *const *argv);

/* When set, the linker lists its input files in the file that this names. */
#define LINK_INPUTS_VARIABLE "LOCKSTEP_LINK_INPUTS"
