/* Gives every cycle one entry, so that all later passes see natural loops only. Edges to any of a cycle's entries
 * go instead to a new header, which reads from a variable where each thread was heading. Needs and keeps SSA. */
#include "ir/passes/passes.h"

static IrBlock *find_side_entry(const IrCfg *cfg) {
    ir_each_block(block, cfg->function)
        vec_each(from, &block->predecessors)
            if ((*from)->id >= block->id && !ir_dominates(cfg, block, *from)) return block;
    return NULL;
}

/* The blocks strictly below `top` that `start` reaches, or that reach it, without leaving there. */
static bool *reach_below(const IrCfg *cfg, IrBlock *start, const IrBlock *top, bool forward) {
    Arena *arena = ir_arena(cfg->function);
    bool *seen = arena_array(arena, bool, cfg->function->blocks.count);
    IrBlockList work = {0};
    vec_push(arena, &work, start);
    while (work.count) {
        IrBlock *block = vec_pop(&work);
        if (seen[block->id] || block == top || !ir_dominates(cfg, top, block)) continue;
        seen[block->id] = true;
        uint32_t count = forward ? block->successor_count : block->predecessors.count;
        for (uint32_t i = 0; i < count; i++)
            vec_push(arena, &work, forward ? block->successors[i] : block->predecessors.items[i]);
    }
    return seen;
}

static void add_header(const IrCfg *cfg, IrBlock *side_entry) {
    IrFunction *function = cfg->function;
    const IrBlock *top = cfg->nodes[side_entry->id].dominator;
    const bool *after = reach_below(cfg, side_entry, top, true), *before = reach_below(cfg, side_entry, top, false);
    IrBlockList entries = {0};
    vec_push(ir_arena(function), &entries, side_entry);
    vec_each(child, &cfg->nodes[top->id].dominated)
        if (*child != side_entry && after[(*child)->id] && before[(*child)->id])
            vec_push(ir_arena(function), &entries, *child);

    uint32_t target = ir_new_variable(function, IR_I32);
    IrBlock *header = ir_new_block(function);
    for (uint32_t e = 0; e < entries.count; e++) {
        IrBlock *entry = entries.items[e];
        for (uint32_t i = entry->predecessors.count; i--;) {
            IrBlock *from = entry->predecessors.items[i];
            if (ir_dominates(cfg, entry, from)) continue;
            IrBuilder b = ir_at_end(function, ir_new_block(function));
            ir_redirect_edge(function, from, entry, b.block);
            ir_set(&b, target, ir_i32(&b, e));
            ir_jump(&b, header);
        }
    }
    IrBuilder b = ir_at_end(function, header);
    for (uint32_t e = 0; e + 1 < entries.count; e++) {
        IrBlock *other = ir_new_block(function);
        ir_branch(&b, ir_binary_imm(&b, IR_eq, ir_get(&b, target), e), entries.items[e], other);
        b.block = other;
    }
    ir_jump(&b, entries.items[entries.count - 1]);
}

void ir_make_reducible(IrFunction *function) {
    IrCfg cfg = ir_analyse_cfg(function);
    if (!find_side_entry(&cfg)) return;
    ir_leave_ssa(function);
    for (IrBlock *entry; (entry = find_side_entry(&cfg)); cfg = ir_analyse_cfg(function)) add_header(&cfg, entry);
    ir_build_ssa(function);
}
