#include "driver/copy.h"

#include "codegen/window.h"
#include "driver/allocation.h"
#include "driver/array.h"
#include "driver/capture.h"
#include "driver/profiling.h"
#include "driver/stream.h"
#include "model/profiler.h"

#include <sys/mman.h>

/* An asynchronous copy of more pageable memory than this waits for its stream rather than be copied aside. */
enum { MOST_STAGED_BYTES = 4 << 20 };

/* NVIDIA's driver sends a copy of so little pageable memory along with the command. */
enum { MOST_INLINE_BYTES = 64 << 10 };

/* One end of a copy, as the program describes it. */
typedef struct {
    size_t x, y, z;
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t pitch, height;
} End;

#define END(copy, side)                                                                                                \
    (End) {                                                                                                            \
        (copy)->side##XInBytes, (copy)->side##Y, (copy)->side##Z, (copy)->side##MemoryType, (copy)->side##Host,        \
            (copy)->side##Device, (copy)->side##Array, (copy)->side##Pitch, (copy)->side##Height                       \
    }

typedef struct {
    Transfer transfer;
    Span to, from;
    bool blocks; /* on a GPU, the call returns only once the copy is done */
    bool is_asynchronous;
} Plan;

static bool is_empty(Extent extent) { return !extent.width || !extent.height || !extent.depth; }

/* x + y * row_pitch + z * slice_pitch, unless that overflows. */
static bool offset_of(Pitched layout, size_t x, size_t y, size_t z, size_t *offset) {
    size_t rows, slices;
    return !__builtin_mul_overflow(y, layout.row_pitch, &rows) &&
           !__builtin_mul_overflow(z, layout.slice_pitch, &slices) && !__builtin_add_overflow(x, rows, offset) &&
           !__builtin_add_overflow(*offset, slices, offset);
}

static CUresult locate_in_array(End end, Extent extent, Pitched *place, Span *span) {
    Extent whole;
    TRY(array_storage(end.array, place, &whole));
    REQUIRE(lies_within(end.x, extent.width, whole.width) && lies_within(end.y, extent.height, whole.height) &&
            lies_within(end.z, extent.depth, whole.depth));
    place->start += end.x + end.y * place->row_pitch + end.z * place->slice_pitch;
    return ANSWER(span, (Span){.host = place->start, .kind = MEMORY_DEVICE});
}

static CUresult locate(const Context *context, End end, Extent extent, unsigned flags, Pitched *place, Span *span) {
    REQUIRE(end.type >= CU_MEMORYTYPE_HOST && end.type <= CU_MEMORYTYPE_UNIFIED);
    if (end.type == CU_MEMORYTYPE_ARRAY) return locate_in_array(end, extent, place, span);
    bool has_slices = extent.depth > 1 || end.z, has_rows = has_slices || extent.height > 1 || end.y;
    REQUIRE(!has_rows || lies_within(end.x, extent.width, end.pitch));
    REQUIRE(!has_slices || lies_within(end.y, extent.height, end.height));
    *place = (Pitched){.row_pitch = end.pitch};
    REQUIRE(!has_slices || !__builtin_mul_overflow(end.pitch, end.height, &place->slice_pitch));

    uint64_t base = end.type == CU_MEMORYTYPE_HOST ? (uint64_t)end.host : end.device;
    size_t skipped, bytes;
    REQUIRE(base && offset_of(*place, end.x, end.y, end.z, &skipped) && base + skipped >= base);
    REQUIRE(offset_of(*place, extent.width, extent.height - 1, extent.depth - 1, &bytes));
    TRY(span_find(context, base + skipped, bytes, flags | (end.type == CU_MEMORYTYPE_DEVICE ? 0 : SPAN_MAY_BE_PAGEABLE),
                  span));
    place->start = span->host;
    return CUDA_SUCCESS;
}

static CUresult plan_copy(const Context *context, const CUDA_MEMCPY3D *copy, Plan *plan) {
    REQUIRE(copy);
    Extent extent = {copy->WidthInBytes, copy->Height, copy->Depth};
    *plan = (Plan){.transfer.extent = extent};
    if (is_empty(extent)) return CUDA_SUCCESS;
    TRY(locate(context, END(copy, dst), extent, SPAN_WRITTEN, &plan->transfer.to, &plan->to));
    return locate(context, END(copy, src), extent, 0, &plan->transfer.from, &plan->from);
}

