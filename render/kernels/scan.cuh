/* Prefix sums, which give each patch or primitive its place in the output and so keep the order of drawing. */
#pragma once

/* Replaces each count by the sum of those before it in its block, and writes each block's sum. Sums saturate. */
KERNEL sum_within_blocks(unsigned *counts, unsigned length, unsigned *block_sums) {
    __shared__ unsigned sums[SCAN_GROUP];
    unsigned i = thread_number(), own = i < length ? counts[i] : 0;
    unsigned sum = own = min(own, RENDER_MOST_TRIANGLES + 1);
    for (unsigned distance = 1; distance < SCAN_GROUP; distance *= 2) {
        sums[threadIdx.x] = sum;
        __syncthreads();
        if (threadIdx.x >= distance) sum = min(sum + sums[threadIdx.x - distance], RENDER_MOST_TRIANGLES + 1);
        __syncthreads();
    }
    if (i < length) counts[i] = sum - own;
    if (threadIdx.x == SCAN_GROUP - 1) block_sums[blockIdx.x] = sum;
}

KERNEL add_earlier_blocks(unsigned *counts, unsigned length, const unsigned *block_starts) {
    if (thread_number() < length) counts[thread_number()] += block_starts[blockIdx.x];
}
