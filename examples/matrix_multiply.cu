// Multiplies square matrices a tile at a time, with each block's operands in shared memory.
#include "example.h"

constexpr int TILE = 32;

__global__ void multiply(const float *a, const float *b, float *product, int size) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;

    float sum = 0;
    for (int start = 0; start < size; start += TILE) {
        a_tile[y][x] = row < size && start + x < size ? a[row * size + start + x] : 0;
        b_tile[y][x] = column < size && start + y < size ? b[(start + y) * size + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (row < size && column < size) product[row * size + column] = sum;
}

int main() {
    const int size = 400;
    auto a = random_values<float>(size * size, 10), b = random_values<float>(size * size, 10);
    float *device_a = to_device(a), *device_b = to_device(b), *device_product = device_array<float>(size * size);

    dim3 grid(blocks_for(size, TILE), blocks_for(size, TILE));
    multiply<<<grid, dim3(TILE, TILE)>>>(device_a, device_b, device_product, size);
    auto product = from_device(device_product, size * size);
    for (float *array : {device_a, device_b, device_product}) CHECK(cudaFree(array));

    std::vector<float> expected(size * size);
    for (int row = 0; row < size; row++)
        for (int k = 0; k < size; k++)
            for (int column = 0; column < size; column++)
                expected[row * size + column] += a[row * size + k] * b[k * size + column];
    return verdict("matrix multiply", product, expected);
}
