#include "driver/queue.h"

#include "base/machine.h"
#include "driver/checking.h"
#include "driver/profiling.h"
#include "engine/host.h"

#include <utlist.h>

enum { DEEPEST_QUEUE = 8192 }; /* a host that is this far ahead of a stream waits, as it does on hardware */

enum { WAITER_SPINNING, WAITER_ASLEEP, WAITER_DONE };

typedef struct Work {
    const WorkType *type;
    union {
        struct Work *next; /* in a queue */
        size_t bytes;      /* in a script */
    };
    Step *step; /* under `lockstep profile` */
    max_align_t data[];
} Work;

static Stream *busy_streams;
static bool shut_down, held_back;

static void advance(Stream *stream);

/* Streams and marks. */

static void run_posted(WorkerTask *task);

Stream *queue_new_stream(Context *context, StreamKind kind) {
    Stream *stream = malloc(sizeof *stream);
    if (stream)
        *stream =
            (Stream){.context = context, .kind = kind, .id = driver_new_id(), .references = 1, .task.run = run_posted};
    if (stream && checking) checking_new_stream(stream);
    if (stream && profiling) profiling_new_stream(stream);
    return stream;
}

void queue_release(Stream *stream) {
    if (!stream || --stream->references) return;
    if (profiling) profiling_free_clock(stream->clock);
    free(stream->attributes);
    free(stream->order);
    free(stream);
}

static Mark end_of(Stream *stream) { return (Mark){stream, stream->submitted, NULL}; }

void mark_set(Mark *mark, Stream *stream) {
    if (stream) stream->references++;
    queue_release(mark->stream);
    free(mark->clock);
    *mark = stream ? end_of(stream) : (Mark){0};
    if (checking) checking_mark(mark);
}

static void finish_following(const void *data) { queue_release(((const Mark *)data)->stream); }
static const WorkType following = {.finish = finish_following};

static Mark followed_mark(const Work *work) {
    Mark mark = {0};
    if (work->type == &following) memcpy(&mark, work->data, sizeof mark);
    return mark;
}

static bool can_go_on(const Stream *stream) { return stream->first && mark_is_reached(followed_mark(stream->first)); }

/* Running. */

static void occupy(Stream *stream) {
    stream->state = STREAM_RUNNING;
    stream->references++;
    DL_APPEND(busy_streams, stream);
}

static void wake_waiters(Stream *stream) {
    for (Waiter *waiter = stream->waiters, *next; waiter && stream->waiters; waiter = next) {
        next = waiter->next;
        if (waiter->count > stream->completed) continue;
        DL_DELETE(stream->waiters, waiter);
        if (waiter->parked)
            advance(waiter->parked);
        else if (atomic_exchange(&waiter->state, WAITER_DONE) == WAITER_ASLEEP)
            machine_wake(&waiter->state, 1);
    }
}

static void perform(Stream *stream, const WorkType *type, const void *data, Step *step) {
    Context *context = stream->context;
    CheckWork *checked = checking && type->run ? checking_next_work(stream) : NULL;
    if (checked) check_begin(checked);
    if (type->run && !shut_down && (!context->fault || type->runs_after_fault)) {
        driver_unlock();
        uint32_t float_mode = host_enter_float_mode(false); /* this may be the program's thread */
        CUresult result = profiling ? profiling_run(stream, step, type, data) : type->run(data, context);
        host_leave_float_mode(float_mode);
        if (result) context_fail(context, result);
        driver_lock();
    }
    if (checked) check_end(checked);
    if (type->finish) type->finish(data);
    stream->completed++;
    if (stream->waiters) wake_waiters(stream);
}

static void perform_first(Stream *stream) {
    Work *work = stream->first;
    stream->first = work->next;
    perform(stream, work->type, work->data, work->step);
    free(work);
}

/* Decides what becomes of a stream that no thread is running. Keeps the lock. */
static void advance(Stream *stream) {
    stream->state = STREAM_RUNNING;
    while (can_go_on(stream) && !stream->first->type->run) perform_first(stream);
    if (can_go_on(stream)) {
        stream->state = STREAM_POSTED;
        workers_post(&stream->task);
    } else if (stream->first) {
        Mark mark = followed_mark(stream->first);
        stream->state = STREAM_PARKED;
        stream->parking = (Waiter){.count = mark.count, .parked = stream};
        DL_APPEND(mark.stream->waiters, &stream->parking);
    } else {
        stream->state = STREAM_IDLE;
        DL_DELETE(busy_streams, stream);
        queue_release(stream);
    }
}

