/* How a warp holds matrices, as an H100 does.
 *
 * One register of every lane makes a tile of eight lines. Lane 4g + t holds the t-th quarter of line g: one element,
 * or as many as fill 32 bits. A line is a row of A or a column of B, so it runs along k. A tile of the accumulator is
 * 8 x 8, and the lane holds columns 2t and 2t + 1 of row g.
 *
 * A product that is wider than tall is held as its transpose, with A and B in each other's place. So we speak of the
 * tall operand, which gives the accumulator its lines, and the wide one. */
#pragma once

#include "ptx/lower/floats.h"

enum { TILE_LINES = 8, QUAD = 4, MAX_FRAGMENT = 8 };

typedef struct {
    uint32_t m, n, k;
    bool transposed;
    uint32_t tall_tiles, wide_tiles;
} MatrixShape;

typedef struct {
    PtxType type;
    bool is_tall;
    uint32_t per_register;      /* elements */
    uint32_t line_tiles, depth; /* tiles across the lines, and along k */
    uint32_t registers;         /* with the copies that wmma keeps of f16 */
} Fragment;

/* Each refuses the instruction and returns false if it is not one that we know. */
bool matrix_take_shape(Lowering *l, MatrixShape *shape);
bool matrix_fragment(Lowering *l, MatrixShape shape, int matrix, PtxType type, bool is_wmma, Fragment *fragment);

/* Which register holds a tile. The tall operand keeps tiles in pairs of sixteen lines. */
static inline uint32_t matrix_register(const Fragment *fragment, uint32_t line_tile, uint32_t k_tile) {
    if (!fragment->is_tall || fragment->line_tiles == 1) return line_tile * fragment->depth + k_tile;
    return (line_tile / 2 * fragment->depth + k_tile) * 2 + line_tile % 2;
}

/* Whether the instruction's layout number `index` is .col rather than .row. */
bool matrix_take_by_columns(Lowering *l, uint32_t index);

/* Brings the warp together, as .sync.aligned promises it can be, and gives the lane's g and t. */
typedef struct {
    IrInst *lane, *group, *place;
} LaneInTile;

LaneInTile matrix_converge(Lowering *l);

/* `value`, of 32 or 64 bits, as lane `from` of the converged warp has it. */
IrInst *matrix_from_lane(Lowering *l, IrInst *value, IrInst *from);

/* An accumulator as `count` separate elements, though f16 comes in pairs. Writing spoils `elements`. */
void matrix_read_accumulator(Lowering *l, uint32_t operand, PtxType type, uint32_t count, IrInst **elements);
void matrix_write_accumulator(Lowering *l, uint32_t count, IrInst **elements);