static CUresult plan_fill(const Context *context, const CUDA_MEMSET_NODE_PARAMS_v2 *fill, Plan *plan) {
    unsigned size = fill->elementSize;
    REQUIRE(size == 1 || size == 2 || size == 4);
    Extent extent = {.height = fill->height, .depth = 1};
    REQUIRE(!__builtin_mul_overflow(fill->width, size, &extent.width));
    uint32_t element = fill->value & (uint32_t)low_bits(8 * size);
    *plan = (Plan){.transfer = {.extent = extent, .pattern = element * (UINT32_MAX / (uint32_t)low_bits(8 * size))}};
    if (is_empty(extent)) return CUDA_SUCCESS;
    REQUIRE(fill->dst % size == 0 && (extent.height == 1 || fill->pitch % size == 0));
    End end = {.type = CU_MEMORYTYPE_DEVICE, .device = fill->dst, .pitch = fill->pitch};
    return locate(context, end, extent, SPAN_WRITTEN, &plan->transfer.to, &plan->to);
}

CUresult copy_check(const Context *context, const CUDA_MEMCPY3D *copy) { return plan_copy(context, copy, &(Plan){0}); }

CUresult fill_check(const Context *context, const CUDA_MEMSET_NODE_PARAMS_v2 *fill) {
    return plan_fill(context, fill, &(Plan){0});
}

/* Running. */

static void note_in_cache(Span span, size_t bytes, bool writes) {
    if (!span.host || span_is_on_host(span)) return;
    profiler_note_copy((uint64_t)span.host & ~(span.kind == MEMORY_DEVICE ? WINDOW_HALF : 0), bytes, writes);
}

static CUresult run_transfer(const void *data, Context *context) {
    (void)context;
    const Plan *plan = data;
    transfer_run(&plan->transfer);
    if (!profiling) return CUDA_SUCCESS;
    profiling_copied(&plan->transfer);
    note_in_cache(plan->from, extent_bytes(plan->transfer.extent), false);
    note_in_cache(plan->to, extent_bytes(plan->transfer.extent), true);
    return CUDA_SUCCESS;
}

static bool describe_step(const void *data, Step *step) {
    const Plan *plan = data;
    bool to_host = span_is_on_host(plan->to), from_host = span_is_on_host(plan->from);
    step->kind = !plan->transfer.from.start             ? STEP_FILL
                 : from_host                            ? (to_host ? STEP_HOST_WORK : STEP_COPY_IN)
                 : to_host                              ? STEP_COPY_OUT
                 : plan->to.device != plan->from.device ? STEP_COPY_PEER
                                                        : STEP_COPY_DEVICE;
    step->bytes = extent_bytes(plan->transfer.extent);
    step->is_pending = step->kind == STEP_HOST_WORK;
    step->flags = (step->flags & ~STEP_BLOCKS) | (plan->blocks ? STEP_BLOCKS : 0);
    if (!plan->to.pageable && !plan->from.pageable) return false;
    step->flags |= STEP_PAGEABLE | (plan->is_asynchronous ? STEP_ASYNCHRONOUS : 0);
    profiling_describe_buffer(step, plan->to.pageable ? plan->to.host : plan->from.host, plan->to.pageable);
    return false;
}

static void free_staged(const void *data) { free(((const Transfer *)data)->from.start); }

static const WorkType transfer_type = {.run = run_transfer, .describe = describe_step};
static const WorkType staged_type = {.run = run_transfer, .finish = free_staged, .describe = describe_step};

static CUresult submit(Stream *stream, const Plan *plan, Pace pace) {
    if (is_empty(plan->transfer.extent)) return CUDA_SUCCESS;
    if (pace == PACE_QUEUED && transfer_is_brief(&plan->transfer)) pace = PACE_BRIEF;
    return queue_submit(stream, &transfer_type, plan, sizeof *plan, pace);
}

CUresult copy_submit(Stream *stream, const CUDA_MEMCPY3D *copy) {
    Plan plan;
    TRY(plan_copy(stream->context, copy, &plan));
    return submit(stream, &plan, PACE_QUEUED);
}

