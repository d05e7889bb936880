/* Barriers, and the instructions in which a warp's lanes work together. */
#include "ptx/lower/lower.h"

static void barrier(Lowering *l, IrBarrier kind, IrInst *number, IrInst *threads) {
    ir_masked(&l->b, IR_barrier, IR_VOID, kind, 2, (IrInst *[]){number, threads});
}

/* Counts in a word of shared memory that belongs to the barrier. The first wait protects the previous count's readers.
 */
static void reducing_barrier(Lowering *l) {
    IrInst *number = source_as(l, 1, PTX_u32);
    IrInst *threads = operand_count(l) > 3 ? source_as(l, 2, PTX_u32) : i32(l, 0);
    IrInst *counted = source_as(l, operand_count(l) > 3 ? 3 : 2, PTX_pred);
    bool all = has(l, "and");
    IrInst *counter = op_imm(l, IR_add, op_imm(l, IR_shl, op_imm(l, IR_and, number, 15), 2), SCRATCH_START);
    IrInst *count = i32(l, 0);
    barrier(l, IR_BARRIER_SYNC, number, threads);
    ir_store(&l->b, IR_SHARED, counter, 1, &count);
    barrier(l, IR_BARRIER_SYNC, number, threads);
    ir_atomic(&l->b, IR_SHARED, counter, IR_ATOMIC_ADD, unsigned_as(l, IR_I32, all ? invert(l, counted) : counted),
              NULL);
    barrier(l, IR_BARRIER_SYNC, number, threads);
    ir_load(&l->b, IR_SHARED, counter, IR_I32, 1, &count);
    if (has(l, "popc"))
        result(l, count);
    else if (all || has(l, "or"))
        result(l, op_imm(l, all ? IR_eq : IR_ne, count, 0));
    else
        refuse(l);
}

void lower_barrier(Lowering *l) {
    has(l, "cta");
    has(l, "sync");
    if (has(l, "red"))
        reducing_barrier(l);
    else
        barrier(l, has(l, "arrive") ? IR_BARRIER_ARRIVE : IR_BARRIER_SYNC, source_as(l, 0, PTX_u32),
                operand_count(l) > 1 ? source_as(l, 1, PTX_u32) : i32(l, 0));
}

void lower_cluster_barrier(Lowering *l) {
    lower_take_ordering(l);
    if (has(l, "arrive"))
        barrier(l, IR_BARRIER_CLUSTER_ARRIVE, i32(l, 0), i32(l, 0));
    else if (has(l, "wait"))
        barrier(l, IR_BARRIER_CLUSTER_WAIT, i32(l, 0), i32(l, 0));
    else
        refuse(l);
}

void lower_warp_sync(Lowering *l) {
    ir_masked(&l->b, IR_warp_sync, IR_VOID, 0, 1, (IrInst *[]){source_as(l, 0, PTX_b32)});
}

/* The last operand of a .sync instruction. The older forms have none, and take whichever lanes are there. */
static IrInst *take_members(Lowering *l) { return has(l, "sync") ? source_as(l, operand_count(l) - 1, PTX_b32) : NULL; }

static IrInst *together(Lowering *l, IrOp op, IrInst *members, IrInst *offered, IrInst *source_lane) {
    IrInst *args[] = {members ? members : i32(l, UINT32_MAX), offered, source_lane};
    IrInst *inst = ir_masked(&l->b, op, IR_I32, 0, source_lane ? 3 : 2, args);
    if (!members) inst->flags |= IR_NO_WAIT;
    return inst;
}

static IrInst *ballot(Lowering *l, IrInst *members, IrInst *vote) {
    return together(l, IR_ballot, members, vote, NULL);
}

void lower_shfl(Lowering *l) {
    enum { LANE = WARP_SIZE - 1 };
    IrInst *lane = ir_special(&l->b, IR_LANE_ID);
    IrInst *b = op_imm(l, IR_and, source(l, 2), LANE), *c = source(l, 3);
    IrInst *segment = op_imm(l, IR_and, op_imm(l, IR_shr_u, c, 8), LANE), *within = op_imm(l, IR_xor, segment, LANE);
    IrInst *first = ir_is_const(segment, 0) ? segment : op2(l, IR_and, lane, segment);
    IrInst *clamp = op2(l, IR_and, c, within);
    IrInst *limit = op2(l, IR_or, first, clamp);

    IrInst *from;
    bool up = has(l, "up"), stays_in_segment = false;
    if (up) {
        from = op2(l, IR_sub, lane, b);
    } else if (has(l, "down")) {
        from = op2(l, IR_add, lane, b);
    } else if (has(l, "bfly")) {
        from = op2(l, IR_xor, lane, b);
        stays_in_segment = ir_is_const(segment, 0) || ir_is_const(op2(l, IR_and, b, segment), 0);
    } else {
        if (!has(l, "idx")) refuse(l);
        from = op2(l, IR_or, first, op2(l, IR_and, b, within));
        stays_in_segment = true;
    }
    IrInst *valid = stays_in_segment && clamp == within ? ir_bool(&l->b, true)
                    : up                                ? op2(l, IR_le_s, limit, from)
                                                        : op2(l, IR_le_s, from, limit);
    lower_write_pair(l, together(l, IR_shuffle, take_members(l), source(l, 1), choose(l, valid, from, lane)), valid);
}

void lower_vote(Lowering *l) {
    IrInst *members = take_members(l), *vote = source_as(l, 1, PTX_pred);
    if (has(l, "ballot")) {
        result(l, ballot(l, members, vote));
    } else if (has(l, "any")) {
        result(l, op_imm(l, IR_ne, ballot(l, members, vote), 0));
    } else if (has(l, "all")) {
        result(l, op_imm(l, IR_eq, ballot(l, members, invert(l, vote)), 0));
    } else { /* .uni, which elsewhere is a hint: nobody voted the other way */
        IrInst *ayes = ballot(l, members, vote), *noes = ballot(l, members, invert(l, vote));
        result(l, op_imm(l, IR_eq, choose(l, vote, noes, ayes), 0));
    }
}

void lower_match(Lowering *l) {
    IrInst *members = take_members(l);
    IrInst *same = together(l, IR_match, members, source(l, 1), NULL);
    if (has(l, "any")) {
        result(l, same);
        return;
    }
    if (!has(l, "all")) refuse(l);
    IrInst *all = op2(l, IR_eq, same, ballot(l, members, ir_bool(&l->b, true)));
    lower_write_pair(l, choose(l, all, same, i32(l, 0)), all);
}

void lower_redux(Lowering *l) {
    bool is_signed = ptx_is_signed(type_at(l, 0));
    IrInst *reduced = together(l, IR_reduce, take_members(l), source(l, 1), NULL);
    if (has(l, "min"))
        reduced->imm = is_signed ? IR_min_s : IR_min_u;
    else if (has(l, "max"))
        reduced->imm = is_signed ? IR_max_s : IR_max_u;
    else
        reduced->imm = has(l, "add") ? IR_add : lower_take_logic(l);
    result(l, reduced);
}

void lower_activemask(Lowering *l) { result(l, ballot(l, NULL, ir_bool(&l->b, true))); }

void lower_elect(Lowering *l) {
    IrInst *present = ballot(l, take_members(l), ir_bool(&l->b, true));
    IrInst *leader = op1(l, IR_clz, op1(l, IR_bit_reverse, present));
    lower_write_pair(l, leader, op2(l, IR_eq, leader, ir_special(&l->b, IR_LANE_ID)));
}
