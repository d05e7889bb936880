/* The times of commands, on the host's monotonic clock. The driver gives only the time between two events, as a float,
 * so each command is measured from an epoch: a recent event whose time on the host is known. */
#include "base/machine.h"
#include "opencl/event.h"

enum { EPOCH_LIFE = SECOND / 4 };

typedef struct Epoch {
    Object object;
    CUevent event;
    uint64_t time;
} Epoch;

static void destroy_epoch(void *object) {
    Epoch *epoch = object;
    if (epoch->event) device_driver.cuEventDestroy(epoch->event);
}

static CUresult record_new(CUevent *event, CUstream stream) {
    CUresult result = device_driver.cuEventCreate(event, CU_EVENT_DEFAULT);
    return result ? result : device_driver.cuEventRecord(*event, stream);
}

static CUresult renew_epoch(cl_command_queue queue) {
    Epoch *epoch = object_new(Epoch *, KIND_EPOCH, destroy_epoch);
    CUresult result = epoch ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    if (!result && !queue->clock_stream)
        result = device_driver.cuStreamCreate(&queue->clock_stream, CU_STREAM_NON_BLOCKING);
    if (!result) result = record_new(&epoch->event, queue->clock_stream);
    if (!result) result = device_driver.cuEventSynchronize(epoch->event);
    object_release(result ? epoch : queue->epoch);
    if (result) return result;
    epoch->time = machine_nanoseconds();
    queue->epoch = epoch;
    return CUDA_SUCCESS;
}

CUresult profiling_start(cl_event event) {
    cl_command_queue queue = event->queue;
    event->submitted_at = machine_nanoseconds();
    CUresult result =
        queue->epoch && event->submitted_at < queue->epoch->time + EPOCH_LIFE ? CUDA_SUCCESS : renew_epoch(queue);
    if (result) return result;
    event->epoch = object_retain(queue->epoch);
    return record_new(&event->start, queue->stream);
}

static cl_ulong driver_time(cl_event event, CUevent mark) {
    float milliseconds = 0;
    device_driver.cuEventElapsedTime(&milliseconds, event->epoch->event, mark);
    return event->epoch->time + (cl_ulong)((double)MAX(milliseconds, 0) * MILLISECOND);
}

/* Under `profile` the driver's clock is the predicted GPU's. If it lags, the command is moved and keeps its length. */
static cl_ulong time_of(cl_event event, CUevent mark) {
    cl_ulong start = driver_time(event, event->start);
    return driver_time(event, mark) + MAX(event->submitted_at, start) - start;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size) {
    cl_int status = CL_QUEUED;
    TRY(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    REQUIRE(status == CL_COMPLETE && event->epoch, PROFILING_INFO_NOT_AVAILABLE, "%s",
            event->epoch ? "the command has not ended; wait for it" : "the queue needs CL_QUEUE_PROFILING_ENABLE");
    Query query = {room, value, size};
    switch (name) {
    case CL_PROFILING_COMMAND_QUEUED: return ANSWER(cl_ulong, event->queued_at);
    case CL_PROFILING_COMMAND_SUBMIT: return ANSWER(cl_ulong, event->submitted_at);
    case CL_PROFILING_COMMAND_START: return ANSWER(cl_ulong, time_of(event, event->start));
    case CL_PROFILING_COMMAND_END: return ANSWER(cl_ulong, time_of(event, event->end));
    default: return CL_INVALID_VALUE;
    }
}
