/* Tells the code what the variant knows of the launch, and gives threads their first layout. Afterwards lane and
 * warp ids are gone, and thread ids remain only where the layout defines them. */
#include "ir/schedule/schedule.h"

enum { MAX_THREADS = 1024, MAX_GRID_YZ = 65535 };

bool ir_observes_warps(const IrFunction *function) {
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            if (ir_has(inst, OP_WARP) || (inst->flags & IR_VOLATILE && inst->op != IR_atomic)) return true;
            if (inst->op == IR_builtin && !(ir_builtin_flags(inst->imm) & BUILTIN_PURE)) return true;
            if (inst->op == IR_builtin && (ir_builtin_flags(inst->imm) & BUILTIN_WARP)) return true;
            if (inst->op == IR_special &&
                (inst->imm == IR_LANE_ID || inst->imm == IR_WARP_ID || inst->imm == IR_THREAD_INDEX))
                return true;
            if (inst->op == IR_barrier && (inst->imm != IR_BARRIER_SYNC || !ir_is_const(inst->args[2], 0))) return true;
        }
    }
    return false;
}

static bool padding_keeps_warps(const uint32_t *block) {
    if (block[1] == 1 && block[2] == 1) return true;
    if (block[0] % WARP_SIZE == 0) return true;
    return is_power_of_two(block[0]) &&
           (block[2] == 1 || is_power_of_two(block[1]) || block[0] * block[1] % WARP_SIZE == 0);
}

static IrLayout first_layout(const IrVariant *variant, bool keep_warps) {
    const uint32_t *block = variant->block;
    uint32_t threads = block[0] * block[1] * block[2];
    IrLayout layout = {.count = threads, .gang_bits = WARP_BITS};
    layout.linear = !block[1] || (block[0] && keep_warps && !padding_keeps_warps(block));
    unsigned top = 0;
    if (layout.linear || !threads) {
        layout.bits = (uint8_t)log2_ceil(threads ? threads : MAX_THREADS);
        layout.masks[0] = (uint16_t)low_bits(layout.bits);
    } else {
        layout.count = 1;
        for (unsigned d = 0; d < 3; d++) {
            layout.masks[d] = (uint16_t)(low_bits(log2_ceil(block[d])) << layout.bits);
            layout.count += (block[d] - 1) << layout.bits;
            layout.bits += (uint8_t)log2_ceil(block[d]);
            if (block[d] > 1) top = d;
        }
    }
    while (layout.bits < WARP_BITS) layout.masks[top] |= 1U << layout.bits++;
    /* A vector that spanned rows would never have consecutive addresses. */
    unsigned row_bits = (unsigned)__builtin_popcount(layout.masks[0]);
    layout.lane_bits =
        (uint8_t)MIN(log2_ceil(variant->vector_bytes / sizeof(float)), row_bits >= 2 ? row_bits : WARP_BITS);
    return layout;
}

static IrInst *bounded(IrBuilder *b, IrSpecial special, uint32_t bound) {
    IrInst *value = ir_special(b, special);
    value->bound = bound;
    return value;
}

static IrInst *block_dim(IrBuilder *b, const IrVariant *variant, unsigned d) {
    return variant->block[d] ? ir_i32(b, variant->block[d]) : bounded(b, IR_BLOCK_DIM + d, MAX_THREADS + 1);
}

static IrInst *thread_id(IrBuilder *b, const IrKernel *kernel, unsigned d) {
    const IrVariant *variant = &kernel->variant;
    if (variant->block[d] == 1) return ir_i32(b, 0);
    if (!kernel->layout.linear)
        return bounded(b, IR_THREAD_ID + d, variant->block[d] ? variant->block[d] : MAX_THREADS);
    IrInst *id = bounded(b, IR_THREAD_INDEX, MAX_THREADS);
    for (unsigned lower = 0; lower < d; lower++) id = ir_binary(b, IR_div_u, id, block_dim(b, variant, lower));
    return d == 2 ? id : ir_binary(b, IR_rem_u, id, block_dim(b, variant, d));
}

