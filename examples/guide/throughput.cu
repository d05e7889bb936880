// A GPU thread is slow. A GPU is fast only when it has many thousands of them.
#include "guide.h"

__global__ void scale_alone(const float *in, float *out, int n) {
    for (int i = 0; i < n; i++) out[i] = 2 * in[i];
}

__global__ void scale_together(const float *in, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 2 * in[i];
}

int main(int argc, char **argv) {
    const int n = 1 << 16;
    std::vector<float> values = random_values<float>(n, 100);
    float *in = to_device(values), *out = device_array<float>(n);
    if (chosen(argc, argv) == "before")
        scale_alone<<<1, 1>>>(in, out, n);
    else
        scale_together<<<blocks_for(n, 256), 256>>>(in, out, n);

    for (float &value : values) value *= 2;
    int status = verdict("throughput", from_device(out, n), values);
    for (float *array : {in, out}) CHECK(cudaFree(array));
    return status;
}
