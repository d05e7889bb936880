#include "base/arena.h"

#include "base/bits.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With a gap after each item, the sanitizer sees overruns within a chunk too. */
#ifdef LOCKSTEP_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
enum { GAP_BYTES = 0 };
#endif

enum { CHUNK_BYTES = 64 * 1024, ALIGNMENT = 16 };

struct ArenaChunk {
    struct ArenaChunk *previous;
    _Alignas(ALIGNMENT) char bytes[];
};

static char *add_chunk(Arena *arena, size_t size) {
    struct ArenaChunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk) fail(arena->boundary, STATUS_OUT_OF_MEMORY, "out of host memory (%zu bytes)", size);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        fail(arena->boundary, STATUS_OUT_OF_MEMORY, "out of host memory (%zu items of %zu bytes)", count, size);
    size_t room = round_up(MAX(bytes, 1), ALIGNMENT) + GAP_BYTES;
    if (room > CHUNK_BYTES / 4) return add_chunk(arena, bytes);
    if (room > (size_t)(arena->end - arena->next)) {
        arena->next = add_chunk(arena, CHUNK_BYTES);
        arena->end = arena->next + CHUNK_BYTES;
    }
    ASAN_POISON_MEMORY_REGION(arena->next + bytes, room - bytes);
    arena->next += room;
    return arena->next - room;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
    void *copy = arena_alloc(arena, 1, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
    return memcpy(arena_alloc(arena, 1, length + 1), text, length);
}

char *arena_format_list(Arena *arena, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = (size_t)MAX(length, 0) + 1;
    char *text = arena_alloc(arena, size, 1);
    vsnprintf(text, size, format, args);
    return text;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = arena_format_list(arena, format, args);
    va_end(args);
    return text;
}

void arena_free(Arena *arena) {
    while (arena->chunks) {
        struct ArenaChunk *chunk = arena->chunks;
        arena->chunks = chunk->previous;
        free(chunk);
    }
    arena->next = arena->end = NULL;
}

void *vec_grow(Arena *arena, void *items, uint32_t *capacity, size_t item_size) {
    if (*capacity > UINT32_MAX / 2) fail(arena->boundary, STATUS_OUT_OF_MEMORY, "a list outgrew 2^31 items");
    uint32_t grown = *capacity ? *capacity * 2 : 2;
    void *moved = arena_alloc(arena, grown, item_size);
    if (*capacity) memcpy(moved, items, *capacity * item_size);
    *capacity = grown;
    return moved;
}
