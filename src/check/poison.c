/* The host's writes to pinned and managed memory go unseen, so the two ends of a fresh allocation are filled with a
 * word that no program is likely to store. A word counts as undefined for as long as it holds that.
 *
 * A character or a short may be stored over part of it and happen to match. Those lie at the start of a word whose
 * rest is padding, so only the upper half is ever called undefined. */
#include "check/objects.h"

#include <stdlib.h>
#include <string.h>

/* As a float it is a NaN, and as a count it ends a loop. */
#define POISON UINT32_C(0xffa5c3d7)

enum { WORD = sizeof(uint32_t), END_BYTES = 4 << 20, LARGEST_POISONED = 64 << 20 };

void object_poison(Object *object) {
    if (object->bytes > LARGEST_POISONED || !object_states(object)) return;
    for (uint64_t at = 0; at + WORD <= object->bytes; at += WORD) {
        if (at == END_BYTES) at = MAX(at, object->bytes / WORD * WORD - END_BYTES);
        if (at + WORD > object->bytes) break;
        memcpy(object->host + at, &(uint32_t){POISON}, WORD);
        memset(object->states + at + WORD / 2, BYTE_FRESH, WORD / 2);
    }
}

void object_notice_host_writes(const Object *object, uint64_t offset, uint64_t bytes) {
    uint8_t *states = object->states;
    static const uint8_t defined[WORD] = {BYTE_DEFINED, BYTE_DEFINED, BYTE_DEFINED, BYTE_DEFINED};
    if (!states || !host_can_touch(object)) return;
    const uint8_t *fresh = memchr(states + offset, BYTE_FRESH, bytes);
    for (uint64_t at = fresh ? (uint64_t)(fresh - states) / WORD * WORD : offset + bytes; at < offset + bytes;
         at += WORD)
        if (memcmp(states + at, defined, WORD) &&
            (at + WORD > object->bytes || object->freed || memcmp(object->host + at, &(uint32_t){POISON}, WORD)))
            memcpy(states + at, defined, WORD);
}
