// The kernel of matmul.py in CUDA C. Usage: matmul [SIZE [ROUNDS]], with SIZE a multiple of 16.
#include "../../examples/example.h"

#include <chrono>

constexpr int TILE = 16;

__global__ void multiply(const float *a, const float *b, float *product, int size) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float total = 0;
    for (int start = 0; start < size; start += TILE) {
        a_tile[y][x] = a[row * size + start + x];
        b_tile[y][x] = b[(start + y) * size + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) total += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    product[row * size + column] = total;
}

int main(int argc, char **argv) {
    int size = argc > 1 ? atoi(argv[1]) : 1024, rounds = argc > 2 ? atoi(argv[2]) : 20;
    auto a = random_values<float>(size * size, 10), b = random_values<float>(size * size, 10);
    float *device_a = to_device(a), *device_b = to_device(b), *product = device_array<float>(a.size());
    auto best = std::chrono::duration<double, std::milli>::max();
    for (int round = 0; round < rounds; round++) {
        auto start = std::chrono::steady_clock::now();
        multiply<<<dim3(size / TILE, size / TILE), dim3(TILE, TILE)>>>(device_a, device_b, product, size);
        CHECK(cudaDeviceSynchronize());
        best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
    }
    printf("%.3f ms\n", best.count());

    std::vector<float> first_row(size);
    for (int i = 0; i < size * size; i++) first_row[i % size] += a[i / size] * b[i];
    return verdict("first row", from_device(product, size), first_row);
}
