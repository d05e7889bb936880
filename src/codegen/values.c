/* Reads a value at any slice or lane from its parts and strides. */
#include "codegen/emitter.h"

bool is_known(const Emitter *e, const IrInst *value) {
    return !value->id ||
           (ir_is_lane_constant(shape_of(e, value), value->type) && ir_dependence(shape_of(e, value)) < e->width);
}

static uint64_t known_at(const Emitter *e, const IrInst *value, unsigned thread) {
    return value->id ? ir_lane_constant(shape_of(e, value), value->type, thread) : value->imm;
}

/* Without mask registers, a mask is kept as wide as the lanes it selects, or LLVM packs it at every block's end. */
Type part_type(const Emitter *e, IrType type, bool is_float, const IrShape *shape) {
    Type element = is_float ? float_type(e, type) : int_type(e, type);
    if (!has_vector_parts(e, shape)) return element;
    return LLVMVectorType(type == IR_I1 && !e->host.mask_registers ? e->i32 : element, e->lanes);
}

Value to_part(Emitter *e, Value value, Type type) {
    bool vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
    Type element = vector ? LLVMGetElementType(type) : type;
    if (vector && !is_vector(value)) value = splat(e, value, e->lanes);
    if (!vector && is_vector(value)) value = lane_of(e, value, constant(e->i32, 0));
    return LLVMTypeOf(value) == shaped_like(e->i1, value) ? resize(e, value, element, true)
                                                          : reinterpret(e, value, element);
}

Value from_part(Emitter *e, Value part, IrType type) {
    bool wide_mask = type == IR_I1 && LLVMTypeOf(part) != shaped_like(e->i1, part);
    return wide_mask ? compare(e, LLVMIntSLT, part, LLVMConstNull(LLVMTypeOf(part))) : part;
}

Value *new_parts(Emitter *e, const IrInst *inst, unsigned count) {
    return e->parts[inst->id] = arena_array(e->arena, Value, count * e->slices);
}

static Value part_of(Emitter *e, const IrInst *value, unsigned slice) {
    return e->parts[value->id][slice & part_mask(e, shape_of(e, value))];
}

Value scalar_at(Emitter *e, const IrInst *value, unsigned thread) {
    if (is_known(e, value)) return constant(int_type(e, value->type), known_at(e, value, thread));
    Value part = from_part(e, part_of(e, value, thread >> e->lane_bits), value->type);
    if (is_vector(part)) {
        part = lane_of(e, part, constant(e->i32, thread & (e->lanes - 1)));
        thread &= ~(e->lanes - 1);
    }
    int64_t offset = ir_stride_sum(shape_of(e, value), thread);
    if (!offset) return part;
    /* One constant for both, so that row y + 1 of this slice is seen to be row y of the next. */
    if (LLVMIsABinaryOperator(part) && LLVMGetInstructionOpcode(part) == LLVMAdd &&
        LLVMIsAConstantInt(LLVMGetOperand(part, 1)))
        return binary_imm(e, LLVMAdd, LLVMGetOperand(part, 0),
                          LLVMConstIntGetZExtValue(LLVMGetOperand(part, 1)) + (uint64_t)offset);
    return binary_imm(e, LLVMAdd, as_int(e, part), (uint64_t)offset);
}

Value vector_at(Emitter *e, const IrInst *value, unsigned slice) {
    unsigned first = slice << e->lane_bits;
    uint64_t bits[MAX_LANES], any = 0;
    if (is_known(e, value)) {
        for (unsigned lane = 0; lane < e->lanes; lane++) bits[lane] = known_at(e, value, first + lane);
        return constant_vector(int_type(e, value->type), bits, e->lanes);
    }
    Value part = from_part(e, part_of(e, value, slice), value->type);
    for (unsigned lane = 0; lane < e->lanes; lane++)
        any |= bits[lane] = (uint64_t)ir_stride_sum(shape_of(e, value), first + (is_vector(part) ? 0 : lane));
    if (!is_vector(part)) part = splat(e, part, e->lanes);
    return any ? binary(e, LLVMAdd, as_int(e, part), constant_vector(int_type(e, value->type), bits, e->lanes)) : part;
}

Value value_at(Emitter *e, const IrInst *value, unsigned slice, bool as_vector) {
    return as_vector ? vector_at(e, value, slice) : scalar_at(e, value, slice << e->lane_bits);
}

