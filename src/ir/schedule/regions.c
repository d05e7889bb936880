/* Makes a function of each region. An edge to a cut becomes a `wait`, and a value needed in another region is saved in
 * a slot. A slot that all of a gang's lanes write together keeps the value's shape, so a uniform value stays one
 * scalar; any other is written under the mask. */
#include "ir/schedule/schedule.h"

typedef struct {
    IrKernel *kernel;
    IrFunction *whole;
    const IrCuts *cuts;
    IrBlockList *members; /* by region */
    uint32_t *slot_of;    /* by value, plus one */
    bool *invariant;      /* by value: a thread gets the same whenever it computes it */
    bool may_lose_threads;
    uint32_t alive_slot;

    uint32_t region; /* the one being made */
    IrFunction *code;
    IrBuilder prologue;
    IrInst **copies;     /* by value */
    uint32_t *copied_in; /* by value: one more than the region that `copies` is for */
    IrBlock **blocks;    /* by block: its copy, or where this region's edges to it lead */
} Extractor;

static uint32_t new_slot(Extractor *extractor, IrType type) {
    vec_push(ir_arena(extractor->whole), &extractor->kernel->slots, (IrSlot){.type = type});
    return extractor->kernel->slots.count - 1;
}

static bool starts_region(const Extractor *extractor, const IrBlock *block) {
    return extractor->cuts->starts.items[extractor->cuts->regions[block->id]] == block;
}

static bool is_region_phi(const Extractor *extractor, const IrInst *inst) {
    return inst->op == IR_phi && starts_region(extractor, inst->block);
}

static void assign_slots(Extractor *extractor) {
    const uint32_t *regions = extractor->cuts->regions;
    ir_each_block(block, extractor->whole) {
        ir_each_inst(inst, block) {
            bool invariant = ir_has(inst, OP_PURE);
            if (is_region_phi(extractor, inst) && !extractor->slot_of[inst->id])
                extractor->slot_of[inst->id] = new_slot(extractor, inst->type) + 1;
            for (uint32_t i = 0; i < inst->arg_count; i++) {
                const IrInst *value = inst->args[i];
                const IrBlock *use = inst->op == IR_phi ? block->predecessors.items[i] : block;
                if (!value->id) continue;
                invariant &= extractor->invariant[value->id];
                if (regions[value->block->id] != regions[use->id] && !ir_has(value, OP_LEAF) &&
                    !extractor->slot_of[value->id])
                    extractor->slot_of[value->id] = new_slot(extractor, value->type) + 1;
            }
            extractor->invariant[inst->id] = invariant;
        }
    }
}

static IrInst *restore(IrBuilder *b, const IrKernel *kernel, uint32_t slot) {
    return ir_emit(b, IR_restore, kernel->slots.items[slot].type, slot, 0, NULL);
}

static void save(IrBuilder *b, uint32_t slot, IrInst *value, bool whole) {
    ir_masked(b, IR_save, IR_VOID, slot, 1, &value)->flags = whole ? IR_WHOLE : 0;
}

static void define(Extractor *extractor, const IrInst *value, IrInst *copy) {
    extractor->copies[value->id] = copy;
    extractor->copied_in[value->id] = extractor->region + 1;
}

/* A phi's slot is read before anything else, since the region's own exits may write it. */
static IrInst *use(Extractor *extractor, IrBuilder *b, IrInst *value) {
    if (!value->id) return value;
    if (extractor->copied_in[value->id] == extractor->region + 1) return extractor->copies[value->id];
    if (ir_has(value, OP_LEAF)) return ir_clone(b, value);
    if (!is_region_phi(extractor, value)) return restore(b, extractor->kernel, extractor->slot_of[value->id] - 1);
    define(extractor, value, restore(&extractor->prologue, extractor->kernel, extractor->slot_of[value->id] - 1));
    return extractor->copies[value->id];
}

static IrInst *has_lane(IrBuilder *b, const IrKernel *kernel, uint32_t slot) {
    IrInst *lane = ir_binary_imm(b, IR_and, ir_special(b, IR_THREAD_INDEX), WARP_SIZE - 1);
    IrInst *bit = ir_binary(b, IR_shl, ir_i32(b, 1), lane);
    return ir_binary_imm(b, IR_ne, ir_binary(b, IR_and, restore(b, kernel, slot), bit), 0);
}

