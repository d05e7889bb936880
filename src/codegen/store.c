/* Stores, by the cheapest way that the lanes' addresses allow. Memory of inactive lanes is never written where
 * another thread could be using it. */
#include "codegen/emitter.h"

static void write_at(Emitter *e, const IrInst *inst, Value value, Value pointer) {
    tagged(e, store(e, value, pointer), inst);
}

/* Whether a vector with only some lanes active can be written without a loop. */
static bool can_write_partly(const Emitter *e, const IrInst *inst) {
    return is_block_private(inst) || can_mask(e, inst->element);
}

/* Needs can_write_partly, unless the mask is full. */
static void write_vector(Emitter *e, const IrInst *inst, Value value, Value pointer, Value mask) {
    if (LLVMIsNull(mask)) return;
    if (is_all_ones(mask)) {
        write_at(e, inst, value, pointer);
    } else if (e->host.mask_registers && can_mask(e, inst->element)) {
        tagged(e, masked_write(e, value, pointer, mask), inst);
    } else if (is_block_private(inst)) {
        pointer = choose(e, any_lane(e, mask), pointer, sink(e));
        write_at(e, inst, choose(e, mask, value, tagged(e, load(e, LLVMTypeOf(value), pointer), inst)), pointer);
    } else {
        /* Without mask registers, a masked store can take dozens of cycles. */
        Choice full = begin_if(e, every_lane(e, mask), true);
        write_at(e, inst, value, pointer);
        begin_else(e, &full);
        Choice some = begin_if(e, any_lane(e, mask), false);
        tagged(e, masked_write(e, value, pointer, mask), inst);
        end_if(e, &some);
        end_if(e, &full);
    }
}

static void write_lanes(Emitter *e, const IrInst *inst) {
    spill_operands(e, inst);
    LaneLoop loop = begin_lanes(e, inst);
    Value pointer = lane_pointer(e, &loop), whole = lane_operand(e, &loop, IR_VALUES);
    if (inst->count > 1) whole = splat(e, whole, inst->count);
    for (unsigned k = 1; k < inst->count; k++)
        whole =
            LLVMBuildInsertElement(e->builder, whole, lane_operand(e, &loop, IR_VALUES + k), constant(e->i32, k), "");
    LLVMSetVolatile(tagged(e, store(e, whole, pointer), inst), inst->flags & IR_VOLATILE ? true : false);
    end_lanes(e, &loop);
}

static void write_scattered(Emitter *e, const IrInst *inst) {
    if (!e->host.scatters || inst->element < IR_I32 || inst->count > 1 || e->lanes < 4) {
        write_lanes(e, inst);
        return;
    }
    for (unsigned slice = 0; slice < e->slices; slice++) {
        Value mask = vector_at(e, inst->args[IR_MASK], slice);
        if (!LLVMIsNull(mask))
            tagged(e, masked_write(e, vector_at(e, inst->args[IR_VALUES], slice), lane_pointers(e, inst, slice), mask),
                   inst);
    }
}

/* The vectors of memory that a slice's elements fall in, and which element goes to each of their lanes. */
typedef struct {
    LanePattern pattern;
    bool active;
    unsigned count;
    int64_t starts[MAX_LANES];
    int picks[MAX_LANES][MAX_LANES];
} Cover;

/* False if it would take too many vectors, or vectors that cannot be written in part. */
static bool find_cover(Emitter *e, const IrInst *inst, unsigned slice, Value mask, Cover *cover) {
    cover->active = find_pattern(e, inst, slice, mask, &cover->pattern);
    cover->count = 0;
    if (!cover->active || !cover->pattern.span) return true;
    unsigned filled = 0;
    for (unsigned k = 0; k < inst->count; k++) {
        for (unsigned lane = 0; lane < e->lanes; lane++) {
            int64_t at = cover->pattern.offsets[lane] + k;
            unsigned chunk = 0;
            if (cover->pattern.offsets[lane] < 0) continue;
            while (chunk < cover->count && cover->starts[chunk] != at - at % e->lanes) chunk++;
            if (chunk == MIN(MAX(e->lanes / 4, 2U * inst->count), MAX_LANES)) return false;
            if (chunk == cover->count) {
                cover->starts[cover->count++] = at - at % e->lanes;
                for (unsigned i = 0; i < e->lanes; i++) cover->picks[chunk][i] = -1;
            }
            if (cover->picks[chunk][at % e->lanes] >= 0) return false;
            cover->picks[chunk][at % e->lanes] = (int)(k * e->lanes + lane);
            filled++;
        }
    }
    bool dense = filled == cover->count * e->lanes;
    if (!dense && !e->host.mask_registers && !is_block_private(inst)) return false;
    return (dense && is_all_ones(mask)) || can_write_partly(e, inst);
}

