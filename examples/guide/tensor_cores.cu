// A tensor core multiplies small matrices for a whole warp, in place of thousands of separate multiplications.
#include "guide.h"

#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

__global__ void multiply_by_thread(const half *a, const half *b, float *c, int n) {
    int column = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += __half2float(a[row * n + k]) * __half2float(b[k * n + column]);
    c[row * n + column] = sum;
}

// A block is one warp, which makes 16 by 16 results.
__global__ void multiply_by_warp(const half *a, const half *b, float *c, int n) {
    int column = blockIdx.x * 16, row = blockIdx.y * 16;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a_tile;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b_tile;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
    wmma::fill_fragment(sums, 0);
    for (int k = 0; k < n; k += 16) {
        wmma::load_matrix_sync(a_tile, a + row * n + k, n);
        wmma::load_matrix_sync(b_tile, b + k * n + column, n);
        wmma::mma_sync(sums, a_tile, b_tile, sums);
    }
    wmma::store_matrix_sync(c + row * n + column, sums, n, wmma::mem_row_major);
}

int main(int argc, char **argv) {
    const int n = 512;
    std::vector<float> left = random_values<float>(n * n, 8), right = random_values<float>(n * n, 8);
    half *a = to_device(std::vector<half>(left.begin(), left.end()));
    half *b = to_device(std::vector<half>(right.begin(), right.end()));
    float *c = device_array<float>(n * n);
    dim3 grid(n / 16, n / 16);
    if (chosen(argc, argv) == "before")
        multiply_by_thread<<<grid, dim3(16, 16)>>>(a, b, c, n);
    else
        multiply_by_warp<<<grid, 32>>>(a, b, c, n);
    int status = verdict("tensor cores", from_device(c, n * n), product(left, right, n));
    CHECK(cudaFree(a));
    CHECK(cudaFree(b));
    CHECK(cudaFree(c));
    return status;
}
