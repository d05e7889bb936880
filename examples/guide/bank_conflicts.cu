// Shared memory has 32 banks. A column of a tile 32 words wide lies in one of them; one word of padding spreads it.
#include "guide.h"

template <int WIDTH> __global__ void transpose(const float *in, float *out, int n) {
    __shared__ float tile[32][WIDTH];
    int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int y = threadIdx.y; y < 32; y += 8) tile[y][x] = in[(top + y) * n + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8) out[(left + y) * n + top + x] = tile[x][y];
}

int main(int argc, char **argv) {
    const int n = 2048;
    std::vector<float> values = random_values<float>(n * n, 100), expected(n * n);
    float *in = to_device(values), *out = device_array<float>(n * n);
    dim3 block(32, 8), grid(n / 32, n / 32);
    if (chosen(argc, argv) == "before")
        transpose<32><<<grid, block>>>(in, out, n);
    else
        transpose<33><<<grid, block>>>(in, out, n);

    for (int i = 0; i < n * n; i++) expected[i] = values[i % n * n + i / n];
    int status = verdict("bank conflicts", from_device(out, n * n), expected);
    for (float *array : {in, out}) CHECK(cudaFree(array));
    return status;
}
