#include "driver/context.h"

#include "driver/capture.h"
#include "driver/checking.h"
#include "driver/pool.h"
#include "driver/profiling.h"
#include "driver/stream.h"
#include "engine/memory.h"

#include <utlist.h>

enum { CONTEXT_API_VERSION = 3020 };

static const HandleType context_type;
static Context *primaries[MOST_DEVICES];

/* Each thread's stack of contexts: the top, and those that were pushed down. */
typedef struct Pushed {
    Context *context;
    struct Pushed *next;
} Pushed;

static _Thread_local Context *current;
static _Thread_local Pushed *pushed;

Context *context_peek(void) { return current; }

CUresult context_check(const Context *context) {
    REQUIRE_OR(context, INVALID_CONTEXT);
    REQUIRE_OR(context->alive, CONTEXT_IS_DESTROYED);
    return context->sticky;
}

CUresult context_current(Context **context) { return context_check(*context = current); }

static Context *named_or_current(CUcontext handle) { return handle ? handle_find(&context_type, handle) : current; }

CUresult context_find(CUcontext handle, Context **context) {
    return context_check(*context = named_or_current(handle));
}

bool context_fail(Context *context, CUresult fault) {
    if (checking) checking_note_fault();
    bool first = atomic_compare_exchange_strong(&context->fault, &(CUresult){CUDA_SUCCESS}, fault);
    context->cancel = true;
    return first;
}

void context_fail_all(CUresult fault) {
    uint32_t cursor = 0;
    for (Context *context; (context = handle_next(&context_type, &cursor));) context_fail(context, fault);
}

CUresult context_after_wait(Context *context) {
    driver_note_wait();
    if (profiling && !queue_has_work(NULL)) profiling_host_has_memory();
    console_flush(&context->services.console);
    pool_trim_all();
    CUresult fault = context->fault;
    if (fault != CUDA_ERROR_NOT_SUPPORTED) return context->sticky = fault;
    /* The program did nothing wrong, so it may go on once the work that was dropped has gone. */
    if (!queue_has_work(context)) {
        context->cancel = false;
        context->fault = CUDA_SUCCESS;
    }
    return fault;
}

CUresult context_wait_for_users(Context *context) {
    TRY(queue_drain(context->lends ? NULL : context));
    return context_after_wait(context);
}

/* Life. */

static Context *new_context(CUdevice device) {
    Context *context = handle_new_object(&context_type, sizeof *context, NULL);
    if (!context) return NULL;
    context->device = device;
    context->services = (Services){.device = device,
                                   .device_count = setup.device_count,
                                   .attributes = setup.gpu.attributes,
                                   .limits = context->limits};
    return context;
}

