#include "engine/registered.h"

#include "base/bits.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096, REMEMBERED_RANGES = 4 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Allocation *ranges; /* sorted by address */
static atomic_size_t range_count;
static _Atomic uint64_t removals;

/* How many ranges start at or below `address`. */
static size_t rank(uint64_t address) { return COUNT_WHILE(i, range_count, ranges[i].address <= address); }

/* The last range that overlaps [first, last]. */
static Allocation *overlapping(uint64_t first, uint64_t last) {
    size_t below = rank(last);
    return below && ranges[below - 1].address + ranges[below - 1].bytes > first ? &ranges[below - 1] : NULL;
}

static void remove_range(Allocation *range) {
    range_count--;
    memmove(range, range + 1, (size_t)(ranges + range_count - range) * sizeof *range);
    removals++;
}

bool memory_register(uint64_t address, size_t bytes, MemoryTag tag) {
    pthread_mutex_lock(&lock);
    Allocation *grown =
        overlapping(address, address + bytes - 1) ? NULL : reallocarray(ranges, range_count + 1, sizeof *ranges);
    if (grown) {
        ranges = grown;
        size_t place = rank(address);
        memmove(ranges + place + 1, ranges + place, (range_count - place) * sizeof *ranges);
        ranges[place] = (Allocation){address, bytes, memory_new_id(), MEMORY_REGISTERED, tag};
        range_count++;
    }
    pthread_mutex_unlock(&lock);
    return grown != NULL;
}

bool memory_unregister(uint64_t address) {
    pthread_mutex_lock(&lock);
    Allocation *range = overlapping(address, address);
    bool found = range && range->address == address;
    if (found) remove_range(range);
    pthread_mutex_unlock(&lock);
    return found;
}

void registered_remove_owned(const void *owner) {
    pthread_mutex_lock(&lock);
    for (size_t i = range_count; i--;)
        if (ranges[i].tag.owner == owner) remove_range(&ranges[i]);
    pthread_mutex_unlock(&lock);
}

bool registered_exists(void) { return atomic_load_explicit(&range_count, memory_order_relaxed) != 0; }

static bool find_between(uint64_t first, uint64_t last, Allocation *found) {
    if (!registered_exists()) return false;
    pthread_mutex_lock(&lock);
    const Allocation *range = overlapping(first, last);
    if (range) *found = *range;
    pthread_mutex_unlock(&lock);
    return range != NULL;
}

bool registered_find(uint64_t address, Allocation *found) { return find_between(address, address, found); }

void registered_retag(uint64_t address, MemoryTag tag) {
    pthread_mutex_lock(&lock);
    Allocation *range = overlapping(address, address);
    if (range) range->tag = tag;
    pthread_mutex_unlock(&lock);
}

/* Kernels ask at every access, so each thread remembers its last few answers and takes no lock for those. */
bool registered_reaches(uint64_t address) {
    static _Thread_local struct {
        uint64_t removals, start[REMEMBERED_RANGES], bytes[REMEMBERED_RANGES];
        unsigned oldest;
    } known;
    uint64_t now = removals;
    if (known.removals != now) known = (__typeof__(known)){.removals = now};
    for (unsigned i = 0; i < REMEMBERED_RANGES; i++)
        if (address - known.start[i] < known.bytes[i]) return true;

    Allocation range;
    if (!find_between(address & -(uint64_t)PAGE_BYTES, address | (PAGE_BYTES - 1), &range)) return false;
    unsigned slot = known.oldest++ % REMEMBERED_RANGES;
    known.start[slot] = range.address & -(uint64_t)PAGE_BYTES;
    known.bytes[slot] = round_up(range.address + range.bytes, PAGE_BYTES) - known.start[slot];
    return true;
}
