/* Unrolls, completely, small loops around barriers or warp operations whose trip count became constant when the
 * block's shape did. Their lane patterns (`tid < s`, `tid ^ s`) are then known at compile time. nvcc has already
 * unrolled whatever else is worth it. Returns whether it did anything; simplify afterwards. */
#include "ir/evaluate.h"
#include "ir/passes/passes.h"

enum { MAX_TRIPS = 12, MAX_UNROLLED = 400, MAX_DEPTH = 8 };

typedef struct {
    const IrLoop *loop;
    bool *known; /* by value, for the header's phis on the current trip */
    uint64_t *values;
} Simulation;

static bool simulate(const Simulation *simulation, const IrInst *inst, unsigned depth, uint64_t *value) {
    uint64_t operands[3] = {0};
    *value = inst->op == IR_const ? inst->imm : simulation->values[inst->id];
    if (inst->op == IR_const || simulation->known[inst->id]) return true;
    if (!ir_can_evaluate(inst->op) || depth == MAX_DEPTH) return false;
    for (uint32_t i = 0; i < inst->arg_count; i++)
        if (!simulate(simulation, inst->args[i], depth + 1, &operands[i])) return false;
    *value = ir_evaluate(inst->op, inst->type, inst->args[0]->type, operands);
    return true;
}

static bool leaves_this_trip(const IrCfg *cfg, const Simulation *simulation) {
    const IrLoop *loop = simulation->loop;
    ir_each_block_of(block, loop, cfg->function) {
        uint64_t taken;
        if (block->last->op == IR_branch && ir_dominates(cfg, block, ir_latch(loop, cfg->function)) &&
            simulate(simulation, block->last->args[0], 0, &taken) && !ir_in_loop(loop, block->successors[!taken]))
            return true;
    }
    return false;
}

/* 0 if unknown or too many. */
static unsigned count_trips(const IrCfg *cfg, Simulation *now, Simulation *next) {
    const IrLoop *loop = now->loop;
    unsigned trips = 0;
    for (unsigned trip = 1; trip <= MAX_TRIPS && !trips; trip++) {
        ir_each_phi(phi, loop->header) {
            const IrInst *value = trip == 1 ? ir_initial_value(loop, phi) : ir_next_value(loop, phi);
            next->known[phi->id] = simulate(now, value, 0, &next->values[phi->id]);
        }
        ir_each_phi(phi, loop->header) {
            now->known[phi->id] = next->known[phi->id];
            now->values[phi->id] = next->values[phi->id];
        }
        if (leaves_this_trip(cfg, now)) trips = trip;
    }
    ir_each_phi(phi, loop->header) now->known[phi->id] = false;
    return trips;
}

/* 0 if the loop does not synchronise. */
static unsigned synchronising_size(const IrLoop *loop, const IrFunction *function) {
    unsigned size = 0;
    bool synchronises = false;
    ir_each_block_of(block, loop, function) {
        ir_each_inst(inst, block) {
            size++;
            synchronises |= inst->op == IR_barrier || ir_has(inst, OP_WARP);
        }
    }
    return synchronises ? size : 0;
}

static void peel(IrFunction *function, const IrLoop *loop, unsigned trips, IrCopy *copy) {
    IrBlock *from = ir_preheader(loop);
    for (unsigned trip = 0; trip < trips; trip++) {
        uint32_t index = ir_predecessor_index(loop->header, from);
        ir_each_phi(phi, loop->header) copy->values[phi->id] = phi->args[index];
        ir_copy_blocks(function, function, loop->header->id, loop->end, copy);
        ir_redirect_edge(function, from, loop->header, copy->blocks[loop->header->id]);
        from = copy->blocks[loop->end - 1];
    }
    /* The last copy never comes round. */
    IrBuilder b = ir_at_end(function, from);
    ir_open_block(from);
    ir_exit(&b);
}

bool ir_unroll_loops(IrFunction *function) {
    Arena *arena = ir_arena(function);
    IrCfg cfg = ir_form_loops(function);
    IrCopy copy = ir_new_copy(function);
    Simulation now = {NULL, arena_array(arena, bool, function->inst_count),
                      arena_array(arena, uint64_t, function->inst_count)};
    Simulation next = {NULL, arena_array(arena, bool, function->inst_count),
                       arena_array(arena, uint64_t, function->inst_count)};
    unsigned *trips = arena_array(arena, unsigned, cfg.loops.count);
    for (uint32_t i = 0; i < cfg.loops.count; i++) {
        now.loop = cfg.loops.items[i];
        unsigned size = now.loop->innermost ? synchronising_size(now.loop, function) : 0;
        trips[i] = size ? count_trips(&cfg, &now, &next) : 0;
        if (trips[i] * size > MAX_UNROLLED) trips[i] = 0;
    }
    bool changed = false;
    for (uint32_t i = 0; i < cfg.loops.count; i++) {
        if (trips[i]) peel(function, cfg.loops.items[i], trips[i], &copy);
        changed |= trips[i] > 0;
    }
    return changed;
}
