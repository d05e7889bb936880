// A block loads each tile of the inputs once, into shared memory, and its threads then use every element 16 times.
#include "guide.h"

__global__ void multiply_direct(const float *a, const float *b, float *c, int n) {
    int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void multiply_tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float a_tile[16][16], b_tile[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        a_tile[y][x] = a[row * n + start + x];
        b_tile[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

int main(int argc, char **argv) {
    const int n = 512;
    std::vector<float> left = random_values<float>(n * n, 8), right = random_values<float>(n * n, 8);
    float *a = to_device(left), *b = to_device(right), *c = device_array<float>(n * n);
    dim3 block(16, 16), grid(n / 16, n / 16);
    if (chosen(argc, argv) == "before")
        multiply_direct<<<grid, block>>>(a, b, c, n);
    else
        multiply_tiled<<<grid, block>>>(a, b, c, n);
    int status = verdict("shared memory", from_device(c, n * n), product(left, right, n));
    for (float *array : {a, b, c}) CHECK(cudaFree(array));
    return status;
}
