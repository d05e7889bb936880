/* One element to a thread. */
#include "dialect.h"

KERNEL vector_add(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *c, int n) {
    index_t i = GLOBAL_X;
    if (i < n) c[i] = a[i] + b[i];
}
