/* Has each block fetch what a following one will load. GPU code walks memory in short rows, which the host's own
 * prefetcher cannot follow: a grid-stride loop jumps by the whole grid, and the next tile of a matrix is a few bytes on
 * in each of many rows. Fetching the rest of each row now gives memory the order that interchanging the loops would.
 * The step is the address's derivative by blockIdx.x; a wrong one costs time and nothing else. Needs host addresses. */
#include "ir/schedule/schedule.h"

#include <stdlib.h>

enum { MOST_DEPTH = 12, MOST_PER_BLOCK = 24, LINE_BYTES = 64, LEAD_BYTES = 1536, LOOP_LEAD_BYTES = 128 };

typedef struct {
    const IrShapes *shapes;
    IrBuilder b;
} Stepper;

static IrInst *widened(Stepper *stepper, IrInst *value) { return ir_resize(&stepper->b, value, IR_I64, true); }

static bool is_steady(const Stepper *stepper, const IrInst *value) {
    return !(ir_dependence_of(stepper->shapes, value) & low_bits(stepper->shapes->layout->gang_bits));
}

/* An i64, or NULL if there is no telling. */
static IrInst *step_of(Stepper *stepper, const IrInst *value, unsigned depth) {
    IrBuilder *b = &stepper->b;
    if (!value->id) return ir_i64(b, 0);
    if (ir_has(value, OP_LEAF)) return ir_i64(b, value->op == IR_special && value->imm == IR_BLOCK_ID);
    if (!depth) return NULL;
    if (value->op == IR_phi) {
        const IrLoop *own = ir_loop_at(&stepper->shapes->cfg, value->block);
        const IrInst *first = own ? ir_initial_value(own, value) : value->args[0];
        return own || value->arg_count == 1 ? step_of(stepper, first, depth - 1) : NULL;
    }
    if (!ir_has(value, OP_PURE) || value->op == IR_result || value->arg_count > 2) return NULL;
    IrInst *x = step_of(stepper, value->args[0], depth - 1);
    IrInst *y = x && value->arg_count == 2 ? step_of(stepper, value->args[1], depth - 1) : x;
    if (!y || value->op == IR_translate || value->op == IR_first || (value->op >= IR_zext && value->op <= IR_trunc))
        return y;
    if (ir_is_const(x, 0) && ir_is_const(y, 0)) return x;
    switch (value->op) {
    case IR_add:
    case IR_or: return ir_binary(b, IR_add, x, y);
    case IR_div_u: return value->args[0]->op == IR_first ? ir_i64(b, 0) : NULL;
    case IR_sub: return ir_binary(b, IR_sub, x, y);
    case IR_min_s:
    case IR_max_s: return ir_is_const(y, 0) ? x : y;
    case IR_mul:
    case IR_shl: {
        bool second = ir_is_const(y, 0);
        if (!ir_is_const(second ? y : x, 0) || !is_steady(stepper, value->args[second]) ||
            (value->op == IR_shl && !second))
            return NULL;
        return ir_binary(b, value->op, second ? x : y, widened(stepper, value->args[second]));
    }
    default: return NULL;
    }
}

static IrInst *step_in_bytes(Stepper *stepper, const IrInst *load) {
    IrInst *base = step_of(stepper, load->args[IR_BASE], MOST_DEPTH),
           *index = step_of(stepper, load->args[IR_INDEX], MOST_DEPTH);
    if (!base || !index) return NULL;
    return ir_binary(&stepper->b, IR_add, base, ir_binary_imm(&stepper->b, IR_mul, index, load->scale));
}

static const IrInst *index_root(const IrShapes *shapes, const IrInst *load, int64_t *offset) {
    const IrInst *index = load->args[IR_INDEX];
    bool adds = ir_adds_constant(shapes, index);
    *offset = (int64_t)load->imm + (adds ? ir_signed(index->args[1]) * load->scale : 0);
    return adds ? index->args[0] : index;
}

static bool shares_lines(const IrShapes *shapes, const IrInst *a, const IrInst *b) {
    int64_t at_a, at_b;
    bool same_root = index_root(shapes, a, &at_a) == index_root(shapes, b, &at_b);
    return same_root && a->args[IR_BASE] == b->args[IR_BASE] && llabs(at_a - at_b) < LINE_BYTES;
}

/* A block that loops may touch much, so it fetches for the next block only. */
static void fetch_ahead(Stepper *stepper, const IrInst *load, bool in_loop) {
    IrInst *step = step_in_bytes(stepper, load);
    if (!step || ir_is_const(step, 0)) return;
    uint64_t blocks = step->op == IR_const ? divide_up(in_loop ? LOOP_LEAD_BYTES : LEAD_BYTES, step->imm) : 1;
    IrInst *base =
        ir_binary(&stepper->b, IR_add, load->args[IR_BASE], ir_binary_imm(&stepper->b, IR_mul, step, blocks));
    IrInst *prefetch = ir_clone(&stepper->b, load);
    prefetch->op = IR_prefetch;
    prefetch->flags &= IR_SIGNED_INDEX;
    prefetch->args[IR_MASK] = ir_bool(&stepper->b, true);
    prefetch->args[IR_BASE] = base;
}

void ir_add_prefetches(const IrShapes *shapes) {
    IrFunction *function = shapes->cfg.function;
    const uint32_t *weights = ir_block_weights(&shapes->cfg);
    ir_each_block(block, function) {
        const IrInst *done[MOST_PER_BLOCK];
        unsigned count = 0;
        ir_each_inst(inst, block) {
            if (inst->op != IR_load || inst->space != IR_GLOBAL || !weights[block->id] || count == MOST_PER_BLOCK)
                continue;
            int64_t stride = ir_lane_stride(shapes, inst);
            bool wanted = stride > 0 && stride <= LINE_BYTES;
            for (unsigned i = 0; i < count; i++) wanted &= !shares_lines(shapes, done[i], inst);
            if (!wanted) continue;
            done[count++] = inst;
            fetch_ahead(&(Stepper){shapes, ir_before(function, inst)}, inst, ir_loop_of(&shapes->cfg, block));
        }
    }
}
