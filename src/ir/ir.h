/* The intermediate form: what one thread does, as a control-flow graph of operations on bits (ops.def). */
#pragma once

#include "base/arena.h"
#include "base/bits.h"

#include <stdio.h>

enum { WARP_SIZE = 32, WARP_BITS = 5 };

typedef enum { IR_VOID, IR_I1, IR_I8, IR_I16, IR_I32, IR_I64 } IrType;

static inline unsigned ir_bits(IrType type) { return type <= IR_I1 ? type : 8U << (type - IR_I8); }
static inline unsigned ir_bytes(IrType type) { return (ir_bits(type) + 7) / 8; }

enum {
    OP_PURE = 1 << 0,
    OP_LEAF = 1 << 1, /* the same wherever in the kernel it is computed */
    OP_EFFECT = 1 << 2,
    OP_COMMUTES = 1 << 3,
    OP_COMPARES = 1 << 4,
    OP_READS_FLOAT = 1 << 5,
    OP_MAKES_FLOAT = 1 << 6,
    OP_FLOAT = OP_READS_FLOAT | OP_MAKES_FLOAT,
    OP_MASKED = 1 << 7,
    OP_MEMORY = 1 << 8,
    OP_WARP = 1 << 9,
    OP_TERMINATOR = 1 << 10,
};

typedef enum {
#define OP(name, operands, flags, cost) IR_##name,
#include "ir/ops.def"
#undef OP
    IR_OP_COUNT
} IrOp;

typedef struct {
    const char *name;
    int operands;
    unsigned flags, cost;
} IrOpInfo;

extern const IrOpInfo ir_ops[IR_OP_COUNT];

enum {
    BUILTIN_WARP = 1 << 0,  /* its lanes work together, so it needs the real warp */
    BUILTIN_POLLS = 1 << 1, /* its result may change because another thread ran */
    BUILTIN_PURE = 1 << 2,  /* it writes no memory and may be dropped when unused */
    BUILTIN_TILES = 1 << 3, /* its values pass by address; see IR_TILES_COUNT */
};

typedef enum {
#define BUILTIN(name, flags) IR_BUILTIN_##name,
#include "ir/builtins.def"
#undef BUILTIN
    IR_BUILTIN_COUNT
} IrBuiltin;

/* A BUILTIN_TILES builtin's first argument is a constant request, which counts its results. It is given that and the
 * address of each other argument, and writes rows of 32-bit results back to back, where the next one can read them. */
enum { IR_TILES_COUNT = 15, IR_TILES_TRANSPOSED = 16, IR_TILES_ALIGNED = 32, IR_TILES_DEPTH_SHIFT = 8 };
enum { IR_TILES_MOST_DEPTH = 8, IR_TILES_MOST_ARGUMENTS = 32 };
typedef enum { IR_TILES_TF32, IR_TILES_F16 = 64, IR_TILES_BF16 = 128 } IrTileFormat;
enum { IR_MAX_BUILTIN_VALUES = 64, IR_MAX_ELEMENTS = 8 };

/* i32 up to IR_GRID_ID, and i64 from there. Those with three dimensions are followed by their y and z. */
typedef enum {
    IR_THREAD_ID,
    IR_BLOCK_DIM = IR_THREAD_ID + 3,
    IR_BLOCK_ID = IR_BLOCK_DIM + 3,
    IR_GRID_DIM = IR_BLOCK_ID + 3,
    IR_CLUSTER_DIM = IR_GRID_DIM + 3, /* in blocks; 1 when the launch has no clusters */
    IR_LANE_ID = IR_CLUSTER_DIM + 3,
    IR_WARP_ID,
    IR_SM_ID,
    IR_SM_COUNT,
    IR_DYNAMIC_SHARED_BYTES,
    IR_HAS_CLUSTERS,
    IR_GRID_WORKSPACE_HIGH, /* %envreg1 and %envreg2: where a cooperative launch keeps its barrier */
    IR_GRID_WORKSPACE_LOW,
    IR_THREAD_INDEX, /* the thread's place in the kernel's IrLayout */
    IR_GRID_ID,
    IR_SHARED_BASE, /* host addresses of the block's memory */
    IR_LOCAL_BASE,
    IR_PARAM_BASE,
    IR_BLOCK_AREA, /* where the shared memory of all blocks lies */
    IR_SPECIAL_COUNT
} IrSpecial;

