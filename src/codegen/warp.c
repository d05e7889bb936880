/* Operations among the lanes of a warp, which is one or more whole slices. The schedule has seen to the waiting. */
#include "codegen/emitter.h"

static unsigned slices_per_warp(const Emitter *e) { return WARP_SIZE >> e->lane_bits; }
static unsigned warp_start(const Emitter *e, unsigned slice) { return slice & ~(slices_per_warp(e) - 1); }

static void warp_slices(Emitter *e, const IrInst *value, unsigned slice, Value *vectors) {
    for (unsigned i = 0; i < slices_per_warp(e); i++)
        vectors[i] = as_int(e, vector_at(e, value, warp_start(e, slice) + i));
}

static Value whole_warp(Emitter *e, const IrInst *value, unsigned slice) {
    Value vectors[WARP_SIZE];
    warp_slices(e, value, slice, vectors);
    return join_vectors(e, vectors, slices_per_warp(e));
}

static Value warp_bits(Emitter *e, const IrInst *mask, unsigned slice) {
    return resize(e, gang_bits(e, mask, warp_start(e, slice) << e->lane_bits, WARP_SIZE), e->i32, false);
}

static Value shuffle(Emitter *e, const IrInst *inst, unsigned slice, bool as_vector) {
    const IrInst *offered = inst->args[IR_OFFERED], *source = inst->args[IR_SOURCE_LANE];
    if (!(ir_dependence_of(e->shapes, offered) & (WARP_SIZE - 1))) return value_at(e, offered, slice, as_vector);
    if (as_vector && is_known(e, source)) {
        Value vectors[WARP_SIZE];
        int picks[MAX_LANES];
        warp_slices(e, offered, slice, vectors);
        for (unsigned lane = 0; lane < e->lanes; lane++)
            picks[lane] =
                (int)(LLVMConstIntGetZExtValue(scalar_at(e, source, (slice << e->lane_bits) + lane)) % WARP_SIZE);
        return rearrange(e, vectors, slices_per_warp(e), picks, e->lanes);
    }
    Value table = whole_warp(e, offered, slice);
    Value picks = binary_imm(e, LLVMAnd, as_int(e, value_at(e, source, slice, as_vector)), WARP_SIZE - 1);
    if (!as_vector) return lane_of(e, table, picks);
    if (host_can_permute(e)) return host_permute(e, table, picks);
    Value result = picks, row = scratch_row(e, 0);
    store(e, table, row);
    for (unsigned i = 0; i < e->lanes; i++) {
        Value lane = constant(e->i32, i), pick = lane_of(e, picks, lane);
        result = LLVMBuildInsertElement(
            e->builder, result, load(e, e->i32, LLVMBuildGEP2(e->builder, e->i32, row, &pick, 1, "")), lane, "");
    }
    return result;
}

static Value like(Emitter *e, Value scalar, Value model) {
    return is_vector(model) ? splat(e, scalar, e->lanes) : scalar;
}

/* match and reduce for lanes with members of their own: every lane of the warp is looked at in turn. */
static Value fold_over_warp(Emitter *e, const IrInst *inst, unsigned slice, Value members) {
    const IrInst *offered = inst->args[IR_OFFERED];
    Value row = scratch_row(e, 0), own = as_int(e, value_at(e, offered, slice, is_vector(members)));
    Value start = constant(LLVMTypeOf(members), inst->op == IR_match ? 0 : identity_of((IrOp)inst->imm, IR_I32));
    store(e, whole_warp(e, offered, slice), row);
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder), loop = new_block(e), done = new_block(e);
    LLVMBuildBr(e->builder, loop);
    set_block(e, loop);
    Value lane = new_phi(e, constant(e->i32, 0), from), total = new_phi(e, start, from);
    Type type = int_type(e, offered->type);
    Value other = like(e, load(e, type, LLVMBuildGEP2(e->builder, type, row, &lane, 1, "")), members);
    Value bit = binary(e, LLVMAnd, members, like(e, binary(e, LLVMShl, constant(e->i32, 1), lane), members)),
          zero = LLVMConstNull(LLVMTypeOf(bit));
    Value next =
        inst->op == IR_match
            ? binary(e, LLVMOr, total, choose(e, compare(e, LLVMIntEQ, own, other), bit, zero))
            : integer_operation(e, (IrOp)inst->imm, total, choose(e, compare(e, LLVMIntNE, bit, zero), other, start));
    Value next_lane = binary_imm(e, LLVMAdd, lane, 1);
    add_incoming(e, total, next);
    add_incoming(e, lane, next_lane);
    LLVMBuildCondBr(e->builder, compare(e, LLVMIntNE, next_lane, constant(e->i32, WARP_SIZE)), loop, done);
    set_block(e, done);
    return next;
}

static Value warp_operation(Emitter *e, const IrInst *inst, unsigned slice, bool as_vector) {
    if (inst->op == IR_shuffle) return shuffle(e, inst, slice, as_vector);
    Value members = as_int(e, value_at(e, inst->args[IR_MEMBERS], slice, as_vector));
    members = binary(e, LLVMAnd, members, like(e, warp_bits(e, inst->args[IR_MASK], slice), members));
    if (inst->op == IR_ballot)
        return binary(e, LLVMAnd, members, like(e, warp_bits(e, inst->args[IR_OFFERED], slice), members));
    if (inst->op == IR_match || as_vector) return fold_over_warp(e, inst, slice, members);
    Value values = whole_warp(e, inst->args[IR_OFFERED], slice);
    Value taking_part = LLVMBuildBitCast(e->builder, members, LLVMVectorType(e->i1, WARP_SIZE), "");
    return reduce_lanes(
        e, (IrOp)inst->imm,
        choose(e, taking_part, values, constant(LLVMTypeOf(values), identity_of((IrOp)inst->imm, IR_I32))));
}

void emit_warp(Emitter *e, const IrInst *inst) {
    const IrShape *shape = shape_of(e, inst);
    Value *parts = new_parts(e, inst, 1);
    each_part(slice, e, shape) parts[slice] = warp_operation(e, inst, slice, has_vector_parts(e, shape));
}
