/* Integer arithmetic. */
#include "ptx/lower/lower.h"

static bool is_signed(const Lowering *l) { return ptx_is_signed(type_at(l, 0)); }

/* In ops.def the unsigned form of an operation follows the signed one. */
static IrOp with_sign(const Lowering *l, IrOp signed_op) { return is_signed(l) ? signed_op : signed_op + 1; }
_Static_assert(IR_div_u == IR_div_s + 1 && IR_rem_u == IR_rem_s + 1 && IR_min_u == IR_min_s + 1 &&
                   IR_max_u == IR_max_s + 1 && IR_mulhi_u == IR_mulhi_s + 1,
               "signed and unsigned operations pair up");

void lower_unary(Lowering *l) { result(l, op1(l, variant(l), source(l, 1))); }
void lower_binary(Lowering *l) { result(l, op2(l, variant(l), source(l, 1), source(l, 2))); }
void lower_integer_neg(Lowering *l) { result(l, negative_of(l, source(l, 1))); }

static IrInst *rectified(Lowering *l, IrInst *x) { return has(l, "relu") ? op_imm(l, IR_max_s, x, 0) : x; }

void lower_by_sign(Lowering *l) {
    result(l, rectified(l, op2(l, with_sign(l, variant(l)), source(l, 1), source(l, 2))));
}

void lower_integer_pairs(Lowering *l) {
    IrOp op = variant(l) == IR_add ? IR_add : with_sign(l, variant(l));
    IrInst *x = source(l, 1), *y = source(l, 2), *pair = NULL;
    for (unsigned at = 0; at < 32; at += 16)
        pair = with_part(l, pair, IR_I32,
                         rectified(l, op2(l, op, part_of(l, x, at, IR_I16), part_of(l, y, at, IR_I16))), at);
    result(l, pair);
}

/* A sum has overflowed if its sign differs from those of both terms. */
IrInst *lower_saturating(Lowering *l, IrOp op, IrInst *x, IrInst *y) {
    IrInst *wrapped = op2(l, op, x, y);
    IrInst *signs = op2(l, IR_and, op2(l, IR_xor, x, wrapped), op2(l, IR_xor, y, op == IR_add ? wrapped : x));
    IrInst *extreme = op_imm(l, IR_xor, op_imm(l, IR_shr_s, x, ir_bits(x->type) - 1), sign_bit(x->type) - 1);
    return choose(l, op_imm(l, IR_lt_s, signs, 0), extreme, wrapped);
}

/* As in hardware, a subtraction adds the complement, so its flag is set when it does not borrow. */
static IrInst *sum(Lowering *l, IrOp op, IrInst *x, IrInst *y, bool uses_carry) {
    if (has(l, "sat")) return lower_saturating(l, op, x, y);
    bool sets_carry = has(l, "cc");
    if (!uses_carry && !sets_carry) return op2(l, op, x, y);
    uint32_t flag = lower_variable(l, &l->carry, IR_I1);
    IrInst *total, *carry;
    if (uses_carry) {
        IrInst *carry_in = ir_get(&l->b, flag);
        total = op2(l, IR_add, op2(l, IR_add, x, op == IR_sub ? invert(l, y) : y), unsigned_as(l, x->type, carry_in));
        carry = op2(l, IR_or, op2(l, IR_lt_u, total, x), op2(l, IR_and, carry_in, op2(l, IR_eq, total, x)));
    } else {
        total = op2(l, op, x, y);
        carry = op == IR_add ? op2(l, IR_lt_u, total, x) : op2(l, IR_le_u, y, x);
    }
    if (sets_carry) lower_assign(l, flag, carry);
    return total;
}

void lower_integer_add(Lowering *l) { result(l, sum(l, variant(l), source(l, 1), source(l, 2), false)); }
void lower_add_with_carry(Lowering *l) { result(l, sum(l, variant(l), source(l, 1), source(l, 2), true)); }

static IrInst *product(Lowering *l) {
    IrInst *x = source(l, 1), *y = source(l, 2);
    if (has(l, "hi")) return op2(l, with_sign(l, IR_mulhi_s), x, y);
    if (!has(l, "lo") && x->type != IR_I64 && has(l, "wide")) {
        x = ir_resize(&l->b, x, x->type + 1, is_signed(l));
        y = ir_resize(&l->b, y, y->type + 1, is_signed(l));
    }
    return op2(l, IR_mul, x, y);
}

void lower_integer_mul(Lowering *l) { result(l, product(l)); }

void lower_integer_mad(Lowering *l) {
    IrInst *x = product(l);
    result(l, sum(l, IR_add, x, source_as(l, 3, type_at(l, 0) + (x->type - ir_type_of(type_at(l, 0)))), variant(l)));
}

void lower_mul24(Lowering *l) {
    IrInst *x = field_of(l, source(l, 1), 0, 24, is_signed(l)), *y = field_of(l, source(l, 2), 0, 24, is_signed(l));
    IrInst *bits;
    if (has(l, "lo")) {
        bits = op2(l, IR_mul, x, y);
    } else { /* bits 16 to 47 of the product */
        has(l, "hi");
        bits = op2(l, with_sign(l, IR_mulhi_s), op_imm(l, IR_shl, x, 8), op_imm(l, IR_shl, y, 8));
    }
    result(l, operand_count(l) > 3 ? sum(l, IR_add, bits, source(l, 3), false) : bits);
}

void lower_sad(Lowering *l) {
    IrInst *x = source(l, 1), *y = source(l, 2);
    IrInst *distance = op2(l, IR_sub, op2(l, with_sign(l, IR_max_s), x, y), op2(l, with_sign(l, IR_min_s), x, y));
    result(l, op2(l, IR_add, distance, source(l, 3)));
}

void lower_dot_product(Lowering *l) {
    unsigned terms = variant(l), bits = 32 / terms;
    unsigned first_byte = terms == 2 && !has(l, "lo") && has(l, "hi") ? 2 : 0;
    IrInst *x = source(l, 1), *y = source(l, 2), *total = source(l, 3);
    for (unsigned i = 0; i < terms; i++) {
        IrInst *factor = field_of(l, x, i * bits, bits, is_signed(l));
        total = op2(l, IR_add, total,
                    op2(l, IR_mul, factor, field_of(l, y, (first_byte + i) * 8, 8, ptx_is_signed(type_at(l, 1)))));
    }
    result(l, total);
}
