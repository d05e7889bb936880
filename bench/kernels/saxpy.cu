/* y = a x + y in a grid-stride loop. */
#include "dialect.h"

KERNEL saxpy(int n, float a, GLOBAL const float *x, GLOBAL float *y) {
    for (index_t i = GLOBAL_X; i < n; i += GRID_WIDTH) y[i] = a * x[i] + y[i];
}
