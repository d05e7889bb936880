/* A whole vector add, timed from outside. Prints its peak memory as JSON: a parent's rusage would count the parent's.
 */
#include <stdio.h>
#include <vector>

__global__ void vector_add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}

static long peak_kilobytes() {
    char line[256];
    long peak = -1;
    FILE *status = fopen("/proc/self/status", "r");
    if (!status) return peak;
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
    fclose(status);
    return peak;
}

int main(int argc, char **argv) {
    const int n = argc > 1 ? atoi(argv[1]) : 50000;
    const size_t bytes = n * sizeof(float);
    std::vector<float> a(n, 1), b(n, 2), c(n);
    float *device[3];
    for (float *&array : device) cudaMalloc(&array, bytes);
    cudaMemcpy(device[0], a.data(), bytes, cudaMemcpyHostToDevice);
    cudaMemcpy(device[1], b.data(), bytes, cudaMemcpyHostToDevice);
    vector_add<<<(n + 255) / 256, 256>>>(device[0], device[1], device[2], n);
    cudaMemcpy(c.data(), device[2], bytes, cudaMemcpyDeviceToHost);
    for (float *array : device) cudaFree(array);
    for (float sum : c)
        if (sum != 3) return 1;
    printf("{\"touched_bytes\": %zu, \"peak_bytes\": %ld}\n", 6 * bytes, 1024 * peak_kilobytes());
    return 0;
}
