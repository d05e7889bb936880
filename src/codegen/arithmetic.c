/* Pure operations, on scalars and vectors alike. Each is total: no operand gives LLVM poison or a trap. */
#include "codegen/emitter.h"
#include "ir/range.h"

Value integer_operation(Emitter *e, IrOp op, Value x, Value y) {
    Value args[] = {x, y};
    switch (op) {
    case IR_add: return binary(e, LLVMAdd, x, y);
    case IR_sub: return binary(e, LLVMSub, x, y);
    case IR_mul: return binary(e, LLVMMul, x, y);
    case IR_and: return binary(e, LLVMAnd, x, y);
    case IR_or: return binary(e, LLVMOr, x, y);
    case IR_xor: return binary(e, LLVMXor, x, y);
    case IR_min_s: return intrinsic_of(e, "llvm.smin", 2, args);
    case IR_min_u: return intrinsic_of(e, "llvm.umin", 2, args);
    case IR_max_s: return intrinsic_of(e, "llvm.smax", 2, args);
    case IR_max_u: return intrinsic_of(e, "llvm.umax", 2, args);
    case IR_eq: return compare(e, LLVMIntEQ, x, y);
    case IR_ne: return compare(e, LLVMIntNE, x, y);
    case IR_lt_s: return compare(e, LLVMIntSLT, x, y);
    case IR_le_s: return compare(e, LLVMIntSLE, x, y);
    case IR_lt_u: return compare(e, LLVMIntULT, x, y);
    default: return compare(e, LLVMIntULE, x, y);
    }
}

Value reduce_lanes(Emitter *e, IrOp op, Value vector) {
    static const char *const names[IR_OP_COUNT] = {
        [IR_add] = "llvm.vector.reduce.add",    [IR_and] = "llvm.vector.reduce.and",
        [IR_or] = "llvm.vector.reduce.or",      [IR_xor] = "llvm.vector.reduce.xor",
        [IR_min_s] = "llvm.vector.reduce.smin", [IR_min_u] = "llvm.vector.reduce.umin",
        [IR_max_s] = "llvm.vector.reduce.smax", [IR_max_u] = "llvm.vector.reduce.umax"};
    return intrinsic_of(e, names[op], 1, &vector);
}

uint64_t identity_of(IrOp op, IrType type) {
    uint64_t sign = UINT64_C(1) << (ir_bits(type) - 1);
    return op == IR_and || op == IR_min_u ? UINT64_MAX : op == IR_min_s ? sign - 1 : op == IR_max_s ? sign : 0;
}

static Value real_constant(Emitter *e, Value model, double value) {
    Type type = LLVMTypeOf(model);
    return is_vector(model) ? splat(e, LLVMConstReal(LLVMGetElementType(type), value), LLVMGetVectorSize(type))
                            : LLVMConstReal(type, value);
}

static Value cast(Emitter *e, LLVMOpcode opcode, Value value, Type element) {
    Value result = LLVMBuildCast(e->builder, opcode, value, shaped_like(element, value), "");
    return opcode == LLVMFPToSI || opcode == LLVMFPToUI ? LLVMBuildFreeze(e->builder, result, "") : result;
}

/* Vector units cannot divide integers, but binary64 holds a 32-bit quotient with room to spare: half a unit added to
 * the dividend keeps even a product with the rounded reciprocal on the right side of every integer. */
static Value divide_as_doubles(Emitter *e, const IrInst *inst, Value x, Value y, bool is_signed) {
    Type real = float_type(e, IR_I64);
    LLVMOpcode widen = is_signed ? LLVMSIToFP : LLVMUIToFP;
    Value dividend = cast(e, widen, x, real), quotient;
    if (is_uniform(e, inst->args[1])) {
        Value divisor = cast(e, widen, as_int(e, scalar_at(e, inst->args[1], 0)), real),
              half = real_constant(e, dividend, 0.5);
        if (is_signed) half = intrinsic_of(e, "llvm.copysign", 2, (Value[]){half, dividend});
        Value reciprocal = splat(e, binary(e, LLVMFDiv, real_constant(e, divisor, 1), divisor), e->lanes);
        quotient = binary(e, LLVMFMul, binary(e, LLVMFAdd, dividend, half), reciprocal);
    } else {
        quotient = binary(e, LLVMFDiv, dividend, cast(e, widen, y, real));
    }
    return resize(e, cast(e, is_signed ? LLVMFPToSI : LLVMFPToUI, quotient, e->i32), int_type(e, inst->type), false);
}

