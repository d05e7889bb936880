/* nvcc sends many paths to one block: the ends of an `if`, say, and the uniform exits of an unrolled loop around it.
 * Threads then seem to arrive with any of a phi's values, though those that parted all bring the same one. This pass
 * gives such paths a join of their own, so that a counter stays uniform. Needs SSA. */
#include "ir/passes/passes.h"

enum { MOST_WAYS = 32, MOST_ROUNDS = 4 };

/* The predecessors that give the phi the same operand as number `way`, if no other lies under their common dominator.
 */
static uint32_t find_branch(const IrCfg *cfg, const IrInst *phi, uint32_t way, IrBlock **group) {
    const IrBlockList *ways = &phi->block->predecessors;
    const IrBlock *root = ways->items[way];
    const IrInst *value = phi->args[way];
    uint32_t count = 0;
    for (uint32_t i = 0; i < ways->count; i++) {
        if (phi->args[i] != value) continue;
        if (ir_loop_of(cfg, ways->items[i]) != ir_loop_of(cfg, phi->block)) return 0;
        group[count++] = ways->items[i];
        while (!ir_dominates(cfg, root, ways->items[i])) root = cfg->nodes[root->id].dominator;
    }
    for (uint32_t i = 0; i < ways->count; i++)
        if (phi->args[i] != value && ir_dominates(cfg, root, ways->items[i])) return 0;
    return count < ways->count ? count : 0;
}

static bool separate_join(const IrCfg *cfg, IrBlock *block) {
    uint32_t ways = block->predecessors.count;
    if (ways < 3 || ways > MOST_WAYS || ir_loop_at(cfg, block)) return false;
    ir_each_phi(phi, block) {
        for (uint32_t i = 0; i < ways; i++) {
            IrBlock *group[MOST_WAYS];
            uint32_t count = find_branch(cfg, phi, i, group);
            if (count > 1) return ir_merge_edges(cfg->function, group, count, block);
        }
    }
    return false;
}

static bool has_wide_join(const IrFunction *function) {
    ir_each_block(block, function)
        if (block->predecessors.count > 2 && block->first->op == IR_phi) return true;
    return false;
}

void ir_separate_joins(IrFunction *function) {
    bool changed = has_wide_join(function);
    for (unsigned round = 0; changed && round < MOST_ROUNDS; round++) {
        IrCfg cfg = ir_analyse_cfg(function);
        changed = false;
        for (uint32_t id = 0, count = function->blocks.count; id < count; id++)
            changed |= separate_join(&cfg, function->blocks.items[id]);
    }
}
