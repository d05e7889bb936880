#include "driver/event.h"

#include "base/machine.h"
#include "driver/checking.h"
#include "driver/memory_operations.h"
#include "driver/profiling.h"
#include "driver/stream.h"

#include <sys/mman.h>
#include <unistd.h>

static void unmap_shared(void *shared) { munmap(shared, sizeof(SharedEvent)); }

static void destroy_event(void *object) {
    Event *event = object;
    mark_set(&event->mark, NULL);
    if (profiling) profiling_free_clock(event->clock);
    capture_point_clear(&event->captured);
    if (event->shared) queue_defer(unmap_shared, event->shared);
    if (event->shared_fd >= 0) close(event->shared_fd);
    handle_free_object(event);
}

const HandleType event_type = {destroy_event};

static bool share(Event *event) {
    if (event->shared_fd < 0) {
        event->shared_fd = memfd_create("lockstep", MFD_CLOEXEC);
        if (event->shared_fd < 0 || ftruncate(event->shared_fd, sizeof(SharedEvent))) return false;
    }
    void *mapping = mmap(NULL, sizeof(SharedEvent), PROT_READ | PROT_WRITE, MAP_SHARED, event->shared_fd, 0);
    if (mapping != MAP_FAILED) event->shared = mapping;
    return event->shared != NULL;
}

CUresult event_create(Context *context, unsigned flags, int shared_fd, CUevent *handle) {
    Event *event = handle_new_object(&event_type, sizeof *event, context);
    if (!event) {
        if (shared_fd >= 0) close(shared_fd);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    event->context = context;
    event->flags = flags;
    event->shared_fd = shared_fd;
    if (!(flags & CU_EVENT_INTERPROCESS) || share(event)) return ANSWER(handle, event->handle);
    destroy_event(event);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    ENTER_CONTEXT(context);
    REQUIRE(phEvent && Flags < 2 * CU_EVENT_INTERPROCESS);
    REQUIRE(!(Flags & CU_EVENT_INTERPROCESS) || Flags & CU_EVENT_DISABLE_TIMING);
    return event_create(context, Flags, -1, phEvent);
}

CUresult cuEventDestroy_v2(CUevent hEvent) {
    ENTER();
    FIND(Event, event, event_type, hEvent);
    CUresult sticky = event->context->sticky;
    destroy_event(event);
    return sticky;
}

/* Recording. */

typedef struct {
    CUevent event;
    uint64_t recording;
    SharedEvent *shared;
    uint64_t shared_recording;
} Recording;

static void finish_recording(const void *data) {
    const Recording *recording = data;
    Event *event = handle_find(&event_type, recording->event);
    if (event && event->recordings == recording->recording && !(event->flags & CU_EVENT_DISABLE_TIMING))
        event->nanoseconds = machine_nanoseconds();
    if (!recording->shared) return;
    for (uint64_t done = recording->shared->completed; done < recording->shared_recording;)
        if (atomic_compare_exchange_weak(&recording->shared->completed, &done, recording->shared_recording)) break;
}

CUresult event_record(Stream *stream, CUevent handle) {
    static const WorkType type = {.finish = finish_recording};
    FIND(Event, event, event_type, handle);
    if (stream->capture) return capture_point_set(&event->captured, stream);
    capture_point_clear(&event->captured);
    Recording recording = {handle, ++event->recordings, event->shared, event->shared ? ++event->shared->recorded : 0};
    TRY(queue_submit(stream, &type, &recording, sizeof recording, PACE_BRIEF));
    mark_set(&event->mark, stream);
    if (profiling && !profiling_ignores && !event->clock) event->clock = profiling_new_clock();
    if (event->clock) profiling_find_host_writes();
    if (event->clock) profiling_add_in(stream, (Step){.kind = STEP_EVENT, .subject = event->clock});
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags) {
    ENTER_STREAM(stream, hStream);
    FIND(Event, event, event_type, hEvent);
    REQUIRE_OR(event->context == stream->context, INVALID_HANDLE);
    REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL);
    if (!flags) return event_record(stream, hEvent);
    REQUIRE_OR(stream->capture, ILLEGAL_STATE);
    return capture_node(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {hEvent}},
                        NULL);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) { return cuEventRecordWithFlags(hEvent, hStream, 0); }

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent) {
    ENTER();
    Context *context;
    TRY(context_find(hCtx, &context));
    TRY(capture_forbid_in(context));
    Stream *join = queue_join(context);
    REQUIRE_OR(join, OUT_OF_MEMORY);
    CUresult result = event_record(join, hEvent);
    queue_release(join);
    return result;
}

