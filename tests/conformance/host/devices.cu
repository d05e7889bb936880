// Device queries, limits and flags, error names, and the last error.
#include "../harness/cases.h"

__device__ int variable = 5;
__global__ void increment() { variable++; }

CASE(selection) {
    int count = -1, device = -1;
    SHOW(cudaGetDeviceCount(&count));
    SHOW_VALUE(count >= 1);
    SHOW(cudaGetDeviceCount(NULL));
    SHOW(cudaGetDevice(&device));
    SHOW_VALUE(device);
    SHOW(cudaSetDevice(0));
    SHOW(cudaSetDevice(count));
    SHOW(cudaSetDevice(-1));
    SHOW(cudaInitDevice(0, 0, 0));
    cudaDeviceProp wanted = {};
    SHOW(cudaChooseDevice(&device, &wanted));
    SHOW(cudaDeviceCanAccessPeer(&count, 0, 0));
    SHOW_VALUE(count);
    SHOW(cudaDeviceEnablePeerAccess(0, 0));
    int driver, runtime;
    SHOW(cudaDriverGetVersion(&driver));
    SHOW(cudaRuntimeGetVersion(&runtime));
    SHOW_VALUE(driver >= runtime && runtime / 1000 == CUDART_VERSION / 1000);
    char bus[32];
    SHOW(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
    SHOW(cudaDeviceGetByPCIBusId(&device, bus));
    SHOW_VALUE(device);
}

CASE(properties) {
    cudaDeviceProp properties;
    int value;
    SHOW(cudaGetDeviceProperties(&properties, 99));
    SHOW(cudaGetDeviceProperties(NULL, 0));
    SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99));
    SHOW(cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
    SHOW(cudaGetDeviceProperties(&properties, 0));
#define PROPERTY(field, attribute)                                                                                     \
    MUST(cudaDeviceGetAttribute(&value, cudaDevAttr##attribute, 0));                                                   \
    printf("%s %lld, %s %d\n", #field, (long long)properties.field, #attribute, value)
    PROPERTY(major, ComputeCapabilityMajor);
    PROPERTY(minor, ComputeCapabilityMinor);
    PROPERTY(warpSize, WarpSize);
    PROPERTY(multiProcessorCount, MultiProcessorCount);
    PROPERTY(maxThreadsPerBlock, MaxThreadsPerBlock);
    PROPERTY(maxThreadsDim[0], MaxBlockDimX);
    PROPERTY(maxThreadsDim[2], MaxBlockDimZ);
    PROPERTY(maxGridSize[0], MaxGridDimX);
    PROPERTY(maxGridSize[1], MaxGridDimY);
    PROPERTY(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
    PROPERTY(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
    PROPERTY(sharedMemPerBlock, MaxSharedMemoryPerBlock);
    PROPERTY(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
    PROPERTY(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
    PROPERTY(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
    PROPERTY(regsPerBlock, MaxRegistersPerBlock);
    PROPERTY(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
    PROPERTY(totalConstMem, TotalConstantMemory);
    PROPERTY(l2CacheSize, L2CacheSize);
    PROPERTY(memoryBusWidth, GlobalMemoryBusWidth);
    PROPERTY(memPitch, MaxPitch);
    PROPERTY(textureAlignment, TextureAlignment);
    PROPERTY(maxTexture2D[1], MaxTexture2DHeight);
    PROPERTY(concurrentKernels, ConcurrentKernels);
    PROPERTY(integrated, Integrated);
    PROPERTY(canMapHostMemory, CanMapHostMemory);
    PROPERTY(unifiedAddressing, UnifiedAddressing);
    PROPERTY(managedMemory, ManagedMemory);
    PROPERTY(concurrentManagedAccess, ConcurrentManagedAccess);
    PROPERTY(cooperativeLaunch, CooperativeLaunch);
    PROPERTY(clusterLaunch, ClusterLaunch);
    PROPERTY(memoryPoolsSupported, MemoryPoolsSupported);
    size_t free_bytes, total_bytes;
    SHOW(cudaMemGetInfo(&free_bytes, &total_bytes));
    SHOW_VALUE(free_bytes > 0 && free_bytes <= total_bytes && total_bytes == properties.totalGlobalMem);
}

ISOLATED_CASE(limits_and_flags) {
    unsigned flags;
    SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    SHOW(cudaGetDeviceFlags(&flags));
    SHOW_VALUE(flags);
    SHOW(cudaSetDeviceFlags(0xffff));
    size_t stack, fifo, heap;
    SHOW(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    SHOW(cudaDeviceGetLimit(&fifo, cudaLimitPrintfFifoSize));
    SHOW(cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize));
    SHOW_VALUE(stack);
    SHOW_VALUE(fifo >= 1 << 20);
    SHOW_VALUE(heap);
    SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    SHOW(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
    SHOW_VALUE(stack);
    SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 30));
    SHOW(cudaDeviceGetLimit(&stack, (cudaLimit)99));
    cudaFuncCache preference;
    SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
    SHOW(cudaDeviceGetCacheConfig(&preference));
    SHOW_VALUE(preference);
}

ISOLATED_CASE(reset) {
    int *cell = device_array<int>(1), value;
    increment<<<1, 1>>>();
    SHOW(cudaDeviceReset());
    SHOW(cudaDeviceReset());
    SHOW(cudaFree(cell));
    SHOW(cudaMemcpyFromSymbol(&value, variable, sizeof value));
    SHOW_VALUE(value);
    SHOW_LAUNCH(increment<<<1, 1>>>());
    SHOW(cudaMemcpyFromSymbol(&value, variable, sizeof value));
    SHOW_VALUE(value);
}

CASE(last_error) {
    void *pointer;
    cudaSetDevice(-1);
    MUST(cudaMalloc(&pointer, 4));
    SHOW_VALUE(cudaPeekAtLastError());
    SHOW_VALUE(cudaDeviceSynchronize());
    SHOW_VALUE(cudaGetLastError());
    SHOW_VALUE(cudaGetLastError());
    cudaSetDevice(-1);
    cudaMalloc(&pointer, 1ull << 50);
    increment<<<1, 1>>>();
    SHOW_VALUE(cudaGetLastError());
    SHOW_VALUE(cudaGetLastError());
}

// Descriptions are worded by each implementation, except for "no error", which programs compare.
CASE(error_names) {
    for (int code = 0; code < 1000; code++) {
        const char *name = cudaGetErrorName((cudaError_t)code);
        if (strncmp(name, "cuda", 4) == 0) printf("%d %s\n", code, name);
    }
    printf("%s\n", cudaGetErrorString(cudaSuccess));
    printf("%s\n", cudaGetErrorName((cudaError_t)12345));
}
