/* Failures and text, for the rest of this folder. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdbool.h>

/* Sets what lockstep_error() says, and returns false. */
bool complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, but leaves for the arena's boundary. */
_Noreturn void refuse(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Runs work(arena, data) under a boundary of its own. False if it refused or ran out of memory. */
bool attempt(Arena *arena, void (*work)(Arena *arena, void *data), void *data);

/* Text that grows. Once anything has been added, a NUL follows its items. */
typedef Vec(char) Text;

void text_add(Arena *arena, Text *text, const char *format, ...) __attribute__((format(printf, 3, 4)));
void text_add_list(Arena *arena, Text *text, const char *format, va_list args);

static inline const char *text_of(const Text *text) { return text->items ? text->items : ""; }

/* The key of a cache entry that this build of the library makes from `text`. */
void cache_key(const char *text, uint64_t key[2]);

/* Defines `name` as the contents of a file of this folder. */
#define EMBED_TEXT(name, file)                                                                                         \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" SHADER_SOURCE_FOLDER "/" file "\"\n.byte 0\n.popsection");   \
    extern const char name[] __attribute__((visibility("hidden")))
