/* The subcommands. Each takes the arguments from its own name on, and returns the exit status. */
#pragma once

int command_run(int argc, char **argv);
int command_check(int argc, char **argv);
int command_cc(int argc, char **argv);
int command_info(int argc, char **argv);

/* Stand-ins for the tools that the hook diverts. `tool` is the real one, and `argv` is what it was called with. */
int wrap_nvcc(const char *tool, const char *const *argv);
int wrap_linker(const char *tool, const char *const *argv);

/* When set, the linker lists its input files in the file that this names. */
#define LINK_INPUTS_VARIABLE "LOCKSTEP_LINK_INPUTS"

#define DEVICE_OPTIONS_HELP                                                                                            \
    "  --on auto|cpu|gpu   where kernels run; auto takes an NVIDIA GPU if there is one (default)\n"                    \
    "  --gpu MODEL         the GPU that the CPU presents itself as (default h100)\n"
