/* The command line of `lockstep run`. */
#pragma once

#include "cli/commands.h"
#include "cli/program.h"
#include "cli/supervise.h"

/* --on and --gpu, and the other options of every command that runs a program. */
extern const Option device_options[], run_options[];

#define RUN_USAGE "[OPTIONS] [NVCC-FLAGS] FILE.cu [MORE-SOURCES] [NVCC-FLAGS --] [ARGS...]\n[OPTIONS] COMMAND [ARGS...]"

/* As option_take(device_options, ...), and puts the setting in the environment. */
int device_option_take(int argc, char **argv, int *next);

typedef struct {
    Program program; /* has no sources when the run is of a command */
    Words argv;
    Limits limits;
    const char *summary_path;
    bool require_launch;
    bool names_model; /* which may not exist */
} RunOptions;

/* Whether `run` would build the file that an argument names. */
bool is_source(const char *arg);

/* Options that are settings go to the environment. Exits after --help or a mistake. */
RunOptions run_options_parse(int argc, char **argv);

/* For a command with further options. `take` is offered each first, and steps `next` past one that is its own. */
typedef bool OptionTaker(void *data, int argc, char **argv, int *next);
RunOptions run_options_parse_with(int argc, char **argv, OptionTaker *take, void *data);
