/* Local rewrites that hold for every value. Each makes an expression smaller or puts it in the one form that the
 * analyses recognise: constants on the right, shifts for powers of two, unsigned where the sign is known. */
#include "ir/passes/passes.h"
#include "ir/range.h"

static IrInst *rewritten(IrInst *inst, IrOp op, IrInst *x, IrInst *y) {
    inst->op = op;
    inst->args[0] = x;
    inst->args[1] = y;
    return inst;
}

static IrInst *with_constant(IrBuilder *b, IrInst *inst, IrOp op, IrInst *x, uint64_t y) {
    return rewritten(inst, op, x, ir_const(b, x->type, y));
}

static bool is_with_constant(const IrInst *value, IrOp op) { return value->op == op && value->args[1]->op == IR_const; }
static bool is_not(const IrInst *value) { return value->op == IR_xor && ir_is_const(value->args[1], UINT64_MAX); }
static bool is_extension(const IrInst *value) { return value->op == IR_zext || value->op == IR_sext; }

static IrInst *negated_comparison(IrBuilder *b, const IrInst *compare) {
    IrInst *x = compare->args[0], *y = compare->args[1];
    switch (compare->op) {
    case IR_eq: return ir_binary(b, IR_ne, x, y);
    case IR_ne: return ir_binary(b, IR_eq, x, y);
    case IR_lt_s: return ir_binary(b, IR_le_s, y, x);
    case IR_le_s: return ir_binary(b, IR_lt_s, y, x);
    case IR_lt_u: return ir_binary(b, IR_le_u, y, x);
    case IR_le_u: return ir_binary(b, IR_lt_u, y, x);
    default: return ir_fcompare(b, ~compare->imm & 15, x, y);
    }
}

static IrInst *shift_by_constant(IrBuilder *b, IrInst *inst, IrInst *x, uint64_t amount) {
    unsigned bits = ir_bits(inst->type);
    if (!amount) return x;
    if (amount >= bits)
        return inst->op == IR_shr_s ? with_constant(b, inst, IR_shr_s, x, bits - 1) : ir_const(b, inst->type, 0);
    if (is_with_constant(x, inst->op) && x->args[1]->imm < bits)
        return with_constant(b, inst, inst->op, x->args[0], amount + x->args[1]->imm);
    if (inst->op == IR_shl) return NULL;
    /* LLVM writes the sign extension of a low half, with any scale, as two shifts. */
    if (inst->op == IR_shr_s && bits == 64 && amount <= 32 && x->op == IR_shl && ir_is_const(x->args[1], 32)) {
        IrInst *low = ir_resize(b, x->args[0], IR_I32, false);
        return ir_binary_imm(b, IR_shl, ir_resize(b, low, IR_I64, true), 32 - amount);
    }
    IrRange range = ir_range(x);
    if (range.low < 0) return NULL;
    if (!(range.high >> amount)) return ir_const(b, inst->type, 0);
    return inst->op == IR_shr_s ? with_constant(b, inst, IR_shr_u, x, amount) : NULL;
}

static IrInst *divide_by_constant(IrBuilder *b, IrInst *inst, IrInst *x, IrInst *y) {
    bool divides = inst->op == IR_div_s || inst->op == IR_div_u;
    if (inst->op == IR_div_s || inst->op == IR_rem_s)
        return ir_signed(y) > 0 && ir_range(x).low >= 0 ? rewritten(inst, divides ? IR_div_u : IR_rem_u, x, y) : NULL;
    if (!is_power_of_two(y->imm)) return NULL;
    return divides ? with_constant(b, inst, IR_shr_u, x, trailing_zeros(y->imm))
                   : with_constant(b, inst, IR_and, x, y->imm - 1);
}

