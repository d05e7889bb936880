/* Division, roots and the special function unit. Polynomials are minimax fits of our own, each well inside the error
 * that PTX allows, and exact where hardware is. A vector divide or root costs no more than an estimate with the steps
 * and special cases that would bring it within one unit, so those are computed exactly. */
#include "ptx/lower/floats.h"

/* The coefficients start with the constant term. */
static IrInst *polynomial(Lowering *l, IrInst *x, const double *coefficients, size_t count) {
    IrInst *sum = number(l, x, coefficients[--count]);
    while (count--) sum = fused(l, sum, x, number(l, x, coefficients[count]));
    return sum;
}

#define POLYNOMIAL(l, x, ...) polynomial(l, x, (const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__})))

static IrInst *either(Lowering *l, IrInst *condition, double if_true, double if_false) {
    return choose(l, condition, ir_float(&l->b, IR_I32, if_true), ir_float(&l->b, IR_I32, if_false));
}

/* x = 2^e (1 + f), with 1 + f between the square roots of a half and of two. A denormal reads as zero. */
static IrInst *flushing_lg2(Lowering *l, IrInst *x) {
    enum { ROOT_OF_HALF = 0x3f3504f3, SMALLEST = 0x00800000, INFINITE = 0x7f800000 };
    IrInst *exponent = op_imm(l, IR_shr_s, op_imm(l, IR_sub, x, ROOT_OF_HALF), 23);
    IrInst *f = op_float(l, IR_fsub, op2(l, IR_sub, x, op_imm(l, IR_shl, exponent, 23)), 1);
    IrInst *ratio = POLYNOMIAL(l, f, 1.44269502, -0.721347332, 0.480910629, -0.360703677, 0.287916243, -0.238944829,
                               0.215715617, -0.207269728, 0.125836983);
    IrInst *ordinary = fused(l, f, ratio, ir_convert(&l->b, IR_s2f, IR_I32, exponent));
    IrInst *nan_if_negative = op2(l, IR_min_u, x, canonical_nan(l, x));
    IrInst *special =
        choose(l, op_imm(l, IR_eq, op_imm(l, IR_and, x, INFINITE), 0), number(l, x, -INFINITY), nan_if_negative);
    return choose(l, op_imm(l, IR_lt_u, op_imm(l, IR_sub, x, SMALLEST), INFINITE - SMALLEST), ordinary, special);
}

static IrInst *lg2(Lowering *l, IrInst *x, bool ftz) {
    if (ftz) return flushing_lg2(l, x);
    IrInst *small = compares(l, x, LESS, FLT_MIN);
    return op2(l, IR_fsub, flushing_lg2(l, op2(l, IR_fmul, x, either(l, small, 0x1p24, 1))), either(l, small, 24, 0));
}

/* Like hardware, works in turns, so the error grows with x. x = pi (k + f), and an odd k flips the sign. */
static IrInst *sine_or_cosine(Lowering *l, IrInst *x, bool cosine) {
    IrInst *half_turns = op_float(l, IR_fmul, x, M_1_PI);
    IrInst *k = ir_fround(&l->b, IR_TO_NEAREST, half_turns);
    /* Adding zero makes k positive when it is zero, so that f keeps the sign of a zero x. */
    IrInst *f = op2(l, IR_fsub, half_turns, cosine ? k : op_float(l, IR_fadd, k, 0));
    IrInst *square = op2(l, IR_fmul, f, f);
    IrInst *value = cosine ? POLYNOMIAL(l, square, 1, -4.93479538, 4.05845118, -1.33209383, 0.220080659)
                           : op2(l, IR_fmul, f,
                                 POLYNOMIAL(l, square, 3.1415925, -5.16770697, 2.55006027, -0.598242164, 0.0775604621));
    return op2(l, IR_xor, value, op_imm(l, IR_shl, ir_convert(&l->b, IR_f2s, IR_I32, k), 31));
}

/* The fit passes 1 just before its argument is clamped. A tiny x passes through, whatever the processor's mode. */
static IrInst *hyperbolic_tangent(Lowering *l, IrInst *x) {
    IrInst *magnitude = at_most(l, op1(l, IR_fabs, x), 6.25);
    IrInst *square = op2(l, IR_fmul, magnitude, magnitude);
    IrInst *above = op2(l, IR_fmul, magnitude, POLYNOMIAL(l, square, 1, 0.113093026, 0.00140370394));
    IrInst *below = POLYNOMIAL(l, square, 1, 0.446345687, 0.0169530176, 4.9378792e-05);
    IrInst *value = op2(l, IR_or, at_most(l, op2(l, IR_fdiv, above, below), 1), sign_of(l, x));
    return choose(l, compares(l, magnitude, LESS, 0x1p-12), x, value);
}

