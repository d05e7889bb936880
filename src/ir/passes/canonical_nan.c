/* A GPU's binary32 arithmetic gives one NaN, 0x7fffffff. The host's keeps a sign and a payload, so a program would
 * print "-nan" where a GPU prints "nan". Mending every result would halve the speed of arithmetic; this mends them
 * where they are stored to global memory or widened, which is how they reach the host. Needs SSA. */
#include "ir/passes/passes.h"

enum { GPU_NAN = 0x7fffffff, INFINITY_BITS = 0x7f800000 };

static bool chooses(const IrInst *inst) {
    return inst->op == IR_phi || inst->op == IR_select || inst->op == IR_shuffle;
}

static bool may_make_nan(const IrInst *inst) {
    return inst->type == IR_I32 && inst->op >= IR_fadd && inst->op <= IR_frsqrt && inst->op != IR_fneg &&
           inst->op != IR_fabs;
}

static bool is_number(const IrInst *value) {
    return value->op == IR_undef || (value->op == IR_const && (value->imm & GPU_NAN) <= INFINITY_BITS);
}

/* The values whose every NaN comes from arithmetic. */
static bool *find_computed(const IrFunction *function) {
    bool *computed = arena_array(ir_arena(function), bool, function->inst_count),
         *fed = arena_array(ir_arena(function), bool, function->inst_count);
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            computed[inst->id] = (fed[inst->id] = may_make_nan(inst)) || (chooses(inst) && inst->type == IR_I32);
    for (bool changed = true; changed;) {
        changed = false;
        ir_each_block(block, function) {
            ir_each_inst(inst, block) {
                uint32_t first = inst->op == IR_shuffle ? IR_OFFERED : inst->op == IR_select;
                uint32_t end = inst->op == IR_shuffle ? first + 1 : inst->arg_count;
                for (uint32_t i = first; chooses(inst) && computed[inst->id] && i < end; i++) {
                    const IrInst *arg = inst->args[i];
                    if (!computed[arg->id] && !is_number(arg)) changed = !(computed[inst->id] = false);
                    if (fed[arg->id] && !fed[inst->id]) changed = fed[inst->id] = true;
                }
            }
        }
    }
    for (uint32_t id = 0; id < function->inst_count; id++) computed[id] &= fed[id];
    return computed;
}

void ir_make_nans_canonical(IrFunction *function) {
    uint32_t count = function->inst_count;
    const bool *computed = find_computed(function);
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            bool stores = inst->op == IR_store && ir_address_type(inst->space) == IR_I64;
            if (!stores && !(inst->op == IR_fconvert && inst->type == IR_I64)) continue;
            IrBuilder b = ir_before(function, inst);
            for (uint32_t i = stores ? IR_VALUES : 0; i < inst->arg_count; i++) {
                IrInst *value = inst->args[i];
                if (value->id < count && computed[value->id])
                    inst->args[i] =
                        ir_select(&b, ir_fcompare(&b, IR_FLOAT_UNORDERED, value, value), ir_i32(&b, GPU_NAN), value);
            }
        }
    }
}
