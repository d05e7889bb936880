/* Passes over one thread's code. Each file states its contract. */
#pragma once

#include "ir/cfg.h"
#include "ir/edit.h"

/* ssa.c */
void ir_build_ssa(IrFunction *function);
void ir_leave_ssa(IrFunction *function);
void ir_each_live_variable(IrFunction *function, void (*visit)(void *data, uint32_t variable, IrBlock *block),
                           void *data);

/* simplify.c and peephole.c */
void ir_simplify(IrFunction *function);
void ir_remove_dead_code(IrFunction *function);
IrInst *ir_peephole(IrFunction *function, IrInst *inst);

/* inline.c and call_stack.c */
typedef Vec(IrFunction *) IrFunctionList;
void ir_inline_calls(IrProgram *program, uint32_t stack_bytes);
void ir_lower_to_call_stack(IrFunction *kernel, const IrFunctionList *callees, uint32_t stack_bytes);

/* canonical_nan.c */
void ir_make_nans_canonical(IrFunction *function);

/* reducible.c */
void ir_make_reducible(IrFunction *function);

/* joins.c */
void ir_separate_joins(IrFunction *function);

/* loop_form.c */
IrCfg ir_form_loops(IrFunction *function);

static inline IrBlock *ir_latch(const IrLoop *loop, const IrFunction *function) {
    return function->blocks.items[loop->end - 1];
}

static inline IrBlock *ir_preheader(const IrLoop *loop) {
    IrBlock *const *sources = loop->header->predecessors.items;
    return sources[ir_in_loop(loop, sources[0])];
}

/* What a phi of the loop's header is on entry, and on coming round. */
static inline IrInst *ir_initial_value(const IrLoop *loop, const IrInst *phi) {
    return phi->args[ir_in_loop(loop, loop->header->predecessors.items[0])];
}

static inline IrInst *ir_next_value(const IrLoop *loop, const IrInst *phi) {
    return phi->args[!ir_in_loop(loop, loop->header->predecessors.items[0])];
}

/* unroll.c */
bool ir_unroll_loops(IrFunction *function);

/* events/instrument.c: returns where the addresses that the function writes come from. */
uint64_t ir_add_events(IrFunction *function);
