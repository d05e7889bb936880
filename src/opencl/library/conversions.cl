/* Forms that libclc gets wrong on this target: a NaN under saturation, directed rounding to a denormal half, and a
 * saturated 64-bit sum whose product alone is out of range. Version 19 also rounds large integers wrongly, and has no
 * mad_hi. */
#include "opencl/library/library.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define VECTOR_CONVERSION(type, n, first, rest, first_n, rest_n, from, suffix)                                         \
    BUILTIN type##n convert_##type##n##suffix(from##n x) {                                                             \
        return (type##n)(convert_##type##first_n##suffix(x.first), convert_##type##rest_n##suffix(x.rest));            \
    }

#define SATURATED(type, least, most, from, suffix, rounding)                                                           \
    BUILTIN type convert_##type##suffix(from x) {                                                                      \
        x = __builtin_elementwise_##rounding(x);                                                                       \
        return x >= (from)most ? most : x <= (from)least ? least : x == x ? (type)x : 0;                               \
    }                                                                                                                  \
    EACH_WIDTH(VECTOR_CONVERSION, type, from, suffix)

#define EACH_ROUNDING(...)                                                                                             \
    SATURATED(__VA_ARGS__, _sat, trunc)                                                                                \
    SATURATED(__VA_ARGS__, _sat_rtz, trunc)                                                                            \
    SATURATED(__VA_ARGS__, _sat_rte, rint)                                                                             \
    SATURATED(__VA_ARGS__, _sat_rtp, ceil)                                                                             \
    SATURATED(__VA_ARGS__, _sat_rtn, floor)

#define TO_INTEGERS(from)                                                                                              \
    EACH_ROUNDING(char, CHAR_MIN, CHAR_MAX, from)                                                                      \
    EACH_ROUNDING(uchar, 0, UCHAR_MAX, from)                                                                           \
    EACH_ROUNDING(short, SHRT_MIN, SHRT_MAX, from)                                                                     \
    EACH_ROUNDING(ushort, 0, USHRT_MAX, from)                                                                          \
    EACH_ROUNDING(int, INT_MIN, INT_MAX, from)                                                                         \
    EACH_ROUNDING(uint, 0, UINT_MAX, from)                                                                             \
    EACH_ROUNDING(long, LONG_MIN, LONG_MAX, from)                                                                      \
    EACH_ROUNDING(ulong, 0, ULONG_MAX, from)

TO_INTEGERS(float)
TO_INTEGERS(double)

/* In PTX, because LLVM 19 turns some of its own intrinsics for these into conversions to the nearest. */
#define DIRECTED(suffix, rounding, type, from, ptx_types, result_register, source_register)                            \
    BUILTIN type convert_##type##suffix(from x) {                                                                      \
        type result;                                                                                                   \
        __asm__("cvt." rounding "." ptx_types " %0, %1;" : "=" result_register(result) : source_register(x));          \
        return result;                                                                                                 \
    }                                                                                                                  \
    EACH_WIDTH(VECTOR_CONVERSION, type, from, suffix)

#define EACH_DIRECTION(...)                                                                                            \
    DIRECTED(_rtz, "rz", __VA_ARGS__) DIRECTED(_rtp, "rp", __VA_ARGS__) DIRECTED(_rtn, "rm", __VA_ARGS__)

EACH_DIRECTION(float, int, "f32.s32", "f", "r")
EACH_DIRECTION(float, uint, "f32.u32", "f", "r")
EACH_DIRECTION(float, long, "f32.s64", "f", "l")
EACH_DIRECTION(float, ulong, "f32.u64", "f", "l")
EACH_DIRECTION(float, double, "f32.f64", "f", "d")
EACH_DIRECTION(double, long, "f64.s64", "d", "l")
EACH_DIRECTION(double, ulong, "f64.u64", "d", "l")

/* The nearest half, or else its neighbour. `step` is from the nearest's magnitude. */

#define VECTOR_STORE(type, n, first, rest, first_n, rest_n, mode, space)                                               \
    BUILTIN void vstore_half##n##mode(type##n x, size_t offset, space half *p) {                                       \
        vstore_half##first_n##mode(x.first, 0, p + offset * n);                                                        \
        vstore_half##rest_n##mode(x.rest, 0, p + offset * n + (n + 1) / 2);                                            \
    }                                                                                                                  \
    BUILTIN void vstorea_half##n##mode(type##n x, size_t offset, space half *p) {                                      \
        vstore_half##n##mode(x, 0, p + offset * vec_step(x));                                                          \
    }

#define DIRECTED_STORE(type, mode, step, space)                                                                        \
    BUILTIN void vstore_half##mode(type x, size_t offset, space half *p) {                                             \
        half nearest = x;                                                                                              \
        int sign = as_short(nearest) < 0 ? -1 : 1, below = nearest < x, above = nearest > x;                           \
        p[offset] = as_half((short)(as_short(nearest) + (step)));                                                      \
    }                                                                                                                  \
    EACH_WIDTH(VECTOR_STORE, type, mode, space)

#define DIRECTED_STORES(type, space)                                                                                   \
    DIRECTED_STORE(type, _rtp, ((void)above, below * sign), space)                                                     \
    DIRECTED_STORE(type, _rtn, ((void)below, above * -sign), space)                                                    \
    DIRECTED_STORE(type, _rtz, -(sign < 0 ? below : above), space)

DIRECTED_STORES(float, global)
DIRECTED_STORES(float, local)
DIRECTED_STORES(float, private)
DIRECTED_STORES(double, global)
DIRECTED_STORES(double, local)
DIRECTED_STORES(double, private)

BUILTIN long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * y + z;
    long high = mul_hi(x, y) + (z >> 63) + (low < (ulong)z);
    return high == (long)low >> 63 ? low : high < 0 ? LONG_MIN : LONG_MAX;
}

#define VECTOR_3(type, n, first, rest, first_n, rest_n, name)                                                          \
    BUILTIN type##n name(type##n x, type##n y, type##n z) {                                                            \
        return (type##n)(name(x.first, y.first, z.first), name(x.rest, y.rest, z.rest));                               \
    }

EACH_WIDTH(VECTOR_3, long, mad_sat)

#define MAD_HI(type)                                                                                                   \
    BUILTIN type mad_hi(type x, type y, type z) { return (ulong)mul_hi(x, y) + z; }                                    \
    EACH_WIDTH(VECTOR_3, type, mad_hi)

MAD_HI(char)
MAD_HI(uchar)
MAD_HI(short)
MAD_HI(ushort)
MAD_HI(int)
MAD_HI(uint)
MAD_HI(long)
MAD_HI(ulong)
