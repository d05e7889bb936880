/* ptxas says how many loads and stores it added for want of registers, but not where. They go to the blocks that are
 * short of registers: stores by the values that each hands on, and loads by those that it takes over. A trip
 * of a loop moves each word of the frame at most once each way. */
#include "model/listing/draft.h"

enum { LOOKAHEAD = 8 }; /* instructions from a spilled value's load to its use */

/* Adds so many loads and stores, evenly spaced. */
static Ops weave(Listing *listing, const Ops *ops, const uint32_t counts[2], uint32_t *slot, Arena *arena) {
    Ops woven = {0};
    uint32_t done[2] = {0}, loaded[LOOKAHEAD] = {0};
    for (uint32_t i = 0; i < ops->count; i++) {
        Op op = ops->items[i];
        if (loaded[i % LOOKAHEAD]) op.sources[MOST_SOURCES - 1] = loaded[i % LOOKAHEAD];
        loaded[i % LOOKAHEAD] = 0;
        for (unsigned way = 0; way < 2; way++) {
            for (; (uint64_t)done[way] * ops->count < (uint64_t)counts[way] * (i + 1); done[way]++) {
                Op spill = {.class = way ? CLASS_spill_store : CLASS_spill_load, .line = op.line};
                spill.result = listing->result_count++;
                spill.access = slot[way]++ % listing->spill_slots;
                if (!way) loaded[i % LOOKAHEAD] = spill.result;
                vec_push(arena, &woven, spill);
            }
        }
        vec_push(arena, &woven, op);
    }
    return woven;
}

void listing_add_spills(Listing *listing, Spills spills, Arena *arena) {
    const uint32_t totals[2] = {spills.loads, spills.stores};
    uint64_t weights[2] = {0};
    vec_each(block, &listing->blocks)
        for (unsigned way = 0; way < 2; way++) weights[way] += block->spill_weights[way];
    if (!spills.loads || !weights[0]) return;
    listing->spill_slots = MAX(spills.slots, 1);
    uint32_t slot[2] = {0};
    vec_each(block, &listing->blocks) {
        if (!block->spill_weights[0]) continue;
        uint32_t counts[2];
        for (unsigned way = 0; way < 2; way++) {
            uint64_t share = ((uint64_t)totals[way] * block->spill_weights[way] + weights[way] / 2) / weights[way];
            counts[way] = (uint32_t)(block->is_in_loop ? MIN(share, listing->spill_slots) : share);
        }
        block->ops = weave(listing, &block->ops, counts, slot, arena);
        block->unrolled = (Ops){0};
    }
}