/* Tells the scheduler what the lanes that leave `from` wait for at `to`. */
static void make_request(Extractor *extractor, IrBuilder *b, const IrBlock *from, const IrBlock *to) {
    IrGate gate = extractor->cuts->gates[to->id];
    if (!extractor->kernel->general || gate < IR_GATE_WARP || gate == IR_GATE_BLOCK) return;
    const IrInst *inst = gate == IR_GATE_WARP ? to->first : from->last->previous;
    save(b, IR_SLOT_REQUEST, use(extractor, b, inst->args[1]), false);
    if (inst->arg_count > IR_OFFERED)
        save(b, IR_SLOT_OFFERED, ir_resize(b, use(extractor, b, inst->args[IR_OFFERED]), IR_I64, false), false);
}

static bool arrives_together(const Extractor *extractor, const IrBlock *block) {
    bool together = extractor->cuts->together[block->id];
    vec_each(from, &block->predecessors) together &= extractor->cuts->together[(*from)->id];
    return together;
}

/* The region's one way to the cut at `to`, with a phi for each of that block's. */
static IrBlock *exit_to(Extractor *extractor, const IrBlock *from, const IrBlock *to, IrBlock **exits) {
    uint32_t target = extractor->cuts->regions[to->id];
    if (exits[target]) return exits[target];
    IrBuilder b = ir_at_end(extractor->code, exits[target] = ir_new_block(extractor->code));
    ir_each_phi(phi, to) ir_emit(&b, IR_phi, phi->type, 0, 0, NULL);
    IrInst *merged = b.block->first;
    ir_each_phi(phi, to) {
        save(&b, extractor->slot_of[phi->id] - 1, merged, arrives_together(extractor, to));
        merged = merged->next;
    }
    make_request(extractor, &b, from, to);
    if (extractor->may_lose_threads) save(&b, extractor->alive_slot, ir_bool(&b, true), false);
    ir_masked(&b, IR_wait, IR_VOID, target, 0, NULL);
    ir_exit(&b);
    return b.block;
}

static void copy_edges(Extractor *extractor, const IrBlock *block, IrBlock **exits) {
    IrBlock *copy = extractor->blocks[block->id];
    IrBuilder b = ir_before(extractor->code, copy->last);
    for (uint32_t i = 0; i < block->successor_count; i++) {
        const IrBlock *to = block->successors[i];
        IrBlock *new_to =
            starts_region(extractor, to) ? exit_to(extractor, block, to, exits) : extractor->blocks[to->id];
        uint32_t index = ir_predecessor_index(to, block);
        ir_add_edge(extractor->code, copy, new_to);
        IrInst *new_phi = new_to->first;
        ir_each_phi(phi, to) {
            new_phi->args[new_phi->arg_count - 1] = use(extractor, &b, phi->args[index]);
            new_phi = new_phi->next;
        }
    }
}

static void copy_inst(Extractor *extractor, IrBuilder *b, IrInst *inst) {
    if (inst->op == IR_barrier || inst->op == IR_pause || inst->op == IR_warp_sync || is_region_phi(extractor, inst))
        return;
    IrInst *copy = inst->op == IR_phi ? ir_emit(b, IR_phi, inst->type, 0, 0, NULL) : ir_clone(b, inst);
    IrBuilder before = ir_before(extractor->code, copy);
    for (uint32_t i = 0; i < copy->arg_count; i++) copy->args[i] = use(extractor, &before, inst->args[i]);
    define(extractor, inst, copy);
    if (!ir_has(inst, OP_WARP)) return;
    copy->flags |= IR_NO_WAIT;
    if (inst != inst->block->first || extractor->cuts->gates[inst->block->id] != IR_GATE_WARP) return;
    IrInst *offers = restore(&before, extractor->kernel, IR_SLOT_EXCHANGED);
    copy->args[IR_OFFERED] = ir_resize(&before, offers, inst->args[IR_OFFERED]->type, false);
    copy->args[IR_MASK] = has_lane(&before, extractor->kernel, IR_SLOT_PARTICIPANTS);
    copy->flags |= IR_WHOLE;
}

static void save_values(Extractor *extractor, const IrBlock *block) {
    IrBuilder b = ir_before(extractor->code, extractor->blocks[block->id]->last);
    ir_each_inst(inst, block) {
        if (!extractor->slot_of[inst->id] || is_region_phi(extractor, inst)) continue;
        bool whole = extractor->cuts->together[block->id] || extractor->invariant[inst->id];
        save(&b, extractor->slot_of[inst->id] - 1, extractor->copies[inst->id], whole);
    }
}

