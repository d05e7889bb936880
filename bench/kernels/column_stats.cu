/* The mean and variance of each column of a matrix, one column to a thread. */
#include "dialect.h"

KERNEL column_stats(GLOBAL const float *matrix, GLOBAL float *mean, GLOBAL float *variance, int rows, int columns) {
    index_t column = GLOBAL_X;
    if (column >= columns) return;
    float sum = 0.0f, squares = 0.0f;
    for (index_t row = 0; row < rows; row++) {
        float v = matrix[row * columns + column];
        sum += v;
        squares += v * v;
    }
    float m = sum / rows;
    mean[column] = m;
    variance[column] = squares / rows - m * m;
}
