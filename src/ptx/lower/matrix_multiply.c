/* mma and wmma.mma. A builtin multiplies tiles of f16, bf16 or tf32. The 8-bit floats and small integers fit in bf16,
 * so they are widened to it here, where the products that use a fragment share the work. The rest go by shuffles. */
#include "ptx/lower/matrix.h"

typedef struct {
    Fragment fragment;
    IrInst *registers[MAX_FRAGMENT];
} Operand;

typedef struct {
    MatrixShape shape;
    Operand tall, wide;
    LaneInTile at;
    uint32_t count; /* of sums */
    IrInst *sums[MAX_FRAGMENT];
} Product;

/* Word `level` along k of a tile, as the builtin takes it. Both operands are cut up alike, so order does not matter. */
static IrInst *tile_word(Lowering *l, const Operand *operand, uint32_t line_tile, uint32_t level) {
    const Fragment *fragment = &operand->fragment;
    uint32_t words = divide_up(fragment->per_register, 2), bits = ptx_type_bits(fragment->type);
    IrInst *packed = operand->registers[matrix_register(fragment, line_tile, level / words)], *pair[2];
    if (words == 1) return packed;
    for (uint32_t i = 0; i < 2; i++) {
        uint32_t position = (level % words * 2 + i) * bits;
        pair[i] =
            ptx_type_in(fragment->type, T(e4m3) | T(e5m2))
                ? float_from_byte(l, part_of(l, packed, position, IR_I8), fragment->type)
                : ir_convert(&l->b, IR_s2f, IR_I32, field_of(l, packed, position, bits, ptx_is_signed(fragment->type)));
    }
    return op2(l, IR_or, op_imm(l, IR_shr_u, pair[0], 16), op_imm(l, IR_and, pair[1], ~low_bits(16)));
}

/* The builtin takes one or two tall tiles, so four make two calls. */
static void multiply_in_singles(Lowering *l, Product *p) {
    const Fragment *fragment = &p->tall.fragment;
    uint32_t tall = MIN(p->shape.tall_tiles, 2), wide = p->shape.wide_tiles, sums = 2 * tall * wide;
    uint32_t depth = fragment->depth * divide_up(fragment->per_register, 2);
    IrTileFormat format = fragment->type == PTX_f16    ? IR_TILES_F16
                          : fragment->type == PTX_tf32 ? IR_TILES_TF32
                                                       : IR_TILES_BF16;
    if (depth > IR_TILES_MOST_DEPTH || 1 + sums + depth * (tall + wide) > IR_TILES_MOST_ARGUMENTS) refuse(l);
    for (uint32_t first = 0; first < p->shape.tall_tiles && !l->refused; first += tall) {
        IrInst *arguments[IR_TILES_MOST_ARGUMENTS] = {i32(l, sums | format | depth << IR_TILES_DEPTH_SHIFT)};
        IrInst **next = arguments + 1, **sum = p->sums + 2 * first;
        for (uint32_t i = 0; i < sums; i++) *next++ = sum[i];
        for (uint32_t level = 0; level < depth; level++) {
            for (uint32_t i = 0; i < tall; i++) *next++ = tile_word(l, &p->tall, first + i, level);
            for (uint32_t i = 0; i < wide; i++) *next++ = tile_word(l, &p->wide, i, level);
        }
        IrInst *call = lower_builtin(l, IR_BUILTIN_multiply_tiles, next - arguments, arguments);
        for (uint32_t i = 0; i < sums; i++) sum[i] = ir_result(&l->b, call, i, IR_I32);
    }
}

/* One instruction's products of bytes add up to less than 2^24, so binary32 holds them exactly. */
static void multiply_integers(Lowering *l, Product *p) {
    Product products = *p;
    for (uint32_t i = 0; i < p->count; i++) products.sums[i] = i32(l, 0);
    multiply_in_singles(l, &products);
    for (uint32_t i = 0; i < p->count; i++) {
        IrInst *term = ir_convert(&l->b, IR_f2s, IR_I32, products.sums[i]);
        p->sums[i] =
            has(l, "satfinite") ? lower_saturating(l, IR_add, p->sums[i], term) : op2(l, IR_add, p->sums[i], term);
    }
}

static IrInst *accumulate(Lowering *l, IrInst *x, IrInst *y, IrInst *sum) {
    if (sum->type == IR_I32 && has(l, "popc"))
        return op2(l, IR_add, sum, op1(l, IR_popcount, op2(l, lower_take_logic(l), x, y)));
    IrRounding rounding;
    float_take_rounding(l, &rounding);
    return float_operate(l, IR_fma, rounding, (IrInst *[]){x, y, sum});
}

/* For doubles and bits, where a register is one term. */
static void multiply_by_shuffles(Lowering *l, Product *p) {
    if (p->shape.wide_tiles != 1) refuse(l);
    IrInst *row = op_imm(l, IR_mul, p->at.group, QUAD), *columns = op_imm(l, IR_mul, p->at.place, 2 * QUAD);
    for (uint32_t k = 0; k < QUAD * p->tall.fragment.depth; k++) {
        IrInst *y[2];
        for (uint32_t j = 0; j < 2; j++)
            y[j] = matrix_from_lane(l, p->wide.registers[k / QUAD], op_imm(l, IR_add, columns, j * QUAD + k % QUAD));
        for (uint32_t tile = 0; tile < p->shape.tall_tiles; tile++) {
            IrInst *held = p->tall.registers[matrix_register(&p->tall.fragment, tile, k / QUAD)];
            IrInst *x = matrix_from_lane(l, held, op_imm(l, IR_add, row, k % QUAD));
            for (uint32_t j = 0; j < 2; j++) p->sums[2 * tile + j] = accumulate(l, x, y[j], p->sums[2 * tile + j]);
        }
    }
}