/* A reciprocal that errs on the low side finds all but the last 15 bits of a 64-bit quotient, and then all but a unit.
 */
static Value divide_wide(Emitter *e, Value x, Value y, bool is_signed) {
    Type real = float_type(e, IR_I64);
    Value no = constant(e->i1, false), sign = binary_imm(e, LLVMAShr, binary(e, LLVMXor, x, y), 63);
    if (is_signed) x = intrinsic_of(e, "llvm.abs", 2, (Value[]){x, no});
    if (is_signed) y = intrinsic_of(e, "llvm.abs", 2, (Value[]){y, no});
    Value divisor = cast(e, LLVMUIToFP, y, real), quotient = LLVMConstNull(LLVMTypeOf(x));
    Value reciprocal = binary(e, LLVMFDiv, real_constant(e, divisor, 1 - 0x1p-50), divisor);
    for (int step = 0; step < 2; step++) {
        Value part = cast(e, LLVMFPToUI, binary(e, LLVMFMul, cast(e, LLVMUIToFP, x, real), reciprocal), e->i64);
        quotient = binary(e, LLVMAdd, quotient, part);
        x = binary(e, LLVMSub, x, binary(e, LLVMMul, part, y));
    }
    quotient = choose(e, compare(e, LLVMIntUGE, x, y), binary_imm(e, LLVMAdd, quotient, 1), quotient);
    return is_signed ? binary(e, LLVMSub, binary(e, LLVMXor, quotient, sign), sign) : quotient;
}

static Value divide(Emitter *e, const IrInst *inst, Value x, Value y) {
    bool is_signed = inst->op == IR_div_s || inst->op == IR_rem_s,
         remainder = inst->op == IR_rem_s || inst->op == IR_rem_u;
    LLVMOpcode opcode = remainder ? (is_signed ? LLVMSRem : LLVMURem) : (is_signed ? LLVMSDiv : LLVMUDiv);
    bool positive = ir_range(inst->args[1]).low > 0;
    bool in_doubles = is_vector(x) && inst->type <= IR_I32 && inst->args[1]->op != IR_const;
    bool is_wide = is_vector(x) && inst->type == IR_I64 && e->host.converts_wide &&
                   !(inst->args[1]->op == IR_const && is_power_of_two(inst->args[1]->imm));
    if (positive && !in_doubles && !is_wide && (inst->args[1]->op == IR_const || !is_vector(x)))
        return binary(e, opcode, x, y);
    Type type = LLVMTypeOf(x);
    Value ones = LLVMConstAllOnes(type), zero = LLVMConstNull(type);
    Value by_zero = compare(e, LLVMIntEQ, y, zero),
          negates = is_signed ? compare(e, LLVMIntEQ, y, ones) : LLVMConstNull(LLVMTypeOf(by_zero));
    Value result;
    if (in_doubles || is_wide) {
        result = is_wide ? divide_wide(e, x, y, is_signed) : divide_as_doubles(e, inst, x, y, is_signed);
        if (remainder) result = binary(e, LLVMSub, x, binary(e, LLVMMul, result, y));
    } else {
        result = binary(e, opcode, x, choose(e, binary(e, LLVMOr, by_zero, negates), constant(type, 1), y));
    }
    return choose(e, by_zero, ones, choose(e, negates, remainder ? zero : binary(e, LLVMSub, zero, x), result));
}

