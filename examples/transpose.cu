// Transposes through a tile of shared memory, so that both the loads and the stores are coalesced.
#include "example.h"

constexpr int TILE = 32, BLOCK_ROWS = 8;

__global__ void transpose(const float *in, float *out, int width, int height) {
    __shared__ float tile[TILE][TILE + 1]; // the extra column puts a column's elements in different banks
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE, column = threadIdx.x;

    for (int row = threadIdx.y; row < TILE; row += BLOCK_ROWS)
        if (left + column < width && top + row < height) tile[row][column] = in[(top + row) * width + left + column];
    __syncthreads();
    for (int row = threadIdx.y; row < TILE; row += BLOCK_ROWS)
        if (top + column < height && left + row < width) out[(left + row) * height + top + column] = tile[column][row];
}

int main() {
    const int width = 1500, height = 1000;
    auto matrix = random_values<float>(width * height, 1000000);
    float *device_in = to_device(matrix), *device_out = device_array<float>(matrix.size());

    dim3 grid(blocks_for(width, TILE), blocks_for(height, TILE));
    transpose<<<grid, dim3(TILE, BLOCK_ROWS)>>>(device_in, device_out, width, height);
    auto transposed = from_device(device_out, matrix.size());
    for (float *array : {device_in, device_out}) CHECK(cudaFree(array));

    std::vector<float> expected(matrix.size());
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) expected[x * height + y] = matrix[y * width + x];
    return verdict("transpose", transposed, expected);
}
