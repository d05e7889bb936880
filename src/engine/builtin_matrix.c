/* Tensor cores: loads and products of tiles, in the layouts of ptx/lower/matrix.h. */
#include "engine/builtin.h"

#include <string.h>

enum { TILE_LINES = 8, LINE_BYTES = 16, QUAD = 4 };

typedef uint16_t Line __attribute__((vector_size(LINE_BYTES), may_alias, aligned(2)));
typedef float Quad __attribute__((vector_size(LINE_BYTES), may_alias));
typedef uint32_t WordQuad __attribute__((vector_size(LINE_BYTES)));

/* What a BUILTIN_TILES builtin finds in place of its rows. */
typedef struct {
    _Alignas(64) Line lines[TILE_LINES];
} Tile;

typedef struct {
    uint64_t request;
    const Tile *tiles[];
} TileArguments;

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
    const TileArguments *arguments = (const TileArguments *)call->arguments;
    const uint64_t *addresses = (const uint64_t *)arguments->tiles[0], request = arguments->request,
                   origin = addresses[0];
    const char *first = builtin_memory(call, origin);
    Tile *results = (Tile *)call->results;
    uint64_t all = 0;
    for (uint32_t tile = 0; tile < (request & IR_TILES_COUNT); tile++) {
        Line lines[TILE_LINES];
#pragma GCC unroll 8
        for (int i = 0; i < TILE_LINES; i++) {
            uint64_t address = addresses[tile * TILE_LINES + i];
            lines[i] = *(const Line *)(first + (int32_t)(address - origin));
            all |= address;
        }
        if (request & IR_TILES_TRANSPOSED) {
            interleave_lines(lines);
            interleave_lines(lines);
            interleave_lines(lines);
        }
#pragma GCC unroll 8
        for (int i = 0; i < TILE_LINES; i++) results[tile].lines[i] = lines[i];
    }
    if (request & IR_TILES_ALIGNED && all % LINE_BYTES)
        builtin_fail(call, STATUS_MISALIGNED_ADDRESS, "a row of ldmatrix is not aligned to 16 bytes");
}

static inline int sum_register(int tall_tile, int column, int tall) {
    return (column / 2 * tall + tall_tile) * 2 + column % 2;
}

/* Of every second quad. */
static inline void transpose_quads(const Quad *in, Quad out[QUAD]) {
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        Quad x = half ? __builtin_shufflevector(in[0], in[4], 2, 6, 3, 7)
                      : __builtin_shufflevector(in[0], in[4], 0, 4, 1, 5);
        Quad y = half ? __builtin_shufflevector(in[2], in[6], 2, 6, 3, 7)
                      : __builtin_shufflevector(in[2], in[6], 0, 4, 1, 5);
        out[2 * half] = __builtin_shufflevector(x, y, 0, 4, 1, 5);
        out[2 * half + 1] = __builtin_shufflevector(x, y, 2, 6, 3, 7);
    }
}

/* Moves the fields into place, then corrects the exponent: by arithmetic for a denormal, which that normalises. */
static inline Quad widen_halves(WordQuad words) {
    enum { EXPONENT = 0x1f << 23, REBIAS = (127 - 15) << 23, ONE = 1 << 23 };
    WordQuad fields = (words & 0x7fff) << 13, exponent = fields & EXPONENT, is_denormal = (WordQuad)(exponent == 0);
    WordQuad normal = fields + REBIAS + ((WordQuad)(exponent == EXPONENT) & REBIAS);
    WordQuad denormal = (WordQuad)((Quad)(normal + ONE) - 0x1p-14F);
    return (Quad)((denormal & is_denormal) | (normal & ~is_denormal) | (words & 0x8000) << 16);
}

#define LANE_0(first) first, first, first, first
#define LANE_1(first) LANE_0(first + 1)
#define LANE_2(first) LANE_0(first + 2)
#define LANE_3(first) LANE_0(first + 3)
#define EACH_LANE(first) first, first + 1, first + 2, first + 3

#define NAMED(name) name##_portable
#define TARGET
#define WIDTH 4
#define QUADS(f) f(0)
#define REPEAT_QUAD(quad) (*(quad))
#define FROM_HALVES(words) widen_halves(words)
#include "engine/builtin_matrix_product.h"

#ifdef __x86_64__
#include "engine/builtin_matrix_x86.h"
#else
#define multiply_tiles_for(vector_bytes) multiply_tiles_portable
#endif

void builtin_multiply_tiles(const BuiltinCall *call) {
    multiply_tiles_for(call->vector_bytes)((const TileArguments *)call->arguments, (Tile *)call->results);
}
