/* Which values are undefined. Moving, packing and unpacking keep a taint exact to the byte, so that a structure with
 * padding may be copied and taken apart. Any other operation makes all of its result undefined, and computed. A
 * register that was never written counts as defined: compilers leave those on paths where nothing reads them. */
#include "ir/events/instrument.h"

static bool makes_taint(const IrInst *inst) {
    const IrInst *load = inst->op == IR_result && inst->args[0]->op == IR_load ? inst->args[0] : NULL;
    return load ? load->space != IR_CONST && load->space != IR_PARAM : inst->op == IR_atomic || inst->op == IR_shuffle;
}

/* The instruction whose operands a value is computed from, or NULL if it comes from memory or a library. */
static const IrInst *computation_of(const IrInst *inst) {
    if (inst->op != IR_result) return inst->type != IR_VOID ? inst : NULL;
    const IrInst *maker = inst->args[0];
    return maker->op == IR_builtin && maker->imm == IR_BUILTIN_directed_double ? maker : NULL;
}

static uint64_t possible(const Instrumenter *in, const IrInst *value) {
    return value->op == IR_const ? value->imm : in->shadows[value->id].possible_bits;
}

static uint64_t find_possible_bits(const Instrumenter *in, const IrInst *inst) {
    uint64_t bits = 0;
    switch (inst->op) {
    case IR_and: return possible(in, inst->args[0]) & possible(in, inst->args[1]);
    case IR_shl:
    case IR_shr_u:
        if (inst->args[1]->op != IR_const || inst->args[1]->imm >= 64) return UINT64_MAX;
        bits = possible(in, inst->args[0]);
        return inst->op == IR_shl ? bits << inst->args[1]->imm : bits >> inst->args[1]->imm;
    case IR_or:
    case IR_zext:
    case IR_trunc:
    case IR_select:
    case IR_phi:
        for (uint32_t i = inst->op == IR_select; i < inst->arg_count; i++) bits |= possible(in, inst->args[i]);
        return bits;
    default: return UINT64_MAX;
    }
}

void start_taints(Instrumenter *in) {
    for (bool changed = true; changed;) {
        changed = false;
        vec_each(each, &in->originals) {
            const IrInst *inst = *each;
            const IrInst *computation = computation_of(inst);
            Shadow *shadow = &in->shadows[inst->id];
            bool tainted = makes_taint(inst);
            for (uint32_t i = 0; computation && i < computation->arg_count; i++)
                tainted |= in->shadows[computation->args[i]->id].may_be_undefined;
            uint64_t bits = find_possible_bits(in, inst) & low_bits(ir_bits(inst->type));
            changed |= tainted != shadow->may_be_undefined || bits != shadow->possible_bits;
            shadow->may_be_undefined = tainted;
            shadow->possible_bits = bits;
        }
    }
    vec_each(phi, &in->originals)
        if ((*phi)->op == IR_phi && in->shadows[(*phi)->id].may_be_undefined)
            in->shadows[(*phi)->id].taint.bits = ir_new_phi(in->function, (*phi)->block, IR_I32);
}

IrInst *taint_bits(const Instrumenter *in, IrBuilder *b, const IrInst *value) {
    Taint taint = in->shadows[value->id].taint;
    if (!taint.bits || !taint.computed) return taint.bits ? taint.bits : ir_i32(b, 0);
    return ir_binary(b, IR_or, taint.bits, ir_binary_imm(b, IR_min_u, taint.bits, IR_TAINT_COMPUTED | IR_TAINT_BYTES));
}

IrInst *stored_taint(const Instrumenter *in, IrBuilder *b, const IrInst *value) {
    IrInst *bits = taint_bits(in, b, value);
    if (!in->shadows[value->id].taint.altered) return bits;
    return ir_binary(b, IR_or, bits, ir_binary_imm(b, IR_min_u, bits, IR_TAINT_COMPUTED));
}

void finish_taints(Instrumenter *in) {
    vec_each(each, &in->originals) {
        const IrInst *phi = *each;
        IrInst *bits = phi->op == IR_phi ? in->shadows[phi->id].taint.bits : NULL;
        for (uint32_t i = 0; bits && i < phi->arg_count; i++) {
            IrBuilder b = ir_before(in->function, phi->block->predecessors.items[i]->last);
            bits->args[i] = taint_bits(in, &b, phi->args[i]);
        }
    }
}

static IrInst *either(IrBuilder *b, IrInst *x, IrInst *y) {
    return !x || x == y ? y : !y ? x : ir_binary(b, IR_max_u, x, y);
}

