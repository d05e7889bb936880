/* Tells a thread that returns early, which a barrier or a warp operation does not wait for, from one that goes round
 * it. The second kind leaves the last such instruction behind, and joins the others in work that follows it. */
#include "ir/events/instrument.h"

#include <string.h>

typedef bool Test(const IrProgram *program, const IrInst *inst);

typedef struct {
    IrFunction *function;
    bool *waits, *works, *leads_to_wait; /* by block */
    bool *before, *after, *skipping;     /* scratch */
    IrBlockList work;
} Search;

static bool is_barrier(const IrProgram *program, const IrInst *inst) {
    (void)program;
    return inst->op == IR_barrier && inst->imm == IR_BARRIER_SYNC;
}

static bool waits_for_lanes(const IrProgram *program, const IrInst *inst) {
    (void)program;
    return is_meeting(inst);
}

static bool is_work(const IrProgram *program, const IrInst *inst) {
    (void)program;
    if (inst->op == IR_builtin) return inst->imm == IR_BUILTIN_vprintf;
    return (inst->op == IR_store || inst->op == IR_atomic) && inst->space != IR_LOCAL;
}

/* A warp operation can be part of the store's own statement, as in `out[i] = low ? shuffle(x) : 0`. A barrier cannot.
 */
static bool is_common_work(const IrProgram *program, const IrInst *inst) {
    return is_work(program, inst) && !(ir_order_at(program, inst->site) & IR_MERGED);
}

static bool *blocks_with(IrFunction *function, Test *test) {
    bool *marks = arena_array(ir_arena(function), bool, function->blocks.count);
    ir_each_block(block, function)
        ir_each_inst(inst, block) marks[block->id] |= test && test(function->program, inst);
    return marks;
}

static void spread(Search *search, bool *marks, bool forward) {
    Arena *arena = ir_arena(search->function);
    ir_each_block(block, search->function)
        if (marks[block->id]) vec_push(arena, &search->work, block);
    while (search->work.count) {
        IrBlock *block = vec_pop(&search->work);
        for (uint32_t i = 0; i < (forward ? block->successor_count : block->predecessors.count); i++) {
            IrBlock *next = forward ? block->successors[i] : block->predecessors.items[i];
            if (!marks[next->id]) vec_push(arena, &search->work, next);
            marks[next->id] = true;
        }
    }
}

static void reach_from(Search *search, const IrBlock *block, bool *marks) {
    memset(marks, 0, search->function->blocks.count);
    marks[block->id] = true;
    spread(search, marks, true);
}

static bool rejoins(Search *search, const IrBlock *staying, const IrBlock *leaving) {
    uint32_t count = search->function->blocks.count;
    reach_from(search, leaving, search->skipping);
    reach_from(search, staying, search->before);
    for (uint32_t id = 0; id < count; id++) search->after[id] = search->before[id] && search->waits[id];
    spread(search, search->after, true);
    for (uint32_t id = 0; id < count; id++)
        if (search->works[id] && search->after[id] && search->skipping[id]) return true;
    return false;
}

static void mark_kind(IrFunction *function, Test *waits, Test *works, unsigned detail) {
    Search search = {function,
                     blocks_with(function, waits),
                     blocks_with(function, works),
                     blocks_with(function, waits),
                     blocks_with(function, NULL),
                     blocks_with(function, NULL),
                     blocks_with(function, NULL),
                     {0}};
    spread(&search, search.leads_to_wait, false);
    ir_each_block(block, function) {
        for (uint32_t way = 0; block->successor_count == 2 && way < 2; way++) {
            const IrBlock *leaving = block->successors[way], *staying = block->successors[!way];
            if (search.leads_to_wait[leaving->id] || !search.leads_to_wait[staying->id] ||
                !rejoins(&search, staying, leaving))
                continue;
            IrBuilder b = ir_before(function, block->last);
            IrInst *condition = block->last->args[0];
            emit_event(&b, way ? ir_not(&b, condition) : condition,
                       (IrRequest){.event = IR_EVENT_BYPASS, .detail = detail}, 0, NULL);
        }
    }
}

void mark_bypasses(IrFunction *function) {
    mark_kind(function, is_barrier, is_common_work, 0);
    mark_kind(function, waits_for_lanes, is_work, 1);
}
