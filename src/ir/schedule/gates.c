/* Decides where the kernel is cut into regions, and whether the structured schedule is proven right.
 *
 * It is when no loop polls, every barrier is a whole block's, all threads that go on to a cut reach the same one
 * together, and no warp operation can be left waiting for lanes that are at another. Otherwise each of those places
 * gets a gate for the general scheduler. Blocks that two regions lead to start a region too, so none is copied. */
#include "ir/schedule/schedule.h"

enum { LANE_BITS = WARP_SIZE - 1 };

/* LLVM's time grows much faster than a function does, so long code is cut too. In instructions. */
enum { LONGEST_BLOCK = 1500, LONG_REGION = 2500, LONGEST_REGION = 3 * LONG_REGION };

typedef struct {
    IrFunction *function;
    const IrShapes *shapes;
    IrGate *gates;
    bool *cut;
    bool *apart; /* lanes of a warp may come at different times, having waited for different things */
} Finder;

static bool *new_marks(const IrFunction *function) {
    return arena_array(ir_arena(function), bool, function->blocks.count);
}

static bool waits_for_lanes(const IrInst *inst) { return ir_has(inst, OP_WARP) && !(inst->flags & IR_NO_WAIT); }

static IrInst *barrier_ending(const IrBlock *block) {
    IrInst *inst = block->last->previous;
    return inst && inst->op == IR_barrier ? inst : NULL;
}

/* A barrier ends its block and a warp operation starts one; a predicated one gets a branch. */
static void isolate_waits(IrFunction *function) {
    for (uint32_t id = 0, count = function->blocks.count; id < count; id++) {
        IrBlock *block = function->blocks.items[id];
        for (IrInst *inst = block->last, *previous; inst; inst = previous) {
            previous = inst->previous;
            if (inst->op != IR_barrier && !waits_for_lanes(inst)) continue;
            IrInst *condition = inst->args[IR_MASK];
            IrBlock *rest = inst->op == IR_barrier || condition->id ? ir_split_block(function, inst->next) : NULL;
            if (inst->op == IR_barrier && !condition->id) continue;
            IrBlock *own = ir_split_block(function, inst);
            if (!condition->id) continue;
            IrBuilder b = {function, block, NULL, inst->site};
            inst->args[IR_MASK] = ir_bool(&b, true);
            if (inst->op == IR_barrier) ir_split_block(function, own->last);
            ir_open_block(block);
            ir_branch(&b, condition, own, rest);
            if (inst->type == IR_VOID) continue;
            IrInst *moved = ir_clone(&(IrBuilder){function, own, inst, 0}, inst),
                   *phi = ir_new_phi(function, rest, inst->type);
            phi->args[0] = moved;
            ir_replace(inst, phi);
        }
    }
    ir_apply_replacements(function);
}

static void split_long_blocks(IrFunction *function) {
    for (uint32_t id = 0, count = function->blocks.count; id < count; id++) {
        uint32_t length = 0;
        for (IrInst *inst = function->blocks.items[id]->last, *previous; inst && inst->op != IR_phi; inst = previous) {
            previous = inst->previous;
            if (++length < LONGEST_BLOCK || inst->op == IR_result || !previous) continue;
            ir_split_block(function, inst);
            length = 0;
        }
    }
}

/* `old = atomicCAS(p, expected, f(expected))` with `expected` the last `old`, until they agree, waits for nobody. */
static void mark_lock_free(IrFunction *function) {
    IrCfg cfg = ir_form_loops(function);
    ir_each_block(block, function) {
        const IrLoop *loop = ir_loop_of(&cfg, block);
        const IrInst *test = block->last->op == IR_branch ? block->last->args[0] : NULL;
        if (!loop || !test || (test->op != IR_eq && test->op != IR_ne)) continue;
        IrInst *swap = test->args[test->args[1]->op == IR_atomic], *expected = test->args[test->args[0] == swap];
        if (swap->op == IR_atomic && swap->kind == IR_ATOMIC_CAS && swap->args[IR_VALUES] == expected &&
            expected->op == IR_phi && expected->block == loop->header && ir_next_value(loop, expected) == swap &&
            !ir_in_loop(loop, block->successors[test->op == IR_ne]) &&
            ir_dominates(&cfg, block, ir_latch(loop, function)))
            swap->flags |= IR_LOCK_FREE;
    }
}

static bool loop_polls(const Finder *finder, const IrLoop *loop) {
    bool looks = false, ends = false, timed = finder->shapes->divergence.trips[loop->header->id] & IR_TIME;
    ir_each_block_of(block, loop, finder->function) {
        ir_each_inst(inst, block) {
            looks |= ir_polls(inst) || ir_is_fence(inst) || inst->op == IR_pause;
            timed |= inst->op == IR_pause;
        }
        for (uint32_t i = 0; i < block->successor_count; i++) {
            if (ir_in_loop(loop, block->successors[i])) continue;
            ends = true;
            timed |= (ir_branch_dependence(finder->shapes, block) | finder->shapes->divergence.parted[block->id]) &
                         IR_TIME &&
                     block->successors[i]->first->op == IR_exit;
        }
    }
    return looks && (timed || !ends);
}

