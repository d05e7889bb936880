/* How many blocks the GPU that we present would hold at once. Programs size their grids by this. */
#include "driver/function.h"
#include "driver/kernel_launch.h"

#include <limits.h>

int occupancy_blocks_per_sm(const Function *function, int block_threads, size_t dynamic_shared_bytes) {
    const PtxKernel *kernel = function->kernel->ptx;
    if (block_threads > MIN(GPU(MAX_THREADS_PER_BLOCK), function_threads_by_registers(kernel))) return 0;
    if (dynamic_shared_bytes > (size_t)function_max_dynamic_shared(kernel, &function->settings)) return 0;
    BlockNeeds needs = {occupancy_registers(kernel->registers), block_threads,
                        kernel->static_shared_bytes + dynamic_shared_bytes, function_carveout(function)};
    return occupancy_of(&setup.gpu, needs).blocks;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, CUfunction func, int blockSize,
                                                              size_t dynamicSMemSize, unsigned flags) {
    ENTER_FUNCTION(function, func);
    REQUIRE(blockSize > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    return ANSWER(numBlocks, occupancy_blocks_per_sm(function, blockSize, dynamicSMemSize));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize) {
    return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize, dynamicSMemSize, 0);
}

/* The largest block among those that keep the most threads resident. The callback is called without the lock. */
CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *minGridSize, int *blockSize, CUfunction func,
                                                   CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                                   size_t dynamicSMemSize, int blockSizeLimit, unsigned flags) {
    int largest;
    TRY(cuFuncGetAttribute(&largest, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, func));
    REQUIRE(minGridSize && blockSize && blockSizeLimit >= 0);
    if (blockSizeLimit) largest = MIN(largest, blockSizeLimit);
    int best_size = 0, best_blocks = 0;
    for (int size = largest; size > 0; size = (size - 1) / WARP_SIZE * WARP_SIZE) {
        int blocks;
        size_t shared = blockSizeToDynamicSMemSize ? blockSizeToDynamicSMemSize(size) : dynamicSMemSize;
        TRY(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, func, size, shared, flags));
        if (blocks * size <= best_blocks * best_size) continue;
        best_size = size;
        best_blocks = blocks;
    }
    *minGridSize = best_blocks * GPU(MULTIPROCESSOR_COUNT);
    return ANSWER(blockSize, best_size);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *minGridSize, int *blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize, size_t dynamicSMemSize,
                                          int blockSizeLimit) {
    return cuOccupancyMaxPotentialBlockSizeWithFlags(minGridSize, blockSize, func, blockSizeToDynamicSMemSize,
                                                     dynamicSMemSize, blockSizeLimit, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize, CUfunction func, int numBlocks,
                                                 int blockSize) {
    ENTER_FUNCTION(function, func);
    REQUIRE(numBlocks > 0 && blockSize > 0 && occupancy_blocks_per_sm(function, blockSize, 0) >= numBlocks);
    const PtxKernel *kernel = function->kernel->ptx;
    /* As on hardware, this overlooks what each block has reserved. */
    uint64_t unit = (uint64_t)setup.gpu.shared_unit_bytes;
    uint64_t each = occupancy_shared_bytes(&setup.gpu, function_carveout(function), kernel->static_shared_bytes) /
                    (uint64_t)numBlocks / unit * unit;
    uint64_t allowed = (uint64_t)function_max_dynamic_shared(kernel, &function->settings);
    return ANSWER(dynamicSmemSize, MIN(each - MIN(each, kernel->static_shared_bytes), allowed));
}

static CUresult count_resident_blocks(const Function *function, const CUlaunchConfig *config, int *blocks) {
    uint64_t threads = (uint64_t)config->blockDimX * config->blockDimY;
    REQUIRE(threads && config->blockDimZ && threads <= INT_MAX / config->blockDimZ);
    return ANSWER(blocks,
                  GPU(MULTIPROCESSOR_COUNT) *
                      occupancy_blocks_per_sm(function, (int)(threads * config->blockDimZ), config->sharedMemBytes));
}

CUresult cuOccupancyMaxPotentialClusterSize(int *clusterSize, CUfunction func, const CUlaunchConfig *config) {
    ENTER_FUNCTION(function, func);
    REQUIRE(config);
    int blocks;
    TRY(count_resident_blocks(function, config, &blocks));
    uint32_t required[3];
    function_required_cluster(function->kernel->ptx, &function->settings, required);
    int size = required[0] ? (int)(required[0] * required[1] * required[2]) : function_max_cluster(function);
    return ANSWER(clusterSize, MIN(size, blocks));
}

/* An upper bound: on hardware a cluster must also lie within one group of SMs, and the groups differ from chip to chip.
 */
CUresult cuOccupancyMaxActiveClusters(int *numClusters, CUfunction func, const CUlaunchConfig *config) {
    ENTER_FUNCTION(function, func);
    REQUIRE(config);
    int blocks;
    uint32_t cluster[3];
    TRY(count_resident_blocks(function, config, &blocks));
    TRY(kernel_cluster(function, config, cluster));
    REQUIRE_OR(cluster[0], INVALID_CLUSTER_SIZE);
    return ANSWER(numClusters, blocks / (int)(cluster[0] * cluster[1] * cluster[2]));
}
