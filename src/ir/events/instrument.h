/* The parts of the pass that adds events. */
#pragma once

#include "ir/events.h"
#include "ir/passes/passes.h"

typedef struct {
    IrInst *bits;  /* NULL if the value is always defined */
    bool computed; /* whatever `bits` says, all of it is undefined if any is */
    bool altered;  /* masked, shifted or widened: a step in moving bytes about, unless it is stored as it is */
    IrInst *votes; /* just which bits are undefined, in a ballot that has at most been masked and shifted */
} Taint;

typedef struct {
    uint64_t sources; /* see IR_SOURCE_WORDS */
    IrInst *only;     /* the one value that it can be derived from, if there is just one */
    IrInst *root;     /* once built */
    Taint taint;
    uint64_t possible_bits; /* those that may be set */
    bool may_be_undefined;
    bool is_calm; /* a load from shared memory that cannot race */
    const IrBlock *checked_in;
} Shadow;

typedef struct {
    IrFunction *function;
    Shadow *shadows; /* by id, for the values that were there before the pass */
    uint32_t *uses;
    IrInstList originals;
    uint32_t access_count;
    uint64_t written;
    uint32_t matrix_site; /* of the matrix access that is being passed, or 0 */
    bool has_fences, clock_matters, matrix_loads;
} Instrumenter;

IrInst *emit_event(IrBuilder *b, IrInst *mask, IrRequest request, uint32_t count, IrInst *const *arguments);

/* The results of a load or builtin must stay right behind it. */
IrBuilder after_results(const Instrumenter *in, const IrInst *inst);

/* idioms.c */
void excuse_idioms(IrFunction *function);

/* bypass.c */
void mark_bypasses(IrFunction *function);

/* waiting.c */
void mark_counted_waits(const Instrumenter *in, const IrCfg *cfg);
bool clock_may_end_wait(const Instrumenter *in, const IrCfg *cfg);

/* phases.c. The first gives the IR_object that an address must lie in, or NULL. */
const IrInst *shared_variable(const Instrumenter *in, const IrInst *address);
void find_calm_loads(Instrumenter *in);

/* roots.c */
void find_sources(Instrumenter *in);
IrInst *root_of(Instrumenter *in, IrInst *value);

/* taints.c */
void start_taints(Instrumenter *in);
void propagate_taint(Instrumenter *in, IrInst *inst);
void finish_taints(Instrumenter *in);
IrInst *taint_bits(const Instrumenter *in, IrBuilder *b, const IrInst *value);
IrInst *stored_taint(const Instrumenter *in, IrBuilder *b, const IrInst *value);

static inline unsigned order_of(const Instrumenter *in, const IrInst *inst) {
    return ir_order_at(in->function->program, inst->site);
}

static inline bool is_whole_barrier(const IrInst *inst) {
    return inst->op == IR_barrier && inst->imm == IR_BARRIER_SYNC && ir_is_const(inst->args[2], 0);
}

static inline bool is_meeting(const IrInst *inst) { return ir_has(inst, OP_WARP) && !(inst->flags & IR_NO_WAIT); }
