// cvt between the integer types, f32 and f64.
#include "../harness/sheet.h"

#define FROM_INTEGERS(family, op)                                                                                      \
    FORM(family, op ".s8", "h0");                                                                                      \
    FORM(family, op ".u8", "h0");                                                                                      \
    FORM(family, op ".s16", "h0");                                                                                     \
    FORM(family, op ".u16", "h0");                                                                                     \
    FROM_WIDE_INTEGERS(family, op)
#define FROM_WIDE_INTEGERS(family, op)                                                                                 \
    FORM(family, op ".s32", "r0");                                                                                     \
    FORM(family, op ".u32", "r0");                                                                                     \
    FORM(family, op ".s64", "l0");                                                                                     \
    FORM(family, op ".u64", "l0")
#define TO_INTEGERS(op, from, source)                                                                                  \
    FORM(h, op ".s8" from, source);                                                                                    \
    FORM(h, op ".u8" from, source);                                                                                    \
    FORM(h, op ".s16" from, source);                                                                                   \
    FORM(h, op ".u16" from, source);                                                                                   \
    FORM(r, op ".s32" from, source);                                                                                   \
    FORM(r, op ".u32" from, source);                                                                                   \
    FORM(l, op ".s64" from, source);                                                                                   \
    FORM(l, op ".u64" from, source)

SHEET(between_integers) {
    FROM_INTEGERS(h, "cvt.s8");
    FROM_INTEGERS(h, "cvt.u8");
    FROM_INTEGERS(h, "cvt.s16");
    FROM_INTEGERS(h, "cvt.u16");
    FROM_INTEGERS(r, "cvt.s32");
    FROM_INTEGERS(r, "cvt.u32");
    FROM_INTEGERS(l, "cvt.s64");
    FROM_INTEGERS(l, "cvt.u64");
    FROM_WIDE_INTEGERS(h, "cvt.sat.s8");
    FROM_WIDE_INTEGERS(h, "cvt.sat.u8");
    FROM_WIDE_INTEGERS(h, "cvt.sat.s16");
    FROM_WIDE_INTEGERS(h, "cvt.sat.u16");
    FORM(h, "cvt.sat.u8.s8", "h0");
    FORM(h, "cvt.sat.s8.u16", "h0");
    FORM(r, "cvt.sat.u32.s16", "h0");
    FORM(r, "cvt.sat.s32.u32", "r0");
    FORM(r, "cvt.sat.u32.s32", "r0");
    FORM(r, "cvt.sat.s32.s64", "l0");
    FORM(r, "cvt.sat.u32.s64", "l0");
    FORM(r, "cvt.sat.s32.u64", "l0");
    FORM(l, "cvt.sat.u64.s32", "r0");
    FORM(l, "cvt.sat.s64.u64", "l0");
    FORM(l, "cvt.sat.u64.s64", "l0");
    // Registers wider than the instruction's types: sources are cut, and results extended by their own sign.
    FORM(r, "cvt.s32.s8", "r0");
    FORM(r, "cvt.s8.u32", "r0");
    FORM(r, "cvt.u16.s32", "r0");
    FORM(l, "cvt.s16.u32", "l0");
    FORM(l, "cvt.s64.s32", "l0");
    BINARY(r, "cvt.pack.sat.s16.s32");
    BINARY(r, "cvt.pack.sat.u16.s32");
    TERNARY(r, "cvt.pack.sat.s8.s32.b32");
    TERNARY(r, "cvt.pack.sat.u8.s32.b32");
    TERNARY(r, "cvt.pack.sat.s4.s32.b32");
    TERNARY(r, "cvt.pack.sat.u2.s32.b32");
}

SHEET(integer_to_float) {
    FROM_INTEGERS(f, "cvt.rn.f32");
    FROM_WIDE_INTEGERS(f, "cvt.rz.f32");
    FROM_WIDE_INTEGERS(f, "cvt.rm.f32");
    FROM_WIDE_INTEGERS(f, "cvt.rp.f32");
    FROM_INTEGERS(d, "cvt.rn.f64");
    FROM_WIDE_INTEGERS(d, "cvt.rz.f64");
    FROM_WIDE_INTEGERS(d, "cvt.rm.f64");
    FROM_WIDE_INTEGERS(d, "cvt.rp.f64");
    FORM(f, "cvt.rn.sat.f32.s32", "r0");
    FORM(f, "cvt.rn.ftz.f32.u32", "r0");
}

SHEET(float_to_integer) {
#define FROM_FLOATS(op)                                                                                                \
    TO_INTEGERS(op, ".f32", "f0");                                                                                     \
    TO_INTEGERS(op, ".f64", "d0")
    FROM_FLOATS("cvt.rni");
    FROM_FLOATS("cvt.rzi");
    FROM_FLOATS("cvt.rmi");
    FROM_FLOATS("cvt.rpi");
    FORM(r, "cvt.rmi.ftz.s32.f32", "f0");
    FORM(r, "cvt.rpi.ftz.u32.f32", "f0");
    FORM(l, "cvt.rpi.ftz.s64.f32", "f0");
    FORM(r, "cvt.rzi.sat.s32.f32", "f0");
    FORM(r, "cvt.rni.sat.u8.f32", "f0");
    FORM(r, "cvt.rzi.s8.f32", "f0");
}

SHEET(between_floats) {
#define TO_INTEGRAL(op)                                                                                                \
    UNARY(f, op ".f32.f32");                                                                                           \
    UNARY(f, op ".ftz.f32.f32");                                                                                       \
    UNARY(d, op ".f64.f64")
    TO_INTEGRAL("cvt.rni");
    TO_INTEGRAL("cvt.rzi");
    TO_INTEGRAL("cvt.rmi");
    TO_INTEGRAL("cvt.rpi");
#define NARROW(op)                                                                                                     \
    FORM(f, op ".f32.f64", "d0");                                                                                      \
    FORM(f, op ".ftz.f32.f64", "d0");                                                                                  \
    FORM(f, op ".sat.f32.f64", "d0")
    NARROW("cvt.rn");
    NARROW("cvt.rz");
    NARROW("cvt.rm");
    NARROW("cvt.rp");
    FORM(d, "cvt.f64.f32", "f0");
    FORM(d, "cvt.ftz.f64.f32", "f0");
    FORM(d, "cvt.sat.f64.f32", "f0");
    UNARY(f, "cvt.f32.f32");
    UNARY(f, "cvt.ftz.f32.f32");
    UNARY(f, "cvt.sat.f32.f32");
    UNARY(f, "cvt.ftz.sat.f32.f32");
    UNARY(f, "cvt.rni.sat.f32.f32");
    UNARY(d, "cvt.sat.f64.f64");
}
