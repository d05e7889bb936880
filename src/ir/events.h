/* Events: what code compiled with IR_OBSERVED tells an observer. Each is one call of the builtin `event` for a warp.
 *
 * Two shadow values travel with them. A root says which object an address was derived from. A taint says whether a
 * value is undefined, and which instruction made it so. */
#pragma once

#include "ir/ir.h"

/* Arguments after the request, and results. */
typedef enum {
    IR_EVENT_LOAD,    /* (address, root) -> a taint for each element */
    IR_EVENT_STORE,   /* (address, root, each element, and then its taints); detail: IR_STORE_* */
    IR_EVENT_ATOMIC,  /* (address, root, operand, taint, replacement) -> taint; detail: IrAtomic */
    IR_EVENT_COPY,    /* (to, its root, from, its root, i32 bytes) */
    IR_EVENT_OBSERVE, /* (address) after a strong read; detail: whether it acquires with no fence */
    IR_EVENT_FENCE,   /* detail: IR_ACQUIRES and IR_RELEASES */
    IR_EVENT_USE,     /* (taint); detail: IrUse */
    IR_EVENT_ARRIVE,  /* (number, threads) before a barrier; detail: IrBarrier, and IR_EVENT_ALIGNED */
    IR_EVENT_DEPART,  /* the same, after it; left out if it is for the whole block */
    IR_EVENT_MEET,   /* (members, taint, source lane) -> (taint, i1 waits) before a warp operation; detail: IrMeeting */
    IR_EVENT_PART,   /* -> taint, after it, for the lanes that waited */
    IR_EVENT_BYPASS, /* these lanes go round the last barrier (detail 0) or warp operation (1), to work that follows it
                      */
    IR_EVENT_IDLE,   /* a pause (detail 0), or a step towards the end of a wait, such as a look at the clock (1) */
    IR_EVENT_RUNTIME, /* detail: IrRuntime */
    IR_EVENT_COPIES,  /* (i32 groups that may stay pending) for cp.async; detail: IR_COMMITS_COPIES, IR_AWAITS_COPIES,
                         moved down by IR_COPIES_SHIFT */
} IrEvent;

typedef enum {
    IR_RUNTIME_ALLOCATE, /* (pointer, i64 bytes) after malloc */
    IR_RUNTIME_FREE,     /* (pointer) */
    IR_RUNTIME_DEFINE,   /* (pointer) that the device runtime writes a result through */
    IR_RUNTIME_LAUNCH,   /* (the buffer of a child's arguments, i64 stream) */
    IR_RUNTIME_ENTER,    /* (local address, i32 bytes) of the frame of a function that is called */
} IrRuntime;

enum { IR_STORE_HAS_TAINTS = 1, IR_STORE_IS_ASYNC = 2 };

typedef enum { IR_USE_BRANCH, IR_USE_ADDRESS, IR_USE_STORE } IrUse;
typedef enum { IR_MEETING_VOTE, IR_MEETING_SHUFFLE, IR_MEETING_SYNC } IrMeeting;
typedef enum { IR_WEAK, IR_SCOPE_BLOCK, IR_SCOPE_CLUSTER, IR_SCOPE_DEVICE } IrScope;

enum { IR_EVENT_ALIGNED = 4, IR_ACCESS_NUMBER_BITS = 14 };

/* The first argument of every event. */
typedef union {
    struct {
        uint32_t event : 4, detail : 4;
        uint32_t space : 3, element_shift : 2, last_element : 3, scope : 2;
        uint32_t number : IR_ACCESS_NUMBER_BITS; /* of the access in its kernel, modulo the width */
    };
    uint32_t bits;
} IrRequest;

/* IrProgram.orders: an IrScope, and these. */
enum {
    IR_SCOPE_MASK = 3,
    IR_ACQUIRES = 1 << 2,
    IR_RELEASES = 1 << 3,
    IR_RELAXED = 1 << 4,    /* said to be, rather than volatile or an atomic with no order named */
    IR_MBARRIER = 1 << 5,   /* its atomics release, though no fence is lowered */
    IR_ALIGNED = 1 << 6,    /* a barrier that all threads must reach at the same instruction */
    IR_MERGED = 1 << 7,     /* a store that the compiler made of those of several paths */
    IR_MATRIX = 1 << 8,     /* a load or store that the whole warp makes together */
    IR_IN_TOOLKIT = 1 << 9, /* in a device function, with no line of the user's */
    IR_COPIES_SHIFT = 10,
    IR_COMMITS_COPIES = 1 << IR_COPIES_SHIFT, /* on an empty warp_sync, whose members are the groups to leave pending */
    IR_AWAITS_COPIES = 2 << IR_COPIES_SHIFT,
    IR_ASYNC_COPY = 4 << IR_COPIES_SHIFT,
};

/* events/blame.c, for a program that has orders. The second is for an instruction that is inlined at `call`. */
unsigned ir_order_at(const IrProgram *program, uint32_t site);
void ir_blame_call(IrProgram *program, IrInst *inst, const IrInst *call);
void ir_settle_blame(IrFunction *function);

/* events/instrument.c, for a device function that has just been lowered. */
void ir_mark_frame(IrFunction *function, uint32_t site);

/* A root is 0 if unknown, or an address in a global object, or tag << 56 | bytes << 32 | start. */
enum { IR_ROOT_SHARED = 0x53, IR_ROOT_LOCAL = 0x4c, IR_ROOT_TAG_SHIFT = 56, IR_ROOT_BYTES_SHIFT = 32 };

/* A taint is 0 if defined, or site << 9 | IR_TAINT_COMPUTED | a bit for each undefined byte. */
enum { IR_TAINT_BYTES = 0xff, IR_TAINT_COMPUTED = 0x100, IR_TAINT_SITE_SHIFT = 9 };

/* A set of the places that addresses come from: the first 8-byte words of the parameters, and these. */
enum { IR_SOURCE_WORDS = 61, IR_SOURCE_VARIABLE = IR_SOURCE_WORDS, IR_SOURCE_BLOCK, IR_SOURCE_ANY };

/* For each such word, a range where weak loads through it need no event. The table follows the parameters. */
typedef struct {
    uint64_t start, bytes;
} IrQuietRange;

/* The last range only has a size: the most of a constant variable that is quiet. */
enum { IR_QUIET_CONSTANTS = IR_SOURCE_WORDS, IR_QUIET_RANGES, IR_QUIET_RANGES_AT = IR_MAX_PARAM_BYTES + 1024 };

/* This far above each byte of shared memory is its state. A load that cannot race needs no event if it is defined. */
enum { IR_SHARED_STATES_AT = 3 * IR_MAX_SHARED_BYTES, IR_STATE_DEFINED = 1 };
