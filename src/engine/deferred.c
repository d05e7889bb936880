#include "engine/block.h"
#include "engine/memory.h"

#include <float.h>
#include <math.h>
#include <string.h>

static bool find_root(const Launch *launch, uint32_t name, Allocation *found) {
    uint64_t address;
    if (name & IR_ROOT_IS_SYMBOL)
        address = launch->kernel->module->variables[name & ~IR_ROOT_IS_SYMBOL];
    else
        memcpy(&address, (const char *)launch->params + name, sizeof address);
    return memory_find(address, found);
}

/* A pointer may be biased to just outside its object, so neighbours do not count as apart. */
static bool are_apart(const Launch *launch, uint32_t first, uint32_t second) {
    enum { GAP = 4096 };
    Allocation a, b;
    return find_root(launch, first, &a) && find_root(launch, second, &b) &&
           (a.address + a.bytes + GAP < b.address || b.address + b.bytes + GAP < a.address);
}

bool deferred_is_allowed(const Launch *launch, const IrRoots *roots) {
    for (uint32_t i = 0; i < roots->count; i++)
        for (uint32_t j = 0; roots->counters >> i & 1 && j < roots->count; j++)
            if (roots->others >> j & 1 && !are_apart(launch, roots->names[i], roots->names[j])) return false;
    return true;
}

static void add_now(uint64_t key, uint64_t addend) {
    if (key & 1)
        atomic_fetch_add_explicit((_Atomic uint64_t *)(key - 1), addend, memory_order_relaxed);
    else
        atomic_fetch_add_explicit((_Atomic uint32_t *)key, (uint32_t)addend, memory_order_relaxed);
}

/* The first addition is made at once, so that a wild address faults at its own line. */
void deferred_take(CodeDeferred *entry, uint64_t key, uint64_t addend, uint32_t site) {
    DeferredTable *table = current_runner->seats->deferred;
    current_runner->builtin_site = site;
    add_now(key, addend);
    if (!current_runner->grid->may_defer) return;
    if (!entry->key) table->used[table->used_count++] = (uint16_t)(entry - table->entries);
    if (entry->sum) add_now(entry->key, entry->sum);
    *entry = (CodeDeferred){key, 0};
}

/* As an atomic on global memory does it. */
static float flushed(float x) { return fabsf(x) < FLT_MIN ? copysignf(0, x) : x; }

static float add_singles(float sum, const CodeQueue *queue) {
    for (size_t at = 0; at < queue->bytes; at += sizeof(float)) {
        float addend;
        memcpy(&addend, queue->addends + at, sizeof addend);
        /* Beside an addend this large a denormal changes nothing, and the sum is none. */
        sum =
            __builtin_expect(fabsf(addend) >= 0x1p-100F, true) ? sum + addend : flushed(flushed(sum) + flushed(addend));
    }
    return sum;
}

static double add_doubles(double sum, const CodeQueue *queue) {
    for (size_t at = 0; at < queue->bytes; at += sizeof(double))
        sum += *(double *)memcpy(&(double){0}, queue->addends + at, sizeof(double));
    return sum;
}

static void empty_queue(CodeQueue *queue) {
    if (queue->bytes && queue->key & 1) {
        _Atomic double *target = (_Atomic double *)(queue->key - 1);
        for (double old = *target; !atomic_compare_exchange_weak(target, &old, add_doubles(old, queue));) {
        }
    } else if (queue->bytes) {
        _Atomic float *target = (_Atomic float *)queue->key;
        for (float old = *target; !atomic_compare_exchange_weak(target, &old, add_singles(old, queue));) {
        }
    }
    queue->bytes = 0;
}

void deferred_serve(CodeQueue *queue, uint64_t key) {
    DeferredTable *table = current_runner->seats->deferred;
    if (!current_runner->grid->may_defer) return;
    if (!queue->key) table->used_queues[table->used_queue_count++] = (uint16_t)(queue - table->queues);
    queue->key = key;
    empty_queue(queue);
}

void deferred_flush(DeferredTable *table) {
    while (table->used_queue_count) {
        CodeQueue *queue = &table->queues[table->used_queues[--table->used_queue_count]];
        empty_queue(queue);
        queue->key = 0;
    }
    while (table->used_count) {
        CodeDeferred *entry = &table->entries[table->used[--table->used_count]];
        if (entry->sum) add_now(entry->key, entry->sum);
        *entry = (CodeDeferred){0, 0};
    }
}
