#include "support.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool losses_are_failures;

/* Messages quote files, which may hold anything. */
static void say(const char *prefix, const char *format, va_list arguments) {
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    for (char *letter = text; *letter; letter++)
        if (iscntrl((unsigned char)*letter)) *letter = ' ';
    fprintf(stderr, "lockstep: %s%s\n", prefix, text);
}

#define SAY(prefix, format)                                                                                            \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    say(prefix, format, arguments);                                                                                    \
    va_end(arguments)

void stop(const char *format, ...) {
    SAY("", format);
    exit(EXIT_FAILED);
}

void warn(const char *format, ...) { SAY("warning: ", format); }

void warn_of_loss(const char *format, ...) {
    enum { MOST_WARNINGS = 20 };
    static size_t count;
    if (count++ == MOST_WARNINGS) warn("more of the model is missing, and goes unlisted");
    if (count > MOST_WARNINGS) return;
    SAY(losses_are_failures ? "" : "warning: ", format);
    if (losses_are_failures) exit(EXIT_FAILED);
}

static void *require(void *memory) {
    if (!memory) stop("out of memory");
    return memory;
}

void *zeroed(size_t count, size_t size) { return require(calloc(count ? count : 1, size)); }

char *formatted(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return require(length < 0 ? NULL : text);
}

void *with_room(void *items, size_t count, size_t size) {
    bool is_full = (count & (count - 1)) == 0;
    return is_full ? require(reallocarray(items, count ? 2 * count : 1, size)) : items;
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, extension);
}
