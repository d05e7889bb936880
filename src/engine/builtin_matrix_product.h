/* The product of tiles for vectors of WIDTH floats. Included once for each width, with the TARGET that has them,
 * REPEAT_QUAD(address), which fills one from four floats, and QUADS(f), which lists f(first lane) for each group of
 * four lanes in such a vector.
 *
 * Sums stay in their lanes: lane 4g + t needs row g of the tall operand, which its own quad holds, and columns 2t and
 * 2t + 1 of the wide one, which are the same for every quad. The wide operand arrives transposed, with those
 * columns in quads, so the loop only repeats quads and lanes. */

#define PASTE(name, width) name##_##width
#define EXPAND(name, width) PASTE(name, width)
#define INLINE static inline __attribute__((always_inline)) TARGET
#define SIZED(name) EXPAND(name, WIDTH)

typedef float SIZED(Vector) __attribute__((vector_size(WIDTH * sizeof(float)), may_alias));
#define Vector SIZED(Vector)

#define LANE_0(first) first, first, first, first
#define LANE_1(first) LANE_0(first + 1)
#define LANE_2(first) LANE_0(first + 2)
#define LANE_3(first) LANE_0(first + 3)

INLINE Vector SIZED(repeat_lane)(Vector x, int lane) {
    switch (lane) {
    case 0: return __builtin_shufflevector(x, x, QUADS(LANE_0));
    case 1: return __builtin_shufflevector(x, x, QUADS(LANE_1));
    case 2: return __builtin_shufflevector(x, x, QUADS(LANE_2));
    default: return __builtin_shufflevector(x, x, QUADS(LANE_3));
    }
}

/* Works on as many vectors of rows at once as give eight sums, which hides the latency of a multiply-add. A row counts
 * the slices of the tall tiles, and a column the two registers of each wide tile. */
INLINE void SIZED(multiply)(const BuiltinCall *call, int tall, int wide) {
    enum { SLICES = WARP_SIZE / WIDTH, SUMS = 8 };
    const int columns = 2 * wide, rows = MIN(SUMS / columns, tall * SLICES);
    const Lanes *old_sums = call->arguments + 1, *operands = old_sums + tall * columns;
    const Lanes *end = operands + call->arguments[0].u32[trailing_zeros(call->active)] * (tall + wide);
    Lanes *results = call->results;
#pragma GCC unroll 4
    for (int first = 0; first < tall * SLICES; first += rows) {
        Vector sums[SUMS];
#pragma GCC unroll 8
        for (int i = 0; i < rows * columns; i++) {
            int row = first + i / columns;
            sums[i] = ((const Vector *)&old_sums[sum_register(row / SLICES, i % columns, tall)])[row % SLICES];
        }
        for (const Lanes *step = operands; step < end; step += tall + wide) {
#pragma GCC unroll 4
            for (int k = 0; k < QUAD; k++) {
#pragma GCC unroll 8
                for (int i = 0; i < rows * columns; i++) {
                    int row = first + i / columns, column = i % columns;
                    Vector x = SIZED(repeat_lane)(((const Vector *)&step[row / SLICES])[row % SLICES], k);
                    sums[i] += x * REPEAT_QUAD((const Quad *)&step[tall + column / 2] + column % 2 * QUAD + k);
                }
            }
        }
#pragma GCC unroll 8
        for (int i = 0; i < rows * columns; i++) {
            int row = first + i / columns;
            ((Vector *)&results[sum_register(row / SLICES, i % columns, tall)])[row % SLICES] = sums[i];
        }
    }
}

static TARGET void SIZED(multiply_8x8)(const BuiltinCall *call) { SIZED(multiply)(call, 1, 1); }
static TARGET void SIZED(multiply_16x8)(const BuiltinCall *call) { SIZED(multiply)(call, 2, 1); }
static TARGET void SIZED(multiply_16x16)(const BuiltinCall *call) { SIZED(multiply)(call, 2, 2); }

#undef Vector
#undef WIDTH
#undef TARGET
#undef QUADS
#undef REPEAT_QUAD
