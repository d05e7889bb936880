/* The data, sizes and launch shapes of each kernel. Every side runs exactly these. */
#include "workload.h"

#include <math.h>

enum { MEGA = 1 << 20 };

#define ROUNDING 1e-5 /* sides differ in what they contract, and in the last bits of library functions */

#define launch(w, name, grid_shape, block_shape, ...)                                                                  \
    workload_add_step(                                                                                                 \
        w, (Step){.kernel = (name), .grid = (grid_shape), .block = (block_shape), .arguments = {__VA_ARGS__}})
/* One thread for each of n items, in blocks of 256. */
#define launch_items(w, name, n, ...) launch(w, name, line(blocks(n, 256)), line(256), __VA_ARGS__)
/* One thread for each pixel. */
#define launch_pixels(w, name, width, height, block, ...)                                                              \
    launch(w, name, plane(blocks(width, (block).x), blocks(height, (block).y)), block, __VA_ARGS__)

static Shape line(unsigned x) { return (Shape){x, 1}; }
static Shape plane(unsigned x, unsigned y) { return (Shape){x, y}; }
static unsigned blocks(size_t items, unsigned block) { return (unsigned)((items + block - 1) / block); }
static Argument integer(size_t value) { return (Argument){.kind = ARGUMENT_SCALAR, .scalar.integer = (int32_t)value}; }
static Argument real(float value) { return (Argument){.kind = ARGUMENT_SCALAR, .scalar.real = value}; }
static Argument floats_in(Workload *w, size_t count) { return buffer_random(w, READ, FLOATS, count, 0, 1); }
static Argument floats_out(Workload *w, size_t count) { return buffer_zeroed(w, WRITTEN, FLOATS, count); }

/* One of the sizes whose product is the job, cut to its share of `shrink` in whole units. */
static size_t side(const Workload *w, size_t whole, unsigned sides, size_t unit) {
    if (w->shrink == 1) return whole;
    return (size_t)fmax(round((double)whole / pow(w->shrink, 1.0 / sides) / (double)unit), 1) * unit;
}

static size_t part(const Workload *w, size_t whole) { return side(w, whole, 1, 256); }
static Shape strided_grid(const Workload *w, unsigned whole) { return line((unsigned)side(w, whole, 1, 1)); }

/* Offsets of `rows` rows with random lengths from 1 to `longest`. */
static Argument row_starts(Workload *w, size_t rows, unsigned longest, size_t *total) {
    Argument starts = buffer_zeroed(w, READ, INTS, rows + 1);
    int32_t *start = starts.buffer->host;
    for (size_t row = 0; row < rows; row++) start[row + 1] = start[row] + 1 + (int32_t)(random_at(row) % longest);
    *total = start[rows];
    return starts;
}

/* A random index within `band` of the diagonal, as in a mesh. */
static int32_t near(size_t row, size_t entry, size_t band, size_t rows) {
    return (int32_t)((row + rows - band + random_at(entry) % (2 * band)) % rows);
}

static void bias_relu(Workload *w) {
    size_t channels = 192, n = channels * side(w, 24000, 1, 1);
    Argument in = buffer_random(w, READ, FLOATS, 4 * n, -1, 1), bias = floats_in(w, 4 * channels);
    launch_items(w, "bias_relu", n, in, bias, floats_out(w, 4 * n), integer(channels), integer(n));
}

static void saxpy(Workload *w) {
    size_t n = part(w, 16000000);
    Argument x = floats_in(w, n), y = buffer_random(w, UPDATED, FLOATS, n, 0, 1);
    launch(w, "saxpy", strided_grid(w, 1024), line(256), integer(n), real(0.5F), x, y);
    w->tolerance = ROUNDING;
}

static void vector_add(Workload *w) {
    size_t n = part(w, 16000000);
    Argument a = floats_in(w, n), b = floats_in(w, n);
    launch_items(w, "vector_add", n, a, b, floats_out(w, n), integer(n));
}

static void column_stats(Workload *w) {
    size_t rows = side(w, 1000, 2, 1), columns = side(w, 20000, 2, 32);
    Argument matrix = floats_in(w, rows * columns), mean = floats_out(w, columns), variance = floats_out(w, columns);
    launch_items(w, "column_stats", columns, matrix, mean, variance, integer(rows), integer(columns));
    w->tolerance = ROUNDING;
}

static void dot_product(Workload *w) {
    size_t n = part(w, 12000000);
    Argument a = floats_in(w, n), b = floats_in(w, n);
    launch(w, "dot_product", strided_grid(w, 1024), line(256), a, b, floats_out(w, 1024), integer(n));
    w->tolerance = ROUNDING;
}

