// Launch shapes and their errors, the ways to launch, function attributes and occupancy.
#include "../harness/cases.h"

#include <initializer_list>

__global__ void count(unsigned *threads) {
    if (threadIdx.x + threadIdx.y + threadIdx.z == 0) atomicAdd(threads, blockDim.x * blockDim.y * blockDim.z);
}

__global__ void __launch_bounds__(128) bounded() {}

__global__ void with_static_shared(int *out) {
    __shared__ int tile[1000];
    extern __shared__ int rest[];
    tile[threadIdx.x] = rest[threadIdx.x] = threadIdx.x;
    __syncthreads();
    if (out) *out = tile[1] + rest[0];
}

template <class T> __global__ void assign(T *cell, T value) { *cell = value; }
static void not_a_kernel() {}

CASE(shapes) {
    unsigned *threads = device_array<unsigned>(1);
    SHOW_LAUNCH(count<<<1, 1024>>>(threads));
    SHOW_LAUNCH(count<<<dim3(1, 65535), dim3(1, 1, 2)>>>(threads));
    SHOW_LAUNCH(count<<<dim3(1, 1, 65535), 1>>>(threads));
    SHOW_LAUNCH(count<<<200000, 1>>>(threads));
    SHOW_LAUNCH(count<<<0, 1>>>(threads));
    SHOW_LAUNCH(count<<<1, 0>>>(threads));
    SHOW_LAUNCH(count<<<1, 1025>>>(threads));
    SHOW_LAUNCH(count<<<1, dim3(33, 32)>>>(threads));
    SHOW_LAUNCH(count<<<1, dim3(1, 1, 65)>>>(threads));
    SHOW_LAUNCH(count<<<1, dim3(65536, 65536)>>>(threads));
    SHOW_LAUNCH(count<<<dim3(1, 65536), 1>>>(threads));
    SHOW_LAUNCH(count<<<0x80000000u, 1>>>(threads));
    SHOW_LAUNCH(bounded<<<1, dim3(16, 8)>>>());
    SHOW_LAUNCH(bounded<<<1, 129>>>());
    SHOW(cudaDeviceSynchronize());
    show_device("threads", threads, 1);
}

CASE(ways_to_launch) {
    int *cells = device_array<int>(4), *cell = cells, value = 1;
    void *arguments[] = {&cell, &value};
    SHOW(cudaLaunchKernel((void *)assign<int>, 1, 1, arguments, 0, 0));
    cudaLaunchConfig_t config = {};
    config.gridDim = config.blockDim = 1;
    SHOW(cudaLaunchKernelEx(&config, assign<int>, cells + 1, 2));
    void (*pointer)(int *, int) = assign;
    SHOW_LAUNCH(pointer<<<1, 1>>>(cells + 2, 3));
    cudaKernel_t handle;
    SHOW(cudaGetKernel(&handle, assign<int>));
    cell = cells + 3, value = 4;
    SHOW(cudaLaunchKernel((void *)handle, 1, 1, arguments, 0, 0));
    show_device("cells", cells, 4);
    SHOW(cudaLaunchKernel((void *)NULL, 1, 1, arguments, 0, 0));
    const char *name;
    SHOW(cudaFuncGetName(&name, (void *)assign<int>));
    printf("%s\n", name);
    size_t offset, size;
    SHOW(cudaFuncGetParamInfo((void *)assign<int>, 1, &offset, &size));
    SHOW_VALUE(offset * 100 + size);
    SHOW(cudaFuncGetParamInfo((void *)assign<int>, 2, &offset, &size));
}

ISOLATED_CASE(a_host_function_is_no_kernel) {
    cudaFuncAttributes attributes;
    SHOW(cudaLaunchKernel((void *)not_a_kernel, 1, 1, NULL, 0, 0));
    SHOW(cudaFuncGetAttributes(&attributes, (void *)not_a_kernel));
}

CASE(attributes_and_shared_memory) {
    cudaFuncAttributes attributes;
    SHOW(cudaFuncGetAttributes(&attributes, bounded));
    SHOW_VALUE(attributes.maxThreadsPerBlock);
    SHOW(cudaFuncGetAttributes(&attributes, with_static_shared));
    SHOW_VALUE(attributes.maxThreadsPerBlock);
    SHOW_VALUE(attributes.sharedSizeBytes);
    SHOW_VALUE(attributes.maxDynamicSharedSizeBytes);
    SHOW_VALUE(attributes.localSizeBytes);
    SHOW_VALUE(attributes.numRegs > 0 && attributes.numRegs <= 32);
    SHOW_VALUE(attributes.ptxVersion);
    SHOW_VALUE(attributes.binaryVersion);
    SHOW_VALUE(attributes.preferredShmemCarveout);
    SHOW_LAUNCH(with_static_shared<<<1, 2, 49152 - 4000>>>(NULL));
    SHOW_LAUNCH(with_static_shared<<<1, 2, 49152 - 3999>>>(NULL));
    auto allow = [](int bytes) {
        return cudaFuncSetAttribute(with_static_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    };
    SHOW(allow(232448 - 3999));
    SHOW(allow(232448 - 4000));
    SHOW_LAUNCH(with_static_shared<<<1, 2, 232448 - 4000>>>(NULL));
    SHOW(allow(100));
    SHOW_LAUNCH(with_static_shared<<<1, 2, 101>>>(NULL));
    SHOW(allow(100000));
    SHOW(cudaFuncSetAttribute(bounded, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
    SHOW(cudaFuncSetAttribute(bounded, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
    SHOW(cudaFuncSetCacheConfig(bounded, cudaFuncCachePreferShared));
}

CASE(occupancy) {
    int blocks, grid, block;
    MUST(cudaFuncSetAttribute(with_static_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
    for (size_t bytes : {0, 10000, 50000, 100000, 100001}) {
        printf("%zu dynamic bytes:", bytes);
        for (int threads : {1, 33, 96, 256, 700, 1024, 1025}) {
            MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, with_static_shared, threads, bytes));
            printf(" %d", blocks);
        }
        printf("\n");
    }
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, count, 0, 0));
    SHOW(cudaOccupancyMaxPotentialBlockSize(&grid, &block, count));
    SHOW_VALUE(grid * 10000 + block);
    SHOW(cudaOccupancyMaxPotentialBlockSize(&grid, &block, bounded));
    SHOW_VALUE(grid * 10000 + block);
    size_t bytes;
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, with_static_shared, 4, 256));
    SHOW_VALUE(bytes);
}
