/* cvt. */
#include "ptx/lower/floats.h"

#define T_INTEGERS (T_INTS | T_BYTES)
#define T_FLOAT8 (T(e4m3x2) | T(e5m2x2))

static void integer_to_integer(Lowering *l, PtxType to, PtxType from) {
    IrInst *x = source_as(l, 1, from);
    if (has(l, "sat")) {
        unsigned magnitude = ptx_type_bits(to) - ptx_is_signed(to);
        bool too_wide = magnitude < ptx_type_bits(from) - ptx_is_signed(from);
        if (ptx_is_signed(from) && (too_wide || !ptx_is_signed(to)))
            x = op_imm(l, IR_max_s, x, ptx_is_signed(to) ? ~low_bits(magnitude) : 0);
        if (too_wide) x = op_imm(l, ptx_is_signed(from) ? IR_min_s : IR_min_u, x, low_bits(magnitude));
    }
    lower_write(l, lower_operand(l, 0), ir_resize(&l->b, x, ir_type_of(to), ptx_is_signed(from)), ptx_is_signed(to));
}

static bool take_integer_rounding(Lowering *l, IrRounding *rounding) {
    *rounding = has(l, "rmi") ? IR_DOWN : has(l, "rpi") ? IR_UP : has(l, "rzi") ? IR_TOWARD_ZERO : IR_TO_NEAREST;
    return *rounding != IR_TO_NEAREST || has(l, "rni");
}

/* Always saturates. NaN gives 0, or only the top bit if either type has 64 bits. */
static void float_to_integer(Lowering *l, PtxType to, PtxType from) {
    IrRounding rounding;
    take_integer_rounding(l, &rounding);
    has(l, "sat");
    bool ftz = has(l, "ftz") && (rounding == IR_DOWN || rounding == IR_UP), is_signed = ptx_is_signed(to);
    IrInst *x = float_sources(l, 1, from, ftz).items[0];
    IrInst *whole = rounding == IR_TOWARD_ZERO ? x : ir_fround(&l->b, rounding, x);
    /* No single near the ends of 32 bits has a fraction, so the tests below need not wait for the rounding. */
    if (x->type != IR_I32 || ir_type_of(to) < IR_I32) x = whole;

    IrType type = ir_type_of(to);
    unsigned magnitude = ir_bits(type) - is_signed;
    double end = ldexp(1, (int)magnitude), lowest = is_signed ? -end : 0;
    bool low_end_is_free = is_signed && type >= IR_I32;
    IrInst *in_range =
        low_end_is_free ? whole : choose(l, compares(l, x, GREATER, lowest), whole, number(l, x, lowest));
    IrInst *value = ir_convert(&l->b, is_signed || type < IR_I32 ? IR_f2s : IR_f2u, MAX(type, IR_I32), in_range);
    value = choose(l, compares(l, x, GREATER | EQUAL, end), like(l, value, low_bits(magnitude)), value);
    bool nan_gives_top_bit = from == PTX_f64 || type == IR_I64;
    if (nan_gives_top_bit != is_signed) /* otherwise it has become the lowest value, which is right */
        value = choose(l, is_nan(l, x), like(l, value, nan_gives_top_bit ? sign_bit(type) : 0), value);
    lower_write(l, lower_operand(l, 0), unsigned_as(l, type, value), is_signed);
}

/* Rounds to any one floating-point type, and returns its bits. */
static IrInst *round_to(Lowering *l, Real x, PtxType to, IrRounding rounding) {
    if (ptx_type_in(to, T_FLOATS)) return float_limit(l, float_round(l, x, ir_type_of(to), rounding));
    IrInst *single = float_limit(l, float_round_to_odd(l, x));
    if (to == PTX_tf32) return float_to_tf32(l, single, rounding);
    bool finite = has(l, "satfinite");
    if (to == PTX_e4m3 || to == PTX_e5m2) return float_to_byte(l, single, to);
    if (finite) {
        double largest = to == PTX_f16 ? 0x1.ffcp15 : 0x1.fep127;
        single = at_most(l, at_least(l, single, -largest), largest);
    }
    return float_to_half(l, single, to, rounding);
}

