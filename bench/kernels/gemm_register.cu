/* A matrix product in 64 by 64 tiles, with 4 by 4 results in each thread's registers. */
#include "dialect.h"

#define TILE 64
#define DEPTH 16
#define PATCH 4

KERNEL gemm_register(GLOBAL const float *__restrict__ a, GLOBAL const float *__restrict__ b,
                     GLOBAL float *__restrict__ c, int n) {
    __shared__ float a_tile[DEPTH][TILE], b_tile[DEPTH][TILE];
    index_t tx = THREAD_X, ty = THREAD_Y, t = ty * 16 + tx;
    index_t top = BLOCK_Y * TILE, left = BLOCK_X * TILE;
    float sums[PATCH][PATCH] = {{0.0f}};
    for (index_t start = 0; start < n; start += DEPTH) {
#pragma unroll
        for (index_t part = 0; part < TILE * DEPTH; part += 256) {
            index_t e = part + t;
            a_tile[e % DEPTH][e / DEPTH] = a[(top + e / DEPTH) * n + start + e % DEPTH];
            b_tile[e / TILE][e % TILE] = b[(start + e / TILE) * n + left + e % TILE];
        }
        __syncthreads();
        for (index_t k = 0; k < DEPTH; k++) {
#pragma unroll
            for (int i = 0; i < PATCH; i++) {
#pragma unroll
                for (int j = 0; j < PATCH; j++) sums[i][j] += a_tile[k][ty * PATCH + i] * b_tile[k][tx * PATCH + j];
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < PATCH; i++) {
#pragma unroll
        for (int j = 0; j < PATCH; j++) c[(top + ty * PATCH + i) * n + left + tx * PATCH + j] = sums[i][j];
    }
}
