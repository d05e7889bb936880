/* Asynchronous copies and the barriers that count them. A copy finishes before its instruction does, which PTX allows.
 *
 * An mbarrier is one word, laid out so that arriving and counting bytes are each one atomic addition. Whoever brings
 * the upper two fields to zero starts the next phase. */
#include "ptx/lower/lower.h"

enum { EXPECTED_BITS = 20, PHASE_BIT = 20, PENDING_SHIFT = 21, PENDING_BITS = 21, BYTES_SHIFT = 42 };

static IrInst *in_field(Lowering *l, IrInst *count, unsigned shift) { return with_part(l, NULL, IR_I64, count, shift); }

/* Returns the state before the change. */
static IrInst *change_barrier(Lowering *l, Address barrier, IrInst *change) {
    IrInst *old = ir_atomic(&l->b, barrier.space, barrier.at, IR_ATOMIC_ADD, change, NULL);
    IrInst *state = op2(l, IR_add, old, change);
    IrInst *completed = op_imm(l, IR_eq, op_imm(l, IR_shr_u, state, PENDING_SHIFT), 0);
    IrInst *restart =
        op_imm(l, IR_or, in_field(l, field_of(l, state, 0, EXPECTED_BITS, false), PENDING_SHIFT), 1U << PHASE_BIT);
    ir_atomic(&l->b, barrier.space, barrier.at, IR_ATOMIC_XOR, restart, NULL)->args[IR_MASK] = completed;
    return old;
}

static void complete_bytes(Lowering *l, Address barrier, IrInst *bytes) {
    change_barrier(l, barrier, negative_of(l, in_field(l, bytes, BYTES_SHIFT)));
}

static Address barrier_operand(Lowering *l, uint32_t index) { return lower_address(l, index, lower_take_space(l)); }

void lower_mbarrier_init(Lowering *l) {
    Address barrier = barrier_operand(l, 0);
    IrInst *count = source_as(l, 1, PTX_u32);
    IrInst *state = op2(l, IR_or, in_field(l, count, 0), in_field(l, count, PENDING_SHIFT));
    ir_store(&l->b, barrier.space, barrier.at, 1, &state)->flags |= IR_VOLATILE;
}

void lower_mbarrier_arrive(Lowering *l) {
    Address barrier = barrier_operand(l, 1);
    lower_take_ordering(l);
    has(l, "noComplete");
    bool expects_bytes = has(l, "expect_tx");
    IrInst *count = operand_count(l) > 2 && !expects_bytes ? source_as(l, 2, PTX_u32) : i32(l, 1);
    IrInst *change = negative_of(l, in_field(l, count, PENDING_SHIFT));
    if (variant(l)) change = op2(l, IR_sub, change, in_field(l, count, 0));
    if (expects_bytes) change = op2(l, IR_add, change, in_field(l, source_as(l, 2, PTX_u32), BYTES_SHIFT));
    result(l, change_barrier(l, barrier, change));
}

void lower_mbarrier_transact(Lowering *l) {
    Address barrier = barrier_operand(l, 0);
    lower_take_ordering(l);
    change_barrier(l, barrier, op_imm(l, IR_mul, in_field(l, source_as(l, 1, PTX_u32), BYTES_SHIFT), variant(l)));
}

void lower_mbarrier_test(Lowering *l) {
    Address barrier = barrier_operand(l, 1);
    lower_take_ordering(l);
    IrInst *awaited = has(l, "parity") ? in_field(l, source_as(l, 2, PTX_u32), PHASE_BIT) : source(l, 2), *state;
    ir_load(&l->b, barrier.space, barrier.at, IR_I64, 1, &state)->flags |= IR_VOLATILE;
    result(l, op_imm(l, IR_ne, op_imm(l, IR_and, op2(l, IR_xor, state, awaited), 1U << PHASE_BIT), 0));
}

void lower_mbarrier_pending_count(Lowering *l) {
    result(l, field_of(l, source(l, 1), PENDING_SHIFT, PENDING_BITS, false));
}

/* Copies are already finished, so this only leaves a mark for an observer. */
static void mark_copies(Lowering *l, IrInst *pending_groups) {
    if (!l->b.function->program->orders) return;
    lower_guarded(l, ir_masked(&l->b, IR_warp_sync, IR_VOID, 0, 1, &pending_groups))->flags |= IR_NO_WAIT;
}

void lower_copy_group(Lowering *l) { mark_copies(l, variant(l) ? source_as(l, 0, PTX_u32) : i32(l, 0)); }

/* Without .noinc it would raise the count and lower it again. */
void lower_cp_async_arrive(Lowering *l) {
    Address barrier = barrier_operand(l, 0);
    mark_copies(l, i32(l, 0));
    if (has(l, "noinc")) change_barrier(l, barrier, negative_of(l, in_field(l, i32(l, 1), PENDING_SHIFT)));
}

static void copy_bytes(Lowering *l, Address to, Address from, IrInst *bytes) {
    lower_builtin(l, IR_BUILTIN_copy, 3, (IrInst *[]){lower_generic(l, to), lower_generic(l, from), bytes});
}

