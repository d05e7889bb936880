/* The seam between the engine and a tool that watches it. With an observer, kernels are compiled to send the events of
 * ir/events.h, and freed addresses are not soon used again. Without one, none of this costs anything. */
#pragma once

#include "engine/builtin.h"
#include "engine/memory.h"
#include "engine/transfer.h"
#include "ir/events.h"
#include "ir/layout.h"

/* What the compiler made of a launch. */
typedef struct {
    const Launch *launch;
    IrLayout layout;
    uint32_t warp_count, cluster_blocks, local_bytes;
    uint64_t written;    /* where the addresses that it writes come from; see IR_SOURCE_WORDS */
    bool has_one_thread; /* of the host's */
} ObservedGrid;

typedef struct {
    uint64_t shared, local; /* the generic addresses of its shared memory, and of its first thread's local memory */
    uint64_t block_area;    /* see IR_BLOCK_AREA_BYTES */
    uint32_t position[3];   /* of its cluster, in the grid */
} ObservedBlock;

/* Any thread may call these, and several at once. The `void *` are the observer's own records. */
typedef struct Observer {
    /* If set, gives the kernel with events of the observer's own, which must depend on nothing but the PTX. */
    IrProgram *(*lower)(const Launch *launch, Arena *arena);
    uint32_t lowers_for; /* the fact that tells that code from other variants */

    void (*allocated)(const Allocation *allocation);
    void (*freed)(uint64_t address);
    void (*module_placed)(const Module *module);
    void (*module_unloading)(const Module *module);
    void (*transferring)(const Transfer *transfer);

    /* Returns NULL if there is no memory. `quiet` starts zeroed. */
    void *(*begin_grid)(const ObservedGrid *grid, IrQuietRange quiet[IR_QUIET_RANGES]);
    void (*end_grid)(void *grid);

    /* Room for one cluster at a time, which one thread runs. */
    void *(*open_seat)(void *grid);
    void (*close_seat)(void *seat);

    /* Called for each block of a cluster before any runs. Returns BuiltinCall.observed for the block's events, or
     * NULL to pass over a block that is in no cluster. */
    void *(*begin_block)(void *seat, uint64_t cluster, uint32_t rank, const ObservedBlock *block);
    void (*event)(const BuiltinCall *call);

    /* A cluster gives way because it polls, or is `stuck` at barriers. True ends the launch as a deadlock. */
    bool (*waiting)(void *seat, bool stuck);

    /* From the handler of a fault outside any kernel. True runs the instruction again. */
    bool (*host_fault)(uint64_t address, void *signal_context);
} Observer;

/* NULL, or set once before any memory is allocated. */
extern const Observer *observer;

/* One that watches only some launches hears of nothing else. */
static inline const Observer *observer_of(const Launch *launch) {
    return launch->observer ? launch->observer : observer;
}
