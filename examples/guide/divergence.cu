// Even elements need one calculation and odd elements another. Lanes that disagree take turns.
#include "guide.h"

__host__ __device__ unsigned work(unsigned x, bool odd, int steps) {
    if (odd)
        for (int step = 0; step < steps; step++) x = (x ^ x >> 7) * 5;
    else
        for (int step = 0; step < steps; step++) x = (x ^ x >> 3) * 9;
    return x;
}

__global__ void by_lane(unsigned *data, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = work(data[i], i % 2, steps);
}

// Of each 64 elements, one warp takes the even ones and the next warp the odd ones.
__global__ void by_warp(unsigned *data, int steps) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, warp = thread / 32, lane = thread % 32;
    int i = warp / 2 * 64 + 2 * lane + warp % 2;
    data[i] = work(data[i], i % 2, steps);
}

__host__ __device__ unsigned little_work(unsigned x, bool odd) {
    if (odd)
        x = 3 * x + 1;
    else
        x = x / 2;
    return x;
}

__global__ void short_if(unsigned *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = little_work(data[i], i % 2);
}

int main(int argc, char **argv) {
    const int n = 1 << 18, steps = 200;
    std::string version = chosen(argc, argv, {"before", "after", "short"});
    std::vector<unsigned> values = random_values<unsigned>(n, 1000);
    unsigned *data = to_device(values);
    if (version == "before") by_lane<<<n / 256, 256>>>(data, steps);
    if (version == "after") by_warp<<<n / 256, 256>>>(data, steps);
    if (version == "short") short_if<<<n / 256, 256>>>(data);

    for (int i = 0; i < n; i++)
        values[i] = version == "short" ? little_work(values[i], i % 2) : work(values[i], i % 2, steps);
    int status = verdict("divergence", from_device(data, n), values);
    CHECK(cudaFree(data));
    return status;
}
