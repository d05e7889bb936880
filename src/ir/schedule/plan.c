/* The cost model: how many threads run together, and in what order.
 *
 * A wider gang hides latency and shares what its slices have in common, until its values no longer fit in registers or
 * its code takes too long to compile. A gang that is the whole block needs no barriers, and knows every lane's
 * threadIdx. Sizes count vector operations; the limits were measured with bench/. */
#include "ir/schedule/schedule.h"

enum {
    MOST_OPERATIONS = 2400,       /* about 0.1 s of compiling */
    MOST_BLOCK_OPERATIONS = 5000, /* worth waiting for, to be rid of many barriers */
    FEW_OPERATIONS = 1200,        /* what the host's cache of decoded instructions holds with ease */
    MOST_SLICES = 128,
    MANY_BARRIERS = 3,
    SHORT_LOOP =
        60, /* a longer one, or one with gathers, gains more from overlapping its slices than it loses to spills */
    MOST_LIVE_LANES = 1000,
    STREAM_BITS = 4, /* the host follows about so many (as a power of two) streams of addresses */
    SCATTERED_COST = 24,
    FAR_STRIDE = 32,
    LINE_BYTES = 64,
};

typedef unsigned __int128 SliceSet;

typedef struct {
    uint64_t size;                            /* of one slice */
    uint64_t block_size, block_loop_size;     /* of the slices of a block that can be active; the part in loops */
    unsigned short_registers, long_registers; /* that a slice keeps in a short loop, and in a long one */
    unsigned barriers, column_bits;
    bool has_shared, has_loop, has_ragged_loop, shares_loads, has_lane_streams;
} Profile;

static unsigned lane_mask(const IrShapes *shapes) { return (unsigned)low_bits(shapes->layout->lane_bits); }

static bool is_scattered(const IrShapes *shapes, const IrInst *inst) {
    if (!ir_has(inst, OP_MEMORY) || ir_shape_of(shapes, inst->args[IR_INDEX]).table) return false;
    int64_t stride = ir_lane_stride(shapes, inst);
    return stride == IR_NO_STRIDE ? !ir_may_be_consecutive(shapes, inst) : stride > FAR_STRIDE;
}

static unsigned size_of(const IrShapes *shapes, const IrInst *inst) {
    const IrShape *shape = &shapes->values[inst->id];
    if (inst->op == IR_builtin || inst->op == IR_outlined) return inst->arg_count;
    if (!ir_has(inst, OP_MASKED) && (!(shape->varying & lane_mask(shapes)) || inst->op == IR_result || shape->table))
        return 0;
    /* LLVM takes long over the shuffles of an irregular pattern. */
    if (ir_has(inst, OP_MEMORY) && ir_shape_of(shapes, inst->args[IR_INDEX]).table &&
        ir_lane_stride(shapes, inst) == IR_NO_STRIDE)
        return 4;
    return inst->op == IR_barrier ? 0 : inst->type == IR_I64 || is_scattered(shapes, inst) ? 2 : 1;
}

/* Lanes leave at times that depend on data, not merely at the end of an array. */
static bool is_ragged(const IrShapes *shapes, const IrLoop *loop) {
    ir_each_block_of(block, loop, shapes->cfg.function) {
        bool exits = block->successor_count == 2 &&
                     !(ir_in_loop(loop, block->successors[0]) && ir_in_loop(loop, block->successors[1]));
        const IrInst *test = exits ? block->last->args[0] : NULL;
        for (uint32_t i = 0; test && i < test->arg_count; i++)
            if (ir_shape_of(shapes, test->args[i]).varying & lane_mask(shapes)) return true;
    }
    return false;
}

static bool has_counter(const IrLoop *loop) {
    ir_each_phi(phi, loop->header) {
        const IrInst *next = ir_next_value(loop, phi);
        if (next->op == IR_add && (next->args[0] == phi || next->args[1] == phi) &&
            !ir_in_loop(loop, next->args[next->args[0] == phi]->block))
            return true;
    }
    return false;
}

/* Whether a load will be merged with one just before it. */
static bool follows_neighbour(const IrInst *load) {
    enum { NEARBY = 32 };
    const IrInst *earlier = load->previous;
    for (unsigned i = 0; load->op == IR_load && earlier && !ir_has(earlier, OP_EFFECT) && i < NEARBY;
         i++, earlier = earlier->previous)
        if (earlier->op == IR_load && earlier->args[IR_BASE] == load->args[IR_BASE] &&
            earlier->args[IR_INDEX] == load->args[IR_INDEX])
            return true;
    return false;
}

