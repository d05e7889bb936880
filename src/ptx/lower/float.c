/* Exactly rounded floating-point arithmetic. */
#include "ptx/lower/floats.h"

#include <string.h>

static float value_of(const IrInst *constant) {
    float value;
    memcpy(&value, &(uint32_t){constant->imm}, sizeof value);
    return value;
}

/* x * y + z rounded down, for x in [0, 1] and a z that dwarfs y: how expf finds the floor of a product. */
static IrInst *floor_of_fraction(Lowering *l, IrInst *const operands[3]) {
    IrInst *x = operands[0], *y = operands[1], *z = operands[2];
    if (!(lower_facts(l, lower_operand(l, 1)) & FACT_UNIT_INTERVAL) || type_at(l, 0) != PTX_f32) return NULL;
    if (y->op != IR_const || z->op != IR_const) return NULL;
    if (!(value_of(z) >= 1 && value_of(z) <= 0x1p100F && fabsf(value_of(y)) <= value_of(z) / 2)) return NULL;
    return ir_ternary(&l->b, IR_fma_down, x, y, z);
}

/* Adding zero is how compilers flush a value, and an optimiser that knows nothing of the mode would drop it. */
static bool may_be_identity(Lowering *l, IrOp op) {
    for (uint32_t i = 1; op != IR_fma && i <= 2; i++) {
        const IrInst *operand = source(l, i);
        if (operand->op == IR_const && fabsf(value_of(operand)) == (op == IR_fmul ? 1.0F : 0.0F)) return true;
    }
    return false;
}

void lower_float_arithmetic(Lowering *l) {
    PtxType type = type_at(l, 0);
    IrOp op = variant(l);
    if (type_at(l, 1)) refuse(l); /* mixed precision */
    bool ftz = type != PTX_f64 && has(l, "ftz") && (float_flushes_by_hand(l) || may_be_identity(l, op));
    IrRounding rounding;
    bool may_contract = !float_take_rounding(l, &rounding) && op != IR_fma && !ftz;
    Floats x = float_sources(l, 1, type, ftz), y = float_sources(l, 2, type, ftz);
    Floats z = op == IR_fma ? float_sources(l, 3, type, ftz) : (Floats){0};
    for (uint32_t i = 0; i < x.count; i++) {
        IrInst *operands[] = {x.items[i], y.items[i], z.items[i]};
        IrInst *value = z.count && rounding == IR_DOWN ? floor_of_fraction(l, operands) : NULL;
        x.items[i] = value ? value : (ftz ? float_operate_flushing : float_operate)(l, op, rounding, operands);
        if (may_contract) x.items[i]->flags |= IR_CONTRACT;
    }
    float_results(l, x, type);
}

/* Binary32 holds enough bits that rounding twice is harmless, except in an fma. There the product is exact (for bf16
 * only in binary64, because of its range), and rounding the sum to odd keeps what the second rounding needs. */
void lower_half_arithmetic(Lowering *l) {
    PtxType type = type_at(l, 0);
    IrOp op = variant(l);
    bool ftz = has(l, "ftz");
    has(l, "rn");
    Floats x = float_sources(l, 1, type, ftz), y = float_sources(l, 2, type, ftz);
    Floats z = op == IR_fma ? float_sources(l, 3, type, ftz) : x;
    IrType exact = float_element_type(type) == PTX_f16 ? IR_I32 : IR_I64;
    for (uint32_t i = 0; i < x.count; i++) {
        if (op != IR_fma) {
            x.items[i] = op2(l, op, x.items[i], y.items[i]);
            continue;
        }
        IrInst *product = op2(l, IR_fmul, float_as(l, exact, x.items[i]), float_as(l, exact, y.items[i]));
        x.items[i] = float_round_to_odd(l, float_exact_sum(l, product, float_as(l, exact, z.items[i])));
    }
    float_results(l, x, type);
}

void lower_float_sign(Lowering *l) {
    bool ftz = has(l, "ftz");
    Floats x = float_sources(l, 1, type_at(l, 0), ftz);
    for (uint32_t i = 0; i < x.count; i++) x.items[i] = op1(l, variant(l), x.items[i]);
    float_results(l, x, type_at(l, 0));
}

static IrInst *extreme(Lowering *l, IrInst *x, IrInst *y) {
    IrInst *sign = has(l, "xorsign") ? sign_of(l, op2(l, IR_xor, x, y)) : NULL;
    if (has(l, "abs")) {
        x = op1(l, IR_fabs, x);
        y = op1(l, IR_fabs, y);
    }
    IrInst *value = op2(l, variant(l), x, y);
    if (sign) value = op2(l, IR_or, value, sign);
    return has(l, "NaN") ? choose(l, ir_fcompare(&l->b, UNORDERED, x, y), canonical_nan(l, x), value) : value;
}

void lower_float_extreme(Lowering *l) {
    bool ftz = has(l, "ftz");
    Floats x = float_sources(l, 1, type_at(l, 0), ftz);
    for (uint32_t operand = 2; operand < operand_count(l); operand++) {
        Floats y = float_sources(l, operand, type_at(l, 0), ftz);
        for (uint32_t i = 0; i < x.count; i++) x.items[i] = extreme(l, x.items[i], y.items[i]);
    }
    float_results(l, x, type_at(l, 0));
}

void lower_copysign(Lowering *l) { result(l, op2(l, IR_or, sign_of(l, source(l, 1)), op1(l, IR_fabs, source(l, 2)))); }

/* PTX counts zero as normal. */
void lower_testp(Lowering *l) {
    IrInst *x = op1(l, IR_fabs, source(l, 1));
    IrInst *finite = compares(l, x, LESS, INFINITY);
    IrInst *subnormal =
        op_imm(l, IR_lt_u, op_imm(l, IR_sub, x, 1), low_bits(x->type == IR_I32 ? FLT_MANT_DIG - 1 : DBL_MANT_DIG - 1));
    if (has(l, "finite"))
        result(l, finite);
    else if (has(l, "infinite"))
        result(l, compares(l, x, EQUAL, INFINITY));
    else if (has(l, "number"))
        result(l, invert(l, is_nan(l, x)));
    else if (has(l, "notanumber"))
        result(l, is_nan(l, x));
    else if (has(l, "normal"))
        result(l, op2(l, IR_and, finite, invert(l, subnormal)));
    else if (has(l, "subnormal"))
        result(l, subnormal);
    else
        refuse(l);
}
