/* Fragments, and the instructions that move them: wmma.load, wmma.store, ldmatrix, stmatrix and movmatrix. */
#include "ptx/lower/matrix.h"

#include <string.h>

bool matrix_take_shape(Lowering *l, MatrixShape *shape) {
    static const uint8_t faces[][2] = {{8, 8}, {16, 8}, {16, 16}, {32, 8}, {8, 32}};
    for (size_t i = 0; i < COUNT_OF(faces); i++) {
        for (uint32_t m = faces[i][0], n = faces[i][1], k = 4; k <= 256; k *= 2) {
            char name[32];
            snprintf(name, sizeof name, "m%un%uk%u", m, n, k);
            if (!has(l, name)) continue;
            *shape = (MatrixShape){m, n, k, n > m, MAX(m, n) / TILE_LINES, MIN(m, n) / TILE_LINES};
            return true;
        }
    }
    refuse(l);
    return false;
}

bool matrix_fragment(Lowering *l, MatrixShape shape, int matrix, PtxType type, bool is_wmma, Fragment *fragment) {
    uint64_t known = T(f16) | T(bf16) | T(tf32) | T(f64) | T(e4m3) | T(e5m2) | T(s8) | T(u8) | T(s4) | T(u4) | T(b1);
    *fragment = (Fragment){.type = type, .is_tall = (matrix == MATRIX_A) != shape.transposed};
    if (ptx_type_in(type, known)) {
        fragment->per_register = MAX(32 / ptx_type_bits(type), 1);
        fragment->line_tiles = fragment->is_tall ? shape.tall_tiles : shape.wide_tiles;
        fragment->depth = shape.k / (QUAD * fragment->per_register);
    }
    uint32_t tiles = fragment->line_tiles * fragment->depth;
    fragment->registers = is_wmma && type == PTX_f16 ? MAX_FRAGMENT : tiles;
    if (!tiles || tiles > MAX_FRAGMENT) refuse(l);
    return !l->refused;
}

bool matrix_take_by_columns(Lowering *l, uint32_t index) {
    const PtxForm *form = l->instruction->form;
    for (uint32_t i = 0; i < form->modifier_count; i++) {
        bool by_columns = !strcmp(form->modifiers[i], "col");
        if ((by_columns || !strcmp(form->modifiers[i], "row")) && !index--)
            return has(l, form->modifiers[i]) && by_columns;
    }
    lower_fail(l, "this instruction needs .row or .col");
}

LaneInTile matrix_converge(Lowering *l) {
    has(l, "sync");
    if (l->converged != l->b.block) ir_masked(&l->b, IR_warp_sync, IR_VOID, 0, 1, (IrInst *[]){i32(l, UINT32_MAX)});
    l->converged = l->b.block;
    IrInst *lane = ir_special(&l->b, IR_LANE_ID);
    return (LaneInTile){lane, op_imm(l, IR_shr_u, lane, 2), op_imm(l, IR_and, lane, QUAD - 1)};
}

IrInst *matrix_from_lane(Lowering *l, IrInst *value, IrInst *from) {
    IrInst *whole = NULL;
    for (unsigned at = 0; at < ir_bits(value->type); at += 32) {
        IrInst *word = ir_masked(&l->b, IR_shuffle, IR_I32, 0, 3,
                                 (IrInst *[]){i32(l, UINT32_MAX), part_of(l, value, at, IR_I32), from});
        word->flags |= IR_NO_WAIT;
        whole = with_part(l, whole, value->type, word, at);
    }
    return whole;
}

static IrInst *scaled_plus(Lowering *l, IrInst *x, uint32_t factor, uint32_t addend) {
    return op_imm(l, IR_add, op_imm(l, IR_mul, x, factor), addend);
}

/* Lanes 8i to 8i + 7 each give the address of a 16-byte line of tile i. */
static void load_tiles(Lowering *l, Address line, uint32_t flags, uint32_t count, IrInst **tiles) {
    IrInst *call =
        lower_builtin(l, IR_BUILTIN_load_tiles, 2, (IrInst *[]){i32(l, flags | count), lower_generic(l, line)});
    for (uint32_t i = 0; i < count; i++) tiles[i] = ir_result(&l->b, call, i, IR_I32);
}

/* A matrix in memory. */
typedef struct {
    Address start;
    IrInst *stride; /* in elements */
    unsigned element_bits;
    bool lines_are_contiguous;
} Stored;

static Stored stored_matrix(Lowering *l, uint32_t address_operand, bool lines_are_contiguous, uint32_t lines,
                            uint32_t length) {
    IrInst *stride = operand_count(l) > 2 ? source_as(l, 2, PTX_u32) : i32(l, lines_are_contiguous ? length : lines);
    return (Stored){lower_address(l, address_operand, lower_take_space(l)), stride, ptx_type_bits(type_at(l, 0)),
                    lines_are_contiguous};
}

