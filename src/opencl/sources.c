/* OpenCL takes sources as strings, and reports quote files. So for `check` and `profile` a source is looked for among
 * the files near the program, and failing that is written to the cache's folder. */
#include "base/cache_folder.h"
#include "base/file.h"
#include "base/text.h"
#include "opencl/program.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEPT_SOURCES "opencl-sources"

/* Some hosts add a few lines to what they read. */
enum { DEEPEST_SEARCH = 2, MOST_ENTRIES = 4096, MOST_APPENDED = 256 };
enum { MOST_KEPT_BYTES = 64 << 20, MOST_KEPT_SOURCES = 1024 };

typedef struct {
    Item text;
    int entries_left;
    char found[PATH_MAX];
} Search;

static bool holds_text(const char *path, Item text) {
    size_t length = 0;
    char *bytes = file_read(path, text.size + MOST_APPENDED, &length);
    size_t skipped = bytes && !strncmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0, size = length - skipped;
    bool same = bytes && size <= text.size && text.size - size <= MIN(MOST_APPENDED, 2 * size) &&
                !memcmp(bytes + skipped, text.bytes, size);
    free(bytes);
    return same;
}

static bool search_in(Search *search, const char *folder, int depth) {
    DIR *listing = opendir(folder);
    bool found = false;
    for (struct dirent *entry; listing && !found && search->entries_left-- > 0 && (entry = readdir(listing));) {
        char path[PATH_MAX];
        if (*entry->d_name == '.' || snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) >= PATH_MAX) continue;
        if (depth)
            found = entry->d_type != DT_REG && search_in(search, path, depth - 1);
        else
            found = !fnmatch("*.@(cl|ocl|clc|opencl)", path, FNM_EXTMATCH) && holds_text(path, search->text) &&
                    realpath(path, search->found);
    }
    if (listing) closedir(listing);
    return found;
}

static bool keep(Item file, char path[PATH_MAX]) {
    char folder_path[PATH_MAX];
    Item text = item_rest(file);
    if (strchr(file.bytes, '/') || !cache_folder_path(KEPT_SOURCES, folder_path)) return false;
    int folder = cache_folder_open(KEPT_SOURCES, true);
    CacheBounds bounds = {.names = "*-" HEX_DIGITS_8 ".cl", .bytes = MOST_KEPT_BYTES, .entries = MOST_KEPT_SOURCES};
    cache_folder_prune(folder, bounds, text.size);
    /* Not emptied first, since another process may be quoting it. */
    int fd = openat(folder, file.bytes, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool kept = fd >= 0 && write(fd, text.bytes, text.size) == (ssize_t)text.size && !ftruncate(fd, (off_t)text.size);
    if (fd >= 0) close(fd);
    if (folder >= 0) close(folder);
    return kept && snprintf(path, PATH_MAX, "%s/%s", folder_path, file.bytes) < PATH_MAX;
}

/* `python /far/away/script.py` and `./host /far/away/kernel.cl` say where to look. */
static bool search_beside_arguments(Search *search) {
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    char *argument = NULL;
    bool found = false;
    for (size_t room = 0; arguments && !found && getdelim(&argument, &room, 0, arguments) > 0;) {
        if (!strchr(argument, '/') || access(argument, F_OK)) continue;
        search->entries_left = MOST_ENTRIES;
        const char *folder = dirname(argument);
        found = search_in(search, folder, 0) || search_in(search, folder, 1);
    }
    free(argument);
    if (arguments) fclose(arguments);
    return found;
}

static bool locate(Item file, char path[PATH_MAX]) {
    char program[PATH_MAX];
    const char *beside_program = realpath("/proc/self/exe", program) ? dirname(program) : ".";
    Search search = {.text = item_rest(file), .entries_left = MOST_ENTRIES};
    for (int depth = 0; depth <= DEEPEST_SEARCH; depth++)
        if (search_in(&search, ".", depth) ||
            (depth < 2 && (search_in(&search, beside_program, depth) || search_in(&search, "..", depth))))
            return memcpy(path, search.found, PATH_MAX);
    return search_beside_arguments(&search) ? memcpy(path, search.found, PATH_MAX) != NULL : keep(file, path);
}

/* `name` is as the PTX has it: clang knows only the name that it was given, or a path from the current folder. */
static void write_path(FILE *out, const Bundle *binary, const char *name) {
    char path[PATH_MAX];
    const char *last = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    bool found = realpath(name, path);
    bundle_each(file, binary, ITEM_FILE)
        if (!found && !strcmp(file.bytes, last)) found = locate(file, path);
    fputs(found ? text_escape((char[ESCAPED_SIZE(PATH_MAX)]){0}, path) : name, out);
}

char *ptx_with_sources(const Bundle *binary) {
    const char *ptx = bundle_find(binary, ITEM_PTX).bytes;
    if (!getenv("LOCKSTEP_FINDINGS") && !getenv("LOCKSTEP_PROFILE")) return strdup(ptx);
    char *text = NULL, name[PATH_MAX];
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    for (const char *directive, *start;
         out && (directive = strstr(ptx, "\t.file\t")) && (start = strchr(directive, '"'));) {
        int length = (int)strcspn(++start, "\"");
        fwrite(ptx, 1, (size_t)(start - ptx), out);
        snprintf(name, sizeof name, "%.*s", length, start);
        write_path(out, binary, name);
        ptx = start + length;
    }
    if (out) fputs(ptx, out);
    if (out && !fclose(out)) return text;
    free(text);
    return NULL;
}
