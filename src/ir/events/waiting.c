/* A loop that polls is no deadlock if it may end by itself: when time has passed, or when it has counted far enough, as
 * a search does that also heeds a flag. libcu++ looks at the clock in every wait, but only to choose how long to sleep.
 */
#include "ir/events/instrument.h"
#include "ir/shape.h"

static bool *find_timed_values(const Instrumenter *in) {
    bool *timed = arena_array(ir_arena(in->function), bool, in->function->inst_count);
    for (bool changed = true; changed;) {
        changed = false;
        vec_each(each, &in->originals) {
            const IrInst *inst = *each;
            bool is_timed = inst->op == IR_clock;
            for (uint32_t i = 0; i < inst->arg_count; i++) is_timed |= timed[inst->args[i]->id];
            changed |= is_timed != timed[inst->id];
            timed[inst->id] = is_timed;
        }
    }
    return timed;
}

static bool only_sleeps(const IrBlock *block) {
    ir_each_inst(inst, block)
        if (!ir_has(inst, OP_PURE) && inst->op != IR_pause && inst->op != IR_jump && inst->op != IR_branch)
            return false;
    return true;
}

static bool bring_same_values(const IrBlock *join, const IrBlock *first, const IrBlock *second) {
    ir_each_phi(phi, join)
        if (phi->args[ir_predecessor_index(join, first)] != phi->args[ir_predecessor_index(join, second)]) return false;
    return true;
}

/* Whether all ways from the fork meet again, having done nothing but sleep. */
static bool decides_nothing(const IrCfg *cfg, const IrBlock *fork) {
    const IrBlock *join = NULL, *first = NULL;
    for (uint32_t id = fork->id; id < cfg->function->blocks.count; id++) {
        const IrBlock *block = cfg->function->blocks.items[id];
        if (!ir_dominates(cfg, fork, block)) continue;
        if (block != fork && !only_sleeps(block)) return false;
        for (uint32_t i = 0; i < block->successor_count; i++) {
            const IrBlock *next = block->successors[i];
            if (next != fork && ir_dominates(cfg, fork, next)) continue;
            if (join && (next != join || !bring_same_values(join, first, block))) return false;
            join = next;
            first = block;
        }
    }
    return join;
}

bool clock_may_end_wait(const Instrumenter *in, const IrCfg *cfg) {
    const bool *timed = find_timed_values(in);
    vec_each(each, &in->originals) {
        const IrInst *inst = *each;
        if (!timed[inst->id] || !ir_has(inst, OP_EFFECT) || inst->op == IR_clock || inst->op == IR_pause) continue;
        if (inst->op != IR_branch || !decides_nothing(cfg, inst->block)) return true;
    }
    return false;
}

/* Counting. */

typedef struct {
    const Instrumenter *in;
    const IrCfg *cfg;
    const IrLoop *loop;
    bool *changes; /* by value: on every trip of the loop, whatever it polls */
} Count;

/* Whether `value` is computed from `counter` on every path. */
static bool follows_from(const IrLoop *loop, const IrInst *value, const IrInst *counter, unsigned depth) {
    if (value == counter) return true;
    if (!depth || !ir_in_loop(loop, value->block) || value->op == IR_select || ir_polls(value)) return false;
    uint32_t ways = 0;
    for (uint32_t i = 0; i < value->arg_count; i++)
        ways += follows_from(loop, value->args[i], counter, depth - 1) &&
                (value->op != IR_phi || value->args[i] != counter);
    return value->op == IR_phi ? ways == value->arg_count : ways;
}

static bool adds_what_it_polls(const IrInst *step) {
    for (uint32_t i = 0; i < step->arg_count; i++)
        if (ir_polls(step->args[i]->op == IR_result ? step->args[i]->args[0] : step->args[i])) return true;
    return false;
}

static bool is_counter(const IrLoop *loop, const IrInst *inst) {
    enum { DEPTH = 6 };
    if (inst->op == IR_atomic) return inst->kind == IR_ATOMIC_ADD && !ir_is_const(inst->args[IR_VALUES], 0);
    if (inst->op != IR_phi || inst->block != loop->header) return false;
    for (uint32_t i = 0; i < inst->arg_count; i++) {
        const IrInst *next = inst->args[i];
        if (ir_in_loop(loop, inst->block->predecessors.items[i]) &&
            (next == inst || adds_what_it_polls(next) || !follows_from(loop, next, inst, DEPTH)))
            return false;
    }
    return true;
}

static bool heeds_a_counter(const Count *count) {
    bool heeds = false;
    ir_each_block_of(block, count->loop, count->in->function) {
        ir_each_inst(inst, block) {
            bool changes = false;
            for (uint32_t i = 0; i < inst->arg_count; i++)
                changes |= ir_in_loop(count->loop, inst->args[i]->block) && count->changes[inst->args[i]->id];
            count->changes[inst->id] =
                is_counter(count->loop, inst) || (changes && (inst->op != IR_phi || block != count->loop->header));
            if (inst->op == IR_branch && changes) heeds |= !decides_nothing(count->cfg, block);
            if (inst->op == IR_store || inst->op == IR_atomic) heeds |= count->changes[inst->args[IR_MASK]->id];
        }
    }
    return heeds;
}

static bool may_wait(const Instrumenter *in, const IrLoop *loop) {
    ir_each_block_of(block, loop, in->function)
        ir_each_inst(inst, block)
            if (inst->op == IR_pause || ir_is_fence(inst) || (ir_polls(inst) && in->uses[inst->id])) return true;
    return false;
}

/* A loop that counts inside one that does not may be only one look at what that waits for. */
void mark_counted_waits(const Instrumenter *in, const IrCfg *cfg) {
    Arena *arena = ir_arena(in->function);
    Count count = {in, cfg, .changes = arena_array(arena, bool, in->function->inst_count)};
    bool *is_counted = arena_array(arena, bool, in->function->blocks.count); /* by header */
    vec_each(loop, &cfg->loops) {
        const IrLoop *outer = (count.loop = *loop)->parent;
        is_counted[(*loop)->header->id] =
            (!outer || is_counted[outer->header->id]) && may_wait(in, *loop) && heeds_a_counter(&count);
    }
    ir_each_block(block, in->function) {
        if (!is_counted[block->id]) continue;
        IrBuilder b = ir_before(in->function, block->last);
        emit_event(&b, ir_bool(&b, true), (IrRequest){.event = IR_EVENT_IDLE, .detail = true}, 0, NULL);
    }
}
