/* The cost model: how many threads run together, and in what order.
 *
 * A wider gang hides latency and shares what its slices have in common, until its values no longer fit in registers or
 * its code takes too long to compile. A gang that is the whole block needs no barriers at all. Threads whose loops
 * run apart and read scattered memory gain nothing from vectors, and run one at a time. */
#include "ir/schedule/schedule.h"

#include <stdlib.h>

enum {
    MOST_OPERATIONS = 2400,       /* vector operations that compile in about 0.1 s */
    MOST_BLOCK_OPERATIONS = 9000, /* worth waiting for, to be rid of barriers */
    MOST_SLICES_OF_BLOCK = 64,
    SCATTERED_COST = 24,
    FAR_STRIDE = 32,
    LINE_BYTES = 64,
};

/* What one slice does. */
typedef struct {
    uint64_t size;      /* vector operations in its code */
    unsigned registers; /* that the heaviest innermost loop keeps for each slice */
    unsigned column_bits;
    bool has_barrier, has_shared, has_loop, has_ragged_loop, shares_loads;
} Profile;

static bool is_scattered(const IrShapes *shapes, const IrInst *inst) {
    if (!ir_has(inst, OP_MEMORY) || ir_shape_of(shapes, inst->args[IR_INDEX]).table) return false;
    int64_t stride = ir_lane_stride(shapes, inst);
    return stride == IR_NO_STRIDE ? !ir_may_be_consecutive(shapes, inst) : stride > FAR_STRIDE;
}

/* The gang that would have enough of a column's elements to transpose them, or 0. */
static unsigned bits_for_columns(const IrShapes *shapes, const IrInst *access) {
    unsigned bits = 0;
    for (int64_t bit = shapes->layout->lane_bits, bytes = ir_bytes(access->element);
         bit < shapes->layout->bits && bytes < LINE_BYTES; bit++) {
        if (ir_byte_stride(shapes, access, (unsigned)bit) != bytes) continue;
        bytes *= 2;
        bits = (unsigned)bit + 1;
    }
    return bits;
}

/* Lanes leave at times that depend on data, not merely at the end of an array. */
static bool is_ragged(const IrShapes *shapes, const IrLoop *loop) {
    unsigned lanes = (unsigned)low_bits(shapes->layout->lane_bits);
    ir_each_block_of(block, loop, shapes->cfg.function) {
        bool exits = block->successor_count == 2 &&
                     !(ir_in_loop(loop, block->successors[0]) && ir_in_loop(loop, block->successors[1]));
        const IrInst *test = exits ? block->last->args[0] : NULL;
        for (uint32_t i = 0; test && i < test->arg_count; i++)
            if (ir_shape_of(shapes, test->args[i]).varying & lanes) return true;
    }
    return false;
}

static unsigned registers_for(const IrShapes *shapes, const IrInst *value) {
    if (!(ir_shape_of(shapes, value).varying & low_bits(shapes->layout->lane_bits)) || value->type == IR_I1) return 0;
    return (value->op == IR_load ? value->element : value->type) == IR_I64 ? 2 : 1;
}

/* The most vector values alive at once, taking the loop's usual path as one straight line. */
static unsigned count_registers(const IrShapes *shapes, const IrLoop *loop, const uint32_t *weights, uint32_t *seen) {
    const IrFunction *function = shapes->cfg.function;
    unsigned live = 0, most = 0;
    uint32_t mark = loop->header->id + 1;
    ir_each_phi(phi, loop->header) {
        const IrInst *next = ir_next_value(loop, phi);
        live += seen[next->id] == mark ? 0 : registers_for(shapes, next);
        seen[next->id] = mark;
    }
    for (uint32_t id = loop->end; id-- > loop->header->id;) {
        for (const IrInst *inst = function->blocks.items[id]->last; weights[id] && inst; inst = inst->previous) {
            most = MAX(most, live);
            if (seen[inst->id] == mark) live -= registers_for(shapes, inst);
            for (uint32_t i = 0; i < inst->arg_count && (inst->op != IR_phi || id != loop->header->id); i++) {
                const IrInst *arg = inst->args[i];
                /* What the loop does not change, and what it only loads, can be an operand in memory. */
                if (seen[arg->id] == mark || !ir_in_loop(loop, arg->block) || !weights[arg->block->id] ||
                    arg->op == IR_load)
                    continue;
                if (arg->op == IR_result && !is_scattered(shapes, arg->args[0])) continue;
                live += registers_for(shapes, arg);
                seen[arg->id] = mark;
            }
        }
    }
    return most;
}

static bool is_by_slice(const IrShapes *shapes, const IrInst *inst) {
    const IrShape *shape = &shapes->values[inst->id];
    return ir_has(inst, OP_MASKED) ||
           (shape->varying & low_bits(shapes->layout->lane_bits) && inst->op != IR_result && !shape->table);
}

/* A search is the exception: each of its loads waits for the last, and only other lanes' can overlap with it. */
bool ir_suits_one_lane(const IrShapes *shapes, const IrLoop *loop) {
    uint64_t work = 0, scattered = 0;
    bool counts = false;
    ir_each_block_of(block, loop, shapes->cfg.function) {
        ir_each_inst(inst, block) {
            if (is_by_slice(shapes, inst)) work += is_scattered(shapes, inst) ? SCATTERED_COST : ir_ops[inst->op].cost;
            if (is_scattered(shapes, inst)) scattered += SCATTERED_COST;
        }
    }
    ir_each_phi(phi, loop->header) {
        const IrInst *next = ir_next_value(loop, phi);
        counts |= next->op == IR_add && next->args[0] == phi && next->args[1]->op == IR_const;
    }
    return counts && scattered * 3 > work * 2 && is_ragged(shapes, loop);
}

