/* Loop form, which the shape analysis and the schedules need. In a reducible function:
 *  - a header has two predecessors, a preheader and a latch, and each of them only jumps to it;
 *  - every edge out of a loop leads to a block of its own;
 *  - a value leaves a loop only through a phi in such a block, which is where lanes that leave apart are merged;
 *  - threads do not meet just to exit. */
#include "ir/passes/passes.h"

static void split_exits(IrFunction *function) {
    for (uint32_t id = 0, count = function->blocks.count; id < count; id++) {
        IrBlock *block = function->blocks.items[id];
        while (block->first->op == IR_exit && block->predecessors.count > 1) {
            IrBuilder b = ir_at_end(function, ir_new_block(function));
            ir_exit(&b);
            ir_redirect_edge(function, block->predecessors.items[block->predecessors.count - 1], block, b.block);
        }
    }
}

static void add_loop_blocks(IrFunction *function) {
    Arena *arena = ir_arena(function);
    IrCfg cfg = ir_analyse_cfg(function);
    vec_each(loop, &cfg.loops) {
        IrBlockList sources[2] = {0};
        vec_each(from, &(*loop)->header->predecessors) vec_push(arena, &sources[ir_in_loop(*loop, *from)], *from);
        for (unsigned i = 0; i < 2; i++) {
            const IrBlock *only = sources[i].count == 1 ? sources[i].items[0] : NULL;
            if (!only || only->successor_count > 1 || only == (*loop)->header)
                ir_merge_edges(function, sources[i].items, sources[i].count, (*loop)->header);
        }
    }
    cfg = ir_analyse_cfg(function);
    for (uint32_t id = 0, count = function->blocks.count; id < count; id++) {
        IrBlock *block = function->blocks.items[id];
        for (uint32_t i = 0; i < block->successor_count; i++) {
            IrBlock *to = block->successors[i];
            if (!ir_in_loop(ir_loop_of(&cfg, block), to) && to->predecessors.count > 1)
                ir_merge_edges(function, &block, 1, to);
        }
    }
}

typedef struct {
    IrCfg cfg;
    IrBlockList *exits;    /* by header */
    uint32_t *variable_of; /* by value, plus one */
} Closer;

static uint32_t close_value(Closer *closer, IrInst *value) {
    IrFunction *function = closer->cfg.function;
    if (closer->variable_of[value->id]) return closer->variable_of[value->id] - 1;
    uint32_t variable = ir_new_variable(function, value->type);
    closer->variable_of[value->id] = variable + 1;
    IrBuilder b = value->op == IR_phi ? ir_after_phis(function, value->block) : ir_before(function, value->next);
    ir_set(&b, variable, value);
    for (const IrLoop *loop = ir_loop_of(&closer->cfg, value->block); loop; loop = loop->parent) {
        vec_each(exit, &closer->exits[loop->header->id]) {
            IrBlock *from = (*exit)->predecessors.items[0];
            bool done_by_outer = loop->parent && !ir_in_loop(loop->parent, *exit);
            if (done_by_outer || !ir_dominates(&closer->cfg, value->block, from)) continue;
            IrInst *phi = ir_new_phi(function, *exit, value->type);
            b = ir_before(function, from->last);
            phi->args[0] = ir_get(&b, variable);
            b = ir_after_phis(function, *exit);
            ir_set(&b, variable, phi);
        }
    }
    return variable;
}

static void close_uses(Closer *closer, IrInst *inst) {
    IrFunction *function = closer->cfg.function;
    for (uint32_t i = 0; i < inst->arg_count; i++) {
        IrInst *value = inst->args[i];
        IrInst *use = inst->op == IR_phi ? inst->block->predecessors.items[i]->last : inst;
        if (!value->block || ir_in_loop(ir_loop_of(&closer->cfg, value->block), use->block)) continue;
        IrBuilder b = ir_before(function, use);
        inst->args[i] = ir_has(value, OP_LEAF) ? ir_clone(&b, value) : ir_get(&b, close_value(closer, value));
    }
}

IrCfg ir_form_loops(IrFunction *function) {
    Arena *arena = ir_arena(function);
    split_exits(function);
    add_loop_blocks(function);
    Closer closer = {.cfg = ir_analyse_cfg(function)};
    closer.exits = arena_array(arena, IrBlockList, function->blocks.count);
    closer.variable_of = arena_array(arena, uint32_t, function->inst_count);
    ir_each_block(block, function)
        for (uint32_t i = 0; i < block->successor_count; i++)
            for (const IrLoop *loop = ir_loop_of(&closer.cfg, block); !ir_in_loop(loop, block->successors[i]);
                 loop = loop->parent)
                vec_push(arena, &closer.exits[loop->header->id], block->successors[i]);
    uint32_t old_count = function->inst_count;
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->id < old_count) close_uses(&closer, inst);
    if (!function->variables.count) return closer.cfg;
    ir_build_ssa(function);
    ir_remove_dead_code(function);
    return ir_analyse_cfg(function);
}