static IrInst *binary_with_constant(IrBuilder *b, IrInst *inst, IrInst *x, IrInst *y) {
    bool ones = ir_is_const(y, UINT64_MAX);
    bool associates = inst->op == IR_add || inst->op == IR_mul || (inst->op >= IR_and && inst->op <= IR_xor);
    if (associates && is_with_constant(x, inst->op))
        return rewritten(inst, inst->op, x->args[0], ir_binary(b, inst->op, x->args[1], y));
    switch (inst->op) {
    case IR_add: return y->imm ? NULL : x;
    case IR_sub: return with_constant(b, inst, IR_add, x, -y->imm);
    case IR_mul:
        if (!y->imm) return y;
        return is_power_of_two(y->imm) ? with_constant(b, inst, IR_shl, x, trailing_zeros(y->imm)) : NULL;
    case IR_div_s:
    case IR_div_u:
    case IR_rem_s:
    case IR_rem_u: return divide_by_constant(b, inst, x, y);
    case IR_and: {
        IrRange range = ir_range(x);
        if (!y->imm) return y;
        return ones || (range.low >= 0 && !(low_bits(bit_length(range.high)) & ~y->imm)) ? x : NULL;
    }
    case IR_or: return !y->imm ? x : ones ? y : NULL;
    case IR_xor: return !y->imm ? x : ir_has(x, OP_COMPARES) ? negated_comparison(b, x) : NULL;
    case IR_shl:
    case IR_shr_u:
    case IR_shr_s: return shift_by_constant(b, inst, x, y->imm);
    default: return NULL;
    }
}

static IrInst *binary(IrBuilder *b, IrInst *inst, IrInst *x, IrInst *y) {
    if (y->op == IR_const) return binary_with_constant(b, inst, x, y);
    if (x == y && (inst->op == IR_sub || inst->op == IR_xor)) return ir_const(b, inst->type, 0);
    if (x == y && (inst->op == IR_and || inst->op == IR_or || inst->op >= IR_min_s)) return x;
    if (inst->op == IR_sub && x->op == IR_add && (x->args[0] == y || x->args[1] == y)) return x->args[x->args[0] == y];
    if (inst->op == IR_sub && y->op == IR_sub && y->args[0] == x) return y->args[1];
    return NULL;
}

/* A comparison of a value that is one of two constants is its condition, or constant. */
static IrInst *compare_choice(IrBuilder *b, const IrInst *inst, IrInst *x, IrInst *y) {
    bool extends = is_extension(x) && x->args[0]->type == IR_I1;
    if (!extends && !(x->op == IR_select && x->args[1]->op == IR_const && x->args[2]->op == IR_const)) return NULL;
    IrInst *if_true = extends ? ir_convert(b, x->op, x->type, ir_bool(b, true)) : x->args[1];
    IrInst *if_false = extends ? ir_const(b, x->type, 0) : x->args[2];
    return ir_select(b, x->args[0], ir_binary(b, inst->op, if_true, y), ir_binary(b, inst->op, if_false, y));
}

/* LLVM tests two signs at once, which would hide that one is a bound of the grid, or uniform. */
static IrInst *separate_signs(IrBuilder *b, const IrInst *inst, IrInst *x, IrInst *y) {
    bool strict = inst->op == IR_lt_s;
    if (!strict && inst->op != IR_le_s) return NULL;
    if (x->op == IR_or && ir_is_const(y, strict ? 0 : UINT64_MAX))
        return ir_binary(b, IR_or, ir_binary(b, inst->op, x->args[0], y), ir_binary(b, inst->op, x->args[1], y));
    if (y->op == IR_or && ir_is_const(x, strict ? UINT64_MAX : 0))
        return ir_binary(b, IR_and, ir_binary(b, inst->op, x, y->args[0]), ir_binary(b, inst->op, x, y->args[1]));
    return NULL;
}

static IrInst *comparison(IrBuilder *b, IrInst *inst, IrInst *x, IrInst *y) {
    bool equality = inst->op == IR_eq || inst->op == IR_ne, strict = inst->op == IR_lt_s || inst->op == IR_lt_u;
    if (x == y) return ir_bool(b, inst->op != IR_ne && !strict);
    if (x->type == IR_I1 && equality)
        return inst->op == IR_ne ? rewritten(inst, IR_xor, x, y) : ir_not(b, ir_binary(b, IR_xor, x, y));
    IrInst *choice = y->op == IR_const ? compare_choice(b, inst, x, y) : NULL;
    if (!choice) choice = separate_signs(b, inst, x, y);
    if (choice) return choice;
    IrRange left = ir_range(x), right = ir_range(y);
    if (equality) return left.high < right.low || right.high < left.low ? ir_bool(b, inst->op == IR_ne) : NULL;
    if ((inst->op == IR_lt_u || inst->op == IR_le_u) && (left.low < 0 || right.low < 0)) return NULL;
    if (strict ? left.high < right.low : left.high <= right.low) return ir_bool(b, true);
    return (strict ? left.low >= right.high : left.low > right.high) ? ir_bool(b, false) : NULL;
}

