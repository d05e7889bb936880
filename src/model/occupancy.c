#include "model/occupancy.h"

#include "ir/ir.h"

#include <cuda.h>

int occupancy_threads_by_registers(const GpuModel *gpu, int registers) {
    int per_warp = (int)round_up((uint64_t)registers * WARP_SIZE, (uint64_t)gpu->register_unit_per_warp);
    int partitions = gpu->register_file_partitions;
    return GPU_ATTRIBUTE(gpu, MAX_REGISTERS_PER_BLOCK) / partitions / per_warp * partitions * WARP_SIZE;
}

static uint64_t least_carveout(const GpuModel *gpu, uint64_t wanted) {
    uint64_t least = (uint64_t)MAX(0, GPU_ATTRIBUTE(gpu, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR));
    for (size_t i = 0; i < COUNT_OF(gpu->shared_carveouts_kib); i++) {
        uint64_t choice = (uint64_t)gpu->shared_carveouts_kib[i] * 1024;
        if (choice >= wanted) least = MIN(least, choice);
    }
    return least;
}

uint64_t occupancy_shared_bytes(const GpuModel *gpu, int carveout, uint64_t block_bytes) {
    uint64_t whole = least_carveout(gpu, UINT64_MAX);
    return carveout == ANY_CARVEOUT ? whole : least_carveout(gpu, MAX(whole * (uint64_t)carveout / 100, block_bytes));
}

static void limit_to(Residency *residency, int64_t blocks, const char *limit) {
    if (blocks < residency->blocks) *residency = (Residency){(int)blocks, limit, 0};
}

Residency occupancy_of(const GpuModel *gpu, BlockNeeds needs) {
    int warps = (int)divide_up((uint64_t)needs.threads, WARP_SIZE);
    int64_t files = GPU_ATTRIBUTE(gpu, MAX_REGISTERS_PER_MULTIPROCESSOR) / GPU_ATTRIBUTE(gpu, MAX_REGISTERS_PER_BLOCK);
    uint64_t shared = round_up(needs.shared_bytes + (uint64_t)GPU_ATTRIBUTE(gpu, RESERVED_SHARED_MEMORY_PER_BLOCK),
                               (uint64_t)gpu->shared_unit_bytes);
    Residency residency = {GPU_ATTRIBUTE(gpu, MAX_THREADS_PER_MULTIPROCESSOR) / WARP_SIZE / warps, "warps", 0};
    limit_to(&residency, GPU_ATTRIBUTE(gpu, MAX_BLOCKS_PER_MULTIPROCESSOR), "blocks");
    limit_to(&residency, files * occupancy_threads_by_registers(gpu, needs.registers) / WARP_SIZE / warps, "registers");
    if (shared)
        limit_to(&residency, (int64_t)(occupancy_shared_bytes(gpu, needs.carveout, shared) / shared), "shared memory");
    residency.shared_bytes = least_carveout(gpu, shared * (uint64_t)residency.blocks);
    return residency;
}