static IrInst *with_bytes(IrBuilder *b, IrInst *bits, IrInst *bytes, uint64_t kept) {
    bytes = ir_binary_imm(b, IR_and, bytes, kept);
    IrInst *changed = ir_binary(b, IR_or, ir_binary_imm(b, IR_and, bits, ~(uint64_t)IR_TAINT_BYTES), bytes);
    return ir_select(b, ir_binary_imm(b, IR_eq, bytes, 0), ir_i32(b, 0), changed);
}

/* A mask that lets most bits pass is replacing a bit field, which leaves the bytes of that field usable. */
static unsigned passing_bytes(uint64_t mask, IrType type) {
    bool replaces_field = (unsigned)__builtin_popcountll(mask) > ir_bits(type) / 2;
    unsigned bytes = 0;
    for (unsigned i = 0; i < sizeof mask; i++) {
        uint8_t byte = (uint8_t)(mask >> 8 * i);
        bytes |= (unsigned)(replaces_field ? byte == UINT8_MAX : byte != 0) << i;
    }
    return bytes;
}

static IrInst *shifted(IrBuilder *b, const IrInst *shift, IrInst *bits) {
    uint64_t all = low_bits(ir_bytes(shift->type));
    IrInst *amount = ir_resize(b, ir_binary_imm(b, IR_min_u, shift->args[1], 63), IR_I32, false);
    IrInst *bytes = ir_binary(b, shift->op == IR_shl ? IR_shl : IR_shr_u, ir_binary_imm(b, IR_and, bits, all),
                              ir_binary_imm(b, IR_shr_u, amount, 3));
    IrInst *is_whole = ir_binary_imm(b, IR_eq, ir_binary_imm(b, IR_and, amount, 7), 0);
    return with_bytes(b, ir_select(b, is_whole, bits, ir_binary_imm(b, IR_or, bits, IR_TAINT_COMPUTED)), bytes, all);
}

/* An operand of `and` or `or` does not matter where the other, being defined, decides the result. */
static IrInst *unless_decided(Instrumenter *in, IrBuilder *b, const IrInst *inst, unsigned operand) {
    IrInst *bits = in->shadows[inst->args[operand]->id].taint.bits, *other = inst->args[!operand];
    if (!bits) return NULL;
    IrInst *decides = ir_binary_imm(b, IR_eq, other, inst->op == IR_and ? 0 : UINT64_MAX);
    IrInst *other_bits = in->shadows[other->id].taint.bits;
    if (other_bits) decides = ir_binary(b, IR_and, decides, ir_binary_imm(b, IR_eq, other_bits, 0));
    return ir_select(b, decides, ir_i32(b, 0), bits);
}

static unsigned bytes_with(uint64_t bits) {
    unsigned bytes = 0;
    for (unsigned i = 0; i < sizeof bits; i++) bytes |= (unsigned)((uint8_t)(bits >> 8 * i) != 0) << i;
    return bytes;
}

/* Fields with no bit in common are put side by side. A byte that they share is defined if either part is. */
static Taint packed(Instrumenter *in, IrBuilder *b, const IrInst *x, const IrInst *y) {
    IrInst *left = taint_bits(in, b, x), *right = taint_bits(in, b, y), *any = ir_binary(b, IR_or, left, right);
    IrInst *bits =
        ir_binary(b, IR_or, either(b, left, right), ir_binary_imm(b, IR_and, any, IR_TAINT_COMPUTED | IR_TAINT_BYTES));
    uint64_t shared = bytes_with(possible(in, x)) & bytes_with(possible(in, y));
    if (!shared) return (Taint){.bits = bits};
    IrInst *mended = ir_binary_imm(b, IR_and, ir_binary(b, IR_xor, left, right), shared);
    return (Taint){.bits = with_bytes(b, bits, ir_binary(b, IR_xor, any, mended), IR_TAINT_BYTES)};
}

/* A bit for each byte that is not zero. The product gathers their top bits. */
static IrInst *nonzero_bytes(IrBuilder *b, IrInst *value) {
    uint64_t lows = UINT64_MAX / 0xff * 0x7f;
    bool is_wide = value->type == IR_I64;
    value = ir_resize(b, value, is_wide ? IR_I64 : IR_I32, false);
    IrInst *tops = ir_binary(b, IR_or, ir_binary_imm(b, IR_add, ir_binary_imm(b, IR_and, value, lows), lows), value);
    tops = ir_binary_imm(b, IR_mul, ir_binary_imm(b, IR_and, tops, ~lows), UINT64_C(0x0002040810204081));
    return ir_resize(b, ir_binary_imm(b, IR_shr_u, tops, is_wide ? 56 : 28), IR_I32, false);
}

/* Of a word that was loaded whole, the bytes that a computed mask keeps. */
static Taint masked(Instrumenter *in, IrBuilder *b, const IrInst *word, IrInst *mask) {
    IrInst *bits = taint_bits(in, b, word), *kept = ir_binary(b, IR_and, bits, nonzero_bytes(b, mask));
    return (Taint){with_bytes(b, bits, kept, IR_TAINT_BYTES), .altered = true};
}

