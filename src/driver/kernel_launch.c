#include "driver/kernel_launch.h"

#include "base/journal.h"
#include "driver/event.h"
#include "driver/function.h"
#include "driver/profiling.h"
#include "driver/stream.h"
#include "engine/children.h"
#include "engine/code.h"
#include "engine/memory.h"

API_HEADERS_BEGIN
#include "driver/extension.h"
API_HEADERS_END

enum { GRID_WORKSPACE_BYTES = 256 };

const CUlaunchAttributeValue *launch_attribute(const CUlaunchConfig *config, CUlaunchAttributeID id) {
    for (unsigned i = config->attrs ? config->numAttrs : 0; i--;)
        if (config->attrs[i].id == id) return &config->attrs[i].value;
    return NULL;
}

static bool is_cooperative(const CUlaunchConfig *config) {
    const CUlaunchAttributeValue *value = launch_attribute(config, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
    return value && value->cooperative;
}

/* The shape. */

static uint64_t volume(const uint32_t size[3]) { return (uint64_t)size[0] * size[1] * size[2]; }

static bool is_within(const uint32_t size[3], const int limit[3]) {
    for (unsigned i = 0; i < 3; i++)
        if (!size[i] || size[i] > (int64_t)limit[i]) return false;
    return true;
}

CUresult kernel_cluster(const Function *function, const CUlaunchConfig *config, uint32_t cluster[3]) {
    function_required_cluster(function->kernel->ptx, &function->settings, cluster);
    const CUlaunchAttributeValue *value = launch_attribute(config, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    if (value && (value->clusterDim.x || value->clusterDim.y || value->clusterDim.z)) {
        const uint32_t asked[3] = {value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
        REQUIRE_OR(!cluster[0] || !memcmp(cluster, asked, sizeof asked), INVALID_CLUSTER_SIZE);
        memcpy(cluster, asked, sizeof asked);
    }
    if (!cluster[0] && !cluster[1] && !cluster[2]) return CUDA_SUCCESS;
    int most = function_max_cluster(function);
    REQUIRE_OR(is_within(cluster, (int[]){most, most, most}) && volume(cluster) <= (uint64_t)most,
               INVALID_CLUSTER_SIZE);
    return CUDA_SUCCESS;
}

static CUresult describe(const Function *function, const CUlaunchConfig *config, Launch *launch) {
    const PtxKernel *kernel = function->kernel->ptx;
    Context *context = function->instance->context;
    *launch = (Launch){
        .kernel = function->kernel,
        .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
        .dynamic_shared_bytes = config->sharedMemBytes,
        .stack_bytes = (uint32_t)context->limits[CU_LIMIT_STACK_SIZE],
        .sm_count = (uint32_t)GPU(MULTIPROCESSOR_COUNT),
        .carveout = function_carveout(function),
        .owner = &context->services,
    };
    REQUIRE(is_within(launch->grid, &GPU(MAX_GRID_DIM_X)) && is_within(launch->block, &GPU(MAX_BLOCK_DIM_X)));
    uint64_t threads = volume(launch->block);
    REQUIRE(threads <= (uint64_t)GPU(MAX_THREADS_PER_BLOCK) &&
            (!kernel->max_threads || threads <= kernel->max_threads));
    REQUIRE(!kernel->required_block[0] || !memcmp(kernel->required_block, launch->block, sizeof launch->block));
    REQUIRE(config->sharedMemBytes <= (unsigned)function_max_dynamic_shared(kernel, &function->settings));
    REQUIRE_OR(threads <= (uint64_t)function_threads_by_registers(kernel), LAUNCH_OUT_OF_RESOURCES);
    TRY(kernel_cluster(function, config, launch->cluster));
    for (unsigned i = 0; launch->cluster[0] && i < 3; i++)
        REQUIRE_OR(launch->grid[i] % launch->cluster[i] == 0, INVALID_CLUSTER_SIZE);
    if (!is_cooperative(config)) return CUDA_SUCCESS;
    uint64_t resident =
        (uint64_t)occupancy_blocks_per_sm(function, (int)threads, config->sharedMemBytes) * launch->sm_count;
    REQUIRE_OR(volume(launch->grid) <= resident, COOPERATIVE_LAUNCH_TOO_LARGE);
    return CUDA_SUCCESS;
}

CUresult kernel_check(const Function *function, const CUlaunchConfig *config) {
    return describe(function, config, &(Launch){0});
}

/* The arguments. */

static CUresult pack_extra(const PtxKernel *kernel, void *const *extra, char *packed) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        REQUIRE(*extra == CU_LAUNCH_PARAM_BUFFER_POINTER || *extra == CU_LAUNCH_PARAM_BUFFER_SIZE);
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            size = extra[1];
    }
    if (!kernel->param_bytes) return CUDA_SUCCESS;
    REQUIRE(buffer && size);
    memcpy(packed, buffer, MIN(*size, kernel->param_bytes));
    return CUDA_SUCCESS;
}

CUresult kernel_pack(const PtxKernel *kernel, void *const *arguments, void *const *extra, char *packed) {
    REQUIRE(!(arguments && extra) && kernel->param_bytes <= MOST_PARAM_BYTES);
    memset(packed, 0, kernel->param_bytes);
    if (extra) return pack_extra(kernel, extra, packed);
    for (uint32_t i = 0; i < kernel->param_count; i++) {
        REQUIRE(arguments && arguments[i]);
        memcpy(packed + kernel->params[i].offset, arguments[i], kernel->params[i].bytes);
    }
    return CUDA_SUCCESS;
}

/* Running. */

/* The arguments follow. */
typedef struct {
    _Alignas(max_align_t) Launch launch;
    bool cooperative;
} KernelWork;

static void report(const Error *error) {
    bool ours = error->status == STATUS_UNSUPPORTED || error->status == STATUS_INTERNAL;
    journal_report(ours ? JOURNAL_UNSUPPORTED : JOURNAL_FAULT, "%s", error->message);
}

static CUresult run_kernel(const void *data, Context *context) {
    const KernelWork *work = data;
    Launch launch = work->launch;
    launch.params = work + 1;
    launch.cancel = &context->cancel;
    if (work->cooperative)
        REQUIRE_OR(launch.grid_workspace = memory_allocate(MEMORY_DEVICE, GRID_WORKSPACE_BYTES), OUT_OF_MEMORY);
    Error error;
    Status status = launch_run_with_children(&launch, profiling ? profiling_launch : launch_run, &error);
    if (work->cooperative) memory_free(launch.grid_workspace);
    if (status && context_fail(context, driver_result(status))) report(&error);
    return driver_result(status);
}

static bool describe_step(const void *data, Step *step) {
    Launch launch = ((const KernelWork *)data)->launch;
    launch.params = (const KernelWork *)data + 1;
    step->kind = STEP_KERNEL;
    step->is_pending = true;
    return launch_may_wait(&launch);
}

/* On the program's thread, where a GPU loads code too: a worker might still be at it when the program exits. */
static CUresult compile(const Launch *launch) {
    if (code_find(launch)) return CUDA_SUCCESS;
    bool lets_go = !queue_is_held_back();
    Error error;
    if (lets_go) driver_unlock();
    Status status = launch_prepare(launch, &error);
    if (lets_go) driver_lock();
    if (status) report(&error);
    return driver_result(status);
}

typedef struct {
    KernelWork work;
    char params[MOST_PARAM_BYTES];
} WholeWork;

static CUresult assemble(const Function *function, const CUlaunchConfig *config, void *const *arguments,
                         void *const *extra, WholeWork *whole) {
    TRY(describe(function, config, &whole->work.launch));
    whole->work.launch.params = whole->params;
    whole->work.cooperative = is_cooperative(config);
    return kernel_pack(function->kernel->ptx, arguments, extra, whole->params);
}

CUresult kernel_submit(Stream *stream, const Function *function, const CUlaunchConfig *config, void *const *arguments,
                       void *const *extra) {
    static const WorkType type = {.run = run_kernel, .describe = describe_step};
    const PtxKernel *kernel = function->kernel->ptx;
    WholeWork whole;
    TRY(assemble(function, config, arguments, extra, &whole));
    if (function->instance->context != stream->context) function->instance->context->lends = true;
    bool brief = launch_is_brief(&whole.work.launch);
    if (!brief) TRY(compile(&whole.work.launch));
    driver_note_launch(function->handle);
    if (profiling) profiling_launching(stream, (Function *)function, &whole.work.launch);
    Pace pace = setup.launches_block ? PACE_AWAITED : brief ? PACE_BRIEF : PACE_QUEUED;
    return queue_submit(stream, &type, &whole, sizeof whole.work + kernel->param_bytes, pace);
}

/* Entry points. */

static CUresult capture_launch(Stream *stream, const Function *function, const CUlaunchConfig *config, void **arguments,
                               void **extra) {
    CUgraphNodeParams node = {
        CU_GRAPH_NODE_TYPE_KERNEL,
        .kernel = {function->handle, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX,
                   config->blockDimY, config->blockDimZ, config->sharedMemBytes, arguments, extra, NULL, NULL},
    };
    return capture_node(stream, &node, config);
}

/* An event that may fire while its kernel runs may also fire when it ends. */
static CUresult record_launch_events(Stream *stream, const CUlaunchConfig *config) {
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
            TRY(event_record(stream, attribute->value.programmaticEvent.event));
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
            TRY(event_record(stream, attribute->value.launchCompletionEvent.event));
    }
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra) {
    REQUIRE(config && (config->attrs || !config->numAttrs));
    ENTER_STREAM(stream, config->hStream);
    Function *function;
    TRY(function_find(f, stream->context, &function));
    REQUIRE_OR(function->instance->context == stream->context, INVALID_HANDLE);
    if (stream->capture)
        TRY(capture_launch(stream, function, config, kernelParams, extra));
    else
        TRY(kernel_submit(stream, function, config, kernelParams, extra));
    return record_launch_events(stream, config);
}

#define SHAPE gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX,
                        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra) {
    return cuLaunchKernelEx(&(CUlaunchConfig){SHAPE, NULL, 0}, f, kernelParams, extra);
}

CUresult lockstepCompileLaunch(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                               unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                               CUstream hStream, void **kernelParams, void **extra) {
    ENTER_STREAM(stream, hStream);
    Function *function;
    WholeWork whole;
    TRY(function_find(f, stream->context, &function));
    TRY(assemble(function, &(CUlaunchConfig){SHAPE, NULL, 0}, kernelParams, extra, &whole));
    return compile(&whole.work.launch);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                                   unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                                   CUstream hStream, void **kernelParams) {
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return cuLaunchKernelEx(&(CUlaunchConfig){SHAPE, &cooperative, 1}, f, kernelParams, NULL);
}
