#include "cli/stand_ins.h"

#include "base/bits.h"
#include "base/journal.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/scratch.h"
#include "hook/hook.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHELL_CHARACTERS "$`\"\\\n"
/* In the values of options that take lists, nvcc also splits at commas, and puts a backslash before an apostrophe. */
#define LIST_CHARACTERS SHELL_CHARACTERS ",'"

static const char source_extensions[] = ".cu .CU .cpp .cc .cxx .c", input_extensions[] = ".o .a .so .ptx .cubin";

/* NULL if there is no such file, as when the user has escaped the name for nvcc already. */
static const char *absolute(const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) ? text_format("%s", real) : NULL;
}

/* Each has a folder to itself, so that it can keep its name, from which nvcc derives those of its outputs. */
static const char *new_path(StandIns *stand_ins, const char *real) {
    if (!stand_ins->folder) scratch_remove_if_interrupted(stand_ins->folder = scratch_make(scratch_name()));
    char *name = text_format("%s", path_name(real));
    for (char *bad = name; (bad = strpbrk(bad, LIST_CHARACTERS)); bad++) *bad = '_';
    return text_format("%s/%s", scratch_make(text_format("%s/%u", stand_ins->folder, stand_ins->count++)), name);
}

static const char *link_to(StandIns *stand_ins, const char *real) {
    const char *path = new_path(stand_ins, real);
    if (symlink(real, path)) quit("cannot make %s: %s", path, strerror(errno));
    return path;
}

/* Through an #include, messages and line info still name the real file. */
static const char *includer_of(StandIns *stand_ins, const char *real) {
    const char *marks = strchr(real, '"') ? "<>" : "\"\"";
    if (strchr(real, marks[1]) || strpbrk(real, "\r\n"))
        quit("nvcc cannot build %s, because its path holds a line break, or both \" and >; rename it", real);
    const char *path = new_path(stand_ins, real);
    FILE *file = fopen(path, "we");
    if (!file || fprintf(file, "#include %c%s%c\n", marks[0], real, marks[1]) < 0 || fclose(file))
        quit("cannot write %s: %s", path, strerror(errno));
    return path;
}

static const char *for_input(StandIns *stand_ins, const char *arg) {
    bool is_text = has_extension(arg, source_extensions);
    const char *real = is_text || has_extension(arg, input_extensions) ? absolute(arg) : NULL;
    if (!real) return arg;
    bool breaks =
        strpbrk(arg, SHELL_CHARACTERS) || (is_text && (strpbrk(real, SHELL_CHARACTERS) || strchr(path_name(arg), ',')));
    return !breaks ? arg : is_text ? includer_of(stand_ins, real) : link_to(stand_ins, real);
}

static const char *for_folder(StandIns *stand_ins, const char *folder) {
    const char *real = strpbrk(folder, LIST_CHARACTERS) ? absolute(folder) : NULL;
    return real ? link_to(stand_ins, real) : folder;
}

/* Not by a link, which line info would name after it has gone, but by CPATH. Those that follow go there too, to keep
 * their order. */
static const char *for_headers(StandIns *stand_ins, const char *folder) {
    const char *real = stand_ins->header_path || strpbrk(folder, LIST_CHARACTERS) ? absolute(folder) : NULL;
    if (!real || strchr(real, ':')) return for_folder(stand_ins, folder);
    stand_ins->header_path = stand_ins->header_path ? text_format("%s:%s", stand_ins->header_path, real) : real;
    return path_folder(new_path(stand_ins, real));
}

static const char *for_header(StandIns *stand_ins, const char *path) {
    const char *real = strpbrk(path, LIST_CHARACTERS) ? absolute(path) : NULL;
    return real ? includer_of(stand_ins, real) : path;
}

