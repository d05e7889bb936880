/* A sparse matrix in compressed rows times a vector, one row to a thread. */
#include "dialect.h"

KERNEL spmv_csr(GLOBAL const int *starts, GLOBAL const int *columns, GLOBAL const float *values, GLOBAL const float *x,
                GLOBAL float *y, int rows) {
    index_t row = GLOBAL_X;
    if (row >= rows) return;
    float sum = 0.0f;
    for (index_t j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[columns[j]];
    y[row] = sum;
}
