/* Launches. After a kernel's first, the way from <<<...>>> to the driver takes no lock and allocates nothing. */
#include "base/bits.h"
#include "base/journal.h"
#include "cudart/registry.h"

#include <stdio.h>

enum { CAUSE_BYTES = 64 };

typedef struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} Configuration;

/* nvcc's code pushes a configuration, evaluates the arguments (which may launch too), pops it and launches. The stack
 * is a ring, because an exception in an argument leaves its configuration behind for good. */
static _Thread_local struct {
    Configuration ring[32];
    unsigned top, depth;
    bool popped; /* so the next launch is from <<<...>>>, which drops its result */
} pending;

API_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    pending.ring[pending.top++ % COUNT_OF(pending.ring)] = (Configuration){grid, block, shared_bytes, stream};
    pending.depth += pending.depth < COUNT_OF(pending.ring);
    return 0;
}

API_EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream) {
    REQUIRE(pending.depth, cudaErrorMissingConfiguration);
    const Configuration *top = &pending.ring[--pending.top % COUNT_OF(pending.ring)];
    pending.depth--;
    pending.popped = true;
    *grid = top->grid;
    *block = top->block;
    *shared_bytes = top->shared_bytes;
    *stream = top->stream;
    return cudaSuccess;
}

/* The driver's shared size has 32 bits. Saturating keeps a larger one invalid. */
static unsigned narrow(size_t shared_bytes) { return (unsigned)MIN(shared_bytes, (size_t)INT32_MAX); }

/* Whether a shape breaks a limit of the device. If so, `cause` says which. */
static bool breaks_limit(dim3 grid, dim3 block, char cause[CAUSE_BYTES]) {
    const struct {
        const char *name;
        uint64_t value;
        CUdevice_attribute limit;
    } sizes[] = {
        {"gridDim.x", grid.x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X},
        {"gridDim.y", grid.y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y},
        {"gridDim.z", grid.z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z},
        {"blockDim.x", block.x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X},
        {"blockDim.y", block.y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y},
        {"blockDim.z", block.z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z},
        {"a block's threads", (uint64_t)block.x * block.y * block.z, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    };
    int device = 0, most = 0;
    if (device_selected(&device)) return false;
    for (size_t i = 0; i < COUNT_OF(sizes) && !driver.cuDeviceGetAttribute(&most, sizes[i].limit, device); i++) {
        if (sizes[i].value >= 1 && sizes[i].value <= (uint64_t)most) continue;
        snprintf(cause, CAUSE_BYTES, ": %s must be 1 to %d", sizes[i].name, most);
        return true;
    }
    return false;
}

static cudaError_t launched(dim3 grid, dim3 block, CUresult result) {
    if (!result && !device_is_cpu()) journal_count_launch(); /* our driver counts its own */
    if (RUNTIME_MAJOR == 12 && result == CUDA_ERROR_INVALID_VALUE && breaks_limit(grid, block, (char[CAUSE_BYTES]){0}))
        return set_last_error(cudaErrorInvalidConfiguration);
    return finish(result);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
                             cudaStream_t stream) {
    CUkernel kernel = NULL;
    cudaError_t error = registry_kernel(func, &kernel);
    if (!error)
        error = launched(gridDim, blockDim,
                         driver.cuLaunchKernel((CUfunction)kernel, gridDim.x, gridDim.y, gridDim.z, blockDim.x,
                                               blockDim.y, blockDim.z, narrow(sharedMem), stream, args, NULL));
    if (error && pending.popped) {
        cudaLaunchConfig_t config = {.gridDim = gridDim, .blockDim = blockDim, .dynamicSmemBytes = sharedMem};
        char cause[CAUSE_BYTES] = "";
        breaks_limit(gridDim, blockDim, cause);
        note_failed_launch(registry_name(func), &config, cause, error);
    }
    pending.popped = false;
    return error;
}

/* nvcc's code asks once and ignores a failure, so the handle is the host address, and each launch can fail alone. */
API_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t *handle, const void *function) {
    *handle = (cudaKernel_t)function;
    return cudaSuccess;
}

API_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t handle, dim3 grid, dim3 block, void **arguments,
                                          size_t shared_bytes, cudaStream_t stream) {
    return cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, stream);
}

API_EXPORT cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t handle, dim3 grid, dim3 block, void **arguments,
                                               size_t shared_bytes, cudaStream_t stream) {
    return cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, stream ? stream : cudaStreamPerThread);
}

cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
                                        cudaStream_t stream) {
    CUkernel kernel = NULL;
    TRY(registry_kernel(func, &kernel));
    return launched(gridDim, blockDim,
                    driver.cuLaunchCooperativeKernel((CUfunction)kernel, gridDim.x, gridDim.y, gridDim.z, blockDim.x,
                                                     blockDim.y, blockDim.z, narrow(sharedMem), stream, args));
}

static cudaError_t convert_config(const cudaLaunchConfig_t *config, CUlaunchConfig *converted) {
    REQUIRE_VALID(config);
    *converted = (CUlaunchConfig){
        .gridDimX = config->gridDim.x,
        .gridDimY = config->gridDim.y,
        .gridDimZ = config->gridDim.z,
        .blockDimX = config->blockDim.x,
        .blockDimY = config->blockDim.y,
        .blockDimZ = config->blockDim.z,
        .sharedMemBytes = narrow(config->dynamicSmemBytes),
        .hStream = config->stream,
        .attrs = AS(CUlaunchAttribute, config->attrs),
        .numAttrs = config->numAttrs,
    };
    return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
    CUkernel kernel = NULL;
    CUlaunchConfig converted;
    TRY(convert_config(config, &converted));
    TRY(registry_kernel(func, &kernel));
    return launched(config->gridDim, config->blockDim,
                    driver.cuLaunchKernelEx(&converted, (CUfunction)kernel, args, NULL));
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *clusterSize, const void *func,
                                                 const cudaLaunchConfig_t *launchConfig) {
    CUlaunchConfig converted;
    TRY(convert_config(launchConfig, &converted));
    return WITH_FUNCTION(func, cuOccupancyMaxPotentialClusterSize(clusterSize, loaded, &converted));
}

cudaError_t cudaOccupancyMaxActiveClusters(int *numClusters, const void *func, const cudaLaunchConfig_t *launchConfig) {
    CUlaunchConfig converted;
    TRY(convert_config(launchConfig, &converted));
    return WITH_FUNCTION(func, cuOccupancyMaxActiveClusters(numClusters, loaded, &converted));
}