/* Adds to `marks` the blocks that lead to a marked one. */
static void extend_backward(const IrFunction *function, bool *marks, bool through_barriers) {
    IrBlockList work = {0};
    ir_each_block(block, function)
        if (marks[block->id]) vec_push(ir_arena(function), &work, block);
    while (work.count) {
        const IrBlock *block = vec_pop(&work);
        vec_each(from, &block->predecessors) {
            const IrInst *barrier = barrier_ending(*from);
            bool stops = barrier && !through_barriers && barrier->imm == IR_BARRIER_SYNC;
            if (marks[(*from)->id] || stops) continue;
            marks[(*from)->id] = true;
            vec_push(ir_arena(function), &work, *from);
        }
    }
}

/* The blocks that some threads may run while others, which differ in `bits`, are elsewhere on their way to a goal. */
static const uint16_t *find_parted(const Finder *finder, const bool *goals, unsigned bits, bool through_barriers) {
    bool *keep = arena_copy(ir_arena(finder->function), goals, finder->function->blocks.count);
    extend_backward(finder->function, keep, through_barriers);
    IrDivergence divergence = ir_new_divergence(&finder->shapes->cfg);
    ir_each_block(block, finder->function)
        if (ir_branch_dependence(finder->shapes, block) & bits) ir_diverge_at(&divergence, block, 1, keep);
    return divergence.parted;
}

static void set_gate(Finder *finder, const IrBlock *block, IrGate gate) {
    finder->gates[block->id] = gate;
    finder->cut[block->id] = true;
}

static bool gate_barriers_and_polls(Finder *finder) {
    bool general = false;
    ir_each_block(block, finder->function) {
        const IrInst *barrier = barrier_ending(block);
        if (!barrier) continue;
        bool for_block = barrier->imm == IR_BARRIER_SYNC && ir_is_const(barrier->args[2], 0);
        set_gate(finder, block->successors[0],
                 for_block && ir_is_const(barrier->args[1], 0) ? IR_GATE_BLOCK : IR_GATE_BARRIER + barrier->imm);
        general |= !for_block;
    }
    vec_each(loop, &finder->shapes->cfg.loops) {
        if (!loop_polls(finder, *loop)) continue;
        set_gate(finder, (*loop)->header, IR_GATE_POLL);
        general = true;
    }
    return general;
}

static bool gate_unmet_warp_operations(Finder *finder) {
    bool *operations = new_marks(finder->function), any = false;
    ir_each_block(block, finder->function) operations[block->id] = waits_for_lanes(block->first);
    const uint16_t *parted = find_parted(finder, operations, LANE_BITS, false);
    ir_each_block(block, finder->function) {
        if (!operations[block->id] || !parted[block->id]) continue;
        set_gate(finder, block, IR_GATE_WARP);
        any = true;
    }
    return any;
}

/* Lanes come apart when some wait at a gate while others go on, and are together again after a block's barrier,
 * provided that they all wait at the same one. */
static void gate_lanes_apart(Finder *finder) {
    IrFunction *function = finder->function;
    const uint16_t *parted = finder->shapes->divergence.parted;
    bool barriers_gather = true;
    IrBlockList work = {0};
    ir_each_block(block, function) {
        if (!finder->gates[block->id] || !(parted[block->id] & LANE_BITS)) continue;
        vec_push(ir_arena(function), &work, block);
    }
    const uint16_t *on_the_way = find_parted(finder, finder->cut, LANE_BITS, true);
    ir_each_block(block, function) barriers_gather &= !barrier_ending(block) || !on_the_way[block->id];
    while (work.count) {
        IrBlock *block = vec_pop(&work);
        const IrInst *barrier = barrier_ending(block);
        if (finder->apart[block->id]) continue;
        finder->apart[block->id] = true;
        if (waits_for_lanes(block->first)) set_gate(finder, block, IR_GATE_WARP);
        if (barrier && barriers_gather && barrier->imm == IR_BARRIER_SYNC && ir_is_const(barrier->args[2], 0)) continue;
        for (uint32_t i = 0; i < block->successor_count; i++) vec_push(ir_arena(function), &work, block->successors[i]);
    }
}

