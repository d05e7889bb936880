// The kernels of the speed benchmark, at smaller sizes.
#include "case.h"

#include "../../../bench/kernels/bfs.cu"
#include "../../../bench/kernels/bias_relu.cu"
#include "../../../bench/kernels/bitonic_sort.cu"
#include "../../../bench/kernels/black_scholes.cu"
#include "../../../bench/kernels/collatz.cu"
#include "../../../bench/kernels/column_stats.cu"
#include "../../../bench/kernels/convolution.cu"
#include "../../../bench/kernels/dot_product.cu"
#include "../../../bench/kernels/fourier_sum.cu"
#include "../../../bench/kernels/gemm_naive.cu"
#include "../../../bench/kernels/gemm_register.cu"
#undef TILE
#include "../../../bench/kernels/gemm_tiled.cu"
#undef TILE
#include "../../../bench/kernels/gemv.cu"
#include "../../../bench/kernels/heat_2d.cu"
#include "../../../bench/kernels/histogram_global.cu"
#include "../../../bench/kernels/histogram_shared.cu"
#include "../../../bench/kernels/layer_norm.cu"
#include "../../../bench/kernels/lennard_jones.cu"
#include "../../../bench/kernels/mandelbrot.cu"
#include "../../../bench/kernels/merge_sort.cu"
#include "../../../bench/kernels/monte_carlo.cu"
#include "../../../bench/kernels/nbody.cu"
#undef TILE
#include "../../../bench/kernels/reduce_tree.cu"
#include "../../../bench/kernels/rgb_to_gray.cu"
#include "../../../bench/kernels/saxpy.cu"
#include "../../../bench/kernels/scan_blelloch.cu"
#include "../../../bench/kernels/scan_hillis.cu"
#include "../../../bench/kernels/sobel.cu"
#include "../../../bench/kernels/softmax.cu"
#include "../../../bench/kernels/spmv_csr.cu"
#include "../../../bench/kernels/spmv_ell.cu"
#include "../../../bench/kernels/stencil_3d.cu"
#include "../../../bench/kernels/transpose_naive.cu"
#include "../../../bench/kernels/transpose_tiled.cu"
#undef TILE
#include "../../../bench/kernels/vector_add.cu"
#include "../../../bench/kernels/warp_scan.cu"

static int near(unsigned row, unsigned entry, unsigned band, unsigned rows) {
    return (row + rows - band + mix(entry) % (2 * band)) % rows;
}

static const dim3 square(16, 16);