static bool is_exact_to_the_byte(const Instrumenter *in, const IrInst *value, const IrInst *other) {
    Taint taint = in->shadows[value->id].taint;
    return taint.bits && !taint.computed && !in->shadows[other->id].taint.bits;
}

static Taint logical(Instrumenter *in, IrBuilder *b, const IrInst *inst) {
    const IrInst *x = inst->args[0], *y = inst->args[1];
    if (inst->type != IR_I1 && inst->op == IR_or && !(possible(in, x) & possible(in, y))) return packed(in, b, x, y);
    for (unsigned i = 0; inst->op == IR_and && inst->type != IR_I1 && y->op != IR_const && i < 2; i++)
        if (is_exact_to_the_byte(in, inst->args[i], inst->args[!i]))
            return masked(in, b, inst->args[i], inst->args[!i]);
    if (inst->type == IR_I1 || y->op != IR_const)
        return (Taint){either(b, unless_decided(in, b, inst, 0), unless_decided(in, b, inst, 1)), .computed = true};
    IrInst *bits = taint_bits(in, b, x);
    uint64_t passing = (inst->op == IR_and ? y->imm : ~y->imm) & low_bits(ir_bits(inst->type));
    return (Taint){with_bytes(b, bits, bits, passing_bytes(passing, inst->type)), .altered = true};
}

static Taint chosen(Instrumenter *in, IrBuilder *b, const IrInst *inst) {
    IrInst *condition = inst->args[0];
    IrInst *bits = ir_select(b, condition, taint_bits(in, b, inst->args[1]), taint_bits(in, b, inst->args[2]));
    if (!in->shadows[condition->id].taint.bits) return (Taint){bits, .computed = false};
    IrInst *doubt = in->shadows[condition->id].taint.bits;
    doubt = ir_binary(b, IR_or, doubt, ir_binary_imm(b, IR_min_u, doubt, IR_TAINT_COMPUTED | IR_TAINT_BYTES));
    return (Taint){ir_select(b, ir_binary_imm(b, IR_eq, doubt, 0), bits, doubt), .computed = false};
}

static Taint some_votes(Instrumenter *in, IrBuilder *b, const IrInst *inst, unsigned operand) {
    Taint ballot = in->shadows[inst->args[operand]->id].taint;
    IrInst *other = inst->args[!operand], *doubt = in->shadows[other->id].taint.bits;
    IrInst *votes = ir_binary(b, inst->op, ballot.votes, other);
    IrInst *bits = ir_select(b, ir_binary_imm(b, IR_eq, votes, 0), ir_i32(b, 0), ballot.bits);
    return (Taint){either(b, bits, doubt), .computed = true, .votes = doubt ? NULL : votes};
}

static Taint taint_after(Instrumenter *in, IrBuilder *b, const IrInst *inst) {
    Taint first = in->shadows[inst->args[0]->id].taint;
    if (first.votes && (inst->op == IR_and || inst->op == IR_shl || inst->op == IR_shr_u))
        return some_votes(in, b, inst, 0);
    if (inst->op == IR_and && in->shadows[inst->args[1]->id].taint.votes) return some_votes(in, b, inst, 1);
    switch (inst->op) {
    case IR_select: return chosen(in, b, inst);
    case IR_and:
    case IR_or: return logical(in, b, inst);
    case IR_zext:
    case IR_sext: return (Taint){first.bits, first.computed, .altered = true};
    case IR_object: return first;
    case IR_trunc:
        if (first.computed) return first;
        return (Taint){with_bytes(b, first.bits, first.bits, low_bits(ir_bytes(inst->type))), .computed = false};
    case IR_shl:
    case IR_shr_u:
    case IR_shr_s:
        if (inst->args[1]->op != IR_const && !is_exact_to_the_byte(in, inst->args[0], inst->args[1])) break;
        return (Taint){shifted(b, inst, taint_bits(in, b, inst->args[0])), .altered = true};
    default: break;
    }
    IrInst *bits = NULL;
    for (uint32_t i = 0; i < inst->arg_count; i++) bits = either(b, bits, in->shadows[inst->args[i]->id].taint.bits);
    return (Taint){bits, .computed = true};
}

void propagate_taint(Instrumenter *in, IrInst *inst) {
    const IrInst *computation = computation_of(inst);
    bool any = false;
    for (uint32_t i = 0; computation && i < computation->arg_count; i++)
        any |= in->shadows[computation->args[i]->id].taint.bits != NULL;
    if (!any) return;
    IrBuilder b = ir_before(in->function, computation == inst ? inst : inst->args[0]);
    in->shadows[inst->id].taint = taint_after(in, &b, computation);
}
