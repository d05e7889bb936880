/* One SM that runs the sampled blocks, with its share of the parts that all SMs use. Times are in cycles. */
#pragma once

#include "model/simulation/simulation.h"

/* A part that does one thing at a time, in the order asked. */
typedef struct {
    double free_at, busy;
} Server;

/* Returns when it starts on the job. */
static inline double serve(Server *server, double now, double cycles) {
    double start = MAX(now, server->free_at);
    server->free_at = start + cycles;
    server->busy += cycles;
    return start;
}

typedef struct {
    const Recording *recording;
    const GpuModel *gpu;
    Scenario scenario;
    bool cold;
    const BlockTrace *blocks;
    uint32_t block_count, resident_blocks, warps_taken; /* the last: of each block */
    double sharers;                                     /* how many SMs like this one there are */
    bool leads;                                         /* no other SM has fetched shared data before it */
    double launch_interval;                             /* between its blocks */
} Workload;

enum { MERGED_LINES = 4 };

/* What each of an access's requests costs, whatever its addresses. */
typedef struct {
    double dram, dram_owed;       /* cycles; the second is left from requests that hit in L1 */
    double fetches, fetches_owed; /* the same in lines; blocks that share data share these */
    double weight, fading;        /* of the next request in those two, and from one request to the next */
    double merged_share;          /* of a store's lines */
    double kept_share;            /* of its lines, after the scenario's fix */
    double passes;                /* of an atomic */
    bool is_fixed;
} AccessCost;

typedef struct {
    uint64_t line, used;
    float arrives_at;
    uint16_t sectors, in_l2;
} L1Entry;

typedef struct {
    double fetched_at, arrives_at,
        number; /* in the second cache, in the first, and its place in the order of arrival */
} ConstantLine;

typedef struct {
    const Workload *work;
    const GpuTiming *timing;
    AccessCost *costs; /* by access */
    Server servers[UNIT_COUNT];
    ConstantLine *constants;
    double constant_count;
    L1Entry *l1;
    uint64_t l1_clock, l1_lines;
    double pages_at[256];
    double translated_at, first_atomic_at, last_store_at;
    double dram_work, dram_work_at; /* a fading sum, for its recent utilisation */
    bool followed;
    uint32_t l1_mask;
    TracedLine leaving[MERGED_LINES]; /* the latest stores, which others may still join */
    uint32_t leaving_count;
    double l2_sectors;
    double cycles_per_byte; /* at 1 GB/s, for this SM's share */
} MemoryPath;

typedef struct {
    double accepted, done; /* when the warp may go on, and when the result is there */
} Delay;

MemoryPath memory_path_create(const Workload *work, Arena *arena);
Delay memory_path_access(MemoryPath *path, uint32_t access, TracedAccess traced, const TracedLine *lines, double now);
Delay memory_path_spill(MemoryPath *path, bool stores, uint32_t warp_slot, uint32_t word, double now);
double memory_path_drained_at(const MemoryPath *path);

typedef struct {
    double cycles;
    double *starts; /* of each block */
    double stretch; /* how much longer the blocks would take if their traces were whole */
    double first_atomic_at;
    double lock_held; /* the time from a compare-and-swap to an exchange, or 0 */
    bool followed;    /* it found data in L2 that another SM had only just fetched */
} SmRun;

/* Adds busy cycles, states and stalls to `prediction`. */
SmRun sm_run(const Workload *work, Arena *arena, Prediction *prediction);
