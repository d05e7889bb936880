/* Where an access's lanes point: translation, patterns known at compile time, and those tested at run time. */
#include "codegen/emitter.h"
#include "codegen/window.h"
#include "ir/range.h"

static Value window_like(Emitter *e, Value model) {
    Value window = context_field(e, e->i64, offsetof(CodeContext, window));
    return is_vector(model) ? splat(e, window, e->lanes) : window;
}

static Value look_up_outside(Emitter *e, Value address, Value inside, Value host) {
    Choice all_inside = begin_if(e, every_lane(e, inside), true);
    begin_else(e, &all_inside);
    Value row = scratch_row(e, 0), look_up = context_field(e, e->pointer, offsetof(CodeContext, look_up));
    store(e, address, row);
    call_pointer(e, look_up, LLVMVoidTypeInContext(e->llvm), 2,
                 (Value[]){row, constant(e->i32, is_vector(address) ? e->lanes : 1)});
    Value found = load(e, LLVMTypeOf(address), row);
    end_if(e, &all_inside);
    Value phi = new_phi(e, host, all_inside.then_end);
    LLVMAddIncoming(phi, &found, &all_inside.other, 1);
    return phi;
}

void emit_translate(Emitter *e, const IrInst *inst) {
    Value *parts = new_parts(e, inst, 1);
    each_part(slice, e, shape_of(e, inst)) {
        Value address = as_int(e, value_at(e, inst->args[0], slice, has_vector_parts(e, shape_of(e, inst))));
        Value window = window_like(e, address), zero = LLVMConstNull(LLVMTypeOf(address));
        Value inside = compare(
            e, LLVMIntEQ, binary_imm(e, LLVMLShr, binary(e, LLVMXor, address, window), trailing_zeros(2 * WINDOW_HALF)),
            zero);
        Value host = binary_imm(e, LLVMOr, address, WINDOW_HALF);
        if (inst->flags & IR_LOOK_UP)
            host = look_up_outside(e, address, inside, host);
        else
            host = choose(e, inside, host, binary_imm(e, LLVMOr, window, WINDOW_ILLEGAL));
        Value aligned = compare(e, LLVMIntEQ, binary_imm(e, LLVMAnd, address, inst->imm), zero);
        parts[slice] = choose(e, aligned, host, binary_imm(e, LLVMOr, window, WINDOW_MISALIGNED));
    }
}

/* `inst` is NULL for an access to a slot. */
Value tagged(Emitter *e, Value access, const IrInst *inst) {
    IrSpace space = !inst ? IR_PARAM + 1 : inst->flags & IR_READ_ONLY ? IR_CONST : inst->space;
    if (space != IR_GENERIC) annotate(e, access, "tbaa", e->alias_tags[space]);
    return access;
}

Value sink(Emitter *e) {
    return offset_imm(e, context_field(e, e->pointer, offsetof(CodeContext, specials[IR_PARAM_BASE])),
                      -CODE_SINK_BYTES / 2);
}

/* Ranges hold for real threads only, so there must be no padding. */
bool is_always_mapped(const Emitter *e, const IrInst *inst) {
    const uint32_t *block = e->kernel->variant.block;
    IrRange range = ir_range(inst->args[IR_INDEX]);
    int64_t low = range.low * inst->scale + (int64_t)inst->imm, high = range.high * inst->scale + (int64_t)inst->imm;
    return inst->space == IR_SHARED && inst->args[IR_BASE]->op == IR_special &&
           block[0] * block[1] * block[2] == 1U << e->kernel->layout.bits && low >= -CODE_OVERREAD_BYTES &&
           high < IR_MAX_SHARED_BYTES - CODE_OVERREAD_BYTES;
}

Value pointer_from(Emitter *e, const IrInst *inst, Value base, Value index) {
    Value pointer = LLVMBuildIntToPtr(e->builder, as_int(e, base), shaped_like(e->pointer, base), "");
    pointer = offset_imm(e, pointer, (int64_t)inst->imm);
    if (!index || LLVMIsNull(index)) return pointer;
    Value wide = resize(e, index, e->i64, inst->flags & IR_SIGNED_INDEX);
    return LLVMBuildGEP2(e->builder, LLVMArrayType2(e->i8, inst->scale), pointer, &wide, 1, "");
}

Value lane_pointer(Emitter *e, const LaneLoop *loop) {
    return pointer_from(e, loop->inst, lane_operand(e, loop, IR_BASE), lane_operand(e, loop, IR_INDEX));
}

Value lane_pointers(Emitter *e, const IrInst *inst, unsigned slice) {
    const IrInst *base = inst->args[IR_BASE];
    Value pointers = pointer_from(e, inst, value_at(e, base, slice, varies_by_lane(e, base)),
                                  vector_at(e, inst->args[IR_INDEX], slice));
    return is_vector(pointers) ? pointers : splat(e, pointers, e->lanes);
}