static void integer_to_float(Lowering *l, PtxType to, PtxType from) {
    IrRounding rounding;
    float_take_rounding(l, &rounding);
    has(l, "ftz");
    IrInst *x = source_as(l, 1, from);
    IrOp op = ptx_is_signed(from) || x->type < IR_I32 ? IR_s2f : IR_u2f;
    bool short_source = x->type < IR_I32;
    if (short_source) x = ir_resize(&l->b, x, IR_I32, ptx_is_signed(from));

    /* An integer that binary32 must round is beyond the range of f16, so that rounds only once. */
    Real real = {0};
    if (short_source || (rounding == IR_TO_NEAREST && to != PTX_bf16)) {
        real.nearest = ir_convert(&l->b, op, to == PTX_f64 ? IR_I64 : IR_I32, x);
    } else if (x->type == IR_I32) {
        real.nearest = ir_convert(&l->b, op, IR_I64, x);
    } else {
        IrInst *upper = op_float(l, IR_fmul, ir_convert(&l->b, op, IR_I64, part_of(l, x, 32, IR_I32)), 0x1p32);
        real = float_exact_sum(l, upper, ir_convert(&l->b, IR_u2f, IR_I64, part_of(l, x, 0, IR_I32)));
    }
    result(l, round_to(l, real, to, rounding));
}

/* Two scalar sources make a pair, the first one its upper half. .ftz concerns binary32 alone, and on an H100 not on
 * the way to f16. */
static void float_to_float(Lowering *l, PtxType to, PtxType from) {
    IrRounding rounding, to_integer;
    float_take_rounding(l, &rounding);
    bool integral = take_integer_rounding(l, &to_integer), ftz = has(l, "ftz");
    PtxType element = float_element_type(to);
    Floats x = float_sources(l, 1, from, ftz && from == PTX_f32 && element != PTX_f16);
    if (element != to && x.count == 1) x = (Floats){2, {float_sources(l, 2, from, ftz).items[0], x.items[0]}};
    if (element == to && x.count != 1) lower_fail(l, "a pair converts only to a pair");

    IrInst *bits = NULL;
    for (uint32_t i = 0; i < x.count; i++) {
        IrInst *value = integral ? ir_fround(&l->b, to_integer, x.items[i]) : x.items[i];
        value = round_to(l, (Real){to == PTX_f64 ? float_as(l, IR_I64, value) : value, NULL}, element, rounding);
        if (ftz && to == PTX_f32 && from != PTX_f32) value = float_flush(l, value, PTX_f32);
        bits = with_part(l, bits, ir_type_of(to), value, i * ptx_type_bits(element));
    }
    if (to == PTX_f32 && (ftz || integral || from == PTX_f16)) l->facts |= FACT_NOT_DENORMAL;
    result(l, bits);
}

void lower_cvt(Lowering *l) {
    PtxType to = type_at(l, 0), from = type_at(l, 1);
    uint64_t singles = T_FLOATS | T(f16) | T(bf16);
    if (ptx_type_in(to, T_INTEGERS) && ptx_type_in(from, T_INTEGERS))
        integer_to_integer(l, to, from);
    else if (ptx_type_in(to, T_INTEGERS) && ptx_type_in(from, singles))
        float_to_integer(l, to, from);
    else if (ptx_type_in(to, singles) && ptx_type_in(from, T_INTEGERS))
        integer_to_float(l, to, from);
    else if (!ptx_type_in(to, T_INTEGERS) && ptx_type_in(from, T_FLOATS | T_HALVES | T_FLOAT8))
        float_to_float(l, to, from);
    else
        refuse(l);
}

void lower_cvt_pack(Lowering *l) {
    PtxType type = type_at(l, 0);
    unsigned bits = ptx_type_bits(type);
    if (!has(l, "sat") || bits > 16) {
        refuse(l);
        return;
    }
    IrInst *packed = bits < 16 ? op_imm(l, IR_shl, source_as(l, 3, PTX_b32), 2 * bits) : NULL;
    for (unsigned i = 0; i < 2; i++) {
        IrInst *part = clamp_to(l, source_as(l, 2 - i, PTX_s32), bits, ptx_is_signed(type));
        packed = with_part(l, packed, IR_I32, field_of(l, part, 0, bits, false), i * bits);
    }
    result(l, packed);
}
