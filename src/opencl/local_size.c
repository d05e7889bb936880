/* The size of a work-group, where the program leaves it to us. Whole warps along a row are best on either device. */
#include "opencl/program.h"

/* A range below WORTH_PADDING items does not repay compiling the general form. */
enum { WARP = 32, USUAL_THREADS = 256, WORTH_PADDING = 4096 };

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

void choose_local_size(const size_t global[3], const size_t limits[3], size_t most_threads, bool may_pad,
                       size_t local[3]) {
    size_t threads = MIN(most_threads, USUAL_THREADS);
    divide(global, limits, threads, local);
    if (!is_good(global, local)) divide(global, limits, most_threads, local);
    if (is_good(global, local) || !may_pad || (double)global[0] * (double)global[1] * (double)global[2] < WORTH_PADDING)
        return;
    for (unsigned d = 0; d < 3; d++) {
        local[d] = MIN(MIN(limits[d], threads), (size_t)1 << log2_ceil(MIN(global[d], threads)));
        threads /= local[d];
    }
}
