/* Integer arithmetic at compile time. Floats are left to LLVM. */
#pragma once

#include "ir/ir.h"

static inline bool ir_can_evaluate(IrOp op) { return op >= IR_add && op <= IR_le_u; }

/* The result of `op`, whose first operand has `operand_type`, for operands cut to their types. */
uint64_t ir_evaluate(IrOp op, IrType type, IrType operand_type, const uint64_t operands[3]);
