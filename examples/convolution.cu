// A 2D convolution with its weights in constant memory, and each block's pixels and their halo in shared memory.
#include "example.h"

constexpr int TILE = 16, RADIUS = 2, SPAN = 2 * RADIUS + 1, PADDED = TILE + 2 * RADIUS;

__constant__ float weights[SPAN][SPAN];

// Zero beyond the edges.
__host__ __device__ float sample(const float *image, int x, int y, int width, int height) {
    return x >= 0 && x < width && y >= 0 && y < height ? image[y * width + x] : 0;
}

__global__ void convolve(const float *in, float *out, int width, int height) {
    __shared__ float tile[PADDED][PADDED];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    for (int y = threadIdx.y; y < PADDED; y += TILE)
        for (int x = threadIdx.x; x < PADDED; x += TILE)
            tile[y][x] = sample(in, left + x - RADIUS, top + y - RADIUS, width, height);
    __syncthreads();

    float sum = 0;
    for (int j = 0; j < SPAN; j++)
        for (int i = 0; i < SPAN; i++) sum += weights[j][i] * tile[threadIdx.y + j][threadIdx.x + i];
    int x = left + threadIdx.x, y = top + threadIdx.y;
    if (x < width && y < height) out[y * width + x] = sum;
}

int main() {
    const int width = 1000, height = 700;
    auto image = random_values<float>(width * height, 256), filter = random_values<float>(SPAN * SPAN, 8);
    float *device_in = to_device(image), *device_out = device_array<float>(image.size());
    CHECK(cudaMemcpyToSymbol(weights, filter.data(), sizeof weights));

    dim3 grid(blocks_for(width, TILE), blocks_for(height, TILE));
    convolve<<<grid, dim3(TILE, TILE)>>>(device_in, device_out, width, height);
    auto result = from_device(device_out, image.size());
    for (float *array : {device_in, device_out}) CHECK(cudaFree(array));

    std::vector<float> expected(image.size());
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int tap = 0; tap < SPAN * SPAN; tap++)
                expected[y * width + x] +=
                    filter[tap] * sample(image.data(), x + tap % SPAN - RADIUS, y + tap / SPAN - RADIUS, width, height);
    return verdict("convolution", result, expected);
}
