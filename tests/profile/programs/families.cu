// Grids in which only some blocks are alike. For each launch, prints the store requests and sectors that the host finds
// by following every warp.
#include <algorithm>
#include <cstdio>
#include <random>

constexpr int FORMS = 14, TRIALS = 6, THREADS = 128, NONE = -1, ELEMENTS = 1 << 23;

struct Knobs {
    int large, small, odd;
};

// The element that a thread stores to on a trip, or NONE, which ends its loop.
template <int form> __host__ __device__ int place(dim3 block, dim3 grid, int thread, int trip, Knobs k) {
    int row = grid.x * THREADS, x = block.x * THREADS + thread, y = block.y + grid.y * block.z, i = y * row + x;
    int all = row * grid.y * grid.z;
    if (form == 0) return i + trip * all < 2 * all + k.large ? i + trip * all : NONE;
    if (form == 1) return trip < (y + k.small) / 4 % 3 ? i * (trip + 1) : NONE;
    if (trip) return NONE;
    if (form == 2) return i < k.large ? i * k.small : NONE;
    if (form == 3) return i != k.large ? i * 8 : NONE;
    if (form == 4) return x > k.small && x < row - k.odd && y != k.small ? y * (row + k.odd) + x : NONE;
    if (form == 5) return thread * (1 + (i >> 12 & 1)) + i;
    if (form == 6) return i / k.odd * 9;
    if (form == 7) return i % (k.small * THREADS) * 3 + (i - k.large) / 64 + all;
    if (form == 8) return (i ^ 1 << (k.small + 3)) < i ? i * 2 : NONE;
    if (form == 9) return block.x * 0x9e3779b9u < 0xf0000000u ? i * 8 : NONE;
    if (form == 10) return (unsigned char)(block.x * k.odd) < 250 ? i : NONE;
    if (form == 11) return block.x * 0x9e3779b97f4a7c15ull < 0xf000000000000000ull ? i * 8 : NONE;
    if (form == 12) return max(min(i * 4, k.large), k.odd * 100);
    return thread * (block.x / 16 + y) % 4096 + (thread ? 0 : block.x);
}

template <int form> __global__ void mark(int *data, Knobs knobs) {
#pragma unroll 1
    for (int trip = 0, at; (at = place<form>(blockIdx, gridDim, threadIdx.x, trip, knobs)) != NONE; trip++)
        data[at] = 1;
}

template <int form> void count_warp(dim3 block, dim3 grid, int first, Knobs knobs, long &requests, long &sectors) {
    for (unsigned trip = 0, alive = ~0u; alive; trip++) {
        int touched[32], count = 0;
        for (int lane = 0; lane < 32; lane++) {
            int at = alive >> lane & 1 ? place<form>(block, grid, first + lane, trip, knobs) : NONE;
            if (at == NONE)
                alive &= ~(1u << lane);
            else
                touched[count++] = at / 8;
        }
        std::sort(touched, touched + count);
        requests += count > 0;
        sectors += std::unique(touched, touched + count) - touched;
    }
}

template <int form> void try_form(int *data, std::mt19937 &random) {
    for (int trial = 0; trial < TRIALS; trial++) {
        auto below = [&](int limit) { return int(random() % limit); };
        const dim3 grids[] = {dim3(400 + below(400)), dim3(20 + below(20), 20), dim3(8 + below(4), 9, 8)};
        dim3 grid = grids[trial % 3];
        Knobs knobs = {below(grid.x * grid.y * grid.z * THREADS), 1 + below(8), 1 + 2 * below(40)};
        mark<form><<<grid, THREADS>>>(data, knobs);
        long requests = 0, sectors = 0;
        for (unsigned number = 0; number < grid.x * grid.y * grid.z; number++) {
            dim3 block(number % grid.x, number / grid.x % grid.y, number / grid.x / grid.y);
            for (int first = 0; first < THREADS; first += 32)
                count_warp<form>(block, grid, first, knobs, requests, sectors);
        }
        printf("mark<%d> %ld %ld\n", form, requests, sectors);
    }
    if constexpr (form + 1 < FORMS) try_form<form + 1>(data, random);
}

int main(int count, char **arguments) {
    int *data;
    cudaMalloc(&data, ELEMENTS * sizeof *data);
    std::mt19937 random(count > 1 ? atoi(arguments[1]) : 1);
    try_form<0>(data, random);
    return cudaDeviceSynchronize();
}
