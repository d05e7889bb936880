// One thread too many passes the test. The result is right all the same, so only `lockstep check` shows the bug.
#include <cstdio>

__global__ void scale(float *data, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) data[i] *= 2;
}

int main() {
    float *data;
    cudaMallocManaged(&data, 1000 * sizeof(float));
    for (int i = 0; i < 1000; i++) data[i] = i;
    scale<<<4, 256>>>(data, 1000);
    cudaDeviceSynchronize();
    printf("%g\n", data[999]);
    cudaFree(data);
}
