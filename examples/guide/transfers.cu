// The link to the GPU is far slower than the GPU's memory. Data that the host does not need should stay there.
#include "guide.h"

__global__ void advance(float *data) { data[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int main(int argc, char **argv) {
    const int n = 1 << 20, steps = 20;
    const size_t bytes = n * sizeof(float);
    std::vector<float> values = random_values<float>(n, 100), expected = values;
    float *data = device_array<float>(n);
    if (chosen(argc, argv) == "before") {
        for (int step = 0; step < steps; step++) {
            CHECK(cudaMemcpy(data, values.data(), bytes, cudaMemcpyHostToDevice));
            advance<<<n / 256, 256>>>(data);
            CHECK(cudaMemcpy(values.data(), data, bytes, cudaMemcpyDeviceToHost));
        }
    } else {
        CHECK(cudaMemcpy(data, values.data(), bytes, cudaMemcpyHostToDevice));
        for (int step = 0; step < steps; step++) advance<<<n / 256, 256>>>(data);
        CHECK(cudaMemcpy(values.data(), data, bytes, cudaMemcpyDeviceToHost));
    }

    for (float &value : expected) value += steps;
    int status = verdict("transfers", values, expected);
    CHECK(cudaFree(data));
    return status;
}