static void reduce_tree(Workload *w) {
    size_t n = part(w, 16000000), sums = blocks(n, 256);
    Argument in = floats_in(w, n), partial = floats_out(w, sums);
    launch_items(w, "reduce_tree", n, in, partial, integer(n));
    launch_items(w, "reduce_tree", sums, partial, floats_out(w, blocks(sums, 256)), integer(sums));
}

static void scan_blelloch(Workload *w) {
    size_t items = 512, n = side(w, 4UL * MEGA, 1, items), groups = blocks(n / items, items) * items;
    Argument in = buffer_random(w, READ, INTS, n, 0, 100), out = buffer_zeroed(w, WRITTEN, INTS, n);
    Argument totals = buffer_zeroed(w, SCRATCH, INTS, groups), offsets = buffer_zeroed(w, SCRATCH, INTS, groups);
    Argument upper_totals = buffer_zeroed(w, SCRATCH, INTS, items), upper = buffer_zeroed(w, SCRATCH, INTS, items);
    launch_items(w, "scan_blelloch", n / 2, in, out, totals);
    launch_items(w, "scan_blelloch", groups / 2, totals, offsets, upper_totals);
    launch_items(w, "scan_blelloch", items / 2, upper_totals, upper, buffer_zeroed(w, WRITTEN, INTS, 1));
    launch(w, "add_offsets", line(groups / items), line(items), offsets, upper);
    launch(w, "add_offsets", line(n / items), line(items), out, offsets);
}

static void scan_hillis(Workload *w) {
    size_t n = part(w, 8000000);
    Argument in = floats_in(w, n);
    launch_items(w, "scan_hillis", n, in, floats_out(w, n), integer(n));
}

static void bitonic_sort(Workload *w) {
    size_t n = part(w, MEGA);
    Argument in = buffer_random(w, READ, INTS, n, 0, 1e9);
    launch_items(w, "bitonic_sort", n, in, buffer_zeroed(w, WRITTEN, INTS, n));
}

static void merge_sort(Workload *w) {
    size_t n = part(w, 1 << 18);
    Argument from = buffer_random(w, READ, INTS, n, 0, 1e6);
    Argument sides[] = {buffer_zeroed(w, SCRATCH, INTS, n), buffer_zeroed(w, WRITTEN, INTS, n)};
    for (size_t run = 1, pass = 0; run < n; run *= 2, pass++) {
        launch_items(w, "merge_sort", n, from, sides[pass % 2], integer(run), integer(n));
        from = sides[pass % 2];
    }
}

static void histogram_global(Workload *w) {
    size_t n = part(w, 1000000), bins = 16384;
    Argument values = floats_in(w, n), counts = buffer_zeroed(w, UPDATED, INTS, bins);
    launch_items(w, "histogram_global", n, values, counts, real(0), real((float)bins), integer(bins), integer(n));
}

static void histogram_shared(Workload *w) {
    size_t n = part(w, 8000000);
    Argument data = buffer_random(w, READ, BYTES, n, 0, 256);
    launch(w, "histogram_shared", strided_grid(w, 256), line(256), data, buffer_zeroed(w, UPDATED, INTS, 256),
           integer(n));
}

static void transpose(Workload *w, const char *name, Shape tile, Shape block) {
    size_t width = side(w, 4000, 2, 32), height = side(w, 3200, 2, 32);
    Argument in = floats_in(w, width * height), out = floats_out(w, width * height);
    launch(w, name, plane(width / tile.x, height / tile.y), block, in, out, integer(width), integer(height));
}

static void transpose_naive(Workload *w) { transpose(w, "transpose_naive", plane(16, 16), plane(16, 16)); }
static void transpose_tiled(Workload *w) { transpose(w, "transpose_tiled", plane(32, 32), plane(32, 8)); }

static void gemm(Workload *w, const char *name, size_t whole, unsigned tile) {
    size_t n = side(w, whole, 3, tile);
    Argument a = floats_in(w, n * n), b = floats_in(w, n * n);
    launch(w, name, plane(blocks(n, tile), blocks(n, tile)), plane(16, 16), a, b, floats_out(w, n * n), integer(n));
    w->flops = 2.0 * (double)(n * n * n);
    w->tolerance = ROUNDING;
}

static void gemm_naive(Workload *w) { gemm(w, "gemm_naive", 600, 16); }
static void gemm_register(Workload *w) { gemm(w, "gemm_register", 640, 64); }
static void gemm_tiled(Workload *w) { gemm(w, "gemm_tiled", 640, 16); }

