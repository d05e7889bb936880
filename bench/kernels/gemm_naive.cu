/* A matrix product, one element to a thread, straight from global memory. */
#include "dialect.h"

KERNEL gemm_naive(GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *c, int n) {
    index_t column = GLOBAL_X, row = GLOBAL_Y;
    if (row >= n || column >= n) return;
    float sum = 0.0f;
    for (index_t k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}
