#include "ir/range.h"

enum { MAX_DEPTH = 6 };

static IrRange whole(IrType type) {
    int64_t high = (int64_t)low_bits(MAX(ir_bits(type), 1) - 1);
    return (IrRange){-high - 1, high};
}

static IrRange fit(IrType type, __int128 low, __int128 high) {
    IrRange all = whole(type);
    return low < all.low || high > all.high ? all : (IrRange){(int64_t)low, (int64_t)high};
}

static IrRange product(IrType type, IrRange x, IrRange y) {
    __int128 a = (__int128)x.low * y.low, b = (__int128)x.low * y.high;
    __int128 c = (__int128)x.high * y.low, d = (__int128)x.high * y.high;
    return fit(type, MIN(MIN(a, b), MIN(c, d)), MAX(MAX(a, b), MAX(c, d)));
}

static IrRange of_shift(const IrInst *inst, IrRange x) {
    unsigned bits = ir_bits(inst->type);
    if (inst->args[1]->op != IR_const || inst->args[1]->imm >= bits - 1 || !inst->args[1]->imm)
        return inst->op != IR_shl && x.low >= 0 ? (IrRange){0, x.high} : whole(inst->type);
    unsigned amount = (unsigned)inst->args[1]->imm;
    if (inst->op == IR_shl) return product(inst->type, x, (IrRange){INT64_C(1) << amount, INT64_C(1) << amount});
    if (inst->op == IR_shr_u && x.low < 0) return (IrRange){0, (int64_t)low_bits(bits - amount)};
    return (IrRange){x.low >> amount, x.high >> amount};
}

static IrRange of_binary(const IrInst *inst, IrRange x, IrRange y) {
    IrRange all = whole(inst->type);
    bool natural = x.low >= 0 && y.low >= 0;
    switch (inst->op) {
    case IR_add: return fit(inst->type, (__int128)x.low + y.low, (__int128)x.high + y.high);
    case IR_sub: return fit(inst->type, (__int128)x.low - y.high, (__int128)x.high - y.low);
    case IR_mul: return product(inst->type, x, y);
    case IR_div_s:
    case IR_div_u: return natural && y.low ? (IrRange){0, x.high / y.low} : all;
    case IR_rem_s: return y.low > 0 ? (IrRange){x.low >= 0 ? 0 : 1 - y.high, y.high - 1} : all;
    case IR_rem_u: return y.low > 0 ? (IrRange){0, y.high - 1} : all;
    case IR_and:
    case IR_min_u:
        if (natural) return (IrRange){0, MIN(x.high, y.high)};
        return x.low >= 0 ? (IrRange){0, x.high} : y.low >= 0 ? (IrRange){0, y.high} : all;
    case IR_or:
    case IR_xor: return natural ? (IrRange){0, (int64_t)low_bits(bit_length(MAX(x.high, y.high)))} : all;
    case IR_min_s: return (IrRange){MIN(x.low, y.low), MIN(x.high, y.high)};
    case IR_max_s: return (IrRange){MAX(x.low, y.low), MAX(x.high, y.high)};
    case IR_shl:
    case IR_shr_u:
    case IR_shr_s: return of_shift(inst, x);
    default: return all;
    }
}

static IrRange range_of(const IrInst *value, unsigned depth) {
    if (value->op == IR_const) return (IrRange){ir_signed(value), ir_signed(value)};
    if (value->op == IR_special && value->bound) return fit(value->type, 0, value->bound - 1);
    if (depth == MAX_DEPTH || value->type == IR_I1) return whole(value->type);
    if (value->op >= IR_add && value->op <= IR_max_u && value->arg_count == 2)
        return of_binary(value, range_of(value->args[0], depth + 1), range_of(value->args[1], depth + 1));
    if (value->op < IR_zext || value->op > IR_trunc) return whole(value->type);
    IrRange x = range_of(value->args[0], depth + 1);
    if (value->op == IR_zext && x.low < 0) return (IrRange){0, (int64_t)low_bits(ir_bits(value->args[0]->type))};
    return fit(value->type, x.low, x.high);
}

IrRange ir_range(const IrInst *value) { return range_of(value, 0); }
