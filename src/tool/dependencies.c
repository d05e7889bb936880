#include "tool/dependencies.h"

#include "base/toolkit.h"

#include <string.h>

static void add_input(Words *inputs, const char *path) {
    bool is_nvcc_scratch = starts_with(path_name(path), "tmpxft_");
    if (*path && !is_nvcc_scratch && !words_contain(inputs, path)) words_add(inputs, path);
}

void dependencies_from_compiler(Words *inputs, const char *rules) {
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
void dependencies_from_linker(Words *inputs, const char *rules) {
    Words lines = {0};
    words_split(&lines, rules, "\n");
    vec_each(line, &lines) {
        if (ends_with(*line, ":")) add_input(inputs, text_format("%.*s", (int)strlen(*line) - 1, *line));
    }
}

/* How an #include found `path` in `folder`, or NULL. */
static const char *included_name(const char *path, const char *folder) {
    while (starts_with(folder, "./")) folder += 1 + strspn(folder + 1, "/"); /* as compilers write it */
    if (!*folder || !strcmp(folder, ".")) return *path == '/' ? NULL : path;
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

void dependencies_add_rivals(Words *inputs, const Words *search_folders) {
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
