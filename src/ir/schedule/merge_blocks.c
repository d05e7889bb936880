/* `<<<n, 1>>>` is how many first programs launch. Where a block is too small to fill a vector and its threads have
 * nothing to do with one another, a row of such blocks is compiled as one. Runs before ir_specialise. */
#include "ir/schedule/schedule.h"

static bool is_independent(const IrFunction *function) {
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->space == IR_SHARED || inst->op == IR_barrier || (inst->op == IR_special && inst->imm == IR_SM_ID))
                return false;
    return !ir_observes_warps(function);
}

static IrInst *real_block(IrBuilder *b, uint32_t threads) {
    IrInst *first = ir_binary_imm(b, IR_mul, ir_special(b, IR_BLOCK_ID), IR_MERGED_THREADS / threads);
    return ir_binary(b, IR_add, first, ir_binary_imm(b, IR_div_u, ir_special(b, IR_THREAD_ID), threads));
}

void ir_merge_blocks(IrKernel *kernel, IrFunction *function) {
    uint32_t threads = kernel->variant.block[0];
    if (!(kernel->variant.facts & IR_TINY_BLOCKS) || !is_independent(function)) return;
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            IrBuilder b = ir_before(function, inst);
            if (inst->op != IR_special) continue;
            if (inst->imm == IR_BLOCK_ID) ir_replace(inst, real_block(&b, threads));
            if (inst->imm == IR_BLOCK_DIM) ir_replace(inst, ir_i32(&b, threads));
            if (inst->imm == IR_THREAD_ID) ir_replace(inst, ir_binary_imm(&b, IR_rem_u, ir_clone(&b, inst), threads));
        }
    }
    ir_apply_replacements(function);
    IrBuilder b = ir_before(function, ir_entry(function)->first);
    ir_exit_unless(&b, ir_binary(&b, IR_lt_s, real_block(&b, threads), ir_special(&b, IR_GRID_DIM)));
    kernel->variant.block[0] = IR_MERGED_THREADS;
    kernel->merged_blocks = IR_MERGED_THREADS / threads;
}
