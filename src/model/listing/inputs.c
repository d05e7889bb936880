/* What decides a launch's counters. If no branch and no address depends on what the kernel reads, they follow from the
 * launch's shape and some of its parameters, and a launch with the same ones need not be counted again. */
#include "model/listing/draft.h"

typedef struct {
    const Draft *draft;
    bool *walked; /* by block */
    IrInstList work;
} Slice;

static void include(Slice *slice, IrInst *value) {
    if (!value->id || choice_of(slice->draft, value)->decides) return;
    choice_of(slice->draft, value)->decides = true;
    vec_push(slice->draft->arena, &slice->work, value);
}

/* The branches that remain are in the slice from the start. These are the predicated ones that lead to `block`. */
static void include_predicates(Slice *slice, const IrBlock *block) {
    const Draft *draft = slice->draft;
    vec_each(from, &block->predecessors) {
        IrInst *last = (*from)->last;
        include(slice, last);
        bool is_head = *from == draft->regions.items[draft->owners[(*from)->id]]->members.items[0];
        if (is_head || *from == draft->cfg.nodes[block->id].dominator || slice->walked[(*from)->id]) continue;
        slice->walked[(*from)->id] = true;
        include_predicates(slice, *from);
    }
}

static void include_access(Slice *slice, uint32_t number) {
    const Draft *draft = slice->draft;
    const ProbePlace *place = &draft->places.items[number];
    const Probe *probe = &draft->listing->probes.items[number];
    if (probe->kind == ACCESS_DETOUR) return;
    include(slice, place->mask);
    if (probe->kind != ACCESS_TEXTURE) include(slice, place->address);
    for (uint32_t i = 0; probe->kind == ACCESS_TEXTURE && i < place->before->arg_count; i++)
        include(slice, place->before->args[i]);
    const IrBlock *head = draft->regions.items[probe->block]->members.items[0];
    for (const IrBlock *block = place->before->block; block != head; block = draft->cfg.nodes[block->id].dominator)
        if (draft_join_of(draft, draft->cfg.nodes[block->id].dominator) != block) include_predicates(slice, block);
}

void draft_find_inputs(Draft *draft) {
    Slice slice = {draft, .walked = arena_array(draft->arena, bool, draft->function->blocks.count)};
    vec_each(region, &draft->regions) include(&slice, (*region)->members.items[(*region)->members.count - 1]->last);
    for (uint32_t i = 0; i < draft->places.count; i++) include_access(&slice, i);
    while (slice.work.count) {
        const IrInst *inst = vec_pop(&slice.work);
        bool is_passed_on = ir_has(inst, OP_PURE | OP_TERMINATOR) || inst->op == IR_phi || inst->op == IR_shuffle;
        if (!is_passed_on || (inst->op == IR_special && inst->imm >= IR_GRID_WORKSPACE_HIGH)) return;
        if (inst->op == IR_param)
            vec_push(draft->kept, &draft->listing->inputs, (PtxParam){(uint32_t)inst->imm, ir_bytes(inst->type)});
        if (inst->op == IR_phi) include_predicates(&slice, inst->block);
        for (uint32_t i = 0; i < inst->arg_count; i++) include(&slice, inst->args[i]);
    }
    draft->listing->is_predictable = !draft->listing->has_other_effects;
}
