/* A sparse matrix in padded column-major form (ELLPACK) times a vector. */
#include "dialect.h"

KERNEL spmv_ell(GLOBAL const int *__restrict__ columns, GLOBAL const float *__restrict__ values,
                GLOBAL const float *__restrict__ x, GLOBAL float *__restrict__ y, int width, int rows) {
    index_t row = GLOBAL_X;
    if (row >= rows) return;
    float sum = 0.0f;
    for (index_t j = 0; j < width; j++) {
        int column = columns[j * rows + row];
        if (column >= 0) sum += values[j * rows + row] * x[column];
    }
    y[row] = sum;
}
