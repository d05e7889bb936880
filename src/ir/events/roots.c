/* Where addresses come from. A root follows its pointer through sums, differences and choices. Nothing says which
 * 64-bit parameters and loads are pointers, so one that looks like an integer has the root 0, and roots are added as
 * their values are: p + (q - p) then has q's. The observer ignores a root that names no object. */
#include "ir/events/instrument.h"

static uint64_t own_source(const IrInst *value) {
    switch (value->op) {
    case IR_object: return UINT64_C(1) << (value->type == IR_I64 ? IR_SOURCE_VARIABLE : IR_SOURCE_BLOCK);
    case IR_param:
        if (value->type != IR_I64) return 0;
        return UINT64_C(1) << (value->imm % 8 || value->imm / 8 >= IR_SOURCE_WORDS ? IR_SOURCE_ANY : value->imm / 8);
    case IR_result:
    case IR_atomic: return (uint64_t)(value->type == IR_I64) << IR_SOURCE_ANY;
    default: return 0;
    }
}

/* Whether `value` points into whatever that operand does. */
static bool inherits(const Instrumenter *in, const IrInst *value, uint32_t operand) {
    switch (value->op) {
    case IR_add:
    case IR_sub:
    case IR_phi:
    case IR_zext:
    case IR_sext:
    case IR_to_generic: return true;
    case IR_select: return operand > 0;
    case IR_or: return value->args[1]->op == IR_const;
    case IR_and: return value->args[1]->op == IR_const && ir_signed(value->args[1]) < 0;
    case IR_trunc:
    case IR_from_generic:
        return value->type == IR_I32 && in->shadows[value->args[0]->id].sources == UINT64_C(1) << IR_SOURCE_BLOCK;
    default: return false;
    }
}

/* `only` goes from NULL to a value, and from there to `many`. */
static bool update(Instrumenter *in, IrInst *value, IrInst *many) {
    Shadow *shadow = &in->shadows[value->id], before = *shadow;
    if (own_source(value)) {
        shadow->sources = own_source(value);
        shadow->only = value;
    }
    for (uint32_t i = 0; i < value->arg_count; i++) {
        const Shadow *from = &in->shadows[value->args[i]->id];
        if (!from->sources || !inherits(in, value, i)) continue;
        bool cancels = (value->op == IR_sub && i) || (value->op == IR_add && in->shadows[value->args[!i]->id].sources);
        shadow->sources |= from->sources;
        shadow->only = cancels || (shadow->only && shadow->only != from->only) ? many : from->only;
    }
    return shadow->sources != before.sources || shadow->only != before.only;
}

void find_sources(Instrumenter *in) {
    IrInst *many = ir_entry(in->function)->last;
    for (bool changed = true; changed;) {
        changed = false;
        vec_each(inst, &in->originals) changed |= update(in, *inst, many);
    }
    vec_each(inst, &in->originals)
        if (in->shadows[(*inst)->id].only == many) in->shadows[(*inst)->id].only = NULL;
}

static IrInst *own_root(IrBuilder *b, IrInst *value) {
    if (value->op != IR_object) {
        IrInst *above_integers = ir_binary_imm(b, IR_sub, value, UINT64_C(1) << 32);
        return ir_select(b, ir_binary_imm(b, IR_lt_u, above_integers, UINT64_C(1) << 47), value, ir_i64(b, 0));
    }
    if (value->type == IR_I64) return value->args[0];
    uint64_t tag = value->space == IR_SHARED ? IR_ROOT_SHARED : IR_ROOT_LOCAL;
    return ir_binary_imm(b, IR_or, ir_resize(b, value->args[0], IR_I64, false),
                         tag << IR_ROOT_TAG_SHIFT | value->imm << IR_ROOT_BYTES_SHIFT);
}

IrInst *root_of(Instrumenter *in, IrInst *value) {
    Shadow *shadow = &in->shadows[value->id];
    if (!shadow->sources) return ir_i64(&(IrBuilder){.function = in->function}, 0);
    if (shadow->root) return shadow->root;
    if (value->op == IR_phi) {
        shadow->root = ir_new_phi(in->function, value->block, IR_I64);
        for (uint32_t i = 0; i < value->arg_count; i++) shadow->root->args[i] = root_of(in, value->args[i]);
        return shadow->root;
    }
    IrInst *roots[3] = {0};
    bool is_source = own_source(value);
    for (uint32_t i = 0; !is_source && i < value->arg_count; i++) roots[i] = root_of(in, value->args[i]);
    IrBuilder b = after_results(in, value);
    if (is_source) return shadow->root = own_root(&b, value);
    if (value->op == IR_select) return shadow->root = ir_select(&b, value->args[0], roots[1], roots[2]);
    if (value->op == IR_add || value->op == IR_sub) return shadow->root = ir_binary(&b, value->op, roots[0], roots[1]);
    return shadow->root = roots[0];
}
