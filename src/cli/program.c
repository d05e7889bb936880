/* A program's folder is named by a hash of all that shapes its build except the contents of files. It holds the
 * executable and the record of those files, and is locked while either is checked or replaced. */
#include "cli/program.h"

#include "base/bits.h"
#include "base/cache_folder.h"
#include "cli/architectures.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { KEY_DIGITS = 32, SECONDS_IN_DAY = 24 * 60 * 60, SECONDS_KEPT_UNUSED = 30 * SECONDS_IN_DAY };

static const char *const build_variables[] = {
    "LOCKSTEP_ON", "LOCKSTEP_GPU",   "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN",
    "CPATH",       "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",      "PATH",
};

static const char *const folder_files[] = {"inputs", "inputs.new", "program", "program.new", "headers", "libraries"};

static const char *in_folder(const Program *program, const char *name) {
    return text_format("%s/%s", program->folder, name);
}

const char *program_executable(const Program *program) { return in_folder(program, "program"); }

static void remove_folder(const char *folder) {
    for (size_t i = 0; i < COUNT_OF(folder_files); i++) remove(text_format("%s/%s", folder, folder_files[i]));
    remove(folder);
}

void program_close(const Program *program) {
    if (program->is_temporary) remove_folder(program->folder);
}

static void remove_unused_programs(const char *programs) {
    DIR *listing = opendir(programs);
    if (!listing) return;
    for (struct dirent *entry; (entry = readdir(listing));) {
        struct stat folder;
        if (strspn(entry->d_name, "0123456789abcdef") == KEY_DIGITS &&
            fstatat(dirfd(listing), entry->d_name, &folder, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(folder.st_mode) &&
            time(NULL) - folder.st_mtime > SECONDS_KEPT_UNUSED)
            remove_folder(text_format("%s/%s", programs, entry->d_name));
    }
    closedir(listing);
}

static const char *build_key(const Program *program) {
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder)) quit("cannot find the current folder: %s", strerror(errno));
    Words facts = {0};
    words_add_all(&facts, (const char *[]){folder, own_path(""), require_nvcc(), NULL});
    words_add_all(&facts, program->sources.items);
    words_add_all(&facts, program->flags.items);
    for (size_t i = 0; i < COUNT_OF(build_variables); i++)
        words_add(&facts, getenv(build_variables[i]) ? getenv(build_variables[i]) : "");

    const char *all = "";
    vec_each(fact, &facts) all = text_format("%s%zu:%s", all, strlen(*fact), *fact);
    XXH128_hash_t hash = XXH3_128bits(all, strlen(all));
    return text_format("%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

/* nvcc puts paths in double quotes and hands them to a shell. */
static const char shell_characters[] = "$`\"\\\n";

static void check_source(const char *source) {
    char path[PATH_MAX];
    if (!realpath(source, path) || access(path, R_OK)) quit("cannot read %s: %s", source, strerror(errno));
    const char *bad = strpbrk(source, shell_characters);
    if (!bad) bad = strpbrk(path, shell_characters);
    if (!bad) bad = strchr(path_name(source), ',');
    if (bad) quit("nvcc cannot build %s, because its path contains %c; rename it", source, *bad);
}

/* NULL if there is no cache, or none that nvcc can write to. */
static const char *folder_in_cache(const Program *program) {
    const char *name = text_format("programs/%s", build_key(program));
    char path[PATH_MAX];
    bool is_usable = cache_folder_path(name, path) && !strpbrk(path, shell_characters);
    int folder = is_usable ? cache_folder_open(name, true) : -1;
    if (folder < 0) return NULL;
    struct stat status;
    if (fstat(folder, &status) == 0 && time(NULL) - status.st_mtime > SECONDS_IN_DAY)
        futimens(folder, NULL); /* in use */
    bool is_writable = faccessat(folder, ".", W_OK, 0) == 0;
    close(folder);
    return is_writable ? text_format("%s", path) : NULL;
}

void program_open(Program *program) {
    vec_each(source, &program->sources) check_source(*source);
    program->folder = folder_in_cache(program);
    if (program->folder) return;
    program->is_temporary = true;
    program->folder = mkdtemp(text_format("%s/lockstep-XXXXXX", temporary_folder()));
    if (!program->folder) quit("cannot make a folder in %s: %s", temporary_folder(), strerror(errno));
}

static Words nvcc_arguments(const Program *program) {
    Words args = {0};
    words_add(&args, require_nvcc());
    words_add_all(&args, program->sources.items);
    words_add_all(&args, program->flags.items);
    if (ends_with(program->sources.items[0], ".CU")) words_add(&args, "-x=cu");
    if (!architectures_named(&args)) words_add(&args, "-arch=native");
    words_add_all(&args, (const char *[]){"-o", in_folder(program, "program.new"), NULL});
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
        if (is_one_of(previous, "-I --include-path")) words_split(&folders, *flag, ",");
        previous = *flag;
    }
    return folders;
}

static void record_inputs(const Program *program, struct timespec build_start) {
    const char *headers = read_file(in_folder(program, "headers"));
    const char *libraries = read_file(in_folder(program, "libraries"));
    if (!headers || !*headers || !libraries) return; /* a host compiler that does not list them: build every time */

    Words inputs = {0}, folders = include_folders(program);
    inputs_from_compiler(&inputs, headers);
    inputs_add_rivals(&inputs, &folders);
    inputs_from_linker(&inputs, libraries);
    words_add_all(&inputs, program->sources.items);
    words_add_all(&inputs, (const char *[]){require_nvcc(), own_path("bin/lockstep"), NULL});
    vec_each(flag, &program->flags) {
        if (flag[1] && is_one_of(*flag, "--options-file -optf")) words_add(&inputs, flag[1]);
    }
    inputs_save(in_folder(program, "inputs"), &inputs, build_start);
}

static const Program *being_built;

/* gcc appends to SUNPRO_DEPENDENCIES on each of its runs, so the list covers every source, for host and device. */
static void list_inputs_while_building(void) {
    enum { HEADERS_FD = 100 };
    /* By descriptor, because gcc ends the file's name at a space. */
    dup2(open(in_folder(being_built, "headers"), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR), HEADERS_FD);
    setenv("SUNPRO_DEPENDENCIES", text_format("/proc/self/fd/%d", HEADERS_FD), 1);
    setenv(LINK_INPUTS_VARIABLE, in_folder(being_built, "libraries"), 1);
}

static int build(const Program *program) {
    for (size_t i = 0; i < COUNT_OF(folder_files); i++)
        if (strcmp(folder_files[i], "program")) remove(in_folder(program, folder_files[i]));
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);

    Words args = nvcc_arguments(program);
    const char *output = "";
    being_built = program;
    int status = capture(args.items[0], args.items, STDOUT_FILENO, list_inputs_while_building, &output);
    fputs(output, stderr); /* standard output belongs to the program */
    if (status) return status;
    if (rename(in_folder(program, "program.new"), program_executable(program)))
        quit("nvcc made no program; `lockstep cc` takes flags that stop short of one");
    if (!program->is_temporary) {
        record_inputs(program, start);
        remove_unused_programs(path_folder(program->folder));
    }
    return 0;
}

int program_build(const Program *program) {
    int lock = open(program->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    bool is_current = inputs_are_unchanged(in_folder(program, "inputs")) && path_exists(program_executable(program));
    int status = is_current ? 0 : build(program);
    close(lock);
    return status;
}
