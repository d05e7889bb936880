/* The size of a work-group, where the program leaves it to us. */
#include "opencl/program.h"

/* A smaller range does not repay compiling the general form: to fill warps, or to have tiles. */
enum { WARP = 32, TILE_WIDTH = 16, USUAL_THREADS = 256, WORTH_PADDING = 4096, WORTH_TILING = 65536 };

static size_t largest_divisor(size_t size, size_t limit, size_t unit) {
    size_t divisor = MIN(size, limit) / unit * unit;
    while (divisor && size % divisor) divisor -= unit;
    return divisor;
}

static void divide(const size_t global[3], const size_t limits[3], size_t threads, size_t local[3]) {
    for (unsigned d = 0; d < 3; d++) {
        size_t limit = MIN(limits[d], threads);
        size_t in_warps = d || global[d] <= limit ? 0 : largest_divisor(global[d], limit, WARP);
        local[d] = in_warps ? in_warps : MAX(largest_divisor(global[d], limit, 1), 1);
        threads /= local[d];
    }
}

static bool is_good(const size_t global[3], const size_t local[3]) {
    bool is_whole = !memcmp(global, local, 3 * sizeof *local);
    return is_whole || (local[0] >= MIN(global[0], WARP / 2) && local[0] * local[1] * local[2] >= WARP);
}

static void pad(const size_t global[3], const size_t limits[3], size_t threads, size_t local[3]) {
    for (unsigned d = 0; d < 3; d++) {
        local[d] = MIN(MIN(limits[d], threads), (size_t)1 << log2_ceil(MIN(global[d], threads)));
        threads /= local[d];
    }
}

void choose_local_size(const size_t global[3], const size_t limits[3], size_t most_threads, bool may_pad,
                       size_t local[3]) {
    size_t threads = MIN(most_threads, USUAL_THREADS), tile_limits[] = {TILE_WIDTH, limits[1], limits[2]};
    double items = (double)global[0] * (double)global[1] * (double)global[2];
    /* Neighbouring rows mostly share data. On the CPU, a matrix product in tiles is four times as fast as in rows. */
    divide(global, tile_limits, threads, local);
    if (local[0] == TILE_WIDTH && 2 * local[0] * local[1] * local[2] > threads) return;
    if (may_pad && items >= WORTH_TILING && MIN(global[0], global[1]) >= 4 * TILE_WIDTH) {
        pad(global, tile_limits, threads, local);
        return;
    }
    divide(global, limits, threads, local);
    if (!is_good(global, local)) divide(global, limits, most_threads, local);
    if (!is_good(global, local) && may_pad && items >= WORTH_PADDING) pad(global, limits, threads, local);
}