void lower_approximation(Lowering *l) {
    PtxType type = type_at(l, 0);
    bool ftz = has(l, "ftz"), flushes = ftz || float_element_type(type) == PTX_f16;
    has(l, "approx");
    Floats x = float_sources(l, 1, type, false);
    for (uint32_t i = 0; i < x.count; i++) {
        switch (variant(l)) {
        case APPROXIMATE_EX2: x.items[i] = ir_emit(&l->b, IR_fexp2, IR_I32, flushes, 1, &x.items[i]); break;
        case APPROXIMATE_LG2: x.items[i] = lg2(l, x.items[i], flushes); break;
        case APPROXIMATE_COS: x.items[i] = sine_or_cosine(l, x.items[i], true); break;
        case APPROXIMATE_SIN: x.items[i] = sine_or_cosine(l, x.items[i], false); break;
        default: x.items[i] = hyperbolic_tangent(l, x.items[i]);
        }
    }
    if (variant(l) == APPROXIMATE_SIN && float_flushes_by_hand(l)) x.items[0] = float_flush(l, x.items[0], PTX_f32);
    float_results(l, x, type);
}

static IrInst *float_source(Lowering *l, uint32_t index) {
    return float_sources(l, index, type_at(l, 0), float_flushes_by_hand(l)).items[0];
}

static void rounded_result(Lowering *l, IrOp op, IrInst *x, IrInst *y) {
    IrRounding rounding;
    bool exact = float_take_rounding(l, &rounding),
         flushes = op == IR_fdiv && x->type == IR_I32 && float_flushes_by_hand(l);
    IrInst *value =
        (flushes && exact ? float_operate_flushing : float_operate)(l, op, rounding, (IrInst *[]){x, y, NULL});
    if (flushes && !exact) value = float_flush(l, value, PTX_f32);
    /* Most NaNs start here, and x86's would print as -nan. The slow operation hides the test. */
    if (value->type == IR_I32) value = choose(l, is_nan(l, value), canonical_nan(l, value), value);
    float_results(l, (Floats){1, {value}}, type_at(l, 0));
}

/* div.approx multiplies by a reciprocal, which underflows for a divisor above 2^126. */
void lower_float_div(Lowering *l) {
    IrInst *x = float_source(l, 1), *y = float_source(l, 2);
    if (!has(l, "full") && has(l, "approx"))
        y = choose(l, compares(l, op1(l, IR_fabs, y), GREATER, 0x1p126), op_float(l, IR_fmul, y, 4), y);
    rounded_result(l, IR_fdiv, x, y);
}

/* The .approx.ftz forms for doubles read and write only the upper word. */
static IrInst *upper_word(Lowering *l, IrInst *x) {
    return op_imm(l, IR_and, float_flush(l, x, PTX_f64), ~low_bits(32));
}

static void coarse_reciprocal(Lowering *l, IrInst *x) {
    IrInst *value = op2(l, IR_fdiv, number(l, x, 1), x);
    result(l, upper_word(l, choose(l, is_nan(l, value), canonical_nan(l, x), value)));
}

void lower_rcp(Lowering *l) {
    IrInst *x = float_source(l, 1);
    if (has(l, "approx") && x->type == IR_I64)
        coarse_reciprocal(l, upper_word(l, x));
    else
        rounded_result(l, IR_fdiv, number(l, x, 1), x);
}

void lower_sqrt(Lowering *l) {
    has(l, "approx");
    if (type_at(l, 0) == PTX_f32) l->facts |= FACT_NOT_DENORMAL;
    rounded_result(l, IR_fsqrt, float_source(l, 1), NULL);
}

void lower_rsqrt(Lowering *l) {
    has(l, "approx");
    IrInst *x = float_source(l, 1);
    if (x->type == IR_I64) {
        if (has(l, "ftz"))
            coarse_reciprocal(l, op1(l, IR_fsqrt, upper_word(l, x)));
        else
            result(l, op2(l, IR_fdiv, number(l, x, 1), op1(l, IR_fsqrt, x)));
        return;
    }
    l->facts |= FACT_NOT_DENORMAL;
    has(l, "ftz");
    result(l, op1(l, IR_frsqrt, x));
}
