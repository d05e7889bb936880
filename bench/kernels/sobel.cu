/* Edge strength of an 8-bit image. */
#include "dialect.h"

KERNEL sobel(GLOBAL const unsigned char *in, GLOBAL unsigned char *out, int width, int height) {
    index_t x = GLOBAL_X, y = GLOBAL_Y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    index_t i = y * width + x, up = i - width, down = i + width;
    int gx = in[up + 1] + 2 * in[i + 1] + in[down + 1] - in[up - 1] - 2 * in[i - 1] - in[down - 1];
    int gy = in[down - 1] + 2 * in[down] + in[down + 1] - in[up - 1] - 2 * in[up] - in[up + 1];
    out[i] = (unsigned char)min((int)(abs(gx) + abs(gy)), 255);
}