static CUresult activate(Context *context) {
    static const size_t default_limits[CU_LIMIT_MAX] = {
        [CU_LIMIT_STACK_SIZE] = 1024,
        [CU_LIMIT_PRINTF_FIFO_SIZE] = 8650752,
        [CU_LIMIT_MALLOC_HEAP_SIZE] = 8 << 20,
        [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
        [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64,
    };
    context->legacy = queue_new_stream(context, STREAM_LEGACY);
    REQUIRE_OR(context->legacy, OUT_OF_MEMORY);
    memcpy(context->limits, default_limits, sizeof default_limits);
    context->services.console.limit = context->limits[CU_LIMIT_PRINTF_FIFO_SIZE];
    context->services.heap.bytes = context->limits[CU_LIMIT_MALLOC_HEAP_SIZE];
    context->id = driver_new_id();
    context->fault = context->sticky = CUDA_SUCCESS;
    context->cancel = false;
    context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
    context->peers = 0;
    context->alive = true;
    return CUDA_SUCCESS;
}

/* Work that is under way finishes first; no more can be added meanwhile. */
static CUresult deactivate(Context *context) {
    if (!context->alive) return CUDA_SUCCESS;
    context->alive = false;
    CUresult drained = queue_drain(context->lends ? NULL : context);
    if (context->alive) return drained; /* another thread has retained it */
    context->alive = drained != CUDA_SUCCESS;
    TRY(drained);
    context_after_wait(context);
    if (checking) check_owner_ends(context);
    handle_destroy_owned(context);
    memory_free_owned(context);
    console_destroy(&context->services.console);
    kernel_heap_destroy(&context->services.heap);
    queue_release(context->legacy);
    context->legacy = NULL;
    uint32_t cursor = 0;
    for (Context *other; (other = handle_next(&context_type, &cursor));) other->peers &= ~(1U << context->device);
    return CUDA_SUCCESS;
}

static CUresult check_flags(unsigned flags) {
    unsigned schedule = flags & CU_CTX_SCHED_MASK;
    REQUIRE(!(flags & ~(unsigned)CU_CTX_FLAGS_MASK) && (!schedule || is_power_of_two(schedule)));
    return CUDA_SUCCESS;
}

static CUresult push(Context *context) {
    if (current) {
        Pushed *entry = malloc(sizeof *entry);
        REQUIRE_OR(entry, OUT_OF_MEMORY);
        entry->context = current;
        LL_PREPEND(pushed, entry);
    }
    current = context;
    return CUDA_SUCCESS;
}

static void pop(void) {
    Pushed *entry = pushed;
    current = entry ? entry->context : NULL;
    if (entry) pushed = entry->next;
    free(entry);
}

CUresult cuCtxCreate_v4(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags, CUdevice dev) {
    ENTER();
    REQUIRE(pctx);
    TRY(device_check(dev));
    TRY(check_flags(flags));
    REQUIRE_OR(!ctxCreateParams || ctxCreateParams->numExecAffinityParams <= 0, UNSUPPORTED_EXEC_AFFINITY);
    if (ctxCreateParams && ctxCreateParams->cigParams) return driver_lacks("cuCtxCreate in graphics mode");
    Context *context = new_context(dev);
    REQUIRE_OR(context, OUT_OF_MEMORY);
    context->flags = flags;
    context->references = 1;
    TRY(activate(context));
    *pctx = context->handle;
    return push(context);
}

CUresult cuCtxCreate_v3(CUcontext *pctx, CUexecAffinityParam *paramsArray, int numParams, unsigned flags,
                        CUdevice dev) {
    return cuCtxCreate_v4(pctx, &(CUctxCreateParams){paramsArray, numParams, NULL}, flags, dev);
}

CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned flags, CUdevice dev) {
    return cuCtxCreate_v4(pctx, NULL, flags, dev);
}

static CUresult destroy(CUcontext handle, bool only_when_unused) {
    REQUIRE(handle);
    FIND_OR(Context, context, context_type, handle, INVALID_CONTEXT);
    REQUIRE_OR(!context->primary, INVALID_CONTEXT);
    REQUIRE_OR(context->alive, CONTEXT_IS_DESTROYED);
    if (only_when_unused && --context->references) return CUDA_SUCCESS;
    if (current == context) pop();
    return deactivate(context);
}

CUresult cuCtxDestroy_v2(CUcontext ctx) {
    ENTER();
    return destroy(ctx, false);
}

CUresult cuCtxAttach(CUcontext *pctx, unsigned flags) {
    ENTER_CONTEXT(context);
    REQUIRE(pctx && !flags);
    if (!context->primary) context->references++;
    return ANSWER(pctx, context->handle);
}

CUresult cuCtxDetach(CUcontext ctx) {
    ENTER();
    return destroy(ctx, true);
}

/* Primary contexts. */

static CUresult find_primary(CUdevice device, Context **context) {
    TRY(device_check(device));
    if (!primaries[device]) primaries[device] = new_context(device);
    REQUIRE_OR(*context = primaries[device], OUT_OF_MEMORY);
    (*context)->primary = true;
    return CUDA_SUCCESS;
}

#define ENTER_PRIMARY(name, device)                                                                                    \
    ENTER();                                                                                                           \
    Context *name;                                                                                                     \
    TRY(find_primary(device, &name))

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    ENTER_PRIMARY(context, dev);
    REQUIRE(pctx);
    if (context->legacy)
        context->alive = true;
    else
        TRY(activate(context));
    context->references++;
    return ANSWER(pctx, context->handle);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice dev) {
    ENTER_PRIMARY(context, dev);
    REQUIRE_OR(context->references, INVALID_CONTEXT);
    return --context->references ? CUDA_SUCCESS : deactivate(context);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice dev) {
    ENTER_PRIMARY(context, dev);
    context->flags = 0;
    return deactivate(context);
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice dev, unsigned flags) {
    ENTER_PRIMARY(context, dev);
    TRY(check_flags(flags));
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active) {
    ENTER_PRIMARY(context, dev);
    TRY(ANSWER(flags, context->flags));
    return ANSWER(active, context->alive);
}

