#include "base/machine.h"
#include "opencl/event.h"

#include <utlist.h>

enum { ALL_PROPERTIES = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE };

/* The first queue of a device takes its default stream, since one stream is the cheapest for `check` to follow. */
static atomic_flag default_stream_taken[MOST_DEVICES];

static void destroy_queue(void *object) {
    cl_command_queue queue = object;
    ON_DEVICE(queue->device);
    if (queue->stream) device_driver.cuStreamSynchronize(queue->stream); /* for what its kernels print */
    if (queue->stream == CU_STREAM_LEGACY)
        atomic_flag_clear(&default_stream_taken[queue->device->ordinal]);
    else if (queue->stream)
        device_driver.cuStreamDestroy(queue->stream);
    if (queue->clock_stream) device_driver.cuStreamDestroy(queue->clock_stream);
    object_release(queue->epoch);
    object_release(queue->context);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int *status) {
    REQUIRE_OR_NULL(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    REQUIRE_OR_NULL(context_index_of(context, device) >= 0, INVALID_DEVICE);
    REQUIRE_OR_NULL(properties <= ALL_PROPERTIES, INVALID_VALUE);
    cl_command_queue queue = object_new(cl_command_queue, KIND_QUEUE, destroy_queue);
    REQUIRE_OR_NULL(queue, OUT_OF_HOST_MEMORY);
    queue->context = object_retain(context);
    queue->device = device;
    queue->properties = properties;
    ON_DEVICE(device);
    CUresult result = CUDA_SUCCESS;
    if (atomic_flag_test_and_set(&default_stream_taken[device->ordinal]))
        result = device_driver.cuStreamCreate(&queue->stream, CU_STREAM_NON_BLOCKING);
    else
        queue->stream = CU_STREAM_LEGACY;
    return outcome(queue, error_from_driver(result), status);
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *list, cl_int *status) {
    bool is_empty = !list || !list[0];
    REQUIRE_OR_NULL(is_empty || (list[0] == CL_QUEUE_PROPERTIES && !list[2]), INVALID_VALUE);
    return clCreateCommandQueue(context, device, is_empty ? 0 : list[1], status);
}

COUNTED(CommandQueue, cl_command_queue, KIND_QUEUE, INVALID_COMMAND_QUEUE)

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t room, void *value,
                             size_t *size) {
    REQUIRE(object_is(queue, KIND_QUEUE), INVALID_COMMAND_QUEUE);
    Query query = {room, value, size};
    switch (name) {
    case CL_QUEUE_CONTEXT: return ANSWER(cl_context, queue->context);
    case CL_QUEUE_DEVICE: return ANSWER(cl_device_id, queue->device);
    case CL_QUEUE_REFERENCE_COUNT: return ANSWER(cl_uint, queue->object.references);
    case CL_QUEUE_PROPERTIES: return ANSWER(cl_command_queue_properties, queue->properties);
    default: return CL_INVALID_VALUE;
    }
}

/* Whatever can be submitted has been. */
cl_int clFlush(cl_command_queue queue) {
    return object_is(queue, KIND_QUEUE) ? CL_SUCCESS : FAILURE(INVALID_COMMAND_QUEUE);
}

cl_int clFinish(cl_command_queue queue) {
    TRY(clFlush(queue));
    cl_context context = queue->context;
    pthread_mutex_lock(&context->lock);
    while (queue->held_count) pthread_cond_wait(&context->changed, &context->lock);
    pthread_mutex_unlock(&context->lock);
    ON_DEVICE(queue->device);
    cl_int error = device_failure(context, device_driver.cuStreamSynchronize(queue->stream));
    run_callbacks(context);
    return error;
}

/* OpenCL 1.0's. Old programs turn profiling on with it. */
cl_int clSetCommandQueueProperty(cl_command_queue queue, cl_command_queue_properties properties, cl_bool enable,
                                 cl_command_queue_properties *old) {
    REQUIRE(object_is(queue, KIND_QUEUE), INVALID_COMMAND_QUEUE);
    REQUIRE(properties <= ALL_PROPERTIES, INVALID_VALUE);
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) TRY(clFinish(queue));
    pthread_mutex_lock(&queue->context->lock);
    if (old) *old = queue->properties;
    queue->properties = enable ? queue->properties | properties : queue->properties & ~properties;
    pthread_mutex_unlock(&queue->context->lock);
    return CL_SUCCESS;
}

/* Submitting. All of it needs the lock. */

