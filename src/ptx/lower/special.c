/* The special registers of specials.def. */
#include "ptx/lower/lower.h"

enum { LANES_BELOW = 1, LANES_EQUAL = 2, LANES_ABOVE = 4 };

typedef struct {
    int variant;
    uint32_t member; /* the axis, or the number in the name */
} Special;

static IrInst *axis_of(Lowering *l, IrSpecial first, uint32_t axis) {
    return axis < 3 ? ir_special(&l->b, first + axis) : i32(l, 0);
}

static IrInst *read_plain(Lowering *l, Special s) { return ir_special(&l->b, s.variant); }
static IrInst *read_constant(Lowering *l, Special s) { return i32(l, s.variant); }
static IrInst *read_axis(Lowering *l, Special s) { return axis_of(l, s.variant, s.member); }

static IrInst *by_cluster(Lowering *l, IrOp op, IrSpecial first, uint32_t axis) {
    return axis < 3 ? op2(l, op, axis_of(l, first, axis), axis_of(l, IR_CLUSTER_DIM, axis)) : i32(l, 0);
}

static IrInst *read_in_clusters(Lowering *l, Special s) { return by_cluster(l, IR_div_u, s.variant, s.member); }
static IrInst *read_place_in_cluster(Lowering *l, Special s) { return by_cluster(l, IR_rem_u, IR_BLOCK_ID, s.member); }

IrInst *lower_rank_in_cluster(Lowering *l) {
    IrInst *rank = by_cluster(l, IR_rem_u, IR_BLOCK_ID, 2);
    for (uint32_t axis = 2; axis--;)
        rank = op2(l, IR_add, op2(l, IR_mul, rank, axis_of(l, IR_CLUSTER_DIM, axis)),
                   by_cluster(l, IR_rem_u, IR_BLOCK_ID, axis));
    return rank;
}

static IrInst *read_cluster_rank(Lowering *l, Special s) {
    (void)s;
    return lower_rank_in_cluster(l);
}

static IrInst *read_cluster_size(Lowering *l, Special s) {
    (void)s;
    IrInst *area = op2(l, IR_mul, axis_of(l, IR_CLUSTER_DIM, 0), axis_of(l, IR_CLUSTER_DIM, 1));
    return op2(l, IR_mul, area, axis_of(l, IR_CLUSTER_DIM, 2));
}

static IrInst *read_lane_mask(Lowering *l, Special s) {
    uint32_t from_lane_up = (s.variant & LANES_EQUAL ? 1 : 0) | (s.variant & LANES_ABOVE ? ~1U : 0);
    bool below = s.variant & LANES_BELOW;
    IrInst *mask = op2(l, IR_shl, i32(l, below ? ~from_lane_up : from_lane_up), ir_special(&l->b, IR_LANE_ID));
    return below ? invert(l, mask) : mask;
}

static IrInst *now(Lowering *l) { return ir_masked(&l->b, IR_clock, IR_I64, 0, 0, NULL); }
static IrInst *read_nanoseconds(Lowering *l, Special s) { return shift_by(l, IR_shr_u, now(l), s.variant); }

/* Two cycles a nanosecond is close to the clock rate that devices report, so waits counted in cycles last as long. */
static IrInst *read_cycles(Lowering *l, Special s) {
    return shift_by(l, IR_shr_u, op_imm(l, IR_shl, now(l), 1), s.variant);
}

static IrInst *read_environment(Lowering *l, Special s) {
    if (s.member != 1 && s.member != 2) return i32(l, 0);
    return ir_special(&l->b, s.member == 1 ? IR_GRID_WORKSPACE_HIGH : IR_GRID_WORKSPACE_LOW);
}

/* Hardware hands out shared memory in units of 128 bytes. */
static IrInst *read_shared_bytes(Lowering *l, Special s) {
    IrInst *bytes =
        op_imm(l, IR_add, ir_special(&l->b, IR_DYNAMIC_SHARED_BYTES), l->reach->shared_bytes + s.variant + 127);
    return op_imm(l, IR_and, bytes, ~127U);
}

/* Cooperative groups keep 288 bytes at offset 1. */
static IrInst *read_reserved_offset(Lowering *l, Special s) { return i32(l, s.member ? 128 : 0); }

IrInst *lower_special(Lowering *l, const PtxOperand *operand) {
    static const struct {
        IrInst *(*read)(Lowering *l, Special s);
        int variant;
    } specials[] = {
#define SPECIAL(name, width, count, reader, variant) {read_##reader, variant},
#include "ptx/specials.def"
#undef SPECIAL
    };
    return specials[operand->index].read(l, (Special){specials[operand->index].variant, operand->value});
}