CASE(bfs_level) {
    int n = 200000, edges;
    int *starts = row_starts(n, 11, edges);
    // No vertex is left to find, so no result depends on the order of threads.
    bfs<<<blocks(n), 256>>>(starts, integers(edges, n), integers(n, 4), 2, n);
}
CASE(bias_relu) {
    int n = 192 * 4000;
    bias_relu<<<blocks(n), 256>>>((float4 *)reals(4 * n, -1, 1), (float4 *)reals(4 * 192), zeros<float4>(n), 192, n);
}
CASE(bitonic_shared) { bitonic_sort<<<K, 256>>>(integers(256 * K, 1e9), zeros<int>(256 * K)); }
CASE(black_scholes) {
    int n = M;
    black_scholes<<<blocks(n), 256>>>(reals(n, 5, 30), reals(n, 1, 100, 1), reals(n, 0.25, 10, 2), zeros<float>(n),
                                      zeros<float>(n), 0.02f, 0.3f, n);
}
CASE(collatz) { collatz<<<blocks(60000), 256>>>(zeros<int>(60000), 60000); }
CASE(column_stats) {
    column_stats<<<blocks(8000), 256>>>(reals(400 * 8000), zeros<float>(8000), zeros<float>(8000), 400, 8000);
}
CASE(convolution_global) {
    convolution<<<tiles(960, 540, square), square>>>(reals(960 * 540), reals(49), zeros<float>(960 * 540), 960, 540);
}
CASE(dot_product) { dot_product<<<K, 256>>>(reals(3000000), reals(3000000), zeros<float>(K), 3000000); }
CASE(fourier_sum) {
    int n = 16 * K;
    fourier_sum<<<blocks(n), 256>>>((float4 *)reals(4 * 256, -4, 4), reals(n), reals(n, 0, 1, 1), reals(n, 0, 1, 2),
                                    zeros<float>(n), zeros<float>(n), 256, n);
}
CASE(gemm_naive) {
    gemm_naive<<<tiles(300, 300, square), square>>>(reals(90000), reals(90000), zeros<float>(90000), 300);
}
CASE(gemm_register) {
    gemm_register<<<dim3(8, 8), square>>>(reals(256 * K), reals(256 * K), zeros<float>(256 * K), 512);
}
CASE(gemm_tiled) {
    gemm_tiled<<<dim3(24, 24), square>>>(reals(384 * 384), reals(384 * 384), zeros<float>(384 * 384), 384);
}
CASE(gemv_thread_per_row) { gemv<<<blocks(4000), 256>>>(reals(4000 * 700), reals(700), zeros<float>(4000), 4000, 700); }
CASE(heat_2d) {
    heat_2d<<<tiles(1500, 1500, dim3(32, 8)), dim3(32, 8)>>>(reals(1500 * 1500), zeros<float>(1500 * 1500), 0.2f, 1500,
                                                             1500);
}
CASE(histogram_global) {
    histogram_global<<<blocks(500000), 256>>>(reals(500000), zeros<unsigned>(16 * K), 0, 16 * K, 16 * K, 500000);
}
CASE(histogram_shared) {
    histogram_shared<<<256, 256>>>(integers<unsigned char>(3000000, 256), zeros<unsigned>(256), 3000000);
}
CASE(layer_norm) {
    layer_norm<<<3000, 256>>>(reals(3000 * 768), reals(768), reals(768), zeros<float>(3000 * 768), 768);
}
CASE(lennard_jones) {
    int n = 24 * K, count = 32;
    int *neighbours = filled<int>(count * n, [=](unsigned i) { return near(i % n, i, 256, n); });
    lennard_jones<<<blocks(n), 256>>>(reals<double>(3 * n, 0, 4), neighbours, zeros<double>(3 * n), 14, count, n);
}
CASE(mandelbrot) { mandelbrot<<<tiles(512, 512, square), square>>>(zeros<int>(512 * 512), 512, 512, 256); }
CASE(merge_pass) {
    int n = 512 * K, run = 4 * K;
    merge_sort<<<blocks(n), 256>>>(filled<int>(n, [=](unsigned i) { return i % run * 64 + mix(i) % 64; }),
                                   zeros<int>(n), run, n);
}
CASE(monte_carlo) { monte_carlo<<<128, 256>>>(zeros<double>(32 * K), 32, 32 * K); }
CASE(nbody) { nbody<<<12, 256>>>((float4 *)reals(4 * 3072), zeros<float4>(3072), 0.01f, 3072); }
CASE(reduce_tree) { reduce_tree<<<8 * K, 256>>>(reals(2 * M), zeros<float>(8 * K), 2 * M); }
CASE(rgb_to_gray) {
    rgb_to_gray<<<tiles(1920, 1080, square), square>>>(integers<unsigned char>(3 * 1920 * 1080, 256),
                                                       zeros<unsigned char>(1920 * 1080), 1920, 1080);
}
CASE(saxpy_grid_stride) { saxpy<<<K, 256>>>(4000000, 0.5f, reals(4000000), reals(4000000)); }
CASE(scan_blelloch) { scan_blelloch<<<K, 256>>>(integers(512 * K, 100), zeros<int>(512 * K), zeros<int>(K)); }
CASE(scan_hillis) { scan_hillis<<<4 * K, 256>>>(reals(M), zeros<float>(M), M); }
CASE(scan_shuffle) { warp_scan<<<6 * K, 256>>>(integers(1536 * K, 100), zeros<int>(1536 * K)); }
CASE(sobel) {
    sobel<<<tiles(1600, 1200, square), square>>>(integers<unsigned char>(1600 * 1200, 256),
                                                 zeros<unsigned char>(1600 * 1200), 1600, 1200);
}
CASE(softmax) { softmax<<<3 * K, 128>>>(reals(12 * K * 128, -4, 4), zeros<float>(12 * K * 128), 12 * K, 128); }
CASE(spmv_csr) {
    int rows = 80000, entries;
    int *starts = row_starts(rows, 31, entries),
        *columns = filled<int>(entries, [=](unsigned i) { return near(i / 16, i, 2048, rows); });
    spmv_csr<<<blocks(rows), 256>>>(starts, columns, reals(entries), reals(rows), zeros<float>(rows), rows);
}
CASE(spmv_ell) {
    int rows = 100000, width = 16;
    int *columns = filled<int>(rows * width, [=](unsigned i) {
        return i / rows < width - mix(i % rows) % 6 ? near(i % rows, i, 2048, rows) : -1;
    });
    spmv_ell<<<blocks(rows), 256>>>(columns, reals(rows * width), reals(rows), zeros<float>(rows), width, rows);
}
CASE(stencil_3d) {
    int n = 256, depth = 40;
    stencil_3d<<<tiles(n, n, dim3(32, 4)), dim3(32, 4)>>>(reals(n * n * depth), zeros<float>(n * n * depth), 0.4f, 0.1f,
                                                          n, n, depth);
}
CASE(transpose_naive) {
    transpose_naive<<<tiles(1600, 1200, square), square>>>(reals(1600 * 1200), zeros<float>(1600 * 1200), 1600, 1200);
}
CASE(transpose_padded) {
    transpose_tiled<<<dim3(64, 48), dim3(32, 8)>>>(reals(3 * M), zeros<float>(3 * M), 2048, 1536);
}
CASE(vector_add_large) { vector_add<<<blocks(8 * M), 256>>>(reals(8 * M), reals(8 * M), zeros<float>(8 * M), 8 * M); }
CASE(vector_add_small) { vector_add<<<blocks(50000), 256>>>(reals(50000), reals(50000), zeros<float>(50000), 50000); }

// Some again, at sizes that fill the GPU for many waves or overflow L2.
CASE(large_collatz) { collatz<<<blocks(400000), 256>>>(zeros<int>(400000), 400000); }
CASE(large_convolution) {
    convolution<<<tiles(2560, 1440, square), square>>>(reals(2560 * 1440), reals(49), zeros<float>(2560 * 1440), 2560,
                                                       1440);
}
CASE(large_gemm_naive) {
    gemm_naive<<<tiles(640, 640, square), square>>>(reals(409600), reals(409600), zeros<float>(409600), 640);
}
CASE(large_gemm_tiled) {
    gemm_tiled<<<dim3(44, 44), square>>>(reals(704 * 704), reals(704 * 704), zeros<float>(704 * 704), 704);
}
CASE(large_heat_2d) {
    heat_2d<<<tiles(4096, 3000, dim3(16, 16)), square>>>(reals(4096 * 3000), zeros<float>(4096 * 3000), 0.2f, 4096,
                                                         3000);
}
CASE(large_mandelbrot) { mandelbrot<<<tiles(1024, 768, square), square>>>(zeros<int>(768 * K), 1024, 768, 400); }
CASE(large_transpose_naive) {
    transpose_naive<<<tiles(4096, 2048, dim3(32, 8)), dim3(32, 8)>>>(reals(8 * M), zeros<float>(8 * M), 4096, 2048);
}
