/* Reads rows and writes columns. */
#include "dialect.h"

KERNEL transpose_naive(GLOBAL const float *in, GLOBAL float *out, int width, int height) {
    index_t x = GLOBAL_X, y = GLOBAL_Y;
    if (x < width && y < height) out[x * height + y] = in[y * width + x];
}
