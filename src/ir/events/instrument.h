/* The parts of the pass that adds events. */
#pragma once

#include "ir/events.h"
#include "ir/passes/passes.h"

typedef struct {
    IrInst *bits;  /* NULL if the value is always defined */
    bool computed; /* whatever `bits` says, all of it is undefined if any is */
} Taint;

typedef struct {
    uint64_t sources; /* see IR_SOURCE_WORDS */
    IrInst *only;     /* the one value that it can be derived from, if there is just one */
    IrInst *root;     /* once built */
    Taint taint;
    bool may_be_undefined;
    const IrBlock *checked_in;
} Shadow;

typedef struct {
    IrFunction *function;
    Shadow *shadows; /* by id, for the values that were there before the pass */
    uint32_t *uses;
    IrInstList originals;
    uint32_t access_count;
    uint64_t written;
    bool has_fences;
} Instrumenter;

IrInst *emit_event(IrBuilder *b, IrInst *mask, IrRequest request, uint32_t count, IrInst *const *arguments);

/* The results of a load or builtin must stay right behind it. */
IrBuilder after_results(const Instrumenter *in, const IrInst *inst);

/* idioms.c */
void excuse_idioms(IrFunction *function);

/* bypass.c */
void mark_bypasses(IrFunction *function);

/* roots.c */
void find_sources(Instrumenter *in);
IrInst *root_of(Instrumenter *in, IrInst *value);

/* taints.c */
void start_taints(Instrumenter *in);
void propagate_taint(Instrumenter *in, IrInst *inst);
void finish_taints(Instrumenter *in);
IrInst *taint_bits(const Instrumenter *in, IrBuilder *b, const IrInst *value);

static inline bool is_meeting(const IrInst *inst) { return ir_has(inst, OP_WARP) && !(inst->flags & IR_NO_WAIT); }