/* Bits [offset, offset + width of type) of `value`, if some value at hand is exactly those; undoes packing. */
static IrInst *find_field(IrBuilder *b, IrInst *value, unsigned offset, IrType type, unsigned depth) {
    unsigned bits = ir_bits(value->type), width = ir_bits(type);
    if (!offset && value->type == type) return value;
    if (!depth || offset + width > bits) return NULL;
    if (value->op == IR_const) return ir_const(b, type, value->imm >> offset);
    if (value->op == IR_zext && offset >= ir_bits(value->args[0]->type)) return ir_const(b, type, 0);
    if (is_extension(value) || value->op == IR_trunc) return find_field(b, value->args[0], offset, type, depth - 1);
    if (is_with_constant(value, IR_shr_u) && value->args[1]->imm < bits)
        return find_field(b, value->args[0], offset + (unsigned)value->args[1]->imm, type, depth - 1);
    if (is_with_constant(value, IR_shl)) {
        uint64_t amount = value->args[1]->imm;
        if (amount >= offset + width) return ir_const(b, type, 0);
        return amount <= offset ? find_field(b, value->args[0], offset - (unsigned)amount, type, depth - 1) : NULL;
    }
    if (value->op != IR_or) return NULL;
    IrInst *x = find_field(b, value->args[0], offset, type, depth - 1);
    IrInst *y = x ? find_field(b, value->args[1], offset, type, depth - 1) : NULL;
    return !y ? NULL : ir_is_const(x, 0) ? y : ir_is_const(y, 0) ? x : NULL;
}

static bool keeps_low_bits(const IrInst *value) {
    return value->op == IR_add || value->op == IR_sub || value->op == IR_mul ||
           (value->op >= IR_and && value->op <= IR_xor) ||
           (is_with_constant(value, IR_shl) && value->args[1]->imm < 32);
}

enum { NARROWING_DEPTH = 6 };

/* Whether `value` is wide arithmetic on narrow values only, as clang makes of size_t indices. */
static bool is_narrow_inside(const IrInst *value, unsigned depth) {
    if (value->op == IR_const || is_extension(value)) return true;
    return depth && keeps_low_bits(value) && is_narrow_inside(value->args[0], depth - 1) &&
           is_narrow_inside(value->args[1], depth - 1);
}

/* The low half of an i64, with the truncation moved to the leaves. */
static IrInst *narrowed(IrBuilder *b, IrInst *value, unsigned depth) {
    if (is_extension(value)) return ir_resize(b, value->args[0], IR_I32, value->op == IR_sext);
    if (!depth || !keeps_low_bits(value)) return ir_resize(b, value, IR_I32, false);
    IrInst *x = narrowed(b, value->args[0], depth - 1);
    return ir_binary(b, value->op, x, narrowed(b, value->args[1], depth - 1));
}

/* clang computes shared and local addresses in 64 bits, which would hide their terms. */
static IrInst *narrow_address(IrBuilder *b, IrInst *access) {
    IrInst *base = access->args[IR_BASE];
    if (base->op != IR_trunc || !keeps_low_bits(base->args[0])) return NULL;
    access->args[IR_BASE] = narrowed(b, base->args[0], NARROWING_DEPTH);
    return access;
}

static IrInst *resize(IrBuilder *b, const IrInst *inst, IrInst *x) {
    if (inst->op == IR_trunc) {
        if (is_extension(x) || x->op == IR_trunc) return ir_resize(b, x->args[0], inst->type, x->op == IR_sext);
        IrInst *field = find_field(b, x, 0, inst->type, 6);
        return field || inst->type != IR_I32 || !is_narrow_inside(x, NARROWING_DEPTH) ? field
                                                                                      : narrowed(b, x, NARROWING_DEPTH);
    }
    if (x->op == IR_zext || x->op == inst->op) return ir_convert(b, x->op, inst->type, x->args[0]);
    if (x->op != IR_trunc || x->args[0]->type != inst->type) return NULL;
    IrRange range = ir_range(x->args[0]);
    return range.low >= 0 && bit_length(range.high) + (inst->op == IR_sext) <= ir_bits(x->type) ? x->args[0] : NULL;
}