typedef enum { IR_GENERIC, IR_GLOBAL, IR_CONST, IR_SHARED, IR_LOCAL, IR_PARAM } IrSpace;

enum {
    IR_MAX_PARAM_BYTES = 32 << 10,
    IR_MAX_SHARED_BYTES = 256 << 10,
    IR_SHARED_START = 1024,    /* as on hardware; the front end may use the bytes below as scratch */
    IR_CLUSTER_RANK_SHIFT = 24 /* a shared address plus (d << 24) is the same place, d blocks further in the cluster */
};

#ifdef LOCKSTEP_THREAD_SANITIZER /* which leaves a program too little address space */
#define IR_BLOCK_AREA_BYTES (UINT64_C(1) << 35)
#else
#define IR_BLOCK_AREA_BYTES (UINT64_C(1) << 38)
#endif

static inline IrType ir_address_type(IrSpace space) {
    return space == IR_SHARED || space == IR_LOCAL || space == IR_PARAM ? IR_I32 : IR_I64;
}

enum { IR_FLOAT_EQUAL = 1, IR_FLOAT_GREATER = 2, IR_FLOAT_LESS = 4, IR_FLOAT_UNORDERED = 8 };

typedef enum { IR_TO_NEAREST, IR_DOWN, IR_UP, IR_TOWARD_ZERO } IrRounding;

typedef enum {
    IR_ATOMIC_ADD,
    IR_ATOMIC_AND,
    IR_ATOMIC_OR,
    IR_ATOMIC_XOR,
    IR_ATOMIC_MIN_S,
    IR_ATOMIC_MIN_U,
    IR_ATOMIC_MAX_S,
    IR_ATOMIC_MAX_U,
    IR_ATOMIC_INC, /* wrapping, as in PTX */
    IR_ATOMIC_DEC,
    IR_ATOMIC_FADD, /* binary32 flushes denormals, except in shared memory */
    IR_ATOMIC_EXCHANGE,
    IR_ATOMIC_CAS, /* values: expected, replacement */
} IrAtomic;

/* Fences wider than a block; a block runs on one host thread and needs none. */
typedef enum { IR_FENCE_ACQUIRE_RELEASE, IR_FENCE_SEQUENTIAL } IrFence;

typedef enum { IR_BARRIER_SYNC, IR_BARRIER_ARRIVE, IR_BARRIER_CLUSTER_ARRIVE, IR_BARRIER_CLUSTER_WAIT } IrBarrier;

enum {
    IR_CONTRACT = 1 << 0,
    IR_VOLATILE = 1 << 1,  /* volatile, or any memory order but weak; orders are separate fences */
    IR_READ_ONLY = 1 << 2, /* nothing writes this memory while the kernel runs */
    IR_NO_WAIT = 1 << 3,   /* a warp operation of whichever lanes are there */
    IR_LOCK_FREE = 1 << 4, /* an atomic in a retry loop that never waits for another thread */
    /* Set by passes. */
    IR_SIGNED_INDEX = 1 << 5,
    IR_SOME_LANE = 1 << 6,   /* its mask is true for at least one lane of the gang */
    IR_STREAMING = 1 << 7,   /* a store that may bypass the caches */
    IR_WHOLE = 1 << 8,       /* a save of every lane, active or not */
    IR_LOOK_UP = 1 << 9,     /* a translation that also knows registered memory */
    IR_DEFERRED = 1 << 10,   /* an atomic that may take effect at any time before the launch ends */
    IR_RARE = 1 << 11,       /* a branch that is seldom true */
    IR_NEIGHBOURS = 1 << 15, /* a load whose lanes are likely to be close, however its index is computed */
};

enum { IR_MASK, IR_BASE, IR_INDEX, IR_VALUES };      /* operands of a memory operation */
enum { IR_MEMBERS = 1, IR_OFFERED, IR_SOURCE_LANE }; /* and of a warp operation */