static Address element_address(Lowering *l, const Stored *matrix, IrInst *line, IrInst *place) {
    IrType type = matrix->start.at->type;
    IrInst *major = matrix->lines_are_contiguous ? line : place, *minor = matrix->lines_are_contiguous ? place : line;
    IrInst *index = unsigned_as(l, type, op2(l, IR_add, op2(l, IR_mul, major, matrix->stride), minor));
    unsigned bits = matrix->element_bits;
    IrInst *bytes =
        bits < 8 ? op_imm(l, IR_shr_u, index, trailing_zeros(8 / bits)) : op_imm(l, IR_mul, index, bits / 8);
    return (Address){matrix->start.space, op2(l, IR_add, matrix->start.at, bytes)};
}

/* A transposed tile is stored as eight runs along its lines, each at the next k. */
static void load_by_lines(Lowering *l, const Stored *matrix, const Fragment *fragment, IrInst *lane,
                          IrInst **registers) {
    enum { TILES_PER_CALL = WARP_SIZE / TILE_LINES };
    uint32_t tiles = fragment->line_tiles * fragment->depth;
    for (uint32_t first = 0; first < tiles; first += TILES_PER_CALL) {
        /* Which tile each register of this call is: a byte each, in words that the lane shifts. */
        uint32_t line_tiles = 0, k_tiles = 0;
        for (uint32_t tile = 0; tile < tiles; tile++) {
            uint32_t line_tile = tile / fragment->depth, k_tile = tile % fragment->depth;
            uint32_t slot = matrix_register(fragment, line_tile, k_tile) - first;
            if (slot >= TILES_PER_CALL) continue;
            line_tiles |= line_tile << TILE_LINES * slot;
            k_tiles |= k_tile << TILE_LINES * slot;
        }
        IrInst *position = op_imm(l, IR_and, lane, WARP_SIZE - TILE_LINES),
               *within = op_imm(l, IR_and, lane, TILE_LINES - 1);
        IrInst *line =
            op_imm(l, IR_mul, field_of(l, op2(l, IR_shr_u, i32(l, line_tiles), position), 0, 8, false), TILE_LINES);
        IrInst *place = op_imm(l, IR_mul, field_of(l, op2(l, IR_shr_u, i32(l, k_tiles), position), 0, 8, false),
                               QUAD * fragment->per_register);
        if (matrix->lines_are_contiguous)
            line = op2(l, IR_add, line, within);
        else
            place = op2(l, IR_add, place, within);
        load_tiles(l, element_address(l, matrix, line, place), matrix->lines_are_contiguous ? 0 : IR_TILES_TRANSPOSED,
                   MIN(tiles - first, TILES_PER_CALL), registers + first);
    }
}

static void load_by_elements(Lowering *l, const Stored *matrix, const Fragment *fragment, LaneInTile at,
                             IrInst **registers) {
    IrType element = ir_type_of(fragment->type);
    for (uint32_t tile = 0; tile < fragment->line_tiles * fragment->depth; tile++) {
        uint32_t line_tile = tile / fragment->depth, k_tile = tile % fragment->depth, count = fragment->per_register;
        IrInst *line = op_imm(l, IR_add, at.group, line_tile * TILE_LINES), *whole = NULL;
        for (uint32_t i = 0; i < count; i++) {
            IrInst *value;
            Address address =
                element_address(l, matrix, line, scaled_plus(l, at.place, count, k_tile * QUAD * count + i));
            ir_load(&l->b, address.space, address.at, element, 1, &value);
            whole = with_part(l, whole, MAX(element, IR_I32), value, i * ir_bits(element));
        }
        registers[matrix_register(fragment, line_tile, k_tile)] = whole;
    }
}

static void load_operand(Lowering *l, MatrixShape shape, LaneInTile at) {
    Fragment fragment;
    if (!matrix_fragment(l, shape, variant(l), type_at(l, 0), true, &fragment)) return;
    bool contiguous = matrix_take_by_columns(l, 0) == (variant(l) == MATRIX_B);
    Stored matrix = stored_matrix(l, 1, contiguous, fragment.line_tiles * TILE_LINES, shape.k);
    if (matrix.element_bits < 8 && !contiguous) lower_fail(l, "elements below a byte need A by rows and B by columns");
    IrInst *registers[MAX_FRAGMENT] = {0};
    if (contiguous ? matrix.element_bits <= 32 : matrix.element_bits == 16)
        load_by_lines(l, &matrix, &fragment, at.lane, registers);
    else
        load_by_elements(l, &matrix, &fragment, at, registers);
    for (uint32_t tiles = fragment.line_tiles * fragment.depth, i = tiles; i < fragment.registers; i++)
        registers[i] = registers[i - tiles];
    lower_write_vector(l, lower_operand(l, 0), fragment.registers, registers, false);
}

