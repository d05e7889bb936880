/* Counts bytes in a private histogram for each block, then merges it. */
#include "dialect.h"

KERNEL histogram_shared(GLOBAL const unsigned char *data, GLOBAL unsigned *bins, int n) {
    __shared__ unsigned counts[256];
    for (index_t bin = THREAD_X; bin < 256; bin += BLOCK_WIDTH) counts[bin] = 0;
    __syncthreads();
    for (index_t i = GLOBAL_X; i < n; i += GRID_WIDTH) atomicAdd(&counts[data[i]], 1u);
    __syncthreads();
    for (index_t bin = THREAD_X; bin < 256; bin += BLOCK_WIDTH) atomicAdd(&bins[bin], counts[bin]);
}
