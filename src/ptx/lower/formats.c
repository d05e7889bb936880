/* Between the stored floating-point formats and the two that the IR computes in. */
#include "ptx/lower/floats.h"

#define ROUNDS_TO_NORMAL_F16 0x1.ffep-15 /* the least that does, given all 11 bits */

PtxType float_element_type(PtxType type) {
    switch (type) {
    case PTX_f16x2: return PTX_f16;
    case PTX_bf16x2: return PTX_bf16;
    case PTX_f32x2: return PTX_f32;
    case PTX_e4m3x2: return PTX_e4m3;
    case PTX_e5m2x2: return PTX_e5m2;
    default: return type;
    }
}

IrInst *float_from_half(Lowering *l, IrInst *half, PtxType type) {
    return type == PTX_f16 ? float_as(l, IR_I32, half) : with_part(l, NULL, IR_I32, half, 16);
}

/* Adds to the bits of a number so that cutting off the low `dropped` of them rounds it. */
static IrInst *bias_for_rounding(Lowering *l, IrInst *x, unsigned dropped, IrRounding rounding) {
    if (rounding == IR_TOWARD_ZERO) return x;
    if (rounding == IR_TO_NEAREST)
        return op2(l, IR_add, op_imm(l, IR_add, x, low_bits(dropped - 1)), field_of(l, x, dropped, 1, false));
    IrInst *negative = op_imm(l, IR_shr_s, x, 31);
    return op2(l, IR_add, x,
               op_imm(l, IR_and, rounding == IR_DOWN ? negative : invert(l, negative), low_bits(dropped)));
}

IrInst *float_to_half(Lowering *l, IrInst *x, PtxType type, IrRounding rounding) {
    IrInst *half = type == PTX_f16 ? float_round(l, (Real){x, NULL}, IR_I16, rounding)
                                   : part_of(l, bias_for_rounding(l, x, 16, rounding), 16, IR_I16);
    return choose(l, is_nan(l, x), canonical_nan(l, half), half);
}

IrInst *float_to_tf32(Lowering *l, IrInst *x, IrRounding rounding) {
    enum { DROPPED = 13 };
    IrInst *biased =
        has(l, "rna") ? op_imm(l, IR_add, x, 1U << (DROPPED - 1)) : bias_for_rounding(l, x, DROPPED, rounding);
    IrInst *cut =
        op_imm(l, IR_and, choose(l, is_nan(l, x), has(l, "rna") ? x : canonical_nan(l, x), biased), ~low_bits(DROPPED));
    if (!has(l, "satfinite")) return cut;
    return choose(l, compares(l, op1(l, IR_fabs, cut), EQUAL, INFINITY), op_imm(l, IR_sub, cut, 1U << DROPPED), cut);
}

IrInst *float_to_byte(Lowering *l, IrInst *x, PtxType type) {
    int fraction = type == PTX_e4m3 ? 3 : 2, bias = type == PTX_e4m3 ? 7 : 15;
    IrInst *magnitude = at_most(l, op1(l, IR_fabs, x), type == PTX_e4m3 ? 448 : 57344);
    IrInst *rounded = op_imm(l, IR_shr_u, bias_for_rounding(l, magnitude, 23 - fraction, IR_TO_NEAREST), 23 - fraction);
    IrInst *normal = op_imm(l, IR_sub, rounded, (127 - bias) << fraction);
    /* Adding a number whose last place is the smallest denormal leaves the denormal's bits at the bottom. */
    IrInst *denormal = op_float(l, IR_fadd, magnitude, ldexp(1, 24 - bias - fraction));
    IrInst *bits = choose(l, compares(l, magnitude, LESS, ldexp(1, 1 - bias)), denormal, normal);
    bits = op2(l, IR_or, bits, op_imm(l, IR_shr_u, sign_of(l, x), 24));
    return unsigned_as(l, IR_I8, choose(l, is_nan(l, x), i32(l, 0x7f), bits));
}

IrInst *float_from_byte(Lowering *l, IrInst *byte, PtxType type) {
    IrInst *half = with_part(l, NULL, IR_I16, byte, 8);
    if (type == PTX_e5m2) return float_as(l, IR_I32, half);
    IrInst *scaled = float_as(l, IR_I32, op_imm(l, IR_and, op_imm(l, IR_shr_s, half, 1), 0xbfff));
    return choose(l, op_imm(l, IR_eq, op_imm(l, IR_and, byte, 0x7f), 0x7f), canonical_nan(l, scaled),
                  op_float(l, IR_fmul, scaled, 256));
}

Floats float_unpack(Lowering *l, IrInst *bits, PtxType type, bool ftz) {
    PtxType element = float_element_type(type);
    Floats values = {.count = element == type ? 1 : 2};
    for (uint32_t i = 0; i < values.count; i++) {
        IrInst *x = part_of(l, bits, i * ptx_type_bits(element), ir_type_of(element));
        if (ftz && element != PTX_f64) x = float_flush(l, x, element);
        values.items[i] = x->type == IR_I8    ? float_from_byte(l, x, element)
                          : x->type == IR_I16 ? float_from_half(l, x, element)
                                              : x;
    }
    return values;
}

IrInst *float_pack(Lowering *l, Floats values, PtxType type) {
    PtxType element = float_element_type(type);
    IrInst *bits = NULL;
    for (uint32_t i = 0; i < values.count; i++) {
        IrInst *x = values.items[i];
        if (element == PTX_f16 && has(l, "ftz"))
            x = choose(l, compares(l, op1(l, IR_fabs, x), LESS, ROUNDS_TO_NORMAL_F16), sign_of(l, x), x);
        if (ptx_type_in(type, T_HALVES)) x = float_to_half(l, x, element, IR_TO_NEAREST);
        bits = with_part(l, bits, ir_type_of(type), x, i * ptx_type_bits(element));
    }
    return bits;
}

Floats float_sources(Lowering *l, uint32_t index, PtxType type, bool ftz) {
    const PtxOperand *operand = lower_operand(l, index);
    return float_unpack(l, lower_read(l, operand, type), type,
                        ftz && !(type == PTX_f32 && lower_facts(l, operand) & FACT_NOT_DENORMAL));
}

IrInst *float_limit(Lowering *l, IrInst *x) {
    IrInst *zero = number(l, x, 0);
    if (has(l, "relu")) return choose(l, compares(l, x, GREATER | UNORDERED, 0), x, zero);
    if (!has(l, "sat")) return x;
    if (type_at(l, 0) == PTX_f32) l->facts |= FACT_UNIT_INTERVAL;
    return at_most(l, choose(l, compares(l, x, GREATER, 0), x, zero), 1);
}

void float_results(Lowering *l, Floats values, PtxType type) {
    for (uint32_t i = 0; i < values.count; i++) values.items[i] = float_limit(l, values.items[i]);

    if (type == PTX_f32 && has(l, "ftz")) l->facts |= FACT_NOT_DENORMAL;
    result(l, float_pack(l, values, type));
}
