/* Times an empty launch, large copies and a large memset through the CUDA runtime. Prints JSON. */
#include "../host/support.h"

#include <stdio.h>
#include <string.h>

__global__ void empty() {}

template <typename Work> static double median_seconds(size_t runs, Work work) {
    double *times = new double[runs];
    for (size_t run = 0; run < runs; run++) {
        double start = seconds_now();
        work();
        cudaDeviceSynchronize();
        times[run] = seconds_now() - start;
    }
    cudaError_t error = cudaGetLastError();
    if (error != cudaSuccess) errx(1, "%s", cudaGetErrorName(error));
    double result = median(times, runs);
    delete[] times;
    return result;
}

int main() {
    const size_t bytes = 256 << 20;
    void *host = malloc(bytes), *a = nullptr, *b = nullptr;
    if (!host || cudaMalloc(&a, bytes) != cudaSuccess || cudaMalloc(&b, bytes) != cudaSuccess) errx(1, "out of memory");
    memset(host, 1, bytes);
    double launch = median_seconds(20000, [] { empty<<<1, 32>>>(); });
    double to_device = median_seconds(7, [&] { cudaMemcpy(a, host, bytes, cudaMemcpyHostToDevice); });
    double on_device = median_seconds(7, [&] { cudaMemcpy(b, a, bytes, cudaMemcpyDeviceToDevice); });
    double to_host = median_seconds(7, [&] { cudaMemcpy(host, b, bytes, cudaMemcpyDeviceToHost); });
    double fill = median_seconds(7, [&] { cudaMemset(a, 1, bytes); });
    /* Copies count bytes read and bytes written, as limits.c does. */
    printf("{\"launch\": %g, \"to_device\": %g, \"on_device\": %g, \"to_host\": %g, \"memset\": %g}\n", launch,
           2 * bytes / to_device, 2 * bytes / on_device, 2 * bytes / to_host, bytes / fill);
    free(host);
    return 0;
}
