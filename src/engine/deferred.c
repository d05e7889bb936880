#include "engine/block.h"

static void add_now(uint64_t key, uint64_t addend) {
    if (key & 1) atomic_fetch_add_explicit((_Atomic uint64_t *)(key - 1), addend, memory_order_relaxed);
    else atomic_fetch_add_explicit((_Atomic uint32_t *)key, (uint32_t)addend, memory_order_relaxed);
}

/* The first addition is made at once, so that a wild address faults at its own line. */
void deferred_take(CodeDeferred *entry, uint64_t key, uint64_t addend, uint32_t site) {
    DeferredTable *table = current_runner->seats->deferred;
    current_runner->builtin_site = site;
    add_now(key, addend);
    if (!entry->key) table->used[table->used_count++] = (uint16_t)(entry - table->entries);
    if (entry->sum) add_now(entry->key, entry->sum);
    *entry = (CodeDeferred){key, 0};
}

void deferred_flush(DeferredTable *table) {
    while (table->used_count) {
        CodeDeferred *entry = &table->entries[table->used[--table->used_count]];
        if (entry->sum) add_now(entry->key, entry->sum);
        *entry = (CodeDeferred){0, 0};
    }
}
