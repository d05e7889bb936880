#include "cli/run_options.h"

#include "cli/commands.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: lockstep run [OPTIONS] [NVCC-FLAGS] FILE.cu [MORE-SOURCES] [NVCC-FLAGS --] [ARGS...]\n"
    "       lockstep run [OPTIONS] COMMAND [ARGS...]\n\n"
    "Builds and runs CUDA sources, keeping the build for next time, or runs any command.\n"
    "Whatever the command builds or starts uses lockstep too.\n\n"
    "Options:\n" DEVICE_OPTIONS_HELP "  --timeout TIME      stop everything after TIME, such as 30, 500ms or 2m\n"
    "  --memory SIZE       stop everything once it holds SIZE of memory, such as 512M or 4G\n"
    "  --summary FILE      write the outcome to FILE as JSON\n"
    "  --require-launch    fail if no kernel was launched\n"
    "  --seed N            make the schedule repeatable; another N gives another schedule\n\n"
    "Examples:\n"
    "  lockstep run vector_add.cu 1000000\n"
    "  lockstep run main.cu kernels.cu -O2 -Iinclude -- --size 64\n"
    "  lockstep run --timeout 10m --require-launch ctest\n\n"
    "The exit status is the program's, or nvcc's if the build failed, except:\n"
    "  121  no kernel was launched, with --require-launch\n"
    "  122  the program succeeded, but reached something that lockstep does not implement\n"
    "  123  the memory limit was reached\n"
    "  124  the time limit was reached\n"
    "  125  lockstep could not start the run\n";

typedef struct {
    const char *names;
    double size;
} Unit;

static const Unit time_units[] = {{"ms", 1e-3}, {"s", 1}, {"m min", 60}, {"h", 3600}, {0}};
static const Unit memory_units[] = {
    {"b", 1}, {"k kb kib", 0x1p10}, {"m mb mib", 0x1p20}, {"g gb gib", 0x1p30}, {"t tb tib", 0x1p40}, {0}};

/* 0 unless the text is a positive number and a unit. `bare` is the unit of a number alone. */
static double parse_quantity(const char *text, const Unit *units, double bare) {
    char *end;
    double number = strtod(text, &end), size = *end ? 0 : bare;
    char *name = text_format("%s", end + strspn(end, " "));
    for (char *letter = name; *letter; letter++) *letter = (char)tolower((unsigned char)*letter);
    for (; units->names; units++)
        if (is_one_of(name, units->names)) size = units->size;
    return number > 0 && number * size < 0x1p63 ? number * size : 0;
}

static void set_seed(const char *text) {
    char *end;
    errno = 0;
    uint64_t seed = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno) quit("--seed takes a whole number, not `%s`", text);
    setenv("LOCKSTEP_SEED", text_format("%" PRIu64, seed), 1);
}

/* A model's file must still be found after the program changes folder. */
static void set_model(const char *text) {
    char path[PATH_MAX];
    bool is_file = strpbrk(text, "/.") && realpath(text, path);
    setenv("LOCKSTEP_GPU", is_file ? path : text, 1);
}

/* Takes the option at argv[*next] if it is one of ours. */
static bool take_option(RunOptions *run, int argc, char **argv, int *next) {
    static const struct option options[] = {{"on", required_argument, NULL, 'o'},
                                            {"gpu", required_argument, NULL, 'g'},
                                            {"timeout", required_argument, NULL, 't'},
                                            {"memory", required_argument, NULL, 'm'},
                                            {"summary", required_argument, NULL, 's'},
                                            {"seed", required_argument, NULL, 'e'},
                                            {"require-launch", no_argument, NULL, 'r'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    if (!starts_with(argv[*next], "--") && strcmp(argv[*next], "-h")) return false;
    optind = *next;
    switch (getopt_long(argc, argv, "+:h", options, NULL)) {
    case 'o':
        setenv("LOCKSTEP_ON", optarg, 1);
        run->names_device |= !strcmp(optarg, "gpu");
        break;
    case 'g':
        set_model(optarg);
        run->names_device = true;
        break;
    case 'e': set_seed(optarg); break;
    case 's': run->summary_path = optarg; break;
    case 'r': run->require_launch = true; break;
    case 't':
        run->limits.seconds = parse_quantity(optarg, time_units, 1);
        if (!run->limits.seconds) quit("--timeout takes a time such as 30, 500ms or 2m, not `%s`", optarg);
        break;
    case 'm':
        run->limits.bytes = (uint64_t)parse_quantity(optarg, memory_units, 1);
        if (run->limits.bytes < 1 << 20) quit("--memory takes a size from 1M up, such as 512M or 4G, not `%s`", optarg);
        break;
    case 'h': exit(fputs(help, stdout) < 0);
    case ':': quit("%s needs a value; see `lockstep run --help`", argv[*next]);
    default: return false;
    }
    *next = optind;
    return true;
}

static bool has_extension(const char *arg, const char *extensions) {
    const char *dot = strrchr(path_name(arg), '.');
    return dot && *arg != '-' && is_one_of(dot, extensions);
}

static bool is_source(const char *arg) { return has_extension(arg, ".cu .CU .cpp .cc .cxx .c .o .a"); }

/* Takes what follows the options, starting at a source. The first "--" ends nvcc's part, if there is one. */
static void take_sources(RunOptions *run, char **args) {
    Program *program = &run->program;
    const char *first = *args;
    do words_add(&program->sources, *args++);
    while (*args && is_source(*args));
    char **divider = args;
    while (*divider && strcmp(*divider, "--")) divider++;
    if (*divider) {
        for (; args < divider; args++) words_add(is_source(*args) ? &program->sources : &program->flags, *args);
        args++;
    }
    /* Programs look for their data next to argv[0]. */
    words_add(&run->argv, text_format("%.*s", (int)(strrchr(first, '.') - first), first));
    words_add_all(&run->argv, (const char *const *)args);
}

RunOptions run_options_parse(int argc, char **argv) { return run_options_parse_with(argc, argv, NULL, NULL); }

RunOptions run_options_parse_with(int argc, char **argv, OptionTaker *take, void *data) {
    RunOptions run = {0};
    Words *flags = &run.program.flags;
    int next = 1;
    while (next < argc && !is_source(argv[next]) && (*argv[next] == '-' || flags->count)) {
        if (!strcmp(argv[next], "--")) {
            next++;
            break;
        }
        if (take && take(data, argc, argv, &next)) continue;
        if (!take_option(&run, argc, argv, &next)) words_add(flags, argv[next++]);
    }
    bool has_source = next < argc && is_source(argv[next]);
    if (flags->count && !has_source)
        quit("%s has no option `%s`; see `lockstep %s --help`", *argv, flags->items[0], *argv);
    if (next == argc) quit("%s needs a .cu file or a command; see `lockstep %s --help`", *argv, *argv);
    if (has_source)
        take_sources(&run, argv + next);
    else
        words_add_all(&run.argv, (const char *const *)argv + next);
    return run;
}
