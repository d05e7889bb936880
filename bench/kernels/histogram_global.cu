/* Bins floats with atomics on global memory. */
#include "dialect.h"

KERNEL histogram_global(GLOBAL const float *values, GLOBAL unsigned *bins, float low, float scale, int bin_count,
                        int n) {
    index_t i = GLOBAL_X;
    if (i >= n) return;
    int bin = (int)((values[i] - low) * scale);
    if (bin >= 0 && bin < bin_count) atomicAdd(&bins[bin], 1u);
}