static IrInst *choice(IrBuilder *b, IrInst *condition, IrInst *x, IrInst *y) {
    if (condition->op == IR_const) return condition->imm ? x : y;
    if (x == y || y->op == IR_undef) return x;
    if (x->op == IR_undef) return y;
    if (is_not(condition)) return ir_select(b, condition->args[0], y, x);
    if (condition->op == IR_ne) return ir_select(b, negated_comparison(b, condition), y, x);
    if (x->op == IR_select && x->args[0] == condition) return ir_select(b, condition, x->args[1], y);
    if (y->op == IR_select && y->args[0] == condition) return ir_select(b, condition, x, y->args[2]);
    if (x->type != IR_I1) return NULL;
    if (x->op == IR_const) return ir_binary(b, x->imm ? IR_or : IR_and, x->imm ? condition : ir_not(b, condition), y);
    if (y->op == IR_const) return ir_binary(b, y->imm ? IR_or : IR_and, y->imm ? ir_not(b, condition) : condition, x);
    return NULL;
}

/* The to_generic that a generic address is an offset from, or NULL. */
static IrInst *find_origin(IrInst *address, unsigned depth) {
    if (address->op == IR_to_generic) return address;
    if (address->op != IR_add || !depth) return NULL;
    for (unsigned i = 0; i < 2; i++) {
        IrRange offset = ir_range(address->args[!i]);
        IrInst *origin = offset.low > -(INT64_C(1) << 40) && offset.high < INT64_C(1) << 40
                             ? find_origin(address->args[i], depth - 1)
                             : NULL;
        if (origin) return origin;
    }
    return NULL;
}

enum { ORIGIN_DEPTH = 6 };

static IrInst *address_in_space(IrBuilder *b, IrInst *address) {
    if (address->op == IR_to_generic) return address->args[0];
    bool second = !find_origin(address->args[0], ORIGIN_DEPTH);
    return ir_binary(b, IR_add, address_in_space(b, address->args[second]),
                     ir_resize(b, address->args[!second], IR_I32, false));
}

static IrInst *generic_use(IrBuilder *b, IrInst *inst) {
    bool accesses = ir_has(inst, OP_MEMORY);
    IrInst *address = inst->args[accesses ? IR_BASE : 0];
    IrInst *origin = find_origin(address, ORIGIN_DEPTH);
    if (!origin) return NULL;
    if (!accesses) return origin->space == inst->space ? address_in_space(b, address) : NULL;
    inst->args[IR_BASE] = address_in_space(b, address);
    inst->space = origin->space;
    return inst;
}

/* Returns a simpler value, `inst` itself if it was changed in place, or NULL. New instructions go before `inst`. */
IrInst *ir_peephole(IrFunction *function, IrInst *inst) {
    IrBuilder b = ir_before(function, inst);
    IrInst *folded = ir_fold(&b, inst->op, inst->type, inst->arg_count, inst->args);
    if (folded || !inst->arg_count) return folded;
    IrInst *x = inst->args[0], *y = inst->arg_count > 1 ? inst->args[1] : x;
    if (ir_has(inst, OP_COMMUTES) && x->op == IR_const && y->op != IR_const) return rewritten(inst, inst->op, y, x);
    if (inst->op >= IR_add && inst->op <= IR_max_u && inst->arg_count == 2) return binary(&b, inst, x, y);
    if (inst->op >= IR_eq && inst->op <= IR_le_u) return comparison(&b, inst, x, y);
    if (inst->op >= IR_zext && inst->op <= IR_trunc) return resize(&b, inst, x);
    if (inst->op == IR_select) return choice(&b, x, y, inst->args[2]);
    if (inst->op == IR_fma && y == ir_float(&b, inst->type, -1)) return ir_binary(&b, IR_fsub, inst->args[2], x);
    if (inst->op == IR_any || inst->op == IR_all) return x->op == IR_const ? x : NULL;
    if (inst->op == IR_result && x->op == IR_undef) return ir_undef(&b, inst->type);
    if (ir_has(inst, OP_MASKED) && ir_is_const(x, 0)) return ir_undef(&b, inst->type);
    if (inst->op == IR_result && x->op == IR_load && x->space == IR_PARAM && x->args[IR_BASE]->op == IR_const &&
        !x->scale)
        return x->args[IR_BASE]->imm < IR_MAX_PARAM_BYTES
                   ? ir_emit(&b, IR_param, inst->type, x->args[IR_BASE]->imm + inst->imm * ir_bytes(inst->type), 0,
                             NULL)
                   : NULL;
    if (ir_has(inst, OP_MEMORY) && ir_address_type(inst->space) == IR_I32) return narrow_address(&b, inst);
    bool generic = ir_has(inst, OP_MEMORY) && inst->space == IR_GENERIC && !inst->scale;
    return generic || inst->op == IR_from_generic ? generic_use(&b, inst) : NULL;
}
