/* A context's limits and preferences. */
#include "driver/context.h"
#include "driver/stream.h"
#include "engine/memory.h"

enum { MOST_STACK_BYTES = 512 * 1024 };

static CUresult check_limit(CUlimit limit) {
    REQUIRE((unsigned)limit < CU_LIMIT_MAX);
    /* Kernels can no longer wait for their children, so there is no depth to limit. */
    REQUIRE_OR(limit != CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH && limit <= CU_LIMIT_PERSISTING_L2_CACHE_SIZE,
               UNSUPPORTED_LIMIT);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    ENTER_CONTEXT(context);
    TRY(check_limit(limit));
    switch (limit) {
    case CU_LIMIT_STACK_SIZE:
        REQUIRE(value <= MOST_STACK_BYTES);
        value = round_up(value, 16);
        break;
    case CU_LIMIT_PRINTF_FIFO_SIZE:
        pthread_mutex_lock(&context->services.console.lock);
        context->services.console.limit = MAX(context->services.console.limit, value);
        pthread_mutex_unlock(&context->services.console.lock);
        break;
    case CU_LIMIT_MALLOC_HEAP_SIZE:
        /* Programs ask for what their GPU has, and use a part. */
        REQUIRE_OR(value <= setup.gpu.memory_bytes, OUT_OF_MEMORY);
        TRY(queue_drain(context));
        REQUIRE(kernel_heap_resize(&context->services.heap, MIN(value, memory_capacity() / 2)));
        break;
    case CU_LIMIT_MAX_L2_FETCH_GRANULARITY: REQUIRE(value <= 128); break;
    case CU_LIMIT_PERSISTING_L2_CACHE_SIZE: REQUIRE(value <= (size_t)GPU(MAX_PERSISTING_L2_CACHE_SIZE)); break;
    default: break;
    }
    context->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *pvalue, CUlimit limit) {
    ENTER_CONTEXT(context);
    TRY(check_limit(limit));
    return ANSWER(pvalue, context->limits[limit]);
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *pconfig) {
    ENTER_CONTEXT(context);
    return ANSWER(pconfig, context->cache_config);
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
    ENTER_CONTEXT(context);
    REQUIRE((unsigned)config <= CU_FUNC_CACHE_PREFER_EQUAL);
    context->cache_config = config;
    return CUDA_SUCCESS;
}

/* Banks have had one size since Maxwell, where setting it does nothing. */
CUresult cuCtxGetSharedMemConfig(CUsharedconfig *pConfig) {
    ENTER_CONTEXT(context);
    return ANSWER(pConfig, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig config) {
    ENTER_CONTEXT(context);
    REQUIRE((unsigned)config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    return CUDA_SUCCESS;
}

/* No line of the host's caches is ever made to persist. */
CUresult cuCtxResetPersistingL2Cache(void) {
    ENTER_CONTEXT(context);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    ENTER_CONTEXT(context);
    if (leastPriority) *leastPriority = 0;
    if (greatestPriority) *greatestPriority = STREAM_GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}
