/* The command line of `lockstep run`. */
#pragma once

#include "cli/program.h"
#include "cli/supervise.h"

typedef struct {
    Program program; /* has no sources when the run is of a command */
    Words argv;
    Limits limits;
    const char *summary_path;
    bool require_launch;
    bool names_device; /* a model or a real GPU, either of which may not exist */
} RunOptions;

/* Options that are settings go to the environment. Exits after --help or a mistake. */
RunOptions run_options_parse(int argc, char **argv);
