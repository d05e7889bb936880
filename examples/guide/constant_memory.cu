// Constant memory serves one address at a time: free when all lanes want the same one, slow when they do not.
#include "guide.h"

const int TAPS = 32;
__constant__ float constant_weights[TAPS];

__global__ void filter_global(const float *in, const float *weights, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int tap = 0; tap < TAPS; tap++) sum += weights[tap] * in[i + tap];
    out[i] = sum;
}

__global__ void filter_constant(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int tap = 0; tap < TAPS; tap++) sum += constant_weights[tap] * in[i + tap];
    out[i] = sum;
}

// The same sum, but each lane starts at a different tap.
__global__ void filter_staggered(const float *in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int step = 0; step < TAPS; step++) {
        int tap = (step + threadIdx.x) % TAPS;
        sum += constant_weights[tap] * in[i + tap];
    }
    out[i] = sum;
}

int main(int argc, char **argv) {
    const int n = 1 << 20;
    std::string version = chosen(argc, argv, {"before", "after", "staggered"});
    std::vector<float> values = random_values<float>(n + TAPS, 100), weights = random_values<float>(TAPS, 8),
                       expected(n);
    float *in = to_device(values), *out = device_array<float>(n), *taps = to_device(weights);
    CHECK(cudaMemcpyToSymbol(constant_weights, weights.data(), sizeof constant_weights));
    if (version == "before") filter_global<<<n / 256, 256>>>(in, taps, out);
    if (version == "after") filter_constant<<<n / 256, 256>>>(in, out);
    if (version == "staggered") filter_staggered<<<n / 256, 256>>>(in, out);

    for (int i = 0; i < n; i++)
        for (int tap = 0; tap < TAPS; tap++) expected[i] += weights[tap] * values[i + tap];
    int status = verdict("constant memory", from_device(out, n), expected);
    for (float *array : {in, out, taps}) CHECK(cudaFree(array));
    return status;
}
