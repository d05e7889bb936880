// Copies in, kernels and copies out use different engines. With pinned memory and streams, all three work at once.
#include "guide.h"

#include <algorithm>

__global__ void square(float *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] *= data[i];
}

int main(int argc, char **argv) {
    const int n = 1 << 23;
    std::string version = chosen(argc, argv, {"before", "pinned", "after"});
    std::vector<float> values = random_values<float>(n, 100), expected = values;
    float *host = values.data(), *data = device_array<float>(n);
    if (version != "before") {
        CHECK(cudaMallocHost(&host, n * sizeof(float)));
        std::copy(values.begin(), values.end(), host);
    }
    std::vector<cudaStream_t> streams(version == "after" ? 8 : 1);
    for (cudaStream_t &stream : streams) CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMemset(data, 0, 256 * sizeof(float)));
    square<<<1, 256>>>(data); // the first launch loads the kernel, which should not be timed

    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    CHECK(cudaEventRecord(start));
    size_t chunk = n / streams.size(), bytes = chunk * sizeof(float), at = 0;
    for (cudaStream_t stream : streams) {
        CHECK(cudaMemcpyAsync(data + at, host + at, bytes, cudaMemcpyHostToDevice, stream));
        square<<<chunk / 256, 256, 0, stream>>>(data + at);
        CHECK(cudaMemcpyAsync(host + at, data + at, bytes, cudaMemcpyDeviceToHost, stream));
        at += chunk;
    }
    CHECK(cudaEventRecord(end));
    CHECK(cudaEventSynchronize(end));
    float milliseconds;
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    printf("in, square and out: %.2f ms\n", milliseconds);

    for (float &value : expected) value *= value;
    int status = verdict("overlap", std::vector<float>(host, host + n), expected);
    CHECK(cudaFree(data));
    if (version != "before") CHECK(cudaFreeHost(host));
    return status;
}
