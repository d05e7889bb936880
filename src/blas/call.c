/* From a Call to its routine: checked and queued by the caller, then run by the stream. */
#include "blas/call.h"

#include "base/bits.h"
#include "base/journal.h"
#include "blas/convert.h"
#include "driver/extension.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static __typeof__(lockstepLaunchHostWork) *launch_host_work;
static __typeof__(lockstepHostAddress) *host_address;

static void find_extension(void) {
    launch_host_work = device_extension("lockstepLaunchHostWork");
    host_address = device_extension("lockstepHostAddress");
}

static bool is_converted(const Call *call, const Operand *operand) {
    return operand->place && !operand->exact && operand->type != call->precision;
}

/* The bytes from one item's first element to its last. */
static size_t item_bytes(const Operand *operand) {
    if (!operand->rows || !operand->columns) return 0;
    return ((operand->columns - 1) * llabs(operand->ld) + operand->rows) * type_bytes(operand->type);
}

/* How far below the operand's pointer a batch reaches, when its stride is negative. */
static int64_t reach_back(const Call *call, const Operand *operand) {
    return MAX(-operand->stride, 0) * (call->batch - 1) * (int64_t)type_bytes(operand->type);
}

/* Running, in stream order */

/* Fresh pages would cost more than the conversions, so the largest block is kept for the next call. */
typedef struct {
    size_t bytes;
    double data[];
} Scratch;

static Scratch *_Atomic spare;

static Scratch *take_scratch(size_t bytes) {
    Scratch *scratch = atomic_exchange(&spare, NULL);
    if (scratch && scratch->bytes >= bytes) return scratch;
    free(scratch);
    scratch = malloc(sizeof *scratch + bytes);
    if (scratch) scratch->bytes = bytes;
    return scratch;
}

static void return_scratch(Scratch *scratch) {
    enum { KEPT_BYTES = 64 << 20 };
    if (scratch && scratch->bytes <= KEPT_BYTES) scratch = atomic_exchange(&spare, scratch);
    free(scratch);
}

/* Converts between an operand and a copy with no gaps, leaving the operand's gaps alone. */
static void convert(const Call *call, const Operand *operand, char *narrow, char *wide, bool back) {
    Conversion *run =
        back ? find_conversion(operand->type, call->precision) : find_conversion(call->precision, operand->type);
    bool dense = llabs(operand->ld) == operand->rows;
    int64_t length = dense ? operand->rows * operand->columns : operand->rows;
    for (int64_t column = 0; length && column < (dense ? 1 : operand->columns); column++) {
        char *there = narrow + column * llabs(operand->ld) * type_bytes(operand->type);
        char *here = wide + column * length * type_bytes(call->precision);
        run(back ? there : here, back ? here : there, length);
    }
}

static size_t copy_bytes(const Call *call, const Operand *operand) {
    if (!is_converted(call, operand)) return 0;
    return round_up(operand->rows * operand->columns * type_bytes(call->precision), 64);
}

static void run_item(const Call *call, char *const places[OPERAND_COUNT], char *scratch) {
    View views[OPERAND_COUNT];
    for (int i = 0; i < OPERAND_COUNT; i++) {
        const Operand *operand = &call->operands[i];
        views[i] = (View){places[i], (int)operand->ld};
        if (!is_converted(call, operand)) continue;
        views[i] = (View){scratch, operand->ld < 0 ? -1 : (int)MAX(operand->rows, 1)};
        convert(call, operand, places[i], scratch, false);
        scratch += copy_bytes(call, operand);
    }
    call->routine(call, views);
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (call->operands[i].written && is_converted(call, &call->operands[i]))
            convert(call, &call->operands[i], places[i], views[i].data, true);
}

/* `access` is the host's address of what was declared for the operand. */
static char *locate(const Call *call, const Operand *operand, char *access, int64_t item) {
    switch (operand->place) {
    case PLACE_LIST: return host_address(((const CUdeviceptr *)access)[item], item_bytes(operand));
    case PLACE_DEVICE:
        return access + reach_back(call, operand) + item * operand->stride * (int64_t)type_bytes(operand->type);
    case PLACE_COPY: return (char *)operand->copy;
    default: return (char *)operand->pointer;
    }
}

static bool is_declared(const Operand *operand) {
    return (operand->place == PLACE_DEVICE || operand->place == PLACE_LIST) && item_bytes(operand);
}

static CUresult run(const void *data, void *const *accesses) {
    const Call *call = data;
    size_t scratch_bytes = 0;
    for (int i = 0; i < OPERAND_COUNT; i++) scratch_bytes += copy_bytes(call, &call->operands[i]);
    Scratch *scratch = scratch_bytes ? take_scratch(scratch_bytes) : NULL;
    CUresult result = scratch_bytes && !scratch ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
    for (int64_t item = 0; item < call->batch && !result; item++) {
        char *places[OPERAND_COUNT] = {0};
        for (int i = 0, access = 0; i < OPERAND_COUNT && !result; i++) {
            const Operand *operand = &call->operands[i];
            if (!item_bytes(operand)) continue;
            places[i] = locate(call, operand, is_declared(operand) ? accesses[access++] : NULL, item);
            if (places[i]) continue;
            journal_report(JOURNAL_FAULT, "item %lld of a batched cuBLAS call does not lie in device memory",
                           (long long)item);
            result = CUDA_ERROR_ILLEGAL_ADDRESS;
        }
        if (!result) run_item(call, places, scratch ? (char *)scratch->data : NULL);
    }
    return_scratch(scratch);
    return result;
}

