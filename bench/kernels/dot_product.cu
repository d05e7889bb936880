/* A grid-stride loop, then a tree in shared memory: one partial sum for each block. */
#include "dialect.h"

KERNEL dot_product(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *partial, int n) {
    __shared__ float cache[256];
    index_t t = THREAD_X;
    float sum = 0.0f;
    for (index_t i = GLOBAL_X; i < n; i += GRID_WIDTH) sum += a[i] * b[i];
    cache[t] = sum;
    __syncthreads();
    for (index_t step = BLOCK_WIDTH / 2; step != 0; step /= 2) {
        if (t < step) cache[t] += cache[t + step];
        __syncthreads();
    }
    if (t == 0) partial[BLOCK_X] = cache[0];
}
