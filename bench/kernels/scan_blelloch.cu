/* The work-efficient exclusive scan of 512 values in a block, and the pass that adds the blocks' offsets. */
#include "dialect.h"

#define ITEMS 512

KERNEL scan_blelloch(GLOBAL const int *in, GLOBAL int *out, GLOBAL int *totals) {
    __shared__ int tree[ITEMS];
    index_t t = THREAD_X, first = BLOCK_X * ITEMS;
    tree[2 * t] = in[first + 2 * t];
    tree[2 * t + 1] = in[first + 2 * t + 1];
    index_t gap = 1;
    for (index_t active = ITEMS / 2; active > 0; active >>= 1) {
        __syncthreads();
        if (t < active) tree[gap * (2 * t + 2) - 1] += tree[gap * (2 * t + 1) - 1];
        gap *= 2;
    }
    if (t == 0) {
        totals[BLOCK_X] = tree[ITEMS - 1];
        tree[ITEMS - 1] = 0;
    }
    for (index_t active = 1; active < ITEMS; active *= 2) {
        gap >>= 1;
        __syncthreads();
        if (t < active) {
            index_t left = gap * (2 * t + 1) - 1, right = left + gap;
            int carried = tree[left];
            tree[left] = tree[right];
            tree[right] += carried;
        }
    }
    __syncthreads();
    out[first + 2 * t] = tree[2 * t];
    out[first + 2 * t + 1] = tree[2 * t + 1];
}

KERNEL add_offsets(GLOBAL int *data, GLOBAL const int *offsets) { data[GLOBAL_X] += offsets[BLOCK_X]; }
