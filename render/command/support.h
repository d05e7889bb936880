/* Messages and memory. The command is short-lived, so a failure ends it, and most memory lasts until then. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* As for every failure of `lockstep` itself. */
enum { EXIT_FAILED = 125 };

_Noreturn void stop(const char *format, ...) __attribute__((format(printf, 1, 2)));
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For a part of the model that the image can do without: a warning, or under --strict a failure. */
void warn_of_loss(const char *format, ...) __attribute__((format(printf, 1, 2)));
extern bool losses_are_failures;

void *zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Makes room in an array that has only ever grown by this call, and has `count` items, for one more. */
void *with_room(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
#define APPEND(items, count) (*((items) = with_room(items, count, sizeof *(items)), &(items)[(count)++]))

bool has_extension(const char *path, const char *extension);
