#include "driver/stream.h"

#include "driver/capture.h"
#include "driver/checking.h"
#include "driver/profiling.h"

#include <sched.h>
#include <utlist.h>

static void destroy_stream(void *object) {
    Stream *stream = object;
    capture_abandon(stream);
    handle_close(stream->handle);
    queue_release(stream);
}

static const HandleType stream_type = {destroy_stream};

static CUresult create_stream(Context *context, StreamKind kind, Stream **created) {
    Stream *stream = queue_new_stream(context, kind);
    if (stream) stream->handle = handle_open(&stream_type, stream, context);
    if (stream && stream->handle) return ANSWER(created, stream);
    queue_release(stream);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

/* A thread's default streams, one for each context that it has used one in. They go when the thread does. */
typedef struct OwnStream {
    Context *context;
    CUstream handle;
    struct OwnStream *next;
} OwnStream;

static pthread_key_t own_streams;

static void destroy_own_streams(void *list) {
    for (OwnStream *own = list, *next; own; own = next) {
        next = own->next;
        cuStreamDestroy_v2(own->handle);
        free(own);
    }
}

static CUresult find_own_stream(Context *context, Stream **stream) {
    static bool have_key;
    REQUIRE_OR(have_key || (have_key = !pthread_key_create(&own_streams, destroy_own_streams)), OUT_OF_MEMORY);
    OwnStream *list = pthread_getspecific(own_streams), *own;
    LL_SEARCH_SCALAR(list, own, context, context);
    if (own && (*stream = handle_find(&stream_type, own->handle))) return CUDA_SUCCESS;
    if (!own) {
        REQUIRE_OR(own = malloc(sizeof *own), OUT_OF_MEMORY);
        *own = (OwnStream){.context = context, .next = list};
        pthread_setspecific(own_streams, own);
    }
    TRY(create_stream(context, STREAM_BLOCKING, stream));
    own->handle = (*stream)->handle;
    return CUDA_SUCCESS;
}

CUresult stream_find(CUstream handle, Stream **stream) {
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        REQUIRE_OR(*stream = handle_find(&stream_type, handle), INVALID_HANDLE);
        return context_check((*stream)->context);
    }
    Context *context;
    TRY(context_current(&context));
    if (handle == CU_STREAM_PER_THREAD || (!handle && api_per_thread_stream)) return find_own_stream(context, stream);
    return ANSWER(stream, context->legacy);
}

CUresult stream_use(CUstream handle, Stream **stream) {
    TRY(stream_find(handle, stream));
    return capture_check_use(*stream);
}

#define ENTER_QUERY(name, handle)                                                                                      \
    ENTER();                                                                                                           \
    Stream *name;                                                                                                      \
    TRY(stream_find(handle, &name))

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority) {
    ENTER_CONTEXT(context);
    REQUIRE(phStream && flags <= CU_STREAM_NON_BLOCKING);
    Stream *stream;
    TRY(create_stream(context, flags ? STREAM_NON_BLOCKING : STREAM_BLOCKING, &stream));
    *phStream = stream->handle;
    if (!priority) return CUDA_SUCCESS;
    return attribute_set(&stream->attributes, CU_LAUNCH_ATTRIBUTE_PRIORITY,
                         &(CUlaunchAttributeValue){.priority = priority});
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) { return cuStreamCreateWithPriority(phStream, Flags, 0); }

CUresult cuStreamDestroy_v2(CUstream hStream) {
    ENTER();
    FIND(Stream, stream, stream_type, hStream);
    CUresult sticky = stream->context->sticky;
    destroy_stream(stream);
    return sticky;
}

CUresult cuStreamGetPriority(CUstream hStream, int *priority) {
    ENTER_QUERY(stream, hStream);
    return ANSWER(priority, attribute_get(stream->attributes, CU_LAUNCH_ATTRIBUTE_PRIORITY).priority);
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned *flags) {
    ENTER_QUERY(stream, hStream);
    return ANSWER(flags, stream->kind == STREAM_NON_BLOCKING ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT);
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId) {
    ENTER_QUERY(stream, hStream);
    return ANSWER(streamId, stream->id);
}

CUresult cuStreamGetDevice(CUstream hStream, CUdevice *device) {
    ENTER_QUERY(stream, hStream);
    return ANSWER(device, stream->context->device);
}

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx) {
    ENTER_QUERY(stream, hStream);
    if (pGreenCtx) *pGreenCtx = NULL;
    return ANSWER(pCtx, stream->context->handle);
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx) { return cuStreamGetCtx_v2(hStream, pctx, NULL); }

CUresult cuStreamGetAttribute(CUstream hStream, CUstreamAttrID attr, CUstreamAttrValue *value) {
    ENTER_QUERY(stream, hStream);
    REQUIRE(attribute_applies(attr, ATTRIBUTES_OF_STREAM));
    return ANSWER(value, attribute_get(stream->attributes, attr));
}

CUresult cuStreamSetAttribute(CUstream hStream, CUstreamAttrID attr, const CUstreamAttrValue *param) {
    ENTER_QUERY(stream, hStream);
    REQUIRE(param && attribute_applies(attr, ATTRIBUTES_OF_STREAM));
    return attribute_set(&stream->attributes, attr, param);
}

CUresult cuStreamCopyAttributes(CUstream dst, CUstream src) {
    ENTER_QUERY(to, dst);
    Stream *from;
    TRY(stream_find(src, &from));
    return attributes_copy(&to->attributes, from->attributes);
}

/* A program that polls would otherwise keep a core from the work that it is polling for. */
CUresult stream_not_ready(Context *context) {
    if (context->fault) return context_after_wait(context);
    if (checking) check_host_polls();
    driver_unlock();
    sched_yield();
    driver_lock();
    return CUDA_ERROR_NOT_READY;
}

CUresult cuStreamQuery(CUstream hStream) {
    ENTER_STREAM(stream, hStream);
    TRY(capture_forbid(stream));
    bool done = stream->kind == STREAM_LEGACY ? queue_is_clear(stream) : stream->state == STREAM_IDLE;
    if (checking && done && stream->kind == STREAM_LEGACY) checking_order(stream);
    if (checking && done) checking_seen((Mark){.stream = stream});
    if (profiling && done) profiling_waited_for(stream);
    return done ? context_after_wait(stream->context) : stream_not_ready(stream->context);
}

CUresult cuStreamSynchronize(CUstream hStream) {
    ENTER_STREAM(stream, hStream);
    TRY(capture_forbid(stream));
    if (stream->kind == STREAM_LEGACY) TRY(queue_order(stream));
    queue_wait((Mark){stream, stream->submitted, NULL});
    if (profiling) profiling_waited_for(stream);
    return context_after_wait(stream->context);
}
