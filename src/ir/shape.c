/* Finds every value's shape, optimistically: a phi starts as what first reaches it and only ever widens. A value
 * that is uniform in a loop varies after it if threads leave on different trips; loop form gives it a phi there. */
#include "ir/shape.h"

#include "ir/passes/passes.h"

enum { BASE_ALIGNMENT_BITS = 12 };

IrShape ir_shape_of(const IrShapes *shapes, const IrInst *value) {
    if (value->id && shapes->values[value->id].defined) return shapes->values[value->id];
    return value->op == IR_const ? ir_constant_shape(value->imm) : ir_unknown_shape(0);
}

bool ir_polls(const IrInst *inst) {
    if (inst->op == IR_builtin) return ir_builtin_flags(inst->imm) & BUILTIN_POLLS;
    if (inst->op == IR_atomic) return !(inst->flags & IR_LOCK_FREE);
    return inst->op == IR_clock || (inst->op == IR_load && (inst->flags & IR_VOLATILE));
}

static IrShape special_shape(const IrLayout *layout, IrSpecial special) {
    IrShape shape = ir_unknown_shape(0);
    if (special >= IR_SHARED_BASE) shape.known = BASE_ALIGNMENT_BITS;
    if (special >= IR_BLOCK_DIM && special != IR_THREAD_INDEX) return shape;
    shape = ir_constant_shape(0);
    shape.strided = special == IR_THREAD_INDEX ? (uint16_t)low_bits(layout->bits) : layout->masks[special];
    for (unsigned bit = 0, weight = 1; bit < layout->bits; bit++) {
        if (!(shape.strided >> bit & 1)) continue;
        shape.stride[bit] = weight;
        weight *= 2;
    }
    return shape;
}

static unsigned aliases_of(IrSpace space) { return space == IR_GENERIC ? UINT32_MAX : 1U << space | 1U << IR_GENERIC; }

static unsigned operand_dependence(const IrShapes *shapes, const IrInst *inst, uint32_t first) {
    unsigned dependence = 0;
    for (uint32_t i = first; i < inst->arg_count; i++) dependence |= ir_dependence_of(shapes, inst->args[i]);
    return dependence;
}

static void make_timed(IrShapes *shapes, IrSpace space) {
    shapes->divergence.changed |= (aliases_of(space) & ~shapes->timed_spaces) != 0;
    shapes->timed_spaces |= aliases_of(space);
}

static unsigned effect_dependence(IrShapes *shapes, const IrInst *inst) {
    unsigned all = (unsigned)low_bits(shapes->layout->bits), lanes = WARP_SIZE - 1, warps = all & ~lanes;
    unsigned operands = operand_dependence(shapes, inst, 1),
             time = (operands & IR_TIME) | (ir_polls(inst) ? IR_TIME : 0);
    /* __syncthreads_or passes its predicate on this way. */
    if (inst->op == IR_atomic && inst->space == IR_SHARED && ir_dependence_of(shapes, inst->args[IR_VALUES]) & IR_TIME)
        make_timed(shapes, IR_SHARED);
    switch (inst->op) {
    case IR_load:
        if (!(inst->flags & IR_READ_ONLY) && (shapes->timed_spaces >> inst->space & 1)) time = IR_TIME;
        if (inst->space == IR_LOCAL && !inst->scale) return all | time;
        return operands | time | (inst->flags & IR_VOLATILE ? warps : 0);
    case IR_fence:
    case IR_warp_sync:
        /* A fence makes a plain load look again, which older spin loops rely on. */
        if (!ir_is_fence(inst)) return 0;
        shapes->divergence.changed |= shapes->timed_spaces != UINT32_MAX;
        shapes->timed_spaces = UINT32_MAX;
        return 0;
    case IR_store:
        if (time || (shapes->divergence.parted[inst->block->id] & IR_TIME)) make_timed(shapes, inst->space);
        return 0;
    case IR_shuffle: {
        unsigned offered = ir_dependence_of(shapes, inst->args[IR_OFFERED]);
        return offered & lanes ? (offered & ~lanes) | ir_dependence_of(shapes, inst->args[IR_SOURCE_LANE]) : offered;
    }
    case IR_ballot:
    case IR_reduce: return warps | time | ir_dependence_of(shapes, inst->args[IR_MEMBERS]);
    case IR_clock: return warps | time;
    default: return all | time;
    }
}

