#include "model/recording/l2.h"

#include <math.h>
#include <sys/mman.h>

/* Of the average line, in cachefuls; see l2_touch. Changed lines never take up more than one. */
#define LIFETIME 1.375

enum { TICK_BYTES = L2_TICK_LINES * LINE_BYTES };

bool l2_create(L2 *cache, const GpuModel *gpu) {
    void *entries = mmap(NULL, sizeof(uint64_t) << L2_ENTRY_BITS, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (entries == MAP_FAILED) return false;
    double ticks = fmin(gpu->timing.l2_effective_bytes / TICK_BYTES, 1 << (L2_STAMP_BITS - 8));
    *cache = (L2){.entries = entries, .capacity = (uint32_t)fmax(ticks, 1)};
    uint32_t together = gpu->timing.dram_fetch_bytes >= LINE_BYTES    ? 4
                        : gpu->timing.dram_fetch_bytes > SECTOR_BYTES ? 2
                                                                      : 1;
    for (uint32_t asked = 0; asked < COUNT_OF(cache->fetched); asked++) {
        for (uint32_t first = 0; first < 4; first += together) {
            uint32_t group = (uint32_t)low_bits(together) << first;
            if (asked & group) cache->fetched[asked] |= group;
        }
    }
    return true;
}

bool l2_was_asked_earlier(const L2 *cache, uint64_t line, uint32_t progress) {
    uint32_t tag;
    L2Entry entry = {.bits = *l2_place(cache, line, &tag)};
    return entry.tag == tag && entry.progress + 2U < progress;
}

void l2_age(L2 *cache, uint64_t arrived_lines) {
    cache->clock += (uint32_t)MIN(arrived_lines / L2_TICK_LINES, 2 * cache->capacity);
}

void l2_empty(L2 *cache) {
    cache->clock += 2 * cache->capacity;
    cache->dirty_bytes = cache->used_bytes = 0;
}

void l2_pass_through(L2 *cache, uint64_t address, uint64_t bytes, bool writes) {
    uint64_t kept = MIN(bytes, (uint64_t)cache->capacity * TICK_BYTES), dirtied = bytes - kept;
    L2Visitor visitor = {cache, 0, dirtied / LINE_BYTES};
    l2_age(cache, dirtied / LINE_BYTES);
    for (uint64_t line = (address + bytes - kept) / LINE_BYTES; line < divide_up(address + bytes, LINE_BYTES); line++)
        dirtied += SECTOR_BYTES *
                   l2_touch(&visitor, (Line){line, 15, 0}, !writes, writes, (Moment){cache->next_wave, 0}).dirtied;
    cache->next_wave += 2;
    l2_write_back(cache, (double)visitor.all_lines * LINE_BYTES, writes ? (double)dirtied : 0);
}

/* What comes in fills the free room, then pushes out the old, and at last its own beginning. */
double l2_write_back(L2 *cache, double arrived_bytes, double dirtied_bytes) {
    double capacity = (double)cache->capacity * TICK_BYTES;
    double pushed_out = fmax(cache->used_bytes + arrived_bytes - capacity, 0);
    double old =
        pushed_out >= cache->used_bytes ? cache->dirty_bytes : cache->dirty_bytes * pushed_out / cache->used_bytes;
    double kept_share = arrived_bytes > 0 ? LIFETIME * dirtied_bytes / arrived_bytes : 1;
    double own = arrived_bytes > capacity ? fmax(dirtied_bytes - capacity * fmin(kept_share, 1), 0) : 0;
    cache->used_bytes = fmin(cache->used_bytes + arrived_bytes, capacity);
    cache->dirty_bytes = fmin(cache->dirty_bytes + dirtied_bytes - old - own, capacity);
    return old + own;
}
