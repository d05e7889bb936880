/* What the shapes say about the addresses of an access that has a host address. */
#include "ir/passes/passes.h"
#include "ir/shape.h"

bool ir_adds_constant(const IrShapes *shapes, const IrInst *value) {
    if ((value->op != IR_add && value->op != IR_or) || value->args[1]->op != IR_const) return false;
    IrShape left = ir_shape_of(shapes, value->args[0]);
    return value->op == IR_add || ir_zero_bits(&left) >= bit_length(value->args[1]->imm);
}

int64_t ir_byte_stride(const IrShapes *shapes, const IrInst *access, unsigned bit) {
    IrShape base = ir_shape_of(shapes, access->args[IR_BASE]), index = ir_shape_of(shapes, access->args[IR_INDEX]);
    if ((base.varying | index.varying) >> bit & 1) return IR_NO_STRIDE;
    return (int64_t)((uint64_t)base.stride[bit] + (uint64_t)index.stride[bit] * access->scale);
}

int64_t ir_lane_stride(const IrShapes *shapes, const IrInst *access) {
    int64_t stride = shapes->layout->lane_bits ? ir_byte_stride(shapes, access, 0) : 0;
    for (unsigned bit = 1; bit < shapes->layout->lane_bits; bit++)
        if ((uint64_t)ir_byte_stride(shapes, access, bit) != (uint64_t)stride << bit) return IR_NO_STRIDE;
    return stride;
}

static bool keeps_order(const IrShapes *shapes, const IrInst *value, int64_t step, unsigned depth);

/* Whether each lane works out a row of its own in floats, as when an image is turned. */
static bool wanders_over_rows(const IrShapes *shapes, const IrInst *value, bool is_scaled, unsigned depth) {
    if (!depth || !ir_has(value, OP_PURE) || !(ir_dependence_of(shapes, value) & low_bits(shapes->layout->lane_bits)))
        return false;
    if (value->op == IR_f2s || value->op == IR_f2u) return is_scaled;
    is_scaled |= value->op == IR_mul;
    for (uint32_t i = value->op == IR_select; i < value->arg_count; i++)
        if (wanders_over_rows(shapes, value->args[i], is_scaled, depth - 1)) return true;
    return false;
}

/* Lanes that start out together are taken to stay close. */
static bool phi_keeps_order(const IrShapes *shapes, const IrInst *phi, int64_t step, unsigned depth) {
    const IrLoop *loop = ir_loop_at(&shapes->cfg, phi->block);
    bool starts_apart = false;
    for (uint32_t i = 0; i < phi->arg_count; i++) {
        const IrInst *start = phi->args[i];
        if (loop && ir_in_loop(loop, phi->block->predecessors.items[i])) continue;
        if (keeps_order(shapes, start, step, depth)) return true;
        starts_apart |= (ir_dependence_of(shapes, start) & low_bits(shapes->layout->lane_bits)) != 0;
    }
    return !starts_apart;
}

/* Whether a value is made from thread ids in a way that often leaves neighbours within `step` of each other. */
static bool keeps_order(const IrShapes *shapes, const IrInst *value, int64_t step, unsigned depth) {
    enum { FEW_CHANNELS = 4 };
    unsigned lanes = (unsigned)low_bits(shapes->layout->lane_bits);
    if (!(ir_dependence_of(shapes, value) & lanes)) return false;
    const IrShape *shape = &shapes->values[value->id];
    if (!(shape->varying & lanes)) return shape->stride[0] >= -step && shape->stride[0] <= step;
    if (value->op == IR_restore || !depth) return true;
    if (value->op == IR_phi) return phi_keeps_order(shapes, value, step, depth - 1);
    if (!ir_has(value, OP_PURE) || value->op == IR_result) return false;
    if (value->op == IR_shl) {
        step = value->args[1]->op == IR_const && value->args[1]->imm < 8 ? step >> value->args[1]->imm : 0;
        return step && keeps_order(shapes, value->args[0], step, depth - 1);
    }
    if (value->op == IR_mul) {
        uint64_t factor = value->args[1]->op == IR_const ? value->args[1]->imm : FEW_CHANNELS;
        if (value->type != IR_I32 || !factor || factor > (uint64_t)step) return false;
        step /= (int64_t)factor;
    }
    for (uint32_t i = value->op == IR_select; i < value->arg_count; i++)
        if (keeps_order(shapes, value->args[i], step, depth - 1)) return true;
    return false;
}

/* Whether some term of a sum steps with the lane, so that lanes can hardly agree. */
static bool counts_lanes(const IrShapes *shapes, const IrInst *value, unsigned depth) {
    unsigned lanes = (unsigned)low_bits(shapes->layout->lane_bits);
    if (!(ir_dependence_of(shapes, value) & lanes)) return false;
    if (shapes->values[value->id].strided & lanes) return true;
    const IrLoop *loop = value->op == IR_phi ? ir_loop_at(&shapes->cfg, value->block) : NULL;
    if (loop && depth) return counts_lanes(shapes, ir_initial_value(loop, value), depth - 1);
    bool is_linear = (value->op >= IR_add && value->op <= IR_mul) || value->op == IR_shl || value->op == IR_or ||
                     value->op == IR_translate || (value->op >= IR_zext && value->op <= IR_trunc);
    for (uint32_t i = 0; is_linear && depth && i < value->arg_count; i++)
        if (counts_lanes(shapes, value->args[i], depth - 1)) return true;
    return false;
}

bool ir_follows_data(const IrShapes *shapes, const IrInst *access) {
    enum { DEPTH = 10 };
    return !counts_lanes(shapes, access->args[IR_BASE], DEPTH) && !counts_lanes(shapes, access->args[IR_INDEX], DEPTH);
}

bool ir_may_be_consecutive(const IrShapes *shapes, const IrInst *access) {
    enum { DEPTH = 10 };
    const IrInst *base = access->args[IR_BASE];
    uint32_t bytes = access->count * ir_bytes(access->element);
    if (ir_dependence_of(shapes, base) & low_bits(shapes->layout->lane_bits))
        return keeps_order(shapes, base, bytes, DEPTH);
    /* A load can also pick small elements out of the words around them. */
    int64_t step = access->op == IR_load && access->count == 1 && bytes < 4 ? 4 / bytes : 1;
    const IrInst *index = access->args[IR_INDEX];
    if (access->scale != bytes) return false;
    return access->flags & IR_NEIGHBOURS ||
           (keeps_order(shapes, index, step, DEPTH) && !wanders_over_rows(shapes, index, false, DEPTH));
}
