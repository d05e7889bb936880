/* nvcc as it runs under lockstep: its output keeps PTX and line info, and code written for older toolkits builds. */
#include "base/journal.h"
#include "cli/architectures.h"
#include "cli/commands.h"
#include "cli/diagnosis.h"
#include "cli/driver.h"
#include "cli/environment.h"
#include "cli/help.h"
#include "cli/stand_ins.h"
#include "hook/hook.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int run(int argc, char **argv) {
    if (argc < 2) quit("cc needs a file to compile; see `lockstep cc --help`");
    if (is_one_of(argv[1], "--help -h")) return help_print_command(&cc_command, stdout);
    const char *nvcc = require_nvcc();
    environment_enter();
    argv[0] = (char *)nvcc;
    execute(nvcc, (const char *const *)argv);
}

const Command cc_command = {
    .name = "cc",
    .run = run,
    .purpose = "compile with nvcc, for lockstep; the output runs by itself",
    .usage = "NVCC-ARGS...",
    .description = "Runs nvcc so that its output keeps PTX and line info and links lockstep's runtime.\n"
                   "The program then runs by itself, on an NVIDIA GPU if there is one and on the CPU otherwise.\n"
                   "`nvcc --help` lists the arguments.",
    .examples = "lockstep cc -O2 -o app main.cu kernels.cu && ./app",
};

/* Moves the flags in an environment variable to the command line, where their targets can be rewritten. */
static void take_flags(Words *args, const char *variable) {
    if (getenv(variable)) words_unquote(args, getenv(variable));
    unsetenv(variable);
}

/* The text of the options file that `arg` names, if it sets a target. nvcc reads any other itself. */
static const char *target_options_file(const char *const *arg) {
    const char *text = is_one_of(arg[0], "--options-file -optf") && arg[1] ? read_file(arg[1]) : NULL;
    return text && (strstr(text, "-arch") || strstr(text, "arch=")) ? text : NULL;
}

static Words gather_arguments(const char *const *argv) {
    Words args = {0};
    words_add(&args, argv[0]);
    take_flags(&args, "NVCC_PREPEND_FLAGS");
    for (const char *const *arg = argv + 1; *arg; arg++) {
        const char *options = target_options_file(arg);
        if (options) {
            words_unquote(&args, options);
            arg++;
        } else {
            words_add(&args, *arg);
        }
    }
    take_flags(&args, "NVCC_APPEND_FLAGS");
    return args;
}

static void fix_targets(const char *tool, Words *args) {
    Targets targets = {0};
    const char *list = "";
    capture(tool, (const char *[]){tool, "--list-gpu-arch", NULL}, STDOUT_FILENO, hook_pass_through, &list);
    for (const char *mark = list; (mark = strchr(mark, '_')); mark++)
        vec_push(&command_arena, &targets.supported, (int)strtol(mark + 1, NULL, 10));
    if (architectures_need_device(args)) {
        Driver driver = driver_open();
        targets.native = driver_architecture(&driver, 0);
    }
    const char *notice = architectures_rewrite(args, &targets);
    if (notice) say("%s", notice);
}

static bool has_line_info(const Words *args) {
    vec_each(arg, args) {
        if (is_one_of(*arg, "-G --device-debug -lineinfo --generate-line-info")) return true;
    }
    return false;
}

/* Only code that has failed to build sees the compatibility headers, so they cannot change a valid program. */
static int compile(const char *tool, const Words *args, const char **messages) {
    int status = capture(tool, args->items, STDERR_FILENO, hook_pass_through, messages);
    const char *removed = status ? diagnose_removed_name(*messages) : NULL;
    if (!removed) return status;

    Words with_compat = {0};
    words_add(&with_compat, args->items[0]);
    words_add(&with_compat, text_format("-I%s", own_path("share/compat")));
    words_add_all(&with_compat, args->items + 1);
    status = capture(tool, with_compat.items, STDERR_FILENO, hook_pass_through, messages);
    if (!status) say("this toolkit has removed `%s`; building with its modern equivalent", removed);
    return status;
}

/* So that `check` can name the line of a call. It goes first, where any -g of the user's overrides it. */
static Words with_host_lines(const Words *args) {
    Words with = {0};
    words_add(&with, args->items[0]);
    /* With DWARF 5, addr2line 2.40 puts a source's templates and inline functions in nvcc's temporary file. */
    words_add(&with, "-Xcompiler=-g1,-gdwarf-4");
    words_add_all(&with, args->items + 1);
    return with;
}

int wrap_nvcc(const char *tool, const char *const *argv) {
    Words args = gather_arguments(argv);
    if (architectures_named(&args)) fix_targets(tool, &args);
    if (args.count > 1 && !has_line_info(&args)) words_add(&args, "-lineinfo");
    if (args.count > 1 && is_in_wheel(tool)) /* nvcc looks in lib64, which a wheel lacks */
        words_add(&args, text_format("-L%s/../lib", path_folder(tool)));
    if (args.count > 1) args = with_host_lines(&args);

    const char *messages = "";
    StandIns stand_ins = stand_ins_make(&args);
    int status = stand_ins_finish(&stand_ins, compile(tool, &args, &messages));
    fputs(messages, stderr);
    if (status) {
        journal_record(JOURNAL_COMPILE_ERROR, diagnose_first_error(messages));
        Words hints = diagnose_slips(messages);
        vec_each(hint, &hints) say("hint: %s", *hint);
    }
    return status;
}
