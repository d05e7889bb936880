/* Runs a loop such as `for (j = threadIdx.x; j < n; j += blockDim.x)` with no masks for as long as every lane goes on.
 * The trips that only some lanes make are left to the loop as it was. */
#include "ir/schedule/schedule.h"

enum { LARGEST_LOOP = 120, MOST_LOOPS = 16 };

/* The block that holds the loop's only exit, just before an empty latch, if lanes leave there by their index alone. */
static IrBlock *find_counted_exit(const IrShapes *shapes, const IrLoop *loop) {
    const IrFunction *function = shapes->cfg.function;
    const IrBlock *latch = ir_latch(loop, function);
    IrBlock *test = latch->predecessors.items[0];
    if (!loop->innermost || latch->first != latch->last || latch->predecessors.count > 1 || test->last->op != IR_branch)
        return NULL;
    uint32_t size = 0;
    ir_each_block_of(block, loop, function) {
        for (uint32_t i = 0; i < block->successor_count; i++)
            if (!ir_in_loop(loop, block->successors[i]) != (block == test && block->successors[i] != latch))
                return NULL;
        ir_each_inst(inst, block) size += inst->op == IR_barrier || ir_has(inst, OP_WARP) ? LARGEST_LOOP : 1;
    }
    const IrInst *condition = test->last->args[0];
    unsigned lanes = (unsigned)low_bits(shapes->layout->lane_bits);
    if (size > LARGEST_LOOP || condition->op < IR_lt_s || condition->op > IR_le_u ||
        !(ir_dependence_of(shapes, condition) & lanes))
        return NULL;
    return (ir_shape_of(shapes, condition->args[0]).varying | ir_shape_of(shapes, condition->args[1]).varying) & lanes
               ? NULL
               : test;
}

static void split(IrFunction *function, const IrLoop *loop, const IrBlock *test, IrCopy *copy) {
    IrBlock *preheader = ir_preheader(loop), *header = ir_new_block(function), *again = ir_new_block(function);
    IrInstList nexts = {0}, phis = {0};
    IrBuilder b = ir_at_end(function, again);
    ir_jump(&b, header);
    ir_add_edge(function, preheader, header);
    ir_each_phi(phi, loop->header) {
        IrInst *own = copy->values[phi->id] = ir_new_phi(function, header, phi->type);
        own->args[1] = ir_initial_value(loop, phi);
        vec_push(ir_arena(function), &phis, own);
        vec_push(ir_arena(function), &nexts, ir_next_value(loop, phi));
    }
    ir_remove_edge(preheader, loop->header);
    ir_copy_blocks(function, function, loop->header->id, loop->end, copy);
    b.block = header;
    ir_jump(&b, copy->blocks[loop->header->id]);
    for (uint32_t i = 0; i < phis.count; i++) phis.items[i]->args[0] = ir_copied(copy, nexts.items[i]);

    b.block = copy->blocks[test->id];
    IrInst *stays = b.block->last->args[0];
    IrBlock *last_trips = ir_split_block(function, b.block->last);
    ir_open_block(b.block);
    if (!ir_in_loop(loop, test->successors[0])) stays = ir_not(&b, stays);
    ir_branch(&b, ir_unary(&b, IR_all, stays), again, last_trips);
}

void ir_split_loops(const IrShapes *shapes) {
    IrFunction *function = shapes->cfg.function;
    const uint32_t *weights = ir_block_weights(&shapes->cfg);
    IrCopy copy = ir_new_copy(function);
    const IrLoop *loops[MOST_LOOPS];
    const IrBlock *tests[MOST_LOOPS];
    unsigned count = 0;
    vec_each(loop, &shapes->cfg.loops)
        if (count < MOST_LOOPS && weights[(*loop)->header->id] && (tests[count] = find_counted_exit(shapes, *loop)))
            loops[count++] = *loop;
    for (unsigned i = 0; i < count; i++) split(function, loops[i], tests[i], &copy);
}
