// Integer, logic and bit-field instructions, in every width and with every modifier.
#include "../harness/sheet.h"

#define SIGNED(form, op)                                                                                               \
    form(h, op ".s16");                                                                                                \
    form(r, op ".s32");                                                                                                \
    form(l, op ".s64")
#define UNSIGNED(form, op)                                                                                             \
    form(h, op ".u16");                                                                                                \
    form(r, op ".u32");                                                                                                \
    form(l, op ".u64")
#define INTEGERS(form, op)                                                                                             \
    SIGNED(form, op);                                                                                                  \
    UNSIGNED(form, op)
#define BITS(form, op)                                                                                                 \
    form(h, op ".b16");                                                                                                \
    form(r, op ".b32");                                                                                                \
    form(l, op ".b64")
#define BOTH_SIGNS(family, op, width, sources)                                                                         \
    FORM(family, op ".s" width, sources);                                                                              \
    FORM(family, op ".u" width, sources)

SHEET(arithmetic) {
    INTEGERS(BINARY, "add");
    INTEGERS(BINARY, "sub");
    BINARY(r, "add.sat.s32");
    BINARY(r, "sub.sat.s32");
    INTEGERS(BINARY, "mul.lo");
    INTEGERS(BINARY, "mul.hi");
    INTEGERS(TERNARY, "mad.lo");
    INTEGERS(TERNARY, "mad.hi");
    TERNARY(r, "mad.hi.sat.s32");
    BOTH_SIGNS(r, "mul.wide", "16", "h0, h1");
    BOTH_SIGNS(l, "mul.wide", "32", "r0, r1");
    BOTH_SIGNS(r, "mad.wide", "16", "h0, h1, r2");
    BOTH_SIGNS(l, "mad.wide", "32", "r0, r1, l2");
    BOTH_SIGNS(r, "mul24.lo", "32", "r0, r1");
    BOTH_SIGNS(r, "mul24.hi", "32", "r0, r1");
    BOTH_SIGNS(r, "mad24.lo", "32", "r0, r1, r2");
    BOTH_SIGNS(r, "mad24.hi", "32", "r0, r1, r2");
    TERNARY(r, "mad24.hi.sat.s32");
    INTEGERS(TERNARY, "sad");
    SIGNED(UNARY, "abs");
    SIGNED(UNARY, "neg");
    INTEGERS(BINARY, "min");
    INTEGERS(BINARY, "max");
    BINARY(r, "min.relu.s32");
    BINARY(r, "max.relu.s32");
    BOTH_SIGNS(r, "add", "16x2", "r0, r1");
    BOTH_SIGNS(r, "min", "16x2", "r0, r1");
    BOTH_SIGNS(r, "max", "16x2", "r0, r1");
    BINARY(r, "min.relu.s16x2");
    BINARY(r, "max.relu.s16x2");
#define DOT(op)                                                                                                        \
    BOTH_SIGNS(r, op ".s32", "32", "r0, r1, r2");                                                                      \
    BOTH_SIGNS(r, op ".u32", "32", "r0, r1, r2")
    DOT("dp4a");
    DOT("dp2a.lo");
    DOT("dp2a.hi");
}

