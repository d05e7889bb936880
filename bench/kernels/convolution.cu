/* A 7 by 7 filter with clamped edges. */
#include "dialect.h"

#define RADIUS 3

KERNEL convolution(GLOBAL const float *in, GLOBAL const float *__restrict__ filter, GLOBAL float *out, int width,
                   int height) {
    index_t x = GLOBAL_X, y = GLOBAL_Y;
    if (x >= width || y >= height) return;
    float sum = 0.0f;
    for (index_t dy = -RADIUS; dy <= RADIUS; dy++) {
        for (index_t dx = -RADIUS; dx <= RADIUS; dx++) {
            index_t row = min(max(y + dy, (index_t)0), (index_t)height - 1);
            index_t column = min(max(x + dx, (index_t)0), (index_t)width - 1);
            sum += in[row * width + column] * filter[(dy + RADIUS) * (2 * RADIUS + 1) + dx + RADIUS];
        }
    }
    out[y * width + x] = sum;
}
