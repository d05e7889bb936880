/* Choosing, configuring and resetting devices; peers; versions. */
#include "base/nvidia_driver.h"
#include "cudart/runtime.h"

const char device_cpu_folder[] = "cpu";
const int device_oldest_driver = RUNTIME_MAJOR == 12 ? NVIDIA_OLDEST_DRIVER : NVIDIA_CUDA_13_DRIVER;

cudaError_t cudaGetDeviceCount(int *count) {
    REQUIRE_VALID(count);
    *count = 0;
    TRY(device_open());
    *count = device_count();
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    REQUIRE_VALID(device);
    return finish(device_selected(device));
}

cudaError_t cudaSetDevice(int device) { return finish(device_select(device)); }

cudaError_t cudaSetValidDevices(int *device_arr, int len) {
    TRY(device_open());
    REQUIRE_VALID(len >= 0 && len <= device_count() && (device_arr || !len));
    for (int i = 0; i < len; i++) TRY(device_check(device_arr[i]));
    device_prefer(len ? device_arr[0] : 0);
    return cudaSuccess;
}

/* Host memory is always mapped, so that flag is accepted and always reported. */
static cudaError_t set_flags(int device, unsigned flags) {
    unsigned schedule = flags & cudaDeviceScheduleMask;
    REQUIRE_VALID(!(flags & ~(unsigned)cudaDeviceMask) && !(schedule & (schedule - 1)));
    return ON_DEVICE(device, cuDevicePrimaryCtxSetFlags(device, flags & ~(unsigned)cudaDeviceMapHost));
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
    int device = 0;
    TRY(device_selected(&device));
    return set_flags(device, flags);
}

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
    int device = 0, active = 0;
    REQUIRE_VALID(flags);
    TRY(device_selected(&device));
    /* With no live context, these are the flags that the primary one will get. */
    if (driver.cuCtxGetFlags(flags)) TRY(driver.cuDevicePrimaryCtxGetState(device, flags, &active));
    *flags |= cudaDeviceMapHost;
    return cudaSuccess;
}

cudaError_t cudaInitDevice(int device, unsigned deviceFlags, unsigned flags) {
    CUcontext context = NULL;
    REQUIRE_VALID(flags <= cudaInitDeviceFlagsAreValid);
    if (flags) TRY(set_flags(device, deviceFlags));
    return finish(device_primary_context(device, &context));
}

cudaError_t cudaDeviceReset(void) {
    int device = 0;
    TRY(device_selected(&device));
    return finish(device_reset(device));
}

cudaError_t cudaDeviceSynchronize(void) { return IN_CONTEXT(cuCtxSynchronize()); }

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
    return IN_CONTEXT(cuCtxSetLimit((CUlimit)limit, value));
}

cudaError_t cudaDeviceGetLimit(size_t *pValue, enum cudaLimit limit) {
    return IN_CONTEXT(cuCtxGetLimit(pValue, (CUlimit)limit));
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache cacheConfig) {
    return IN_CONTEXT(cuCtxSetCacheConfig((CUfunc_cache)cacheConfig));
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *pCacheConfig) {
    return IN_CONTEXT(cuCtxGetCacheConfig(AS(CUfunc_cache, pCacheConfig)));
}

cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig config) {
    return IN_CONTEXT(cuCtxSetSharedMemConfig((CUsharedconfig)config));
}

cudaError_t cudaDeviceGetSharedMemConfig(enum cudaSharedMemConfig *pConfig) {
    return IN_CONTEXT(cuCtxGetSharedMemConfig(AS(CUsharedconfig, pConfig)));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
    return IN_CONTEXT(cuCtxGetStreamPriorityRange(leastPriority, greatestPriority));
}

cudaError_t cudaCtxResetPersistingL2Cache(void) { return IN_CONTEXT(cuCtxResetPersistingL2Cache()); }

cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *pciBusId) {
    return ON_DEVICE(0, cuDeviceGetByPCIBusId(device, pciBusId));
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device) {
    return ON_DEVICE(device, cuDeviceGetPCIBusId(pciBusId, len, device));
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice) {
    TRY(device_check(peerDevice));
    TRY(ON_DEVICE(device, cuDeviceCanAccessPeer(canAccessPeer, device, peerDevice)));
    if (device == peerDevice) *canAccessPeer = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attr, int srcDevice, int dstDevice) {
    TRY(device_check(dstDevice));
    return ON_DEVICE(srcDevice, cuDeviceGetP2PAttribute(value, (CUdevice_P2PAttribute)attr, srcDevice, dstDevice));
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags) {
    CUcontext peer = NULL;
    TRY(device_primary_context(peerDevice, &peer));
    return IN_CONTEXT(cuCtxEnablePeerAccess(peer, flags));
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
    CUcontext peer = NULL;
    TRY(device_primary_context(peerDevice, &peer));
    return IN_CONTEXT(cuCtxDisablePeerAccess(peer));
}

API_EXPORT cudaError_t cudaProfilerStart(void) { return IN_CONTEXT(cuProfilerStart()); }
API_EXPORT cudaError_t cudaProfilerStop(void) { return IN_CONTEXT(cuProfilerStop()); }

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    REQUIRE_VALID(driverVersion);
    *driverVersion = 0; /* the documented answer when there is no driver */
    return device_open() ? cudaSuccess : finish(driver.cuDriverGetVersion(driverVersion));
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
    REQUIRE_VALID(runtimeVersion);
    *runtimeVersion = RUNTIME_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr, unsigned cudaVersion,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus) {
    if (flags == cudaEnableDefault && api_per_thread_stream) flags = cudaEnablePerThreadDefaultStream;
    CUdriverProcAddressQueryResult *status = AS(CUdriverProcAddressQueryResult, driverStatus);
    return ON_DEVICE(0, cuGetProcAddress(symbol, funcPtr, (int)cudaVersion, flags, status));
}

cudaError_t cudaGetDriverEntryPoint(const char *symbol, void **funcPtr, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *driverStatus) {
    return cudaGetDriverEntryPointByVersion(symbol, funcPtr, RUNTIME_VERSION, flags, driverStatus);
}

/* The tables are private to NVIDIA. Libraries probe for them and carry on, so this refusal is quiet. */
cudaError_t cudaGetExportTable(const void **ppExportTable, const cudaUUID_t *pExportTableId) {
    (void)pExportTableId;
    if (ppExportTable) *ppExportTable = NULL;
    return cudaErrorNotSupported;
}
