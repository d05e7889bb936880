/* Variables to SSA values and back. Phis go where dominance frontiers and liveness call for them (Cytron et al.).
 * Passes that rewire control flow leave SSA, or add variables of their own, and build it again. */
#include "ir/passes/passes.h"

typedef struct {
    IrBlockList sets;  /* blocks that set it */
    IrBlockList reads; /* blocks that read it before setting it */
} Variable;

typedef struct {
    IrFunction *function;
    Variable *variables;
    uint32_t *sets, *live; /* by block: one more than the last variable found set, or live on entry, there */
    IrBlockList work;
} Liveness;

static Liveness start_liveness(IrFunction *function) {
    Arena *arena = ir_arena(function);
    Liveness liveness = {.function = function,
                         .variables = arena_array(arena, Variable, function->variables.count),
                         .sets = arena_array(arena, uint32_t, function->blocks.count),
                         .live = arena_array(arena, uint32_t, function->blocks.count)};
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            if (inst->op != IR_get && inst->op != IR_set) continue;
            Variable *variable = &liveness.variables[inst->imm];
            if (variable->sets.count && variable->sets.items[variable->sets.count - 1] == block) continue;
            IrBlockList *list = inst->op == IR_set ? &variable->sets : &variable->reads;
            if (!list->count || list->items[list->count - 1] != block) vec_push(arena, list, block);
        }
    }
    return liveness;
}

/* Leaves the blocks that `variable` is live into in `work`, and marked in `live`. */
static void find_live_blocks(Liveness *liveness, uint32_t variable) {
    Arena *arena = ir_arena(liveness->function);
    uint32_t mark = variable + 1;
    liveness->work.count = 0;
    vec_each(block, &liveness->variables[variable].sets) liveness->sets[(*block)->id] = mark;
    vec_each(block, &liveness->variables[variable].reads) {
        liveness->live[(*block)->id] = mark;
        vec_push(arena, &liveness->work, *block);
    }
    for (uint32_t i = 0; i < liveness->work.count; i++) {
        const IrBlock *block = liveness->work.items[i];
        vec_each(from, &block->predecessors) {
            if (liveness->live[(*from)->id] == mark || liveness->sets[(*from)->id] == mark) continue;
            liveness->live[(*from)->id] = mark;
            vec_push(arena, &liveness->work, *from);
        }
    }
}

void ir_each_live_variable(IrFunction *function, void (*visit)(void *data, uint32_t variable, IrBlock *block),
                           void *data) {
    Liveness liveness = start_liveness(function);
    for (uint32_t variable = 0; variable < function->variables.count; variable++) {
        find_live_blocks(&liveness, variable);
        vec_each(block, &liveness.work) visit(data, variable, *block);
    }
}

static IrBlockList *find_frontiers(const IrCfg *cfg) {
    Arena *arena = ir_arena(cfg->function);
    IrBlockList *frontiers = arena_array(arena, IrBlockList, cfg->function->blocks.count);
    ir_each_block(block, cfg->function) {
        vec_each(from, &block->predecessors) {
            for (IrBlock *up = *from; up != cfg->nodes[block->id].dominator; up = cfg->nodes[up->id].dominator) {
                IrBlockList *frontier = &frontiers[up->id];
                if (frontier->count && frontier->items[frontier->count - 1] == block) break;
                vec_push(arena, frontier, block);
            }
        }
    }
    return frontiers;
}

/* A new phi's imm is one more than its variable until renaming is done. */
static void place_phis(const IrCfg *cfg) {
    IrFunction *function = cfg->function;
    Liveness liveness = start_liveness(function);
    IrBlockList *frontiers = find_frontiers(cfg);
    uint32_t *placed = arena_array(ir_arena(function), uint32_t, function->blocks.count);
    for (uint32_t variable = 0; variable < function->variables.count; variable++) {
        IrBlockList *work = &liveness.variables[variable].sets;
        uint32_t mark = variable + 1;
        bool may_merge = false;
        vec_each(block, work) may_merge |= frontiers[(*block)->id].count > 0;
        if (!may_merge || !liveness.variables[variable].reads.count) continue;
        find_live_blocks(&liveness, variable);
        while (work->count) {
            const IrBlock *block = vec_pop(work);
            vec_each(merge, &frontiers[block->id]) {
                if (placed[(*merge)->id] == mark || liveness.live[(*merge)->id] != mark) continue;
                placed[(*merge)->id] = mark;
                ir_new_phi(function, *merge, function->variables.items[variable])->imm = mark;
                vec_push(ir_arena(function), work, *merge);
            }
        }
    }
}

