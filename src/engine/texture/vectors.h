/* Vectors of the widest kind that this file is being compiled for. A comparison gives a mask: all ones where it holds.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined __AVX512F__
#define WIDTH 16
#define EACH_PAIR(f) f(0), f(2), f(4), f(6), f(8), f(10), f(12), f(14)
#elif defined __AVX2__
#define WIDTH 8
#define EACH_PAIR(f) f(0), f(2), f(4), f(6)
#else
#define WIDTH 4
#define EACH_PAIR(f) f(0), f(2)
#endif

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 4")
#define each_lane(lane) for (int lane = 0; lane < WIDTH; lane++)

typedef int32_t Ints __attribute__((vector_size(WIDTH * 4)));
typedef uint32_t Words __attribute__((vector_size(WIDTH * 4)));
typedef float Floats __attribute__((vector_size(WIDTH * 4)));
typedef double Doubles __attribute__((vector_size(WIDTH * 8)));

#define to_ints(x) __builtin_convertvector(x, Ints)
#define to_floats(x) __builtin_convertvector(x, Floats)
#define to_doubles(x) __builtin_convertvector(x, Doubles)

enum { SIGN_BIT = INT32_MIN, EXPONENT_SHIFT = 23, EXPONENT_BIAS = 127, EXPONENT_BITS = 0xff << EXPONENT_SHIFT };

INLINE Ints load_ints(const void *words) {
    Ints x;
    memcpy(&x, words, sizeof x);
    return x;
}

INLINE Ints all(int32_t x) { return (Ints){0} + x; }
INLINE Floats all_floats(float x) { return (Floats){0} + x; }
INLINE Ints pick(Ints mask, Ints if_set, Ints if_clear) { return (mask & if_set) | (~mask & if_clear); }
INLINE Floats pick_floats(Ints mask, Floats if_set, Floats if_clear) {
    return (Floats)pick(mask, (Ints)if_set, (Ints)if_clear);
}
INLINE Ints below(Ints x, Ints count) { return (Words)x < (Words)count; }
INLINE Floats magnitude(Floats x) { return (Floats)((Ints)x & INT32_MAX); }
INLINE Ints exponent_of(Floats x) { return ((Ints)x & EXPONENT_BITS) >> EXPONENT_SHIFT; }
INLINE Floats power_of_two(Ints exponent) { return (Floats)((exponent + EXPONENT_BIAS) << EXPONENT_SHIFT); }

/* The compiler turns each of these loops into one instruction. */
#define BY_LANE(Type, name, parameters, expression)                                                                    \
    INLINE Type name parameters {                                                                                      \
        Type result;                                                                                                   \
        _Pragma("GCC unroll 1") each_lane(i) result[i] = (expression);                                                 \
        return result;                                                                                                 \
    }

BY_LANE(Ints, least, (Ints x, Ints y), x[i] < y[i] ? x[i] : y[i])
BY_LANE(Ints, most, (Ints x, Ints y), x[i] > y[i] ? x[i] : y[i])
BY_LANE(Floats, round_down, (Floats x), __builtin_floorf(x[i]))
BY_LANE(Floats, round_inward, (Floats x), __builtin_truncf(x[i]))

INLINE Ints clamp(Ints x, Ints low, Ints high) { return most(least(x, high), low); }

/* For floats that are not negative. */
INLINE Floats larger(Floats x, Floats y) { return (Floats)most((Ints)x, (Ints)y); }
INLINE Floats smaller(Floats x, Floats y) { return (Floats)least((Ints)x, (Ints)y); }

/* A bit for each lane that is set. */
INLINE uint32_t mask_bits(Ints mask) {
#if WIDTH == 16
    return _mm512_movepi32_mask((__m512i)mask);
#elif WIDTH == 8
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
#elif defined __x86_64__
    return (uint32_t)_mm_movemask_ps((__m128)mask);
#else
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

#define PAIR_OF_BITS(first) 1 << (first), 2 << (first)
INLINE Ints bits_mask(uint32_t bits) { return ((Ints){EACH_PAIR(PAIR_OF_BITS)} & (int32_t)bits) != 0; }

/* Items `picks` of two vectors' worth of words. */
INLINE Ints pick_from(const char *words, Ints picks) {
    Ints low = load_ints(words), high = load_ints(words + sizeof low);
#if WIDTH == 16
    return (Ints)_mm512_permutex2var_epi32((__m512i)low, (__m512i)picks, (__m512i)high);
#elif WIDTH == 8
    return pick(picks < WIDTH, (Ints)_mm256_permutevar8x32_epi32((__m256i)low, (__m256i)picks),
                (Ints)_mm256_permutevar8x32_epi32((__m256i)high, (__m256i)picks));
#else
    Ints picked;
    each_lane(lane) picked[lane] = (picks[lane] < WIDTH ? low : high)[picks[lane] % WIDTH];
    return picked;
#endif
}

typedef int32_t FourInts __attribute__((vector_size(16)));
typedef int64_t TwoLongs __attribute__((vector_size(16)));

INLINE FourInts join_four(const char *start, const uint32_t *numbers, size_t scale, size_t count) {
    typedef int32_t Int __attribute__((may_alias));
    typedef TwoLongs Pair __attribute__((may_alias));
    typedef int64_t Long __attribute__((may_alias, aligned(4)));

#define RUN(Type, i) (*(const Type *)(start + numbers[i] * scale))
    if (count == 1) return (FourInts){RUN(Int, 0), RUN(Int, 1), RUN(Int, 2), RUN(Int, 3)};
    if (count == 2) return (FourInts)(TwoLongs){RUN(Long, 0), RUN(Long, 1)};
    return (FourInts)RUN(Pair, 0);
#undef RUN
}

/* As many runs of `count` words as fill a vector, each at one of `numbers` times `scale` bytes. */
INLINE Ints join_runs(const char *start, const uint32_t *numbers, size_t scale, size_t count) {
#define FOUR(i) join_four(start, numbers + 4 * (i) / count, scale, count)
#define EIGHT(i) __builtin_shufflevector(FOUR(i), FOUR((i) + 1), 0, 1, 2, 3, 4, 5, 6, 7)
#if WIDTH == 16
    return __builtin_shufflevector(EIGHT(0), EIGHT(2), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
#elif WIDTH == 8
    return EIGHT(0);
#else
    return FOUR(0);
#endif
#undef EIGHT
#undef FOUR
}

/* Deals the items of two vectors out alternately. */
#define EVEN_PAIR(first) 2 * (first), 2 * (first) + 2
#define ODD_PAIR(first) 2 * (first) + 1, 2 * (first) + 3
INLINE void unzip(Ints first, Ints second, Ints *even, Ints *odd) {
    *even = __builtin_shufflevector(first, second, EACH_PAIR(EVEN_PAIR));
    *odd = __builtin_shufflevector(first, second, EACH_PAIR(ODD_PAIR));
}