/* Waiting. */

static bool is_pending_elsewhere(const Event *event) {
    return event->shared && event->shared->completed < event->shared->recorded;
}

static bool is_pending(const Event *event) {
    return event->shared ? is_pending_elsewhere(event) : !mark_is_reached(event->mark);
}

CUresult event_follow(Stream *stream, CUevent handle) {
    FIND(Event, event, event_type, handle);
    if (event->captured.capture_id) return capture_point_follow(stream, &event->captured);
    if (stream->capture)
        return event->recordings ? capture_spoil(stream, CUDA_ERROR_STREAM_CAPTURE_ISOLATION) : CUDA_SUCCESS;
    if (event->clock) profiling_add_in(stream, (Step){.kind = STEP_FOLLOW, .subject = event->clock});
    if (!is_pending_elsewhere(event)) return queue_follow(stream, event->mark);
    return memory_operation_await(stream, &event->shared->completed, event->shared->recorded, PACE_QUEUED);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    ENTER_STREAM(stream, hStream);
    REQUIRE(Flags <= CU_EVENT_WAIT_EXTERNAL);
    if (!Flags) return event_follow(stream, hEvent);
    REQUIRE_OR(stream->capture, ILLEGAL_STATE);
    return capture_node(stream, &(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {hEvent}},
                        NULL);
}

static CUresult check_outside_capture(Event *event) {
    TRY(context_check(event->context));
    return event->captured.capture_id ? capture_point_misuse(&event->captured) : CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent) {
    ENTER();
    FIND(Event, event, event_type, hEvent);
    TRY(check_outside_capture(event));
    if (checking && !is_pending(event)) checking_seen(event->mark);
    if (event->clock && !is_pending(event)) profiling_waited_until(event->clock);
    return is_pending(event) ? stream_not_ready(event->context) : context_after_wait(event->context);
}

CUresult cuEventSynchronize(CUevent hEvent) {
    ENTER();
    FIND(Event, event, event_type, hEvent);
    TRY(check_outside_capture(event));
    Context *context = event->context;
    if (!is_pending_elsewhere(event)) {
        uint32_t clock = event->clock;
        queue_wait(event->mark);
        if (clock) profiling_waited_until(clock);
        return context_after_wait(context);
    }
    Stream *waiting = queue_new_stream(context, STREAM_NON_BLOCKING);
    REQUIRE_OR(waiting, OUT_OF_MEMORY);
    CUresult result = memory_operation_await(waiting, &event->shared->completed, event->shared->recorded, PACE_AWAITED);
    queue_release(waiting);
    return result;
}

CUresult cuEventElapsedTime_v2(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    ENTER();
    REQUIRE(pMilliseconds);
    FIND(Event, start, event_type, hStart);
    FIND(Event, end, event_type, hEnd);
    TRY(check_outside_capture(start));
    TRY(check_outside_capture(end));
    REQUIRE_OR(start->recordings && end->recordings && start->context == end->context, INVALID_HANDLE);
    REQUIRE_OR(!((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING), INVALID_HANDLE);
    REQUIRE_OR(!is_pending(start) && !is_pending(end), NOT_READY);
    if (checking) checking_seen(end->mark);
    if (start->clock && end->clock)
        return ANSWER(pMilliseconds, (float)(profiling_elapsed_us(start->clock, end->clock) / 1e3));
    return ANSWER(pMilliseconds, (float)((double)(int64_t)(end->nanoseconds - start->nanoseconds) / MILLISECOND));
}
