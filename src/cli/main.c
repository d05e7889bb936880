/* The lockstep command. */
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/help.h"
#include "hook/hook.h"

#include <stdio.h>
#include <string.h>

static int dispatch(int argc, char **argv) {
    const char *name = argv[0];
    const Command *command = command_find(name);
    if (command) return command->run(argc, argv);
    if (ends_with(name, ".cu")) quit("`%s` is not a command; to run it, use `lockstep run %s`", name, name);
    quit("`%s` is not a command; `lockstep --help` lists them", name);
}

int main(int argc, char **argv) {
    static Error error;
    static Boundary out_of_memory = {.error = &error};
    command_arena.boundary = &out_of_memory;
    if (setjmp(out_of_memory.jump)) {
        fputs("lockstep: out of memory\n", stderr);
        return EXIT_LOCKSTEP;
    }

    if (argc < 2) {
        help_print(stderr);
        return EXIT_LOCKSTEP;
    }
    if (argc > 3 && !strcmp(argv[1], HOOK_NVCC_OPTION)) return wrap_nvcc(argv[2], (const char *const *)argv + 3);
    if (argc > 3 && !strcmp(argv[1], HOOK_LINKER_OPTION)) return wrap_linker(argv[2], (const char *const *)argv + 3);
    if (argc > 3 && !strcmp(argv[1], HOOK_PTXAS_OPTION)) return wrap_ptxas(argv[2], (const char *const *)argv + 3);
    if (!strcmp(argv[1], "help") && argc > 2) return dispatch(2, (char *[]){argv[2], "--help", NULL});
    if (is_one_of(argv[1], "--help -h help")) return help_print(stdout);
    if (is_one_of(argv[1], "--version -V")) return puts("lockstep " LOCKSTEP_VERSION) < 0;
    return dispatch(argc - 1, argv + 1);
}