void api_call_failed(const char *entry_point, int result, const void *caller) {
    (void)caller;
    __typeof__(lockstepReportEntry) *report = device_open() ? NULL : device_extension("lockstepReportEntry");
    if (report) report(entry_point, api_error_name(result), &spare);
}

/* Queueing, on the caller's thread */

static cublasStatus_t refuse(const char *what) {
    api_unsupported("cuBLAS with %s", what);
    return CUBLAS_STATUS_NOT_SUPPORTED;
}

/* OpenBLAS would report a bad argument on standard output, so none may reach it. */
static cublasStatus_t check(const Call *call) {
    if (call->op_a > CUBLAS_OP_C || call->op_b > CUBLAS_OP_C || call->uplo > CUBLAS_FILL_MODE_UPPER ||
        call->diag > CUBLAS_DIAG_UNIT || call->side > CUBLAS_SIDE_RIGHT || call->batch < 0)
        return CUBLAS_STATUS_INVALID_VALUE;
    uint64_t sizes = call->m | call->n | call->k;
    bool typed = call->precision == CUDA_R_32F || call->precision == CUDA_R_64F, too_far = false;
    for (const Operand *operand = call->operands; operand < call->operands + OPERAND_COUNT; operand++) {
        if (operand->invalid) return CUBLAS_STATUS_INVALID_VALUE;
        sizes |= operand->rows | operand->columns | (operand->ld < 0 ? -(uint64_t)operand->ld : (uint64_t)operand->ld);
        int64_t span = 0;
        too_far |= __builtin_mul_overflow(operand->stride, MIN(call->batch, INT32_MAX) * 64, &span);
        if (!is_converted(call, operand)) continue;
        typed &= find_conversion(call->precision, operand->type) &&
                 (!operand->written || find_conversion(operand->type, call->precision));
    }
    if (too_far) return CUBLAS_STATUS_INVALID_VALUE;
    if (!typed) return refuse("complex numbers or this mixture of types");
    return (sizes | call->batch) > INT32_MAX ? refuse("a size of 2^31 or more") : CUBLAS_STATUS_SUCCESS;
}

static void settle_place(Operand *operand, cublasPointerMode_t mode) {
    if (operand->place != PLACE_BY_MODE) return;
    operand->place = mode == CUBLAS_POINTER_MODE_DEVICE ? PLACE_DEVICE : operand->written ? PLACE_HOST : PLACE_COPY;
    if (operand->place == PLACE_COPY) memcpy(operand->copy, operand->pointer, item_bytes(operand));
}

static LockstepAccess access_of(const Call *call, const Operand *operand) {
    CUdeviceptr address = (uintptr_t)operand->pointer;
    if (operand->place == PLACE_LIST)
        return (LockstepAccess){address, call->batch * sizeof address, false, sizeof address, sizeof address};
    size_t between = llabs(operand->stride) * (call->batch - 1) * type_bytes(operand->type);
    LockstepAccess access = {address - reach_back(call, operand), between + item_bytes(operand),
                             .writes = operand->written};
    if (between && llabs(operand->stride) != llabs(operand->ld) * operand->columns) return access;
    access.width = operand->rows * type_bytes(operand->type);
    access.pitch = MAX(llabs(operand->ld) * type_bytes(operand->type), access.width);
    return access;
}

/* Only routines that make a matrix out of a long sum do enough arithmetic for it to matter. */
static LockstepCost cost_of(const Call *call) {
    const Operand *factor = &call->operands[A], *result = &call->operands[C];
    bool is_square = factor->rows == factor->columns;
    double terms = call->k ? (double)call->k : is_square && result->rows > 1 ? (double)factor->columns : 0;
    double operations = 2 * terms * (double)result->rows * (double)result->columns * (double)call->batch;
    return (LockstepCost){operations, (unsigned)type_bytes(factor->place ? factor->type : call->precision)};
}

cublasStatus_t wait_for_stream(cublasHandle_t handle) {
    return device_driver.cuStreamSynchronize(handle->stream) ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t submit_batch(cublasHandle_t handle, Call *call, int64_t count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    call->batch = count;
    cublasStatus_t status = check(call);
    if (status || !count) return status;
    pthread_once(&once, find_extension);

    LockstepAccess accesses[OPERAND_COUNT];
    size_t access_count = 0;
    bool waits = false;
    for (Operand *operand = call->operands; operand < call->operands + OPERAND_COUNT; operand++) {
        settle_place(operand, handle->pointer_mode);
        if (is_declared(operand)) accesses[access_count++] = access_of(call, operand);
        waits |= operand->place == PLACE_HOST;
    }
    if (device_enter() ||
        launch_host_work(handle->stream, run, call, sizeof *call, accesses, access_count, cost_of(call)))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    return waits ? wait_for_stream(handle) : CUBLAS_STATUS_SUCCESS;
}