typedef struct IrInst IrInst;
typedef struct IrBlock IrBlock;
typedef struct IrFunction IrFunction;
typedef struct IrProgram IrProgram;
typedef Vec(IrInst *) IrInstList;
typedef Vec(IrBlock *) IrBlockList;

struct IrInst {
    IrOp op : 8;
    IrType type : 8;
    IrSpace space : 8;
    IrType element : 8;
    IrAtomic kind : 8;
    uint8_t count;
    uint16_t flags;
    uint32_t id;   /* dense within the function; 0 for constants and undef, which belong to no block */
    uint32_t site; /* the front end's number for where it came from; 0 for nowhere */
    union {
        uint32_t scale; /* of a memory operation's index; 0 until its address is a host address */
        uint32_t bound; /* above every value of a special; 0 if unknown */
    };
    uint32_t arg_count;
    uint64_t imm;
    IrInst **args;
    IrBlock *block;
    IrInst *previous, *next;
    IrInst *replacement; /* pending until ir_apply_replacements */
};

struct IrBlock {
    uint32_t id; /* its index in the function's list */
    IrInst *first, *last;
    IrBlockList predecessors;
    IrBlock *successors[2];
    uint32_t successor_count;
};

struct IrFunction {
    IrProgram *program;
    const char *name;
    IrBlockList blocks; /* the entry first; it has no predecessors */
    Vec(IrType) variables;
    uint32_t inst_count;
    uint32_t frame_bytes, frame_alignment;
    uint64_t address;   /* what calls name it by: not 0, and the same in every kernel of the module */
    bool address_taken; /* an indirect call with the same signature may reach it */
    Vec(IrType) arguments, results;
};

typedef struct {
    uint32_t own, blamed;
} IrBorrowedSite;

/* A kernel and every function it can reach. */
struct IrProgram {
    Arena *arena;
    Vec(IrFunction *) functions; /* the kernel first */
    IrInst **constants;          /* open-addressed set */
    uint32_t constant_count, constant_capacity;
    uint16_t *orders; /* by site, if it was lowered for an observer; see ir/events.h */
    Vec(IrBorrowedSite) borrowed;
};

IrProgram *ir_new_program(Arena *arena);
IrFunction *ir_new_function(IrProgram *program, const char *name); /* with an empty entry block */
IrBlock *ir_new_block(IrFunction *function);
uint32_t ir_new_variable(IrFunction *function, IrType type);

static inline Arena *ir_arena(const IrFunction *function) { return function->program->arena; }
static inline IrBlock *ir_entry(const IrFunction *function) { return function->blocks.items[0]; }
static inline bool ir_has(const IrInst *inst, unsigned op_flags) { return ir_ops[inst->op].flags & op_flags; }
static inline bool ir_is_const(const IrInst *inst, uint64_t value) {
    return inst->op == IR_const && inst->imm == (value & low_bits(ir_bits(inst->type)));
}
static inline int64_t ir_signed(const IrInst *constant) { return sign_extend(constant->imm, ir_bits(constant->type)); }
unsigned ir_builtin_flags(IrBuiltin builtin);

/* Blocks added meanwhile are visited too. */
#define ir_each_block(block, function)                                                                                 \
    for (IrBlock *block = ir_entry(function); block;                                                                   \
         block = block->id + 1 < (function)->blocks.count ? (function)->blocks.items[block->id + 1] : NULL)

/* `inst` may be removed or moved meanwhile; instructions inserted right after it are not visited. */
#define ir_each_inst(inst, block)                                                                                      \
    for (IrInst *inst = (block)->first, *next_##inst; inst && (next_##inst = inst->next, true); inst = next_##inst)

#define ir_each_phi(phi, block)                                                                                        \
    for (IrInst *phi = (block)->first, *next_##phi; phi && phi->op == IR_phi && (next_##phi = phi->next, true);        \
         phi = next_##phi)

void ir_print_inst(FILE *out, const IrInst *inst);
void ir_print(FILE *out, const IrFunction *function);

/* Fails with STATUS_INTERNAL, naming `stage` and the instruction, unless the function is well formed. */
void ir_validate(IrFunction *function, const char *stage);