static IrInst *linear_thread(IrBuilder *b, const IrKernel *kernel) {
    if (kernel->layout.linear) return bounded(b, IR_THREAD_INDEX, MAX_THREADS);
    IrInst *number = thread_id(b, kernel, 2);
    for (unsigned d = 2; d--;)
        number = ir_binary(b, IR_add, ir_binary(b, IR_mul, number, block_dim(b, &kernel->variant, d)),
                           thread_id(b, kernel, d));
    return number;
}

static IrInst *linear_block(IrBuilder *b) {
    IrInst *number = ir_special(b, IR_BLOCK_ID + 2);
    for (unsigned d = 2; d--;) {
        number = ir_binary(b, IR_mul, number, ir_special(b, IR_GRID_DIM + d));
        number = ir_binary(b, IR_add, number, ir_special(b, IR_BLOCK_ID + d));
    }
    return number;
}

static IrInst *specialised(IrBuilder *b, const IrKernel *kernel, IrSpecial special) {
    const IrVariant *variant = &kernel->variant;
    uint32_t most_blocks =
        variant->facts & IR_SMALL_GRID && variant->block[0] ? INT32_MAX / variant->block[0] : INT32_MAX;
    if (special < IR_BLOCK_DIM) return thread_id(b, kernel, special);
    if (special < IR_BLOCK_ID) return block_dim(b, variant, special - IR_BLOCK_DIM);
    if (special < IR_GRID_DIM) return bounded(b, special, special == IR_BLOCK_ID ? most_blocks : MAX_GRID_YZ);
    if (special < IR_CLUSTER_DIM) return bounded(b, special, 1 + (special == IR_GRID_DIM ? most_blocks : MAX_GRID_YZ));
    if (special == IR_SM_ID) return ir_binary(b, IR_rem_u, linear_block(b), ir_special(b, IR_SM_COUNT));
    if (special == IR_LANE_ID) return ir_binary_imm(b, IR_and, ir_special(b, IR_THREAD_INDEX), WARP_SIZE - 1);
    return special == IR_WARP_ID ? ir_binary_imm(b, IR_shr_u, linear_thread(b, kernel), WARP_BITS) : NULL;
}

void ir_specialise(IrKernel *kernel, IrFunction *function) {
    kernel->layout = first_layout(&kernel->variant, ir_observes_warps(function));
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            IrBuilder b = ir_before(function, inst);
            IrInst *value = inst->op == IR_special ? specialised(&b, kernel, (IrSpecial)inst->imm) : NULL;
            if (value) ir_replace(inst, value);
        }
    }
    ir_apply_replacements(function);
}

/* Indices that stand for no thread exit at once. Needs the final layout. */
void ir_guard_padding(IrKernel *kernel, IrFunction *function) {
    const IrLayout *layout = &kernel->layout;
    const IrVariant *variant = &kernel->variant;
    IrBuilder b = ir_before(function, ir_entry(function)->first);
    IrInst *real = ir_bool(&b, true);
    uint32_t indices = (uint32_t)round_up(layout->count, MAX(1U << layout->gang_bits, WARP_SIZE));
    if (layout->linear || !layout->count) {
        IrInst *count =
            ir_binary(&b, IR_mul, ir_binary(&b, IR_mul, block_dim(&b, variant, 0), block_dim(&b, variant, 1)),
                      block_dim(&b, variant, 2));
        if (!indices || indices != layout->count) real = ir_binary(&b, IR_lt_s, ir_special(&b, IR_THREAD_INDEX), count);
    } else {
        for (unsigned d = 0; d < 3; d++) {
            bool padded = false;
            for (uint32_t t = 0; t < indices; t++) padded |= ir_thread_id(layout, d, t) >= variant->block[d];
            if (padded)
                real = ir_binary(&b, IR_and,
                                 ir_binary_imm(&b, IR_lt_s, ir_special(&b, IR_THREAD_ID + d), variant->block[d]), real);
        }
    }
    ir_exit_unless(&b, real);
}
