// prefix_sum.hlsl in CUDA.
#include "prefix_sum.h"

__global__ void scan_groups(const unsigned *__restrict__ values, unsigned *sums, unsigned *totals, unsigned count) {
    __shared__ unsigned wave_totals[GROUP_SIZE / 32];
    unsigned id = blockIdx.x * GROUP_SIZE + threadIdx.x, lane = threadIdx.x % 32, wave = threadIdx.x / 32;
    unsigned sum = id < count ? values[id] : 0;
#pragma unroll
    for (unsigned step = 1; step < 32; step *= 2) {
        unsigned lower = __shfl_up_sync(~0U, sum, step);
        if (lane >= step) sum += lower;
    }
    if (lane == 31) wave_totals[wave] = sum;
    __syncthreads();

#pragma unroll
    for (unsigned earlier = 0; earlier < GROUP_SIZE / 32; earlier++)
        if (earlier < wave) sum += wave_totals[earlier];
    if (id < count) sums[id] = sum;
    if (threadIdx.x == GROUP_SIZE - 1) totals[blockIdx.x] = sum;
}

__global__ void add_totals(unsigned *sums, const unsigned *totals, unsigned count) {
    unsigned id = blockIdx.x * GROUP_SIZE + threadIdx.x;
    if (blockIdx.x > 0 && id < count) sums[id] += totals[blockIdx.x - 1];
}

int main(int argc, char **argv) {
    Timer timer = timer_for(argc, argv);
    Series series = series_make(timer.is_timed);
    const uint32_t *counts = series.counts;
    unsigned *values[LEVELS + 1], *sums[LEVELS + 1];
    for (int level = 0; level <= LEVELS; level++) {
        REQUIRE(cudaMalloc(&values[level], counts[level] * sizeof(unsigned)));
        REQUIRE(cudaMalloc(&sums[level], counts[level] * sizeof(unsigned)));
    }
    REQUIRE(cudaMemcpy(values[0], series.values, counts[0] * sizeof(unsigned), cudaMemcpyHostToDevice));

    while (timer.runs_left--) {
        timer_start(&timer);
        for (int level = 0; level < LEVELS; level++)
            scan_groups<<<counts[level + 1], GROUP_SIZE>>>(values[level], sums[level], values[level + 1],
                                                           counts[level]);
        for (int level = LEVELS - 2; level >= 0; level--)
            add_totals<<<counts[level + 1], GROUP_SIZE>>>(sums[level], sums[level + 1], counts[level]);
        REQUIRE(cudaDeviceSynchronize());
        timer_stop(&timer);
    }
    REQUIRE(cudaMemcpy(series.sums, sums[0], counts[0] * sizeof(unsigned), cudaMemcpyDeviceToHost));
    for (int level = 0; level <= LEVELS; level++) {
        cudaFree(values[level]);
        cudaFree(sums[level]);
    }
    return verdict("prefix_sum", &timer, count_wrong(&series));
}
