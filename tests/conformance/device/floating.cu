// The f32 and f64 instructions whose results PTX defines exactly.
#include "../harness/sheet.h"

#define ROUNDINGS(form, family, op, rest)                                                                              \
    form(family, op ".rn" rest);                                                                                       \
    form(family, op ".rz" rest);                                                                                       \
    form(family, op ".rm" rest);                                                                                       \
    form(family, op ".rp" rest)
#define FLUSHING(form, op)                                                                                             \
    ROUNDINGS(form, f, op, ".f32");                                                                                    \
    ROUNDINGS(form, f, op, ".ftz.f32")
#define SATURATING(form, op)                                                                                           \
    FLUSHING(form, op);                                                                                                \
    ROUNDINGS(form, f, op, ".sat.f32");                                                                                \
    form(f, op ".rn.ftz.sat.f32")
#define PLAIN(form, op)                                                                                                \
    form(f, op ".f32");                                                                                                \
    form(f, op ".ftz.f32");                                                                                            \
    form(d, op ".f64")

SHEET(single_precision) {
    SATURATING(BINARY, "add");
    SATURATING(BINARY, "sub");
    SATURATING(BINARY, "mul");
    SATURATING(TERNARY, "fma");
    ROUNDINGS(TERNARY, f, "mad", ".f32");
    FLUSHING(BINARY, "div");
    FLUSHING(UNARY, "rcp");
    FLUSHING(UNARY, "sqrt");
}

SHEET(double_precision) {
    ROUNDINGS(BINARY, d, "add", ".f64");
    ROUNDINGS(BINARY, d, "sub", ".f64");
    ROUNDINGS(BINARY, d, "mul", ".f64");
    ROUNDINGS(TERNARY, d, "fma", ".f64");
    TERNARY(d, "mad.rn.f64");
    ROUNDINGS(BINARY, d, "div", ".f64");
    ROUNDINGS(UNARY, d, "rcp", ".f64");
    ROUNDINGS(UNARY, d, "sqrt", ".f64");
}

SHEET(without_rounding_modifier) {
    PLAIN(BINARY, "add");
    PLAIN(BINARY, "sub");
    PLAIN(BINARY, "mul");
    BINARY(f, "add.sat.f32");
    PLAIN(UNARY, "abs");
    PLAIN(UNARY, "neg");
    PLAIN(BINARY, "min");
    PLAIN(BINARY, "max");
    BINARY(f, "min.NaN.f32");
    BINARY(f, "max.ftz.NaN.f32");
    BINARY(f, "min.xorsign.abs.f32");
    BINARY(f, "max.xorsign.abs.f32");
    BINARY(f, "max.NaN.xorsign.abs.f32");
    BINARY(f, "copysign.f32");
    BINARY(d, "copysign.f64");
    FORM(f, "add.f32", "f0, 0f3F800000");
    FORM(f, "add.f32", "f0, 0f00000000");
    FORM(f, "mul.f32", "f0, 0f00000000");
    FORM(f, "mul.f32", "f0, 1.5");
    FORM(f, "div.rn.f32", "f0, 0f40400000");
    FORM(d, "add.f64", "d0, 0dBFF0000000000001");
    FORM(d, "mul.f64", "d0, -2.5e-3");
    // A rounding modifier forbids fusing, and a move keeps every bit of a NaN.
    SEQUENCE(f, "mul.rn.f32 f, f0, f1; add.rn.f32 f, f, f2");
    SEQUENCE(d, "mul.rn.f64 d, d0, d1; add.rn.f64 d, d, d2");
    FORM(r, "mov.f32", "f0");
    FORM(r, "selp.f32", "f0, f1, p0");
    FORM(l, "selp.f64", "d0, d1, p0");
    FORM(l, "slct.f64.f32", "d0, d1, f2");
}

SHEET(comparison) {
#define COMPARE(family, op) TEST(op, #family "0, " #family "1")
#define EITHER_ORDER(op)                                                                                               \
    PLAIN(COMPARE, "setp." op);                                                                                        \
    PLAIN(COMPARE, "setp." op "u")
    EITHER_ORDER("eq");
    EITHER_ORDER("ne");
    EITHER_ORDER("lt");
    EITHER_ORDER("le");
    EITHER_ORDER("gt");
    EITHER_ORDER("ge");
    PLAIN(COMPARE, "setp.num");
    PLAIN(COMPARE, "setp.nan");
    TEST_PAIR("setp.lt.f32", "f0, f1");
    TEST_PAIR("setp.geu.and.ftz.f32", "f0, f1, !p0");
    TEST_PAIR("setp.ne.or.f64", "d0, d1, p1");
    BINARY(f, "set.lt.f32.f32");
    FORM(r, "set.gtu.ftz.u32.f32", "f0, f1");
    FORM(r, "set.le.xor.s32.f64", "d0, d1, p0");
#define CLASSIFY(class)                                                                                                \
    TEST("testp." class ".f32", "f0");                                                                                 \
    TEST("testp." class ".f64", "d0")
    CLASSIFY("finite");
    CLASSIFY("infinite");
    CLASSIFY("number");
    CLASSIFY("notanumber");
    CLASSIFY("normal");
    CLASSIFY("subnormal");
}

// Forms that are also run elsewhere, in a kernel where every one flushes, as with --use_fast_math.
SHEET(flushing_throughout) {
    BINARY(f, "add.rn.ftz.f32");
    BINARY(f, "sub.ftz.f32");
    BINARY(f, "mul.rn.ftz.f32");
    BINARY(f, "mul.rn.ftz.sat.f32");
    TERNARY(f, "fma.rn.ftz.f32");
    BINARY(f, "div.rn.ftz.f32");
    UNARY(f, "rcp.rn.ftz.f32");
    UNARY(f, "sqrt.rn.ftz.f32");
    UNARY(f, "neg.ftz.f32");
    BINARY(f, "min.ftz.f32");
    UNARY(f, "cvt.ftz.f32.f32");
    UNARY(f, "cvt.rpi.ftz.f32.f32");
    TEST("setp.eq.ftz.f32", "f0, f1");
    TEST("setp.ltu.ftz.f32", "f0, f1");
    FORM(f, "cvt.rn.ftz.f32.f64", "d0");
    FORM(d, "cvt.ftz.f64.f32", "f0");
    FORM(r, "cvt.rmi.ftz.s32.f32", "f0");
}
