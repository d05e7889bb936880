#include "ptx/names.h"

#include <string.h>
#include <xxhash.h>

static Name **find_slot(const Names *names, const char *text, size_t length, uint32_t hash) {
    for (uint32_t i = hash;; i++) {
        Name **slot = &names->slots[i & (names->capacity - 1)];
        if (!*slot || ((*slot)->hash == hash && (*slot)->length == length && !memcmp((*slot)->text, text, length)))
            return slot;
    }
}

static void grow(Names *names) {
    Names old = *names;
    names->capacity = old.capacity ? old.capacity * 4 : 1024;
    names->slots = arena_array(names->arena, Name *, names->capacity);
    for (uint32_t i = 0; i < old.capacity; i++) {
        Name *name = old.slots[i];
        if (name) *find_slot(names, name->text, name->length, name->hash) = name;
    }
}

static void split_number(Names *names, Name *name) {
    enum { MAX_DIGITS = 9 };
    uint32_t start = name->length;
    while (start && name->text[start - 1] >= '0' && name->text[start - 1] <= '9') start--;
    if (!start || start == name->length || name->length - start > MAX_DIGITS) return;
    for (uint32_t i = start; i < name->length; i++) name->number = name->number * 10 + (name->text[i] - '0');
    name->stem = names_intern(names, name->text, start);
}

Name *names_intern(Names *names, const char *text, size_t length) {
    if (names->count * 2 >= names->capacity) grow(names);
    uint32_t hash = (uint32_t)XXH3_64bits(text, length);
    Name **slot = find_slot(names, text, length, hash);
    if (*slot) return *slot;
    Name *name = *slot = arena_new(names->arena, Name);
    *name = (Name){.text = text, .length = length, .hash = hash};
    names->count++;
    split_number(names, name);
    return name;
}
