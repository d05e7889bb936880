/* How a warp's addresses lie, apart from where they start. Most accesses repeat their last pattern, so what follows
 * from one is worked out once. */
#pragma once

#include "engine/builtin.h"
#include "model/listing/listing.h"

#include <string.h>

typedef struct {
    int64_t start; /* from the first active lane's address */
    uint32_t bytes;
} Run;

enum { DENSE = 256 };

/* Runs that lie so close that they touch every sector between them. */
typedef struct {
    int64_t start;
    uint32_t bytes, density; /* the second in parts of DENSE */
} Span;

typedef struct {
    Lanes distances, kept; /* of each lane from the first; all ones for an active lane */
    uint32_t active, lane_count;
    uint32_t passes, least_passes; /* through the banks, or the constant cache; for an atomic, over one address */
    uint32_t repeated_sectors;     /* in an atomic's passes after the first */
    uint32_t retry_loads;          /* the passes of the loads that go with ACCESS_RETRIES */
    uint32_t bank_passes;          /* of a global access, through L1; 0 until asked for */
    uint32_t run_count, span_count, misalignment;
    bool ascends;
    Span spans[WARP_SIZE];
    Run runs[WARP_SIZE];
} Pattern;

/* A line of memory, by number, with a bit for each sector that is touched. */
typedef struct {
    uint64_t number;
    uint32_t sectors, bytes;
} Line;

static inline bool pattern_repeats_shared(const Pattern *pattern, const Lanes *addresses, uint32_t active) {
    if (active != pattern->active) return false;
    uint32_t first = addresses->u32[__builtin_ctz(active)], difference = (first ^ pattern->misalignment) % sizeof first;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        difference |= ((addresses->u32[lane] - first) ^ pattern->distances.u32[lane]) & pattern->kept.u32[lane];
    return !difference;
}

static inline bool pattern_repeats_global(const Pattern *pattern, const Lanes *addresses, uint32_t active) {
    if (active != pattern->active) return false;
    uint64_t first = addresses->u64[__builtin_ctz(active)], difference = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        difference |= ((addresses->u64[lane] - first) ^ pattern->distances.u64[lane]) & pattern->kept.u64[lane];
    return !difference;
}

/* Each makes `pattern` that of these addresses. */
void pattern_of_shared(Pattern *pattern, const Probe *probe, const Lanes *addresses, uint32_t active, int64_t offset);
void pattern_of_global(Pattern *pattern, const Probe *probe, const Lanes *addresses, uint32_t active);

uint32_t pattern_bank_passes(Pattern *pattern, uint32_t bytes);

/* Local memory interleaves the lanes' words. These addresses count from the start of each lane's frame. */
uint32_t lines_of_local(const Probe *probe, const Lanes *addresses, uint32_t active, int64_t offset, Line *lines);

uint32_t distinct_addresses(const Lanes *addresses, bool wide, uint32_t active);

enum { SEEN_BITS = 11, SEEN_WORDS = (1 << SEEN_BITS) / 64 };

/* Adds to the line if it is listed. `seen` starts zeroed, or is NULL if lines come in ascending order. */
static inline void add_line(Line *lines, uint32_t *count, uint64_t seen[SEEN_WORDS], Line line) {
    uint32_t at = *count && lines[*count - 1].number == line.number ? *count - 1 : *count;
    if (seen && at == *count) {
        uint64_t hash = scatter(line.number) >> (64 - SEEN_BITS), bit = UINT64_C(1) << hash % 64;
        if (seen[hash / 64] & bit)
            for (at = 0; at < *count && lines[at].number != line.number;) at++;
        seen[hash / 64] |= bit;
    }
    if (at == *count) {
        lines[(*count)++] = line;
    } else {
        lines[at].sectors |= line.sectors;
        lines[at].bytes += line.bytes;
    }
}

enum { MOST_LINES = 4 * WARP_SIZE }; /* a lane's 16 bytes of local memory lie in four */

static inline uint32_t lines_of_pattern(const Pattern *pattern, uint64_t first, Line lines[MOST_LINES]) {
    uint32_t count = 0;
    uint64_t seen[SEEN_WORDS];
    if (!pattern->ascends) memset(seen, 0, sizeof seen);
    for (const Span *span = pattern->spans; span < pattern->spans + pattern->span_count; span++) {
        uint64_t at = first + (uint64_t)span->start;
        for (uint32_t left = span->bytes, bytes; left; at += bytes, left -= bytes) {
            uint32_t within = at % LINE_BYTES;
            bytes = MIN(left, LINE_BYTES - within);
            uint32_t sectors = (2U << (within + bytes - 1) / SECTOR_BYTES) - (1U << within / SECTOR_BYTES);
            add_line(lines, &count, pattern->ascends ? NULL : seen,
                     (Line){at / LINE_BYTES, sectors, bytes * span->density / DENSE});
        }
    }
    return count;
}

static inline uint32_t count_sectors(uint32_t sectors) { return UINT64_C(0x4332322132212110) >> 4 * sectors & 7; }
