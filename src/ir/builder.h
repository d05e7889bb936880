/* Makes instructions at an insertion point. Operations on constants are folded as they are built. */
#pragma once

#include "ir/ir.h"

typedef struct {
    IrFunction *function;
    IrBlock *block;
    IrInst *before; /* NULL to append */
    uint32_t site;
} IrBuilder;

static inline IrBuilder ir_at_end(IrFunction *function, IrBlock *block) {
    return (IrBuilder){function, block, NULL, 0};
}
static inline IrBuilder ir_before(IrFunction *function, IrInst *inst) {
    return (IrBuilder){function, inst->block, inst, inst->site};
}
IrBuilder ir_after_phis(IrFunction *function, IrBlock *block);

/* Equal constants are the same pointer. `bits` is cut to the type. */
IrInst *ir_const(IrBuilder *b, IrType type, uint64_t bits);
IrInst *ir_float(IrBuilder *b, IrType type, double value);
IrInst *ir_undef(IrBuilder *b, IrType type);
static inline IrInst *ir_i32(IrBuilder *b, uint32_t value) { return ir_const(b, IR_I32, value); }
static inline IrInst *ir_i64(IrBuilder *b, uint64_t value) { return ir_const(b, IR_I64, value); }
static inline IrInst *ir_bool(IrBuilder *b, bool value) { return ir_const(b, IR_I1, value); }

/* Always a new instruction, whose other fields the caller may then set. NULL `args` leaves the operands unset. */
IrInst *ir_emit(IrBuilder *b, IrOp op, IrType type, uint64_t imm, uint32_t arg_count, IrInst *const *args);

/* The constant that a pure operation gives, or NULL. */
IrInst *ir_fold(IrBuilder *b, IrOp op, IrType type, uint32_t arg_count, IrInst *const *args);

/* Pure operations. The result has the operands' type, or i1 for a comparison. */
IrInst *ir_unary(IrBuilder *b, IrOp op, IrInst *x);
IrInst *ir_binary(IrBuilder *b, IrOp op, IrInst *x, IrInst *y);
IrInst *ir_binary_imm(IrBuilder *b, IrOp op, IrInst *x, uint64_t y);
IrInst *ir_ternary(IrBuilder *b, IrOp op, IrInst *x, IrInst *y, IrInst *z);
IrInst *ir_not(IrBuilder *b, IrInst *x);
IrInst *ir_select(IrBuilder *b, IrInst *condition, IrInst *if_true, IrInst *if_false);
IrInst *ir_convert(IrBuilder *b, IrOp op, IrType type, IrInst *x);
IrInst *ir_resize(IrBuilder *b, IrInst *x, IrType type, bool is_signed); /* extends, truncates or does nothing */
IrInst *ir_fcompare(IrBuilder *b, unsigned outcomes, IrInst *x, IrInst *y);
IrInst *ir_fround(IrBuilder *b, IrRounding rounding, IrInst *x);
IrInst *ir_special(IrBuilder *b, IrSpecial special);
IrInst *ir_result(IrBuilder *b, IrInst *source, uint32_t index, IrType type);
IrInst *ir_space_op(IrBuilder *b, IrOp op, IrSpace space, IrInst *address); /* to_generic, from_generic, in_space */

/* Variables stand in for SSA values until ir_build_ssa. One that was never set reads as undef. */
IrInst *ir_get(IrBuilder *b, uint32_t variable);
void ir_set(IrBuilder *b, uint32_t variable, IrInst *value);

/* A MASKED operation whose mask is true, followed by `args`. Overwrite args[IR_MASK] to predicate it. */
IrInst *ir_masked(IrBuilder *b, IrOp op, IrType type, uint64_t imm, uint32_t arg_count, IrInst *const *args);
static inline void ir_pause(IrBuilder *b, IrInst *nanoseconds) { ir_masked(b, IR_pause, IR_VOID, 0, 1, &nanoseconds); }

/* Accesses must be aligned to their whole size. Each returns the memory operation, for its flags and mask. */
IrInst *ir_load(IrBuilder *b, IrSpace space, IrInst *address, IrType element, uint32_t count, IrInst **results);
IrInst *ir_store(IrBuilder *b, IrSpace space, IrInst *address, uint32_t count, IrInst *const *values);
IrInst *ir_atomic(IrBuilder *b, IrSpace space, IrInst *address, IrAtomic kind, IrInst *value, IrInst *replacement);

void ir_jump(IrBuilder *b, IrBlock *target);
void ir_branch(IrBuilder *b, IrInst *condition, IrBlock *if_true, IrBlock *if_false);
void ir_exit(IrBuilder *b);
