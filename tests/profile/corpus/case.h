// A case prepares its inputs on the host and makes exactly one launch.
#pragma once

#include <cstdint>
#include <cuda_runtime.h>
#include <vector>

struct Case {
    Case(const char *name, void (*run)());
};

#define CASE(name)                                                                                                     \
    static void run_##name();                                                                                          \
    static Case case_##name(#name, run_##name);                                                                        \
    static void run_##name()

constexpr int K = 1 << 10, M = 1 << 20;

void check(cudaError_t error);

// Device memory that lasts until the case ends, holding a copy of `from`, or zeros.
void *device_bytes(size_t bytes, const void *from);

__host__ __device__ inline unsigned mix(unsigned x) {
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x ^ x >> 15) * 0x846ca68b;
    return x ^ x >> 16;
}

template <typename T> T *zeros(size_t count) { return (T *)device_bytes(count * sizeof(T), nullptr); }

template <typename T, typename Element> T *filled(size_t count, Element element) {
    static std::vector<T> values;
    values.resize(count);
    for (unsigned i = 0; i < count; i++) values[i] = T(element(i));
    return (T *)device_bytes(count * sizeof(T), values.data());
}

template <typename T = float> T *reals(size_t count, float low = 0, float high = 1, unsigned series = 0) {
    return filled<T>(count, [=, seed = mix(count + series)](unsigned i) {
        return low + (high - low) * 0x1p-24f * int(mix(i + seed) >> 8);
    });
}

template <typename T = int> T *integers(size_t count, unsigned limit, unsigned series = 0) {
    return filled<T>(count,
                     [=, seed = mix(count + series)](unsigned i) { return uint64_t(mix(i + seed)) * limit >> 32; });
}

// The offsets of `rows` rows with lengths from 1 to `longest`, and their total.
int *row_starts(int rows, int longest, int &total);

inline unsigned blocks(size_t items, unsigned block = 256) { return (items + block - 1) / block; }
inline dim3 tiles(int width, int height, dim3 tile) { return dim3(blocks(width, tile.x), blocks(height, tile.y)); }

__device__ inline int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }
__device__ inline int grid_threads() { return gridDim.x * blockDim.x; }

template <typename T> __device__ T warp_sum(T value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    return value;
}