static Value shift(Emitter *e, const IrInst *inst, Value x, Value amount) {
    unsigned bits = ir_bits(inst->type);
    LLVMOpcode opcode = inst->op == IR_shl ? LLVMShl : inst->op == IR_shr_u ? LLVMLShr : LLVMAShr;
    Type type = LLVMTypeOf(x);
    if (inst->args[1]->op == IR_const && inst->args[1]->imm < bits) return binary(e, opcode, x, amount);
    if (inst->op == IR_shr_s)
        return binary(e, opcode, x, integer_operation(e, IR_min_u, amount, constant(type, bits - 1)));
    return choose(e, compare(e, LLVMIntULT, amount, constant(type, bits)), binary(e, opcode, x, amount),
                  LLVMConstNull(type));
}

static Value multiply_high(Emitter *e, const IrInst *inst, Value x, Value y) {
    unsigned bits = ir_bits(inst->type);
    Type wide = LLVMIntTypeInContext(e->llvm, 2 * bits);
    Value product =
        binary(e, LLVMMul, resize(e, x, wide, inst->op == IR_mulhi_s), resize(e, y, wide, inst->op == IR_mulhi_s));
    return resize(e, binary_imm(e, LLVMLShr, product, bits), int_type(e, inst->type), false);
}

static Value emit_integer(Emitter *e, const IrInst *inst, Value *args) {
    Value no = constant(e->i1, false);
    switch (inst->op) {
    case IR_mulhi_s:
    case IR_mulhi_u: return multiply_high(e, inst, args[0], args[1]);
    case IR_div_s:
    case IR_div_u:
    case IR_rem_s:
    case IR_rem_u: return divide(e, inst, args[0], args[1]);
    case IR_shl:
    case IR_shr_u:
    case IR_shr_s: return shift(e, inst, args[0], args[1]);
    case IR_funnel_l: return intrinsic_of(e, "llvm.fshl", 3, args);
    case IR_funnel_r: return intrinsic_of(e, "llvm.fshr", 3, args);
    case IR_abs: return intrinsic_of(e, "llvm.abs", 2, (Value[]){args[0], no});
    case IR_popcount: return intrinsic_of(e, "llvm.ctpop", 1, args);
    case IR_clz: return intrinsic_of(e, "llvm.ctlz", 2, (Value[]){args[0], no});
    case IR_bit_reverse: return intrinsic_of(e, "llvm.bitreverse", 1, args);
    case IR_zext:
    case IR_sext:
    case IR_trunc: return resize(e, args[0], int_type(e, inst->type), inst->op == IR_sext);
    case IR_s2f: return cast(e, LLVMSIToFP, args[0], float_type(e, inst->type));
    case IR_u2f: return cast(e, LLVMUIToFP, args[0], float_type(e, inst->type));
    default: return integer_operation(e, inst->op, args[0], args[1]);
    }
}

/* LLVM may drop an operation with a constant, such as a product with one. */
static bool may_be_signalling(const IrInst *value) {
    if (value->op == IR_s2f || value->op == IR_u2f || value->op == IR_fmin || value->op == IR_fmax) return false;
    if (value->op == IR_fabs || value->op == IR_fneg) return may_be_signalling(value->args[0]);
    return value->op < IR_fadd || value->op > IR_fsqrt || !value->args[0]->id || !value->args[value->arg_count > 1]->id;
}

