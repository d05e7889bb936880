#include "cli/program.h"

#include "base/bits.h"
#include "base/setting.h"
#include "cli/architectures.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/inputs.h"
#include "cli/program_cache.h"
#include "cli/scratch.h"
#include "tool/dependencies.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const build_variables[] = {
    "LOCKSTEP_ON", "LOCKSTEP_GPU",   "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CUDA_VISIBLE_DEVICES",
    "CPATH",       "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",      "PATH",       "COMPILER_PATH",
};

/* What nvcc runs or reads besides headers, within its toolkit. */
static const char toolkit_parts[] = "bin/nvcc.profile bin/cudafe++ bin/ptxas bin/fatbinary bin/nvlink nvvm/bin/cicc "
                                    "nvvm/libdevice/libdevice.10.bc";

static const char *in_scratch(const Program *program, const char *name) {
    return text_format("%s/%s", program->scratch, name);
}

void program_open(Program *program) {
    vec_each(source, &program->sources)
        if (access(*source, R_OK)) quit("cannot read %s: %s", *source, strerror(errno));
    program->scratch = scratch_name();
}

void program_close(const Program *program) {
    if (program->scratch) scratch_remove(program->scratch);
}

static const char *processor_features(void) {
    const char *all = read_file("/proc/cpuinfo"), *flags = all ? strstr(all, "\nflags") : NULL;
    return flags ? text_format("%.*s", (int)strcspn(flags + 1, "\n"), flags + 1) : "";
}

/* Machines may share a home folder, so a build for this one's CPU or GPU must say which that is. */
static Words build_facts(const Program *program) {
    char folder[PATH_MAX], host[HOST_NAME_MAX + 1] = "";
    if (!getcwd(folder, sizeof folder)) quit("cannot find the current folder: %s", strerror(errno));
    if (!device_is_cpu()) gethostname(host, HOST_NAME_MAX);
    Words facts = {0};
    words_add_all(&facts, (const char *[]){folder, host, own_path(""), require_nvcc(), NULL});
    words_add_all(&facts, program->sources.items);
    words_add_all(&facts, program->flags.items);
    for (size_t i = 0; i < COUNT_OF(build_variables); i++) words_add(&facts, setting(build_variables[i], ""));
    bool is_native = false;
    vec_each(fact, &facts) is_native |= strstr(*fact, "=native") != NULL;
    if (is_native) words_add(&facts, processor_features());
    return facts;
}

static Words nvcc_arguments(const Program *program) {
    Words args = {0};
    words_add(&args, require_nvcc());
    words_add_all(&args, program->sources.items);
    words_add_all(&args, program->flags.items);
    if (ends_with(program->sources.items[0], ".CU")) words_add(&args, "-x=cu");
    if (!architectures_named(&args)) words_add(&args, "-arch=native");
    words_add_all(&args, (const char *[]){"-o", in_scratch(program, "program"), NULL});
    /* The libraries that lockstep provides need not be asked for. */
    words_add_all(&args, (const char *[]){"-Xlinker", "--as-needed", "-lcuda", NULL});
    if (path_exists(own_path("lib/cpu/libcublas.so"))) words_add(&args, "-lcublas");
    return args;
}

static Words include_folders(const Program *program) {
    Words folders = {0};
    vec_each(source, &program->sources) words_add(&folders, path_folder(*source));
    const char *previous = "";
    vec_each(flag, &program->flags) {
        if (starts_with(*flag, "-I")) words_split(&folders, *flag + 2, ",");
        if (is_one_of(previous, "-I --include-path -isystem")) words_split(&folders, *flag, ",");
        previous = *flag;
    }
    words_split(&folders, text_format("%s:%s", setting("CPATH", ""), setting("CPLUS_INCLUDE_PATH", "")), ":");
    return folders;
}

static void add_tools(Words *inputs) {
    Words folders = {0}, parts = {0};
    char nvcc[PATH_MAX];
    words_split(&folders, setting("PATH", ""), ":");
    vec_each(folder, &folders) words_add(inputs, text_format("%s/gcc", *folder));
    words_split(&parts, toolkit_parts, " ");
    if (realpath(require_nvcc(), nvcc))
        vec_each(part, &parts) words_add(inputs, text_format("%s/%s", path_folder(path_folder(nvcc)), *part));
    words_add_all(inputs, (const char *[]){require_nvcc(), own_path("bin/lockstep"), NULL});
    if (*setting("NVCC_CCBIN", "")) words_add(inputs, setting("NVCC_CCBIN", ""));
}

/* None if the host compiler does not list them. */
static Words list_inputs(const Program *program) {
    Words inputs = {0}, folders = include_folders(program);
    const char *headers = read_file(in_scratch(program, "headers"));
    const char *libraries = words_contain(&program->flags, "-ptx") ? "" : read_file(in_scratch(program, "libraries"));
    if (!headers || !*headers || !libraries) return inputs;

    dependencies_from_compiler(&inputs, headers);
    dependencies_add_rivals(&inputs, &folders);
    dependencies_from_linker(&inputs, libraries);
    words_add_all(&inputs, program->sources.items);
    add_tools(&inputs);
    if (path_exists(setting("LOCKSTEP_GPU", ""))) words_add(&inputs, setting("LOCKSTEP_GPU", ""));
    vec_each(flag, &program->flags) {
        if (flag[1] && is_one_of(*flag, "--options-file -optf -ccbin --compiler-bindir")) words_add(&inputs, flag[1]);
    }
    return inputs;
}

static const Program *being_built;

/* gcc appends to SUNPRO_DEPENDENCIES on each of its runs, so the list covers every source, for host and device. */
static void list_inputs_while_building(void) {
    enum { HEADERS_FD = 100 };
    /* By descriptor, because gcc ends the file's name at a space. */
    dup2(open(in_scratch(being_built, "headers"), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR), HEADERS_FD);
    setenv("SUNPRO_DEPENDENCIES", text_format("/proc/self/fd/%d", HEADERS_FD), 1);
    setenv("TMPDIR", being_built->scratch, 1); /* nvcc leaves its files when it is interrupted */
    setenv(LINK_INPUTS_VARIABLE, in_scratch(being_built, "libraries"), 1);
}

/* The build is made outside the cache, so that a cache that is full costs only time. */
int program_build(const Program *program, const char **executable) {
    Words facts = build_facts(program);
    CachedProgram entry = program_cache_open(&facts);
    if ((*executable = program_cache_find(entry))) return 0;

    scratch_make(program->scratch);
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    Words args = nvcc_arguments(program);
    const char *output = "", *built = in_scratch(program, "program");
    being_built = program;
    int status = capture(args.items[0], args.items, STDOUT_FILENO, list_inputs_while_building, &output);
    fputs(output, stderr); /* standard output belongs to the program */
    if (status) return status;
    if (!path_exists(built)) quit("nvcc made no program; `lockstep cc` takes flags that stop short of one");
    Words inputs = list_inputs(program);
    *executable = program_cache_store(entry, built, &inputs, start);
    if (!*executable) *executable = built;
    return 0;
}
