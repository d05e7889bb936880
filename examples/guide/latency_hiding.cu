// An SM hides one warp's wait for memory by running another. Here a buffer that is too large leaves it few to run.
#include "guide.h"

__global__ void reverse_groups(const float *in, float *out) {
    extern __shared__ float group[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    group[threadIdx.x] = in[i];
    __syncthreads();
    out[i] = group[blockDim.x - 1 - threadIdx.x];
}

int main(int argc, char **argv) {
    const int n = 1 << 22, block = 256;
    std::vector<float> values = random_values<float>(n, 100), expected(n);
    float *in = to_device(values), *out = device_array<float>(n);
    size_t shared_bytes = chosen(argc, argv) == "before" ? 48 * 1024 : block * sizeof(float);
    reverse_groups<<<n / block, block, shared_bytes>>>(in, out);

    for (int i = 0; i < n; i++) expected[i] = values[i ^ (block - 1)];
    int status = verdict("latency hiding", from_device(out, n), expected);
    for (float *array : {in, out}) CHECK(cudaFree(array));
    return status;
}