/* A loop that mostly gathers suits one lane if it is ragged, or if it scatters too and has no branch to mispredict. A
 * search, which has no counter, is the exception: each of its loads waits for the last, and only other lanes' can
 * overlap with it. That does not hold for a search whose stack is its own. */
bool ir_suits_one_lane(const IrShapes *shapes, const IrLoop *loop) {
    uint64_t work = 0, scattered = 0;
    bool scatters = false, has_stack = false, is_straight = loop->end - loop->header->id <= 2;
    ir_each_block_of(block, loop, shapes->cfg.function) {
        ir_each_inst(inst, block) {
            bool irregular = ir_has(inst, OP_MEMORY) && ir_lane_stride(shapes, inst) == IR_NO_STRIDE;
            bool on_stack = irregular && inst->space == IR_LOCAL;
            if (on_stack || is_scattered(shapes, inst)) {
                scattered += follows_neighbour(inst) ? SCATTERED_COST / 4 : SCATTERED_COST;
                scatters |= irregular && inst->op == IR_store && inst->space == IR_GLOBAL;
                has_stack |= on_stack && inst->op == IR_store;
            } else if (size_of(shapes, inst)) {
                work += ir_ops[inst->op].cost;
            }
        }
    }
    return (has_stack || has_counter(loop)) && scattered > 2 * work &&
           ((scatters && is_straight) || is_ragged(shapes, loop));
}

static unsigned registers_for(const IrShapes *shapes, const IrInst *value) {
    if (!(ir_shape_of(shapes, value).varying & lane_mask(shapes)) || value->type == IR_I1) return 0;
    return value->type == IR_I64 ? 2 : 1;
}

/* Finds the most vector values alive at once, taking the loop's usual path as one straight line. */
static void profile_loop(Profile *profile, const IrShapes *shapes, const IrLoop *loop, const uint32_t *weights,
                         uint32_t *seen) {
    unsigned live = 0, most = 0, size = 0;
    bool waits_for_loads = false;
    uint32_t mark = loop->header->id + 1;
    ir_each_phi(phi, loop->header) {
        const IrInst *next = ir_next_value(loop, phi);
        live += seen[next->id] == mark ? 0 : registers_for(shapes, next);
        seen[next->id] = mark;
    }
    for (uint32_t id = loop->end; id-- > loop->header->id;) {
        for (const IrInst *inst = shapes->cfg.function->blocks.items[id]->last; weights[id] && inst;
             inst = inst->previous) {
            most = MAX(most, live);
            size += size_of(shapes, inst);
            waits_for_loads |= inst->op == IR_load && ir_lane_stride(shapes, inst) == IR_NO_STRIDE;
            if (seen[inst->id] == mark) live -= registers_for(shapes, inst);
            for (uint32_t i = 0; i < inst->arg_count && (inst->op != IR_phi || id != loop->header->id); i++) {
                const IrInst *arg = inst->args[i];
                /* What the loop does not change, and what it only loads, can be an operand in memory. */
                if (seen[arg->id] == mark || !ir_in_loop(loop, arg->block) || !weights[arg->block->id]) continue;
                if (arg->type == IR_VOID || (arg->op == IR_result && !is_scattered(shapes, arg->args[0]))) continue;
                live += registers_for(shapes, arg);
                seen[arg->id] = mark;
            }
        }
    }
    unsigned *registers = size <= SHORT_LOOP && !waits_for_loads ? &profile->short_registers : &profile->long_registers;
    *registers = MAX(*registers, most);
    profile->has_loop = true;
    profile->has_ragged_loop |= is_ragged(shapes, loop);
}

/* The gang that would have enough of a column's elements to transpose them, or 0. */
static unsigned bits_for_columns(const IrShapes *shapes, const IrInst *access) {
    unsigned bits = 0, first_bit = shapes->layout->lane_bits;
    for (unsigned bit = first_bit, bytes = ir_bytes(access->element); bit < shapes->layout->bits && bytes < LINE_BYTES;
         bit++) {
        if (ir_byte_stride(shapes, access, bit) != bytes) continue;
        bytes *= 2;
        bits = bit + 1;
    }
    return bits;
}