Value part_at(Emitter *e, const IrInst *value, unsigned slice, Type type) {
    bool stored_so = value->type == IR_I1 && !is_known(e, value) && LLVMTypeOf(part_of(e, value, slice)) == type;
    if (stored_so) return part_of(e, value, slice);
    return to_part(e, value_at(e, value, slice, LLVMGetTypeKind(type) == LLVMVectorTypeKind), type);
}

Value mask_bits(Emitter *e, Value mask) {
    unsigned count = is_vector(mask) ? LLVMGetVectorSize(LLVMTypeOf(mask)) : 1;
    Type type = LLVMIntTypeInContext(e->llvm, count);
    if (!LLVMIsConstant(mask) || !is_vector(mask)) return LLVMBuildBitCast(e->builder, mask, type, "");
    uint64_t bits = 0;
    for (unsigned lane = 0; lane < count; lane++)
        bits |= (uint64_t)!LLVMIsNull(LLVMGetAggregateElement(mask, lane)) << lane;
    return constant(type, bits);
}

/* An i64 with a bit for each of `count` lanes. */
Value gang_bits(Emitter *e, const IrInst *mask, unsigned first_thread, unsigned count) {
    Value all = constant(e->i64, 0);
    for (unsigned lane = 0; lane < count; lane += e->lanes) {
        Value bits = resize(e, mask_bits(e, vector_at(e, mask, (first_thread + lane) >> e->lane_bits)), e->i64, false);
        all = binary(e, LLVMOr, all, binary_imm(e, LLVMShl, bits, lane));
    }
    return all;
}

Value any_lane(Emitter *e, Value mask) {
    Value bits = mask_bits(e, mask);
    return compare(e, LLVMIntNE, bits, LLVMConstNull(LLVMTypeOf(bits)));
}

Value every_lane(Emitter *e, Value mask) {
    Value bits = mask_bits(e, mask);
    return compare(e, LLVMIntEQ, bits, LLVMConstAllOnes(LLVMTypeOf(bits)));
}

Value scratch_row(Emitter *e, unsigned row) {
    if (!e->scratch[row]) e->scratch[row] = stack_bytes(e, MAX(e->width, WARP_SIZE) * sizeof(uint64_t));
    return e->scratch[row];
}

/* 0 if there is none. */
Value last_active_lane(Emitter *e, Value mask) {
    if (is_all_ones(mask)) return constant(e->i32, e->lanes - 1);
    Value bits = binary_imm(e, LLVMOr, resize(e, mask_bits(e, mask), e->i32, false), 1);
    return binary_imm(e, LLVMXor, intrinsic_of(e, "llvm.ctlz", 2, (Value[]){bits, constant(e->i1, true)}), 31);
}

/* A value that only steps by constants is ordered against a bound everywhere if it is at both extremes. */
static Value holds_at_extremes(Emitter *e, const IrInst *test) {
    unsigned moving = is_uniform(e, test->args[0]), least = 0, most = 0;
    const IrInst *value = test->args[moving];
    const IrShape *shape = shape_of(e, value);
    if (!is_uniform(e, test->args[!moving]) || shape->varying & (e->width - 1) || value->type < IR_I32) return NULL;
    for (unsigned bit = 0; 1U << bit < e->width; bit++) {
        if (shape->stride[bit] < INT16_MIN || shape->stride[bit] > INT16_MAX) return NULL;
        *(shape->stride[bit] < 0 ? &least : &most) |= 1U << bit;
    }
    Value ends[] = {as_int(e, scalar_at(e, value, least)), as_int(e, scalar_at(e, value, most))};
    Value bound = as_int(e, scalar_at(e, test->args[!moving], 0));
    Value unwrapped = integer_operation(e, test->op <= IR_le_s ? IR_le_s : IR_le_u, ends[0], ends[1]);
    return binary(e, LLVMAnd, unwrapped,
                  integer_operation(e, test->op, moving ? bound : ends[1], moving ? ends[0] : bound));
}

Value emit_any(Emitter *e, const IrInst *mask, bool every) {
    if (is_uniform(e, mask)) return scalar_at(e, mask, 0);
    Value at_extremes = every && mask->op >= IR_lt_s && mask->op <= IR_le_u ? holds_at_extremes(e, mask) : NULL;
    if (at_extremes) return at_extremes;
    const IrShape *shape = shape_of(e, mask);
    Type type = part_type(e, IR_I1, false, shape);
    Value all = NULL;
    each_part(slice, e, shape) {
        Value part = part_at(e, mask, slice, type);
        all = all ? binary(e, every ? LLVMAnd : LLVMOr, all, part) : part;
    }
    all = from_part(e, all, IR_I1);
    return every ? every_lane(e, all) : any_lane(e, all);
}
