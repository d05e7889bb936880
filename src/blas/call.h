/* A cuBLAS call as plain data: a routine and its operands. An entry point only fills one in. Checking, pointer modes,
 * batches, narrow types and stream order are then handled once, for every routine. */
#pragma once

#include "api/api.h"
#include "device/device.h"

API_HEADERS_BEGIN
#include <cublas_v2.h>
API_HEADERS_END

#include <stdint.h>

struct cublasContext {
    CUstream stream;
    cublasPointerMode_t pointer_mode;
    cublasAtomicsMode_t atomics_mode; /* these three are hints, kept only to be read back */
    cublasMath_t math_mode;
    int sm_count_target;
};

typedef enum {
    PLACE_NONE,
    PLACE_DEVICE,
    PLACE_LIST,    /* `pointer` is a device array with one address for each item of the batch */
    PLACE_BY_MODE, /* on the host or the device, as the handle's pointer mode says */
    PLACE_HOST,    /* so the caller must wait */
    PLACE_COPY,    /* read from the host when the call was made */
} Place;

/* Every operand is a column-major matrix. A vector is one row, with its increment for `ld`. */
typedef struct {
    const void *pointer;
    int64_t rows, columns, ld;
    int64_t stride; /* elements from one item of a batch to the next */
    cudaDataType type;
    Place place;
    bool written, invalid;
    bool exact; /* pivots, indices and the like, which are not converted to the call's precision */
    double copy[5];
} Operand;

/* Operands, named as BLAS does. X and Y are vectors. */
enum { ALPHA, BETA, A, B, C, D, OPERAND_COUNT, X = B, Y = C, RESULT = D };

/* An operand as its routine sees it: in host memory, and in the call's precision. */
typedef struct {
    void *data;
    int ld;
} View;

typedef struct Call Call;
typedef void Routine(const Call *call, const View *views);

struct Call {
    Routine *routine;
    cudaDataType precision; /* CUDA_R_32F or CUDA_R_64F */
    int64_t m, n, k, kl, ku;
    cublasOperation_t op_a, op_b;
    cublasFillMode_t uplo;
    cublasDiagType_t diag;
    cublasSideMode_t side;
    Operand operands[OPERAND_COUNT];
    int64_t batch;
};

/* Checks the call and queues it on the handle's stream. Waits for it only if a result goes to the host. */
cublasStatus_t submit_batch(cublasHandle_t handle, Call *call, int64_t count);
static inline cublasStatus_t submit(cublasHandle_t handle, Call *call) { return submit_batch(handle, call, 1); }
cublasStatus_t wait_for_stream(cublasHandle_t handle);

static inline Operand matrix(cudaDataType type, const void *pointer, int64_t rows, int64_t columns, int64_t ld) {
    return (Operand){pointer,
                     rows,
                     columns,
                     ld,
                     .type = type,
                     .place = PLACE_DEVICE,
                     .invalid = rows < 0 || columns < 0 || ld < rows || ld < 1};
}

static inline Operand square(cudaDataType type, const void *pointer, int64_t order, int64_t ld) {
    return matrix(type, pointer, order, order, ld);
}

/* A column holds the diagonals: those below the main one, it, and those above. */
static inline Operand band(cudaDataType type, const void *pointer, int64_t below, int64_t above, int64_t columns,
                           int64_t ld) {
    return matrix(type, pointer, (below | above) >> 31 ? -1 : below + 1 + above, columns, ld);
}

/* A matrix that has this shape once `op` is applied. */
static inline Operand matrix_after(cublasOperation_t op, cudaDataType type, const void *pointer, int64_t rows,
                                   int64_t columns, int64_t ld) {
    return op == CUBLAS_OP_N ? matrix(type, pointer, rows, columns, ld) : matrix(type, pointer, columns, rows, ld);
}

/* Level 1 takes any increment, and a negative length as zero. */
static inline Operand any_vector(cudaDataType type, const void *pointer, int64_t length, int64_t increment) {
    return (Operand){pointer, 1, length > 0 ? length : 0, increment, .type = type, .place = PLACE_DEVICE};
}

static inline Operand vector(cudaDataType type, const void *pointer, int64_t length, int64_t increment) {
    Operand operand = any_vector(type, pointer, length, increment);
    operand.invalid = length < 0 || increment == 0;
    return operand;
}

/* One triangle of a square matrix, with no gaps. */
static inline Operand packed(cudaDataType type, const void *pointer, int64_t order) {
    return vector(type, pointer, order < 0 || order > INT32_MAX ? -1 : order * (order + 1) / 2, 1);
}

static inline Operand scalars(cudaDataType type, const void *pointer, int count) {
    return (Operand){pointer, 1, count, 1, .type = type, .place = PLACE_BY_MODE, .invalid = !pointer};
}

static inline Operand scalar(cudaDataType type, const void *pointer) { return scalars(type, pointer, 1); }

static inline Operand written(Operand operand) { return operand.written = true, operand; }
static inline Operand exact(Operand operand) { return operand.exact = true, operand; }
static inline Operand listed(Operand operand) { return operand.place = PLACE_LIST, operand; }

/* For an operand that may be left out. */
static inline Operand optional(Operand operand) { return operand.pointer ? operand : (Operand){0}; }

/* `count` ints for each item of a batch, or none at all. */
static inline Operand integers(const int *pointer, int count) {
    Operand operand = exact(vector(CUDA_R_32I, pointer, count, 1));
    operand.stride = count;
    return optional(operand);
}
