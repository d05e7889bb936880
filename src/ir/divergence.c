/* Follows the two sides of a branch through the block order, each under a label, until one label is left. Where two
 * labels meet, threads join (Rosemann, Moll and Hack, "An Abstract Interpretation for SPMD Divergence on Reducible
 * Control Flow Graphs", POPL 2021). */
#include "ir/shape.h"

typedef struct {
    IrDivergence *divergence;
    const bool *keep;
    unsigned bits;
    uint32_t pending; /* labelled blocks not yet visited */
} Walk;

IrDivergence ir_new_divergence(const IrCfg *cfg) {
    Arena *arena = ir_arena(cfg->function);
    uint32_t count = cfg->function->blocks.count;
    return (IrDivergence){cfg,
                          arena_array(arena, uint16_t, count),
                          arena_array(arena, uint16_t, count),
                          arena_array(arena, uint16_t, count),
                          arena_array(arena, uint32_t, count),
                          false};
}

static void mark(Walk *walk, uint16_t *marks, uint32_t id) {
    walk->divergence->changed |= (walk->bits & ~marks[id]) != 0;
    marks[id] |= walk->bits;
}

static void join_at(Walk *walk, const IrBlock *block) {
    mark(walk, walk->divergence->joins, block->id);
    walk->divergence->labels[block->id] = block->id;
}

static void reach(Walk *walk, const IrBlock *block, uint32_t label) {
    uint32_t *seen = &walk->divergence->labels[block->id];
    bool dead_end = block->first->op == IR_exit;
    if (dead_end || (walk->keep && !walk->keep[block->id])) return;
    if (*seen && *seen != label) join_at(walk, block);
    if (*seen) return;
    *seen = label;
    walk->pending++;
}

/* Threads labelled `label` go round again while others have left. */
static void come_round(Walk *walk, const IrLoop *loop, uint32_t label) {
    mark(walk, walk->divergence->trips, loop->header->id);
    ir_each_block_of(block, loop, walk->divergence->cfg->function) {
        mark(walk, walk->divergence->parted, block->id);
        for (uint32_t i = 0; i < block->successor_count; i++)
            if (!ir_in_loop(loop, block->successors[i])) reach(walk, block->successors[i], label);
    }
}

void ir_diverge_at(IrDivergence *divergence, const IrBlock *branch, unsigned bits, const bool *keep) {
    Walk walk = {divergence, keep, bits, 0};
    const IrCfg *cfg = divergence->cfg;
    for (uint32_t i = 0; i < branch->successor_count; i++)
        reach(&walk, branch->successors[i], branch->successors[i]->id);
    bool stranded = false; /* some have come to the end of what is kept, so the rest never meet them */
    for (uint32_t id = branch->id + 1; walk.pending; id++) {
        uint32_t label = divergence->labels[id];
        if (!label) continue;
        divergence->labels[id] = 0;
        if (!--walk.pending && !stranded) break;
        const IrBlock *block = cfg->function->blocks.items[id];
        mark(&walk, divergence->parted, id);
        bool goes_on = !keep;
        for (uint32_t i = 0; keep && i < block->successor_count; i++) goes_on |= keep[block->successors[i]->id];
        stranded |= !goes_on;
        for (uint32_t i = 0; i < block->successor_count; i++) {
            const IrBlock *to = block->successors[i];
            if (to->id > id)
                reach(&walk, to, label);
            else if (to->id <= branch->id)
                come_round(&walk, ir_loop_at(cfg, to), label);
        }
    }
}