static bool index_may_wrap(const IrInst *inst) { return ir_address_type(inst->space) == IR_I64; }

static int64_t stride_at(const Emitter *e, const IrInst *value, unsigned thread) {
    return value->id ? ir_stride_sum(shape_of(e, value), thread) : 0;
}

bool has_pattern(const Emitter *e, const IrInst *inst) {
    const IrInst *base = inst->args[IR_BASE], *index = inst->args[IR_INDEX];
    if (base->id && has_vector_parts(e, shape_of(e, base))) return false;
    if (!is_known(e, index) && has_vector_parts(e, shape_of(e, index))) return false;
    int64_t size = ir_bytes(inst->element);
    for (unsigned lane = 1; lane < e->lanes; lane++) {
        int64_t step = stride_at(e, index, lane);
        if (is_known(e, index) && varies_by_lane(e, index))
            step = INT64_C(1) << MIN(ir_zero_bits(shape_of(e, index)), 8);
        if (stride_at(e, base, lane) % size || step * inst->scale % size) return false;
        if (!is_known(e, index) && index_may_wrap(inst) &&
            (step != lane * stride_at(e, index, 1) || step > INT16_MAX || step < INT16_MIN))
            return false;
    }
    return true;
}

/* The pointer of the slice's first lane. That lane may be inactive and its index on the far side of a wrap, so the
 * index is widened at the first active lane. */
static Value first_pointer(Emitter *e, const IrInst *inst, unsigned slice, Value mask) {
    const IrInst *base = inst->args[IR_BASE], *index = inst->args[IR_INDEX];
    unsigned first = slice << e->lane_bits, core = base->id ? first & shape_of(e, base)->varying : 0;
    Value root = scalar_at(e, base, core);
    int64_t rest = stride_at(e, base, first), step = e->lanes > 1 ? stride_at(e, index, 1) : 0;
    if (is_known(e, index)) return offset_imm(e, pointer_from(e, inst, root, NULL), rest);
    if (!index_may_wrap(inst)) {
        Value pointer = pointer_from(e, inst, root, scalar_at(e, index, first & shape_of(e, index)->varying));
        return offset_imm(e, pointer, rest + stride_at(e, index, first) * inst->scale);
    }
    Value at = as_int(e, scalar_at(e, index, first));
    if (!step || is_all_ones(mask)) return offset_imm(e, pointer_from(e, inst, root, at), rest);
    Value lane = intrinsic_of(e, "llvm.cttz", 2,
                              (Value[]){resize(e, mask_bits(e, mask), e->i64, false), constant(e->i1, false)});
    Value pointer = pointer_from(
        e, inst, root, binary(e, LLVMAdd, at, resize(e, binary_imm(e, LLVMMul, lane, (uint64_t)step), e->i32, false)));
    return offset_imm(e, offset_by(e, pointer, binary_imm(e, LLVMMul, lane, (uint64_t)(-step * inst->scale))), rest);
}

/* Needs has_pattern. Lanes that a constant mask rules out get the offset -1. False if that is all of them. */
bool find_pattern(Emitter *e, const IrInst *inst, unsigned slice, Value mask, LanePattern *pattern) {
    const IrInst *index = inst->args[IR_INDEX];
    int64_t size = ir_bytes(inst->element), least = INT64_MAX, most = INT64_MIN, bytes[MAX_LANES] = {0};
    uint64_t active = LLVMIsConstant(mask) ? LLVMConstIntGetZExtValue(mask_bits(e, mask)) : UINT64_MAX;
    if (!active) return false;
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        int64_t steps = stride_at(e, index, lane);
        if (is_known(e, index)) {
            uint64_t known = LLVMConstIntGetZExtValue(scalar_at(e, index, (slice << e->lane_bits) + lane));
            steps = inst->flags & IR_SIGNED_INDEX ? sign_extend(known, 32) : (int64_t)known;
        }
        bytes[lane] = stride_at(e, inst->args[IR_BASE], lane) + steps * inst->scale;
        if (!(active >> lane & 1)) continue;
        least = MIN(least, bytes[lane]);
        most = MAX(most, bytes[lane]);
    }
    pattern->pointer = offset_imm(e, first_pointer(e, inst, slice, mask), least);
    pattern->span = (most - least) / size;
    pattern->consecutive = inst->count == 1;
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        pattern->offsets[lane] = active >> lane & 1 ? (bytes[lane] - least) / size : -1;
        pattern->consecutive &= pattern->offsets[lane] == lane || pattern->offsets[lane] < 0;
    }
    return true;
}

LanePattern dense_pattern(const Emitter *e, const IrInst *inst, Value pointer) {
    LanePattern pattern = {
        .pointer = pointer, .span = (int64_t)(e->lanes - 1) * inst->count, .consecutive = inst->count == 1};
    for (unsigned lane = 0; lane < e->lanes; lane++) pattern.offsets[lane] = (int64_t)lane * inst->count;
    return pattern;
}

