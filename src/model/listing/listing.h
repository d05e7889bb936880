/* A kernel as the GPU would run it. PTX is not that: ptxas folds address arithmetic, merges shared loads, predicates
 * short branches, unrolls loops and moves loads ahead of their uses. A listing is our account of the result. It says
 * what each machine instruction costs and waits for, and nothing of what it computes. */
#pragma once

#include "model/gpu_model.h"
#include "ptx/ptx.h"

enum {
    SCHEDULERS = 4,
    SECTOR_BYTES = 32,
    LINE_BYTES = 128,
    CONSTANT_LINE_BYTES = 64,
    UNROLLED_TRIPS = 4,
    MOST_SOURCES = 4
};

typedef enum {
#define UNIT(name) UNIT_##name,
#include "model/units.def"
#undef UNIT
    UNIT_COUNT
} Unit;

typedef enum {
#define CLASS(name, letter, unit, interval, latency) CLASS_##name,
#include "model/classes.def"
#undef CLASS
    CLASS_COUNT
} OpClass;

typedef struct {
    Unit unit;
    float interval, latency;
} ClassCost;

void class_costs(const GpuTiming *t, ClassCost costs[CLASS_COUNT]);

/* Each machine instruction has a result number of its own. 0 is a result that is always ready. */
typedef struct {
    OpClass class : 8;
    uint8_t trip;   /* in an unrolled loop */
    uint16_t flops; /* for each thread */
    uint32_t result, sources[MOST_SOURCES];
    uint32_t access, line; /* of a spill, the first is its word in the frame */
} Op;

typedef Vec(Op) Ops;

typedef enum {
    ACCESS_LOAD,
    ACCESS_STORE,
    ACCESS_ATOMIC,
    ACCESS_TEXTURE,
    ACCESS_DETOUR, /* none, but a division or root that takes its slow path, of `bytes` instructions */
    ACCESS_CLOCK,  /* none, but a look at the clock in a loop */
    ACCESS_SLEEP,  /* none, but a sleep that waits for nothing else */
} AccessKind;

enum {
    ACCESS_PAST_L1 = 1 << 0,
    ACCESS_STRONG = 1 << 1,     /* another kernel or the host may be watching, or may answer */
    ACCESS_ONE_LANE = 1 << 2,   /* an atomic on one address, which the warp combines first */
    ACCESS_COUNTS = 1 << 3,     /* a shared atomic that adds 1, whose lanes may share an address for free */
    ACCESS_RETRIES = 1 << 4,    /* a shared atomic done by compare-and-swap */
    ACCESS_TILE = 1 << 5,       /* each lane names a row of a matrix tile */
    ACCESS_BACKGROUND = 1 << 6, /* cp.async: no register waits for it */
    ACCESS_READ_ONLY = 1 << 7,
    ACCESS_CONTESTS = 1 << 10, /* a compare-and-swap in a loop, which one thread wins at a time */
    ACCESS_RELEASES = 1 << 11, /* an exchange */
    ACCESS_UNIFORM = 1 << 9,   /* of one address: constants that are operands, or with ACCESS_RETRIES */
    ACCESS_FLOAT = 1 << 8,     /* an atomic addition of floats */
};

/* Accesses at constant distances from one address, which the kernel reports once for all of them. */
typedef struct {
    AccessKind kind;
    IrSpace space;
    uint32_t bytes, flags;
    uint32_t lanes; /* that take part, if active */
    uint32_t block, first_access, access_count;
    uint32_t base; /* the same for probes of the same address */
} Probe;

static inline bool probe_writes(const Probe *probe) {
    return probe->kind == ACCESS_STORE || probe->kind == ACCESS_ATOMIC;
}

/* A generic access has a tally for each of these, and any other only the first. */
typedef enum { REACHES_OWN_SPACE, REACHES_SHARED, REACHES_LOCAL, REACH_COUNT } Reach;

typedef struct {
    int64_t offset; /* from the probe's address */
    uint32_t probe, line, tally;
    uint32_t slot; /* its place among its block's accesses */
    bool adjoins;  /* it is next to the one before in its probe, within a sector */
} Access;

/* Straight-line code, with the short branches in it predicated. */
typedef struct {
    Ops ops;
    Ops unrolled; /* UNROLLED_TRIPS trips of it, if it is a loop that ptxas would unroll */
    uint32_t access_count;
    bool is_in_loop;
    bool spins;                /* a loop that only waits, for as many trips as the CPU happens to take */
    uint32_t falls_to;         /* going to any other block is a taken branch */
    uint32_t branch_line;      /* 1 + the line of the branch that ends it, or 0 */
    uint32_t spill_weights[2]; /* for loads and stores; zeros unless it seems short of registers */
} ListedBlock;

typedef struct {
    const char *file; /* NULL without line information */
    uint32_t number;
} SourceLine;

typedef struct {
    const PtxModule *module;
    const PtxKernel *kernel;
    const GpuTiming *timing;
    uint32_t registers; /* they decide the order of instructions, and so none of the events */
    uint32_t stack_bytes;
} ListingSource;

typedef struct {
    ListingSource source;
    Vec(ListedBlock) blocks;
    Vec(Probe) probes;
    Vec(Access) accesses;
    Vec(SourceLine) lines;
    Vec(PtxParam) inputs;
    uint32_t result_count, tally_count;
    uint32_t spill_slots;
    bool may_spill;
    bool has_other_effects; /* than stores that the probes see, and printing */
    bool is_predictable;    /* its counters follow from its shape and its inputs */
    bool is_affine;         /* and its blocks may come in families; see witnesses.c */
    bool loads_global;
    bool cooperates; /* through shared memory or barriers */
} Listing;

/* The first argument of each event that a listed kernel sends: what happened, and above it the block or probe. An
 * access is followed by its address; a texture fetch by its handle, its request and three coordinates. */
enum { EVENT_BLOCK, EVENT_DIVERGED, EVENT_ACCESS, EVENT_KIND_BITS = 2 };

/* The same for the code of listing_witness. Each is followed by a 64-bit value. In a family of blocks, the first kind
 * is the same in all, the second is affine in the block's index, and the third is a probe's address. */
typedef enum { WITNESS_LEVEL, WITNESS_PLANE, WITNESS_ADDRESS } Witness;

/* In words. */
typedef struct {
    uint32_t loads, stores, slots;
} Spills;

/* These all fail through the arena's boundary. `kept` gets the listing, and `scratch` all else. */
Listing *listing_make(const ListingSource *source, Arena *kept, Arena *scratch);
void listing_add_spills(Listing *listing, Spills spills, Arena *arena);

/* The kernel for the CPU, with the events of its listing. If it is predictable, it has no effect outside its block. */
IrProgram *listing_instrument(const ListingSource *source, Arena *arena);

/* The kernel's branches and addresses alone, with witnesses. The listing must be affine. */
IrProgram *listing_witness(const ListingSource *source, Arena *arena);
