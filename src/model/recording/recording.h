/* What one grid did: tallies over all its blocks, and step by step for a sample that stands for one SM's share. */
#pragma once

#include "engine/events.h"
#include "model/occupancy.h"
#include "model/recording/l2.h"
#include "model/recording/survey.h"
#include "model/recording/undo.h"

#include <pthread.h>

typedef struct {
    uint64_t warps, lanes, diverged;
} BlockTally;

typedef struct {
    uint64_t requests, lanes;
    uint64_t units;  /* sectors; in shared and constant memory, passes */
    uint64_t excess; /* passes beyond the least; for an atomic, those that waited for another lane's */
    uint64_t lines, bytes, retry_loads;
} AccessTally;

/* Kept apart, since it depends on what ran before. */
typedef struct {
    uint64_t scattered_lines; /* of requests with a pattern of their own, which jumps about */
    uint64_t fetched_sectors, fetches, dirtied_sectors, host_bytes;
    uint64_t rows;                           /* of DRAM, that its new lines lie in */
    uint64_t partial_sectors, partial_bytes; /* absent ones that it writes in part; all that such stores write */
} DramTally;

static inline bool is_scattered(const DramTally *dram, const AccessTally *tally) {
    return 2 * dram->scattered_lines > tally->lines;
}

enum { CONSTANT_LINES = (64 << 10) / CONSTANT_LINE_BYTES };

/* A warp's trace has each block's number, then a word for each of its accesses, which is 0 if no lane made it.
 * For the clock or a sleep, the word is the nanoseconds that the warp waited. */
typedef union {
    struct {
        uint32_t count : 8; /* of passes, or of lines */
        uint32_t is_shared : 1;
        uint32_t first_line : 23; /* among the block's; of a constant, the line itself */
    };
    uint32_t bits;
} TracedAccess;

typedef struct {
    uint64_t sectors : 4, is_whole : 1, is_fresh : 1, is_on_host : 1;
    uint64_t bank_passes : 6; /* of the whole request */
    uint64_t progress : PROGRESS_BITS, number : 42;
} TracedLine;

typedef struct {
    uint32_t *words;
    uint32_t count, capacity, block_at;
    uint64_t traced_ops, ops;
    uint64_t spinning_since; /* a loop that spins is traced as one trip */
} WarpTrace;

typedef struct BlockTrace {
    struct BlockTrace *next; /* straggler */
    WarpTrace *warps;
    TracedLine *lines;
    uint32_t line_count, line_capacity;
} BlockTrace;

/* In machine instructions. */
typedef struct {
    float ops, longest_warp;
} BlockWork;

/* What the profiler gives a recording, and learns from it. */
typedef struct {
    L2 *l2;
    UndoLog *undo; /* NULL if the launch writes nothing, or will not run again */
    Families families;
    atomic_bool polls, signals; /* the second: through memory that the host can see */
} Rehearsal;

typedef struct Precedent Precedent;

typedef struct {
    const Listing *listing;
    const Launch *launch;
    Rehearsal *rehearsal;
    const GpuTiming *timing;
    BlockNeeds needs;
    Residency residency;
    uint64_t block_count, blocks_per_sm; /* the second: that the busiest SM gets, in all */
    uint32_t warp_count, cluster_blocks, local_bytes;
    uint32_t first_wave;
    uint64_t wave_blocks;

    BlockTally *blocks;
    AccessTally *accesses;
    DramTally *dram;
    BlockWork *block_work;                         /* NULL for a grid so large that it evens out */
    uint64_t all_ops, longest_warp, longest_warps; /* the last is the sum of each block's */
    uint64_t arrived_lines;
    atomic_uint_fast64_t spun; /* the longest wait for the clock, in nanoseconds */
    double most_contests;      /* for any one address */
    double hottest_atomics;    /* cycles, of the busiest slice of L2 */
    double written_back_bytes;
    double filled_share; /* of the sectors written in part: DRAM must supply the rest, and takes them back at once */

    BlockTrace *traces;     /* samples, one after another */
    BlockTrace *stragglers; /* the ends of blocks that went on for far longer than any before them */
    uint32_t traced_count, sample_count;
    uint64_t most_traced_ops; /* of one warp */

    Precedent *precedents;
    atomic_size_t visit_count; /* that they have room for, roughly */

    pthread_mutex_t lock;
    struct Recorder *recorders;
} Recording;

/* NULL if there is no memory. */
Recording *recording_begin(const ObservedGrid *grid, const Listing *listing, const GpuModel *gpu, Rehearsal *rehearsal);
void recording_end(Recording *recording); /* sums what the threads gathered */
void recording_free(Recording *recording);

/* For an Observer. */
void *recording_open_seat(void *grid);
void recording_close_seat(void *opened);
void *recording_begin_block(void *seat, uint64_t cluster, uint32_t rank, const ObservedBlock *places);
void recording_event(const BuiltinCall *call);
bool recording_waiting(void *seat, bool stuck);
