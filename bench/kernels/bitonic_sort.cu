/* Sorts each block's keys in shared memory. */
#include "dialect.h"

KERNEL bitonic_sort(GLOBAL const int *in, GLOBAL int *out) {
    __shared__ int keys[256];
    index_t t = THREAD_X;
    keys[t] = in[GLOBAL_X];
    __syncthreads();
    for (index_t size = 2; size <= BLOCK_WIDTH; size *= 2) {
        for (index_t distance = size / 2; distance > 0; distance /= 2) {
            index_t partner = t ^ distance;
            if (partner > t) {
                int mine = keys[t], theirs = keys[partner];
                bool ascending = (t & size) == 0;
                if ((mine > theirs) == ascending) {
                    keys[t] = theirs;
                    keys[partner] = mine;
                }
            }
            __syncthreads();
        }
    }
    out[GLOBAL_X] = keys[t];
}
