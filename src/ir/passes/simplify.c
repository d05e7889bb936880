/* The clean-up that follows every other pass: peepholes, value numbering, branch folding, block merging and dead
 * code removal. Needs SSA. Loop form is not kept. */
#include "ir/passes/passes.h"

enum { MAX_ROUNDS = 8 };

static bool is_needed(const IrInst *inst) {
    if (inst->op == IR_builtin) return !(ir_builtin_flags(inst->imm) & BUILTIN_PURE);
    if (ir_has(inst, OP_WARP)) return !(inst->flags & IR_NO_WAIT) || inst->op == IR_warp_sync;
    return ir_has(inst, OP_EFFECT) || (inst->flags & IR_VOLATILE);
}

void ir_remove_dead_code(IrFunction *function) {
    Arena *arena = ir_arena(function);
    bool *live = arena_array(arena, bool, function->inst_count);
    IrInstList work = {0};
    ir_each_block(block, function) {
        ir_each_inst(root, block) {
            if (live[root->id] || !is_needed(root)) continue;
            live[root->id] = true;
            vec_push(arena, &work, root);
            while (work.count) {
                const IrInst *inst = vec_pop(&work);
                for (uint32_t i = 0; i < inst->arg_count; i++) {
                    if (!live[inst->args[i]->id]) vec_push(arena, &work, inst->args[i]);
                    live[inst->args[i]->id] = true;
                }
            }
        }
    }
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (!live[inst->id]) ir_remove(inst);
}

typedef struct {
    IrCfg cfg;
    IrInst **values; /* open-addressed; the latest of each kind */
    uint32_t capacity, count;
    bool changed;
} Simplifier;

static bool computes_same(const IrInst *a, const IrInst *b) {
    if (a->op != b->op || a->type != b->type || a->imm != b->imm || a->space != b->space || a->flags != b->flags ||
        a->bound != b->bound)
        return false;
    bool same = true;
    for (uint32_t i = 0; i < a->arg_count; i++) same &= a->args[i] == b->args[i];
    return same || (ir_has(a, OP_COMMUTES) && a->args[0] == b->args[1] && a->args[1] == b->args[0]);
}

static IrInst *find_twin(Simplifier *simplifier, IrInst *inst) {
    uint64_t hash = inst->op + (inst->imm << 8);
    for (uint32_t i = 0; i < inst->arg_count; i++) {
        uint64_t operand = (inst->args[i]->id ? inst->args[i]->id : ~inst->args[i]->imm) * UINT64_C(0xff51afd7ed558ccd);
        hash += (operand ^ operand >> 31) * (ir_has(inst, OP_COMMUTES) ? 1 : 2 * i + 1);
    }
    for (uint64_t i = scatter(hash) >> 32;; i++) {
        IrInst **entry = &simplifier->values[i & (simplifier->capacity - 1)], *twin = *entry;
        if (twin && !computes_same(twin, inst)) continue;
        /* A value from a finished loop would have to be kept for each lane as it leaves. */
        if (twin && twin != inst && twin->block && ir_dominates(&simplifier->cfg, twin->block, inst->block) &&
            ir_in_loop(ir_loop_of(&simplifier->cfg, twin->block), inst->block))
            return twin;
        if (twin || simplifier->count++ < simplifier->capacity * 3 / 4) *entry = inst;
        return NULL;
    }
}

static IrInst *only_value(const Simplifier *simplifier, IrInst *phi) {
    IrInst *value = NULL, *undefined = NULL;
    for (uint32_t i = 0; i < phi->arg_count; i++) {
        IrInst *arg = phi->args[i];
        if (arg->op == IR_undef)
            undefined = arg;
        else if (arg != phi && value && arg != value)
            return NULL;
        else if (arg != phi)
            value = arg;
    }
    if (!value) return undefined;
    bool available =
        !value->block || (value->block != phi->block && ir_dominates(&simplifier->cfg, value->block, phi->block));
    return available ? value : NULL;
}