/* The current context. */

CUresult cuCtxPushCurrent_v2(CUcontext ctx) {
    ENTER();
    REQUIRE(ctx);
    FIND_OR(Context, context, context_type, ctx, INVALID_CONTEXT);
    return push(context);
}

CUresult cuCtxPopCurrent_v2(CUcontext *pctx) {
    ENTER();
    REQUIRE_OR(current, INVALID_CONTEXT);
    if (pctx) *pctx = current->handle;
    pop();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
    ENTER();
    if (!ctx) {
        pop();
        return CUDA_SUCCESS;
    }
    FIND_OR(Context, context, context_type, ctx, INVALID_CONTEXT);
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx) {
    if (current) return ANSWER(pctx, current->handle);
    ENTER();
    return ANSWER(pctx, NULL);
}

/* Queries, which a fault does not stop. */

#define ENTER_QUERY(name, handle)                                                                                      \
    ENTER();                                                                                                           \
    const Context *name = named_or_current(handle);                                                                    \
    REQUIRE_OR(name, INVALID_CONTEXT);                                                                                 \
    REQUIRE_OR(name->alive, CONTEXT_IS_DESTROYED)

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx) {
    ENTER_QUERY(context, ctx);
    return ANSWER(device, context->device);
}

CUresult cuCtxGetDevice(CUdevice *device) { return cuCtxGetDevice_v2(device, NULL); }

/* The runtime asks about the current context at every call, so that takes no lock. */
CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId) {
    if (!ctx && current && current->alive) return ANSWER(ctxId, current->id);
    ENTER_QUERY(context, ctx);
    return ANSWER(ctxId, context->id);
}

CUresult cuCtxGetApiVersion(CUcontext ctx, unsigned *version) {
    ENTER_QUERY(context, ctx);
    return ANSWER(version, CONTEXT_API_VERSION);
}

CUresult cuCtxGetFlags(unsigned *flags) {
    ENTER_QUERY(context, NULL);
    return ANSWER(flags, context->flags);
}

CUresult cuCtxSetFlags(unsigned flags) {
    ENTER_CONTEXT(context);
    TRY(check_flags(flags));
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize_v2(CUcontext ctx) {
    ENTER();
    Context *context;
    TRY(context_find(ctx, &context));
    TRY(capture_forbid_in(context));
    TRY(queue_drain(context));
    return context_after_wait(context);
}

CUresult cuCtxSynchronize(void) { return cuCtxSynchronize_v2(NULL); }

/* Peers. All devices share one memory, so access is only noted. */

static CUresult set_peer_access(CUcontext handle, bool enabled) {
    ENTER_CONTEXT(context);
    Context *peer;
    REQUIRE_OR(handle, INVALID_CONTEXT);
    TRY(context_find(handle, &peer));
    uint32_t bit = 1U << peer->device;
    if (enabled) {
        REQUIRE_OR(peer->device != context->device, PEER_ACCESS_UNSUPPORTED);
        REQUIRE_OR(!(context->peers & bit), PEER_ACCESS_ALREADY_ENABLED);
        peer->lends = true;
    } else {
        REQUIRE_OR(context->peers & bit, PEER_ACCESS_NOT_ENABLED);
    }
    context->peers ^= bit;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags) {
    REQUIRE(!Flags);
    return set_peer_access(peerContext, true);
}

CUresult cuCtxDisablePeerAccess(CUcontext peerContext) { return set_peer_access(peerContext, false); }
