// cuBLAS levels 1 to 3, mixed precision, batches, pointer modes and stream order. Small integers keep sums exact.
// nvcc: -lcublas
#include "../harness/blas.h"

#define LEVELS(S, s)                                                                                                   \
    cublasHandle_t h = new_handle();                                                                                   \
    Real *a = numbers<Real>(1), *b = numbers<Real>(2), *c, two = 2, minus = -1, zero = 0, result;                      \
    int index;                                                                                                         \
    INTO_C(cublas##S##axpy(h, 9, &two, a, 2, c, 1));                                                                   \
    INTO_C(cublas##S##scal(h, 5, &two, c, 3));                                                                         \
    INTO_C(cublas##S##copy(h, 6, a, -1, c, 2));                                                                        \
    INTO_C(cublas##S##swap(h, 4, c, 1, c + 10, 2));                                                                    \
    INTO_C(cublas##S##rot(h, 4, c, 1, c + 10, 1, &two, &minus));                                                       \
    INTO_RESULT(cublas##S##dot(h, 20, a, 1, b, 2, &result));                                                           \
    INTO_RESULT(cublas##S##asum(h, 20, a, 2, &result));                                                                \
    INTO_RESULT(cublas##S##nrm2(h, 20, a, 1, &result));                                                                \
    SHOW_VALUE((cublasI##s##amax(h, 20, b, 1, &index), index));                                                        \
    SHOW_VALUE((cublasI##s##amin(h, 20, b, 1, &index), index));                                                        \
    SHOW_VALUE((cublasI##s##amax(h, 0, b, 1, &index), index));                                                         \
    INTO_C(cublas##S##gemv(h, N, 4, 5, &two, a, 6, b, 1, &minus, c, 2));                                               \
    INTO_C(cublas##S##gemv(h, T, 4, 5, &two, a, 6, b, 2, &zero, c, 1));                                                \
    INTO_C(cublas##S##gbmv(h, N, 5, 5, 1, 2, &two, a, 4, b, 1, &minus, c, 1));                                         \
    INTO_C(cublas##S##symv(h, UPPER, 5, &two, a, 5, b, 1, &minus, c, 1));                                              \
    INTO_C(cublas##S##ger(h, 3, 4, &two, a, 1, b, 1, c, 5));                                                           \
    INTO_C(cublas##S##syr(h, LOWER, 4, &two, a, 1, c, 4));                                                             \
    INTO_C(cublas##S##trmv(h, UPPER, T, CUBLAS_DIAG_NON_UNIT, 5, a, 5, c, 1));                                         \
    INTO_C(cublas##S##trsv(h, LOWER, N, CUBLAS_DIAG_UNIT, 5, a, 5, c, 1));                                             \
    INTO_C(cublas##S##gemm(h, N, N, 3, 4, 5, &two, a, 4, b, 6, &minus, c, 5));                                         \
    INTO_C(cublas##S##gemm(h, T, T, 3, 4, 5, &two, a, 5, b, 4, &zero, c, 3));                                          \
    INTO_C(cublas##S##gemm(h, N, N, 3, 4, 0, &two, a, 4, b, 6, &minus, c, 5));                                         \
    INTO_C(cublas##S##symm(h, RIGHT, LOWER, 3, 4, &two, a, 4, b, 3, &minus, c, 3));                                    \
    INTO_C(cublas##S##syrk(h, UPPER, T, 4, 3, &two, a, 3, &minus, c, 4));                                              \
    INTO_C(cublas##S##trmm(h, LEFT, UPPER, N, CUBLAS_DIAG_NON_UNIT, 3, 4, &two, a, 3, b, 4, c, 5));                    \
    INTO_C(cublas##S##trsm(h, LEFT, LOWER, T, CUBLAS_DIAG_UNIT, 4, 3, &two, a, 4, c, 5));                              \
    INTO_C(cublas##S##geam(h, T, N, 3, 4, &two, a, 4, &minus, b, 3, c, 4));                                            \
    INTO_C(cublas##S##dgmm(h, RIGHT, 3, 4, a, 3, b, 2, c, 3));                                                         \
    INTO_C(cublas##S##gemmStridedBatched(h, N, T, 2, 3, 4, &two, a, 2, 8, b, 3, 0, &minus, c, 2, 7, 3));               \
    auto spaced = [](Real *first) { return device_array<Real *>(3, [=](int i) { return first + (2 - i) * 12; }); };    \
    INTO_C(cublas##S##gemmBatched(h, N, N, 2, 3, 4, &two, spaced(a), 2, spaced(b), 4, &zero, spaced(c), 2, 3));        \
    SHOW(MUTED(cublas##S##gemm(h, N, N, 3, 4, 5, &two, a, 2, b, 6, &minus, c, 5)));                                    \
    SHOW(cublas##S##axpy(NULL, 9, &two, a, 2, c, 1));                                                                  \
    SHOW(cublasDestroy(h))

CASE(single_precision) {
    using Real = float;
    LEVELS(S, s);
}

CASE(double_precision) {
    using Real = double;
    LEVELS(D, d);
}

template <class In, class Out, class Scale>
static void mixed(const char *label, cudaDataType in, cudaDataType out, cublasComputeType_t compute) {
    Scale two = 2, minus = -1;
    Out *c = numbers<Out>(3);
    MUST(cublasGemmEx(new_handle(), T, N, 4, 3, 8, &two, numbers<In>(1), in, 8, numbers<In>(2), in, 8, &minus, c, out,
                      4, compute, CUBLAS_GEMM_DEFAULT));
    show(label, c, 12);
}

CASE(mixed_precision) {
    mixed<__half, float, float>("f16 to f32", CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F);
    mixed<__half, __half, float>("f16 through f32", CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F);
    mixed<__half, __half, __half>("f16", CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F);
    mixed<nv_bfloat16, nv_bfloat16, float>("bf16", CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
    mixed<float, float, float>("tf32", CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32);
    mixed<int8_t, int, int>("s8 to s32", CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I);
}

CASE(device_pointers_in_stream_order) {
    cublasHandle_t handle = new_handle();
    cudaStream_t stream = new_stream();
    float *a = numbers<float>(1), *c = numbers<float>(3), *scalar = device_array<float>(1), host[4] = {1, 2, 3, 4};
    SHOW(cublasSetStream(handle, stream));
    SHOW(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    SHOW(cublasSetVector(2, sizeof(float), host, 2, a, 1));
    set<<<1, 1, 0, stream>>>((int *)a + 2, bits_as<int>(10.0f));
    SHOW(cublasSdot(handle, 3, a, 1, a, 1, scalar));
    SHOW(cublasSaxpy(handle, 4, scalar, a, 1, c, 1));
    SHOW(cublasGetMatrix(2, 2, sizeof(float), c, 2, host, 2));
    show_host("host", host, 4);
}
