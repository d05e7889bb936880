// Sums an array: a grid-stride loop, shuffles within each warp, shared memory across warps, an atomic across blocks.
#include "example.h"

#include <numeric>

constexpr int BLOCK = 256, WARP = 32;

__device__ int warp_sum(int value) {
    for (int offset = WARP / 2; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

__global__ void sum(const int *values, int count, int *total) {
    __shared__ int warp_totals[BLOCK / WARP];
    int partial = 0;
    for (int i = blockIdx.x * BLOCK + threadIdx.x; i < count; i += gridDim.x * BLOCK) partial += values[i];

    partial = warp_sum(partial);
    if (threadIdx.x % WARP == 0) warp_totals[threadIdx.x / WARP] = partial;
    __syncthreads();

    if (threadIdx.x < WARP) {
        partial = warp_sum(threadIdx.x < BLOCK / WARP ? warp_totals[threadIdx.x] : 0);
        if (threadIdx.x == 0) atomicAdd(total, partial);
    }
}

int main() {
    const int count = 5000000;
    auto values = random_values<int>(count, 100);
    int *device_values = to_device(values), *device_total = to_device(std::vector<int>{0});

    sum<<<512, BLOCK>>>(device_values, count, device_total);
    auto total = from_device(device_total, 1);
    for (int *array : {device_values, device_total}) CHECK(cudaFree(array));

    return verdict("reduction", total, {std::accumulate(values.begin(), values.end(), 0)});
}
