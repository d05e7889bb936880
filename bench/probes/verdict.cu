// verdict add|convolution|multiply SIZE PASSES: a first CUDA program, with pageable copies. It prints its own times.
#include "../../examples/example.h"
#include "../kernels/convolution.cu"
#include "../kernels/gemm_tiled.cu"
#include "../kernels/vector_add.cu"

#include <chrono>
#include <string>

static double lap_us() {
    static auto last = std::chrono::steady_clock::now();
    auto before = last;
    last = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::micro>(last - before).count();
}

static void launch(const std::string &kind, const float *a, const float *b, float *c, int n) {
    dim3 square(16, 16), tiles(blocks_for(n, 16), blocks_for(n, 16));
    if (kind == "add") vector_add<<<blocks_for(n, 256), 256>>>(a, b, c, n);
    if (kind == "convolution") convolution<<<tiles, square>>>(a, b, c, n, n);
    if (kind == "multiply") gemm_tiled<<<tiles, square>>>(a, b, c, n);
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    std::string kind = argv[1];
    int n = atoi(argv[2]), passes = atoi(argv[3]);
    size_t count = kind == "add" ? n : size_t(n) * n;
    lap_us();
    std::vector<float> left(count, 0.75f), right(kind == "convolution" ? 49 : count, 1.5f), result(count);
    double host = lap_us();
    CHECK(cudaFree(nullptr));
    lap_us();
    float *a = to_device(left), *b = to_device(right), *c = device_array<float>(count);
    CHECK(cudaDeviceSynchronize());
    double copies = lap_us();
    launch(kind, a, b, c, 16); // loads or compiles the kernel
    CHECK(cudaDeviceSynchronize());
    lap_us();
    for (int pass = 0; pass < passes; pass++) launch(kind, a, b, c, n);
    CHECK(cudaDeviceSynchronize());
    double kernels = lap_us();
    CHECK(cudaMemcpy(result.data(), c, count * sizeof(float), cudaMemcpyDeviceToHost));
    for (float *array : {a, b, c}) CHECK(cudaFree(array));
    copies += lap_us();
    for (auto *array : {&left, &right, &result}) std::vector<float>().swap(*array);
    printf("{\"host_us\": %.1f, \"copies_us\": %.1f, \"kernels_us\": %.1f}\n", host + lap_us(), copies, kernels);
}
