/* Times our libcublas beside the OpenBLAS call that does its work, alternating the two and taking each one's best. */
#include <cblas.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BYTES = 128 << 20, ROUNDS = 9 };

typedef struct {
    void *a, *b, *c;
} Buffers;

static cublasHandle_t handle;
static Buffers host, device;
static int failures;

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#define TIME(best, repeats, ...)                                                                                       \
    do {                                                                                                               \
        double start = seconds();                                                                                      \
        for (int repeat = 0; repeat < (repeats); repeat++) __VA_ARGS__;                                                \
        failures += cudaDeviceSynchronize() != cudaSuccess;                                                            \
        best = fmin(best, (seconds() - start) / (repeats));                                                            \
    } while (0)

#define COMPARE(label, repeats, ours, ...)                                                                             \
    do {                                                                                                               \
        double through = INFINITY, direct = INFINITY;                                                                  \
        for (int round = 0; round < ROUNDS; round++) {                                                                 \
            TIME(through, repeats, failures += (ours) != CUBLAS_STATUS_SUCCESS);                                       \
            TIME(direct, repeats, __VA_ARGS__);                                                                        \
        }                                                                                                              \
        printf("| %s | %.1f | %.1f | %.2f |\n", label, 1e6 * through, 1e6 * direct, through / direct);                 \
    } while (0)

/* The bytes 0x3c make a small normal number in every format. */
static void allocate(void **on_host, void **on_device) {
    failures += cudaMalloc(on_device, BYTES) || cudaMemset(*on_device, 0x3c, BYTES);
    failures += !(*on_host = aligned_alloc(4096, BYTES)) || cudaMemcpy(*on_host, *on_device, BYTES, cudaMemcpyDefault);
}

#define N CUBLAS_OP_N
#define DIRECT_GEMM(routine, n, offset)                                                                                \
    routine(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, (void *)((char *)host.a + (offset)), n,             \
            (void *)((char *)host.b + (offset)), n, 0, (void *)((char *)host.c + (offset)), n)
#define GEMM_EX(n, type, scalars, compute)                                                                             \
    cublasGemmEx(handle, N, N, n, n, n, &(scalars){1}, device.a, type, n, device.b, type, n, &(scalars){0}, device.c,  \
                 type, n, compute, CUBLAS_GEMM_DEFAULT)
#define COMPARE_SINGLE(label, n, repeats, type)                                                                        \
    COMPARE(label, repeats, GEMM_EX(n, type, float, CUBLAS_COMPUTE_32F), DIRECT_GEMM(cblas_sgemm, n, 0))

int main(void) {
    allocate(&host.a, &device.a);
    allocate(&host.b, &device.b);
    allocate(&host.c, &device.c);
    if (failures || cublasCreate(&handle)) return 1;
    float one = 1, zero = 0, sum = 0;
    printf("| call | libcublas, µs | OpenBLAS, µs | ratio |\n|---|---|---|---|\n");
    COMPARE_SINGLE("sgemm 2048", 2048, 1, CUDA_R_32F);
    COMPARE_SINGLE("sgemm 256", 256, 100, CUDA_R_32F);
    COMPARE_SINGLE("sgemm 32", 32, 10000, CUDA_R_32F);
    COMPARE_SINGLE("half GemmEx 2048, beside sgemm", 2048, 1, CUDA_R_16F);
    COMPARE_SINGLE("bf16 GemmEx 2048, beside sgemm", 2048, 1, CUDA_R_16BF);
    COMPARE("dgemm 1024", 2, GEMM_EX(1024, CUDA_R_64F, double, CUBLAS_COMPUTE_64F), DIRECT_GEMM(cblas_dgemm, 1024, 0));
    COMPARE("1,000 strided sgemms of 64", 2,
            cublasSgemmStridedBatched(handle, N, N, 64, 64, 64, &one, device.a, 64, 4096, device.b, 64, 4096, &zero,
                                      device.c, 64, 4096, 1000),
            for (int i = 0; i < 1000; i++) DIRECT_GEMM(cblas_sgemm, 64, i * 4096 * sizeof(float)));
    COMPARE("sgemv 4096", 10, cublasSgemv(handle, N, 4096, 4096, &one, device.a, 4096, device.b, 1, &zero, device.c, 1),
            cblas_sgemv(CblasColMajor, CblasNoTrans, 4096, 4096, 1, host.a, 4096, host.b, 1, 0, host.c, 1));
    COMPARE("saxpy 2^24", 5, cublasSaxpy(handle, 1 << 24, &one, device.a, 1, device.c, 1),
            cblas_saxpy(1 << 24, 1, host.a, 1, host.c, 1));
    COMPARE("sdot 2^20", 100, cublasSdot(handle, 1 << 20, device.a, 1, device.b, 1, &sum),
            sum = cblas_sdot(1 << 20, host.a, 1, host.b, 1));
    COMPARE("sdot 2^12", 10000, cublasSdot(handle, 1 << 12, device.a, 1, device.b, 1, &sum),
            sum = cblas_sdot(1 << 12, host.a, 1, host.b, 1));
    return failures != 0;
}
