#include "driver/memory_operations.h"

#include "base/machine.h"
#include "driver/allocation.h"
#include "driver/capture.h"
#include "driver/checking.h"
#include "driver/stream.h"

enum { MOST_OPERATIONS = 256, LONGEST_NAP = 200 * MICROSECOND };

typedef struct {
    void *word; /* NULL for a barrier, which stream order already is */
    uint64_t value;
    bool wide, waits;
    CUstreamWaitValue_flags condition;
} Operation;

static bool is_satisfied(const Operation *operation) {
    uint64_t seen = operation->wide ? *(_Atomic uint64_t *)operation->word : *(_Atomic uint32_t *)operation->word;
    unsigned bits = operation->wide ? 64 : 32;
    switch (operation->condition) {
    case CU_STREAM_WAIT_VALUE_EQ: return seen == operation->value;
    case CU_STREAM_WAIT_VALUE_AND: return seen & operation->value;
    case CU_STREAM_WAIT_VALUE_NOR: return ~(seen | operation->value) & low_bits(bits);
    default: return sign_extend(seen - operation->value, bits) >= 0;
    }
}

/* Anyone may write the word, with a plain store, so there is nothing to sleep on. */
static CUresult run_operation(const void *data, Context *context) {
    const Operation *operation = data;
    if (checking) check_may_block(!operation->waits);
    if (operation->waits) {
        for (long nap = MICROSECOND; !is_satisfied(operation) && !context->cancel; nap = MIN(2 * nap, LONGEST_NAP))
            workers_nap(nap);
    } else if (operation->wide) {
        *(_Atomic uint64_t *)operation->word = operation->value;
    } else {
        *(_Atomic uint32_t *)operation->word = (uint32_t)operation->value;
    }
    return CUDA_SUCCESS;
}

static const WorkType operation_type = {.run = run_operation};

CUresult memory_operation_await(Stream *stream, _Atomic uint64_t *counter, uint64_t value, Pace pace) {
    Operation operation = {(void *)counter, value, .wide = true, .waits = true};
    if (checking) checking_follow_unknown(stream);
    return queue_submit(stream, &operation_type, &operation, sizeof operation, pace);
}

/* The parameters of a wait and of a write are laid out alike. */
static CUresult prepare(Context *context, const CUstreamBatchMemOpParams *params, Operation *operation) {
    CUstreamBatchMemOpType type = params->operation;
    *operation = (Operation){
        .wide = type == CU_STREAM_MEM_OP_WAIT_VALUE_64 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64,
        .waits = type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64,
    };
    if (type == CU_STREAM_MEM_OP_BARRIER) return CUDA_SUCCESS;
    REQUIRE_OR(type != CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES, NOT_SUPPORTED);
    REQUIRE(operation->wide || operation->waits || type == CU_STREAM_MEM_OP_WRITE_VALUE_32);
    unsigned flags = params->waitValue.flags;
    REQUIRE_OR(!operation->waits || !(flags & CU_STREAM_WAIT_VALUE_FLUSH), NOT_SUPPORTED);
    REQUIRE(flags <= (operation->waits ? CU_STREAM_WAIT_VALUE_NOR : CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER));
    size_t bytes = operation->wide ? sizeof(uint64_t) : sizeof(uint32_t);
    Span span;
    REQUIRE(params->waitValue.address % bytes == 0);
    TRY(span_find(context, params->waitValue.address, bytes, operation->waits ? 0 : SPAN_WRITTEN, &span));
    operation->word = span.host;
    operation->value = operation->wide ? params->waitValue.value64 : params->waitValue.value;
    operation->condition = flags;
    return CUDA_SUCCESS;
}

CUresult memory_operations_check(Context *context, const CUstreamBatchMemOpParams *operations, unsigned count) {
    REQUIRE(operations && count && count <= MOST_OPERATIONS);
    for (unsigned i = 0; i < count; i++) TRY(prepare(context, &operations[i], &(Operation){0}));
    return CUDA_SUCCESS;
}

CUresult memory_operations_submit(Stream *stream, const CUstreamBatchMemOpParams *operations, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        Operation operation;
        TRY(prepare(stream->context, &operations[i], &operation));
        Pace pace = operation.waits ? PACE_QUEUED : PACE_BRIEF;
        if (checking && operation.waits && !stream->script) checking_follow_unknown(stream);
        if (checking && operation.word && !operation.waits)
            check_define(operations[i].writeValue.address, operation.wide ? 8 : 4);
        if (operation.word) TRY(queue_submit(stream, &operation_type, &operation, sizeof operation, pace));
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamBatchMemOp_v2(CUstream stream, unsigned count, CUstreamBatchMemOpParams *paramArray, unsigned flags) {
    ENTER_STREAM(target, stream);
    REQUIRE(!flags);
    TRY(memory_operations_check(target->context, paramArray, count));
    if (!target->capture) return memory_operations_submit(target, paramArray, count);
    CUgraphNodeParams node = {.type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
                              .memOp = {target->context->handle, count, paramArray, 0}};
    return capture_node(target, &node, NULL);
}

static CUresult submit_one(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address, uint64_t value,
                           unsigned flags) {
    CUstreamBatchMemOpParams params = {.waitValue = {type, address, .value64 = value, .flags = flags}};
    return cuStreamBatchMemOp_v2(stream, 1, &params, 0);
}

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, addr, value, flags);
}

CUresult cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, addr, value, flags);
}

CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, addr, value, flags);
}

CUresult cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags) {
    return submit_one(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, addr, value, flags);
}