/* Which lanes enter: those the scheduler names, or those that have not exited. */
static IrInst *entering_lanes(Extractor *extractor, IrBuilder *b) {
    if (extractor->kernel->general && extractor->region) return has_lane(b, extractor->kernel, IR_SLOT_RUNNING);
    if (!extractor->may_lose_threads) return ir_bool(b, true);
    IrInst *alive = extractor->region ? restore(b, extractor->kernel, extractor->alive_slot) : ir_bool(b, true);
    save(b, extractor->alive_slot, ir_bool(b, false), true);
    return alive;
}

static IrRegion extract(Extractor *extractor) {
    const IrBlockList *members = &extractor->members[extractor->region];
    IrFunction *code = extractor->code = ir_new_function(extractor->whole->program, extractor->whole->name);
    vec_each(block, members) extractor->blocks[(*block)->id] = ir_new_block(code);
    IrBuilder b = ir_at_end(code, ir_new_block(code));
    IrBlock *nobody = b.block, *start = members->items[0];
    ir_exit(&b);
    b.block = ir_entry(code);
    ir_branch(&b, entering_lanes(extractor, &b), extractor->blocks[start->id], nobody);
    extractor->prologue = ir_before(code, b.block->last);

    vec_each(block, members) {
        b.block = extractor->blocks[(*block)->id];
        ir_each_inst(inst, *block) copy_inst(extractor, &b, inst);
        save_values(extractor, *block);
    }
    IrBlock **exits = arena_array(ir_arena(code), IrBlock *, extractor->cuts->starts.count);
    vec_each(block, members) copy_edges(extractor, *block, exits);

    IrGate gate = extractor->cuts->gates[start->id];
    const IrInst *cause =
        gate >= IR_GATE_BLOCK ? start->predecessors.items[0]->last->previous : ir_after_phis(code, start).before;
    return (IrRegion){.code = code, .gate = gate, .site = cause->site};
}

/* Whether some threads may exit while others of the block go on to a cut. */
static bool may_lose_threads(const Extractor *extractor) {
    const IrFunction *function = extractor->whole;
    bool *goes_on = arena_array(ir_arena(function), bool, function->blocks.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t id = function->blocks.count; id--;) {
            const IrBlock *block = function->blocks.items[id];
            for (uint32_t i = 0; i < block->successor_count && !goes_on[id]; i++)
                changed |= goes_on[id] =
                    goes_on[block->successors[i]->id] || starts_region(extractor, block->successors[i]);
        }
    }
    ir_each_block(block, function) {
        bool parted = extractor->cuts->shapes->divergence.parted[block->id] ||
                      ir_branch_dependence(extractor->cuts->shapes, block);
        for (uint32_t i = 0; i < block->successor_count; i++)
            if (parted && goes_on[block->id] && !goes_on[block->successors[i]->id] &&
                !starts_region(extractor, block->successors[i]))
                return true;
    }
    return false;
}

void ir_extract_regions(IrKernel *kernel, IrFunction *function, const IrCuts *cuts) {
    Arena *arena = ir_arena(function);
    uint32_t values = function->inst_count;
    Extractor extractor = {.kernel = kernel,
                           .whole = function,
                           .cuts = cuts,
                           .members = arena_array(arena, IrBlockList, cuts->starts.count),
                           .slot_of = arena_array(arena, uint32_t, values),
                           .invariant = arena_array(arena, bool, values),
                           .copies = arena_array(arena, IrInst *, values),
                           .copied_in = arena_array(arena, uint32_t, values),
                           .blocks = arena_array(arena, IrBlock *, function->blocks.count)};
    for (uint32_t slot = 0; kernel->general && slot < IR_SCHEDULER_SLOTS; slot++) {
        new_slot(&extractor, slot >= IR_SLOT_OFFERED ? IR_I64 : IR_I32);
        kernel->slots.items[slot].shape =
            ir_unknown_shape(slot >= IR_SLOT_REQUEST ? IR_ALL_THREADS : IR_ALL_THREADS & ~(WARP_SIZE - 1));
    }
    extractor.may_lose_threads = !kernel->general && may_lose_threads(&extractor);
    if (extractor.may_lose_threads) extractor.alive_slot = new_slot(&extractor, IR_I1);
    assign_slots(&extractor);
    ir_each_block(block, function) vec_push(arena, &extractor.members[cuts->regions[block->id]], block);
    for (; extractor.region < cuts->starts.count; extractor.region++)
        vec_push(arena, &kernel->regions, extract(&extractor));
}
