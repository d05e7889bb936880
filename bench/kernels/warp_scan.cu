/* An inclusive scan of each block's values: shuffles within warps, then over the warps' totals. */
#include "dialect.h"

DEVICE int scan_lanes(int value) {
    for (int delta = 1; delta < WARP_SIZE; delta *= 2) {
        int before = shuffle_up(value, delta);
        if (LANE >= delta) value += before;
    }
    return value;
}

WARP_KERNEL warp_scan(GLOBAL const int *in, GLOBAL int *out) {
    __shared__ int totals[32];
    int value = scan_lanes(in[GLOBAL_X]);
    if (LANE == WARP_SIZE - 1) totals[WARP] = value;
    __syncthreads();
    if (WARP == 0) totals[LANE] = scan_lanes(LANE < BLOCK_WIDTH / WARP_SIZE ? totals[LANE] : 0);
    __syncthreads();
    if (WARP > 0) value += totals[WARP - 1];
    out[GLOBAL_X] = value;
}
