/* Changes to a function that keep its lists, edges and phis consistent. */
#pragma once

#include "ir/builder.h"

void ir_insert(IrBuilder *b, IrInst *inst);
void ir_remove(IrInst *inst);

/* Removes `inst`. Its users see `value` once they are resolved, at the latest in ir_apply_replacements. */
void ir_replace(IrInst *inst, IrInst *value);
IrInst *ir_resolve(IrInst *value);
void ir_resolve_args(IrInst *inst);
void ir_apply_replacements(IrFunction *function);

/* A copy with the same operands. */
IrInst *ir_clone(IrBuilder *b, const IrInst *inst);

/* Its operands are undef until set. */
IrInst *ir_new_phi(IrFunction *function, IrBlock *block, IrType type);

uint32_t ir_predecessor_index(const IrBlock *block, const IrBlock *predecessor);

/* Appends a successor; phis in `to` get an undef operand. */
void ir_add_edge(IrFunction *function, IrBlock *from, IrBlock *to);
void ir_remove_edge(IrBlock *from, IrBlock *to);

/* Removes the terminator and its edges. */
void ir_open_block(IrBlock *block);

/* Points an edge at `to`, which is not yet a successor of `from`; phis there get an undef operand. */
void ir_redirect_edge(IrFunction *function, IrBlock *from, IrBlock *old, IrBlock *to);

/* Returns a new block that the edges from `sources` now pass on their way to `to`. */
IrBlock *ir_merge_edges(IrFunction *function, IrBlock *const *sources, uint32_t count, IrBlock *to);

/* Moves `first` and what follows it, successors included, to the end of the open block `to`. */
void ir_move_tail(IrInst *first, IrBlock *to);

/* Moves `first` and what follows to a new block, which the old one jumps to. */
IrBlock *ir_split_block(IrFunction *function, IrInst *first);

/* Ends the thread at the builder's place, which must be before an instruction, if `condition` is false. */
void ir_exit_unless(IrBuilder *b, IrInst *condition);

/* Copies of blocks and their values, indexed by the originals' ids. */
typedef struct {
    IrBlock **blocks;
    IrInst **values;
} IrCopy;

IrCopy ir_new_copy(const IrFunction *source);

static inline IrInst *ir_copied(const IrCopy *copy, IrInst *value) {
    return value->id && copy->values[value->id] ? copy->values[value->id] : value;
}

/* Copies the blocks with ids in [first, end) of `source` into `target`. The first copy has no predecessors and no
 * phis: set those values in `copy` beforehand. Edges back to it, and out of the range, lead to the original blocks. */
void ir_copy_blocks(IrFunction *target, const IrFunction *source, uint32_t first, uint32_t end, IrCopy *copy);

IrFunction *ir_duplicate(const IrFunction *function);

/* For each value, by id, how many operands name it. */
uint32_t *ir_count_uses(const IrFunction *function);
