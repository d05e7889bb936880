#include "blas/convert.h"

#include <stdint.h>

size_t type_bytes(cudaDataType type) {
    switch (type) {
    case CUDA_R_8I: return 1;
    case CUDA_R_16F:
    case CUDA_R_16BF: return 2;
    case CUDA_R_32F:
    case CUDA_R_32I: return 4;
    case CUDA_R_64F:
    case CUDA_R_64I: return 8;
    default: return 0;
    }
}

typedef union {
    float value;
    uint32_t bits;
} Single;

static inline uint32_t bits_of(float value) { return (Single){.value = value}.bits; }
static inline float from_bits(uint32_t bits) { return (Single){.bits = bits}.value; }

/* These choose with masks and have no branch, so that their loops vectorise. */
static inline uint32_t choose(bool condition, uint32_t yes, uint32_t no) {
    return no ^ ((yes ^ no) & -(uint32_t)condition);
}

enum { SINGLE_INFINITY = 0x7f800000, HALF_INFINITY = 0x7c00, NARROW_NAN = 0x7fff, REBIAS = (127 - 15) << 23 };

/* A subnormal half counts units of 2^-24, as does the fraction of a single between 0.5 and 1. */
static inline float from_half(uint16_t half) {
    int32_t magnitude = half & 0x7fff;
    uint32_t normal = ((uint32_t)magnitude << 13) + choose(magnitude >= HALF_INFINITY, 2 * REBIAS, REBIAS);
    uint32_t subnormal = bits_of(from_bits(bits_of(0.5f) + magnitude) - 0.5f);
    return from_bits(choose(magnitude < 0x400, subnormal, normal) | (uint32_t)(half & 0x8000) << 16);
}

static inline uint32_t shift_to_even(uint32_t bits, unsigned by) {
    return (bits + (1u << (by - 1)) - 1 + (bits >> by & 1)) >> by;
}

static inline uint16_t to_half(float value) {
    int32_t magnitude = (int32_t)(bits_of(value) & INT32_MAX);
    uint32_t subnormal = bits_of(from_bits(magnitude) + 0.5f) - bits_of(0.5f);
    uint32_t half = choose(magnitude < (int32_t)bits_of(0x1p-14f), subnormal, shift_to_even(magnitude - REBIAS, 13));
    half = choose(magnitude >= (int32_t)bits_of(0x1p16f), HALF_INFINITY, half) | (bits_of(value) >> 16 & 0x8000);
    return (uint16_t)choose(magnitude > SINGLE_INFINITY, NARROW_NAN, half);
}

static inline float from_bfloat(uint16_t bfloat) { return from_bits((uint32_t)bfloat << 16); }

static inline uint16_t to_bfloat(float value) {
    bool is_nan = (int32_t)(bits_of(value) & INT32_MAX) > SINGLE_INFINITY;
    return (uint16_t)choose(is_nan, NARROW_NAN, shift_to_even(bits_of(value), 16));
}

/* Sums of integer products are exact in a double, and wrap as the hardware's do. */
static inline int32_t wrap_to_int(double value) {
    return value > -0x1p63 && value < 0x1p63 ? (int32_t)(int64_t)value : 0;
}

#define CONVERSIONS(EACH)                                                                                              \
    EACH(32F, float, 16F, uint16_t, from_half)                                                                         \
    EACH(16F, uint16_t, 32F, float, to_half)                                                                           \
    EACH(32F, float, 16BF, uint16_t, from_bfloat)                                                                      \
    EACH(16BF, uint16_t, 32F, float, to_bfloat)                                                                        \
    EACH(32F, float, 8I, int8_t, (float))                                                                              \
    EACH(64F, double, 8I, int8_t, (double))                                                                            \
    EACH(64F, double, 32I, int32_t, (double))                                                                          \
    EACH(32I, int32_t, 64F, double, wrap_to_int)

#define DEFINE(to_type, To, from_type, From, convert)                                                                  \
    static void to_##to_type##_from_##from_type(void *restrict to, const void *restrict from, size_t count) {          \
        for (size_t i = 0; i < count; i++) ((To *)to)[i] = convert(((const From *)from)[i]);                           \
    }
CONVERSIONS(DEFINE)

Conversion *find_conversion(cudaDataType to, cudaDataType from) {
#define MATCH(to_type, To, from_type, From, convert)                                                                   \
    if (to == CUDA_R_##to_type && from == CUDA_R_##from_type) return to_##to_type##_from_##from_type;
    CONVERSIONS(MATCH)
    return NULL;
}
