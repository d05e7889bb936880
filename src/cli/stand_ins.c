#include "cli/stand_ins.h"

#include "base/journal.h"
#include "cli/commands.h"
#include "cli/environment.h"
#include "hook/hook.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHELL_CHARACTERS "$`\"\\\n"

static const char source_extensions[] = ".cu .CU .cpp .cc .cxx .c", input_extensions[] = ".o .a .so .ptx .cubin";

/* NULL if there is no such file, as when the user has escaped the name for nvcc already. */
static const char *absolute(const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) ? text_format("%s", real) : NULL;
}

/* Each has a folder to itself, so that it can keep its name, from which nvcc derives those of its outputs. */
static const char *new_path(StandIns *stand_ins, const char *real) {
    if (!stand_ins->folder) stand_ins->folder = scratch_make(scratch_name());
    char *name = text_format("%s", path_name(real));
    for (char *bad = name; (bad = strpbrk(bad, SHELL_CHARACTERS ",")); bad++) *bad = '_';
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
    bool is_source = has_extension(arg, source_extensions);
    const char *real = is_source || has_extension(arg, input_extensions) ? absolute(arg) : NULL;
    if (!real) return arg;
    bool breaks = strpbrk(arg, SHELL_CHARACTERS) ||
                  (is_source && (strpbrk(real, SHELL_CHARACTERS) || strchr(path_name(arg), ',')));
    return !breaks ? arg : is_source ? includer_of(stand_ins, real) : link_to(stand_ins, real);
}

/* nvcc also splits the names of folders at commas. */
static const char *for_folder(StandIns *stand_ins, const char *folder, bool holds_headers) {
    const char *real = strpbrk(folder, SHELL_CHARACTERS ",") ? absolute(folder) : NULL, *others = getenv("CPATH");
    if (!real) return folder;
    if (!holds_headers || strchr(real, ':')) return link_to(stand_ins, real);
    /* Not by a link, which line info would name after it has gone. */
    setenv("CPATH", others && *others ? text_format("%s:%s", others, real) : real, 1);
    return path_folder(new_path(stand_ins, real));
}

static const char *for_output(StandIns *stand_ins, const char *path) {
    const char *folder = strpbrk(path, SHELL_CHARACTERS) ? absolute(path_folder(path)) : NULL;
    if (!folder) return path;
    stand_ins->output = path;
    return stand_ins->output_draft = text_format("%s/.lockstep-%d", link_to(stand_ins, folder), getpid());
}

StandIns stand_ins_make(Words *args) {
    if (strpbrk(temporary_folder(), SHELL_CHARACTERS)) setenv("TMPDIR", "/tmp", 1);
    StandIns stand_ins = {0};
    const char *option = "";
    for (const char **arg = args->items + 1; *arg; arg++) {
        const char *given = *arg;
        if (is_one_of(option, "-o --output-file"))
            *arg = for_output(&stand_ins, given);
        else if (is_one_of(option, "-I --include-path -L --library-path"))
            *arg = for_folder(&stand_ins, given, is_one_of(option, "-I --include-path"));
        else if ((starts_with(given, "-I") || starts_with(given, "-L")) && given[2])
            *arg = text_format("%.2s%s", given, for_folder(&stand_ins, given + 2, given[1] == 'I'));
        else if (is_one_of(option, "-include --pre-include"))
            *arg = strpbrk(given, SHELL_CHARACTERS ",") && absolute(given) ? includer_of(&stand_ins, absolute(given))
                                                                           : given;
        else if (!is_one_of(option, "-MT -MF"))
            *arg = for_input(&stand_ins, given);
        option = given;
    }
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