static IrShape phi_shape(const IrShapes *shapes, const IrInst *phi) {
    IrShape shape = shapes->values[phi->id];
    for (uint32_t i = 0; i < phi->arg_count; i++) {
        const IrInst *arg = phi->args[i];
        if (arg->op == IR_undef || (arg->id && !shapes->values[arg->id].defined)) continue;
        IrShape incoming = ir_shape_of(shapes, arg);
        shape = ir_meet(shape, &incoming);
    }
    return shape.defined ? ir_absorb(shape, shapes->divergence.joins[phi->block->id]) : ir_unknown_shape(0);
}

static void widen_slot(IrShapes *shapes, const IrInst *save) {
    IrSlot *slot = &shapes->slots[save->imm];
    if (save->args[1]->op == IR_undef) return;
    IrShape saved = save->flags & IR_WHOLE ? ir_shape_of(shapes, save->args[1])
                                           : ir_unknown_shape((unsigned)low_bits(shapes->layout->bits));
    IrShape widened = ir_meet(slot->shape, &saved);
    widened.table = NULL;
    shapes->slots_changed |= !ir_same_shape(&widened, &slot->shape);
    slot->shape = widened;
}

static IrShape find_shape(IrShapes *shapes, const IrInst *inst) {
    unsigned all = (unsigned)low_bits(shapes->layout->bits),
             gangs = all & ~(unsigned)low_bits(shapes->layout->gang_bits);
    unsigned operands = operand_dependence(shapes, inst, 0);
    switch (inst->op) {
    case IR_phi: return phi_shape(shapes, inst);
    case IR_special: return special_shape(shapes->layout, (IrSpecial)inst->imm);
    case IR_restore:
        return shapes->slots[inst->imm].shape.defined ? shapes->slots[inst->imm].shape : ir_unknown_shape(0);
    case IR_first:
    case IR_any:
    case IR_all: return ir_unknown_shape(operands & (gangs | IR_TIME));
    case IR_to_generic: return ir_unknown_shape(inst->space == IR_LOCAL ? all | operands : operands);
    default: break;
    }
    if (!ir_has(inst, OP_PURE)) return ir_unknown_shape(effect_dependence(shapes, inst));
    if (!inst->arg_count) return ir_unknown_shape(0);
    IrShape args[3];
    for (uint32_t i = 0; i < inst->arg_count; i++) args[i] = ir_shape_of(shapes, inst->args[i]);
    return ir_pure_shape(ir_arena(shapes->cfg.function), inst, args);
}

/* `stamps` holds when each value last changed; a pure value is found again only if an operand has since. */
static bool sweep(IrShapes *shapes, uint32_t *stamps, uint32_t now) {
    bool changed = false;
    shapes->divergence.changed = false;
    ir_each_block(block, shapes->cfg.function) {
        ir_each_inst(inst, block) {
            bool stale = now == 1 || (!ir_has(inst, OP_PURE) && inst->op != IR_branch);
            for (uint32_t i = 0; i < inst->arg_count; i++) stale |= stamps[inst->args[i]->id] == now;
            if (!stale) continue;
            if (inst->op == IR_branch) {
                if (ir_branch_dependence(shapes, block))
                    ir_diverge_at(&shapes->divergence, block, ir_branch_dependence(shapes, block), NULL);
                continue;
            }
            IrShape shape = find_shape(shapes, inst);
            if (!shape.table && ir_same_shape(&shape, &shapes->values[inst->id])) continue;
            shapes->values[inst->id] = shape;
            stamps[inst->id] = now;
            changed = true;
        }
    }
    return shapes->cfg.loops.count && (changed || shapes->divergence.changed);
}

IrShapes *ir_analyse_shapes(IrFunction *function, const IrLayout *layout, IrSlot *slots) {
    Arena *arena = ir_arena(function);
    IrShapes *shapes = arena_new(arena, IrShapes);
    ir_separate_joins(function);
    shapes->cfg = ir_form_loops(function);
    shapes->layout = layout;
    shapes->slots = slots;
    shapes->values = arena_array(arena, IrShape, function->inst_count);
    shapes->divergence = ir_new_divergence(&shapes->cfg);
    uint32_t *stamps = arena_array(arena, uint32_t, function->inst_count);
    for (uint32_t now = 1; sweep(shapes, stamps, now); now++) {
    }
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->op == IR_save) widen_slot(shapes, inst);
    return shapes;
}
