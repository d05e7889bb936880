/* The entry points that name their operands' types, and those for half precision. Int is the type of sizes. */

cublasStatus_t MIXED_NAME(DotEx)(cublasHandle_t handle, Int n, const void *x, cudaDataType xType, Int incx,
                                 const void *y, cudaDataType yType, Int incy, void *result, cudaDataType resultType,
                                 cudaDataType executionType) {
    return submit(handle, &(Call){run_dot, executionType, .n = MAX(n, 0),
                                  .operands = {[X] = any_vector(xType, x, n, incx),
                                               any_vector(yType, y, n, incy),
                                               written(scalar(resultType, result))}});
}

cublasStatus_t MIXED_NAME(Nrm2Ex)(cublasHandle_t handle, Int n, const void *x, cudaDataType xType, Int incx,
                                  void *result, cudaDataType resultType, cudaDataType executionType) {
    return reduce(handle, run_nrm2, executionType, any_vector(xType, x, n, incx), scalar(resultType, result));
}

cublasStatus_t MIXED_NAME(AsumEx)(cublasHandle_t handle, Int n, const void *x, cudaDataType xType, Int incx,
                                  void *result, cudaDataType resultType, cudaDataType executiontype) {
    return reduce(handle, run_asum, executiontype, any_vector(xType, x, n, incx), scalar(resultType, result));
}

cublasStatus_t MIXED_NAME(AxpyEx)(cublasHandle_t handle, Int n, const void *alpha, cudaDataType alphaType,
                                  const void *x, cudaDataType xType, Int incx, void *y, cudaDataType yType, Int incy,
                                  cudaDataType executiontype) {
    return submit(handle, &(Call){run_axpy, executiontype, .n = MAX(n, 0),
                                  .operands = {scalar(alphaType, alpha), [X] = any_vector(xType, x, n, incx),
                                               written(any_vector(yType, y, n, incy))}});
}

cublasStatus_t MIXED_NAME(ScalEx)(cublasHandle_t handle, Int n, const void *alpha, cudaDataType alphaType, void *x,
                                  cudaDataType xType, Int incx, cudaDataType executionType) {
    if (n < 0 || incx <= 0) n = 0;
    return submit(handle,
                  &(Call){run_scal, executionType, .n = n,
                          .operands = {scalar(alphaType, alpha), [X] = written(any_vector(xType, x, n, incx))}});
}

cublasStatus_t MIXED_NAME(GemmEx)(GEMM_SHAPE, const void *alpha, const void *a, cudaDataType Atype, Int lda,
                                  const void *b, cudaDataType Btype, Int ldb, const void *beta, void *c,
                                  cudaDataType Ctype, Int ldc, cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    (void)algo;
    return GEMM(gemm_types(computeType, Atype, Btype, Ctype), UNBATCHED);
}

cublasStatus_t MIXED_NAME(SgemmEx)(GEMM_SHAPE, const float *alpha, const void *a, cudaDataType Atype, Int lda,
                                   const void *b, cudaDataType Btype, Int ldb, const float *beta, void *c,
                                   cudaDataType Ctype, Int ldc) {
    return GEMM(gemm_types(CUBLAS_COMPUTE_32F, Atype, Btype, Ctype), UNBATCHED);
}

cublasStatus_t MIXED_NAME(GemmBatchedEx)(GEMM_SHAPE, const void *alpha, const void *const a[], cudaDataType Atype,
                                         Int lda, const void *const b[], cudaDataType Btype, Int ldb, const void *beta,
                                         void *const c[], cudaDataType Ctype, Int ldc, Int batchCount,
                                         cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    (void)algo;
    return GEMM(gemm_types(computeType, Atype, Btype, Ctype), LISTED);
}

cublasStatus_t MIXED_NAME(GemmStridedBatchedEx)(GEMM_SHAPE, const void *alpha, const void *a, cudaDataType Atype,
                                                Int lda, long long strideA, const void *b, cudaDataType Btype, Int ldb,
                                                long long strideB, const void *beta, void *c, cudaDataType Ctype,
                                                Int ldc, long long strideC, Int batchCount,
                                                cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    (void)algo;
    return GEMM(gemm_types(computeType, Atype, Btype, Ctype), STRIDED);
}

/* The header declares the half forms to C++ alone. */
GEMM_FORMS(API_EXPORT, MIXED_NAME(Hgemm), MIXED_NAME(HgemmBatched), MIXED_NAME(HgemmStridedBatched), uint16_t,
           CUDA_R_16F)

TRANSFERS(Set)
TRANSFERS(Get)
