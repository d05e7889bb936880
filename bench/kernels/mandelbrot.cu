/* Escape times over the whole set. */
#include "dialect.h"

KERNEL mandelbrot(GLOBAL int *image, int width, int height, int limit) {
    index_t px = GLOBAL_X, py = GLOBAL_Y;
    if (px >= width || py >= height) return;
    float cx = -2.0f + 3.0f * px / width, cy = -1.5f + 3.0f * py / height;
    float x = 0.0f, y = 0.0f;
    int count = 0;
    while (count < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
        count++;
    }
    image[py * width + px] = count;
}