typedef struct {
    uint64_t variable;
    IrInst *value;
} Binding;

typedef struct {
    const IrCfg *cfg;
    IrInst **current;
    Vec(Binding) shadowed;
} Renamer;

static void bind_variable(Renamer *renamer, uint64_t variable, IrInst *value) {
    vec_push(ir_arena(renamer->cfg->function), &renamer->shadowed, (Binding){variable, renamer->current[variable]});
    renamer->current[variable] = value;
}

static void rename_in(Renamer *renamer, IrBlock *block) {
    uint32_t outer = renamer->shadowed.count;
    ir_each_inst(inst, block) {
        if (inst->op == IR_phi && inst->imm) bind_variable(renamer, inst->imm - 1, inst);
        if (inst->op == IR_get) ir_replace(inst, renamer->current[inst->imm]);
        if (inst->op != IR_set) continue;
        bind_variable(renamer, inst->imm, ir_resolve(inst->args[0]));
        ir_remove(inst);
    }
    for (uint32_t i = 0; i < block->successor_count; i++) {
        uint32_t index = ir_predecessor_index(block->successors[i], block);
        ir_each_phi(phi, block->successors[i])
            if (phi->imm) phi->args[index] = renamer->current[phi->imm - 1];
    }
    vec_each(child, &renamer->cfg->nodes[block->id].dominated) rename_in(renamer, *child);
    while (renamer->shadowed.count > outer) {
        Binding binding = vec_pop(&renamer->shadowed);
        renamer->current[binding.variable] = binding.value;
    }
}

void ir_build_ssa(IrFunction *function) {
    IrCfg cfg = ir_analyse_cfg(function);
    place_phis(&cfg);
    Renamer renamer = {.cfg = &cfg, .current = arena_array(ir_arena(function), IrInst *, function->variables.count)};
    IrBuilder b = ir_at_end(function, ir_entry(function));
    for (uint32_t i = 0; i < function->variables.count; i++)
        renamer.current[i] = ir_undef(&b, function->variables.items[i]);
    rename_in(&renamer, ir_entry(function));
    ir_each_block(block, function)
        ir_each_phi(phi, block) phi->imm = 0;
    function->variables.count = 0;
    ir_apply_replacements(function);
}

/* Afterwards there are no phis, and every value is used in its own block only. */
void ir_leave_ssa(IrFunction *function) {
    ir_each_block(block, function) {
        IrBuilder b = ir_after_phis(function, block);
        ir_each_phi(phi, block) {
            uint32_t variable = ir_new_variable(function, phi->type);
            for (uint32_t i = 0; i < phi->arg_count; i++) {
                IrBuilder from = ir_before(function, block->predecessors.items[i]->last);
                ir_set(&from, variable, phi->args[i]);
            }
            ir_replace(phi, ir_get(&b, variable));
        }
    }
    ir_apply_replacements(function);

    uint32_t *variable_of = arena_array(ir_arena(function), uint32_t, function->inst_count); /* plus one */
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            IrBuilder b = ir_before(function, inst);
            for (uint32_t i = 0; i < inst->arg_count; i++) {
                IrInst *value = inst->args[i];
                if (!value->block || value->block == block) continue;
                if (ir_has(value, OP_LEAF)) {
                    inst->args[i] = ir_clone(&b, value);
                    continue;
                }
                if (!variable_of[value->id]) {
                    IrBuilder after = ir_before(function, value->next);
                    variable_of[value->id] = ir_new_variable(function, value->type) + 1;
                    ir_set(&after, variable_of[value->id] - 1, value);
                }
                inst->args[i] = ir_get(&b, variable_of[value->id] - 1);
            }
        }
    }
}
