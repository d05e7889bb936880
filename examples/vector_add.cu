// One thread for each element. The optional argument is the number of elements.
#include "example.h"

__global__ void add(const float *a, const float *b, float *sum, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) sum[i] = a[i] + b[i];
}

int main(int argc, char **argv) {
    int count = argc > 1 ? atoi(argv[1]) : 100000;
    if (count < 1) {
        fprintf(stderr, "usage: %s [ELEMENTS]\n", argv[0]);
        return 2;
    }
    auto a = random_values<float>(count, 1000), b = random_values<float>(count, 1000);
    float *device_a = to_device(a), *device_b = to_device(b), *device_sum = device_array<float>(count);

    add<<<blocks_for(count, 256), 256>>>(device_a, device_b, device_sum, count);
    auto sum = from_device(device_sum, count);
    for (float *array : {device_a, device_b, device_sum}) CHECK(cudaFree(array));

    std::vector<float> expected(count);
    for (int i = 0; i < count; i++) expected[i] = a[i] + b[i];
    return verdict("vector add", sum, expected);
}