SHEET(division) {
#define BY_NONZERO(family, op, width)                                                                                  \
    SEQUENCE(family, "setp.eq.b" width " p, " #family "1, 0; selp.b" width " " #family ", 5, " #family                 \
                     "1, p; " op width " " #family ", " #family "0, " #family)
#define DIVIDE(op)                                                                                                     \
    BY_NONZERO(h, op, "16");                                                                                           \
    BY_NONZERO(r, op, "32");                                                                                           \
    BY_NONZERO(l, op, "64")
    DIVIDE("div.s");
    DIVIDE("div.u");
    DIVIDE("rem.s");
    DIVIDE("rem.u");
#define BY_CONSTANT(op, constant)                                                                                      \
    BOTH_SIGNS(r, op, "32", "r0, " constant);                                                                          \
    BOTH_SIGNS(l, op, "64", "l0, " constant)
    BY_CONSTANT("div", "7");
    BY_CONSTANT("div", "16");
    BY_CONSTANT("div", "-1");
    BY_CONSTANT("rem", "10");
    BY_CONSTANT("rem", "-8");
}

// PTX leaves the value open, but a division by zero must not fault, and programs meet the hardware's value.
SHEET(division_by_zero) {
    INTEGERS(BINARY, "div");
    INTEGERS(BINARY, "rem");
}

SHEET(carry) {
#define CARRY(v, type)                                                                                                 \
    SEQUENCE(v, "add.cc" type " " #v ", " #v "0, " #v "1");                                                            \
    SEQUENCE(v, "add.cc" type " " #v ", " #v "0, " #v "1; addc" type " " #v ", " #v "2, 0");                           \
    SEQUENCE(v, "sub.cc" type " " #v ", " #v "0, " #v "1; subc" type " " #v ", " #v "2, 0");                           \
    SEQUENCE(v, "add.cc" type " " #v ", " #v "2, " #v "2; addc.cc" type " " #v ", " #v "0, " #v "1; addc" type " " #v  \
                ", " #v ", " #v);                                                                                      \
    SEQUENCE(v, "sub.cc" type " " #v ", " #v "2, " #v "0; subc.cc" type " " #v ", " #v "0, " #v "1; subc" type " " #v  \
                ", " #v ", 0");                                                                                        \
    SEQUENCE(v, "mad.lo.cc" type " " #v ", " #v "0, " #v "1, " #v "2; madc.hi" type " " #v ", " #v "0, " #v "1, " #v); \
    SEQUENCE(v, "mad.hi.cc" type " " #v ", " #v "0, " #v "1, " #v "2; madc.lo.cc" type " " #v ", " #v "0, " #v         \
                "1, " #v "; addc" type " " #v ", " #v ", " #v);                                                        \
    SEQUENCE(v, "add.cc" type " " #v ", " #v "0, " #v "2; madc.hi.cc" type " " #v ", " #v "0, " #v "1, " #v            \
                "2; addc" type " " #v ", " #v ", " #v)
    CARRY(r, ".u32");
    CARRY(r, ".s32");
    CARRY(l, ".u64");
    CARRY(l, ".s64");
    SEQUENCE(r, "add.cc.u32 r, r0, r1; @p0 add.cc.u32 r, r2, r2; addc.u32 r, 0, 0");
}

SHEET(bit_fields) {
    BITS(BINARY, "and");
    BITS(BINARY, "or");
    BITS(BINARY, "xor");
    BITS(UNARY, "not");
    BITS(UNARY, "cnot");
#define SHIFT(family, op) FORM(family, op, #family "0, n1")
    BITS(SHIFT, "shl");
    BITS(SHIFT, "shr");
    INTEGERS(SHIFT, "shr");
    FORM(r, "shl.b32", "r0, 32");
    FORM(r, "shr.s32", "r0, 40");
    FORM(l, "shr.u64", "l0, 64");
    FORM(r, "shf.l.wrap.b32", "r0, r2, n1");
    FORM(r, "shf.r.wrap.b32", "r0, r2, n1");
    FORM(r, "shf.l.clamp.b32", "r0, r2, n1");
    FORM(r, "shf.r.clamp.b32", "r0, r2, n1");
    UNARY(r, "popc.b32");
    FORM(r, "popc.b64", "l0");
    UNARY(r, "clz.b32");
    FORM(r, "clz.b64", "l0");
    UNARY(r, "brev.b32");
    UNARY(l, "brev.b64");
    BOTH_SIGNS(r, "bfind", "32", "r0");
    BOTH_SIGNS(r, "bfind", "64", "l0");
    BOTH_SIGNS(r, "bfind.shiftamt", "32", "r0");
    BOTH_SIGNS(r, "bfind.shiftamt", "64", "l0");
    BOTH_SIGNS(r, "bfe", "32", "r2, n0, n1");
    FORM(r, "bfi.b32", "r2, r0, n0, n1");
    // The 64-bit forms are defined for positions and lengths up to 255.
#define BYTE_COUNTS "and.b32 r, n0, 255; and.b32 n, n1, 255; "
    SEQUENCE(l, BYTE_COUNTS "bfe.u64 l, l2, r, n");
    SEQUENCE(l, BYTE_COUNTS "bfe.s64 l, l2, r, n");
    SEQUENCE(l, BYTE_COUNTS "bfi.b64 l, l2, l0, r, n");
    FORM(r, "bmsk.clamp.b32", "n0, n1");
    FORM(r, "bmsk.wrap.b32", "n0, n1");
    BOTH_SIGNS(r, "szext.clamp", "32", "r0, n1");
    BOTH_SIGNS(r, "szext.wrap", "32", "r0, n1");
    SEQUENCE(r, "and.b32 r, n0, 31; rem.s32 n, r1, 9; fns.b32 r, r2, r, n");
    FORM(r, "lop3.b32", "r0, r1, r2, 0x96");
    FORM(r, "lop3.b32", "r0, r1, r2, 0xe8");
    FORM(r, "lop3.b32", "r0, r1, r2, 0x1b");
    SEQUENCE(r, "lop3.or.b32 r|p, r0, r1, r2, 0x80, p1; @p not.b32 r, r");
    SEQUENCE(r, "lop3.and.b32 r|p, r0, r1, r2, 0x40, p1; @p not.b32 r, r");
    TERNARY(r, "prmt.b32");
    FORM(r, "prmt.b32", "r0, r1, 0x5410");
    FORM(r, "prmt.b32", "r0, r1, 0x8f3c");
    TERNARY(r, "prmt.b32.f4e");
    TERNARY(r, "prmt.b32.b4e");
    TERNARY(r, "prmt.b32.rc8");
    TERNARY(r, "prmt.b32.ecl");
    TERNARY(r, "prmt.b32.ecr");
    TERNARY(r, "prmt.b32.rc16");
    FORM(r, "mov.b32", "{h0, h1}");
    FORM(l, "mov.b64", "{r0, r1}");
    FORM(l, "mov.b64", "{h0, h1, h2, h0}");
    SEQUENCE(r, "mov.b64 {_, r}, l0");
    SEQUENCE(h, "mov.b32 {h, _}, r0");
    SEQUENCE(h, "mov.b64 {_, _, h, _}, l0");
    SEQUENCE(r, ".reg .b8 b<4>; mov.b32 {b0, b1, b2, b3}, r0; mov.b32 r, {b3, b0, b2, b1}");
    SEQUENCE(l, ".reg .b128 w; mov.b128 w, {l0, l1}; mov.b128 {_, l}, w");
}

SHEET(comparison) {
#define COMPARE(family, op) TEST(op, #family "0, " #family "1")
    BITS(COMPARE, "setp.eq");
    BITS(COMPARE, "setp.ne");
    INTEGERS(COMPARE, "setp.lt");
    INTEGERS(COMPARE, "setp.le");
    INTEGERS(COMPARE, "setp.gt");
    INTEGERS(COMPARE, "setp.ge");
    COMPARE(r, "setp.lo.u32");
    COMPARE(r, "setp.ls.u32");
    COMPARE(l, "setp.hi.u64");
    COMPARE(h, "setp.hs.u16");
    TEST_PAIR("setp.lt.s32", "r0, r1");
    TEST_PAIR("setp.lt.and.s32", "r0, r1, p0");
    TEST_PAIR("setp.ge.or.u64", "l0, l1, !p0");
    TEST_PAIR("setp.ne.xor.s16", "h0, h1, p1");
    BINARY(r, "set.lt.u32.s32");
    FORM(r, "set.ge.s32.u64", "l0, l1");
    FORM(f, "set.eq.f32.b16", "h0, h1");
    FORM(r, "set.gt.and.u32.u32", "r0, r1, !p0");
    FORM(f, "set.le.xor.f32.s64", "l0, l1, p1");
    TEST("and.pred", "p0, p1");
    TEST("or.pred", "p0, p1");
    TEST("xor.pred", "p0, p1");
    TEST("not.pred", "p0");
    TEST("mov.pred", "p1");
    TEST("mov.pred", "1");
#define SELECT(family, op) FORM(family, op, #family "0, " #family "1, p0")
    BITS(SELECT, "selp");
    FORM(h, "slct.b16.s32", "h0, h1, r2");
    FORM(l, "slct.u64.s32", "l0, l1, r2");
    FORM(r, "slct.s32.f32", "r0, r1, f2");
    FORM(r, "slct.ftz.b32.f32", "r0, r1, f2");
    SEQUENCE(r, "mov.b32 r, r0; @p0 add.s32 r, r, r1; @!p1 xor.b32 r, r, r2");
}

SHEET(video) {
    BINARY(r, "vadd.s32.s32.s32.sat");
    FORM(r, "vsub.u32.u32.s32.sat", "r0.b1, r1.h1");
    TERNARY(r, "vabsdiff.u32.u32.u32.add");
    TERNARY(r, "vmin.s32.s32.s32.max");
    TERNARY(r, "vmax.u32.u32.u32.min");
    FORM(r, "vshl.u32.u32.u32.clamp", "r0, n1");
    FORM(r, "vshr.s32.s32.u32.wrap.add", "r0, n1, r2");
    FORM(r, "vmad.s32.s32.s32.sat", "r0.h0, r1.h1, r2");
    FORM(r, "vmad.u32.u32.u32.shr7", "r0.b0, r1.b3, r2");
    BINARY(r, "vset.s32.s32.lt");
#define PACKED(op)                                                                                                     \
    TERNARY(r, op "2.s32.s32.s32.sat");                                                                                \
    TERNARY(r, op "2.u32.u32.u32");                                                                                    \
    TERNARY(r, op "4.u32.u32.u32.sat");                                                                                \
    TERNARY(r, op "4.s32.s32.s32.add")
    PACKED("vadd");
    PACKED("vsub");
    PACKED("vavrg");
    PACKED("vabsdiff");
    PACKED("vmin");
    PACKED("vmax");
    TERNARY(r, "vabsdiff4.u32.u32.u32.add");
    TERNARY(r, "vset2.s32.s32.ge");
    TERNARY(r, "vset4.u32.u32.ne.add");
}
