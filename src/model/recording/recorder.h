/* One host thread's part of a recording. */
#pragma once

#include "model/recording/recording.h"

#include <stdlib.h>

enum { ATOMIC_BUCKET_BITS = 12, RECENT_BITS = 8, RECENT_TOUR_BITS = 9 };

typedef struct {
    uint64_t number;
    uint32_t sectors, stamp;
} RecentLine;

typedef struct {
    uint64_t key;
    uint32_t clock; /* of L2 */
} RecentTour;

/* What an access asks of L2, for one line. */
typedef struct {
    uint64_t line;
    uint32_t tally;
    float atomic_cycles; /* that it takes of the line's slice */
    uint32_t sectors : 4, reads : 1, writes : 1, is_partial : 1, progress : PROGRESS_BITS;
} Visit;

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
    const Family *family; /* of its latest block that had one */
    RecentTour recent_tours[1 << RECENT_TOUR_BITS];
    uint32_t latest_visits[1 << RECENT_BITS]; /* in the precedent that it is making */
} Recorder;

typedef struct {
    Recorder *recorder;
    ObservedBlock places;
    BlockTrace *trace; /* NULL unless it is in the sample */
    uint64_t number;
    uint32_t wave;
    uint64_t *warp_ops;
    Precedent *precedent; /* if it is setting one, for its recorder's family */
} RecordedBlock;

static inline size_t tally_bytes(const Listing *listing) {
    return listing->blocks.count * sizeof(BlockTally) +
           listing->tally_count * (sizeof(AccessTally) + sizeof(DramTally));
}

static inline uint64_t bucket_of(uint64_t place) { return scatter(place) >> (64 - ATOMIC_BUCKET_BITS); }

static inline AtomicTally *atomics_of(Recorder *recorder) {
    return recorder->atomics ? recorder->atomics : (recorder->atomics = calloc(1, sizeof *recorder->atomics));
}

/* The timed run should not pay for the first use of fresh memory, which a rehearsal that writes nothing leaves fresh.
 */
static inline void claim_page(uint64_t line) {
    enum { PAGE_LINES = 4096 / LINE_BYTES };
    atomic_uchar *byte = line % PAGE_LINES ? NULL : memory_translate(line * LINE_BYTES);
    unsigned char zero = 0;
    if (byte) atomic_compare_exchange_strong(byte, &zero, 0);
}

static inline L2Outcome visit_l2(Recorder *recorder, const Visit *visit, uint32_t wave) {
    L2Outcome outcome = l2_touch(&recorder->l2, (Line){visit->line, visit->sectors, 0}, visit->reads, visit->writes,
                                 (Moment){wave, visit->progress});
    DramTally *dram = &recorder->dram[visit->tally];
    if (outcome.fetched | outcome.dirtied) {
        dram->fetched_sectors += outcome.fetched;
        dram->fetches += outcome.fetched != 0;
        dram->dirtied_sectors += outcome.dirtied;
        dram->rows += outcome.is_new && !l2_row_is_open(recorder->l2.cache, visit->line);
    }
    if (outcome.is_new && visit->writes && recorder->listing->is_predictable) claim_page(visit->line);
    if (visit->is_partial) dram->partial_sectors += outcome.claimed;
    if (visit->atomic_cycles && atomics_of(recorder))
        recorder->atomics->cycles[bucket_of(visit->line / CHANNEL_LINES)] += visit->atomic_cycles;
    return outcome;
}

/* recording.c */
void weigh_block(const RecordedBlock *block, uint64_t ops, uint64_t longest_warp);
bool make_room(void *items, uint32_t *capacity, uint32_t wanted, size_t item_size);

/* precedent.c */
Precedent *precedents_create(Families families); /* or NULL */
bool precedent_stands_in(RecordedBlock *block);  /* false if the block must run */
void precedent_note(RecordedBlock *block, uint32_t stride, const Visit *visit);
void precedent_end(RecordedBlock *block, uint64_t ops, uint64_t longest_warp);
void precedents_settle(Recording *recording); /* adds their followers' tallies, and frees them */

/* trace.c. A trace that has reached its limit, or the end of memory, ends there. */
void trace_block(const RecordedBlock *block, uint32_t warp, uint32_t number);
void trace_straggler(RecordedBlock *block, uint64_t ops);
uint32_t *trace_slots(const RecordedBlock *block, uint32_t warp, const Probe *probe); /* or NULL */
TracedLine *trace_lines(BlockTrace *trace, uint32_t count, uint32_t *slot);           /* or NULL */

void trace_free(const BlockTrace *trace, uint32_t warp_count);

/* textures.c: the addresses that a fetch would read on a GPU. Returns the bytes at each, or 0. */
uint32_t texel_addresses(const BuiltinCall *call, Lanes *addresses);
