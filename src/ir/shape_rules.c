/* The algebra of shapes: what each pure operation does to them. */
#include "ir/evaluate.h"
#include "ir/shape.h"

#include <string.h>

/* Strides survive a translation only while they keep every lane near the lane it was tested for. */
#define MAX_TRANSLATED_STRIDE (INT64_C(1) << 22)

#define each_bit(bit, mask)                                                                                            \
    for (unsigned rest_ = (mask), bit; rest_ && (bit = trailing_zeros(rest_), true); rest_ &= rest_ - 1)

/* Visits every subset of `mask`, 0 first. */
#define each_subset(subset, mask)                                                                                      \
    for (unsigned subset = 0, more_ = 1; more_; subset = (subset - (mask)) & (mask), more_ = subset)

int64_t ir_stride_sum(const IrShape *shape, uint32_t index) {
    uint64_t sum = 0;
    each_bit(bit, index & shape->strided) sum += (uint64_t)shape->stride[bit];
    return (int64_t)sum;
}

uint64_t ir_lane_constant(const IrShape *shape, IrType type, uint32_t index) {
    if (shape->table) return shape->table[index & ir_dependence(shape)];
    return (shape->residue + (uint64_t)ir_stride_sum(shape, index)) & low_bits(ir_bits(type));
}

unsigned ir_zero_bits(const IrShape *shape) {
    unsigned zeros = MIN(shape->known, trailing_zeros(shape->residue));
    each_bit(bit, shape->strided) zeros = MIN(zeros, trailing_zeros((uint64_t)shape->stride[bit]));
    return zeros;
}

IrShape ir_constant_shape(uint64_t value) { return (IrShape){.defined = true, .known = 64, .residue = value}; }
IrShape ir_unknown_shape(unsigned varying) { return (IrShape){.defined = true, .varying = (uint16_t)varying}; }

static void know_at_most(IrShape *shape, unsigned bits) {
    shape->known = (uint8_t)MIN(shape->known, bits);
    shape->residue &= low_bits(shape->known);
}

static IrShape normalised(IrShape shape, IrType type) {
    unsigned bits = ir_bits(type);
    shape.strided = 0;
    for (unsigned bit = 0; bit < IR_INDEX_BITS; bit++) {
        shape.stride[bit] = sign_extend((uint64_t)shape.stride[bit], bits);
        if (shape.stride[bit]) shape.strided |= 1U << bit;
    }
    shape.residue &= low_bits(MIN(shape.known, bits));
    if (shape.known >= bits) {
        shape.known = 64;
        shape.varying = 0;
    }
    return shape;
}

IrShape ir_absorb(IrShape shape, unsigned bits) {
    each_bit(bit, bits & shape.strided) {
        know_at_most(&shape, trailing_zeros((uint64_t)shape.stride[bit]));
        shape.stride[bit] = 0;
    }
    shape.strided &= ~bits;
    shape.varying |= bits;
    shape.table = NULL;
    return shape;
}

bool ir_same_shape(const IrShape *a, const IrShape *b) {
    return a->defined == b->defined && a->known == b->known && a->varying == b->varying && a->residue == b->residue &&
           !a->table == !b->table && !memcmp(a->stride, b->stride, sizeof a->stride);
}

IrShape ir_meet(IrShape a, const IrShape *b) {
    if (!a.defined || !b->defined) return a.defined ? a : *b;
    unsigned differing = a.varying | b->varying;
    each_bit(bit, a.strided | b->strided) if (a.stride[bit] != b->stride[bit]) differing |= 1U << bit;
    IrShape other = ir_absorb(*b, differing);
    a = ir_absorb(a, differing);
    know_at_most(&a, MIN(other.known, trailing_zeros(a.residue ^ other.residue)));
    return a;
}

static IrShape sum(IrShape a, IrShape b, IrType type) {
    unsigned varying = a.varying | b.varying;
    a = ir_absorb(a, varying);
    b = ir_absorb(b, varying);
    each_bit(bit, b.strided) a.stride[bit] = (int64_t)((uint64_t)a.stride[bit] + (uint64_t)b.stride[bit]);
    a.residue += b.residue;
    a.known = MIN(a.known, b.known);
    return normalised(a, type);
}

static IrShape scaled(IrShape shape, uint64_t factor, IrType type) {
    each_bit(bit, shape.strided) shape.stride[bit] = (int64_t)((uint64_t)shape.stride[bit] * factor);
    shape.residue *= factor;
    shape.known = (uint8_t)MIN(shape.known + trailing_zeros(factor), 64);
    shape.table = NULL;
    return normalised(shape, type);
}

