/* One five-point step of the heat equation; the next launch reads what this one wrote. */
#include "dialect.h"

KERNEL heat_2d(GLOBAL const float *in, GLOBAL float *out, float rate, int width, int height) {
    index_t x = GLOBAL_X, y = GLOBAL_Y;
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
        index_t i = y * width + x;
        out[i] = in[i] + rate * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width] - 4.0f * in[i]);
    }
}