static void gemv(Workload *w) {
    size_t rows = side(w, 8000, 2, 32), columns = side(w, 2500, 2, 1);
    Argument matrix = floats_in(w, rows * columns), x = floats_in(w, columns);
    launch_items(w, "gemv", rows, matrix, x, floats_out(w, rows), integer(rows), integer(columns));
    w->tolerance = ROUNDING;
}

static void spmv_csr(Workload *w) {
    size_t rows = part(w, 500000), entries = 0;
    Argument starts = row_starts(w, rows, 31, &entries), columns = buffer_zeroed(w, READ, INTS, entries);
    const int32_t *start = starts.buffer->host;
    int32_t *column = columns.buffer->host;
    for (size_t row = 0; row < rows; row++)
        for (int32_t j = start[row]; j < start[row + 1]; j++) column[j] = near(row, j, 2048, rows);
    Argument values = floats_in(w, entries), x = floats_in(w, rows);
    launch_items(w, "spmv_csr", rows, starts, columns, values, x, floats_out(w, rows), integer(rows));
    w->tolerance = ROUNDING;
}

static void spmv_ell(Workload *w) {
    size_t rows = part(w, 500000), width = 16;
    Argument columns = buffer_zeroed(w, READ, INTS, rows * width);
    int32_t *column = columns.buffer->host;
    for (size_t j = 0; j < width; j++)
        for (size_t row = 0; row < rows; row++)
            column[j * rows + row] = j < width - random_at(row) % 6 ? near(row, j * rows + row, 2048, rows) : -1;
    Argument values = floats_in(w, rows * width), x = floats_in(w, rows);
    launch_items(w, "spmv_ell", rows, columns, values, x, floats_out(w, rows), integer(width), integer(rows));
    w->tolerance = ROUNDING;
}

static void convolution(Workload *w) {
    size_t width = side(w, 1920, 2, 16), height = side(w, 1080, 2, 16), taps = 49;
    Argument in = floats_in(w, width * height), filter = floats_in(w, taps), out = floats_out(w, width * height);
    launch_pixels(w, "convolution", width, height, plane(16, 16), in, filter, out, integer(width), integer(height));
    w->flops = 2.0 * (double)(taps * width * height);
    w->tolerance = ROUNDING;
}

static void heat_2d(Workload *w) {
    size_t n = side(w, 2000, 2, 1);
    Argument from = floats_in(w, n * n);
    Argument sides[] = {buffer_zeroed(w, SCRATCH, FLOATS, n * n), floats_out(w, n * n)};
    for (int step = 0; step < 4; step++) {
        launch_pixels(w, "heat_2d", n, n, plane(32, 8), from, sides[step % 2], real(0.2F), integer(n), integer(n));
        from = sides[step % 2];
    }
    w->tolerance = ROUNDING;
}

static void stencil_3d(Workload *w) {
    size_t n = side(w, 320, 3, 4), depth = side(w, 128, 3, 1);
    Argument in = floats_in(w, n * n * depth), out = floats_out(w, n * n * depth);
    launch_pixels(w, "stencil_3d", n, n, plane(32, 4), in, out, real(0.4F), real(0.1F), integer(n), integer(n),
                  integer(depth));
    w->tolerance = ROUNDING;
}

static void black_scholes(Workload *w) {
    size_t n = part(w, 4000000);
    Argument price = buffer_random(w, READ, FLOATS, n, 5, 30), strike = buffer_random(w, READ, FLOATS, n, 1, 100);
    Argument years = buffer_random(w, READ, FLOATS, n, 0.25, 10), call = floats_out(w, n), put = floats_out(w, n);
    launch_items(w, "black_scholes", n, price, strike, years, call, put, real(0.02F), real(0.3F), integer(n));
    w->tolerance = ROUNDING;
}

static void fourier_sum(Workload *w) {
    size_t n = part(w, 65536), count = 512;
    Argument samples = buffer_random(w, READ, FLOATS, 4 * count, -4, 4);
    Argument x = floats_in(w, n), y = floats_in(w, n), z = floats_in(w, n);
    Argument re = floats_out(w, n), im = floats_out(w, n);
    launch_items(w, "fourier_sum", n, samples, x, y, z, re, im, integer(count), integer(n));
    w->flops = 10.0 * (double)(n * count);
    w->tolerance = ROUNDING;
}

static void nbody(Workload *w) {
    size_t n = side(w, 8192, 2, 256);
    Argument bodies = floats_in(w, 4 * n);
    launch_items(w, "nbody", n, bodies, floats_out(w, 4 * n), real(0.01F), integer(n));
    w->flops = 20.0 * (double)(n * n);
    w->tolerance = ROUNDING;
}

