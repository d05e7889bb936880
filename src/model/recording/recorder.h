/* One host thread's part of a recording. */
#pragma once

#include "model/recording/recording.h"

enum { ATOMIC_BUCKET_BITS = 12, RECENT_BITS = 8 };

typedef struct {
    uint64_t number;
    uint32_t sectors, stamp;
} RecentLine;

/* By a hash of the place. */
typedef struct {
    double cycles[1 << ATOMIC_BUCKET_BITS];   /* of each slice of L2 */
    double contests[1 << ATOMIC_BUCKET_BITS]; /* for each address */
} AtomicTally;

typedef struct {
    Pattern pattern;
    Allocation allocation; /* the last one that the host can see too */
} ProbeState;

typedef struct Recorder {
    struct Recorder *next;
    pthread_t thread;
    Recording *recording;
    const Listing *listing;
    uint64_t window;
    L2Visitor l2;
    UndoCursor cursor;
    BlockTally *blocks;
    AccessTally *accesses;
    DramTally *dram;
    ProbeState *probes;
    AtomicTally *atomics; /* NULL until there is one */
    uint64_t all_ops, longest_warp, longest_warps;
    uint64_t straggling; /* a warp that has done more is traced from there on */
    RecentLine recent[1 << RECENT_BITS];
} Recorder;

typedef struct {
    Recorder *recorder;
    ObservedBlock places;
    BlockTrace *trace; /* NULL unless it is in the sample */
    uint64_t number;
    uint32_t wave;
    uint64_t *warp_ops;
} RecordedBlock;

/* trace.c. A trace that has reached its limit, or the end of memory, ends there. */
void trace_block(const RecordedBlock *block, uint32_t warp, uint32_t number);
void trace_straggler(RecordedBlock *block, uint64_t ops);
uint32_t *trace_slots(const RecordedBlock *block, uint32_t warp, const Probe *probe); /* or NULL */
TracedLine *trace_lines(BlockTrace *trace, uint32_t count, uint32_t *slot);           /* or NULL */

void trace_free(const BlockTrace *trace, uint32_t warp_count);

/* textures.c: the addresses that a fetch would read on a GPU. Returns the bytes at each, or 0. */
uint32_t texel_addresses(const BuiltinCall *call, Lanes *addresses);
