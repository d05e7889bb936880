/* A matrix product through 16 by 16 tiles in shared memory. */
#include "dialect.h"

#define TILE 16

KERNEL gemm_tiled(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *c, int n) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    index_t tx = THREAD_X, ty = THREAD_Y;
    index_t row = BLOCK_Y * TILE + ty, column = BLOCK_X * TILE + tx;
    float sum = 0.0f;
    for (index_t start = 0; start < n; start += TILE) {
        a_tile[ty][tx] = a[row * n + start + tx];
        b_tile[ty][tx] = b[(start + ty) * n + column];
        __syncthreads();
#pragma unroll
        for (index_t k = 0; k < TILE; k++) sum += a_tile[ty][k] * b_tile[k][tx];
        __syncthreads();
    }
    c[row * n + column] = sum;
}
