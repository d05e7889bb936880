/* A kernel prepared for one kind of launch, and the pipeline that makes it.
 *
 * The kernel is cut into regions wherever threads may have to wait for others. A region is a function of a whole gang
 * (layout.h): its branches are uniform, and masks say which lanes act. Values pass between regions in slots. */
#pragma once

#include "ir/shape.h"
#include "ir/texture.h"

typedef enum {
#define PASS(name) IR_PASS_##name,
#include "ir/optional.def"
#undef PASS
    IR_PASS_COUNT
} IrPass;

/* The parameter at `offset` is the handle of such a texture or surface, with one level and under 2^31 texels. */
typedef struct {
    uint16_t offset;
    IrTextureMode mode;
    uint8_t unused;
} IrBinding;

enum { IR_MAX_BINDINGS = 8 };

/* The IrImage of each binding follows the room for the kernel's own parameters. */
static inline uint32_t ir_bound_image_offset(uint32_t binding) {
    return IR_MAX_PARAM_BYTES + binding * (uint32_t)sizeof(IrImage);
}

/* All that compiled code may assume about a launch and the host. No padding, so that it can be hashed. */
typedef struct {
    uint32_t block[3];     /* {0, 0, 0} for any shape, {0, 1, 1} for any of one dimension */
    uint32_t vector_bytes; /* of the host */
    uint32_t stack_bytes;
    uint32_t disabled; /* a bit for each IrPass */
    uint32_t facts;
    uint32_t binding_count;
    IrBinding bindings[IR_MAX_BINDINGS];
} IrVariant;

enum {
    IR_SMALL_GRID = 1 << 0,    /* gridDim.x * blockDim.x is below 2^31 */
    IR_SMALL_OBJECTS = 1 << 1, /* all that the kernel touches is in the window, in objects below 4 GiB */
    IR_OBSERVED = 1 << 2,      /* it sends the events of ir/events.h */
    IR_TINY_BLOCKS = 1 << 3,   /* in long rows, of 1, 2, 4 or 8 threads, and in no clusters */
    IR_PROBED = 1 << 4,        /* it came with events of an observer's own */
    IR_SURVEYED = 1 << 5,      /* the same, of a second such observer */
    IR_WATCHED = IR_OBSERVED | IR_PROBED | IR_SURVEYED,
    IR_BYTE_VECTORS = 1 << 6, /* the host's vector unit also permutes bytes and counts bits */
};

enum { IR_MERGED_THREADS = 64 };

/* What the lanes waiting at a region's start wait for. */
typedef enum {
    IR_GATE_OPEN,
    IR_GATE_POLL,    /* nothing, but they have gone round a loop that waits for others */
    IR_GATE_WARP,    /* their members, at any such gate */
    IR_GATE_BLOCK,   /* barrier 0, for every thread: the usual case, which needs no request */
    IR_GATE_BARRIER, /* followed by one for each other IrBarrier */
} IrGate;

/* Slots that the general schedule's scheduler reads or writes. */
enum {
    IR_SLOT_RUNNING,      /* i32: a bit for each lane that is to run */
    IR_SLOT_PARTICIPANTS, /* i32: the lanes let through a warp gate together */
    IR_SLOT_REQUEST,      /* each lane's members, or its barrier's number */
    IR_SLOT_OFFERED,      /* each lane's value for a warp operation, or its barrier's thread count */
    IR_SLOT_EXCHANGED,    /* the offers as they were when the gate opened */
    IR_SCHEDULER_SLOTS
};

typedef struct {
    IrFunction *code;
    const IrShapes *shapes;
    IrGate gate;
    uint32_t site;
} IrRegion;

enum { IR_MOST_ROOTS = 16, IR_ROOT_IS_SYMBOL = 1 << 30 };
#define IR_ANY_ROOT UINT32_MAX

/* Additions may be deferred only in a launch where no root among `counters` shares an object with one among `others`.
 */
typedef struct {
    uint32_t count, counters, others;
    uint32_t names[IR_MOST_ROOTS]; /* a parameter's offset, or a variable's number with IR_ROOT_IS_SYMBOL */
} IrRoots;

typedef struct IrKernel {
    IrVariant variant;
    IrLayout layout;
    bool general;           /* warps are scheduled one by one; otherwise each region runs for the whole block in turn */
    uint32_t local_bytes;   /* for each thread index */
    bool loads_pointers;    /* some global address is not an offset from a parameter or a variable */
    IrRoots *roots;         /* shared with the fallback */
    uint32_t brief_cost;    /* of a gang, in issue slots; 0 if it has a loop */
    uint64_t written;       /* under IR_OBSERVED: where the addresses that it writes come from */
    uint32_t merged_blocks; /* how many of the launch's blocks, along x, make one of these; or 0 */
    bool is_fallback;
    bool blocks_inner; /* a gang goes through a row of blocks before the next gang starts */
    const struct IrKernel
        *fallback; /* for the gangs that speculation does not hold for; it has one region, as this has */
    Vec(IrRegion) regions;
    Vec(IrSlot) slots;
    Vec(const IrShapes *) outlined; /* functions of one thread */
} IrKernel;

static inline bool ir_pass_enabled(const IrKernel *kernel, IrPass pass) {
    return !(kernel->variant.disabled >> pass & 1);
}

typedef struct {
    bool validate;    /* after every pass */
    const char *dump; /* print the IR to `log` after the pass of this name, or "all" */
    FILE *log;
} IrDebug;

/* Leaves the kernel as the program's only function, in SSA form and with natural loops. Doing it again is harmless. */
IrFunction *ir_flatten_program(IrProgram *program, uint32_t stack_bytes, const IrDebug *debug);

/* Consumes the program. Fails through its arena's boundary. */
IrKernel *ir_prepare_kernel(IrProgram *program, const IrVariant *variant, const IrDebug *debug);

/* IrVariant.disabled for a setting such as "none" or "-unroll,-shape". False if it names no such pass. */
bool ir_parse_passes(const char *setting, uint32_t *disabled);