static void profile_access(Profile *profile, const IrShapes *shapes, const IrInst *access, const IrLoop *loop) {
    const IrInst *base = access->args[IR_BASE], *index = access->args[IR_INDEX];
    unsigned address = ir_dependence_of(shapes, base) | ir_dependence_of(shapes, index);
    bool by_column = address & lane_mask(shapes) && !(address & ~shapes->layout->masks[0]) && shapes->layout->masks[1];
    profile->shares_loads |= loop && access->op == IR_load && by_column;
    if (!is_scattered(shapes, access)) return;
    unsigned bits = bits_for_columns(shapes, access);
    profile->column_bits = MAX(profile->column_bits, bits);
    if (by_column && access->op == IR_load) return; /* every row follows the same streams */
    const IrInst *by_lane = ir_dependence_of(shapes, index) & lane_mask(shapes) ? index : base;
    if (ir_adds_constant(shapes, by_lane)) by_lane = by_lane->args[0];
    const IrLoop *own = by_lane->op == IR_phi ? ir_loop_at(&shapes->cfg, by_lane->block) : NULL;
    bool chases = own && ir_next_value(own, by_lane)->op == IR_result;
    profile->has_lane_streams |=
        loop && access->space == IR_GLOBAL && ((by_lane->op == IR_phi && !chases) || !ir_in_loop(loop, by_lane->block));
}

/* The slices that a test of threadIdx alone lets into the block, given those that reach its dominator. */
static SliceSet narrow_slices(const IrShapes *shapes, const IrBlock *block, SliceSet slices) {
    const IrBlock *from = block->predecessors.items[0];
    if (block->predecessors.count > 1 || from->last->op != IR_branch) return slices;
    IrShape test = ir_shape_of(shapes, from->last->args[0]);
    if (!ir_is_lane_constant(&test, IR_I1)) return slices;
    SliceSet taken = 0;
    for (uint32_t thread = 0; thread < 1U << shapes->layout->bits; thread++)
        if (ir_lane_constant(&test, IR_I1, thread) == (from->successors[0] == block))
            taken |= (SliceSet)1 << (thread >> shapes->layout->lane_bits) % MOST_SLICES;
    return slices & taken;
}

static Profile find_profile(const IrShapes *shapes) {
    const IrCfg *cfg = &shapes->cfg;
    Arena *arena = ir_arena(cfg->function);
    const uint32_t *weights = ir_block_weights(cfg);
    uint32_t *seen = arena_array(arena, uint32_t, cfg->function->inst_count);
    SliceSet *active = arena_array(arena, SliceSet, cfg->function->blocks.count);
    Profile profile = {0};
    vec_each(loop, &cfg->loops)
        if (weights[(*loop)->header->id] && (*loop)->innermost) profile_loop(&profile, shapes, *loop, weights, seen);
    active[0] =
        ~(SliceSet)0 >> (MOST_SLICES - MIN(1U << (shapes->layout->bits - shapes->layout->lane_bits), MOST_SLICES));
    ir_each_block(block, cfg->function) {
        const IrLoop *loop = ir_loop_of(cfg, block);
        if (block->id) active[block->id] = narrow_slices(shapes, block, active[cfg->nodes[block->id].dominator->id]);
        uint64_t size = 0, slices = __builtin_popcountll((uint64_t)active[block->id]) +
                                    __builtin_popcountll((uint64_t)(active[block->id] >> 64));
        ir_each_inst(inst, block) {
            size += size_of(shapes, inst);
            if (inst->op == IR_barrier) profile.barriers += loop ? MANY_BARRIERS : 1;
            if (ir_has(inst, OP_MEMORY)) profile_access(&profile, shapes, inst, loop);
        }
        profile.size += size;
        profile.block_size += size * slices;
        profile.block_loop_size += loop ? size * slices : 0;
    }
    return profile;
}

