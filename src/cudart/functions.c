/* What a program can ask and set about kernels and variables, and the libraries that it loads by itself. */
#include "base/bits.h"
#include "cudart/registry.h"

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
    CUfunction loaded = NULL;
    int values[CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE + 1];
    REQUIRE_VALID(attr);
    TRY(registry_function(func, &loaded));
    for (unsigned i = 0; i < COUNT_OF(values); i++) TRY(driver.cuFuncGetAttribute(&values[i], i, loaded));
    *attr = (struct cudaFuncAttributes){
        .sharedSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
        .constSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES],
        .localSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES],
        .maxThreadsPerBlock = values[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK],
        .numRegs = values[CU_FUNC_ATTRIBUTE_NUM_REGS],
        .ptxVersion = values[CU_FUNC_ATTRIBUTE_PTX_VERSION],
        .binaryVersion = values[CU_FUNC_ATTRIBUTE_BINARY_VERSION],
        .cacheModeCA = values[CU_FUNC_ATTRIBUTE_CACHE_MODE_CA],
        .maxDynamicSharedSizeBytes = values[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
        .preferredShmemCarveout = values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT],
        .clusterDimMustBeSet = values[CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET],
        .requiredClusterWidth = values[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH],
        .requiredClusterHeight = values[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT],
        .requiredClusterDepth = values[CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH],
        .clusterSchedulingPolicyPreference = values[CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE],
        .nonPortableClusterSizeAllowed = values[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED],
    };
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value) {
    return WITH_FUNCTION(func, cuFuncSetAttribute(loaded, (CUfunction_attribute)attr, value));
}

cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig) {
    return WITH_FUNCTION(func, cuFuncSetCacheConfig(loaded, (CUfunc_cache)cacheConfig));
}

cudaError_t cudaFuncSetSharedMemConfig(const void *func, enum cudaSharedMemConfig config) {
    return WITH_FUNCTION(func, cuFuncSetSharedMemConfig(loaded, (CUsharedconfig)config));
}

cudaError_t cudaFuncGetName(const char **name, const void *func) {
    return WITH_FUNCTION(func, cuFuncGetName(name, loaded));
}

cudaError_t cudaFuncGetParamInfo(const void *func, size_t paramIndex, size_t *paramOffset, size_t *paramSize) {
    return WITH_FUNCTION(func, cuFuncGetParamInfo(loaded, paramIndex, paramOffset, paramSize));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func, int blockSize,
                                                                   size_t dynamicSMemSize, unsigned flags) {
    return WITH_FUNCTION(func, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, loaded, blockSize,
                                                                                    dynamicSMemSize, flags));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func, int blockSize,
                                                          size_t dynamicSMemSize) {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize, dynamicSMemSize, 0);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize, const void *func, int numBlocks,
                                                      int blockSize) {
    return WITH_FUNCTION(func, cuOccupancyAvailableDynamicSMemPerBlock(dynamicSmemSize, loaded, numBlocks, blockSize));
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *functionPtr, const void *symbolPtr) {
    REQUIRE_VALID(functionPtr);
    return registry_function(symbolPtr, functionPtr);
}

cudaError_t cudaGetKernel(cudaKernel_t *kernelPtr, const void *entryFuncAddr) {
    REQUIRE_VALID(kernelPtr);
    return registry_kernel(entryFuncAddr, kernelPtr);
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol) {
    size_t bytes = 0;
    REQUIRE_VALID(devPtr);
    return registry_variable(symbol, AS(CUdeviceptr, devPtr), &bytes);
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    CUdeviceptr address = 0;
    REQUIRE_VALID(size);
    return registry_variable(symbol, &address, size);
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *code, enum cudaJitOption *jitOptions,
                                void **jitOptionsValues, unsigned numJitOptions, enum cudaLibraryOption *libraryOptions,
                                void **libraryOptionValues, unsigned numLibraryOptions) {
    return IN_CONTEXT(cuLibraryLoadData(library, code, AS(CUjit_option, jitOptions), jitOptionsValues, numJitOptions,
                                        AS(CUlibraryOption, libraryOptions), libraryOptionValues, numLibraryOptions));
}

cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t *library, const char *fileName, enum cudaJitOption *jitOptions,
                                    void **jitOptionsValues, unsigned numJitOptions,
                                    enum cudaLibraryOption *libraryOptions, void **libraryOptionValues,
                                    unsigned numLibraryOptions) {
    return IN_CONTEXT(cuLibraryLoadFromFile(library, fileName, AS(CUjit_option, jitOptions), jitOptionsValues,
                                            numJitOptions, AS(CUlibraryOption, libraryOptions), libraryOptionValues,
                                            numLibraryOptions));
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) { return IN_CONTEXT(cuLibraryUnload(library)); }

cudaError_t cudaLibraryGetKernel(cudaKernel_t *pKernel, cudaLibrary_t library, const char *name) {
    return IN_CONTEXT(cuLibraryGetKernel(pKernel, library, name));
}

cudaError_t cudaLibraryGetGlobal(void **dptr, size_t *bytes, cudaLibrary_t library, const char *name) {
    return IN_CONTEXT(cuLibraryGetGlobal(AS(CUdeviceptr, dptr), bytes, library, name));
}

cudaError_t cudaLibraryGetManaged(void **dptr, size_t *bytes, cudaLibrary_t library, const char *name) {
    return IN_CONTEXT(cuLibraryGetManaged(AS(CUdeviceptr, dptr), bytes, library, name));
}

cudaError_t cudaLibraryGetKernelCount(unsigned *count, cudaLibrary_t lib) {
    return IN_CONTEXT(cuLibraryGetKernelCount(count, lib));
}

cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t *kernels, unsigned numKernels, cudaLibrary_t lib) {
    return IN_CONTEXT(cuLibraryEnumerateKernels(kernels, numKernels, lib));
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attr, int value, int device) {
    return ON_DEVICE(device, cuKernelSetAttribute((CUfunction_attribute)attr, value, kernel, device));
}
