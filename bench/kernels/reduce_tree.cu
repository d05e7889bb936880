/* A sum by halving in shared memory, launched again on its own output. */
#include "dialect.h"

KERNEL reduce_tree(GLOBAL const float *in, GLOBAL float *out, int n) {
    __shared__ float sums[256];
    index_t t = THREAD_X, i = GLOBAL_X;
    sums[t] = i < n ? in[i] : 0.0f;
    __syncthreads();
    for (index_t s = BLOCK_WIDTH / 2; s > 0; s >>= 1) {
        if (t < s) sums[t] += sums[t + s];
        __syncthreads();
    }
    if (t == 0) out[BLOCK_X] = sums[0];
}