/* `i ^ n` for consecutive i: the lanes fill one vector of memory, in an order that is its own inverse. */
bool find_swap(Emitter *e, const IrInst *inst, unsigned slice, Value *pointer, Value *picks) {
    const IrInst *index = inst->args[IR_INDEX];
    if (index->op != IR_xor || inst->count > 1 || inst->element != IR_I32 || inst->scale != sizeof(uint32_t))
        return false;
    if (!host_can_permute(e) || !may_overread(e, inst) || varies_by_lane(e, inst->args[IR_BASE]) ||
        !ir_pass_enabled(e->kernel, IR_PASS_addresses))
        return false;
    const IrInst *moving = index->args[!varies_by_lane(e, index->args[0])],
                 *steady = index->args[moving == index->args[0]];
    IrShape shape = ir_shape_of(e->shapes, moving);
    for (unsigned bit = 0; bit < e->lane_bits; bit++) {
        if (shape.stride[bit] != 1 << bit) return false;
        shape.strided &= ~(1U << bit);
    }
    if (varies_by_lane(e, steady) || ir_zero_bits(&shape) < e->lane_bits) return false;
    unsigned first = slice << e->lane_bits;
    Value flips = as_int(e, scalar_at(e, steady, first)),
          start = binary(e, LLVMXor, as_int(e, scalar_at(e, moving, first)), flips);
    *pointer = pointer_from(e, inst, scalar_at(e, inst->args[IR_BASE], first),
                            binary_imm(e, LLVMAnd, start, -(uint64_t)e->lanes));
    *picks = binary(e, LLVMXor, lane_numbers(e, e->i32, 0), splat(e, flips, e->lanes));
    return true;
}

bool may_be_near(const Emitter *e, const IrInst *inst) {
    return ir_pass_enabled(e->kernel, IR_PASS_addresses) && ir_may_be_consecutive(e->shapes, inst);
}

Nearness test_nearness(Emitter *e, const IrInst *inst, unsigned slices, const Value *masks, NearKind kind) {
    Nearness near = {NULL, arena_array(e->arena, Value, e->slices), arena_array(e->arena, Value, e->slices)};
    bool by_base = varies_by_lane(e, inst->args[IR_BASE]);
    unsigned size = inst->count * ir_bytes(inst->element), unit = by_base ? size : 1;
    Value astray = LLVMConstNull(LLVMVectorType(e->i1, e->lanes));
    each_slice(slice, slices) {
        Value mask = masks[slice];
        if (LLVMIsNull(mask)) continue;
        Value keys =
            by_base ? LLVMBuildPtrToInt(e->builder, lane_pointers(e, inst, slice), LLVMVectorType(e->i64, e->lanes), "")
                    : as_int(e, vector_at(e, inst->args[IR_INDEX], slice));
        Type key = by_base ? e->i64 : e->i32;
        Value bits = binary_imm(e, LLVMOr, resize(e, mask_bits(e, mask), key, false), UINT64_C(1) << (e->lanes - 1));
        Value lane = is_all_ones(mask) ? constant(key, 0)
                                       : intrinsic_of(e, "llvm.cttz", 2, (Value[]){bits, constant(e->i1, true)});
        Value anchor = lane_of(e, keys, lane), before = kind == NEAR_CONSECUTIVE ? lane : constant(key, 0);
        /* Orders that are not consecutive mostly still rise or fall. */
        if (kind == NEAR_TWO_VECTORS)
            anchor = integer_operation(e, IR_min_s, anchor, lane_of(e, keys, last_active_lane(e, mask)));
        Value picks = binary(e, LLVMSub, keys,
                             splat(e, binary(e, LLVMSub, anchor, binary_imm(e, LLVMMul, before, unit)), e->lanes));
        Value expected = binary_imm(e, LLVMMul, lane_numbers(e, key, 0), kind == NEAR_SAME ? 0 : unit);
        Value wrong = kind == NEAR_TWO_VECTORS
                          ? compare(e, LLVMIntUGE, picks,
                                    constant(LLVMTypeOf(picks), 2 * e->lanes * sizeof(uint32_t) / size * unit))
                          : compare(e, LLVMIntNE, picks, expected);
        astray = binary(e, LLVMOr, astray, binary(e, LLVMAnd, wrong, mask));
        Value pointer = by_base
                            ? LLVMBuildIntToPtr(e->builder, anchor, e->pointer, "")
                            : pointer_from(e, inst, scalar_at(e, inst->args[IR_BASE], slice << e->lane_bits), anchor);
        near.pointers[slice] =
            offset_by(e, pointer, binary_imm(e, LLVMMul, resize(e, before, e->i64, false), -(uint64_t)size));
        near.picks[slice] =
            resize(e, by_base ? binary_imm(e, LLVMLShr, picks, trailing_zeros(size)) : picks, e->i32, false);
    }
    near.holds = LLVMBuildNot(e->builder, any_lane(e, astray), "");
    return near;
}
