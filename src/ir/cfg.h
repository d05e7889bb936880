/* Dominators, natural loops, and the block order that every pass relies on.
 *
 * The order is topological but for back edges. A loop is one run of blocks that starts with its header. So is a
 * block together with its children, where a block's parent is its dominator or, if that lies in a loop that the
 * block is outside of, the header of the outermost such loop. */
#pragma once

#include "ir/ir.h"

typedef struct IrLoop {
    IrBlock *header;
    struct IrLoop *parent;
    uint32_t end; /* one past the id of its last block */
    uint32_t depth;
    bool innermost;
} IrLoop;

typedef struct {
    IrBlock *dominator, *parent; /* NULL for the entry */
    IrBlockList dominated;       /* those it dominates immediately */
    IrLoop *loop;                /* the innermost that holds it */
    uint32_t end;                /* one past the id of its last descendant */
    uint32_t enter, leave;       /* its interval in the dominator tree */
} IrNode;

typedef struct {
    IrFunction *function;
    IrNode *nodes;       /* by block id */
    Vec(IrLoop *) loops; /* outer before inner */
} IrCfg;

/* Drops unreachable blocks, then orders and renumbers the rest and their instructions. Valid until an edge changes. */
IrCfg ir_analyse_cfg(IrFunction *function);

static inline bool ir_dominates(const IrCfg *cfg, const IrBlock *a, const IrBlock *b) {
    return cfg->nodes[a->id].enter <= cfg->nodes[b->id].enter && cfg->nodes[b->id].leave <= cfg->nodes[a->id].leave;
}

/* A NULL loop stands for the whole function, and a NULL block (a constant's) is in no loop. */
static inline bool ir_in_loop(const IrLoop *loop, const IrBlock *block) {
    return !loop || (block && block->id >= loop->header->id && block->id < loop->end);
}

static inline IrLoop *ir_loop_of(const IrCfg *cfg, const IrBlock *block) { return cfg->nodes[block->id].loop; }

/* The loop that `block` is the header of, or NULL. */
static inline IrLoop *ir_loop_at(const IrCfg *cfg, const IrBlock *block) {
    IrLoop *loop = ir_loop_of(cfg, block);
    return loop && loop->header == block ? loop : NULL;
}

#define ir_each_block_of(block, loop, function)                                                                        \
    for (IrBlock *block = (loop)->header; block;                                                                       \
         block = block->id + 1 < (loop)->end ? (function)->blocks.items[block->id + 1] : NULL)
