/* Stream-ordered allocation and its pools. */
#include "cudart/runtime.h"

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
    return IN_CONTEXT(cuMemAllocAsync(AS(CUdeviceptr, devPtr), size, hStream));
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream) {
    return IN_CONTEXT(cuMemAllocFromPoolAsync(AS(CUdeviceptr, ptr), size, memPool, stream));
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
    return IN_CONTEXT(cuMemFreeAsync(address_of(devPtr), hStream));
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device) {
    return ON_DEVICE(device, cuDeviceGetDefaultMemPool(memPool, device));
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *memPool, int device) {
    return ON_DEVICE(device, cuDeviceGetMemPool(memPool, device));
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool) {
    return ON_DEVICE(device, cuDeviceSetMemPool(device, memPool));
}

cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t *memPool, struct cudaMemLocation *location,
                                     enum cudaMemAllocationType type) {
    return IN_CONTEXT(cuMemGetDefaultMemPool(memPool, AS(CUmemLocation, location), (CUmemAllocationType)type));
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t *memPool, struct cudaMemLocation *location,
                              enum cudaMemAllocationType type) {
    return IN_CONTEXT(cuMemGetMemPool(memPool, AS(CUmemLocation, location), (CUmemAllocationType)type));
}

cudaError_t cudaMemSetMemPool(struct cudaMemLocation *location, enum cudaMemAllocationType type,
                              cudaMemPool_t memPool) {
    return IN_CONTEXT(cuMemSetMemPool(AS(CUmemLocation, location), (CUmemAllocationType)type, memPool));
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool, const struct cudaMemPoolProps *poolProps) {
    return IN_CONTEXT(cuMemPoolCreate(memPool, AS(CUmemPoolProps, poolProps)));
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) { return IN_CONTEXT(cuMemPoolDestroy(memPool)); }

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep) {
    return IN_CONTEXT(cuMemPoolTrimTo(memPool, minBytesToKeep));
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value) {
    return IN_CONTEXT(cuMemPoolSetAttribute(memPool, (CUmemPool_attribute)attr, value));
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value) {
    return IN_CONTEXT(cuMemPoolGetAttribute(memPool, (CUmemPool_attribute)attr, value));
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool, const struct cudaMemAccessDesc *descList, size_t count) {
    return IN_CONTEXT(cuMemPoolSetAccess(memPool, AS(CUmemAccessDesc, descList), count));
}

cudaError_t cudaMemPoolGetAccess(enum cudaMemAccessFlags *flags, cudaMemPool_t memPool,
                                 struct cudaMemLocation *location) {
    return IN_CONTEXT(cuMemPoolGetAccess(AS(CUmemAccess_flags, flags), memPool, AS(CUmemLocation, location)));
}

cudaError_t cudaMemPoolExportToShareableHandle(void *shareableHandle, cudaMemPool_t memPool,
                                               enum cudaMemAllocationHandleType handleType, unsigned flags) {
    return IN_CONTEXT(
        cuMemPoolExportToShareableHandle(shareableHandle, memPool, (CUmemAllocationHandleType)handleType, flags));
}

cudaError_t cudaMemPoolImportFromShareableHandle(cudaMemPool_t *memPool, void *shareableHandle,
                                                 enum cudaMemAllocationHandleType handleType, unsigned flags) {
    return IN_CONTEXT(
        cuMemPoolImportFromShareableHandle(memPool, shareableHandle, (CUmemAllocationHandleType)handleType, flags));
}

cudaError_t cudaMemPoolExportPointer(struct cudaMemPoolPtrExportData *exportData, void *ptr) {
    return IN_CONTEXT(cuMemPoolExportPointer(AS(CUmemPoolPtrExportData, exportData), address_of(ptr)));
}

cudaError_t cudaMemPoolImportPointer(void **ptr, cudaMemPool_t memPool, struct cudaMemPoolPtrExportData *exportData) {
    return IN_CONTEXT(cuMemPoolImportPointer(AS(CUdeviceptr, ptr), memPool, AS(CUmemPoolPtrExportData, exportData)));
}
