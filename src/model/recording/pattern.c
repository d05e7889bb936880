#include "model/recording/pattern.h"

#include "engine/host.h"

enum { BANKS = 32, BUCKETS = 128, WORD_BYTES = 4 };

#define each_lane(lane, mask)                                                                                          \
    for (uint32_t left_ = (mask), lane; left_ && (lane = (uint32_t)__builtin_ctz(left_), true); left_ &= left_ - 1)

/* The loops over all lanes here have no branches, so that they become vector code. */
static void set_active(Pattern *pattern, uint32_t active, bool wide) {
    if (active == pattern->active) return;
    pattern->active = active;
    pattern->lane_count = (uint32_t)__builtin_popcount(active);
    if (wide)
        for (uint64_t lane = 0; lane < WARP_SIZE; lane++) pattern->kept.u64[lane] = -((uint64_t)active >> lane & 1);
    else
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) pattern->kept.u32[lane] = -(active >> lane & 1);
}

/* The lanes that want what no earlier one does. */
static uint32_t first_askers(const uint32_t elements[WARP_SIZE], uint32_t lanes) {
    uint32_t alike[WARP_SIZE] = {0}, first = 0;
    for (uint32_t other = 0; other < WARP_SIZE; other++)
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            alike[lane] |= -(uint32_t)(elements[lane] == elements[other]) & 1U << other;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t asking = alike[lane] & lanes;
        first |= asking & -asking;
    }
    return first;
}

/* The most that any bank is asked for. Lanes that want the same element share it, if `shares`. */
static uint32_t count_passes(const uint32_t *addresses, uint32_t lanes, int64_t offset, uint32_t bytes, bool shares) {
    uint32_t elements[WARP_SIZE], shift = trailing_zeros(MAX(bytes, WORD_BYTES)), last_bank = (LINE_BYTES >> shift) - 1;
    uint32_t banks = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        elements[lane] = (addresses[lane] + (uint32_t)offset) >> shift;
        banks |= (lanes >> lane & 1) << (elements[lane] & last_bank);
    }
    if (__builtin_popcount(banks) == __builtin_popcount(lanes)) return lanes != 0;
    if (shares) lanes = first_askers(elements, lanes);
    uint8_t counts[BANKS] = {0}, most = 0;
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) counts[elements[lane] & last_bank] += lanes >> lane & 1;
    for (uint32_t bank = 0; bank < BANKS; bank++) most = MAX(most, counts[bank]);
    return most;
}

static bool lanes_pair_up(const uint32_t *addresses, uint32_t active, unsigned distance) {
    each_lane(lane, active)
        if (active >> (lane ^ distance) & 1 && addresses[lane] != addresses[lane ^ distance]) return false;
    return true;
}

/* Each try loads for the lanes that are left, and then one lane in each bank succeeds. */
static uint32_t count_retry_loads(const uint32_t *addresses, uint32_t left, uint32_t bytes) {
    uint32_t passes = 0;
    while (left) {
        uint32_t banks = 0;
        passes += count_passes(addresses, left, 0, bytes, true);
        each_lane(lane, left) {
            uint32_t bank = 1U << addresses[lane] / WORD_BYTES % BANKS;
            if (!(banks & bank)) left &= ~(1U << lane);
            banks |= bank;
        }
    }
    return passes;
}

/* One pass moves 128 bytes, so wide accesses go by half or quarter warps; loads by twice that if lanes ask in pairs. */
HOST_CLONES __attribute__((flatten)) void pattern_of_shared(Pattern *pattern, const Probe *probe,
                                                            const Lanes *addresses, uint32_t active, int64_t offset) {
    uint32_t start = addresses->u32[__builtin_ctz(active)];
    set_active(pattern, active, false);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) pattern->distances.u32[lane] = addresses->u32[lane] - start;
    uint32_t together = LINE_BYTES / MAX(probe->bytes, WORD_BYTES);
    bool plain_load = probe->kind == ACCESS_LOAD && !(probe->flags & ACCESS_TILE);
    if (together < WARP_SIZE && plain_load &&
        (lanes_pair_up(addresses->u32, active, 1) || lanes_pair_up(addresses->u32, active, 2)))
        together *= 2;
    bool shares = probe->kind != ACCESS_ATOMIC || probe->flags & (ACCESS_COUNTS | ACCESS_ONE_LANE);
    pattern->misalignment = start % WORD_BYTES;
    pattern->passes = pattern->least_passes = 0;
    pattern->retry_loads = probe->flags & ACCESS_RETRIES ? count_retry_loads(addresses->u32, active, probe->bytes) : 0;
    for (uint32_t first = 0; first < WARP_SIZE; first += together) {
        uint32_t lanes = active & (uint32_t)low_bits(together) << first;
        pattern->passes += count_passes(addresses->u32, lanes, offset, probe->bytes, shares);
        pattern->least_passes += lanes != 0;
    }
}

