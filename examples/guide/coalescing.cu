// Memory moves in sectors of 32 bytes. A warp does best when its lanes touch neighbouring addresses.
#include "guide.h"

__global__ void lanes_down(const float *in, float *out, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
    out[row * n + column] = in[row * n + column] + 1;
}

__global__ void lanes_across(const float *in, float *out, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    out[row * n + column] = in[row * n + column] + 1;
}

int main(int argc, char **argv) {
    const int n = 2048;
    std::vector<float> values = random_values<float>(n * n, 100);
    float *in = to_device(values), *out = device_array<float>(n * n);
    dim3 block(32, 8), grid(n / 32, n / 8);
    if (chosen(argc, argv) == "before")
        lanes_down<<<grid, block>>>(in, out, n);
    else
        lanes_across<<<grid, block>>>(in, out, n);

    for (float &value : values) value += 1;
    int status = verdict("coalescing", from_device(out, n * n), values);
    for (float *array : {in, out}) CHECK(cudaFree(array));
    return status;
}
