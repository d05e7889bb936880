/* Tensor cores: tile loads, and products of tiles in binary32. Layouts are those of ptx/lower/matrix.h. */
#include "engine/builtin.h"

#include <string.h>

enum { TILE_LINES = 8, LINE_BYTES = 16, QUAD = 4 };

typedef uint16_t Line __attribute__((vector_size(LINE_BYTES), may_alias, aligned(2)));
typedef float Quad __attribute__((vector_size(QUAD * sizeof(float)), may_alias));

/* Interleaving the two halves of a list of vectors rotates the bits of an element's index by one. */
static inline void interleave_lines(Line lines[TILE_LINES]) {
    Line old[TILE_LINES];
    memcpy(old, lines, sizeof old);
#pragma GCC unroll 4
    for (int i = 0; i < TILE_LINES / 2; i++) {
        lines[2 * i] = __builtin_shufflevector(old[i], old[i + 4], 0, 8, 1, 9, 2, 10, 3, 11);
        lines[2 * i + 1] = __builtin_shufflevector(old[i], old[i + 4], 4, 12, 5, 13, 6, 14, 7, 15);
    }
}

/* Only the first line is translated. The others are within 2 GiB of it, so a wild one faults inside the window. */
void builtin_load_tiles(const BuiltinCall *call) {
    const uint64_t *addresses = call->arguments[0].u64;
    uint32_t request = call->arguments[1].u32[trailing_zeros(call->active)];
    const char *first = builtin_memory(call, addresses[0]);
    uint64_t all = 0;
    for (uint32_t tile = 0; tile < (request & IR_TILES_COUNT); tile++) {
        Line lines[TILE_LINES];
#pragma GCC unroll 8
        for (int i = 0; i < TILE_LINES; i++) {
            uint64_t address = addresses[tile * TILE_LINES + i];
            lines[i] = *(const Line *)(first + (int32_t)(address - addresses[0]));
            all |= address;
        }
        if (request & IR_TILES_TRANSPOSED) {
            interleave_lines(lines);
            interleave_lines(lines);
            interleave_lines(lines);
        }
#pragma GCC unroll 8
        for (int i = 0; i < TILE_LINES; i++) ((Line *)&call->results[tile])[i] = lines[i];
    }
    if (request & IR_TILES_ALIGNED && all % LINE_BYTES)
        builtin_fail(call, STATUS_MISALIGNED_ADDRESS, "a row of ldmatrix is not aligned to 16 bytes");
}

static inline int sum_register(int tall_tile, int column, int tall) {
    return (column / 2 * tall + tall_tile) * 2 + column % 2;
}

#define WIDTH 4
#define REPEAT_QUAD(quad) (*(quad))
#define TARGET
#define QUADS(f) f(0)
#include "engine/builtin_matrix_product.h"

#ifdef __x86_64__
#include <immintrin.h>

#define WIDTH 8
#define REPEAT_QUAD(quad) _mm256_broadcast_ps(quad)
#define TARGET __attribute__((target("avx2,fma")))
#define QUADS(f) f(0), f(4)
#include "engine/builtin_matrix_product.h"

#define WIDTH 16
#define REPEAT_QUAD(quad) _mm512_broadcast_f32x4(*(quad))
#define TARGET __attribute__((target("avx512f,avx512dq,fma")))
#define QUADS(f) f(0), f(4), f(8), f(12)
#include "engine/builtin_matrix_product.h"

#define AT_BEST_WIDTH(name) (call->vector_bytes == 64 ? name##_16 : call->vector_bytes == 32 ? name##_8 : name##_4)
#else
#define AT_BEST_WIDTH(name) name##_4
#endif

void builtin_multiply_8x8(const BuiltinCall *call) { AT_BEST_WIDTH(multiply_8x8)(call); }
void builtin_multiply_16x8(const BuiltinCall *call) { AT_BEST_WIDTH(multiply_16x8)(call); }
void builtin_multiply_16x16(const BuiltinCall *call) { AT_BEST_WIDTH(multiply_16x16)(call); }