/* How often the key has come before. */
static uint32_t count_key(uint64_t keys[BUCKETS], uint8_t counts[BUCKETS], uint64_t key) {
    uint64_t at = scatter(key) >> 57;
    while (counts[at] && keys[at] != key) at = (at + 1) % BUCKETS;
    keys[at] = key;
    return counts[at]++;
}

/* Each pass of an atomic takes one lane for each address, and goes to L2 by the sector. */
static void count_repeats(Pattern *pattern, const uint64_t *addresses) {
    uint64_t keys[2][BUCKETS];
    uint8_t counts[2][BUCKETS] = {0};
    each_lane(lane, pattern->active) {
        uint32_t pass = count_key(keys[0], counts[0], addresses[lane]);
        pattern->passes = MAX(pattern->passes, pass + 1);
        pattern->repeated_sectors +=
            pass && !count_key(keys[1], counts[1], (addresses[lane] & -(uint64_t)SECTOR_BYTES) + pass);
    }
}

/* A gap shorter than a sector saves none. */
static void find_spans(Pattern *pattern) {
    Span *last = pattern->spans;
    *last = (Span){0};
    for (const Run *run = pattern->runs; run < pattern->runs + pattern->run_count; run++) {
        if (run != pattern->runs && (uint64_t)(run->start - last->start) - last->bytes >= SECTOR_BYTES)
            *++last = (Span){0};
        if (!last->bytes) last->start = run->start;
        last->bytes = (uint32_t)(run->start - last->start) + run->bytes;
        last->density += run->bytes;
    }
    pattern->span_count = (uint32_t)(last - pattern->spans) + 1;
    for (Span *span = pattern->spans; span <= last; span++)
        span->density = span->density == span->bytes ? DENSE : span->density * DENSE / span->bytes;
}

HOST_CLONES __attribute__((flatten)) void pattern_of_global(Pattern *pattern, const Probe *probe,
                                                            const Lanes *addresses, uint32_t active) {
    uint64_t first = addresses->u64[__builtin_ctz(active)];
    set_active(pattern, active, true);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) pattern->distances.u64[lane] = addresses->u64[lane] - first;
    Run *last = pattern->runs;
    *last = (Run){0, probe->bytes};
    pattern->ascends = true;
    pattern->bank_passes = 0;
    each_lane(lane, active & (active - 1)) {
        int64_t start = (int64_t)pattern->distances.u64[lane];
        uint64_t within = (uint64_t)start - (uint64_t)last->start;
        if (within <= last->bytes) {
            last->bytes = MAX(last->bytes, (uint32_t)within + probe->bytes);
        } else if ((uint64_t)start > pattern->runs->bytes - probe->bytes) {
            pattern->ascends &= start > last->start;
            *++last = (Run){start, probe->bytes};
        }
    }
    pattern->run_count = (uint32_t)(last - pattern->runs) + 1;
    find_spans(pattern);
    pattern->passes = 1;
    pattern->repeated_sectors = 0;
    if (probe->kind == ACCESS_ATOMIC && !(probe->flags & ACCESS_ONE_LANE)) count_repeats(pattern, addresses->u64);
}

uint32_t pattern_bank_passes(Pattern *pattern, uint32_t bytes) {
    if (pattern->bank_passes) return pattern->bank_passes;
    uint32_t distances[WARP_SIZE], together = LINE_BYTES / MAX(bytes, WORD_BYTES);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) distances[lane] = (uint32_t)pattern->distances.u64[lane];
    for (uint32_t first = 0; first < WARP_SIZE; first += together)
        pattern->bank_passes +=
            count_passes(distances, pattern->active & (uint32_t)low_bits(together) << first, 0, bytes, true);
    return pattern->bank_passes;
}

uint32_t lines_of_local(const Probe *probe, const Lanes *addresses, uint32_t active, int64_t offset, Line *lines) {
    uint32_t count = 0;
    uint64_t seen[SEEN_WORDS] = {0};
    for (uint32_t word = 0; word < divide_up(MIN(probe->bytes, 4 * WORD_BYTES), WORD_BYTES); word++) {
        each_lane(lane, active) {
            Line line = {(addresses->u32[lane] + (uint32_t)offset) / WORD_BYTES + word,
                         1U << lane * WORD_BYTES / SECTOR_BYTES, WORD_BYTES};
            add_line(lines, &count, seen, line);
        }
    }
    return count;
}

uint32_t distinct_addresses(const Lanes *addresses, bool wide, uint32_t active) {
    Line lines[WARP_SIZE];
    uint32_t count = 0;
    uint64_t seen[SEEN_WORDS] = {0};
    each_lane(lane, active)
        add_line(lines, &count, seen, (Line){wide ? addresses->u64[lane] : addresses->u32[lane], 0, 0});
    return count;
}
