/* Normalises one row in each block, summing with shuffles and then across warps. */
#include "dialect.h"

WARP_KERNEL layer_norm(GLOBAL const float *in, GLOBAL const float *gain, GLOBAL const float *bias, GLOBAL float *out,
                       int columns) {
    __shared__ float warp_sums[32], warp_squares[32];
    GLOBAL const float *row = in + BLOCK_X * columns;
    float sum = 0.0f, squares = 0.0f;
    for (index_t j = THREAD_X; j < columns; j += BLOCK_WIDTH) {
        sum += row[j];
        squares += row[j] * row[j];
    }
    for (int delta = WARP_SIZE / 2; delta > 0; delta /= 2) {
        sum += shuffle_down(sum, delta);
        squares += shuffle_down(squares, delta);
    }
    if (LANE == 0) {
        warp_sums[WARP] = sum;
        warp_squares[WARP] = squares;
    }
    __syncthreads();
    sum = LANE < BLOCK_WIDTH / WARP_SIZE ? warp_sums[LANE] : 0.0f;
    squares = LANE < BLOCK_WIDTH / WARP_SIZE ? warp_squares[LANE] : 0.0f;
    for (int mask = WARP_SIZE / 2; mask > 0; mask /= 2) {
        sum += shuffle_xor(sum, mask);
        squares += shuffle_xor(squares, mask);
    }
    float mean = sum / columns, scale = rsqrtf(squares / columns - mean * mean + 1e-5f);
    for (index_t j = THREAD_X; j < columns; j += BLOCK_WIDTH)
        out[BLOCK_X * columns + j] = (row[j] - mean) * scale * gain[j] + bias[j];
}
