// The rest of cuBLAS: banded and packed matrices, rotations, LU, narrow types, 64-bit sizes, capture and cuBLASXt.
// nvcc: -lcublas
#include "../harness/blas.h"

#include <cublasXt.h>

using Real = float;
static const float two = 2, minus = -1, zero = 0;
constexpr cublasDiagType_t UNIT = CUBLAS_DIAG_UNIT, FULL = CUBLAS_DIAG_NON_UNIT;

template <class Item> static Item **spaced(Item *first, int step) {
    return device_array<Item *>(2, [=](int i) { return first + i * step; });
}

static void show_rounded(const char *label, const double *on_device, int count) {
    double values[ROOM];
    MUST(cudaMemcpy(values, on_device, count * sizeof(double), cudaMemcpyDeviceToHost));
    for (int i = 0; i < count; i++) values[i] = round(values[i] * 4096) / 4096 + 0.0;
    show_host(label, values, count);
}

CASE(other_storage) {
    cublasHandle_t h = new_handle();
    float *a = numbers<float>(1), *b = numbers<float>(2), *c;
    INTO_C(cublasSgbmv(h, T, 5, 4, 2, 1, &two, a, 5, b, -1, &minus, c, -2));
    INTO_C(cublasSsbmv(h, LOWER, 5, 2, &two, a, 4, b, 2, &minus, c, 1));
    INTO_C(cublasSspmv(h, UPPER, 5, &two, a, b, 1, &minus, c, 2));
    INTO_C(cublasStbmv(h, UPPER, N, FULL, 5, 1, a, 3, c, 1));
    INTO_C(cublasStbsv(h, LOWER, T, UNIT, 5, 2, a, 3, c, 2));
    INTO_C(cublasStpmv(h, LOWER, T, FULL, 5, a, c, 1));
    INTO_C(cublasStpsv(h, UPPER, N, UNIT, 5, a, c, -1));
    INTO_C(cublasSspr(h, LOWER, 4, &two, a, 2, c));
    INTO_C(cublasSsyr2(h, UPPER, 4, &two, a, 1, b, 2, c, 5));
    INTO_C(cublasSspr2(h, UPPER, 4, &two, a, 1, b, 1, c));
    INTO_C(cublasSsyr2k(h, LOWER, N, 4, 3, &two, a, 4, b, 5, &minus, c, 4));
    INTO_C(cublasSsyrkx(h, LOWER, N, 5, 3, &two, a, 5, b, 6, &minus, c, 5));
    INTO_C(cublasSsyrkx(h, UPPER, T, 5, 3, &two, a, 3, b, 4, &minus, c, 6));
    INTO_C(cublasStrmm(h, RIGHT, LOWER, T, UNIT, 3, 4, &two, a, 4, c, 3, c, 3));
    INTO_C(cublasSgeam(h, T, N, 5, 6, &two, a, 6, &zero, NULL, 5, c, 5));
    INTO_C(cublasSgeam(h, N, T, 5, 6, &two, c, 5, &minus, b, 6, c, 5));
    INTO_C(cublasSdgmm(h, LEFT, 3, 4, a, 3, b, -2, c, 4));
    INTO_C(cublasSgemvStridedBatched(h, T, 2, 3, &two, a, 2, 6, b, 1, 2, &minus, c, 1, 4, 3));
    INTO_C(cublasSgemvBatched(h, N, 2, 3, &two, spaced(a, 6), 2, spaced(b, 3), 1, &zero, spaced(c, 5), 2, 2));
    INTO_C(cublasStrsmBatched(h, RIGHT, UPPER, N, UNIT, 2, 3, &two, spaced(a, 9), 3, spaced(c, 8), 2, 2));
    INTO_C(cublasSgemm_64(h, N, T, 3, 4, 5, &two, a, 4, b, 6, &minus, c, 5));
    INTO_C(cublasSgemm(h, N, N, 3, 4, 5, &zero, NULL, 3, NULL, 5, &two, c, 3));
    INTO_C(cublasSaxpy(h, 5, &two, a + 1, 0, c, 1));
    INTO_C(cublasSaxpy(h, -1, &two, a, 1, c, 1));
    INTO_C(cublasSscal(h, 5, &two, c, -1));
    int64_t index;
    SHOW_VALUE((cublasIsamin_64(h, 20, b, 2, &index), index));
    SHOW(MUTED(cublasSgeam(h, T, N, 4, 4, &two, c, 4, &minus, b, 4, c, 4)));
    SHOW(MUTED(cublasSgemm(h, (cublasOperation_t)7, N, 3, 3, 3, &two, a, 3, b, 3, &minus, c, 3)));
    SHOW(MUTED(cublasSgemm(h, N, N, 0, 3, 3, &two, NULL, 1, b, 3, &minus, NULL, 1)));
    SHOW(MUTED(cublasSetVector(3, 4, &two, 0, c, 1)));
}

CASE(sums_larger_than_a_tile) {
    constexpr int rows = 1100, columns = 45;
    auto large = [](int seed) {
        return device_array<double>(rows * columns, [=](int i) { return noise(i + seed) % 99; });
    };
    cublasHandle_t h = new_handle();
    double *a = large(0), *b = large(5), *c = large(9), three = 3, five = 5;
    for (cublasOperation_t op_a : {N, T})
        for (cublasOperation_t op_b : {N, T}) {
            MUST(cublasDgeam(h, op_a, op_b, rows, columns, &three, a, op_a == N ? rows : columns, &five, b,
                             op_b == N ? rows : columns, c, rows));
            show_device("c", c, rows * columns);
        }
}

