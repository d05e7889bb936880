/* A row-major matrix times a vector, one row to a thread. */
#include "dialect.h"

KERNEL gemv(GLOBAL const float *matrix, GLOBAL const float *x, GLOBAL float *y, int rows, int columns) {
    index_t row = GLOBAL_X;
    if (row >= rows) return;
    float sum = 0.0f;
    for (index_t j = 0; j < columns; j++) sum += matrix[row * columns + j] * x[j];
    y[row] = sum;
}