static CUresult put_in_stream(cl_event event, const Command *command, Waits waits) {
    cl_command_queue queue = event->queue;
    ON_DEVICE(queue->device);
    CUresult result = CUDA_SUCCESS;
    for (cl_uint i = 0; !result && i < waits.count; i++)
        if (waits.list[i]->status == CL_SUBMITTED && waits.list[i]->queue != queue)
            result = device_driver.cuStreamWaitEvent(queue->stream, waits.list[i]->end, 0);
    bool timed = event->is_awaited && queue->properties & CL_QUEUE_PROFILING_ENABLE;
    if (!result && timed && command->prepare) result = command->prepare(command->data, queue->stream);
    if (!result && timed) result = profiling_start(event);
    if (!result && command->run) result = command->run(command->data, queue->stream);
    if (result || !event->is_awaited) return result;
    result = device_driver.cuEventCreate(&event->end, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
    return result ? result : device_driver.cuEventRecord(event->end, queue->stream);
}

static cl_int submit(cl_event event, const Command *command, Waits waits) {
    event->status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    for (cl_uint i = 0; i < waits.count; i++)
        if (waits.list[i]->status < 0) return CL_SUCCESS;
    cl_int error = error_from_driver(put_in_stream(event, command, waits));
    event->status = error ? error : CL_SUBMITTED;
    return error;
}

/* Holding. */

typedef struct HeldCommand {
    Command command;
    cl_uint wait_count; /* of the references, these come first, then the fence, then the command's objects */
    size_t reference_count;
    void *references[];
} HeldCommand;

static bool follows_all(cl_command_type type, Waits waits) {
    return (type == CL_COMMAND_MARKER || type == CL_COMMAND_BARRIER) && !waits.count;
}

static bool must_hold(cl_event event, Waits waits, cl_event fence, bool is_oldest) {
    bool held = (fence && event_is_held(fence)) || (follows_all(event->type, waits) && !is_oldest);
    for (cl_uint i = 0; i < waits.count; i++) held |= event_is_held(waits.list[i]);
    return held;
}

static cl_int hold(cl_event event, const Command *command, Waits waits) {
    cl_command_queue queue = event->queue;
    size_t count = waits.count + 1 + command->object_count;
    size_t data_offset = round_up(sizeof(HeldCommand) + count * sizeof(void *), sizeof(max_align_t));
    HeldCommand *held = malloc(data_offset + command->bytes);
    REQUIRE(held, OUT_OF_HOST_MEMORY);
    *held = (HeldCommand){*command, waits.count, count};
    if (command->bytes) held->command.data = memcpy((char *)held + data_offset, command->data, command->bytes);
    void **reference = held->references;
    for (cl_uint i = 0; i < waits.count; i++) *reference++ = object_retain(waits.list[i]);
    *reference++ = object_retain(queue->fence);
    for (size_t i = 0; i < command->object_count; i++) *reference++ = object_retain(command->objects[i]);
    event->command = held;
    object_retain(event);
    DL_APPEND2(event->context->held, event, previous_held, next_held);
    queue->held_count++;
    if (event->type == CL_COMMAND_BARRIER || !(queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        queue->fence = event;
    return CL_SUCCESS;
}

static bool is_oldest_in_queue(cl_event event) {
    cl_event oldest = event->context->held;
    while (oldest->queue != event->queue) oldest = oldest->next_held;
    return oldest == event;
}

/* A command waits only for older ones, so one pass is enough. */
void submit_held(cl_context context) {
    cl_event submitted = NULL, event = NULL, next = NULL;
    pthread_mutex_lock(&context->lock);
    DL_FOREACH_SAFE2(context->held, event, next, next_held) {
        HeldCommand *held = event->command;
        Waits waits = {held->wait_count, (const cl_event *)held->references, NULL};
        bool is_oldest = follows_all(event->type, waits) && is_oldest_in_queue(event);
        if (must_hold(event, waits, held->references[waits.count], is_oldest)) continue;
        submit(event, &held->command, waits);
        event->queue->held_count--;
        if (event->queue->fence == event) event->queue->fence = NULL;
        DL_DELETE2(context->held, event, previous_held, next_held);
        DL_APPEND2(submitted, event, previous_held, next_held);
    }
    pthread_cond_broadcast(&context->changed);
    pthread_mutex_unlock(&context->lock);
    DL_FOREACH_SAFE2(submitted, event, next, next_held) {
        for (size_t i = 0; i < event->command->reference_count; i++) object_release(event->command->references[i]);
        free(event->command);
        object_release(event);
    }
}

cl_int enqueue(cl_command_queue queue, const Command *command, Waits waits, bool blocking) {
    cl_context context = queue->context;
    REQUIRE(!waits.count == !waits.list, INVALID_EVENT_WAIT_LIST);
    for (cl_uint i = 0; i < waits.count; i++) {
        REQUIRE(object_is(waits.list[i], KIND_EVENT), INVALID_EVENT_WAIT_LIST);
        REQUIRE(waits.list[i]->context == context, INVALID_CONTEXT);
    }
    cl_event event = event_new(context, queue, command->type);
    REQUIRE(event, OUT_OF_HOST_MEMORY);
    event->is_awaited = blocking || waits.result;
    if (queue->properties & CL_QUEUE_PROFILING_ENABLE) event->queued_at = machine_nanoseconds();
    pthread_mutex_lock(&context->lock);
    cl_int error = (must_hold(event, waits, queue->fence, !queue->held_count) ? hold : submit)(event, command, waits);
    pthread_mutex_unlock(&context->lock);
    if (!error && blocking) error = event_wait(event);
    if (!error && waits.result)
        *waits.result = event;
    else
        object_release(event);
    return error;
}

/* Commands that only order others. */

static cl_int enqueue_nothing(cl_command_queue queue, cl_command_type type, Waits waits) {
    REQUIRE(object_is(queue, KIND_QUEUE), INVALID_COMMAND_QUEUE);
    return enqueue(queue, &(Command){.type = type}, waits, false);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *list, cl_event *event) {
    return enqueue_nothing(queue, CL_COMMAND_MARKER, (Waits){count, list, event});
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event *list, cl_event *event) {
    return enqueue_nothing(queue, CL_COMMAND_BARRIER, (Waits){count, list, event});
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event) {
    REQUIRE(event, INVALID_VALUE);
    return clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
}

cl_int clEnqueueBarrier(cl_command_queue queue) { return clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL); }

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *list) {
    REQUIRE(count && list, INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) REQUIRE(object_is(list[i], KIND_EVENT), INVALID_EVENT);
    return clEnqueueBarrierWithWaitList(queue, count, list, NULL);
}
