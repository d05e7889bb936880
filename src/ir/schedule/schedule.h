/* The passes that turn one thread's code into regions for gangs, in the order they run. */
#pragma once

#include "ir/kernel.h"
#include "ir/passes/passes.h"

/* textures.c */
void ir_expand_textures(const IrVariant *variant, IrFunction *function);

/* merge_blocks.c */
void ir_merge_blocks(IrKernel *kernel, IrFunction *function);

/* specialise.c */
bool ir_observes_warps(const IrFunction *function);
void ir_specialise(IrKernel *kernel, IrFunction *function);
void ir_guard_padding(IrKernel *kernel, IrFunction *function);

/* gates.c */
typedef struct {
    const IrShapes *shapes;
    IrGate *gates;      /* by block */
    uint32_t *regions;  /* by block */
    IrBlockList starts; /* each region's first block */
    bool *together;     /* by block: every lane of a warp that will need its values runs it at once */
    bool general;
} IrCuts;

IrCuts ir_find_cuts(IrKernel *kernel, IrFunction *function, bool general);

/* weights.c */
bool ir_is_rare(const IrBlock *block);
uint32_t *ir_block_weights(const IrCfg *cfg); /* by block; 0 for the rare */
typedef enum { IR_UNGUESSED, IR_GUESSED_FALSE, IR_GUESSED_TRUE } IrGuess;
IrGuess *ir_guess_tests(const IrCfg *cfg, uint32_t room); /* by value, for so many */

/* plan.c: returns whether the threads work together, through barriers or shared memory. */
bool ir_plan_gangs(IrKernel *kernel, const IrCuts *cuts);

bool ir_suits_one_lane(const IrShapes *shapes, const IrLoop *loop);

/* speculate.c: returns the fallback, or NULL if there was nothing to assume. */
IrFunction *ir_speculate(IrFunction *function);

/* speculate_loops.c */
void ir_speculate_in_loops(const IrShapes *shapes);

/* split_loops.c */
void ir_split_loops(const IrShapes *shapes);

/* addresses.c */
void ir_lower_addresses(IrKernel *kernel, IrFunction *function);

/* outline.c */
void ir_outline(IrKernel *kernel, IrFunction *function);

/* merge_accesses.c */
void ir_merge_accesses(const IrShapes *shapes);

/* prefetch.c */
void ir_add_prefetches(const IrShapes *shapes);

/* memory_hints.c */
bool ir_loads_pointers(const IrFunction *function);
void ir_mark_deferred(IrRoots *roots, const IrShapes *shapes);
void ir_mark_streaming(IrFunction *function);

/* regions.c */
void ir_extract_regions(IrKernel *kernel, IrFunction *function, const IrCuts *cuts);

/* linearise.c */
void ir_linearise(const IrKernel *kernel, const IrShapes *shapes);
