/* The attributes of functions and of library kernels. */
#include "driver/function.h"

int function_threads_by_registers(const PtxKernel *kernel) {
    return occupancy_threads_by_registers(&setup.gpu, occupancy_registers(kernel->registers));
}

int function_max_threads(const PtxKernel *kernel) {
    uint64_t most = (uint64_t)MIN(GPU(MAX_THREADS_PER_BLOCK), function_threads_by_registers(kernel));
    uint64_t required = (uint64_t)kernel->required_block[0] * kernel->required_block[1] * kernel->required_block[2];
    if (kernel->max_threads) most = MIN(most, kernel->max_threads);
    return (int)(required ? MIN(most, required) : most);
}

int function_max_dynamic_shared(const PtxKernel *kernel, const FunctionSettings *settings) {
    if (settings->has_dynamic_shared) return settings->max_dynamic_shared;
    return (int)MAX(0, GPU(MAX_SHARED_MEMORY_PER_BLOCK) - (int64_t)kernel->static_shared_bytes);
}

void function_required_cluster(const PtxKernel *kernel, const FunctionSettings *settings, uint32_t cluster[3]) {
    for (unsigned i = 0; i < 3; i++)
        cluster[i] = kernel->required_cluster[0] ? kernel->required_cluster[i] : (uint32_t)settings->cluster[i];
}

static CUresult get_attribute(const PtxKernel *kernel, const FunctionSettings *settings, CUfunction_attribute attribute,
                              int *value) {
    uint32_t cluster[3];
    function_required_cluster(kernel, settings, cluster);
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return ANSWER(value, function_max_threads(kernel));
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return ANSWER(value, (int)kernel->static_shared_bytes);
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return ANSWER(value, (int)kernel->const_bytes);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return ANSWER(value, (int)kernel->local_bytes);
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return ANSWER(value, occupancy_registers(kernel->registers));
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return ANSWER(value, (int)kernel->ptx_architecture);
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return ANSWER(value, (int)gpu_architecture());
    case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA: return ANSWER(value, 0);
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return ANSWER(value, function_max_dynamic_shared(kernel, settings));
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return ANSWER(value, settings->has_carveout ? settings->carveout : CU_SHAREDMEM_CARVEOUT_DEFAULT);
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return ANSWER(value, kernel->required_cluster[0] != 0);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        return ANSWER(value, (int)cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH]);
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: return ANSWER(value, settings->non_portable_clusters);
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return ANSWER(value, settings->cluster_policy);
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult set_attribute(const PtxKernel *kernel, FunctionSettings *settings, CUfunction_attribute attribute,
                              int value) {
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        REQUIRE(value >= 0 && (int64_t)value + kernel->static_shared_bytes <= GPU(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
        settings->has_dynamic_shared = true;
        return ANSWER(&settings->max_dynamic_shared, value);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        REQUIRE(value >= CU_SHAREDMEM_CARVEOUT_DEFAULT && value <= CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
        settings->has_carveout = value != CU_SHAREDMEM_CARVEOUT_DEFAULT;
        return ANSWER(&settings->carveout, value);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
        REQUIRE(value >= 0);
        REQUIRE_OR(!kernel->required_cluster[0], NOT_PERMITTED);
        settings->cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        settings->non_portable_clusters = value != 0;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
        REQUIRE((unsigned)value <= CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING);
        settings->cluster_policy = value;
        return CUDA_SUCCESS;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult get_param(const PtxKernel *kernel, size_t index, size_t *offset, size_t *bytes) {
    REQUIRE(index < kernel->param_count);
    if (bytes) *bytes = kernel->params[index].bytes;
    return ANSWER(offset, kernel->params[index].offset);
}

static CUresult check_cache_config(CUfunc_cache config) {
    REQUIRE((unsigned)config <= CU_FUNC_CACHE_PREFER_EQUAL);
    return CUDA_SUCCESS;
}

/* Functions. */

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc) {
    ENTER_FUNCTION(function, hfunc);
    return get_attribute(function->kernel->ptx, &function->settings, attrib, pi);
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
    ENTER_FUNCTION(function, hfunc);
    return set_attribute(function->kernel->ptx, &function->settings, attrib, value);
}

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config) {
    ENTER_FUNCTION(function, hfunc);
    return check_cache_config(config);
}

CUresult cuFuncSetSharedMemConfig(CUfunction hfunc, CUsharedconfig config) {
    ENTER_FUNCTION(function, hfunc);
    REQUIRE((unsigned)config <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc) {
    ENTER_FUNCTION(function, hfunc);
    return ANSWER(hmod, function->instance->handle);
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc) {
    ENTER_FUNCTION(function, hfunc);
    return ANSWER(name, function->kernel->ptx->name);
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset, size_t *paramSize) {
    ENTER_FUNCTION(function, func);
    return get_param(function->kernel->ptx, paramIndex, paramOffset, paramSize);
}

/* A function can be launched as soon as it has a handle; its code depends on the launch, and is made then. */
CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function) {
    ENTER_FUNCTION(found, function);
    return ANSWER(state, CU_FUNCTION_LOADING_STATE_LOADED);
}

CUresult cuFuncLoad(CUfunction function) { return cuFuncIsLoaded(&(CUfunctionLoadingState){0}, function); }

/* Library kernels. */

#define ENTER_KERNEL(name, handle)                                                                                     \
    ENTER();                                                                                                           \
    FIND(LibraryKernel, name, library_kernel_type, handle)

CUresult cuKernelGetAttribute(int *pi, CUfunction_attribute attrib, CUkernel kernel, CUdevice dev) {
    ENTER_KERNEL(found, kernel);
    TRY(device_check(dev));
    return get_attribute(found->ptx, found->settings ? &found->settings[dev] : &(FunctionSettings){0}, attrib, pi);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attrib, int val, CUkernel kernel, CUdevice dev) {
    ENTER_KERNEL(found, kernel);
    TRY(device_check(dev));
    if (!found->settings) found->settings = calloc((size_t)setup.device_count, sizeof *found->settings);
    REQUIRE_OR(found->settings, OUT_OF_MEMORY);
    for (Instance *instance = found->library->instances; instance; instance = instance->next)
        if (instance->context->device == dev)
            TRY(set_attribute(found->ptx, &instance->functions[found - found->library->kernels].settings, attrib, val));
    return set_attribute(found->ptx, &found->settings[dev], attrib, val);
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice dev) {
    ENTER_KERNEL(found, kernel);
    TRY(device_check(dev));
    return check_cache_config(config);
}

CUresult cuKernelGetName(const char **name, CUkernel hfunc) {
    ENTER_KERNEL(kernel, hfunc);
    return ANSWER(name, kernel->ptx->name);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t paramIndex, size_t *paramOffset, size_t *paramSize) {
    ENTER_KERNEL(found, kernel);
    return get_param(found->ptx, paramIndex, paramOffset, paramSize);
}
