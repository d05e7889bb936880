/* What the lowerings of floating-point instructions share. An i32 is binary32 and an i64 binary64. */
#pragma once

#include "ptx/lower/lower.h"

#include <float.h>
#include <math.h>

enum { LESS = IR_FLOAT_LESS, EQUAL = IR_FLOAT_EQUAL, GREATER = IR_FLOAT_GREATER, UNORDERED = IR_FLOAT_UNORDERED };

/* The numbers in one operand: two for a pair. Halves are widened to binary32. */
typedef struct {
    uint32_t count;
    IrInst *items[2];
} Floats;

/* A real number as its nearest float and something with the sign of the remainder. That is NULL, zero or NaN when
 * the number is exact. */
typedef struct {
    IrInst *nearest, *excess;
} Real;

static inline IrInst *number(Lowering *l, const IrInst *like_this, double value) {
    return ir_float(&l->b, like_this->type, value);
}
static inline IrInst *op_float(Lowering *l, IrOp op, IrInst *x, double y) { return op2(l, op, x, number(l, x, y)); }
static inline IrInst *fused(Lowering *l, IrInst *x, IrInst *y, IrInst *z) { return ir_ternary(&l->b, IR_fma, x, y, z); }
static inline IrInst *float_as(Lowering *l, IrType type, IrInst *x) {
    return x->type == type ? x : ir_convert(&l->b, IR_fconvert, type, x);
}
static inline IrInst *compares(Lowering *l, IrInst *x, unsigned outcomes, double y) {
    return ir_fcompare(&l->b, outcomes, x, number(l, x, y));
}
static inline IrInst *is_nan(Lowering *l, IrInst *x) { return ir_fcompare(&l->b, UNORDERED, x, x); }
static inline IrInst *sign_of(Lowering *l, IrInst *x) { return op_imm(l, IR_and, x, sign_bit(x->type)); }
static inline IrInst *canonical_nan(Lowering *l, const IrInst *like_this) {
    return like(l, like_this, sign_bit(like_this->type) - 1);
}

/* These keep a NaN, and are one instruction each on most processors. */
static inline IrInst *at_least(Lowering *l, IrInst *x, double limit) {
    return choose(l, compares(l, x, LESS, limit), number(l, x, limit), x);
}
static inline IrInst *at_most(Lowering *l, IrInst *x, double limit) {
    return choose(l, compares(l, x, GREATER, limit), number(l, x, limit), x);
}

/* denormals.c */
bool float_flushes_by_hand(Lowering *l); /* takes .ftz; false if the processor sees to it in arithmetic */
IrInst *float_flush(Lowering *l, IrInst *x, PtxType type);
IrInst *float_operate_flushing(Lowering *l, IrOp op, IrRounding rounding, IrInst *const operands[3]);

/* formats.c. `ftz` flushes denormals of the operand's own format, unless that is binary64. */
Floats float_unpack(Lowering *l, IrInst *bits, PtxType type, bool ftz);
Floats float_sources(Lowering *l, uint32_t index, PtxType type, bool ftz);
IrInst *float_pack(Lowering *l, Floats values, PtxType type); /* to nearest; applies .ftz only to f16 */
IrInst *float_limit(Lowering *l, IrInst *x);                  /* applies .sat and .relu */
void float_results(Lowering *l, Floats values, PtxType type); /* limits, packs and writes */
IrInst *float_to_half(Lowering *l, IrInst *x, PtxType type, IrRounding rounding); /* from binary32 */
IrInst *float_from_half(Lowering *l, IrInst *half, PtxType type);
IrInst *float_to_tf32(Lowering *l, IrInst *x, IrRounding rounding); /* or by .rna */
IrInst *float_to_byte(Lowering *l, IrInst *x, PtxType type);        /* the 8-bit formats, from binary32, saturating */
IrInst *float_from_byte(Lowering *l, IrInst *byte, PtxType type);
PtxType float_element_type(PtxType type);

/* rounding.c */
bool float_take_rounding(Lowering *l, IrRounding *rounding); /* false, and to nearest, if it names none */
Real float_exact_sum(Lowering *l, IrInst *x, IrInst *y);
IrInst *float_round(Lowering *l, Real x, IrType type, IrRounding rounding); /* to its own type or a narrower one */
IrInst *float_round_to_odd(Lowering *l, Real x);                            /* to binary32, for rounding again */
IrInst *float_operate(Lowering *l, IrOp op, IrRounding rounding, IrInst *const operands[3]);
