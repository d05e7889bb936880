#include "blas/gemm.h"

#include "blas/routines.h"

API_HEADERS_BEGIN
#include <cublasXt.h>
API_HEADERS_END

#include <stdlib.h>

GemmTypes gemm_types(cublasComputeType_t compute, cudaDataType a, cudaDataType b, cudaDataType c) {
    switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return (GemmTypes){CUDA_R_16F, a, b, c};
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT: return (GemmTypes){CUDA_R_64F, a, b, c};
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return (GemmTypes){CUDA_R_32I, a, b, c};
    default: return (GemmTypes){CUDA_R_32F, a, b, c};
    }
}

/* The mixtures that cuBLAS documents: a product is as wide as its factors, or as the scalars. The complex ones
 * pass, to be refused by name. */
static bool is_documented(GemmTypes types) {
    if (types.a != types.b) return false;
    if (types.scalars == CUDA_R_32I) return types.a == CUDA_R_8I && types.c == CUDA_R_32I;
    if (types.scalars != CUDA_R_32F) return types.a == types.c && (types.a == types.scalars || types.a == CUDA_C_64F);
    return types.a != CUDA_R_64F && (types.c == CUDA_R_32F || (types.c == types.a && types.a != CUDA_R_8I));
}

bool is_zero(cublasHandle_t handle, cudaDataType type, const void *value) {
    if (!handle || !value || handle->pointer_mode != CUBLAS_POINTER_MODE_HOST) return false;
    return (type == CUDA_R_32F && *(const float *)value == 0) || (type == CUDA_R_64F && *(const double *)value == 0);
}

static bool is_pageable(const void *pointer) {
    unsigned type = 0;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *answer = &type;
    return pointer && !device_driver.cuPointerGetAttributes(1, &attribute, &answer, (uintptr_t)pointer) && !type;
}

cublasStatus_t submit_as(cublasHandle_t handle, Call *call, Batch batch) {
    int64_t strides[] = {[A] = batch.stride_a, [B] = batch.stride_b, [C] = batch.stride_c};
    for (int i = A; i <= C; i++) {
        Operand *operand = &call->operands[i];
        operand->stride = strides[i];
        if (batch.listed && operand->place) operand->place = PLACE_LIST;
        if (batch.on_host && is_pageable(operand->pointer)) operand->place = PLACE_HOST;
    }
    return submit_batch(handle, call, batch.count);
}

cublasStatus_t gemm(cublasHandle_t handle, GemmTypes types, Batch batch, cublasOperation_t op_a, cublasOperation_t op_b,
                    int64_t m, int64_t n, int64_t k, const void *alpha, const void *a, int64_t lda, const void *b,
                    int64_t ldb, const void *beta, const void *c, int64_t ldc) {
    if (handle && !is_documented(types)) return CUBLAS_STATUS_NOT_SUPPORTED;
    if (k > 0 && is_zero(handle, types.scalars, alpha)) k = 0;
    bool wide = types.scalars == CUDA_R_64F || types.scalars == CUDA_R_32I;
    Call call = {run_gemm,
                 wide ? CUDA_R_64F : CUDA_R_32F,
                 m,
                 n,
                 k,
                 .op_a = op_a,
                 .op_b = op_b,
                 .operands = {scalar(types.scalars, alpha), scalar(types.scalars, beta),
                              matrix_after(op_a, types.a, a, m, k, lda), matrix_after(op_b, types.b, b, k, n, ldb),
                              written(matrix(types.c, c, m, n, ldc))}};
    return submit_as(handle, &call, batch);
}

/* cuBLASXt spreads a product of host matrices over several GPUs. Here every core is at work already, so the choice of
 * devices and tiles changes nothing. */
struct cublasXtContext {
    cublasHandle_t handle;
    int block_dim;
};

cublasStatus_t cublasXtCreate(cublasXtHandle_t *handle) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    cublasXtHandle_t created = malloc(sizeof *created);
    cublasStatus_t status = created ? cublasCreate(&created->handle) : CUBLAS_STATUS_ALLOC_FAILED;
    if (status) {
        free(created);
        return status;
    }
    created->block_dim = 1024;
    *handle = created;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasXtDestroy(cublasXtHandle_t handle) {
    cublasStatus_t status = cublasDestroy(handle ? handle->handle : NULL);
    free(handle);
    return status;
}

cublasStatus_t cublasXtDeviceSelect(cublasXtHandle_t handle, int nbDevices, int deviceId[]) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (nbDevices < 1 || !deviceId) return CUBLAS_STATUS_INVALID_VALUE;
    for (int i = 0; i < nbDevices; i++)
        if (device_check(deviceId[i])) return CUBLAS_STATUS_INVALID_VALUE;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasXtSetBlockDim(cublasXtHandle_t handle, int blockDim) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (blockDim < 1) return CUBLAS_STATUS_INVALID_VALUE;
    handle->block_dim = blockDim;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasXtGetBlockDim(cublasXtHandle_t handle, int *blockDim) {
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    if (!blockDim) return CUBLAS_STATUS_INVALID_VALUE;
    *blockDim = handle->block_dim;
    return CUBLAS_STATUS_SUCCESS;
}

#define XT_GEMM(name, Real, type)                                                                                      \
    cublasStatus_t name(cublasXtHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, size_t m,         \
                        size_t n, size_t k, const Real *alpha, const Real *a, size_t lda, const Real *b, size_t ldb,   \
                        const Real *beta, Real *c, size_t ldc) {                                                       \
        if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;                                                             \
        return gemm(handle->handle, all_of(type), (Batch){.count = 1, .on_host = true}, transa, transb, m, n, k,       \
                    alpha, a, lda, b, ldb, beta, c, ldc)                                                               \
                   ?: wait_for_stream(handle->handle);                                                                 \
    }
XT_GEMM(cublasXtSgemm, float, CUDA_R_32F)
XT_GEMM(cublasXtDgemm, double, CUDA_R_64F)
