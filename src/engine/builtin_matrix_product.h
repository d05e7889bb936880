/* The product of tiles for vectors of WIDTH floats. Included once for each kind of vector unit, which is described by:
 *
 *   NAMED(name), TARGET      what its functions are called, and compiled for
 *   QUADS(f)                 f(first lane) for each group of four lanes in a vector
 *   REPEAT_QUAD(address)     a vector filled from four floats
 *   FROM_HALVES(words)       the f16 in the low half of each word, widened
 *   ADD_PAIRS(sum, x, y)     if it has one, an instruction that adds the products of two pairs of bf16
 *
 * Sums stay in their lanes: lane 4g + t needs line g of the tall operand, which its own quad holds, and lines 2t and
 * 2t + 1 of the wide one, which are the same for every quad. So the wide operand is transposed first, and the loop
 * only repeats quads and lanes. */

#define INLINE static inline __attribute__((always_inline)) TARGET

typedef float NAMED(Vector) __attribute__((vector_size(WIDTH * sizeof(float)), may_alias));
typedef uint32_t NAMED(Words) __attribute__((vector_size(WIDTH * sizeof(float)), may_alias));
#define Vector NAMED(Vector)
#define Words NAMED(Words)

INLINE Vector NAMED(repeat_lane)(Vector x, int lane) {
    switch (lane) {
    case 0: return __builtin_shufflevector(x, x, QUADS(LANE_0));
    case 1: return __builtin_shufflevector(x, x, QUADS(LANE_1));
    case 2: return __builtin_shufflevector(x, x, QUADS(LANE_2));
    default: return __builtin_shufflevector(x, x, QUADS(LANE_3));
    }
}

/* How many terms a word makes. */
INLINE int NAMED(terms)(IrTileFormat format) {
#ifdef ADD_PAIRS
    if (format == IR_TILES_BF16) return 1;
#endif
    return format == IR_TILES_TF32 ? 1 : 2;
}

INLINE Vector NAMED(term)(IrTileFormat format, Words words, int index) {
    if (format == IR_TILES_TF32) return (Vector)(words & 0xffffe000);
    if (format == IR_TILES_F16) return (Vector)FROM_HALVES(index ? words >> 16 : words);
    if (NAMED(terms)(format) == 1) return (Vector)words;
    return index ? (Vector)(words & 0xffff0000) : (Vector)(words << 16);
}

INLINE Vector NAMED(add_product)(IrTileFormat format, Vector sum, Vector x, Vector y) {
#ifdef ADD_PAIRS
    if (format == IR_TILES_BF16) return ADD_PAIRS(sum, x, y);
#endif
    (void)format;
    return sum + x * y;
}

/* From lane 4 (2t + j) + k to lane 4 (4j + k) + t. */
INLINE void NAMED(transpose)(const Tile *tile, Words out[WARP_SIZE / WIDTH]) {
#if WIDTH == 16
    const Words *in = (const Words *)tile;
    out[0] = __builtin_shufflevector(in[0], in[1], 0, 8, 16, 24, 1, 9, 17, 25, 2, 10, 18, 26, 3, 11, 19, 27);
    out[1] = __builtin_shufflevector(in[0], in[1], 4, 12, 20, 28, 5, 13, 21, 29, 6, 14, 22, 30, 7, 15, 23, 31);
#else
    Quad quads[2 * QUAD];
    transpose_quads((const Quad *)tile, quads);
    transpose_quads((const Quad *)tile + 1, quads + QUAD);
#pragma GCC unroll 16
    for (int i = 0; i < WARP_SIZE / WIDTH; i++)
        out[i] = (Words)__builtin_shufflevector(quads[i * WIDTH / QUAD], quads[(i + 1) * WIDTH / QUAD - 1],
                                                QUADS(EACH_LANE));
#endif
}

/* Works on as many vectors of rows at once as fill half the registers with sums. A row counts the slices of the tall
 * tiles, and a column the two registers of each wide tile. */
INLINE void NAMED(multiply)(const TileArguments *arguments, Tile *results, IrTileFormat format, int tall, int wide) {
    enum { SLICES = WARP_SIZE / WIDTH, SUMS = WIDTH == 16 ? 16 : 8 };
    const int columns = 2 * wide, rows = MIN(SUMS / columns, tall * SLICES), terms = NAMED(terms)(format);
    const int depth = (int)(arguments->request >> IR_TILES_DEPTH_SHIFT);
    const Tile *const *old_sums = arguments->tiles, *const *operands = old_sums + tall * columns;

    Vector transposed[IR_TILES_MOST_DEPTH][2][2][SLICES]; /* by depth, term and wide tile */
    for (int level = 0; level < depth; level++) {
#pragma GCC unroll 2
        for (int tile = 0; tile < wide; tile++) {
            Words words[SLICES];
            NAMED(transpose)(operands[level * (tall + wide) + tall + tile], words);
#pragma GCC unroll 16
            for (int i = 0; i < terms * SLICES; i++)
                transposed[level][i / SLICES][tile][i % SLICES] = NAMED(term)(format, words[i % SLICES], i / SLICES);
        }
    }
    for (int first = 0; first < tall * SLICES; first += rows) {
        Vector sums[SUMS];
#pragma GCC unroll 16
        for (int i = 0; i < rows * columns; i++) {
            int row = first + i / columns;
            sums[i] = ((const Vector *)old_sums[sum_register(row / SLICES, i % columns, tall)])[row % SLICES];
        }
        for (int level = 0; level < depth; level++) {
#pragma GCC unroll 16
            for (int step = 0; step < terms * QUAD; step++) {
#pragma GCC unroll 16
                for (int i = 0; i < rows * columns; i++) {
                    int row = first + i / columns, term = step / QUAD, k = step % QUAD;
                    Words words = ((const Words *)operands[level * (tall + wide) + row / SLICES])[row % SLICES];
                    Vector x = NAMED(repeat_lane)(NAMED(term)(format, words, term), k);
                    Vector y = REPEAT_QUAD((const Quad *)transposed[level][term] + i % columns * QUAD + k);
                    sums[i] = NAMED(add_product)(format, sums[i], x, y);
                }
            }
        }
#pragma GCC unroll 16
        for (int i = 0; i < rows * columns; i++) {
            int row = first + i / columns;
            ((Vector *)&results[sum_register(row / SLICES, i % columns, tall)])[row % SLICES] = sums[i];
        }
    }
}

INLINE void NAMED(multiply_in)(const TileArguments *arguments, Tile *results, IrTileFormat format) {
    switch (arguments->request & IR_TILES_COUNT) {
    case 2: NAMED(multiply)(arguments, results, format, 1, 1); break;
    case 4: NAMED(multiply)(arguments, results, format, 2, 1); break;
    default: NAMED(multiply)(arguments, results, format, 2, 2);
    }
}

static TARGET void NAMED(multiply_tiles)(const TileArguments *arguments, Tile *results) {
    if (arguments->request & IR_TILES_F16)
        NAMED(multiply_in)(arguments, results, IR_TILES_F16);
    else if (arguments->request & IR_TILES_BF16)
        NAMED(multiply_in)(arguments, results, IR_TILES_BF16);
    else
        NAMED(multiply_in)(arguments, results, IR_TILES_TF32);
}

#undef Vector
#undef Words
#undef NAMED
#undef TARGET
#undef ADD_PAIRS