static void profile_inst(Profile *profile, const IrShapes *shapes, const IrInst *inst, const IrLoop *loop) {
    unsigned lanes = (unsigned)low_bits(shapes->layout->lane_bits);
    profile->has_barrier |= inst->op == IR_barrier;
    profile->has_shared |= inst->space == IR_SHARED || (ir_has(inst, OP_MEMORY) && inst->space == IR_GENERIC);
    if (!is_by_slice(shapes, inst)) return;
    profile->size += inst->op == IR_builtin || inst->op == IR_outlined    ? inst->arg_count
                     : inst->type == IR_I64 || is_scattered(shapes, inst) ? 2
                                                                          : 1;
    if (!ir_has(inst, OP_MEMORY)) return;
    unsigned address = ir_dependence_of(shapes, inst->args[IR_BASE]) | ir_dependence_of(shapes, inst->args[IR_INDEX]);
    profile->shares_loads |= loop && inst->op == IR_load && address & lanes && !(address & ~shapes->layout->masks[0]) &&
                             shapes->layout->masks[1];
    unsigned bits = is_scattered(shapes, inst) ? bits_for_columns(shapes, inst) : 0;
    profile->column_bits = MAX(profile->column_bits, bits);
}

static Profile find_profile(const IrShapes *shapes) {
    const IrCfg *cfg = &shapes->cfg;
    const uint32_t *weights = ir_block_weights(cfg);
    uint32_t *seen = arena_array(ir_arena(cfg->function), uint32_t, cfg->function->inst_count);
    Profile profile = {0};
    vec_each(loop, &cfg->loops) {
        if (!weights[(*loop)->header->id]) continue;
        profile.has_loop = true;
        profile.has_ragged_loop |= is_ragged(shapes, *loop);
        unsigned registers = count_registers(shapes, *loop, weights, seen);
        profile.registers = MAX(profile.registers, registers);
    }
    ir_each_block(block, cfg->function) {
        const IrLoop *loop = ir_loop_of(cfg, block);
        ir_each_inst(inst, block) profile_inst(&profile, shapes, inst, loop);
    }
    return profile;
}

static unsigned choose_gang_bits(const IrKernel *kernel, const Profile *profile, bool needs_warps) {
    const IrLayout *layout = &kernel->layout;
    uint64_t block_slices = 1U << (layout->bits - layout->lane_bits);
    unsigned registers = kernel->variant.vector_bytes == 64 ? 28 : 14,
             least = needs_warps ? WARP_BITS : layout->lane_bits;
    if (layout->count == 1 && !needs_warps) return 0;

    bool fits = block_slices <= MOST_SLICES_OF_BLOCK && profile->size * block_slices <= MOST_BLOCK_OPERATIONS;
    bool light_loops = !profile->has_ragged_loop && profile->registers * block_slices <= 4 * registers;
    if (profile->has_barrier && layout->count && fits && light_loops) return layout->bits;

    if (profile->column_bits && fits && light_loops) return MAX(profile->column_bits, least);

    uint64_t slices = profile->has_ragged_loop ? 4 : profile->shares_loads ? 8 : 4;
    while (slices > 1 && (profile->size * slices > MOST_OPERATIONS || profile->registers * slices > registers * 3 / 2))
        slices /= 2;
    return MAX(least, MIN(layout->lane_bits + trailing_zeros(slices), layout->bits));
}

bool ir_plan_gangs(IrKernel *kernel, const IrCuts *cuts) {
    IrLayout *layout = &kernel->layout;
    if (cuts->general || !ir_pass_enabled(kernel, IR_PASS_gang)) return true;
    /* What an access costs shows only once its address is taken apart. */
    IrFunction *trial = ir_duplicate(cuts->shapes->cfg.function);
    IrKernel scratch = *kernel;
    ir_lower_addresses(&scratch, trial);
    ir_simplify(trial);
    bool has_shared = find_profile(ir_analyse_shapes(trial, layout, NULL)).has_shared;
    if (ir_pass_enabled(kernel, IR_PASS_outline)) ir_outline(&scratch, trial);
    ir_simplify(trial);
    Profile profile = find_profile(ir_analyse_shapes(trial, layout, NULL));
    profile.has_shared = has_shared;
    profile.has_loop |= scratch.outlined.count > 0;
    /* Older code leans on a warp's lanes keeping step through shared memory, without saying so. */
    bool needs_warps = ir_observes_warps(cuts->shapes->cfg.function) || profile.has_shared;
    layout->gang_bits = (uint8_t)choose_gang_bits(kernel, &profile, needs_warps && layout->count != 1);
    if (ir_observes_warps(cuts->shapes->cfg.function)) layout->gang_bits = MAX(layout->gang_bits, WARP_BITS);
    if (getenv("LOCKSTEP_GANG")) layout->gang_bits = (uint8_t)MIN(atoi(getenv("LOCKSTEP_GANG")), layout->bits);
    if (getenv("LOCKSTEP_PLAN"))
        fprintf(stderr, "%s: W=%u size=%lu regs=%u ragged=%d shares=%d\n", cuts->shapes->cfg.function->name,
                1 << layout->gang_bits, profile.size, profile.registers, profile.has_ragged_loop, profile.shares_loads);
    layout->lane_bits = MIN(layout->lane_bits, layout->gang_bits);
    kernel->blocks_inner = ir_pass_enabled(kernel, IR_PASS_interchange) && layout->masks[1] && !profile.has_shared &&
                           !profile.has_barrier && !profile.has_loop;
    return profile.has_barrier || profile.has_shared;
}
