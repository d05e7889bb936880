/* The rest of builtin_matrix.c: its products for x86's vector units. */
#include <immintrin.h>

#undef WIDTH
#undef QUADS
#undef REPEAT_QUAD
#undef FROM_HALVES
#define NAMED(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma,f16c")))
#define WIDTH 8
#define QUADS(f) f(0), f(4)
#define REPEAT_QUAD(quad) _mm256_broadcast_ps(quad)
#define FROM_HALVES(words)                                                                                             \
    _mm256_cvtph_ps(_mm256_castsi256_si128(                                                                            \
        _mm256_permute4x64_epi64(_mm256_packus_epi32((__m256i)((words)&0xffff), _mm256_setzero_si256()), 8)))
#include "engine/builtin_matrix_product.h"

#undef WIDTH
#undef QUADS
#undef REPEAT_QUAD
#undef FROM_HALVES
#define NAMED(name) name##_avx512
#define TARGET __attribute__((target("avx512f,avx512dq")))
#define WIDTH 16
#define QUADS(f) f(0), f(4), f(8), f(12)
#define REPEAT_QUAD(quad) _mm512_broadcast_f32x4(*(quad))
#define FROM_HALVES(words) _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)(words)))
#include "engine/builtin_matrix_product.h" // NOLINT(readability-duplicate-include)

#define NAMED(name) name##_avx512_bf16
#define TARGET __attribute__((target("avx512f,avx512dq,avx512bf16")))
#define ADD_PAIRS(sum, x, y) _mm512_dpbf16_ps(sum, (__m512bh)(x), (__m512bh)(y))
#include "engine/builtin_matrix_product.h" // NOLINT(readability-duplicate-include)

static __typeof__(multiply_tiles_portable) *multiply_tiles_for(uint32_t vector_bytes) {
    if (vector_bytes < 64) return vector_bytes < 32 ? multiply_tiles_portable : multiply_tiles_avx2;
    return __builtin_cpu_supports("avx512bf16") ? multiply_tiles_avx512_bf16 : multiply_tiles_avx512;
}