static void fold_branch(Simplifier *simplifier, IrInst *branch) {
    IrBlock *block = branch->block, *first = block->successors[0];
    IrInst *condition = branch->args[0];
    if (condition->op == IR_xor && ir_is_const(condition->args[1], 1)) {
        branch->args[0] = condition->args[0];
        block->successors[0] = block->successors[1];
        block->successors[1] = first;
    } else if (!condition->id) {
        ir_remove_edge(block, block->successors[condition->imm]);
        branch->op = IR_jump;
        branch->arg_count = 0;
        simplifier->changed = true;
    }
}

/* Blocks found unreachable give up their edges at once, so that a chain of folded branches needs one round. */
static void simplify_block(Simplifier *simplifier, IrBlock *block) {
    if (block->id && !block->predecessors.count) {
        while (block->successor_count) ir_remove_edge(block, block->successors[0]);
        return;
    }
    for (IrInst *inst = block->first; inst;) {
        ir_resolve_args(inst);
        IrInst *previous = inst->previous;
        IrInst *better =
            inst->op == IR_phi ? only_value(simplifier, inst) : ir_peephole(simplifier->cfg.function, inst);
        if (!better && ir_has(inst, OP_PURE)) better = find_twin(simplifier, inst);
        if (inst->op == IR_branch) fold_branch(simplifier, inst);
        if (!better) {
            inst = inst->next;
            continue;
        }
        simplifier->changed |= inst->op == IR_phi;
        if (better != inst) ir_replace(inst, better);
        inst = previous ? previous->next : block->first;
    }
}

static bool absorb_successor(IrBlock *block) {
    IrBlock *next = block->successors[0];
    if (block->successor_count != 1 || next->predecessors.count != 1 || next == block) return false;
    ir_each_phi(phi, next) ir_replace(phi, phi->args[0]);
    ir_open_block(block);
    ir_move_tail(next->first, block);
    return true;
}

/* Edges into a block that only jumps go straight to its target, where that leaves a branch two different targets. */
static bool bypass(IrFunction *function, IrBlock *block) {
    IrBlock *to = block->successors[0];
    if (!block->first || block->first->op != IR_jump || to == block) return false;
    bool changed = false;
    for (uint32_t i = block->predecessors.count; i--;) {
        IrBlock *from = block->predecessors.items[i];
        uint32_t index = ir_predecessor_index(to, block);
        if (from->successors[0] != to && from->successors[1] != to) {
            ir_redirect_edge(function, from, block, to);
            ir_each_phi(phi, to) phi->args[phi->arg_count - 1] = phi->args[index];
            changed = true;
            continue;
        }
        bool agree = true;
        ir_each_phi(phi, to)
            agree &= ir_resolve(phi->args[index]) == ir_resolve(phi->args[ir_predecessor_index(to, from)]);
        if (!agree) continue;
        ir_remove_edge(from, block);
        from->last->op = IR_jump;
        from->last->arg_count = 0;
        changed = true;
    }
    return changed;
}

static bool merge_blocks(IrFunction *function) {
    bool changed = false;
    ir_analyse_cfg(function);
    ir_each_block(block, function)
        while (absorb_successor(block)) {
        }
    ir_each_block(block, function) changed |= bypass(function, block);
    ir_analyse_cfg(function);
    ir_apply_replacements(function);
    return changed;
}

void ir_simplify(IrFunction *function) {
    ir_apply_replacements(function);
    ir_remove_dead_code(function);
    bool changed = true;
    for (unsigned round = 0; changed && round < MAX_ROUNDS; round++) {
        Simplifier simplifier = {.cfg = ir_analyse_cfg(function)};
        simplifier.capacity = 2U << bit_length(function->inst_count);
        simplifier.values = arena_array(ir_arena(function), IrInst *, simplifier.capacity);
        ir_each_block(block, function) simplify_block(&simplifier, block);
        ir_analyse_cfg(function);
        ir_apply_replacements(function);
        ir_remove_dead_code(function);
        changed = merge_blocks(function) || simplifier.changed;
    }
}