static IrShape multiple_of(unsigned zeros, unsigned varying, IrType type) {
    IrShape shape = ir_unknown_shape(varying);
    shape.known = (uint8_t)MIN(zeros, 64);
    return normalised(shape, type);
}

static IrShape fit_table(const uint64_t *table, unsigned dependence, IrType type) {
    IrShape shape = ir_constant_shape(table[0]);
    uint64_t all = low_bits(ir_bits(type));
    each_bit(bit, dependence) {
        uint64_t step = (table[1U << bit] - table[0]) & all;
        bool linear = !step || type != IR_I1;
        each_subset(t, dependence & ~(1U << bit)) if (((table[t | 1U << bit] - table[t]) & all) != step) linear = false;
        if (linear)
            shape.stride[bit] = (int64_t)step;
        else
            shape.varying |= 1U << bit;
    }
    each_subset(t, shape.varying) know_at_most(&shape, trailing_zeros(table[t] ^ table[0]));
    shape = normalised(shape, type);
    if (shape.varying) shape.table = table;
    return shape;
}

typedef struct {
    Arena *arena;
    IrOp op;
    IrType type;
    unsigned count;
    IrType arg_types[3];
} Operation;

static IrShape evaluated(const Operation *operation, const IrShape *args) {
    unsigned dependence = 0;
    for (unsigned i = 0; i < operation->count; i++) dependence |= ir_dependence(&args[i]);
    uint64_t table[IR_ALL_THREADS + 1], operands[3] = {0};
    each_subset(t, dependence) {
        for (unsigned i = 0; i < operation->count; i++)
            operands[i] = ir_lane_constant(&args[i], operation->arg_types[i], t);
        table[t] = ir_evaluate(operation->op, operation->type, operation->arg_types[0], operands);
    }
    IrShape shape = fit_table(table, dependence, operation->type);
    if (shape.table) {
        uint64_t *kept = arena_array(operation->arena, uint64_t, ir_dependence(&shape) + 1);
        each_subset(t, ir_dependence(&shape)) kept[t] = table[t];
        shape.table = kept;
    }
    return shape;
}

/* value = high + low with no carry between them: `low` is a lane constant under 2^bits, `high` a multiple of that. */
typedef struct {
    IrShape high, low;
    unsigned bits;
} Halves;

static Halves halves(const IrShape *shape, unsigned most_bits) {
    for (unsigned bits = MIN(MIN(shape->known, most_bits), 48);; bits--) {
        Halves parts = {*shape, ir_constant_shape(shape->residue & low_bits(bits)), bits};
        __int128 least = parts.low.residue, most = least;
        each_bit(bit, shape->strided) {
            if (!((uint64_t)shape->stride[bit] & low_bits(bits))) continue;
            *(shape->stride[bit] < 0 ? &least : &most) += parts.low.stride[bit] = shape->stride[bit];
            parts.low.strided |= 1U << bit;
            parts.high.stride[bit] = 0;
        }
        if (least < 0 || most > (__int128)low_bits(bits)) continue;
        parts.high.strided &= ~parts.low.strided;
        parts.high.residue &= ~low_bits(bits);
        parts.high.table = NULL;
        return parts;
    }
}

/* `and`, `or` or `xor` with a lane constant, whose bits above the split must not depend on the thread. */
static IrShape bitwise(const Operation *operation, const IrShape *x, const IrShape *y) {
    IrType type = operation->type;
    Halves parts = halves(x, ir_bits(type) - 1);
    uint64_t upper = ~low_bits(parts.bits) & low_bits(ir_bits(type)), y_high = ir_lane_constant(y, type, 0) & upper;
    each_subset(t, ir_dependence(y)) if ((ir_lane_constant(y, type, t) & upper) !=
                                         y_high) return ir_unknown_shape(ir_dependence(x) | ir_dependence(y));
    Operation masking = *operation;
    masking.op = IR_and;
    IrShape y_low = evaluated(&masking, (IrShape[]){*y, ir_constant_shape(low_bits(parts.bits))});
    IrShape low = evaluated(operation, (IrShape[]){parts.low, y_low});
    bool is_and = operation->op == IR_and;
    if (is_and && !y_high) return low;
    if (y_high == (is_and ? upper : 0)) return sum(parts.high, low, type);
    return sum(multiple_of(is_and ? trailing_zeros(y_high) : parts.bits, ir_dependence(&parts.high), type), low, type);
}

