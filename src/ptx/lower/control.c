/* Branches, and the ways a thread ends or waits. */
#include "ptx/lower/lower.h"

static IrBlock *target_block(const Lowering *l, const PtxOperand *label) {
    if (label->kind != OPERAND_LABEL || !l->label_blocks[label->index])
        lower_fail(l, "this target is not a label of code");
    return l->label_blocks[label->index];
}

void lower_bra(Lowering *l) {
    IrBlock *target = target_block(l, lower_operand(l, 0));
    IrBlock *next = l->guard ? ir_new_block(l->b.function) : NULL;
    if (next)
        ir_branch(&l->b, l->guard, target, next);
    else
        ir_jump(&l->b, target);
    l->b.block = next;
}

/* A binary search among targets [first, end). */
static void branch_among(Lowering *l, IrInst *index, const PtxOperand *targets, uint32_t first, uint32_t end) {
    uint32_t run = first + 1;
    while (run < end && targets[run].index == targets[first].index) run++;
    if (run == end) {
        ir_jump(&l->b, target_block(l, &targets[first]));
        l->b.block = NULL;
        return;
    }
    uint32_t middle = first + (end - first) / 2;
    IrBlock *upper = lower_if(l, op_imm(l, IR_lt_u, index, middle));
    branch_among(l, index, targets, first, middle);
    lower_enter(l, upper);
    branch_among(l, index, targets, middle, end);
}

void lower_brx(Lowering *l) {
    const PtxOperand *targets = &l->function->labels[lower_operand(l, 1)->index].targets;
    if (!targets->kind) lower_fail(l, "this label does not name .branchtargets");
    branch_among(l, source_as(l, 0, PTX_u32), targets->items, 0, targets->index);
}

void lower_exit(Lowering *l) {
    ir_exit(&l->b);
    l->b.block = NULL;
}

void lower_trap(Lowering *l) { lower_stop(l, IR_BUILTIN_trap); }
void lower_nanosleep(Lowering *l) { ir_pause(&l->b, lower_read(l, lower_operand(l, 0), PTX_u32)); }
