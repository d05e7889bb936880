/* The block distributor, for grids whose blocks differ. Each block goes to the first SM with room. There it takes as
 * long as its longest warp would alone, stretched once the blocks together ask for more than the SM can do. */
#include "model/simulation/distributor.h"

#include <math.h>

typedef struct {
    double left, demand; /* its time if it had the SM to itself, and the share of the SM that it would use */
} Running;

typedef struct {
    Running *blocks;
    uint32_t count;
    double since, next_end, stretch;
} CoarseSm;

/* Warps get in each other's way somewhat before the SM is full. */
static void plan_next_end(CoarseSm *sm) {
    double demand = 0, least = INFINITY;
    for (const Running *block = sm->blocks; block < sm->blocks + sm->count; block++) {
        demand += block->demand;
        least = fmin(least, block->left);
    }
    sm->stretch = cbrt(1 + demand * demand * demand);
    sm->next_end = sm->since + least * sm->stretch;
}

static void admit(CoarseSm *sm, BlockWork work, const CoarseCosts *costs) {
    double busy = work.ops * costs->busy_per_op;
    double alone = fmax(work.longest_warp * costs->latency_per_op, busy) + costs->overhead;
    sm->blocks[sm->count++] = (Running){alone, busy / alone};
}

static void end_first(CoarseSm *sm) {
    double passed = (sm->next_end - sm->since) / sm->stretch;
    Running *first = sm->blocks;
    for (Running *block = sm->blocks; block < sm->blocks + sm->count; block++) {
        block->left -= passed;
        if (block->left < first->left) first = block;
    }
    *first = sm->blocks[--sm->count];
    sm->since = sm->next_end;
}

double distribute(const BlockWork *blocks, uint64_t count, uint32_t sm_count, uint32_t resident,
                  const CoarseCosts *costs, Arena *arena) {
    CoarseSm *sms = arena_array(arena, CoarseSm, sm_count);
    uint64_t next = MIN(count, (uint64_t)sm_count * resident);
    for (uint32_t i = 0; i < sm_count; i++) {
        sms[i].blocks = arena_array(arena, Running, resident);
        for (uint64_t block = i; block < next; block += sm_count) admit(&sms[i], blocks[block], costs);
        plan_next_end(&sms[i]);
    }
    double now = 0;
    for (uint64_t ended = 0; ended < count; ended++) {
        CoarseSm *first = sms;
        for (CoarseSm *sm = sms; sm < sms + sm_count; sm++)
            if (sm->next_end < first->next_end) first = sm;
        now = first->next_end;
        end_first(first);
        if (next < count) admit(first, blocks[next++], costs);
        plan_next_end(first);
    }
    return now;
}
