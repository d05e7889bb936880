/* Elementary functions are CUDA's own, from libdevice: they are within OpenCL's bounds, and unlike libclc's they need
 * no tables, which a vector unit would have to gather from. */
#include "opencl/library/library.h"

#define DEVICE_1(name)                                                                                                 \
    float __nv_##name##f(float);                                                                                       \
    double __nv_##name(double);                                                                                        \
    UNARY(float, name, __nv_##name##f(x)) UNARY(double, name, __nv_##name(x))
#define DEVICE_2(name)                                                                                                 \
    float __nv_##name##f(float, float);                                                                                \
    double __nv_##name(double, double);                                                                                \
    BINARY(float, name, __nv_##name##f(x, y)) BINARY(double, name, __nv_##name(x, y))

DEVICE_1(acos)
DEVICE_1(acosh)
DEVICE_1(asin)
DEVICE_1(asinh)
DEVICE_1(atan)
DEVICE_1(atanh)
DEVICE_1(cbrt)
DEVICE_1(cos)
DEVICE_1(cosh)
DEVICE_1(cospi)
DEVICE_1(erf)
DEVICE_1(erfc)
DEVICE_1(exp)
DEVICE_1(exp10)
DEVICE_1(exp2)
DEVICE_1(expm1)
DEVICE_1(lgamma)
DEVICE_1(log)
DEVICE_1(log10)
DEVICE_1(log1p)
DEVICE_1(log2)
DEVICE_1(rsqrt)
DEVICE_1(sin)
DEVICE_1(sinh)
DEVICE_1(sinpi)
DEVICE_1(tan)
DEVICE_1(tanh)
DEVICE_1(tgamma)
DEVICE_2(atan2)
DEVICE_2(fmod)
DEVICE_2(hypot)
DEVICE_2(pow)
DEVICE_2(remainder)

/* libclc's take five times as long as pow. */
#define POWER_OF_INTEGER(type, n, first, rest, first_n, rest_n, name)                                                  \
    BUILTIN type##n name(type##n x, int##n k) { return (type##n)(name(x.first, k.first), name(x.rest, k.rest)); }

BUILTIN float pown(float x, int k) {
    if (k >= 0 && k <= 4) return (k > 0 ? x : 1) * (k > 1 ? x : 1) * (k > 2 ? x : 1) * (k > 3 ? x : 1);
    return k == (int)(float)k && k != INT_MAX ? __nv_powf(x, k) : __nv_pow(x, k);
}
EACH_WIDTH(POWER_OF_INTEGER, float, pown)

#define HAS_NO_POWER(x, y) (!(x >= 0) || y != y || (y == 0 && (x == 0 || x == INFINITY)) || (x == 1 && (y == INFINITY || y == -INFINITY)))
BINARY(float, powr, HAS_NO_POWER(x, y) ? NAN : __nv_powf(__builtin_fabsf(x), y))

/* libclc's is approximate. */
UNARY(float, sqrt, __builtin_sqrtf(x))
UNARY(double, sqrt, __builtin_sqrt(x))

#define FAST(name)                                                                                                     \
    float __nv_fast_##name##f(float);                                                                                  \
    UNARY(float, native_##name, __nv_fast_##name##f(x)) UNARY(float, half_##name, name(x))

FAST(cos)
FAST(exp)
FAST(exp10)
FAST(log)
FAST(log10)
FAST(log2)
FAST(sin)
FAST(tan)
UNARY(float, native_exp2, __nvvm_ex2_approx_f(x))
UNARY(float, half_exp2, exp2(x))
UNARY(float, native_rsqrt, __nvvm_rsqrt_approx_f(x))
UNARY(float, native_sqrt, __nvvm_sqrt_approx_f(x))
UNARY(float, native_recip, __nvvm_div_approx_f(1, x))
BINARY(float, native_divide, __nvvm_div_approx_f(x, y))
BINARY(float, native_powr, native_exp2(y * native_log2(x)))

/* Operands beyond 24 bits are the implementation's to define, and masking them would hide consecutive addresses. */
#define PRODUCT_24(type, n, ...)                                                                                       \
    BUILTIN type##n mul24(type##n x, type##n y) { return as_##type##n(as_uint##n(x) * as_uint##n(y)); }                \
    BUILTIN type##n mad24(type##n x, type##n y, type##n z) {                                                           \
        return as_##type##n(as_uint##n(x) * as_uint##n(y) + as_uint##n(z));                                            \
    }

PRODUCT_24(int, )
PRODUCT_24(uint, )
EACH_WIDTH(PRODUCT_24, int)
EACH_WIDTH(PRODUCT_24, uint)
