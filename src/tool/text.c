#include "tool/text.h"

#include "base/file.h"
#include "base/journal.h"
#include "base/own_object.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Arena command_arena;

void quit(const char *format, ...) {
    va_list args;
    va_start(args, format);
    say("%s", arena_format_list(&command_arena, format, args));
    va_end(args);
    exit(EXIT_LOCKSTEP);
}

char *text_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = arena_format_list(&command_arena, format, args);
    va_end(args);
    return text;
}

bool is_one_of(const char *word, const char *choices) {
    for (const char *choice = choices; *choice; choice += strspn(choice, " ")) {
        size_t length = strcspn(choice, " ");
        if (!strncmp(word, choice, length) && !word[length]) return true;
        choice += length;
    }
    return false;
}

const char *own_path(const char *relative) {
    if (!*own_object_folder()) quit("cannot find its own files without /proc/self/exe");
    return text_format("%s/%s", path_folder(own_object_folder()), relative);
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool has_extension(const char *arg, const char *extensions) {
    const char *dot = strrchr(path_name(arg), '.');
    return dot && *arg != '-' && is_one_of(dot, extensions);
}

const char *path_folder(const char *path) { return dirname(text_format("%s", path)); }

bool path_exists(const char *path) { return access(path, F_OK) == 0; }

/* Stops once it has more than `most_bytes`. */
static char *read_up_to(int fd, size_t most_bytes, size_t *length) {
    Vec(char) text = {0};
    for (ssize_t got = 1; text.count <= most_bytes && (got > 0 || (got < 0 && errno == EINTR));) {
        while (text.capacity - text.count < BUFSIZ)
            text.items = vec_grow(&command_arena, text.items, &text.capacity, 1);
        got = read(fd, text.items + text.count, text.capacity - text.count - 1);
        if (got > 0) text.count += (uint32_t)got;
        if (got == 0) errno = 0;
    }
    *length = text.count;
    return text.items;
}

char *read_all(int fd) { return read_up_to(fd, SIZE_MAX, &(size_t){0}); }

char *read_file(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return NULL;
    char *text = read_all(fd);
    close(fd);
    return text;
}

char *read_users_text(const char *path, const char *what, size_t most_bytes) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    char *text = fd < 0 ? NULL : read_up_to(fd, most_bytes, &length);
    if (length > most_bytes)
        quit("cannot read the %s in %s: it is over the limit of %zu KiB", what, path, most_bytes >> 10);
    if (!text || errno) quit("cannot read the %s in %s: %s", what, path, strerror(errno));
    close(fd);
    char *copy = malloc(length + 1), *decoded = copy ? file_decode_text(memcpy(copy, text, length + 1), &length) : NULL;
    if (!decoded || strlen(decoded) < length) quit("cannot read the %s in %s as text; save it as UTF-8", what, path);
    text = text_format("%s", decoded);
    free(decoded);
    return text;
}

void words_add(Words *words, const char *word) {
    vec_push(&command_arena, words, word);
    vec_push(&command_arena, words, NULL);
    words->count--;
}

void words_add_all(Words *words, const char *const *list) {
    while (list && *list) words_add(words, *list++);
}

bool words_contain(const Words *words, const char *word) {
    vec_each(item, words) {
        if (!strcmp(*item, word)) return true;
    }
    return false;
}

void words_split(Words *words, const char *text, const char *separators) {
    char *rest = text_format("%s", text);
    for (const char *word; (word = strsep(&rest, separators));)
        if (*word) words_add(words, word);
}

void words_unquote(Words *words, const char *text) {
    char *next = arena_array(&command_arena, char, strlen(text) + 1);
    for (;; next++) {
        while (isspace((unsigned char)*text)) text++;
        if (!*text) return;
        words_add(words, next);
        for (char quote = 0; *text && (quote || !isspace((unsigned char)*text)); text++) {
            if (*text == '\\' && text[1])
                *next++ = *++text;
            else if (*text == quote)
                quote = 0;
            else if (!quote && (*text == '"' || *text == '\''))
                quote = *text;
            else
                *next++ = *text;
        }
    }
}
