// f16, bf16, their pairs, tf32 and fp8: arithmetic, comparison and conversion.
#include "../harness/sheet.h"

#include <math.h>

#define HALF(form, op)                                                                                                 \
    form(x, op ".f16");                                                                                                \
    form(xx, op ".f16x2")
#define BRAIN(form, op)                                                                                                \
    form(y, op ".bf16");                                                                                               \
    form(yy, op ".bf16x2")
#define BOTH(form, op)                                                                                                 \
    HALF(form, op);                                                                                                    \
    BRAIN(form, op)

SHEET(arithmetic) {
#define ARITHMETIC(form, op)                                                                                           \
    BOTH(form, op ".rn");                                                                                              \
    HALF(form, op ".rn.ftz");                                                                                          \
    HALF(form, op ".rn.sat")
    ARITHMETIC(BINARY, "add");
    ARITHMETIC(BINARY, "sub");
    ARITHMETIC(BINARY, "mul");
    ARITHMETIC(TERNARY, "fma");
    BOTH(BINARY, "add");
    BOTH(TERNARY, "fma.rn.relu");
    BOTH(UNARY, "neg");
    BOTH(UNARY, "abs");
    HALF(UNARY, "abs.ftz");
    BOTH(BINARY, "min");
    BOTH(BINARY, "max");
    HALF(BINARY, "min.ftz");
    BOTH(BINARY, "max.NaN");
    BOTH(BINARY, "min.xorsign.abs");
}

SHEET(comparison) {
#define COMPARE(op)                                                                                                    \
    TEST("setp." op ".f16", "x0, x1");                                                                                 \
    TEST("setp." op ".bf16", "y0, y1");                                                                                \
    TEST_PAIR("setp." op ".f16x2", "xx0, xx1");                                                                        \
    TEST_PAIR("setp." op ".bf16x2", "yy0, yy1")
    COMPARE("eq");
    COMPARE("lt");
    COMPARE("geu");
    COMPARE("nan");
    TEST("setp.gt.ftz.f16", "x0, x1");
    TEST_PAIR("setp.le.and.f16x2", "xx0, xx1, p0");
    BINARY(x, "set.lt.f16.f16");
    BINARY(xx, "set.neu.f16x2.f16x2");
    BINARY(yy, "set.ge.bf16x2.bf16x2");
    FORM(r, "set.gt.u32.f16x2", "xx0, xx1");
    FORM(r, "set.ltu.u32.bf16x2", "yy0, yy1");
    FORM(r, "set.eq.s32.f16", "x0, x1");
    FORM(h, "set.le.u16.bf16", "y0, y1");
    FORM(x, "set.lt.f16.f32", "f0, f1");
    FORM(y, "set.lt.bf16.s32", "r0, r1");
}

