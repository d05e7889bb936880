/* The many forms of C = alpha op(A) op(B) + beta C. */
#pragma once

#include "blas/call.h"

typedef struct {
    cudaDataType scalars, a, b, c;
} GemmTypes;

static inline GemmTypes all_of(cudaDataType type) { return (GemmTypes){type, type, type, type}; }
GemmTypes gemm_types(cublasComputeType_t compute, cudaDataType a, cudaDataType b, cudaDataType c);

typedef struct {
    int64_t count;
    bool listed;
    int64_t stride_a, stride_b, stride_c;
    bool on_host; /* whether pageable host memory may hold a matrix */
} Batch;

#define UNBATCHED ((Batch){.count = 1})

cublasStatus_t gemm(cublasHandle_t handle, GemmTypes types, Batch batch, cublasOperation_t op_a, cublasOperation_t op_b,
                    int64_t m, int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda, const void *b,
                    int64_t ldb, const void *beta, const void *c, int64_t ldc);

/* Whether a scalar is known now to be zero, so that what it multiplies need not exist. */
bool is_zero(cublasHandle_t handle, cudaDataType type, const void *value);

/* Gives A, B and C their places in the batch, and submits. */
cublasStatus_t submit_as(cublasHandle_t handle, Call *call, Batch batch);
