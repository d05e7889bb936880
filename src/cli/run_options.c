#include "cli/run_options.h"

#include "base/setting.h"
#include "cli/environment.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const Option device_options[] = {
    {'o', "on", "auto|cpu|gpu", "where kernels run; auto takes an NVIDIA GPU if there is one (default)"},
    {'g', "gpu", "MODEL", "the GPU that the CPU presents itself as (default h100)"},
    {0},
};

const Option run_options[] = {
    {'t', "timeout", "TIME", "stop everything after TIME, such as 30, 500ms or 2m"},
    {'m', "memory", "SIZE", "stop everything once it holds SIZE of memory, such as 512M or 4G"},
    {'s', "summary", "FILE", "write the outcome to FILE as JSON"},
    {'r', "require-launch", NULL, "fail if no kernel was launched"},
    {'e', "seed", "N", "make the schedule repeatable; another N gives another schedule"},
    {0},
};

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

int device_option_take(int argc, char **argv, int *next) {
    int key = option_take(device_options, argc, argv, next);
    if (key == 'o') setenv("LOCKSTEP_ON", optarg, 1);
    if (key == 'g') set_model(optarg);
    return key;
}

/* Takes the option at argv[*next] if it is one of ours. */
static bool take_option(RunOptions *run, int argc, char **argv, int *next) {
    int device_key = device_option_take(argc, argv, next);
    if (device_key) {
        run->names_model |= device_key == 'g';
        return true;
    }
    switch (option_take(run_options, argc, argv, next)) {
    case 'e': set_seed(optarg); break;
    case 's': run->summary_path = optarg; break;
    case 'r': run->require_launch = true; break;
    case 't':
        run->limits.seconds = parse_seconds(optarg);
        if (!run->limits.seconds) quit("--timeout takes a time such as 30, 500ms or 2m, not `%s`", optarg);
        break;
    case 'm':
        run->limits.bytes = parse_bytes(optarg);
        if (run->limits.bytes < 1 << 20) quit("--memory takes a size from 1M up, such as 512M or 4G, not `%s`", optarg);
        break;
    default: return false;
    }
    return true;
}

bool is_source(const char *arg) { return has_extension(arg, ".cu .CU .cpp .cc .cxx .c .o .a"); }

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
    if (has_source) {
        take_sources(&run, argv + next);
        return run;
    }
    if (is_one_of(argv[next], "dispatch render")) words_add(&run.argv, own_path("bin/lockstep"));
    words_add_all(&run.argv, (const char *const *)argv + next);
    return run;
}
