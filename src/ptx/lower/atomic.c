/* atom and red. */
#include "ptx/lower/floats.h"

static IrAtomic take_operation(Lowering *l, PtxType type) {
    static const struct {
        const char *name;
        IrAtomic if_signed, if_unsigned;
    } operations[] = {
        {"add", IR_ATOMIC_ADD, IR_ATOMIC_ADD},     {"and", IR_ATOMIC_AND, IR_ATOMIC_AND},
        {"or", IR_ATOMIC_OR, IR_ATOMIC_OR},        {"xor", IR_ATOMIC_XOR, IR_ATOMIC_XOR},
        {"min", IR_ATOMIC_MIN_S, IR_ATOMIC_MIN_U}, {"max", IR_ATOMIC_MAX_S, IR_ATOMIC_MAX_U},
        {"inc", IR_ATOMIC_INC, IR_ATOMIC_INC},     {"dec", IR_ATOMIC_DEC, IR_ATOMIC_DEC},
        {"cas", IR_ATOMIC_CAS, IR_ATOMIC_CAS},     {"exch", IR_ATOMIC_EXCHANGE, IR_ATOMIC_EXCHANGE},
    };
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (has(l, operations[i].name))
            return ptx_is_signed(type) ? operations[i].if_signed : operations[i].if_unsigned;
    refuse(l);
    return IR_ATOMIC_EXCHANGE;
}

static IrInst *combine_halves(Lowering *l, PtxType type, IrOp op, IrInst *old, IrInst *value) {
    Floats x = float_unpack(l, old, type, false), y = float_unpack(l, value, type, false);
    for (uint32_t i = 0; i < x.count; i++) x.items[i] = op2(l, op, x.items[i], y.items[i]);
    return float_pack(l, x, type);
}

/* The first guess need not be right: a failed swap is the load. */
static IrInst *update_halves(Lowering *l, Address address, PtxType type, IrOp op, IrInst *value) {
    uint32_t guess = ir_new_variable(l->b.function, value->type);
    ir_set(&l->b, guess, like(l, value, 0));
    IrBlock *retry = ir_new_block(l->b.function), *done = ir_new_block(l->b.function);
    lower_enter(l, retry);
    IrInst *expected = ir_get(&l->b, guess);
    IrInst *old = ir_atomic(&l->b, address.space, address.at, IR_ATOMIC_CAS, expected,
                            combine_halves(l, type, op, expected, value));
    old->flags |= IR_LOCK_FREE;
    ir_set(&l->b, guess, old);
    ir_branch(&l->b, op2(l, IR_eq, old, expected), done, retry);
    l->b.block = done;
    return old;
}

IrInst *lower_update(Lowering *l, Address address, IrInst *value, IrInst *replacement) {
    PtxType type = type_at(l, 0);
    IrAtomic kind = take_operation(l, type);
    has(l, "noftz");
    if (ptx_type_in(type, T_HALVES)) {
        if (kind != IR_ATOMIC_ADD && kind != IR_ATOMIC_MIN_U && kind != IR_ATOMIC_MAX_U) refuse(l);
        return update_halves(l, address, type,
                             kind == IR_ATOMIC_ADD     ? IR_fadd
                             : kind == IR_ATOMIC_MIN_U ? IR_fmin
                                                       : IR_fmax,
                             value);
    }
    if (ptx_type_in(type, T_FLOATS) && kind == IR_ATOMIC_ADD)
        kind = IR_ATOMIC_FADD;
    else if (ptx_type_in(type, T_FLOATS) && kind != IR_ATOMIC_EXCHANGE && kind != IR_ATOMIC_CAS)
        refuse(l);
    if (kind == IR_ATOMIC_CAS && !replacement) lower_fail(l, "compare-and-swap needs two values");
    return ir_atomic(&l->b, address.space, address.at, kind, value, replacement);
}

static void update_128_bits(Lowering *l, Address address, IrInst *old[2]) {
    bool compares = has(l, "cas");
    if (!compares && !has(l, "exch")) refuse(l);
    IrInst *arguments[6] = {lower_generic(l, address), ir_bool(&l->b, compares)};
    lower_read_vector(l, lower_operand(l, 2), PTX_b64, 2, arguments + 2);
    lower_read_vector(l, lower_operand(l, 2 + compares), PTX_b64, 2, arguments + 4);
    IrInst *call = lower_builtin(l, IR_BUILTIN_swap_128, COUNT_OF(arguments), arguments);
    for (uint32_t i = 0; i < 2; i++) old[i] = ir_result(&l->b, call, i, IR_I64);
}

/* A vector is atomic element by element. */
void lower_atomic(Lowering *l) {
    bool has_result = variant(l);
    PtxType type = type_at(l, 0);
    Address address = lower_address(l, has_result, lower_take_space(l));
    Ordering ordering = lower_take_ordering(l);
    uint32_t count = type == PTX_b128 ? 2 : lower_vector_width(l);
    IrInst *values[8];
    lower_order(l, ordering, ordering.releases);
    if (type == PTX_b128) {
        update_128_bits(l, address, values);
    } else {
        lower_read_vector(l, lower_operand(l, has_result + 1), type, count, values);
        IrInst *replacement = has(l, "cas") ? source(l, 3) : NULL;
        for (uint32_t i = 0; i < count; i++)
            values[i] =
                lower_update(l, lower_offset(l, address, i * ir_bytes(values[i]->type)), values[i], replacement);
    }
    lower_order(l, ordering, ordering.acquires);
    if (has_result && lower_operand(l, 0)->kind != OPERAND_SINK)
        lower_write_vector(l, lower_operand(l, 0), count, values, false);
}