CASE(rotations) {
    cublasHandle_t h = new_handle();
    float a = 3, b = 4, cosine, sine, *c, flagged[5] = {-1, 1, 2, 3, -1}, made[5] = {};
    SHOW(cublasSrotg(h, &a, &b, &cosine, &sine));
    printf("%.4f %.4f %.4f %.4f\n", a, b, cosine, sine);
    INTO_C(cublasSrotm(h, 4, c, 1, c + 8, 2, flagged));
    float d1 = 2, d2 = 1, x = 4, y = 2;
    SHOW(cublasSrotmg(h, &d1, &d2, &x, &y, made));
    printf("%.4f %.4f %.4f, flag %g: %.4f %.4f\n", d1, d2, x, made[0], made[2], made[3]);
}

CASE(lu) {
    cublasHandle_t h = new_handle();
    auto square = [] { return device_array<double>(18, [](int i) { return (noise(i) % 97) / 8.0 + 1; }); };
    double *a = square(), *solved = numbers<double>(4), *inverse = device_array<double>(18), *unpivoted = square();
    int *pivots = device_array<int>(6), *info = device_array<int>(2), status = 5;
    SHOW(cublasDgetrfBatched(h, 3, spaced(a, 9), 3, pivots, info, 2));
    show_rounded("factors", a, 18);
    show_device("pivots", pivots, 6);
    for (cublasOperation_t op : {N, T}) {
        SHOW(cublasDgetrsBatched(h, op, 3, 2, spaced(a, 9), 3, pivots, spaced(solved, 6), 3, &status, 2));
        show_rounded("solved", solved, 12);
    }
    SHOW_VALUE(status);
    SHOW(cublasDgetriBatched(h, 3, spaced(a, 9), 3, pivots, spaced(inverse, 9), 3, info, 2));
    show_rounded("inverse", inverse, 18);
    SHOW(cublasDgetrfBatched(h, 3, spaced(unpivoted, 9), 3, NULL, info, 2));
    show_rounded("unpivoted", unpivoted, 18);
    double *singular = device_array<double>(8, [](int i) { return i < 4 ? 2.0 : i; });
    SHOW(cublasDgetrfBatched(h, 2, spaced(singular, 4), 2, pivots, info, 2));
    show_device("info", info, 2);
}

// Every finite value goes through single precision and back, rounded on the way.
template <class Narrow> static void scale_every_value(cublasHandle_t h, cudaDataType type, int finite) {
    Narrow *values = device_array<Narrow>(2 * finite, [](int i) { return bits_as<Narrow>(i / 2 | i % 2 << 15); });
    float factor = 1.5f;
    SHOW(cublasScalEx(h, 2 * finite, &factor, CUDA_R_32F, values, type, 1, CUDA_R_32F));
    show_device("bits", (unsigned short *)values, 2 * finite);
}

CASE(narrow_types) {
    using Real = __half;
    cublasHandle_t h = new_handle();
    __half *a = numbers<__half>(1), *b = numbers<__half>(2), *c, result, half_two = 2, half_minus = -1;
    constexpr cudaDataType F16 = CUDA_R_16F, F32 = CUDA_R_32F;
    scale_every_value<__half>(h, F16, 0x7c00);
    scale_every_value<nv_bfloat16>(h, CUDA_R_16BF, 0x7f80);
    INTO_RESULT(cublasDotEx(h, 20, a, F16, 2, b, F16, -1, &result, F16, F32));
    INTO_RESULT(cublasNrm2Ex(h, 20, a, F16, 1, &result, F16, F32));
    INTO_C(cublasAxpyEx(h, 6, &two, F32, a, F16, 1, c, F16, 3, F32));
    INTO_C(cublasHgemm(h, N, T, 3, 4, 5, &half_two, a, 4, b, 6, &half_minus, c, 5));
    INTO_C(cublasHgemmStridedBatched(h, N, N, 2, 2, 3, &half_two, a, 2, 6, b, 3, 6, &half_minus, c, 3, 7, 3));
    INTO_C(cublasGemmBatchedEx(h, T, N, 2, 2, 3, &two, (void **)spaced(a, 6), F16, 3, (void **)spaced(b, 6), F16, 3,
                               &zero, (void **)spaced(c, 9), F16, 2, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    SHOW(MUTED(cublasSgemmEx(h, N, N, 2, 2, 2, &two, a, F16, 2, b, F32, 2, &zero, c, F32, 2)));
}

CASE(in_a_graph) {
    cublasHandle_t h = new_handle();
    cudaStream_t stream = new_stream();
    float *a = numbers<float>(1), *c = numbers<float>(3), factor = 2;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cublasSetStream(h, stream));
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cublasSaxpy(h, 8, &factor, a, 1, c, 1));
    SHOW(cudaStreamEndCapture(stream, &graph));
    factor = 100;
    MUST(cudaGraphInstantiate(&executable, graph));
    for (int i = 0; i < 3; i++) MUST(cudaGraphLaunch(executable, stream));
    show("c", c, 10);
}

CASE(matrices_on_the_host) {
    cublasXtHandle_t h;
    int device = 0;
    float a[6] = {1, 2, 3, 4, 5, 6}, c[4] = {1, 1, 1, 1};
    SHOW(cublasXtCreate(&h));
    SHOW(cublasXtDeviceSelect(h, 1, &device));
    SHOW(cublasXtSetBlockDim(h, 64));
    SHOW(cublasXtSgemm(h, N, N, 2, 2, 3, &two, a, 2, numbers<float>(2), 3, &minus, c, 2));
    show_host("c", c, 4);
    SHOW(cublasXtDestroy(h));
}
