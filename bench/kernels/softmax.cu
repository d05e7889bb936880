/* One row to a warp, with butterfly reductions for the maximum and the sum. */
#include "dialect.h"

WARP_KERNEL softmax(GLOBAL const float *in, GLOBAL float *out, int rows, int columns) {
    index_t row = BLOCK_X * (BLOCK_WIDTH / WARP_SIZE) + WARP;
    if (row >= rows) return;
    GLOBAL const float *x = in + row * columns;
    GLOBAL float *y = out + row * columns;
    float top = -1e30f, sum = 0.0f;
    for (index_t j = LANE; j < columns; j += WARP_SIZE) top = fmaxf(top, x[j]);
    for (int mask = WARP_SIZE / 2; mask > 0; mask /= 2) top = fmaxf(top, shuffle_xor(top, mask));
    for (index_t j = LANE; j < columns; j += WARP_SIZE) {
        float e = expf(x[j] - top);
        y[j] = e;
        sum += e;
    }
    for (int mask = WARP_SIZE / 2; mask > 0; mask /= 2) sum += shuffle_xor(sum, mask);
    float scale = 1.0f / sum;
    for (index_t j = LANE; j < columns; j += WARP_SIZE) y[j] *= scale;
}
