/* A 32 by 8 block turns a padded 32 by 32 tile in shared memory. */
#include "dialect.h"

#define TILE 32
#define ROWS 8

KERNEL transpose_tiled(GLOBAL const float *in, GLOBAL float *out, int width, int height) {
    __shared__ float tile[TILE][TILE + 1];
    index_t x = BLOCK_X * TILE + THREAD_X, y = BLOCK_Y * TILE + THREAD_Y;
    for (index_t j = 0; j < TILE; j += ROWS) tile[THREAD_Y + j][THREAD_X] = in[(y + j) * width + x];
    __syncthreads();
    x = BLOCK_Y * TILE + THREAD_X;
    y = BLOCK_X * TILE + THREAD_Y;
    for (index_t j = 0; j < TILE; j += ROWS) out[(y + j) * height + x] = tile[THREAD_X][THREAD_Y + j];
}
