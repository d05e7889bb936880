/* The step-efficient inclusive scan of each block's values. */
#include "dialect.h"

KERNEL scan_hillis(GLOBAL const float *in, GLOBAL float *out, int n) {
    __shared__ float sums[256];
    index_t t = THREAD_X, i = GLOBAL_X;
    sums[t] = i < n ? in[i] : 0.0f;
    for (index_t stride = 1; stride < BLOCK_WIDTH; stride *= 2) {
        __syncthreads();
        float before = 0.0f;
        if (t >= stride) before = sums[t - stride];
        __syncthreads();
        sums[t] += before;
    }
    if (i < n) out[i] = sums[t];
}