SHEET(conversion) {
#define NARROW(op)                                                                                                     \
    FORM(x, op ".f16.f32", "f0");                                                                                      \
    FORM(y, op ".bf16.f32", "f0")
#define NARROW_PAIR(op)                                                                                                \
    NARROW(op);                                                                                                        \
    FORM(xx, op ".f16x2.f32", "f0, f1");                                                                               \
    FORM(yy, op ".bf16x2.f32", "f0, f1")
#define FROM(op, type, source)                                                                                         \
    FORM(x, op ".f16" type, source);                                                                                   \
    FORM(y, op ".bf16" type, source)
#define ROUNDED(op)                                                                                                    \
    FROM(op, ".f64", "d0");                                                                                            \
    FROM(op, ".s32", "r0");                                                                                            \
    FROM(op, ".u64", "l0");                                                                                            \
    FROM(op, ".u16", "h0")
#define TO(family, op)                                                                                                 \
    FORM(family, op ".f16", "x0");                                                                                     \
    FORM(family, op ".bf16", "y0")
#define TO_INTEGERS(op)                                                                                                \
    TO(h, op ".s16");                                                                                                  \
    TO(r, op ".s32");                                                                                                  \
    TO(r, op ".u32");                                                                                                  \
    TO(l, op ".s64");                                                                                                  \
    UNARY(x, op ".f16.f16");                                                                                           \
    UNARY(y, op ".bf16.bf16")
    NARROW_PAIR("cvt.rn");
    NARROW_PAIR("cvt.rz");
    NARROW("cvt.rm");
    NARROW("cvt.rp");
    NARROW_PAIR("cvt.rn.relu");
    NARROW_PAIR("cvt.rn.satfinite");
    FORM(x, "cvt.rn.sat.f16.f32", "f0");
    FORM(x, "cvt.rp.ftz.f16.f32", "f0");
    ROUNDED("cvt.rn");
    ROUNDED("cvt.rz");
    ROUNDED("cvt.rm");
    ROUNDED("cvt.rp");
    TO(f, "cvt.f32");
    TO(d, "cvt.f64");
    TO_INTEGERS("cvt.rni");
    TO_INTEGERS("cvt.rzi");
    TO_INTEGERS("cvt.rmi");
    TO_INTEGERS("cvt.rpi");
    FORM(h, "cvt.rzi.u8.f16", "x0");
    FORM(x, "cvt.rn.f16.bf16", "y0");
    FORM(y, "cvt.rn.bf16.f16", "x0");
    FORM(f, "cvt.rna.tf32.f32", "f0");
    FORM(f, "cvt.rna.satfinite.tf32.f32", "f0");
    FORM(f, "cvt.rn.tf32.f32", "f0");
    FORM(f, "cvt.rz.relu.tf32.f32", "f0");
    // Widening again leaves the payload of an fp8 NaN out of the comparison.
#define THROUGH_FP8(modifiers, type, from, sources)                                                                    \
    SEQUENCE(xx, "cvt.rn.satfinite" modifiers type from " h, " sources "; cvt.rn.f16x2" type " xx, h")
#define FP8(type)                                                                                                      \
    FORM(xx, "cvt.rn.f16x2" type, "h0");                                                                               \
    FORM(xx, "cvt.rn.relu.f16x2" type, "h0");                                                                          \
    THROUGH_FP8("", type, ".f32", "f0, f1");                                                                           \
    THROUGH_FP8(".relu", type, ".f32", "f0, f1");                                                                      \
    THROUGH_FP8("", type, ".f16x2", "xx0")
    FP8(".e4m3x2");
    FP8(".e5m2x2");
}

inline double widened(const Family &family, uint64_t bits) {
    int bias = low_mask(family.exponent_bits - 1), exponent = bits >> family.fraction_bits & (2 * bias + 1);
    double fraction = ldexp(bits & low_mask(family.fraction_bits), -family.fraction_bits);
    double size = exponent == 2 * bias + 1 ? (fraction ? NAN : INFINITY)
                  : exponent               ? ldexp(1 + fraction, exponent - bias)
                                           : ldexp(fraction, 1 - bias);
    return bits & 0x8000 ? -size : size;
}

// Within two units in the last place, in each element. A denormal result may be flushed.
template <FamilyId id, double function(double)> static bool close(int row, uint64_t bits) {
    const Family &family = families[id];
    double smallest = widened(family, 1 << family.fraction_bits), largest = 4 / smallest;
    for (int shift = 0; shift < family.width; shift += 16) {
        double exact = function(widened(family, operand(id, 0, row) >> shift)), result = widened(family, bits >> shift);
        bool good = isnan(exact) ? isnan(result)
                    : isinf(result)
                        ? exact > 0.99 * largest
                        : fabs(result - exact) <= fmax(ldexp(fabs(exact), 1 - family.fraction_bits), smallest);
        if (!good) return false;
    }
    return true;
}

SHEET(approximations) {
#define TANH(family, op) JUDGED(family, op " " #family ", " #family "0", close<FAMILY_##family, tanh>)
#define EX2(family, op) JUDGED(family, op " " #family ", " #family "0", close<FAMILY_##family, exp2>)
    BOTH(TANH, "tanh.approx");
    HALF(EX2, "ex2.approx");
    BRAIN(EX2, "ex2.approx.ftz");
}

__device__ uint64_t cells[OPERAND_ROWS];

SHEET(atomics) {
#ifdef __CUDA_ARCH__
    asm volatile(".reg .b64 cell; mov.b64 cell, %0;" ::"l"(&cells[blockIdx.x * ROWS_PER_BLOCK + threadIdx.x]));
#endif
#define ATOM(v, width, op)                                                                                             \
    SEQUENCE(v, "st.b" width " [cell], " #v "0; " op " " #v ", [cell], " #v "1; ld.volatile.b" width " " #v ", "       \
                "[cell]")
    ATOM(x, "16", "atom.add.noftz.f16");
    ATOM(y, "16", "atom.add.noftz.bf16");
    ATOM(xx, "32", "atom.add.noftz.f16x2");
    ATOM(yy, "32", "atom.add.noftz.bf16x2");
}
