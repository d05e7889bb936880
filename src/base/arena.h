/* Memory that is freed by lifetime, and growable arrays inside it. */
#pragma once

#include "base/failure.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    Boundary *boundary; /* where running out of memory unwinds to; set before allocating */
    struct ArenaChunk *chunks;
    char *next, *end;
} Arena;

/* Zeroed and aligned to 16 bytes. Never NULL. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *bytes, size_t size) __attribute__((returns_nonnull));
char *arena_string(Arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3), returns_nonnull));
char *arena_format_list(Arena *arena, const char *format, va_list args) __attribute__((returns_nonnull));
void arena_free(Arena *arena);

#define arena_new(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define arena_array(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

/* A growable array; zero is empty. Pushing moves the items. */
#define Vec(Type)                                                                                                      \
    struct {                                                                                                           \
        Type *items;                                                                                                   \
        uint32_t count, capacity;                                                                                      \
    }

void *vec_grow(Arena *arena, void *items, uint32_t *capacity, size_t item_size) __attribute__((returns_nonnull));

#define vec_push(arena, vec, ...)                                                                                      \
    do {                                                                                                               \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                                               \
        if ((vec)->count == (vec)->capacity)                                                                           \
            (vec)->items = vec_grow(arena, (vec)->items, &(vec)->capacity, sizeof(__typeof__(pushed_)));               \
        (vec)->items[(vec)->count++] = pushed_;                                                                        \
    } while (0)

#define vec_pop(vec) ((vec)->items[--(vec)->count])

/* `item` points at each element in turn. Do not push meanwhile. */
#define vec_each(item, vec)                                                                                            \
    for (__typeof__(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)