static unsigned choose_gang_bits(const IrKernel *kernel, const Profile *profile) {
    const IrLayout *layout = &kernel->layout;
    unsigned registers = kernel->variant.vector_bytes == 64 ? 28 : 14,
             block_slices = 1U << (layout->bits - layout->lane_bits);
    bool few_slices = layout->count && block_slices <= MOST_SLICES && !profile->has_ragged_loop;
    bool light_loops = profile->block_loop_size <= FEW_OPERATIONS;
    uint64_t worth = profile->barriers >= MANY_BARRIERS ? MOST_BLOCK_OPERATIONS : FEW_OPERATIONS;
    if (profile->barriers && few_slices && light_loops && profile->block_size <= worth) return layout->bits;
    if (profile->column_bits && few_slices &&
        profile->size << (profile->column_bits - layout->lane_bits) <= MOST_OPERATIONS)
        return profile->column_bits;
    if (profile->has_lane_streams) return MAX(layout->lane_bits, STREAM_BITS);

    unsigned bits = profile->shares_loads ? layout->lane_bits + 3 : WARP_BITS + 1;
    for (; bits > layout->lane_bits; bits--) {
        unsigned slices = 1U << (bits - layout->lane_bits);
        bool spills =
            profile->short_registers * slices > registers || profile->long_registers << bits > MOST_LIVE_LANES;
        if (profile->size * slices <= MOST_OPERATIONS && !spills) break;
    }
    return bits;
}

static bool may_use_shared(const IrFunction *function) {
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->space == IR_SHARED || inst->op == IR_barrier) return true;
    return false;
}

/* What an access costs shows only once its address is taken apart. */
static const IrShapes *try_out(IrKernel *scratch, const IrFunction *function) {
    IrFunction *trial = ir_duplicate(function);
    ir_lower_addresses(scratch, trial);
    ir_simplify(trial);
    if (ir_pass_enabled(scratch, IR_PASS_outline)) ir_outline(scratch, trial);
    ir_simplify(trial);
    return ir_analyse_shapes(trial, &scratch->layout, NULL);
}

/* Of one slice, in issue slots. */
static uint64_t likely_cost(const IrShapes *shapes) {
    const uint32_t *weights = ir_block_weights(&shapes->cfg);
    uint64_t cost = 0;
    ir_each_block(block, shapes->cfg.function) {
        ir_each_inst(inst, block) {
            bool irregular = ir_has(inst, OP_MEMORY) && ir_lane_stride(shapes, inst) == IR_NO_STRIDE;
            unsigned own = irregular ? SCATTERED_COST * (lane_mask(shapes) + 1) / 16 : ir_ops[inst->op].cost;
            if (size_of(shapes, inst)) cost += (uint64_t)weights[block->id] * own;
        }
    }
    return cost;
}

bool ir_plan_gangs(IrKernel *kernel, const IrCuts *cuts) {
    IrLayout *layout = &kernel->layout;
    const IrFunction *function = cuts->shapes->cfg.function;
    if (cuts->general || !ir_pass_enabled(kernel, IR_PASS_gang)) return true;

    IrKernel scratch = *kernel, spanning = *kernel;
    const IrShapes *shapes = try_out(&scratch, function);
    /* Rows shorter than a vector leave it part empty. A vector of several rows has no consecutive addresses, but that
     * matters little to a kernel that mostly computes, or that gathers anyway. */
    spanning.layout.lane_bits = (uint8_t)log2_ceil(kernel->variant.vector_bytes / sizeof(float));
    unsigned more_bits = spanning.layout.lane_bits - layout->lane_bits;
    const IrShapes *wider = more_bits ? try_out(&spanning, function) : NULL;
    if (wider && 5 * likely_cost(wider) < (4 * likely_cost(shapes) << more_bits)) {
        shapes = wider;
        layout->lane_bits = spanning.layout.lane_bits;
    }
    Profile profile = find_profile(shapes);

    /* Older code leans on a warp's lanes keeping step through shared memory, without saying so. */
    bool cooperates = may_use_shared(function), alone = layout->count == 1;
    unsigned least = ir_observes_warps(function) || (cooperates && !alone) ? WARP_BITS : 0;
    unsigned bits = alone ? 0 : choose_gang_bits(kernel, &profile);
    layout->gang_bits = (uint8_t)MAX(MIN(bits, layout->bits), least);
    layout->lane_bits = MIN(layout->lane_bits, layout->gang_bits);
    bool loops = profile.has_loop || scratch.outlined.count;
    kernel->blocks_inner = ir_pass_enabled(kernel, IR_PASS_interchange) && layout->masks[1] && !cooperates && !loops;
    return cooperates;
}