/* Loads `elements`, or stores them, two neighbours at a time where memory has them together. */
static void move_accumulator(Lowering *l, MatrixShape shape, LaneInTile at, bool stores, IrInst **elements) {
    bool contiguous = matrix_take_by_columns(l, 0) == shape.transposed;
    Stored matrix = stored_matrix(l, !stores, contiguous, shape.tall_tiles * TILE_LINES, shape.wide_tiles * TILE_LINES);
    for (uint32_t i = 0, run = contiguous ? 2 : 1; i < 2 * shape.tall_tiles * shape.wide_tiles; i += run) {
        IrInst *line = op_imm(l, IR_add, at.group, i / 2 % shape.tall_tiles * TILE_LINES);
        Address address = element_address(l, &matrix, line,
                                          scaled_plus(l, at.place, 2, i / 2 / shape.tall_tiles * TILE_LINES + i % 2));
        if (stores)
            ir_store(&l->b, address.space, address.at, run, elements + i);
        else
            ir_load(&l->b, address.space, address.at, ir_type_of(type_at(l, 0)), run, elements + i);
    }
}

void matrix_read_accumulator(Lowering *l, uint32_t operand, PtxType type, uint32_t count, IrInst **elements) {
    bool paired = type == PTX_f16;
    lower_read_vector(l, lower_operand(l, operand), paired ? PTX_f16x2 : type, count >> paired, elements);
    for (uint32_t i = count; paired && i--;) elements[i] = part_of(l, elements[i / 2], i % 2 * 16, IR_I16);
}

void matrix_write_accumulator(Lowering *l, uint32_t count, IrInst **elements) {
    bool paired = type_at(l, 0) == PTX_f16;
    for (uint32_t i = 0; paired && i < count; i++)
        elements[i / 2] = with_part(l, i % 2 ? elements[i / 2] : NULL, IR_I32, elements[i], i % 2 * 16);
    lower_write_vector(l, lower_operand(l, 0), count >> paired, elements, false);
}

void lower_wmma_load(Lowering *l) {
    MatrixShape shape;
    if (!matrix_take_shape(l, &shape)) return;
    LaneInTile at = matrix_converge(l);
    if (variant(l) != MATRIX_C) {
        load_operand(l, shape, at);
        return;
    }
    IrInst *elements[MAX_FRAGMENT];
    move_accumulator(l, shape, at, false, elements);
    matrix_write_accumulator(l, 2 * shape.tall_tiles * shape.wide_tiles, elements);
}

void lower_wmma_store(Lowering *l) {
    MatrixShape shape;
    if (!matrix_take_shape(l, &shape)) return;
    IrInst *elements[MAX_FRAGMENT];
    matrix_read_accumulator(l, 1, type_at(l, 0), 2 * shape.tall_tiles * shape.wide_tiles, elements);
    move_accumulator(l, shape, matrix_converge(l), true, elements);
}

static uint32_t take_tile_count(Lowering *l) {
    if (!has(l, "m8n8")) refuse(l);
    return has(l, "x4") ? 4 : has(l, "x2") ? 2 : (has(l, "x1"), 1);
}

static Address shared_line(Lowering *l, uint32_t operand) {
    Address line = lower_address(l, operand, lower_take_space(l));
    return line.space == IR_SHARED
               ? line
               : (Address){IR_SHARED, ir_space_op(&l->b, IR_from_generic, IR_SHARED, lower_generic(l, line))};
}

void lower_ldmatrix(Lowering *l) {
    IrInst *tiles[4];
    uint32_t count = take_tile_count(l);
    matrix_converge(l);
    load_tiles(l, shared_line(l, 1), IR_TILES_ALIGNED | (has(l, "trans") ? IR_TILES_TRANSPOSED : 0), count, tiles);
    lower_write_vector(l, lower_operand(l, 0), count, tiles, false);
}

/* Element (g, 2t + j) comes from (2t + j, g), which is half g % 2 of lane 4 (2t + j) + g / 2. */
static IrInst *transposed_tile(Lowering *l, IrInst *tile, LaneInTile at) {
    IrInst *half = op_imm(l, IR_shl, op_imm(l, IR_and, at.group, 1), 4), *whole = NULL;
    for (uint32_t j = 0; j < 2; j++) {
        IrInst *from = op2(l, IR_add, scaled_plus(l, at.place, 2 * QUAD, j * QUAD), op_imm(l, IR_shr_u, at.group, 1));
        whole = with_part(l, whole, IR_I32,
                          field_of(l, op2(l, IR_shr_u, matrix_from_lane(l, tile, from), half), 0, 16, false), 16 * j);
    }
    return whole;
}

void lower_movmatrix(Lowering *l) {
    if (!has(l, "m8n8") || !has(l, "trans")) refuse(l);
    result(l, transposed_tile(l, source_as(l, 1, PTX_b32), matrix_converge(l)));
}

void lower_stmatrix(Lowering *l) {
    IrInst *tiles[4];
    uint32_t count = take_tile_count(l);
    LaneInTile at = matrix_converge(l);
    Address line = shared_line(l, 0);
    lower_read_vector(l, lower_operand(l, 1), PTX_b32, count, tiles);
    for (uint32_t i = 0; i < count; i++) {
        IrInst *start = matrix_from_lane(l, line.at, op_imm(l, IR_add, at.group, i * TILE_LINES));
        IrInst *word = has(l, "trans") ? transposed_tile(l, tiles[i], at) : tiles[i];
        ir_store(&l->b, IR_SHARED, op2(l, IR_add, start, op_imm(l, IR_shl, at.place, 2)), 1, &word);
    }
}
