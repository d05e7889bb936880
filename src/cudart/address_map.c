#include "cudart/address_map.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    const void *_Atomic key; /* stays once set, so that a reader's probe is never cut short */
    void *_Atomic value;
} Slot;

/* Open addressing, at most half full. */
typedef struct AddressTable {
    struct AddressTable *outgrown; /* kept, because a reader may still be in it */
    size_t capacity, used;
    Slot slots[];
} AddressTable;

/* The slot that holds `key`, or the empty one where it belongs. */
static Slot *probe(AddressTable *table, const void *key, bool *found) {
    for (size_t i = (uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15) >> 32;; i++) {
        Slot *slot = &table->slots[i & (table->capacity - 1)];
        const void *there = slot->key;
        *found = there != NULL;
        if (!there || there == key) return slot;
    }
}

static void store(AddressTable *table, const void *key, void *value) {
    bool found = false;
    Slot *slot = probe(table, key, &found);
    atomic_store_explicit(&slot->value, value, memory_order_release);
    atomic_store_explicit(&slot->key, key, memory_order_release);
    table->used += !found;
}

void *address_map_get(AddressMap *map, const void *key) {
    AddressTable *table = map->table;
    bool found = false;
    Slot *slot = table ? probe(table, key, &found) : NULL;
    return found ? slot->value : NULL;
}

bool address_map_set(AddressMap *map, const void *key, void *value) {
    AddressTable *old = map->table;
    bool present = address_map_get(map, key) != NULL;
    if (!key || (!present && !value)) return true;
    if (!present && (!old || 2 * old->used >= old->capacity)) {
        size_t capacity = old ? 2 * old->capacity : 256;
        AddressTable *grown = calloc(1, sizeof *grown + capacity * sizeof(Slot));
        if (!grown) return false;
        grown->outgrown = old;
        grown->capacity = capacity;
        for (size_t i = 0; old && i < old->capacity; i++)
            if (old->slots[i].value) store(grown, old->slots[i].key, old->slots[i].value);
        map->table = grown;
    }
    store(map->table, key, value);
    return true;
}
