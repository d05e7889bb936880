/* The record is one line for each file: a hash of its metadata in hexadecimal, a space and its path. The change time
 * is part of the hash, so an edit is seen even when the size and the modification time are put back. */
#include "cli/inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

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
