/* cuBLAS has each routine in two precisions, and again with 64-bit sizes. The .inc files are written once and
 * included for each. */
#include "base/bits.h"
#include "blas/gemm.h"
#include "blas/routines.h"
#include "blas/transfer.h"

#define PASTE_NOW(a, b, c, d) a##b##c##d
#define PASTE(a, b, c, d) PASTE_NOW(a, b, c, d)
#define NAME(routine) PASTE(cublas, LETTER, routine, WIDTH)
#define INDEX_NAME(routine) PASTE(cublasI, SMALL_LETTER, routine, WIDTH)
#define MIXED_NAME(routine) PASTE(cublas, , routine, WIDTH)

/* Runs of parameters that routines share. */
#define GEMV_SHAPE cublasHandle_t handle, cublasOperation_t trans, Int m, Int n
#define GEMM_SHAPE cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, Int m, Int n, Int k
#define SYMMETRIC cublasHandle_t handle, cublasFillMode_t uplo, Int n
#define TRIANGULAR cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag
#define TRIANGLE_BESIDE                                                                                                \
    cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans,                      \
        cublasDiagType_t diag, Int m, Int n, const Real *alpha
#define RANK_K                                                                                                         \
    cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, Int n, Int k, const Real *alpha,            \
        const Real *a, Int lda
#define UPDATE_Y const Real *x, Int incx, const Real *beta, Real *y, Int incy
#define UPDATE_C const Real *beta, Real *c, Int ldc

/* The operands and batches that those parameters make. */
#define SCALARS scalar(TYPE, alpha), scalar(TYPE, beta)
#define BOTH_VECTORS [X] = written(any_vector(TYPE, x, n, incx)), written(any_vector(TYPE, y, n, incy))
#define X_TO_Y(from, to) vector(TYPE, x, from, incx), written(vector(TYPE, y, to, incy))
#define X_TO_Y_AFTER(op) X_TO_Y((op) == CUBLAS_OP_N ? n : m, (op) == CUBLAS_OP_N ? m : n)
#define SQUARE_BESIDE square(TYPE, a, side == CUBLAS_SIDE_LEFT ? m : n, lda)
#define LISTED ((Batch){.count = batchCount, .listed = true})
#define STRIDED ((Batch){.count = batchCount, .stride_a = strideA, .stride_b = strideB, .stride_c = strideC})

/* The calls of each family. */
#define CALL(routine, ...) (&(Call){run_##routine, TYPE, __VA_ARGS__})
#define SUBMIT(routine, ...) submit(handle, CALL(routine, __VA_ARGS__))
#define SUBMIT_TRIANGULAR(routine, diagonals, triangle)                                                                \
    SUBMIT(routine, .n = n, .k = diagonals, .op_a = trans, .uplo = uplo, .diag = diag,                                 \
           .operands = {[A] = triangle, written(vector(TYPE, x, n, incx))})
#define SUBMIT_RANK_UPDATE(routine, updated, second)                                                                   \
    SUBMIT(routine, .n = n, .uplo = uplo,                                                                              \
           .operands = {scalar(TYPE, alpha), [A] = written(updated), vector(TYPE, x, n, incx), second})
#define SUBMIT_RANK_K(routine, second)                                                                                 \
    SUBMIT(routine, .n = n, .k = k, .op_a = trans, .uplo = uplo,                                                       \
           .operands = {SCALARS, matrix_after(trans, TYPE, a, n, k, lda), second, written(square(TYPE, c, n, ldc))})
#define TRIANGLE_BESIDE_CALL(routine, second)                                                                          \
    CALL(routine, m, n, .op_a = trans, .uplo = uplo, .diag = diag, .side = side,                                       \
         .operands = {scalar(TYPE, alpha), [A] = SQUARE_BESIDE, second, written(matrix(TYPE, c, m, n, ldc))})
#define GEMM(types, batch) gemm(handle, types, batch, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)

#define DECLARED(linkage, signature)                                                                                   \
    linkage cublasStatus_t signature;                                                                                  \
    cublasStatus_t signature

#define GEMM_FORMS(linkage, single, batched, strided_batched, Element, type)                                           \
    DECLARED(linkage, single(GEMM_SHAPE, const Element *alpha, const Element *a, Int lda, const Element *b, Int ldb,   \
                             const Element *beta, Element *c, Int ldc)) {                                              \
        return GEMM(all_of(type), UNBATCHED);                                                                          \
    }                                                                                                                  \
    DECLARED(linkage,                                                                                                  \
             batched(GEMM_SHAPE, const Element *alpha, const Element *const a[], Int lda, const Element *const b[],    \
                     Int ldb, const Element *beta, Element *const c[], Int ldc, Int batchCount)) {                     \
        return GEMM(all_of(type), LISTED);                                                                             \
    }                                                                                                                  \
    DECLARED(linkage, strided_batched(GEMM_SHAPE, const Element *alpha, const Element *a, Int lda, long long strideA,  \
                                      const Element *b, Int ldb, long long strideB, const Element *beta, Element *c,   \
                                      Int ldc, long long strideC, Int batchCount)) {                                   \
        return GEMM(all_of(type), STRIDED);                                                                            \
    }

/* Addresses say which way a copy goes, so setting and getting are the same. */
#define TRANSFERS(verb)                                                                                                \
    cublasStatus_t MIXED_NAME(verb##Vector)(Int n, Int elemSize, const void *x, Int incx, void *y, Int incy) {         \
        return transfer(NULL, elemSize, matrix(0, x, 1, n, incx), matrix(0, y, 1, n, incy));                           \
    }                                                                                                                  \
    cublasStatus_t MIXED_NAME(verb##VectorAsync)(Int n, Int elemSize, const void *x, Int incx, void *y, Int incy,      \
                                                 cudaStream_t stream) {                                                \
        return transfer(&stream, elemSize, matrix(0, x, 1, n, incx), matrix(0, y, 1, n, incy));                        \
    }                                                                                                                  \
    cublasStatus_t MIXED_NAME(verb##Matrix)(Int rows, Int cols, Int elemSize, const void *a, Int lda, void *b,         \
                                            Int ldb) {                                                                 \
        return transfer(NULL, elemSize, matrix(0, a, rows, cols, lda), matrix(0, b, rows, cols, ldb));                 \
    }                                                                                                                  \
    cublasStatus_t MIXED_NAME(verb##MatrixAsync)(Int rows, Int cols, Int elemSize, const void *a, Int lda, void *b,    \
                                                 Int ldb, cudaStream_t stream) {                                       \
        return transfer(&stream, elemSize, matrix(0, a, rows, cols, lda), matrix(0, b, rows, cols, ldb));              \
    }

/* One vector to one value. A vector that does not run forwards counts as empty. */
static cublasStatus_t reduce(cublasHandle_t handle, Routine *routine, cudaDataType precision, Operand x,
                             Operand result) {
    if (x.ld <= 0) x.columns = 0;
    return submit(handle,
                  &(Call){routine, precision, .n = x.columns, .operands = {[X] = x, [RESULT] = written(result)}});
}

#define Int int
#define INT_TYPE CUDA_R_32I
#define WIDTH
#include "blas/each_precision.inc"
#undef Int
#undef INT_TYPE
#undef WIDTH

#define Int int64_t
#define INT_TYPE CUDA_R_64I
#define WIDTH _64
#define WIDE_SIZES
#include "blas/each_precision.inc" /* NOLINT(readability-duplicate-include) */
