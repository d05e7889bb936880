/* The L2 cache, which sees every access of every block, and lives from launch to launch.
 *
 * It has no sets. A clock counts the lines that come in, and a line is there until the clock has gone on by the
 * cache's size since it was last used, which is what evicting the least recently used line comes to. */
#pragma once

#include "model/recording/pattern.h"

#include <stdatomic.h>

enum { CHANNEL_LINES = 4 }; /* that lie together in one slice of L2, and one row of DRAM */
enum {
    L2_ENTRY_BITS = 22,
    L2_TICK_LINES = 32,
    L2_STAMP_BITS = 26,
    L2_WAVE_BITS = 10,
    L2_TAG_BITS = 11,
    PROGRESS_BITS = 9
};

typedef union {
    struct {
        uint64_t valid : 4, dirty : 4, stamp : L2_STAMP_BITS, tag : L2_TAG_BITS;
        uint64_t wave : L2_WAVE_BITS, progress : PROGRESS_BITS; /* the earliest moment at which it was asked for */
    };
    uint64_t bits;
} L2Entry;

typedef struct {
    _Atomic uint64_t *entries;
    uint32_t capacity;    /* in ticks */
    uint32_t fetched[16]; /* the sectors that come in for those that are asked for */
    uint32_t next_wave;
    double dirty_bytes, used_bytes;
    _Alignas(64) atomic_uint clock;
} L2;

/* What one thread has yet to add to the clock. */
typedef struct {
    L2 *cache;
    uint32_t lines;
    uint64_t all_lines;
} L2Visitor;

typedef struct {
    uint32_t fetched, dirtied; /* sectors */
    uint32_t claimed;          /* sectors that a store finds absent */
    bool is_new, is_fresh;     /* blocks that run with this one are bringing it in, so all wait for DRAM */
} L2Outcome;

bool l2_create(L2 *cache, const GpuModel *gpu);
void l2_empty(L2 *cache);
void l2_age(L2 *cache, uint64_t arrived_lines); /* as if they had come in */
static inline uint64_t l2_lines(const L2 *cache) { return (uint64_t)cache->capacity * L2_TICK_LINES; }

/* A copy's data passes through it, and the last of it stays. */
void l2_pass_through(L2 *cache, uint64_t address, uint64_t bytes, bool writes);

/* The bytes that go back to DRAM while so many come in and so many are changed. */
double l2_write_back(L2 *cache, double arrived_bytes, double dirtied_bytes);

/* When a warp asks: which of the waves of blocks that run together it is in, and how far it has come. */
typedef struct {
    uint32_t wave, progress;
} Moment;

/* A logarithm with 16 steps to the doubling. */
static inline uint32_t progress_after(uint64_t ops) {
    uint64_t from_start = MIN(ops, UINT32_MAX) + 256;
    unsigned length = bit_length(from_start);
    return (length - 9) * 16 + (from_start >> (length - 5) & 15);
}

static inline _Atomic uint64_t *l2_place(const L2 *cache, uint64_t line, uint32_t *tag) {
    uint64_t mixed = scatter(line >> L2_ENTRY_BITS);
    *tag = mixed >> 24 & low_bits(L2_TAG_BITS);
    return &cache->entries[(line + (mixed >> 40)) & low_bits(L2_ENTRY_BITS)];
}

/* Whether another line of the same row of DRAM came in lately. */
static inline bool l2_row_is_open(const L2 *cache, uint64_t line) {
    uint32_t now = atomic_load_explicit(&cache->clock, memory_order_relaxed), tag;
    for (uint64_t other = 1; other < CHANNEL_LINES; other++) {
        L2Entry entry = {.bits = atomic_load_explicit(l2_place(cache, line ^ other, &tag), memory_order_relaxed)};
        if (entry.valid && entry.tag == tag && ((now - entry.stamp) & low_bits(L2_STAMP_BITS)) < cache->capacity / 8)
            return true;
    }
    return false;
}

/* Once the grid has run: whether another warp of the wave came to the line well before this one. */
bool l2_was_asked_earlier(const L2 *cache, uint64_t line, uint32_t progress);

/* Threads may race on an entry, which costs at most a miss. */
static inline L2Outcome l2_touch(L2Visitor *visitor, Line line, bool reads, bool writes, Moment moment) {
    L2 *cache = visitor->cache;
    uint32_t tag, wave = moment.wave;
    _Atomic uint64_t *place = l2_place(cache, line.number, &tag);
    L2Entry old = {.bits = atomic_load_explicit(place, memory_order_relaxed)}, entry = old;
    uint32_t now = atomic_load_explicit(&cache->clock, memory_order_relaxed);
    uint32_t age = (now - old.stamp) & low_bits(L2_STAMP_BITS);
    /* Sets fill unevenly, and not every line has a copy in both partitions, so some last twice as long as others. */
    uint32_t lifetime =
        cache->capacity * 7 / 8 + (uint32_t)((uint64_t)((uint32_t)line.number * 0x9e3779b1U) * cache->capacity >> 32);
    bool is_there = old.valid && old.tag == tag && age <= lifetime;
    if (!is_there) entry = (L2Entry){.tag = tag, .wave = (wave - 1) & low_bits(L2_WAVE_BITS)};
    if (!is_there || age > cache->capacity / 4) {
        entry.stamp = now & low_bits(L2_STAMP_BITS);
        visitor->all_lines += !is_there;
        if (++visitor->lines % L2_TICK_LINES == 0) atomic_fetch_add_explicit(&cache->clock, 1, memory_order_relaxed);
    }
    L2Outcome outcome = {.is_new = !is_there};
    if (reads && line.sectors & ~entry.valid) {
        outcome.fetched = count_sectors(cache->fetched[line.sectors & ~entry.valid] & ~entry.valid);
        entry.valid |= cache->fetched[line.sectors & ~entry.valid];
        entry.wave = wave & low_bits(L2_WAVE_BITS);
        entry.progress = moment.progress;
    }
    if (writes) {
        outcome.dirtied = count_sectors(line.sectors & ~entry.dirty);
        outcome.claimed = count_sectors(line.sectors & ~entry.valid);
        entry.valid |= line.sectors;
        entry.dirty |= line.sectors;
    }
    outcome.is_fresh = entry.wave == (wave & low_bits(L2_WAVE_BITS));
    if (outcome.is_fresh && moment.progress < entry.progress) entry.progress = moment.progress;
    if (entry.bits != old.bits) atomic_store_explicit(place, entry.bits, memory_order_relaxed);
    return outcome;
}
