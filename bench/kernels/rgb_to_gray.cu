/* Interleaved 8-bit colour to luminance. */
#include "dialect.h"

KERNEL rgb_to_gray(GLOBAL const unsigned char *rgb, GLOBAL unsigned char *gray, int width, int height) {
    index_t x = GLOBAL_X, y = GLOBAL_Y;
    if (x >= width || y >= height) return;
    index_t i = y * width + x;
    gray[i] = (unsigned char)(0.299f * rgb[3 * i] + 0.587f * rgb[3 * i + 1] + 0.114f * rgb[3 * i + 2]);
}