/* Cuts where the whole block passes together if it can, which keeps the structured schedule. */
static bool *cut_long_regions(Finder *finder) {
    bool *long_cuts = new_marks(finder->function), *everywhere = new_marks(finder->function);
    if (finder->function->inst_count <= LONG_REGION) return long_cuts;
    ir_each_block(block, finder->function) everywhere[block->id] = block->successor_count;
    const uint16_t *parted = find_parted(finder, everywhere, IR_ALL_THREADS, true);
    uint32_t length = 0;
    ir_each_block(block, finder->function) {
        long_cuts[block->id] =
            length > (parted[block->id] ? LONGEST_REGION : LONG_REGION) && block->first->op != IR_exit;
        finder->cut[block->id] |= long_cuts[block->id];
        length = (finder->cut[block->id] ? 0 : length) + block->last->id - block->first->id + 1;
    }
    return long_cuts;
}

static void assign_regions(Finder *finder, IrCuts *cuts) {
    const IrCfg *cfg = &finder->shapes->cfg;
    ir_each_block(block, finder->function)
        for (const IrLoop *loop = ir_loop_of(cfg, block); loop && finder->cut[block->id]; loop = loop->parent)
            finder->cut[loop->header->id] = true;
    cuts->starts.count = 0;
    ir_each_block(block, finder->function) {
        uint32_t *region = &cuts->regions[block->id];
        *region = UINT32_MAX;
        vec_each(from, &block->predecessors) {
            if ((*from)->id >= block->id) continue;
            finder->cut[block->id] |= *region != UINT32_MAX && *region != cuts->regions[(*from)->id];
            *region = cuts->regions[(*from)->id];
        }
        if (block->id && !finder->cut[block->id]) continue;
        *region = cuts->starts.count;
        vec_push(ir_arena(finder->function), &cuts->starts, block);
    }
}

static bool cuts_are_uniform(const Finder *finder) {
    const uint16_t *parted = find_parted(finder, finder->cut, IR_ALL_THREADS, true);
    ir_each_block(block, finder->function)
        if (finder->cut[block->id] && parted[block->id]) return false;
    return true;
}

/* In the structured schedule every cut is a barrier, so one that precedes no work can merge with the next. It stays
 * out of loops that have none, and all stay where they were if one would land where only some threads come. */
static void sink_cuts(Finder *finder, IrCuts *cuts) {
    bool *before = arena_copy(ir_arena(finder->function), finder->cut, finder->function->blocks.count);
    ir_each_block(block, finder->function) {
        bool idle = block->id && finder->cut[block->id] && block->predecessors.count == 1;
        ir_each_inst(inst, block) idle &= !ir_has(inst, OP_MASKED) || inst->op == IR_barrier;
        idle &= block->last->id - block->first->id < LONGEST_BLOCK / 2;
        for (uint32_t i = 0; i < block->successor_count; i++)
            idle &= finder->cut[block->successors[i]->id] || !ir_loop_at(&finder->shapes->cfg, block->successors[i]);
        if (!idle || ir_branch_dependence(finder->shapes, block)) continue;
        finder->cut[block->id] = false;
        for (uint32_t i = 0; i < block->successor_count; i++) finder->cut[block->successors[i]->id] = true;
    }
    assign_regions(finder, cuts);
    if (!cuts_are_uniform(finder)) finder->cut = before;
}

IrCuts ir_find_cuts(IrKernel *kernel, IrFunction *function, bool general) {
    Arena *arena = ir_arena(function);
    mark_lock_free(function);
    isolate_waits(function);
    split_long_blocks(function);
    Finder finder = {.function = function, .shapes = ir_analyse_shapes(function, &kernel->layout, NULL)};
    finder.gates = arena_array(arena, IrGate, function->blocks.count);
    finder.cut = new_marks(function);
    finder.apart = new_marks(function);
    IrCuts cuts = {finder.shapes, finder.gates,        arena_array(arena, uint32_t, function->blocks.count),
                   {0},           new_marks(function), general};
    cuts.general |= gate_barriers_and_polls(&finder);
    cuts.general |= gate_unmet_warp_operations(&finder);
    bool *long_cuts = kernel->fallback || kernel->is_fallback ? new_marks(function) : cut_long_regions(&finder);
    assign_regions(&finder, &cuts);
    cuts.general = cuts.general || !cuts_are_uniform(&finder);
    if (cuts.general)
        gate_lanes_apart(&finder);
    else if (kernel->layout.gang_bits < kernel->layout.bits)
        sink_cuts(&finder, &cuts);
    else
        finder.cut = long_cuts; /* one gang is the whole block, and so always at a barrier */
    assign_regions(&finder, &cuts);

    const uint16_t *parted = cuts.general ? find_parted(&finder, finder.cut, LANE_BITS, true) : NULL;
    ir_each_block(block, function)
        cuts.together[block->id] = !parted || (!parted[block->id] && !finder.apart[block->id]);
    return cuts;
}
