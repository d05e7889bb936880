/* A loop that looks at the clock may be waiting for time to pass, and is then no deadlock. libcu++ also looks at it in
 * every wait, but only to choose how long to sleep. */
#include "ir/events/instrument.h"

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
