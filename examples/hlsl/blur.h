/* The blur's input, and its result worked out in plain C. */
#pragma once

#include "example.h"

typedef struct {
    int width, height;
    size_t bytes;
    uint8_t *source, *target; /* RGBA */
} Picture;

static inline Picture picture_make(bool is_large) {
    Picture picture = {is_large ? 3840 : 150, is_large ? 2160 : 100, 0, NULL, NULL};
    picture.bytes = (size_t)picture.width * picture.height * 4;
    picture.source = (uint8_t *)malloc(picture.bytes);
    picture.target = (uint8_t *)malloc(picture.bytes);
    for (size_t i = 0; i < picture.bytes; i++) picture.source[i] = random_below(256);
    return picture;
}

static inline int clamped(int index, int size) { return index < 0 ? 0 : index < size ? index : size - 1; }

/* The sums are exact, in 256ths. Floats may round a sum that ends in one half either way. */
static inline size_t count_wrong(const Picture *picture) {
    static const int weights[] = {1, 4, 6, 4, 1};
    size_t wrong = 0;
    for (int y = 0; y < picture->height; y++) {
        for (int x = 0; x < picture->width; x++) {
            int sums[4] = {0};
            for (int tap = 0; tap < 25; tap++) {
                int row = clamped(y + tap / 5 - 2, picture->height), column = clamped(x + tap % 5 - 2, picture->width);
                for (int c = 0; c < 4; c++)
                    sums[c] +=
                        weights[tap / 5] * weights[tap % 5] * picture->source[4 * (row * picture->width + column) + c];
            }
            for (int c = 0; c < 4; c++)
                wrong += abs(256 * picture->target[4 * (y * picture->width + x) + c] - sums[c]) > 128;
        }
    }
    return wrong;
}
