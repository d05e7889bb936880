/* The lockstep command. */
#include "base/bits.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "hook/hook.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *purpose;
} commands[] = {
    {"run", command_run, "run a .cu file, or any command that builds or runs CUDA programs"},
    {"check", command_check, "run it, and report races, bad accesses, uninitialised values and leaks"},
    {"cc", command_cc, "compile with nvcc, for lockstep; the output runs by itself"},
    {"info", command_info, "show the device and the toolkit that lockstep uses"},
};

static const char planned_commands[] = "profile compare estimate dispatch render";

static void print_help(FILE *out) {
    fputs("Usage: lockstep COMMAND [ARGS...]\n\nRuns unmodified CUDA programs on the CPU.\n\nCommands:\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++) fprintf(out, "  %-6s %s\n", commands[i].name, commands[i].purpose);
    fputs("\nExamples:\n"
          "  lockstep run vector_add.cu\n"
          "  lockstep run make test\n"
          "  lockstep run python kernels.py\n"
          "\n`lockstep COMMAND --help` describes a command, and `lockstep --version` prints the version.\n",
          out);
}

static int dispatch(int argc, char **argv) {
    const char *name = argv[0];
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(name, commands[i].name)) return commands[i].run(argc, argv);
    if (is_one_of(name, planned_commands))
        quit("`lockstep %s` is not implemented in version %s", name, LOCKSTEP_VERSION);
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
        print_help(stderr);
        return EXIT_LOCKSTEP;
    }
    if (argc > 3 && !strcmp(argv[1], HOOK_NVCC_OPTION)) return wrap_nvcc(argv[2], (const char *const *)argv + 3);
    if (argc > 3 && !strcmp(argv[1], HOOK_LINKER_OPTION)) return wrap_linker(argv[2], (const char *const *)argv + 3);
    if (!strcmp(argv[1], "help") && argc > 2) return dispatch(2, (char *[]){argv[2], "--help", NULL});
    if (is_one_of(argv[1], "--help -h help"))
        print_help(stdout);
    else if (is_one_of(argv[1], "--version -V"))
        puts("lockstep " LOCKSTEP_VERSION);
    else
        return dispatch(argc - 1, argv + 1);
    return 0;
}
