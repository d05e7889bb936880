#include "cli/commands.h"

#include "cli/help.h"
#include "tool/text.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

const Command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
    NULL,
};

const Command *command_find(const char *name) {
    const Command *const *command = commands;
    while (*command && strcmp((*command)->name, name)) command++;
    return *command;
}

char option_letter(const Option *option) { return option->name[1] == ' ' ? option->name[0] : 0; }
const char *option_long_name(const Option *option) { return option->name + (option_letter(option) ? 2 : 0); }

/* Abbreviations are not taken: they would catch nvcc's flags, as --timeout would --time. */
static bool is_spelled(const Option *option, const char *arg) {
    const char *name = text_format("--%s", option_long_name(option));
    if (starts_with(arg, name)) return !arg[strlen(name)] || (arg[strlen(name)] == '=' && option->value);
    return option_letter(option) && arg[0] == '-' && arg[1] == option_letter(option) && (option->value || !arg[2]);
}

int option_take(const Option *options, int argc, char **argv, int *next) {
    const char *arg = argv[*next];
    if (is_one_of(arg, "--help -h")) exit(help_print_command(command_find(argv[0]), stdout));
    const Option *option = options;
    while (option->name && !is_spelled(option, arg)) option++;
    if (!option->name) return 0;

    const struct option spelling[] = {{option_long_name(option), option->value != NULL, NULL, option->key}, {0}};
    const char letters[] = {'+', ':', option_letter(option), option->value ? ':' : 0, 0};
    optind = *next;
    if (getopt_long(argc, argv, letters, spelling, NULL) == ':')
        quit("%s needs a value; see `lockstep %s --help`", arg, argv[0]);
    *next = optind;
    return option->key;
}