static void bfs(Workload *w) {
    size_t n = part(w, 300000), edge_count = 0;
    Argument starts = row_starts(w, n, 11, &edge_count);
    Argument edges = buffer_random(w, READ, INTS, edge_count, 0, (double)n),
             levels = buffer_zeroed(w, WRITTEN, INTS, n);
    launch_items(w, "bfs_start", n, levels, integer(0), integer(n));
    for (int level = 0; level < 12; level++)
        launch_items(w, "bfs", n, starts, edges, levels, integer(level), integer(n));
}

static void collatz(Workload *w) {
    size_t n = part(w, 300000);
    launch_items(w, "collatz", n, buffer_zeroed(w, WRITTEN, INTS, n), integer(n));
}

static void mandelbrot(Workload *w) {
    size_t n = side(w, 1024, 2, 16);
    Argument image = buffer_zeroed(w, WRITTEN, INTS, n * n);
    launch_pixels(w, "mandelbrot", n, n, plane(16, 16), image, integer(n), integer(n), integer(512));
    w->flops = 8 * 9.6e7 * (double)(n * n) / MEGA; /* the image sums to 9.6e7 iterations */
    w->tolerance = 0.03; /* orbits near the boundary are chaotic, so contraction changes their counts */
}

static void layer_norm(Workload *w) {
    size_t rows = side(w, 16384, 1, 1), columns = 768;
    Argument in = floats_in(w, rows * columns), gain = floats_in(w, columns), bias = floats_in(w, columns);
    launch(w, "layer_norm", line(rows), line(256), in, gain, bias, floats_out(w, rows * columns), integer(columns));
    w->tolerance = ROUNDING;
}

static void softmax(Workload *w) {
    size_t rows = side(w, 65536, 1, 4), columns = 128;
    Argument in = buffer_random(w, READ, FLOATS, rows * columns, -4, 4), out = floats_out(w, rows * columns);
    launch(w, "softmax", line(rows / 4), line(128), in, out, integer(rows), integer(columns));
    w->tolerance = ROUNDING;
}

static void warp_scan(Workload *w) {
    size_t n = part(w, 8UL * MEGA);
    Argument in = buffer_random(w, READ, INTS, n, 0, 100);
    launch_items(w, "warp_scan", n, in, buffer_zeroed(w, WRITTEN, INTS, n));
}

static void lennard_jones(Workload *w) {
    size_t n = part(w, 65536), count = 64;
    Argument positions = buffer_random(w, READ, DOUBLES, 3 * n, 0, 4);
    Argument neighbours = buffer_zeroed(w, READ, INTS, count * n), forces = buffer_zeroed(w, WRITTEN, DOUBLES, 3 * n);
    int32_t *neighbour = neighbours.buffer->host;
    for (size_t i = 0; i < count * n; i++) neighbour[i] = near(i % n, i, 256, n);
    launch_items(w, "lennard_jones", n, positions, neighbours, forces, real(14), integer(count), integer(n));
    w->flops = 2 * 22.0 * (double)(n * count);
    w->tolerance = 1e-12;
}

static void monte_carlo(Workload *w) {
    size_t n = part(w, 65536), steps = 64;
    launch_items(w, "monte_carlo", n, buffer_zeroed(w, WRITTEN, DOUBLES, n), integer(steps), integer(n));
    w->flops = 2 * 12.0 * (double)(n * steps);
    w->tolerance = 1e-12;
}

static void photograph(Workload *w, const char *name, size_t channels) {
    size_t width = side(w, 6000, 2, 16), height = side(w, 4000, 2, 16);
    Argument in = buffer_random(w, READ, BYTES, channels * width * height, 0, 256);
    Argument out = buffer_zeroed(w, WRITTEN, BYTES, width * height);
    launch_pixels(w, name, width, height, plane(16, 16), in, out, integer(width), integer(height));
}

static void rgb_to_gray(Workload *w) {
    photograph(w, "rgb_to_gray", 3);
    w->tolerance = 1e-3; /* contraction moves a few sums across an integer */
}

static void sobel(Workload *w) { photograph(w, "sobel", 1); }

static void empty(Workload *w) { launch(w, "empty", line(1), line(32), buffer_zeroed(w, SCRATCH, INTS, 1)); }

/* The host's side of the kernels that synthetic.py writes. */
static void synthetic(Workload *w) {
    Argument in = floats_in(w, 65536);
    launch_items(w, "synthetic", 512, in, floats_out(w, 512), integer(3));
}

const WorkloadEntry workloads[] = {
#define WORKLOAD(name, family) {#name, name},
#include "../kernels.def"
    {"empty", empty},
    {"synthetic", synthetic},
    {NULL, NULL},
};