/* The fourth operand is how many bytes to read, or a predicate that says none, or a 64-bit cache policy. */
void lower_cp_async(Lowering *l) {
    Address to = lower_address(l, 0, lower_take_space(l));
    Address from = lower_address(l, 1, lower_take_space(l));
    uint32_t bytes = lower_literal(l, 2);
    if (bytes != 4 && bytes != 8 && bytes != 16) lower_fail(l, "cp.async copies 4, 8 or 16 bytes");
    const PtxOperand *fourth =
        operand_count(l) > 3 + (uint32_t)l->instruction->form->has_cache_policy ? lower_operand(l, 3) : NULL;
    bool is_predicate = fourth && fourth->kind == OPERAND_REGISTER && fourth->type == IR_I1;
    IrInst *readable = fourth && !is_predicate ? lower_read(l, fourth, PTX_u32) : i32(l, bytes);
    IrInst *whole =
        is_predicate ? invert(l, lower_read(l, fourth, PTX_pred)) : op2(l, IR_le_u, i32(l, bytes), readable);

    IrInst *words[4];
    ir_load(&l->b, from.space, from.at, IR_I32, bytes / 4, words)->args[IR_MASK] = whole;
    for (uint32_t i = 0; i < bytes / 4; i++) words[i] = choose(l, whole, words[i], i32(l, 0));
    ir_store(&l->b, to.space, to.at, bytes / 4, words);

    IrInst *partial = op_imm(l, IR_lt_u, op_imm(l, IR_sub, readable, 1), bytes - 1);
    if (ir_is_const(partial, false)) return;
    IrBlock *after = lower_if(l, partial);
    copy_bytes(l, to, from, readable);
    lower_enter(l, after);
}

/* for (index = 0; index < end; index += step) */
typedef struct {
    IrBlock *header, *after;
    uint32_t variable;
    IrInst *index;
} Loop;

static Loop begin_loop(Lowering *l, IrInst *end) {
    Loop loop = {.header = ir_new_block(l->b.function), .variable = ir_new_variable(l->b.function, IR_I32)};
    ir_set(&l->b, loop.variable, i32(l, 0));
    lower_enter(l, loop.header);
    loop.index = ir_get(&l->b, loop.variable);
    loop.after = lower_if(l, op2(l, IR_lt_u, loop.index, end));
    return loop;
}

static void end_loop(Lowering *l, Loop loop, uint32_t step) {
    ir_set(&l->b, loop.variable, op_imm(l, IR_add, loop.index, step));
    ir_jump(&l->b, loop.header);
    l->b.block = loop.after;
}

static Address advanced(Lowering *l, Address address, IrInst *bytes) {
    return (Address){address.space, op2(l, IR_add, address.at, unsigned_as(l, address.at->type, bytes))};
}

static void reduce_bytes(Lowering *l, Address to, Address from, IrInst *bytes) {
    IrType element = ir_type_of(type_at(l, 0));
    Loop loop = begin_loop(l, bytes);
    IrInst *value;
    ir_load(&l->b, from.space, advanced(l, from, loop.index).at, element, 1, &value);
    lower_update(l, advanced(l, to, loop.index), value, NULL)->flags |= IR_LOCK_FREE;
    end_loop(l, loop, ir_bytes(element));
}

void lower_cp_async_bulk(Lowering *l) {
    enum { MOST_BLOCKS = 16 };
    Address to = lower_address(l, 0, lower_take_space(l));
    Address from = lower_address(l, 1, lower_take_space(l));
    IrInst *bytes = source_as(l, 2, PTX_u32);
    bool counted = !has(l, "bulk_group") && has(l, "mbarrier::complete_tx::bytes");
    Address barrier = counted ? lower_address(l, 3, IR_SHARED) : to;
    if (!has(l, "multicast::cluster")) {
        if (variant(l))
            reduce_bytes(l, to, from, bytes);
        else
            copy_bytes(l, to, from, bytes);
        if (counted) complete_bytes(l, barrier, bytes);
        return;
    }
    IrInst *blocks = unsigned_as(l, IR_I32, source_as(l, 4, PTX_b16));
    Loop loop = begin_loop(l, i32(l, MOST_BLOCKS));
    IrBlock *next = lower_if(l, op_imm(l, IR_ne, op_imm(l, IR_and, op2(l, IR_shr_u, blocks, loop.index), 1), 0));
    copy_bytes(l, lower_in_block(l, to, loop.index), from, bytes);
    complete_bytes(l, lower_in_block(l, barrier, loop.index), bytes);
    lower_enter(l, next);
    end_loop(l, loop, 1);
}

static void count_store(Lowering *l, IrSpace space, uint32_t bytes) {
    lower_take_ordering(l);
    if (has(l, "mbarrier::complete_tx::bytes"))
        complete_bytes(l, lower_address(l, 2, space), i32(l, bytes));
    else
        refuse(l);
}

void lower_st_async(Lowering *l) {
    IrSpace space = lower_take_space(l);
    Address to = lower_address(l, 0, space);
    uint32_t count = lower_vector_width(l);
    IrInst *values[8];
    lower_read_vector(l, lower_operand(l, 1), type_at(l, 0), count, values);
    ir_store(&l->b, to.space, to.at, count, values);
    count_store(l, space, count * ptx_type_bits(type_at(l, 0)) / 8);
}

void lower_red_async(Lowering *l) {
    IrSpace space = lower_take_space(l);
    lower_update(l, lower_address(l, 0, space), source(l, 1), NULL);
    count_store(l, space, ptx_type_bits(type_at(l, 0)) / 8);
}