static void drive(Stream *stream, uint64_t count) {
    stream->state = STREAM_RUNNING;
    while (stream->completed < count && can_go_on(stream)) perform_first(stream);
    advance(stream);
}

static void run_posted(WorkerTask *task) {
    driver_lock();
    drive((Stream *)((char *)task - offsetof(Stream, task)), UINT64_MAX);
    driver_unlock();
}

/* Waiting. */

static void sleep_until(Mark mark) {
    Waiter waiter = {.count = mark.count};
    DL_APPEND(mark.stream->waiters, &waiter);
    driver_unlock();
    if (!workers_spin_for_change(&waiter.state, WAITER_SPINNING))
        atomic_compare_exchange_strong(&waiter.state, &(unsigned){WAITER_SPINNING}, WAITER_ASLEEP);
    while (waiter.state != WAITER_DONE) machine_sleep(&waiter.state, WAITER_ASLEEP, 0);
    driver_lock();
}

/* The waiter runs only work that the mark depends on: anything else might be waiting for the waiter. */
static void wait_for(Mark mark) {
    if (mark_is_reached(mark)) return;
    mark.stream->references++;
    while (!mark_is_reached(mark)) {
        Mark cause = mark;
        while (cause.stream->state == STREAM_PARKED) memcpy(&cause, cause.stream->first->data, sizeof cause);
        if (cause.stream->state == STREAM_POSTED && workers_withdraw(&cause.stream->task))
            drive(cause.stream, cause.count);
        else
            sleep_until(mark);
    }
    queue_release(mark.stream);
}

void queue_wait(Mark mark) {
    if (!checking) {
        wait_for(mark);
        return;
    }
    CheckClock clock = checking_clock_at(mark);
    check_host_waits(true);
    wait_for(mark);
    check_host_waits(false);
    check_host_knows(&clock);
}

/* Submitting. */

static CUresult append(Stream *stream, const WorkType *type, const void *data, size_t bytes, Step *step) {
    Work *work = malloc(sizeof *work + bytes);
    REQUIRE_OR(work, OUT_OF_MEMORY);
    *work = (Work){.type = type, .step = step};
    memcpy(work->data, data, bytes);
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->submitted++;
    if (stream->state != STREAM_IDLE) return CUDA_SUCCESS;
    occupy(stream);
    advance(stream);
    return CUDA_SUCCESS;
}

CUresult queue_follow(Stream *stream, Mark mark) {
    if (checking && !stream->script) checking_follow(stream, mark);
    if (mark_is_reached(mark) || mark.stream == stream) return CUDA_SUCCESS;
    TRY(append(stream, &following, &mark, sizeof mark, NULL));
    mark.stream->references++;
    return CUDA_SUCCESS;
}

static bool is_ordered_with_legacy(const Stream *stream, const Context *context) {
    return stream->kind == STREAM_BLOCKING && stream->context == context;
}

static CUresult follow_once(Stream *stream, Stream *other, uint64_t *seen) {
    if (!other || *seen == other->submitted) return CUDA_SUCCESS;
    TRY(queue_follow(stream, end_of(other)));
    *seen = other->submitted;
    return CUDA_SUCCESS;
}

CUresult queue_order(Stream *stream) {
    if (checking) checking_order(stream);
    if (stream->kind == STREAM_BLOCKING) return follow_once(stream, stream->context->legacy, &stream->legacy_seen);
    if (stream->kind != STREAM_LEGACY) return CUDA_SUCCESS;
    for (Stream *other = busy_streams; other; other = other->next)
        if (is_ordered_with_legacy(other, stream->context)) TRY(follow_once(stream, other, &other->seen_by_legacy));
    return CUDA_SUCCESS;
}

bool queue_is_clear(const Stream *stream) {
    for (const Stream *other = busy_streams; other; other = other->next) {
        if (other == stream) return false;
        if (stream->kind == STREAM_LEGACY && is_ordered_with_legacy(other, stream->context)) return false;
        if (other->kind == STREAM_LEGACY && is_ordered_with_legacy(stream, other->context)) return false;
    }
    return true;
}

