// What the examples share: error checks, arrays on the device, and the verdict.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <random>
#include <vector>

#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        cudaError_t error = (call);                                                                                    \
        if (error != cudaSuccess) {                                                                                    \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(error));                             \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)

// How many blocks of `block` threads cover `count` items.
inline unsigned blocks_for(size_t count, unsigned block) { return (count + block - 1) / block; }

// Whole numbers below `limit`, the same on every run. Small ones keep float sums exact in any order.
template <typename T> std::vector<T> random_values(size_t count, unsigned limit) {
    static std::minstd_rand generator;
    std::vector<T> values(count);
    for (T &value : values) value = generator() % limit;
    return values;
}

template <typename T> T *device_array(size_t count) {
    T *array;
    CHECK(cudaMalloc(&array, count * sizeof(T)));
    return array;
}

template <typename T> T *to_device(const std::vector<T> &values) {
    T *array = device_array<T>(values.size());
    CHECK(cudaMemcpy(array, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return array;
}

// Waits for earlier launches, and reports their errors.
template <typename T> std::vector<T> from_device(const T *array, size_t count) {
    std::vector<T> values(count);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(values.data(), array, count * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
}

// Prints the verdict and returns the exit status.
template <typename T> int verdict(const char *name, const std::vector<T> &result, const std::vector<T> &expected) {
    for (size_t i = 0; i < expected.size(); i++) {
        if (result[i] == expected[i]) continue;
        printf("%s: FAILED, element %zu is %g and should be %g\n", name, i, (double)result[i], (double)expected[i]);
        return 1;
    }
    printf("%s: passed, equal to the host's result\n", name);
    return 0;
}