static Value extreme(Emitter *e, const IrInst *inst, Value x, Value y) {
    bool least = inst->op == IR_fmin;
    Value x_wins = LLVMBuildFCmp(e->builder, least ? LLVMRealOLT : LLVMRealOGT, x, y, "");
    Value result = choose(e, x_wins, x, y);
    const IrInst *other = inst->args[1];
    uint64_t sign = UINT64_C(1) << (ir_bits(inst->type) - 1), magnitude = other->imm & ~sign;
    uint64_t infinity = inst->type == IR_I32 ? UINT64_C(0xff) << 23 : UINT64_C(0x7ff) << 52;
    /* A constant that is a number, and that the other zero cannot beat, needs no more. */
    if (other->op == IR_const && magnitude <= infinity && (magnitude || (other->imm == sign) == least)) return result;
    Value quick =
        host_extreme(e, least, (Value[]){x, y}, (bool[]){may_be_signalling(inst->args[0]), may_be_signalling(other)});
    if (quick) return quick;
    result = choose(e, LLVMBuildFCmp(e->builder, LLVMRealUNO, y, y, ""), x, result);
    Value of_equals = as_float(e, binary(e, least ? LLVMOr : LLVMAnd, as_int(e, x), as_int(e, y)));
    return choose(e, LLVMBuildFCmp(e->builder, LLVMRealOEQ, x, y, ""), of_equals, result);
}

static Value fused(Emitter *e, Value x, Value y, Value z) { return intrinsic_of(e, "llvm.fma", 3, (Value[]){x, y, z}); }

/* One Newton step from the estimate y: with d = 1 - x y^2, the root is y + y d / 2. Where x is zero or infinite the
 * estimate is already right, and d is NaN, which any positive number can stand in for. */
static Value reciprocal_root(Emitter *e, Value x) {
    Value one = real_constant(e, x, 1), y = host_rsqrt_estimate(e, x);
    if (!y) return binary(e, LLVMFDiv, one, intrinsic_of(e, "llvm.sqrt", 1, &x));
    Value d = fused(e, LLVMBuildFNeg(e->builder, binary(e, LLVMFMul, x, y), ""), y, one);
    d = choose(e, LLVMBuildFCmp(e->builder, LLVMRealOLT, d, one, ""), d, one);
    return fused(e, binary(e, LLVMFMul, y, real_constant(e, x, 0.5)), d, y);
}

/* The sum is within a factor of two of z, so their difference is exact, and one more fma gives the remainder's sign. */
static Value fused_down(Emitter *e, Value *args) {
    Value result = host_fused_down(e, args);
    if (result) return result;
    Value sum = fused(e, args[0], args[1], args[2]);
    Value excess = fused(e, args[0], args[1], binary(e, LLVMFSub, args[2], sum));
    return as_float(e, binary(e, LLVMAdd, as_int(e, sum), binary_imm(e, LLVMAShr, as_int(e, excess), 31)));
}

static Value compare_real(Emitter *e, LLVMRealPredicate predicate, Value x, double y) {
    return LLVMBuildFCmp(e->builder, predicate, x, real_constant(e, x, y), "");
}

/* 2^(x - floor(x)), by a minimax fit of our own. */
static Value power_of_fraction(Emitter *e, Value x) {
    static const double fit[] = {
        0.000217150257, 0.0012440877, 0.00967806391, 0.0554841533, 0.240229517, 0.693147004, 1};
    Value fraction = binary(e, LLVMFSub, x, intrinsic_of(e, "llvm.floor", 1, &x)), sum = real_constant(e, x, fit[0]);
    for (size_t i = 1; i < COUNT_OF(fit); i++) sum = fused(e, sum, fraction, real_constant(e, x, fit[i]));
    return sum;
}

/* 2^floor(x) is built in the exponent field, where -127 makes zero and 128 infinity. */
static Value flushed_power(Emitter *e, Value x) {
    x = choose(e, compare_real(e, LLVMRealOLT, x, -127), real_constant(e, x, -127), x);
    x = choose(e, compare_real(e, LLVMRealOGT, x, 128), real_constant(e, x, 128), x);
    Value biased = binary(e, LLVMFAdd, intrinsic_of(e, "llvm.floor", 1, &x), real_constant(e, x, 0x1.8p23 + 127));
    return binary(e, LLVMFMul, power_of_fraction(e, x), as_float(e, binary_imm(e, LLVMShl, as_int(e, biased), 23)));
}