static CUresult write_to_script(FILE *script, const WorkType *type, const void *data, size_t bytes) {
    static const max_align_t padding;
    Work header = {.type = type, .bytes = round_up(bytes, sizeof padding)};
    fwrite(&header, 1, sizeof header, script);
    fwrite(data, 1, bytes, script);
    fwrite(&padding, 1, header.bytes - bytes, script);
    return ferror(script) ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult queue_run_script(const void *script, size_t bytes, Context *context) {
    for (size_t at = 0; at < bytes && !context->cancel;) {
        const Work *work = (const Work *)((const char *)script + at);
        TRY(profiling ? profiling_run_nested(work->type, work->data) : work->type->run(work->data, context));
        at += sizeof *work + work->bytes;
    }
    return CUDA_SUCCESS;
}

void queue_hold_back(bool held) { held_back = held; }
bool queue_is_held_back(void) { return held_back; }

CUresult queue_catch_up(Stream *stream, Pace pace) {
    if (pace == PACE_AWAITED) {
        Context *context = stream->context;
        queue_wait(end_of(stream));
        return context_after_wait(context);
    }
    if (stream->submitted - stream->completed > DEEPEST_QUEUE)
        wait_for((Mark){stream, stream->submitted - DEEPEST_QUEUE / 2, NULL});
    if (checking) checking_settle(stream);
    if (profiling) profiling_settle(stream);
    return CUDA_SUCCESS;
}

CUresult queue_submit(Stream *stream, const WorkType *type, const void *data, size_t bytes, Pace pace) {
    if (stream->script) return write_to_script(stream->script, type, data, bytes);
    TRY(queue_order(stream));
    if (checking && type->run) checking_submit(stream);
    Step *step = profiling && type->run ? profiling_submit(stream, type, data, &pace) : NULL;
    if (held_back || !type->run) return append(stream, type, data, bytes, step);
    if (stream->state != STREAM_IDLE || pace == PACE_QUEUED || (checking && pace == PACE_AWAITED)) {
        TRY(append(stream, type, data, bytes, step));
        return queue_catch_up(stream, pace);
    }
    Context *context = stream->context;
    occupy(stream);
    stream->submitted++;
    perform(stream, type, data, step);
    advance(stream);
    return pace == PACE_AWAITED ? context_after_wait(context) : CUDA_SUCCESS;
}

/* Whole contexts. */

Stream *queue_join(Context *context) {
    static Context nowhere;
    Stream *join = queue_new_stream(context ? context : &nowhere, STREAM_INTERNAL);
    if (join && checking) checking_join(join, context);
    for (Stream *other = busy_streams; join && other; other = other->next) {
        if (other->kind == STREAM_INTERNAL || (context && other->context != context)) continue;
        if (queue_follow(join, end_of(other))) {
            queue_release(join);
            return NULL;
        }
    }
    return join;
}

static CUresult drain(Context *context) {
    if (!busy_streams && !checking) return CUDA_SUCCESS;
    if (!checking && !busy_streams->next && busy_streams->context == context) {
        queue_wait(end_of(busy_streams));
        return CUDA_SUCCESS;
    }
    Stream *join = queue_join(context);
    REQUIRE_OR(join, OUT_OF_MEMORY);
    queue_wait(end_of(join));
    queue_release(join); // NOLINT(clang-analyzer-unix.Malloc): it cannot count references
    return CUDA_SUCCESS;
}

CUresult queue_drain(Context *context) {
    TRY(drain(context));
    if (profiling) profiling_drained(context);
    return CUDA_SUCCESS;
}

typedef struct {
    void (*action)(void *object);
    void *object;
} Deferred;

static void finish_deferred(const void *data) {
    const Deferred *deferred = data;
    deferred->action(deferred->object); // NOLINT(clang-analyzer-core.CallAndMessage): it loses what memcpy wrote
}

/* Out of memory, the action is dropped: a leak is safer than freeing what may be in use. */
void queue_defer(void (*action)(void *object), void *object) {
    static const WorkType type = {.finish = finish_deferred};
    if (!busy_streams) {
        action(object);
        return;
    }
    Stream *join = queue_join(NULL);
    if (join) append(join, &type, &(Deferred){action, object}, sizeof(Deferred), NULL);
    queue_release(join);
}

bool queue_has_work(const Context *context) {
    for (const Stream *stream = busy_streams; stream; stream = stream->next)
        if (stream->kind != STREAM_INTERNAL && (!context || stream->context == context)) return true;
    return false;
}

/* Exit. */

bool queue_shut_down(void) {
    shut_down = true;
    for (const Stream *stream = busy_streams; stream; stream = stream->next)
        if (stream->state == STREAM_RUNNING) return true;
    return false;
}
