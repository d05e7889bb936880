/* Makes the code with which recording/survey.c finds blocks that do the same, only at other addresses.
 *
 * Along one path through a predictable kernel, most values are the same in every block, or are affine in the block's
 * index. A few operations can bend such a line: a comparison, a quotient, a wrap-around. Each is a monotone function of
 * an affine value, so if its results at the corners of a box of blocks lie on a plane, all between them do. The code
 * reports those results, the witnesses, and does nothing else. */
#include "ir/edit.h"
#include "model/listing/draft.h"

/* A 64-bit value whose bits from here up stay the same cannot have gone all the way round in between. */
enum { HIGH_BITS_START = 40 };

static bool slopes(const Draft *draft, const IrInst *value) { return value->id && choice_of(draft, value)->slopes; }

static bool has_slope(const Draft *draft, const IrInst *inst) {
    if (inst->op == IR_special) return inst->imm >= IR_BLOCK_ID && inst->imm < IR_GRID_DIM;
    bool any = false;
    for (uint32_t i = 0; i < inst->arg_count; i++) any |= slopes(draft, inst->args[i]);
    return any && !ir_has(inst, OP_COMPARES);
}

static bool is_affine(const Draft *draft, const IrInst *inst) {
    if (inst->op == IR_special) return inst->imm != IR_SM_ID;
    if (!slopes(draft, inst)) return true;
    switch (inst->op) {
    case IR_phi:
    case IR_select:
    case IR_add:
    case IR_sub:
    case IR_min_s:
    case IR_min_u:
    case IR_max_s:
    case IR_max_u:
    case IR_zext:
    case IR_sext: return true;
    case IR_trunc: return inst->type != IR_I1;
    case IR_mul:
    case IR_and:
    case IR_or:
    case IR_xor: return !slopes(draft, inst->args[0]) || !slopes(draft, inst->args[1]);
    case IR_shl:
    case IR_shr_u:
    case IR_shr_s:
    case IR_div_s:
    case IR_div_u:
    case IR_rem_s:
    case IR_rem_u: return !slopes(draft, inst->args[1]);
    case IR_shuffle: return !slopes(draft, inst->args[IR_MEMBERS]) && !slopes(draft, inst->args[IR_SOURCE_LANE]);
    default: return false;
    }
}

void draft_find_slopes(Draft *draft) {
    bool affine = draft->listing->is_predictable;
    vec_each(probe, &draft->listing->probes)
        affine &= probe->space != IR_GENERIC && probe->space != IR_LOCAL && probe->kind != ACCESS_TEXTURE;
    for (bool changed = true; affine && changed;) {
        changed = false;
        ir_each_block(block, draft->function) {
            ir_each_inst(inst, block) {
                Choice *choice = choice_of(draft, inst);
                if (!choice->decides) continue;
                changed |= !choice->slopes && (choice->slopes = has_slope(draft, inst));
                affine &= is_affine(draft, inst);
            }
        }
    }
    draft->listing->is_affine = affine;
}

static void witness(IrBuilder *b, Witness kind, IrInst *value, bool is_signed) {
    IrInst *wide = ir_resize(b, value, IR_I64, is_signed);
    draft_send(b, ir_bool(b, true), kind, 0, 1, &wide);
}

static void witness_no_wrap(const Draft *draft, IrBuilder *b, IrInst *value, bool is_signed) {
    if (!slopes(draft, value)) return;
    if (value->type == IR_I64)
        witness(b, WITNESS_LEVEL, ir_binary_imm(b, IR_shr_u, value, HIGH_BITS_START), false);
    else
        witness(b, WITNESS_PLANE, value, is_signed);
}

static void witness_order(const Draft *draft, IrBuilder *b, IrOp order, IrInst *x, IrInst *y) {
    bool is_signed = order == IR_lt_s || order == IR_le_s;
    witness_no_wrap(draft, b, x, is_signed);
    witness_no_wrap(draft, b, y, is_signed);
    witness(b, WITNESS_LEVEL, ir_binary(b, order, x, y), false);
}

