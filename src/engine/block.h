/* Blocks while they run: the launch they share, the host thread they run on, and the memory they sit in. */
#pragma once

#include "engine/code.h"
#include "engine/events.h"

#include <setjmp.h>

enum { MAX_WARPS = (1 << IR_INDEX_BITS) / WARP_SIZE, BARRIER_COUNT = 16 };

/* A launch, as all its threads see it. Work is handed out by the cluster, which is one block unless asked for. */
typedef struct {
    const Launch *launch;
    KernelCode *code;
    uint32_t cluster[3], clusters_in[3], cluster_blocks;
    uint64_t cluster_count;
    uint32_t index_count; /* thread indices in a block */
    uint64_t id;
    int64_t cached_bytes; /* what each block's context starts with */
    atomic_uint_fast64_t streamable_bytes;
    bool may_defer;
    atomic_bool stopped;
    Error *error; /* belongs to whoever sets `stopped` */
    const Observer *observer;
    void *observed;
    const IrQuietRange *quiet;
} Grid;

/* Lanes of a warp that will go on in the same region, in the general schedule. */
typedef struct {
    uint32_t region, lanes;
    enum { LANES_READY, LANES_POLLING, LANES_AT_WARP, LANES_AT_BARRIER, LANES_AT_CLUSTER } state;
    uint32_t barrier;
} LaneGroup;

typedef struct {
    uint32_t alive, group_count;
    uint32_t arrived[BARRIER_COUNT], cluster_arrived, cluster_passed;
    LaneGroup groups[WARP_SIZE]; /* by region */
} Warp;

typedef struct {
    CodeContext context;
    void *observed;
    Warp *warps;
    uint32_t warp_count, warps_alive, barriers_used;
    struct {
        uint32_t warps_arrived, threads_wanted;
    } barriers[BARRIER_COUNT];
} Block;

/* Room for one cluster. Seats are kept and used again. */
typedef struct Seat {
    struct Seat *next;
    Block *blocks;
    uint32_t block_count;
    uint64_t shared, local; /* addresses in the window */
    size_t local_bytes, state_bytes;
    struct DeferredTable *deferred;
    const void *last_thread;
    void *observed;
} Seat;

/* A seat with the launch's parameters in place, or NULL if there is no memory. */
Seat *seat_take(const Grid *grid);
void seat_give_back(Seat *seat, Grid *grid); /* completes what its blocks left undone */

/* Makes it the cluster at that position in the grid. False if an observer passes over it. */
bool seat_assign(Seat *seat, const Grid *grid, const uint32_t position[3]);

/* One host thread's part in a launch. */
typedef struct Runner {
    Grid *grid;
    Seat *seats;           /* its resident clusters, oldest first */
    const Block *block;    /* the one that is running */
    uint32_t builtin_site; /* of the latest builtin or poll */
    sigjmp_buf escape;
    struct {
        uintptr_t address, instruction;
        bool happened, is_write;
    } fault;
} Runner;

/* This thread's, or NULL. */
extern _Thread_local Runner *current_runner __attribute__((tls_model("initial-exec")));

/* scheduler.c: the general schedule. */
typedef enum { CLUSTER_DONE, CLUSTER_WAITING } ClusterState;
void scheduler_start(Seat *seat);

/* If it `is_fair`, a cluster also gives way when it has come out of a wait. All blocks then leave a barrier of the grid
 * before any reaches the next, which would order what lies between the two. */
ClusterState scheduler_run(Runner *runner, Seat *seat, bool is_fair); /* until it ends, or seems to wait for others */

/* events.c: for when there is an observer. The first two return false if it has no memory. */
bool observe_grid(Grid *grid, bool has_one_thread, IrQuietRange quiet[IR_QUIET_RANGES]);
bool observe_seat(Seat *seat, const Grid *grid);
bool observe_cluster(Seat *seat, const Grid *grid, const uint32_t position[3]);

/* block_calls.c: what generated code calls. */
void block_install_calls(CodeContext *context);

/* deferred.c: atomic additions that a host thread gathers, so that threads do not fight over counters. */
typedef struct DeferredTable {
    CodeDeferred entries[CODE_DEFERRED_COUNT];
    uint16_t used[CODE_DEFERRED_COUNT];
    uint32_t used_count, used_queue_count;
    uint16_t used_queues[CODE_QUEUE_COUNT];
    CodeQueue queues[CODE_QUEUE_COUNT];
} DeferredTable;

bool deferred_is_allowed(const Launch *launch, const IrRoots *roots);
void deferred_take(CodeDeferred *entry, uint64_t key, uint64_t addend, uint32_t site);
void deferred_serve(CodeQueue *queue, uint64_t key);
void deferred_flush(DeferredTable *table);

/* fault.c */
_Noreturn void runner_fail(Runner *runner, uint32_t site, Status status, const char *cause);
void runner_report_fault(Runner *runner);
void describe_kernel(const Kernel *kernel, uint32_t site, char *text, size_t size);

/* 0 unless LOCKSTEP_SEED asks for a repeatable schedule. */
uint64_t schedule_seed(void);