/* In Volta's m8n8k4, lanes 4q to 4q + 3 and those 16 above them multiply matrices of their own, the upper lanes holding
 * lines 4 to 7. A lane has four halves: along k if `along_k`, else across its four lines. */
static IrInst *volta_element(Lowering *l, uint32_t operand, bool along_k, IrInst *lane, IrInst *line, uint32_t k) {
    IrInst *within = op_imm(l, IR_and, line, 3), *upper = op_imm(l, IR_shl, op_imm(l, IR_and, line, 4), 2);
    IrInst *from = op2(l, IR_or, op2(l, IR_or, op_imm(l, IR_and, lane, 12), upper), along_k ? within : i32(l, k));
    IrInst *position = unsigned_as(l, IR_I64, op_imm(l, IR_shl, along_k ? i32(l, k) : within, 4));
    IrInst *halves = matrix_from_lane(l, source_as(l, operand, PTX_b64), from);
    return float_as(l, IR_I32, unsigned_as(l, IR_I16, op2(l, IR_shr_u, halves, position)));
}

/* The layout of the sums depends on their type, so C and D must agree. */
static void multiply_as_volta(Lowering *l, Product *p, bool half_sums) {
    IrInst *lane = p->at.lane, *upper = op_imm(l, IR_shr_u, op_imm(l, IR_and, lane, 16), 2);
    for (uint32_t i = 0; i < p->count; i++) {
        IrInst *row =
            op2(l, IR_or, upper, half_sums ? p->at.place : op_imm(l, IR_or, op_imm(l, IR_and, lane, 1), i & 2));
        IrInst *column = half_sums ? i32(l, i) : op_imm(l, IR_or, op_imm(l, IR_and, lane, 2), i & 5);
        for (uint32_t k = 0; k < QUAD; k++)
            p->sums[i] = fused(l, volta_element(l, 1, !matrix_take_by_columns(l, 0), lane, row, k),
                               volta_element(l, 2, matrix_take_by_columns(l, 1), lane, column, k), p->sums[i]);
    }
}

static bool read_operand(Lowering *l, Product *p, int matrix, PtxType type) {
    Fragment fragment;
    if (!matrix_fragment(l, p->shape, matrix, type, variant(l), &fragment)) return false;
    Operand *operand = fragment.is_tall ? &p->tall : &p->wide;
    operand->fragment = fragment;
    lower_read_vector(l, lower_operand(l, 1 + matrix), type == PTX_f64 ? PTX_b64 : PTX_b32, fragment.registers,
                      operand->registers);
    return true;
}

static bool types_agree(PtxType d, PtxType a, PtxType b, PtxType c) {
    uint64_t floats = T(f16) | T(f32), narrow = T(f16) | T(bf16) | T(tf32) | T(e4m3) | T(e5m2);
    if (ptx_type_bits(a) != ptx_type_bits(b) || ptx_type_in(a, narrow) != ptx_type_in(b, narrow)) return false;
    if (ptx_type_bits(a) == 16 && a != b) return false;
    if (ptx_type_in(a, narrow)) return ptx_type_in(d, floats) && ptx_type_in(c, floats);
    return c == d && d == (a == PTX_f64 ? PTX_f64 : PTX_s32);
}

void lower_mma(Lowering *l) {
    bool implicit = !type_at(l, 2); /* wmma's f16 operands go unnamed */
    PtxType d = type_at(l, 0), a = implicit ? PTX_f16 : type_at(l, 1), b = implicit ? PTX_f16 : type_at(l, 2),
            c = type_at(l, implicit ? 1 : 3);
    Product p = {0};
    if (!matrix_take_shape(l, &p.shape)) return;
    bool volta = a == PTX_f16 && p.shape.k == QUAD;
    if (!types_agree(d, a, b, c) || (volta && c != d)) refuse(l);
    if (l->refused || (!volta && !(read_operand(l, &p, MATRIX_A, a) && read_operand(l, &p, MATRIX_B, b)))) return;
    has(l, "row");
    has(l, "col");

    p.at = matrix_converge(l);
    p.count = volta ? MAX_FRAGMENT : 2 * p.shape.tall_tiles * p.shape.wide_tiles;
    matrix_read_accumulator(l, 3, c, p.count, p.sums);
    for (uint32_t i = 0; c == PTX_f16 && i < p.count; i++) p.sums[i] = float_from_half(l, p.sums[i], c);
    if (volta)
        multiply_as_volta(l, &p, d == PTX_f16);
    else if (a == PTX_f64 || a == PTX_b1)
        multiply_by_shuffles(l, &p);
    else if (d == PTX_s32)
        multiply_integers(l, &p);
    else
        multiply_in_singles(l, &p);
    for (uint32_t i = 0; d == PTX_f16 && i < p.count; i++) p.sums[i] = float_to_half(l, p.sums[i], d, IR_TO_NEAREST);
    matrix_write_accumulator(l, p.count, p.sums);
}
