/* The record is one line for each file: a hash of its metadata in hexadecimal, a space and its path. The change time
 * is part of the hash, so an edit is seen even when the size and the modification time are put back. */
#include "cli/inputs.h"

#include "base/toolkit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

static void add_input(Words *inputs, const char *path) {
    bool is_nvcc_scratch = starts_with(path_name(path), "tmpxft_");
    if (*path && !is_nvcc_scratch && !words_contain(inputs, path)) words_add(inputs, path);
}

void inputs_from_compiler(Words *inputs, const char *rules) {
    char *word = arena_array(&command_arena, char, strlen(rules) + 1), *end = word;
    for (const char *next = rules; *next; next++) {
        bool is_escape = (next[0] == '\\' && (next[1] == ' ' || next[1] == '#')) || (next[0] == '$' && next[1] == '$');
        if (is_escape) {
            *end++ = *++next;
        } else if (*next != ' ' && *next != '\n') {
            *end++ = *next;
        } else {
            if (strcmp(word, "\\") && !ends_with(word, ":")) add_input(inputs, word);
            word = ++end;
        }
    }
}

/* A linker escapes nothing, but it ends with an empty rule for each file. */
void inputs_from_linker(Words *inputs, const char *rules) {
    Words lines = {0};
    words_split(&lines, rules, "\n");
    vec_each(line, &lines) {
        if (ends_with(*line, ":")) add_input(inputs, text_format("%.*s", (int)strlen(*line) - 1, *line));
    }
}

/* How an #include found `path` in `folder`, or NULL. */
static const char *included_name(const char *path, const char *folder) {
    if (!strcmp(folder, ".") && *path != '/') return path;
    if (!starts_with(path, folder)) return NULL;
    const char *rest = path + strlen(folder);
    return *rest == '/' || ends_with(folder, "/") ? rest + strspn(rest, "/") : NULL;
}

/* The same for a header of the system's, whose search folders we are not told. */
static const char *system_name(const char *path) {
    const char *name = NULL;
    for (const char *at = path; (at = strstr(at, "/include/")); at++) name = at + strlen("/include/");
    return name && !starts_with(name, "c++/") && !strstr(name, "bits/") ? name : NULL;
}

void inputs_add_rivals(Words *inputs, const Words *search_folders) {
    Words homes = {0}; /* "name" is first looked for beside the file that includes it */
    words_add_all(&homes, search_folders->items);
    vec_each(input, inputs)
        if (!is_in_toolkit(*input)) add_input(&homes, path_folder(*input));
    for (uint32_t i = 0, count = inputs->count; i < count; i++) {
        const char *path = inputs->items[i], *name = is_in_toolkit(path) ? system_name(path) : NULL;
        if (name)
            vec_each(other, search_folders) words_add(inputs, text_format("%s/%s", *other, name));
        vec_each(home, search_folders) {
            if (!(name = included_name(path, *home))) continue;
            vec_each(other, &homes) words_add(inputs, text_format("%s/%s", *other, name));
        }
    }
}

static uint64_t stamp(const char *path, struct timespec *changed) {
    struct stat file;
    if (stat(path, &file)) return 0;
    *changed = file.st_ctim;
    int64_t facts[] = {(int64_t)file.st_ino, file.st_size,        file.st_mtim.tv_sec,
                       file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    return XXH3_64bits(facts, sizeof facts);
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static int by_path(const void *a, const void *b) { return strcmp(*(const char *const *)a, *(const char *const *)b); }

const char *inputs_record(const Words *inputs, struct timespec build_start) {
    qsort(inputs->items, inputs->count, sizeof *inputs->items, by_path);
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file) return NULL;
    bool is_settled = true;
    vec_each(input, inputs) {
        if (input > inputs->items && !strcmp(input[-1], *input)) continue;
        struct timespec changed = {0};
        fprintf(file, "%" PRIx64 " %s\n", stamp(*input, &changed), *input);
        is_settled &= !is_later(changed, build_start);
    }
    const char *record = fclose(file) == 0 && is_settled ? text_format("%s", text) : NULL;
    free(text);
    return record;
}

bool inputs_are_unchanged(const char *record) {
    char *rest = text_format("%s", record);
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *input;
        struct timespec changed;
        uint64_t recorded = strtoull(line, &input, 16);
        if (*input != ' ' || stamp(input + 1, &changed) != recorded) return false;
    }
    return true;
}
