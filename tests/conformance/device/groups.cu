// Cooperative groups: tiles, coalesced groups, their collectives, and grid-wide synchronisation.
#include "../harness/probe.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

PROBE(tiles, 1, 128) {
    cg::thread_block block = cg::this_thread_block();
    auto warp = cg::tiled_partition<32>(block);
    auto eight = cg::tiled_partition<8>(warp);
    RECORD((int)(eight.meta_group_rank() * 10 + eight.thread_rank()));
    RECORD(eight.shfl(t, 3));
    RECORD(eight.ballot(t % 3 == 0));
    RECORD(cg::reduce(warp, t, cg::plus<int>()));
    RECORD(cg::reduce(eight, t * 0.5f, cg::greater<float>()));
    RECORD(cg::exclusive_scan(eight, t));
    auto two_warps = cg::tiled_partition<64>(block);
    RECORD(cg::reduce(two_warps, t, cg::plus<int>()));
    RECORD(two_warps.shfl(t, 40));
}

PROBE(partitions, 1, 32) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    auto same = cg::labeled_partition(warp, t % 3);
    RECORD((int)(same.size() * 100 + same.thread_rank()));
    RECORD(cg::inclusive_scan(same, t));
    RECORD(cg::reduce(cg::binary_partition(warp, t < 5), t, cg::plus<int>()));
    if (t % 4 == 1) {
        cg::coalesced_group active = cg::coalesced_threads();
        RECORD(active.shfl_down(t, 1));
    }
}

PROBE_KERNEL(rotate_across_the_grid) {
    cg::grid_group grid = cg::this_grid();
    int rank = grid.thread_rank(), value = rank;
    RECORD(grid.is_valid());
    for (int round = 0; grid.is_valid() && round < 4 * one; round++) {
        memory[rank] = value;
        grid.sync();
        value += memory[(rank + 1000) % grid.size()];
        grid.sync();
    }
    RECORD(value);
}

CASE(grid_sync) {
    run_probe(rotate_across_the_grid, 1, 32, 0, true);
    run_probe(rotate_across_the_grid, dim3(5, 3), 70, 0, true);
    run_probe(rotate_across_the_grid, 264, 64, 0, true);
}

ISOLATED_CASE(grid_sync_after_a_plain_launch) { run_probe(rotate_across_the_grid, 2, 4); }

__global__ void count_twice(int *counts) {
    atomicAdd(counts, 1);
    cg::this_grid().sync();
    if (threadIdx.x == 0 && *(volatile int *)counts == gridDim.x * blockDim.x) atomicAdd(counts + 1, 1);
}

CASE(the_largest_cooperative_grid) {
    int per_processor, processors, *counts = device_array<int>(2);
    void *arguments[] = {&counts};
    MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, count_twice, 256, 0));
    MUST(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    SHOW(cudaLaunchCooperativeKernel(count_twice, per_processor * processors + 1, 256, arguments));
    SHOW(cudaLaunchCooperativeKernel(count_twice, per_processor * processors, 256, arguments));
    show_device("counts", counts, 2);
}
