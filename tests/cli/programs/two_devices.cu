// Reads a number, computes with it, and copies results back. Its argument says how the second of two runs should stray.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int COUNT = 4096;

__global__ void scale(float *values, float factor, int odd_one, float error) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] *= i == odd_one ? factor * (1 + error) : factor;
}

int main(int argc, char **argv) {
    bool on_cpu = !strcmp(getenv("LOCKSTEP_ON"), "cpu");
    const char *stray = argc > 1 && on_cpu ? argv[1] : "";
    float factor = 0, *device, *pinned;
    if (scanf("%f", &factor) != 1) return 3;
    std::vector<float> host(COUNT, strcmp(stray, "input") ? 2 : 5);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMalloc(&device, COUNT * sizeof(float));
    cudaMallocHost(&pinned, COUNT * sizeof(float));
    cudaMemcpy(device, host.data(), COUNT * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy2D(host.data(), 256, device, 256, 64, 16, cudaMemcpyDeviceToHost);

    float error = !strcmp(stray, "rounding") ? 1e-6f : !strcmp(stray, "fault") ? 0.5f : 0;
    scale<<<COUNT / 128, 128, 0, stream>>>(device, factor, 100, error);
    cudaMemcpyAsync(pinned, device, COUNT * sizeof(float), cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    if (!strcmp(stray, "extra")) cudaMemcpy(pinned, device, 4, cudaMemcpyDeviceToHost);
    printf("%g\n", pinned[0]);
    return !strcmp(stray, "extra") ? 7 : 0;
}
