/* How streams run their work.
 *
 * A stream has no thread of its own. Brief work on an idle stream runs at once on the caller. Other work is queued and
 * the stream is posted to the workers; but a thread that waits for a stream takes it back and runs it itself if no
 * worker has started, so a launch and a wait cost no hand-over. A stream that waits for another holds no thread. */
#pragma once

#include "base/record.h"
#include "check/check.h"
#include "driver/context.h"
#include "engine/workers.h"

#include <stdio.h>

/* A kind of work. Its data is plain bytes that may be moved. Any function may be NULL. */
typedef struct {
    CUresult (*run)(const void *data, Context *context); /* without the lock; an error is the context's fault */
    void (*finish)(const void *data);                    /* with the lock, even if `run` was skipped */
    bool runs_after_fault;
    /* For `lockstep profile`: says what the work is, and returns whether it might wait for the host. */
    bool (*describe)(const void *data, Step *step);
} WorkType;

typedef enum {
    PACE_QUEUED,
    PACE_BRIEF,   /* it may run on the caller */
    PACE_AWAITED, /* the caller waits for it, and hears of a fault */
} Pace;

/* A point in a stream, which it keeps alive. Zero is a point already reached. */
typedef struct {
    Stream *stream;
    uint64_t count;
    CheckClock *clock; /* under `lockstep check`, if it was set by mark_set */
} Mark;

typedef struct Waiter {
    uint64_t count;
    Stream *parked; /* NULL for a thread */
    atomic_uint state;
    struct Waiter *prev, *next;
} Waiter;

typedef enum { STREAM_LEGACY, STREAM_BLOCKING, STREAM_NON_BLOCKING, STREAM_INTERNAL } StreamKind;
typedef enum { STREAM_IDLE, STREAM_POSTED, STREAM_RUNNING, STREAM_PARKED } StreamState;

struct Stream {
    CUstream handle;
    Context *context;
    StreamKind kind;
    unsigned long long id;
    CUlaunchAttributeValue *attributes; /* see driver/attributes.h */
    struct CaptureMember *capture;      /* while it is being captured */
    FILE *script;                       /* if set, work is written here rather than run */
    struct StreamOrder *order;          /* see driver/checking.h */
    uint32_t clock;                     /* see driver/profiling.h */

    /* The rest is the queue's own. */
    StreamState state;
    unsigned references;
    uint64_t submitted, completed;
    uint64_t legacy_seen, seen_by_legacy; /* counts up to which the implicit order is already in place */
    struct Work *first, *last;
    Waiter *waiters, parking;
    WorkerTask task;
    struct Stream *prev, *next; /* among those that are not idle */
};

/* NULL when out of memory. A released stream lives on until its work is done. */
Stream *queue_new_stream(Context *context, StreamKind kind);
void queue_release(Stream *stream);

/* Adds work after the stream's own, and after what the legacy stream's rules put before it. May let go of the lock. */
CUresult queue_submit(Stream *stream, const WorkType *type, const void *data, size_t bytes, Pace pace);

/* While held back, submitting keeps the lock and runs nothing. Then queue_catch_up does what the pace allows. */
void queue_hold_back(bool held);
bool queue_is_held_back(void);
CUresult queue_catch_up(Stream *stream, Pace pace);

/* Whether work submitted now would have nothing to wait for. */
bool queue_is_clear(const Stream *stream);

/* Applies the legacy stream's rules, as submitting work would. */
CUresult queue_order(Stream *stream);

/* Makes later work in the stream wait for `mark`. */
CUresult queue_follow(Stream *stream, Mark mark);

/* Moves `mark` to the end of what the stream has been given, or with NULL lets go of it. */
void mark_set(Mark *mark, Stream *stream);
static inline bool mark_is_reached(Mark mark) { return !mark.stream || mark.stream->completed >= mark.count; }

/* These wait, without the lock. NULL stands for every context. */
void queue_wait(Mark mark);
CUresult queue_drain(Context *context);

/* A new internal stream that follows all the work that a context has now. */
Stream *queue_join(Context *context);

/* Calls `action` with the lock once all present work is done: at once if there is none. It must not submit work. */
void queue_defer(void (*action)(void *object), void *object);

/* Runs what was written to a stream's `script`. Needs no lock. */
CUresult queue_run_script(const void *script, size_t bytes, Context *context);

/* Whether any of the program's streams has work. NULL stands for every context. */
bool queue_has_work(const Context *context);

/* For exit: starts no more work, and returns whether any is still running. */
bool queue_shut_down(void);
