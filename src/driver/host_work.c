#include "driver/host_work.h"

#include "base/journal.h"
#include "driver/allocation.h"
#include "driver/capture.h"
#include "driver/profiling.h"
#include "driver/stream.h"

API_HEADERS_BEGIN
#include "driver/checking.h"
#include "driver/extension.h"
API_HEADERS_END

/* The extension's work is taken to be brief if it touches no more than this. */
enum { BRIEF_BYTES = 16 * 1024 };

/* The program's callbacks. They never run inside the call that adds them, whose caller may hold what they need. */

typedef struct {
    CUhostFn function;
    CUstreamCallback callback;
    CUstream stream;
    void *data;
} Callback;

static CUresult run_callback(const void *data, Context *context) {
    const Callback *callback = data;
    console_flush(&context->services.console);
    if (checking) check_may_block(true);
    driver_in_callback = true;
    if (callback->function)
        callback->function(callback->data);
    else
        callback->callback(callback->stream, context->fault, callback->data);
    driver_in_callback = false;
    return CUDA_SUCCESS;
}

static bool describe_callback(const void *data, Step *step) {
    (void)data;
    step->kind = STEP_HOST_WORK;
    step->is_pending = true;
    return true;
}

/* The extension's work: this, then its data. */
typedef struct {
    size_t bytes, data_offset, touched;
    LockstepCost cost;
    LockstepHostWork work;
    LockstepAccess stray; /* one that lies outside device memory, if its size is not 0 */
    size_t access_count;
    void *addresses[]; /* and then the accesses */
} Packed;

static void check_accesses(const Packed *packed) {
    const LockstepAccess *accesses = (const LockstepAccess *)(packed->addresses + packed->access_count);
    if (packed->stray.bytes) check_library_strays(packed->stray.address, packed->stray.bytes, packed->stray.writes);
    for (size_t i = 0; !packed->stray.bytes && i < packed->access_count; i++) {
        const LockstepAccess *access = &accesses[i];
        Extent extent = {access->bytes, 1, 1};
        if (access->width < access->pitch) extent = (Extent){access->width, divide_up(access->bytes, access->pitch), 1};
        if (access->bytes)
            check_library_access((Pitched){packed->addresses[i], access->pitch, 0}, extent, access->writes,
                                 access->pitch);
    }
}

static CUresult run_packed(const void *data, Context *context) {
    const Packed *packed = data;
    if (checking) check_accesses(packed);
    if (!packed->stray.bytes) return packed->work((const char *)packed + packed->data_offset, packed->addresses);
    if (context_fail(context, CUDA_ERROR_ILLEGAL_ADDRESS))
        journal_report(JOURNAL_FAULT,
                       "a library call would %s %zu bytes at %#llx, which are not within one allocation of device "
                       "memory; check its pointers, sizes and leading dimensions",
                       packed->stray.writes ? "write" : "read", packed->stray.bytes, packed->stray.address);
    return CUDA_ERROR_ILLEGAL_ADDRESS;
}

static bool describe_packed(const void *data, Step *step) {
    const Packed *packed = data;
    profiling_describe_library(step, packed->cost.operations, (double)packed->touched, packed->cost.element_bytes);
    return false;
}

/* What a graph's host node shows as its function. */
static void call_packed(void *data) { run_packed(data, context_peek()); }

size_t host_function_data_bytes(CUDA_HOST_NODE_PARAMS_v2 function) {
    return function.fn == call_packed ? ((const Packed *)function.userData)->bytes : 0;
}

CUresult host_function_submit(Stream *stream, CUDA_HOST_NODE_PARAMS_v2 function) {
    static const WorkType function_type = {.run = run_callback, .describe = describe_callback};
    static const WorkType packed_type = {.run = run_packed, .describe = describe_packed};
    if (stream->capture)
        return capture_node(stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_HOST, .host = function}, NULL);
    if (function.fn == call_packed) {
        const Packed *packed = function.userData;
        return queue_submit(stream, &packed_type, packed, packed->bytes,
                            packed->touched <= BRIEF_BYTES ? PACE_BRIEF : PACE_QUEUED);
    }
    Callback callback = {.function = function.fn, .data = function.userData};
    return queue_submit(stream, &function_type, &callback, sizeof callback, PACE_QUEUED);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData) {
    ENTER_STREAM(stream, hStream);
    REQUIRE(fn);
    return host_function_submit(stream, (CUDA_HOST_NODE_PARAMS_v2){fn, userData});
}

CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void *userData, unsigned flags) {
    static const WorkType type = {.run = run_callback, .runs_after_fault = true, .describe = describe_callback};
    ENTER_STREAM(stream, hStream);
    REQUIRE(callback && !flags);
    TRY(capture_forbid(stream));
    Callback work = {.callback = callback, .stream = hStream, .data = userData};
    return queue_submit(stream, &type, &work, sizeof work, PACE_QUEUED);
}

static void locate_accesses(const Context *context, const LockstepAccess *accesses, size_t count, Packed *packed) {
    for (size_t i = 0; i < count; i++) {
        Span span = {0};
        if (accesses[i].bytes &&
            span_find(context, accesses[i].address, accesses[i].bytes, accesses[i].writes ? SPAN_WRITTEN : 0, &span))
            packed->stray = accesses[i];
        packed->addresses[i] = span.host;
        packed->touched += accesses[i].bytes;
    }
    if ((packed->access_count = count)) memcpy(packed->addresses + count, accesses, count * sizeof *accesses);
}

CUresult lockstepLaunchHostWork(CUstream stream, LockstepHostWork work, const void *data, size_t data_bytes,
                                const LockstepAccess *accesses, size_t access_count, LockstepCost cost) {
    ENTER_STREAM(target, stream);
    REQUIRE(work && (data || !data_bytes) && (accesses || !access_count) && MAX(data_bytes, access_count) <= INT32_MAX);
    size_t data_offset =
        round_up(sizeof(Packed) + access_count * (sizeof(void *) + sizeof *accesses), _Alignof(max_align_t));
    Packed *packed = malloc(data_offset + data_bytes);
    REQUIRE_OR(packed, OUT_OF_MEMORY);
    *packed = (Packed){.bytes = data_offset + data_bytes, .data_offset = data_offset, .cost = cost, .work = work};
    if (data_bytes) memcpy((char *)packed + data_offset, data, data_bytes);
    locate_accesses(target->context, accesses, access_count, packed);
    if (profiling && !target->capture) profiling_reach(target, accesses, access_count, sizeof *accesses, false);
    CUresult result = host_function_submit(target, (CUDA_HOST_NODE_PARAMS_v2){call_packed, packed});
    free(packed);
    return result;
}

void *lockstepHostAddress(CUdeviceptr address, size_t bytes) {
    Span span = {0};
    driver_lock();
    span_find(NULL, address, MAX(bytes, 1), 0, &span);
    driver_unlock();
    if (checking) check_define(address, bytes);
    return span.host;
}
