/* How a value depends on the thread's index (layout.h), bit by bit:
 *
 *     value(t) = core(t & varying) + the sum of stride[i] over the other bits i set in t
 *
 * One analysis so tells what is uniform in a block, a warp or a row of a 16-wide block, and which addresses are
 * consecutive. It holds among the threads that run an instruction together. "Varying" is always safe. */
#pragma once

#include "ir/cfg.h"
#include "ir/layout.h"

enum {
    IR_ALL_THREADS = (1 << IR_INDEX_BITS) - 1,
    IR_TIME = 1 << IR_INDEX_BITS, /* in `varying`: the value depends on how far other threads have come */
};

typedef struct {
    bool defined;  /* false for undef, and until the analysis reaches the value */
    uint8_t known; /* so many low bits of the core are those of `residue` */
    uint16_t varying, strided;
    uint64_t residue;
    int64_t stride[IR_INDEX_BITS];
    const uint64_t *table; /* the value at each (t & dependence), if that is known at compile time and not linear */
} IrShape;

static inline unsigned ir_dependence(const IrShape *shape) { return shape->varying | shape->strided; }

/* Whether each thread's value is known at compile time. */
static inline bool ir_is_lane_constant(const IrShape *shape, IrType type) {
    return shape->defined && (shape->table || (!shape->varying && shape->known >= ir_bits(type)));
}

int64_t ir_stride_sum(const IrShape *shape, uint32_t index);
uint64_t ir_lane_constant(const IrShape *shape, IrType type, uint32_t index);

/* How many low bits are zero in every thread's value. */
unsigned ir_zero_bits(const IrShape *shape);

IrShape ir_constant_shape(uint64_t value);
IrShape ir_unknown_shape(unsigned varying);
IrShape ir_absorb(IrShape shape, unsigned bits); /* makes `bits` varying */
IrShape ir_meet(IrShape a, const IrShape *b);
bool ir_same_shape(const IrShape *a, const IrShape *b);

/* The shape of a pure operation's result. */
IrShape ir_pure_shape(Arena *arena, const IrInst *inst, const IrShape *args);

/* Which blocks the threads that part at a branch reach before they are together again. All by block id; each entry
 * gathers the index bits that such branches depend on. */
typedef struct {
    const IrCfg *cfg;
    uint16_t *parted; /* some of them may be here while others are elsewhere */
    uint16_t *joins;  /* they may arrive by different edges, or on different trips of a loop */
    uint16_t *trips;  /* at a header: they may leave its loop on different trips */
    uint32_t *labels;
    bool changed;
} IrDivergence;

IrDivergence ir_new_divergence(const IrCfg *cfg);

/* Adds one branch. With `keep`, threads that go to a block outside it are disregarded. Needs loop form. */
void ir_diverge_at(IrDivergence *divergence, const IrBlock *branch, unsigned bits, const bool *keep);

/* Per-thread storage for a value that outlives a region (kernel.h). */
typedef struct {
    IrType type;
    IrShape shape;
} IrSlot;

typedef struct {
    IrCfg cfg;
    const IrLayout *layout;
    IrShape *values; /* by id */
    IrDivergence divergence;
    IrSlot *slots;
    bool slots_changed;
    unsigned timed_spaces; /* a bit for each space that something depending on IR_TIME is stored in */
} IrShapes;

/* Puts the function in loop form and classifies every value. `slots` may be NULL; saves widen their shapes. */
IrShapes *ir_analyse_shapes(IrFunction *function, const IrLayout *layout, IrSlot *slots);

IrShape ir_shape_of(const IrShapes *shapes, const IrInst *value);

static inline unsigned ir_dependence_of(const IrShapes *shapes, const IrInst *value) {
    return value->id ? ir_dependence(&shapes->values[value->id]) : 0;
}

/* The index bits that a block's choice of successor depends on. */
static inline unsigned ir_branch_dependence(const IrShapes *shapes, const IrBlock *block) {
    return block->last->op == IR_branch ? ir_dependence_of(shapes, block->last->args[0]) : 0;
}

/* A block's fence needs no code, and is written as a warp_sync that waits for nobody. */
static inline bool ir_is_fence(const IrInst *inst) {
    return inst->op == IR_fence || (inst->op == IR_warp_sync && inst->flags & IR_NO_WAIT);
}

/* Whether running `inst` again may give something else because other threads ran meanwhile. */
bool ir_polls(const IrInst *inst);

/* Whether `value` is its first operand plus its second, a constant, be it written as `add` or as `or`. */
bool ir_adds_constant(const IrShapes *shapes, const IrInst *value);

/* The bytes between the addresses of threads that differ in one bit of their index; IR_NO_STRIDE if that varies. */
#define IR_NO_STRIDE INT64_MAX
int64_t ir_byte_stride(const IrShapes *shapes, const IrInst *access, unsigned bit);

/* The same from each lane of a slice to the next. */
int64_t ir_lane_stride(const IrShapes *shapes, const IrInst *access);

/* Whether the lanes' addresses come from what they loaded or computed, rather than straight from their ids. */
bool ir_follows_data(const IrShapes *shapes, const IrInst *access);

/* Whether it is worth testing at run time if an access's lanes, whose addresses vary, follow one another. */
bool ir_may_be_consecutive(const IrShapes *shapes, const IrInst *access);