CUresult fill_submit(Stream *stream, const CUDA_MEMSET_NODE_PARAMS_v2 *fill) {
    Plan plan;
    TRY(plan_fill(stream->context, fill, &plan));
    return submit(stream, &plan, PACE_QUEUED);
}

/* The program may reuse pageable memory as soon as the call returns. */
static CUresult submit_from_pageable(Stream *stream, Plan plan) {
    Extent extent = plan.transfer.extent;
    plan.blocks = extent_bytes(extent) > MOST_INLINE_BYTES;
    if (queue_is_clear(stream)) return submit(stream, &plan, PACE_BRIEF);
    char *aside = extent_bytes(extent) <= MOST_STAGED_BYTES ? malloc(extent_bytes(extent)) : NULL;
    if (!aside) return submit(stream, &plan, PACE_AWAITED);
    Pitched dense = {aside, extent.width, extent.width * extent.height};
    transfer_run(&(Transfer){.to = dense, .from = plan.transfer.from, .extent = extent});
    plan.transfer.from = dense;
    CUresult result = queue_submit(stream, &staged_type, &plan, sizeof plan, PACE_QUEUED);
    if (result) free(aside);
    return result;
}

/* Results often go to memory fresh from malloc, where faulting in small pages would take far longer than the copy. */
static void prefer_huge_pages(const Transfer *transfer) {
    size_t bytes = extent_bytes(transfer->extent);
    if (bytes < (size_t)2 * MEMORY_GRANULE || bytes != pitched_span(transfer->to, transfer->extent)) return;
    uint64_t first = round_up((uint64_t)transfer->to.start, MEMORY_GRANULE);
    madvise((void *)first, ((uint64_t)transfer->to.start + bytes - first) / MEMORY_GRANULE * MEMORY_GRANULE,
            MADV_HUGEPAGE);
}

static CUresult capture_call(Stream *stream, CallKind kind, CUgraphNodeParams *node) {
    return kind == CALL_ASYNCHRONOUS ? capture_node(stream, node, NULL) : capture_forbid(stream);
}

/* The rules are those of "API synchronization behavior" in the Driver API's manual. */
CUresult copy_call(const CUDA_MEMCPY3D *copy, CUstream handle, CallKind kind) {
    ENTER_STREAM(stream, handle);
    Plan plan;
    TRY(plan_copy(stream->context, copy, &plan));
    if (is_empty(plan.transfer.extent)) return CUDA_SUCCESS;
    if (stream->capture) {
        CUgraphNodeParams node = {CU_GRAPH_NODE_TYPE_MEMCPY,
                                  .memcpy = {.copyCtx = stream->context->handle, .copyParams = *copy}};
        return capture_call(stream, kind, &node);
    }
    if (plan.to.pageable) prefer_huge_pages(&plan.transfer);
    bool within_device =
        !plan.to.pageable && !plan.from.pageable && plan.to.kind == MEMORY_DEVICE && plan.from.kind == MEMORY_DEVICE;
    bool within_host = span_is_on_host(plan.to) && span_is_on_host(plan.from);
    plan.is_asynchronous = kind == CALL_ASYNCHRONOUS;
    plan.blocks = plan.to.pageable || within_host || (kind == CALL_SYNCHRONOUS && !within_device);
    if (plan.blocks) return submit(stream, &plan, PACE_AWAITED);
    return plan.from.pageable ? submit_from_pageable(stream, plan) : submit(stream, &plan, PACE_QUEUED);
}

CUresult fill_call(const CUDA_MEMSET_NODE_PARAMS_v2 *fill, CUstream handle, CallKind kind) {
    ENTER_STREAM(stream, handle);
    Plan plan;
    TRY(plan_fill(stream->context, fill, &plan));
    if (is_empty(plan.transfer.extent)) return CUDA_SUCCESS;
    if (stream->capture) {
        CUgraphNodeParams node = {CU_GRAPH_NODE_TYPE_MEMSET, .memset = *fill};
        node.memset.ctx = stream->context->handle;
        return capture_call(stream, kind, &node);
    }
    plan.blocks = kind == CALL_SYNCHRONOUS && plan.to.kind != MEMORY_DEVICE;
    return submit(stream, &plan, plan.blocks ? PACE_AWAITED : PACE_QUEUED);
}
