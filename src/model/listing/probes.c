/* Adds the events that listing.h describes. */
#include "ir/edit.h"
#include "ir/texture.h"
#include "model/listing/draft.h"

void draft_send(IrBuilder *b, IrInst *mask, uint32_t kind, uint32_t number, uint32_t count, IrInst *const *values) {
    IrInst *arguments[8] = {ir_i32(b, number << EVENT_KIND_BITS | kind)};
    for (uint32_t i = 0; i < count; i++) arguments[i + 1] = values[i];
    ir_masked(b, IR_builtin, IR_VOID, IR_BUILTIN_event, count + 1, arguments)->args[IR_MASK] = mask;
}

static IrInst *any_lane(IrBuilder *b, IrInst *condition) {
    IrInst *lanes = ir_masked(b, IR_ballot, IR_I32, 0, 2, (IrInst *[]){ir_i32(b, UINT32_MAX), condition});
    lanes->flags |= IR_NO_WAIT;
    return ir_binary_imm(b, IR_ne, lanes, 0);
}

static void probe_block(const Draft *draft, uint32_t number) {
    const Region *region = draft->regions.items[number];
    IrBlock *head = region->members.items[0];
    if (only_exits(head)) return;
    IrInst *branch = region->members.items[region->members.count - 1]->last;
    IrBuilder b = ir_after_phis(draft->function, head);
    draft_send(&b, ir_bool(&b, true), EVENT_BLOCK, number, 0, NULL);
    if (!region->successors[1] || !choice_of(draft, branch)->varies) return;
    b = ir_before(draft->function, branch);
    IrInst *some = any_lane(&b, branch->args[0]), *others = any_lane(&b, ir_not(&b, branch->args[0]));
    draft_send(&b, ir_binary(&b, IR_and, some, others), EVENT_DIVERGED, number, 0, NULL);
}

static IrInst *is_extreme(IrBuilder *b, IrInst *value) {
    uint64_t exponent = value->type == IR_I64 ? low_bits(11) << 52 : low_bits(8) << 23;
    IrInst *bits = ir_binary_imm(b, IR_and, value, exponent);
    return ir_binary(b, IR_or, ir_binary_imm(b, IR_eq, bits, 0), ir_binary_imm(b, IR_eq, bits, exponent));
}

static void probe_access(const Draft *draft, uint32_t number) {
    const ProbePlace *place = &draft->places.items[number];
    IrBuilder b = ir_before(draft->function, place->before);
    AccessKind kind = draft->listing->probes.items[number].kind;
    if (kind == ACCESS_DETOUR) {
        IrInst *first = is_extreme(&b, place->before->args[0]),
               *last = is_extreme(&b, place->before->args[place->before->arg_count - 1]);
        draft_send(&b, ir_binary(&b, IR_or, first, last), EVENT_ACCESS, number, 0, NULL);
        return;
    }
    if (kind != ACCESS_TEXTURE) {
        draft_send(&b, place->mask, EVENT_ACCESS, number, kind != ACCESS_CLOCK, &place->address);
        return;
    }
    IrInst *const *fetch = place->before->args + 1, *values[5] = {fetch[0], fetch[1]};
    for (uint32_t d = 0; d < 3; d++)
        values[2 + d] = d < (fetch[1]->imm & IR_FETCH_DIMENSIONS) ? fetch[2 + d] : ir_i32(&b, 0);
    draft_send(&b, place->mask, EVENT_ACCESS, number, COUNT_OF(values), values);
}

/* What the block's own memory holds still decides which divisions take their slow path. */
static void remove_effect(const Draft *draft, IrInst *inst) {
    IrBuilder b = ir_before(draft->function, inst);
    bool writes = (inst->op == IR_store || inst->op == IR_atomic) && inst->space <= IR_GLOBAL;
    const IrInst *maker = inst->op == IR_result ? inst->args[0] : inst;
    if (writes || inst->op == IR_pause || is_builtin(maker, IR_BUILTIN_vprintf))
        ir_replace(inst, ir_undef(&b, inst->type ? inst->type : IR_I1));
    if (!is_builtin(inst, IR_BUILTIN_assert_fail)) return;
    inst->imm = IR_BUILTIN_trap;
    inst->arg_count = 1;
}

void draft_add_probes(const Draft *draft) {
    for (uint32_t i = 0; i < draft->places.count; i++) probe_access(draft, i);
    for (uint32_t i = 0; i < draft->regions.count; i++) probe_block(draft, i);
    ir_each_block(block, draft->function) {
        ir_each_inst(inst, block) {
            if (marks_call(draft, inst))
                ir_remove(inst);
            else if (draft->listing->is_predictable)
                remove_effect(draft, inst);
        }
    }
    ir_apply_replacements(draft->function);
}
