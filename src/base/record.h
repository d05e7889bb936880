/* What one process did with the GPU, for `lockstep profile` and `lockstep compare`.
 *
 * A record is two files in the run's folder. NAME.steps is a header and then steps of one size, in the order in which
 * the program asked for them. It is written through a mapping, so a step costs no system call and survives a crash.
 * NAME.notes holds what steps refer to by id, a JSON object on each line:
 *     {"kernel_id": 3, "symbol": "_Z3addPf", "grid": [1, 1, 1], "block": [32, 1, 1], ...}
 *     {"site_id": 1, "stack": [{"object": "/path", "address": 4660}, ...]}
 *     {"site_of": "_Z3addPf", "site_id": 1}, for a kernel's first launch
 *
 * A measured record says when each step ran. A modelled one says only what was asked for, and model/timeline.h finds
 * the times, so that the same steps can be played again with a change. Everything here is safe from many threads. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
#define STEP(id, name, part, place) STEP_##id,
#include "base/steps.def"
#undef STEP
    STEP_KIND_COUNT,
} StepKind;

typedef enum {
    PART_STARTUP,
    PART_ALLOCATION,
    PART_COPY_IN,
    PART_KERNELS,
    PART_COPY_OUT,
    PART_OTHER,
    PART_COUNT,
} StepPart;

typedef enum {
    RUNS_ON_SMS,
    RUNS_ON_LINK_IN,
    RUNS_ON_LINK_OUT,
    RUNS_ON_STREAM,
    RUNS_ON_HOST,
    RUNS_ON_NOWHERE
} StepPlace;

typedef struct {
    const char *name;
    StepPart part;
    StepPlace place;
} StepKindInfo;

extern const StepKindInfo step_kinds[STEP_KIND_COUNT];

enum {
    STEP_PAGEABLE = 1 << 0,   /* a copy whose host end is the program's own memory; or registering such memory */
    STEP_PINNED = 1 << 1,     /* an allocation on the host */
    STEP_UNTOUCHED = 1 << 2,  /* the copy is the first use of those pages */
    STEP_NEW_BUFFER = 1 << 3, /* no recent copy had the same host end */
    STEP_ON_DEMAND = 1 << 4,  /* a migration by page faults, rather than a prefetch */
    STEP_CHEAP = 1 << 5,      /* an allocation out of memory that the driver already has */
    STEP_BLOCKS = 1 << 6,     /* the call returns only when the work is done */
    STEP_NO_CALL = 1 << 7,    /* a graph or a kernel started it, so it costs the host nothing */
    STEP_IN_LEGACY_STREAM = 1 << 8,
    STEP_IN_BLOCKING_STREAM = 1 << 9,
    STEP_STAGED = 1 << 10,       /* a pageable copy that lockstep spread over threads */
    STEP_ASYNCHRONOUS = 1 << 11, /* it blocks only because its memory is pageable */
};

typedef struct {
    double start_us;  /* measured: since any moment that the whole record shares */
    double time_us;   /* measured: always. Modelled: of kernels, library calls and host work. */
    uint64_t bytes;   /* of a copy, a memset or an allocation */
    uint64_t digest;  /* of the data that a copy moved, or 0 */
    float host_us;    /* modelled: the program's own time since the step before */
    float cpu_us;     /* modelled: what a kernel took on this CPU; negative if unknown */
    float gpu_share;  /* modelled: the fraction of the GPU that a kernel needs */
    uint32_t stream;  /* a small number, which may be used again once the stream has gone */
    uint32_t subject; /* see steps.def */
    uint16_t flags;
    uint8_t kind : 7;
    uint8_t is_pending : 1; /* the times are yet to be written; in a finished run, the work never ended */
    uint8_t device;
} Step;

#define RECORD_MAGIC "record1"

typedef struct {
    char magic[sizeof RECORD_MAGIC];
    _Atomic uint64_t step_count;
    uint64_t opened; /* in nanoseconds, by a clock that the processes share */
    int32_t pid, rank;
    bool is_measured;
    bool is_cut_short; /* the disk filled */
    char program[222];
} RecordHeader;

typedef struct Record Record;

/* Starts this process's record in `folder`. NULL after saying why not. A child of fork must not use its parent's. */
Record *record_open(const char *folder, bool is_measured);

/* The name of a file that belongs with the record, such as NAME.data. */
void record_path(const Record *record, const char *extension, char path[PATH_MAX]);

/* Returns the step's place in the file, which stays valid and may be written later. NULL if the disk is full. */
Step *record_add(Record *record, Step step);

/* Adds a line to the notes. A note must be there before a step that refers to it stops being pending. */
void record_note(Record *record, const char *json);

/* The id of the note of the caller's stack, from 1 to RECORD_MOST_SITES; 0 if there are too many. Takes microseconds.
 */
enum { RECORD_MOST_SITES = 1024 };
uint32_t record_site(Record *record);

/* The least that a kernel's note holds. Ids count from 0, and launches that are alike share one. */
void record_note_kernel(Record *record, uint32_t id, const char *symbol, const uint32_t grid[3],
                        const uint32_t block[3]);