static Value power_of_two(Emitter *e, Value x, bool flushes) {
    Value tiny = compare_real(e, LLVMRealOLT, x, -126), result = host_scale(e, power_of_fraction(e, x), x);
    /* Some processors are slow to underflow. */
    if (result)
        return choose(e, flushes ? tiny : compare_real(e, LLVMRealOLT, x, -150), real_constant(e, x, 0), result);
    if (flushes) return flushed_power(e, x);
    result = flushed_power(e, choose(e, tiny, binary(e, LLVMFAdd, x, real_constant(e, x, 64)), x));
    return binary(e, LLVMFMul, result, choose(e, tiny, real_constant(e, x, 0x1p-64), real_constant(e, x, 1)));
}

static Value to_signed(Emitter *e, const IrInst *inst, Value x) {
    Type type = int_type(e, inst->type);
    Value result = host_to_signed(e, x, type);
    if (result) return result;
    Value end = real_constant(e, x, (double)(UINT64_C(1) << (ir_bits(inst->type) - 1)));
    Value fits = LLVMBuildFCmp(e->builder, LLVMRealOLT, intrinsic_of(e, "llvm.fabs", 1, &x), end, "");
    return choose(e, fits, cast(e, LLVMFPToSI, x, type),
                  constant(shaped_like(type, x), identity_of(IR_max_s, inst->type)));
}

static Value contractible(Emitter *e, const IrInst *inst, LLVMOpcode opcode, const Value *args) {
    Value result = binary(e, opcode, args[0], args[1]);
    if (inst->flags & IR_CONTRACT && LLVMIsAInstruction(result))
        LLVMSetFastMathFlags(result, LLVMFastMathAllowContract);
    return result;
}

static Value emit_float(Emitter *e, const IrInst *inst, Value *args) {
    static const char *const roundings[] = {"llvm.roundeven", "llvm.floor", "llvm.ceil", "llvm.trunc"};
    switch (inst->op) {
    case IR_fcompare: return LLVMBuildFCmp(e->builder, (LLVMRealPredicate)inst->imm, args[0], args[1], "");
    case IR_fadd: return contractible(e, inst, LLVMFAdd, args);
    case IR_fsub: return contractible(e, inst, LLVMFSub, args);
    case IR_fmul: return contractible(e, inst, LLVMFMul, args);
    case IR_fdiv: return binary(e, LLVMFDiv, args[0], args[1]);
    case IR_fma: return intrinsic_of(e, "llvm.fma", 3, args);
    case IR_fma_down: return fused_down(e, args);
    case IR_fexp2: return power_of_two(e, args[0], inst->imm);
    case IR_fsqrt: return intrinsic_of(e, "llvm.sqrt", 1, args);
    case IR_fneg: return LLVMBuildFNeg(e->builder, args[0], "");
    case IR_fabs: return intrinsic_of(e, "llvm.fabs", 1, args);
    case IR_fmin:
    case IR_fmax: return extreme(e, inst, args[0], args[1]);
    case IR_fround: return intrinsic_of(e, roundings[inst->imm], 1, args);
    case IR_fconvert:
        return cast(e, inst->type > inst->args[0]->type ? LLVMFPExt : LLVMFPTrunc, args[0], float_type(e, inst->type));
    case IR_f2s: return to_signed(e, inst, args[0]);
    case IR_f2u: return cast(e, LLVMFPToUI, args[0], int_type(e, inst->type));
    default: return reciprocal_root(e, args[0]);
    }
}

Value emit_arithmetic(Emitter *e, const IrInst *inst, Value *args) {
    bool floats = ir_has(inst, OP_READS_FLOAT) || (inst->op == IR_select && e->is_float[inst->id]);
    for (uint32_t i = inst->op == IR_select; i < inst->arg_count; i++)
        args[i] = floats ? as_float(e, args[i]) : as_int(e, args[i]);
    if (inst->op == IR_select) return choose(e, args[0], args[1], args[2]);
    return floats ? emit_float(e, inst, args) : emit_integer(e, inst, args);
}