static const char *for_output(StandIns *stand_ins, const char *path) {
    const char *folder = strpbrk(path, SHELL_CHARACTERS) ? absolute(path_folder(path)) : NULL;
    if (!folder) return path;
    stand_ins->output = path;
    return stand_ins->output_draft = text_format("%s/.lockstep-%d", link_to(stand_ins, folder), getpid());
}

static const char *as_given(StandIns *stand_ins, const char *value) {
    (void)stand_ins;
    return value;
}

typedef const char *Replacer(StandIns *stand_ins, const char *value);

/* NULL unless the option's value is a path. */
static Replacer *replacer_for(const char *option) {
    static const struct {
        const char *names;
        Replacer *replace;
    } options[] = {
        {"-o --output-file", for_output},
        {"-I --include-path", for_headers},
        {"-L --library-path -isystem --system-include", for_folder},
        {"-include --pre-include", for_header},
        {"-MT --dependency-target-name -MF --dependency-output", as_given},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (is_one_of(option, options[i].names)) return options[i].replace;
    return NULL;
}

/* An argument that is a file, or an option with its value attached. */
static const char *for_argument(StandIns *stand_ins, const char *arg) {
    int length = (int)strcspn(arg, "=");
    Replacer *replace = arg[length] ? replacer_for(text_format("%.*s", length++, arg)) : NULL;
    if (!replace && (starts_with(arg, "-I") || starts_with(arg, "-L")) && arg[length = 2])
        replace = replacer_for(text_format("%.2s", arg));
    return replace ? text_format("%.*s%s", length, arg, replace(stand_ins, arg + length)) : for_input(stand_ins, arg);
}

StandIns stand_ins_make(Words *args) {
    if (strpbrk(temporary_folder(), LIST_CHARACTERS)) setenv("TMPDIR", "/tmp", 1);
    StandIns stand_ins = {0};
    Replacer *replace = NULL;
    for (const char **arg = args->items + 1; *arg; arg++) {
        const char *given = *arg;
        *arg = replace ? replace(&stand_ins, given) : for_argument(&stand_ins, given);
        replace = replace ? NULL : replacer_for(given);
    }
    const char *moved = stand_ins.header_path, *others = getenv("CPATH");
    if (moved) setenv("CPATH", others && *others ? text_format("%s:%s", moved, others) : moved, 1);
    if (stand_ins.folder) setenv(HOOK_PTXAS_VARIABLE, "1", 1);
    /* Make must not miss a stand-in when it next reads the dependencies. */
    if (stand_ins.folder && (words_contain(args, "-MD") || words_contain(args, "-MMD"))) words_add(args, "-MP");
    return stand_ins;
}

int stand_ins_finish(const StandIns *stand_ins, int status) {
    if (stand_ins->output && !status && rename(stand_ins->output_draft, stand_ins->output) && errno != ENOENT) {
        say("cannot write %s: %s", stand_ins->output, strerror(errno));
        status = EXIT_LOCKSTEP;
    }
    if (stand_ins->output) remove(stand_ins->output_draft);
    if (stand_ins->folder) scratch_remove(stand_ins->folder);
    return status;
}

/* ptxas cannot read the \" that its own compiler writes in a file's name, but it can read \042. */
static void spell_quotes_in_octal(const char *path) {
    char *rest = read_file(path);
    FILE *file = rest && strstr(rest, "\\\"") ? fopen(path, "we") : NULL;
    if (!file) return;
    for (; *rest; rest++) {
        putc(*rest, file);
        if (*rest != '\\' || !rest[1]) continue;
        if (*++rest == '"')
            fputs("042", file);
        else
            putc(*rest, file);
    }
    if (fclose(file)) quit("cannot write %s: %s", path, strerror(errno));
}

int wrap_ptxas(const char *tool, const char *const *argv) {
    for (const char *const *arg = argv; *arg; arg++)
        if (has_extension(*arg, ".ptx")) spell_quotes_in_octal(*arg);
    hook_pass_through();
    execute(tool, argv);
}
