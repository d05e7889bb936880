/* Directed rounding without touching the processor's mode: compute to nearest, find the sign of what was lost, and
 * step to the neighbour if that is the wrong side. */
#include "ptx/lower/floats.h"

bool float_take_rounding(Lowering *l, IrRounding *rounding) {
    *rounding = has(l, "rm") ? IR_DOWN : has(l, "rp") ? IR_UP : has(l, "rz") ? IR_TOWARD_ZERO : IR_TO_NEAREST;
    return *rounding != IR_TO_NEAREST || has(l, "rn");
}

/* Dekker's sum, which needs the larger term first. After an overflow the excess is the opposite infinity. */
Real float_exact_sum(Lowering *l, IrInst *x, IrInst *y) {
    IrInst *sum = op2(l, IR_fadd, x, y);
    IrInst *swap = ir_fcompare(&l->b, LESS, op1(l, IR_fabs, x), op1(l, IR_fabs, y));
    IrInst *taken = op2(l, IR_fsub, sum, choose(l, swap, y, x));
    return (Real){sum, op2(l, IR_fsub, choose(l, swap, x, y), taken)};
}

/* Narrowing loses either nothing or more than the excess, so the sum of the two has the right sign. */
static Real narrow(Lowering *l, Real x, IrType type) {
    if (x.nearest->type == type) return x;
    IrInst *nearest = float_as(l, type, x.nearest);
    IrInst *lost = op2(l, IR_fsub, x.nearest, float_as(l, x.nearest->type, nearest));
    return (Real){nearest, x.excess ? op2(l, IR_fadd, lost, x.excess) : lost};
}

/* Neighbouring floats have neighbouring bits, up to infinity. */
static IrInst *step(Lowering *l, Real x, IrRounding rounding) {
    if (!x.excess) return x.nearest;
    IrInst *negative = op_imm(l, IR_lt_s, x.nearest, 0);
    if (rounding == IR_TOWARD_ZERO) {
        IrInst *too_far = compares(l, choose(l, negative, x.excess, op1(l, IR_fneg, x.excess)), GREATER, 0);
        return op2(l, IR_sub, x.nearest, unsigned_as(l, x.nearest->type, too_far));
    }
    IrInst *upward = choose(l, negative, like(l, x.nearest, UINT64_MAX), like(l, x.nearest, 1));
    IrInst *wrong_side = compares(l, x.excess, rounding == IR_UP ? GREATER : LESS, 0);
    return choose(l, wrong_side, op2(l, rounding == IR_UP ? IR_add : IR_sub, x.nearest, upward), x.nearest);
}

IrInst *float_round(Lowering *l, Real x, IrType type, IrRounding rounding) {
    return rounding == IR_TO_NEAREST ? float_as(l, type, x.nearest) : step(l, narrow(l, x, type), rounding);
}

IrInst *float_round_to_odd(Lowering *l, Real x) {
    x = narrow(l, x, IR_I32);
    if (!x.excess) return x.nearest;
    return op2(l, IR_or, step(l, x, IR_TOWARD_ZERO), unsigned_as(l, IR_I32, compares(l, x.excess, LESS | GREATER, 0)));
}

static IrInst *to_nearest(Lowering *l, IrOp op, IrInst *const operands[3]) {
    return ir_emit(&l->b, op, operands[0]->type, 0, ir_ops[op].operands, operands);
}

/* An exact zero is negative when rounding down, as it is when the negated sum is negated again. */
static IrInst *directed_sum(Lowering *l, IrInst *x, IrInst *y, IrType type, IrRounding rounding) {
    if (rounding != IR_DOWN) return float_round(l, float_exact_sum(l, x, y), type, rounding);
    return op_imm(l, IR_xor, directed_sum(l, op1(l, IR_fneg, x), op1(l, IR_fneg, y), type, IR_UP), sign_bit(type));
}

/* The remainder of a tiny product is scaled up, lest it vanish. */
static Real double_product(Lowering *l, IrInst *x, IrInst *y) {
    IrInst *product = op2(l, IR_fmul, x, y);
    IrInst *scale =
        choose(l, compares(l, op1(l, IR_fabs, product), LESS, 0x1p-900), number(l, x, 0x1p600), number(l, x, 1));
    IrInst *scaled = op2(l, IR_fmul, op2(l, IR_fmul, product, scale), scale);
    return (Real){product, fused(l, op2(l, IR_fmul, x, scale), op2(l, IR_fmul, y, scale), op1(l, IR_fneg, scaled))};
}

/* In binary64 a product of binary32s is exact, and an inexact quotient or root is never a binary32. */
static IrInst *directed_single(Lowering *l, IrOp op, IrRounding rounding, IrInst *const operands[3]) {
    IrInst *wide[3] = {float_as(l, IR_I64, operands[0])};
    for (int i = 1; i < ir_ops[op].operands; i++) wide[i] = float_as(l, IR_I64, operands[i]);
    if (op == IR_fma) return directed_sum(l, op2(l, IR_fmul, wide[0], wide[1]), wide[2], IR_I32, rounding);
    return float_round(l, (Real){to_nearest(l, op, wide), NULL}, IR_I32, rounding);
}

IrInst *float_operate(Lowering *l, IrOp op, IrRounding rounding, IrInst *const operands[3]) {
    IrInst *x = operands[0], *y = operands[1], *z = operands[2];
    if (rounding == IR_TO_NEAREST) return to_nearest(l, op, operands);
    if (op == IR_fadd || op == IR_fsub)
        return directed_sum(l, x, op == IR_fsub ? op1(l, IR_fneg, y) : y, x->type, rounding);
    if (x->type == IR_I32) return directed_single(l, op, rounding, operands);
    if (op == IR_fmul) return step(l, double_product(l, x, y), rounding);
    IrInst *arguments[] = {i32(l, op), i32(l, rounding), x, y ? y : x, z ? z : x};
    return ir_result(&l->b, lower_builtin(l, IR_BUILTIN_directed_double, COUNT_OF(arguments), arguments), 0, IR_I64);
}
