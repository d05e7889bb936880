// The classic vector add, timed from outside as a whole process.
#include <cstdio>
#include <cstdlib>

__global__ void add(const float *a, const float *b, float *c, size_t n) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

int main(int argc, char **argv) {
    size_t n = argc > 1 ? strtoull(argv[1], NULL, 10) : 256 << 20, bytes = n * sizeof(float);
    float *a = (float *)malloc(bytes), *b = (float *)malloc(bytes), *c = (float *)malloc(bytes);
    for (size_t i = 0; i < n; i++) a[i] = (float)(i % 1024), b[i] = 2 * a[i] + 1;

    float *device_a, *device_b, *device_c;
    cudaMalloc(&device_a, bytes);
    cudaMalloc(&device_b, bytes);
    cudaMalloc(&device_c, bytes);
    cudaMemcpy(device_a, a, bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(device_b, b, bytes, cudaMemcpyHostToDevice);
    add<<<(n + 255) / 256, 256>>>(device_a, device_b, device_c, n);
    cudaMemcpy(c, device_c, bytes, cudaMemcpyDeviceToHost);

    for (size_t i = 0; i < n; i += 1021)
        if (c[i] != a[i] + b[i]) return printf("element %zu is wrong\n", i), 1;
    cudaFree(device_a);
    cudaFree(device_b);
    cudaFree(device_c);
    free(a);
    free(b);
    free(c);
    return 0;
}
