/* Finds the loads from shared memory that cannot race. Barriers for the whole block cut a kernel into phases, and a
 * load is calm if no phase that it lies in can write its variable. Tiled kernels spend most of their time in those. */
#include "ir/events/instrument.h"

typedef struct {
    Instrumenter *in;
    bool trusts_any_barrier;
    uint32_t *visited, phase; /* by block: the last phase that entered it */
    IrInstList work, loads, written, ends;
    bool writes_anything;
} Search;

/* Threads may meet at different instructions, unless the barrier is an aligned one. */
static bool ends_phase(const Search *search, const IrInst *inst) {
    return is_whole_barrier(inst) && ir_is_const(inst->args[IR_MASK], 1) &&
           (search->trusts_any_barrier || order_of(search->in, inst) & IR_ALIGNED);
}

const IrInst *shared_variable(const Instrumenter *in, const IrInst *address) {
    const IrInst *only = in->shadows[address->id].only;
    return only && only->op == IR_object && only->space == IR_SHARED && only->args[0]->op == IR_const ? only : NULL;
}

static void note_write(Search *search, IrSpace space, const IrInst *address) {
    const IrInst *variable = shared_variable(search->in, address);
    uint64_t sources = search->in->shadows[address->id].sources;
    bool is_global = sources && !(sources >> IR_SOURCE_BLOCK);
    if (variable)
        vec_push(ir_arena(search->in->function), &search->written, variable->args[0]);
    else
        search->writes_anything |= space == IR_SHARED || (space == IR_GENERIC && !is_global);
}

static void note(Search *search, IrInst *inst) {
    if (inst->op == IR_load && inst->space == IR_SHARED)
        vec_push(ir_arena(search->in->function), &search->loads, inst);
    else if (inst->op == IR_store || inst->op == IR_atomic)
        note_write(search, inst->space, inst->args[IR_BASE]);
    else if (inst->op == IR_builtin && (inst->imm == IR_BUILTIN_copy || inst->imm == IR_BUILTIN_swap_128))
        note_write(search, IR_GENERIC, inst->args[1]);
    else
        search->writes_anything |= order_of(search->in, inst) & IR_AWAITS_COPIES;
}

static void walk_phase(Search *search, IrInst *start) {
    Arena *arena = ir_arena(search->in->function);
    search->phase++;
    search->loads.count = search->written.count = search->ends.count = search->writes_anything = 0;
    vec_push(arena, &search->work, start);
    while (search->work.count) {
        IrInst *inst = vec_pop(&search->work);
        const IrBlock *block = inst->block;
        for (; inst && !ends_phase(search, inst); inst = inst->next) note(search, inst);
        if (inst) vec_push(arena, &search->ends, inst);
        for (uint32_t i = 0; !inst && i < block->successor_count; i++) {
            const IrBlock *next = block->successors[i];
            if (search->visited[next->id] != search->phase) vec_push(arena, &search->work, next->first);
            search->visited[next->id] = search->phase;
        }
    }
}

static bool is_disturbed(const Search *search, const IrInst *load) {
    const IrInst *variable = shared_variable(search->in, load->args[IR_BASE]);
    if (!variable || search->writes_anything) return true;
    vec_each(start, &search->written)
        if (*start == variable->args[0]) return true;
    return false;
}

/* False if threads could be in two phases at once. */
static bool judge_phase(Search *search, IrInst *start) {
    walk_phase(search, start);
    vec_each(load, &search->loads) search->in->shadows[(*load)->id].is_calm &= !is_disturbed(search, *load);
    vec_each(end, &search->ends)
        if (search->ends.count > 1 && !(order_of(search->in, *end) & IR_ALIGNED)) return false;
    return true;
}

static bool judge_phases(Search *search) {
    Instrumenter *in = search->in;
    vec_each(inst, &in->originals) in->shadows[(*inst)->id].is_calm = true;
    bool keep_step = judge_phase(search, ir_entry(in->function)->first);
    vec_each(inst, &in->originals)
        if (keep_step && ends_phase(search, *inst)) keep_step = judge_phase(search, (*inst)->next);
    return keep_step;
}

static bool knows_of_clusters(const IrInst *inst) {
    return (inst->op == IR_barrier && inst->imm >= IR_BARRIER_CLUSTER_ARRIVE) ||
           (inst->op == IR_special && inst->imm - IR_CLUSTER_DIM < 3);
}

void find_calm_loads(Instrumenter *in) {
    vec_each(inst, &in->originals)
        if (knows_of_clusters(*inst)) return;
    Search search = {in, true, .visited = arena_array(ir_arena(in->function), uint32_t, in->function->blocks.count)};
    if (judge_phases(&search)) return;
    search.trusts_any_barrier = false;
    judge_phases(&search);
}
