/* .ftz. Flushing by hand costs several operations an instruction, so a kernel in which every instruction either
 * flushes or cannot tell (as under --use_fast_math) runs with the processor set to flush instead. */
#include "ptx/lower/floats.h"

#include <string.h>

static bool names(const PtxForm *form, const char *modifier) {
    for (uint32_t i = 0; i < form->modifier_count; i++)
        if (!strcmp(form->modifiers[i], modifier)) return true;
    return false;
}

/* Narrowing to nearest is done on bits or gives zero anyway, and widening is exact on bits. */
static bool conversion_can_tell(const PtxForm *form) {
    PtxType to = form->types[0], from = form->types[1];
    if (ptx_type_in(from, T_INTS | T_BYTES)) return false;
    bool changes_format = from != to && from != PTX_f64 && !ptx_type_in(to, T_INTS | T_BYTES | T(f64));
    return !changes_format || names(form, "rm") || names(form, "rp") || names(form, "sat") || names(form, "relu");
}

static bool can_tell(const PtxForm *form) {
    static void (*const move_bits[])(Lowering *) = {lower_mov,        lower_ld,         lower_st,       lower_selp,
                                                    lower_copysign,   lower_float_sign, lower_st_async, lower_wmma_load,
                                                    lower_wmma_store, lower_tex,        lower_tld4};
    void (*lower)(Lowering *) = form->opcode->lower;
    uint64_t types = 0; /* f16 widens to normal numbers */
    for (uint32_t i = 0; i < form->type_count; i++) types |= UINT64_C(1) << form->types[i];
    if (!(types & (T_FLOATS | T(f32x2) | T(bf16) | T(bf16x2)))) return false;
    for (size_t i = 0; i < COUNT_OF(move_bits); i++)
        if (lower == move_bits[i]) return false;
    if (lower == lower_cvt) return conversion_can_tell(form);
    if (lower == lower_mma) return types & T(f64); /* otherwise PTX leaves denormals unspecified */
    if (lower == lower_atomic) return types != T(f32) || !names(form, "global");
    return lower != lower_approximation || form->opcode->variant != APPROXIMATE_TANH;
}

unsigned ptx_denormals(const PtxForm *form) {
    if (!names(form, "ftz")) return can_tell(form) ? DENORMALS_KEPT : 0;
    /* Directed rounding needs remainders, which may be denormal. */
    if (names(form, "rm") || names(form, "rp") || names(form, "rz")) return DENORMALS_KEPT;
    return form->opcode->lower == lower_float_arithmetic ? DENORMALS_FLUSHED : 0;
}

bool float_flushes_by_hand(Lowering *l) { return has(l, "ftz") && l->reach->denormals != DENORMALS_FLUSHED; }

IrInst *float_flush(Lowering *l, IrInst *x, PtxType type) {
    uint64_t exponent = type == PTX_f16    ? 0x7c00
                        : type == PTX_bf16 ? 0x7f80
                        : type == PTX_f32  ? 0x7f800000
                                           : 0x7ff0000000000000;
    return choose(l, op_imm(l, IR_eq, op_imm(l, IR_and, x, exponent), 0), sign_of(l, x), x);
}

/* A result is flushed if it is too small when rounded to all 24 bits, though as a denormal it might round up to a
 * normal number. Twice the result tells. */
IrInst *float_operate_flushing(Lowering *l, IrOp op, IrRounding rounding, IrInst *const operands[3]) {
    IrInst *value = float_operate(l, op, rounding, operands);
    if (op != IR_fmul && op != IR_fma && op != IR_fdiv) return float_flush(l, value, PTX_f32);
    IrInst *x = operands[0], *z = operands[2];
    IrInst *twice = float_operate(l, op, rounding,
                                  (IrInst *[]){op2(l, IR_fadd, x, x), operands[1], z ? op2(l, IR_fadd, z, z) : NULL});
    return choose(l, compares(l, op1(l, IR_fabs, twice), LESS, 2 * FLT_MIN), sign_of(l, value), value);
}