static void write_one_place(Emitter *e, const IrInst *inst, unsigned slice, Value pointer, Value mask) {
    Value lane = last_active_lane(e, mask);
    if (e->slices > 1 || !(inst->flags & IR_SOME_LANE)) pointer = choose(e, any_lane(e, mask), pointer, sink(e));
    for (unsigned k = 0; k < inst->count; k++) {
        const IrInst *value = inst->args[IR_VALUES + k];
        bool by_lane = ir_dependence_of(e->shapes, value) & (e->lanes - 1);
        Value scalar = value_at(e, value, slice, by_lane);
        write_at(e, inst, by_lane ? lane_of(e, scalar, lane) : scalar,
                 offset_imm(e, pointer, k * ir_bytes(inst->element)));
    }
}

static void write_cover(Emitter *e, const IrInst *inst, unsigned slice, Value mask, const Cover *cover) {
    if (!cover->active) return;
    if (!cover->count) {
        write_one_place(e, inst, slice, cover->pattern.pointer, mask);
        return;
    }
    Value values[IR_MAX_ELEMENTS], masks[] = {mask, LLVMConstNull(LLVMTypeOf(mask))};
    for (unsigned k = 0; k < inst->count; k++) values[k] = vector_at(e, inst->args[IR_VALUES + k], slice);
    if (cover->pattern.consecutive) {
        write_vector(e, inst, values[0], cover->pattern.pointer, mask);
        return;
    }
    for (unsigned k = 0; k < inst->count; k++) values[k] = as_int(e, values[k]);
    for (unsigned chunk = 0; chunk < cover->count; chunk++) {
        int owners[MAX_LANES];
        for (unsigned i = 0; i < e->lanes; i++)
            owners[i] = cover->picks[chunk][i] < 0 ? (int)e->lanes : cover->picks[chunk][i] % (int)e->lanes;
        write_vector(e, inst, rearrange(e, values, inst->count, cover->picks[chunk], e->lanes),
                     offset_imm(e, cover->pattern.pointer, cover->starts[chunk] * ir_bytes(inst->element)),
                     rearrange(e, masks, 2, owners, e->lanes));
    }
}

static bool write_patterns(Emitter *e, const IrInst *inst, const Value *masks) {
    Cover *covers = arena_array(e->arena, Cover, e->slices);
    for (unsigned slice = 0; slice < e->slices; slice++)
        if (!find_cover(e, inst, slice, masks[slice], &covers[slice])) return false;
    for (unsigned slice = 0; slice < e->slices; slice++) write_cover(e, inst, slice, masks[slice], &covers[slice]);
    return true;
}

/* Bytes cannot be masked on every host, but a gang is usually full. */
static bool write_patterns_if_full(Emitter *e, const IrInst *inst, const Value *masks) {
    Value *full = arena_array(e->arena, Value, e->slices), common = masks[0];
    for (unsigned slice = 0; slice < e->slices; slice++) {
        full[slice] = LLVMConstAllOnes(LLVMTypeOf(common));
        common = binary(e, LLVMAnd, common, masks[slice]);
    }
    if (LLVMIsConstant(common)) return false;
    Choice choice = begin_if(e, every_lane(e, common), true);
    if (!write_patterns(e, inst, full)) write_scattered(e, inst);
    begin_else(e, &choice);
    write_scattered(e, inst);
    end_if(e, &choice);
    return true;
}

static void write_near_or_scattered(Emitter *e, const IrInst *inst, const Value *masks) {
    Nearness near = test_nearness(e, inst, e->slices - 1, masks, true);
    Choice choice = begin_if(e, near.holds, true);
    for (unsigned slice = 0; slice < e->slices; slice++)
        write_vector(e, inst, vector_at(e, inst->args[IR_VALUES], slice), near.pointers[slice], masks[slice]);
    begin_else(e, &choice);
    write_scattered(e, inst);
    end_if(e, &choice);
}

void emit_store(Emitter *e, const IrInst *inst) {
    Value *masks = arena_array(e->arena, Value, e->slices);
    bool full = true;
    for (unsigned slice = 0; slice < e->slices; slice++)
        full &= is_all_ones(masks[slice] = vector_at(e, inst->args[IR_MASK], slice));
    bool indivisible = inst->flags & IR_VOLATILE && inst->count > 1;
    if (!indivisible && has_pattern(e, inst)) {
        if (write_patterns(e, inst, masks) || (!can_write_partly(e, inst) && write_patterns_if_full(e, inst, masks)))
            return;
    } else if (may_be_near(e, inst) && (full || can_write_partly(e, inst))) {
        write_near_or_scattered(e, inst, masks);
        return;
    }
    write_scattered(e, inst);
}
