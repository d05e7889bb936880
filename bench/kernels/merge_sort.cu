/* One pass of a merge sort: each key finds its rank in the neighbouring run by binary search. */
#include "dialect.h"

KERNEL merge_sort(GLOBAL const int *in, GLOBAL int *out, int run, int n) {
    index_t i = GLOBAL_X;
    if (i >= n) return;
    index_t own = i & ~(run - 1), other = own ^ run;
    int key = in[i];
    index_t low = 0, high = run;
    while (low < high) {
        index_t middle = (low + high) / 2;
        int probe = in[other + middle];
        if (probe < key || (probe == key && other < own))
            low = middle + 1;
        else
            high = middle;
    }
    out[(own & other) + (i - own) + low] = key;
}
