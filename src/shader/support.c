#include "shader/support.h"

#include "base/own_object.h"

#include <lockstep/shader.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

static _Thread_local char last_error[8192];

const char *lockstep_error(void) { return last_error; }

bool complain(const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(last_error, sizeof last_error, format, args);
    va_end(args);
    return false;
}

void refuse(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(last_error, sizeof last_error, format, args);
    va_end(args);
    fail(arena->boundary, STATUS_UNSUPPORTED, "refused");
}

bool attempt(Arena *arena, void (*work)(Arena *arena, void *data), void *data) {
    static _Thread_local Error error;
    Boundary boundary = {.error = &error}, *outer = arena->boundary;
    arena->boundary = &boundary;
    if (setjmp(boundary.jump)) {
        arena->boundary = outer;
        return error.status == STATUS_OUT_OF_MEMORY && complain("out of memory");
    }
    work(arena, data);
    arena->boundary = outer;
    return true;
}

void text_add_list(Arena *arena, Text *text, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    int wanted = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t length = wanted < 0 ? 0 : (size_t)wanted;
    while (text->count + length >= text->capacity) text->items = vec_grow(arena, text->items, &text->capacity, 1);
    vsnprintf(text->items + text->count, length + 1, format, args);
    text->count += (uint32_t)length;
}

void text_add(Arena *arena, Text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_add_list(arena, text, format, args);
    va_end(args);
}

void cache_key(const char *text, uint64_t key[2]) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(text, strlen(text), own_object_id());
    key[0] = hash.low64;
    key[1] = hash.high64;
}