/* Extensions and right shifts act on the two halves separately. */
static IrShape by_halves(const Operation *operation, const IrShape *args, unsigned shift) {
    Halves parts = halves(&args[0], ir_bits(operation->arg_types[0]) - 1);
    IrShape high =
        multiple_of(parts.bits > shift ? parts.bits - shift : 0, ir_dependence(&parts.high), operation->type);
    return sum(high, evaluated(operation, (IrShape[]){parts.low, args[operation->count - 1]}), operation->type);
}

/* Against a multiple of 2^n, the low n bits of the other side make no difference. */
static IrShape ordering(const Operation *operation, const IrShape *x, const IrShape *y) {
    IrType type = operation->arg_types[0];
    bool strict = operation->op == IR_lt_s || operation->op == IR_lt_u;
    IrShape x_edge = strict ? sum(*x, ir_constant_shape(1), type) : *x;
    IrShape y_edge = strict ? *y : sum(*y, ir_constant_shape(1), type);
    Halves left = halves(x, MIN(ir_zero_bits(&y_edge), ir_bits(type) - 1));
    Halves right = halves(y, MIN(ir_zero_bits(&x_edge), ir_bits(type) - 1));
    bool use_left = left.low.strided;
    return ir_unknown_shape(ir_dependence(use_left ? &left.high : x) | ir_dependence(use_left ? y : &right.high));
}

static IrShape translated(const IrInst *inst, IrShape address) {
    each_bit(bit, address.strided) {
        int64_t stride = address.stride[bit];
        bool near = stride > -MAX_TRANSLATED_STRIDE && stride < MAX_TRANSLATED_STRIDE;
        if (!near || ((uint64_t)stride & inst->imm) || (inst->flags & IR_LOOK_UP))
            address = ir_absorb(address, 1U << bit);
    }
    address.table = NULL;
    know_at_most(&address, 0);
    return address;
}

static bool is_constant(const IrShape *shape) { return !ir_dependence(shape) && shape->known == 64; }

IrShape ir_pure_shape(Arena *arena, const IrInst *inst, const IrShape *args) {
    Operation operation = {arena, inst->op, inst->type, inst->arg_count, {0}};
    IrType type = inst->type;
    unsigned dependence = 0;
    bool all_constant = ir_can_evaluate(inst->op), tabled = false;
    for (unsigned i = 0; i < inst->arg_count; i++) {
        operation.arg_types[i] = inst->args[i]->type;
        dependence |= ir_dependence(&args[i]);
        all_constant &= ir_is_lane_constant(&args[i], inst->args[i]->type);
        tabled |= args[i].table != NULL;
    }
    const IrShape *x = &args[0], *y = &args[inst->arg_count - 1];
    bool linear =
        inst->op == IR_add || inst->op == IR_sub || ((inst->op == IR_mul || inst->op == IR_shl) && is_constant(y));
    if (all_constant && (tabled || !linear)) return evaluated(&operation, args);
    if (type == IR_I1)
        return inst->op >= IR_lt_s && inst->op <= IR_le_u ? ordering(&operation, x, y) : ir_unknown_shape(dependence);
    switch (inst->op) {
    case IR_add: return sum(*x, *y, type);
    case IR_sub: return sum(*x, scaled(*y, UINT64_MAX, type), type);
    case IR_mul:
        if (is_constant(x) || is_constant(y))
            return is_constant(y) ? scaled(*x, y->residue, type) : scaled(*y, x->residue, type);
        return multiple_of(ir_zero_bits(x) + ir_zero_bits(y), dependence, type);
    case IR_shl:
        if (is_constant(y)) return scaled(*x, y->residue < 64 ? UINT64_C(1) << y->residue : 0, type);
        return multiple_of(ir_zero_bits(x), dependence, type);
    case IR_and:
    case IR_or:
    case IR_xor:
        if (ir_is_lane_constant(y, type)) return bitwise(&operation, x, y);
        return ir_is_lane_constant(x, type) ? bitwise(&operation, y, x) : ir_unknown_shape(dependence);
    case IR_shr_u:
    case IR_shr_s:
        return is_constant(y) ? by_halves(&operation, args, (unsigned)MIN(y->residue, 64))
                              : ir_unknown_shape(dependence);
    case IR_zext:
    case IR_sext: return by_halves(&operation, args, 0);
    case IR_trunc: return normalised(ir_absorb(*x, 0), type);
    case IR_select: return ir_absorb(ir_meet(args[1], &args[2]), ir_dependence(x));
    case IR_translate: return translated(inst, *x);
    default: return ir_unknown_shape(dependence);
    }
}