/* A signed quotient rounds the other way below zero. */
static void witness_quotient(const Draft *draft, IrBuilder *b, IrOp op, const IrInst *inst) {
    bool is_signed = op == IR_div_s || op == IR_shr_s;
    witness_no_wrap(draft, b, inst->args[0], is_signed);
    witness(b, WITNESS_PLANE, ir_binary(b, op, inst->args[0], inst->args[1]), is_signed);
    if (op == IR_div_s) witness(b, WITNESS_LEVEL, ir_binary_imm(b, IR_lt_s, inst->args[0], 0), false);
}

/* Above some bit, the fixed operand has only zeros or only ones. Below it, the other must not change. */
static void witness_bits(IrBuilder *b, IrInst *sloping, IrInst *fixed) {
    IrInst *sign = ir_binary_imm(b, IR_shr_s, fixed, ir_bits(fixed->type) - 1);
    IrInst *alike = ir_unary(b, IR_clz, ir_binary(b, IR_xor, fixed, sign));
    witness(b, WITNESS_LEVEL, ir_binary(b, IR_shl, sloping, alike), false);
}

static void witness_operation(const Draft *draft, IrInst *inst) {
    bool first = inst->arg_count && slopes(draft, inst->args[0]);
    if (!first && !(inst->arg_count == 2 && slopes(draft, inst->args[1]))) return;
    IrBuilder b = ir_before(draft->function, inst);
    IrInst *x = inst->args[0], *y = inst->args[inst->arg_count - 1];
    switch (inst->op) {
    case IR_zext:
    case IR_sext: witness_no_wrap(draft, &b, x, inst->op == IR_sext); break;
    case IR_eq:
    case IR_ne: witness(&b, WITNESS_LEVEL, ir_binary(&b, IR_eq, x, y), false); /* fall through */
    case IR_min_s:
    case IR_max_s: witness_order(draft, &b, IR_lt_s, x, y); break;
    case IR_min_u:
    case IR_max_u: witness_order(draft, &b, IR_lt_u, x, y); break;
    case IR_lt_s:
    case IR_le_s:
    case IR_lt_u:
    case IR_le_u: witness_order(draft, &b, inst->op, x, y); break;
    case IR_shr_u:
    case IR_shr_s:
    case IR_div_s:
    case IR_div_u: witness_quotient(draft, &b, inst->op, inst); break;
    case IR_rem_s: witness_quotient(draft, &b, IR_div_s, inst); break;
    case IR_rem_u: witness_quotient(draft, &b, IR_div_u, inst); break;
    case IR_and:
    case IR_or:
    case IR_xor: witness_bits(&b, first ? x : y, first ? y : x); break;
    default: break;
    }
}

static void witness_address(const Draft *draft, uint32_t number) {
    const ProbePlace *place = &draft->places.items[number];
    const Probe *probe = &draft->listing->probes.items[number];
    if (probe->kind > ACCESS_ATOMIC || !slopes(draft, place->address)) return;
    IrBuilder b = ir_before(draft->function, place->before);
    IrInst *address = ir_resize(&b, place->address, IR_I64, false);
    draft_send(&b, place->mask, probe->space == IR_GLOBAL ? WITNESS_ADDRESS : WITNESS_LEVEL, number, 1, &address);
}

/* What is unused then goes when the code is simplified. */
static void strip(const Draft *draft, IrInst *inst) {
    IrBuilder b = ir_before(draft->function, inst);
    if (inst->op == IR_branch)
        inst->args[0] = ir_bool(&b, false);
    else if (ir_has(inst, OP_MASKED) || inst->op == IR_result)
        ir_replace(inst, ir_undef(&b, inst->type ? inst->type : IR_I1));
}

void draft_add_witnesses(const Draft *draft) {
    IrInstList originals = {0};
    ir_each_block(block, draft->function)
        ir_each_inst(inst, block) vec_push(draft->arena, &originals, inst);
    vec_each(inst, &originals)
        if (choice_of(draft, *inst)->decides) witness_operation(draft, *inst);
    for (uint32_t i = 0; i < draft->places.count; i++) witness_address(draft, i);
    vec_each(inst, &originals)
        if (!choice_of(draft, *inst)->decides) strip(draft, *inst);
    ir_apply_replacements(draft->function);
}
