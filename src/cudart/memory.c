/* Allocation of device, pinned and managed memory; pointers' attributes; advice; sharing between processes. */
#include "base/bits.h"
#include "cudart/runtime.h"

/* The driver refuses a request for no bytes, where the runtime gives a null pointer. */
static cudaError_t allocate_nothing(void **pointer) {
    TRY(device_enter());
    REQUIRE_VALID(pointer);
    *pointer = NULL;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    return size ? IN_CONTEXT(cuMemAlloc(AS(CUdeviceptr, devPtr), size)) : allocate_nothing(devPtr);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags) {
    return size ? IN_CONTEXT(cuMemAllocManaged(AS(CUdeviceptr, devPtr), size, flags)) : allocate_nothing(devPtr);
}

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height) {
    REQUIRE_VALID(pitch);
    *pitch = 0;
    if (!width || !height) return allocate_nothing(devPtr);
    return IN_CONTEXT(cuMemAllocPitch(AS(CUdeviceptr, devPtr), pitch, width, height, sizeof(int)));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitchedDevPtr, struct cudaExtent extent) {
    size_t rows = 0;
    REQUIRE_VALID(pitchedDevPtr);
    REQUIRE(!__builtin_mul_overflow(extent.height, extent.depth, &rows), cudaErrorMemoryAllocation);
    TRY(cudaMallocPitch(&pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width, rows));
    pitchedDevPtr->xsize = extent.width;
    pitchedDevPtr->ysize = extent.height;
    return cudaSuccess;
}

cudaError_t cudaFree(void *devPtr) { return IN_CONTEXT(cuMemFree(address_of(devPtr))); }

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) { return IN_CONTEXT(cuMemGetInfo(free, total)); }

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags) {
    return size ? IN_CONTEXT(cuMemHostAlloc(pHost, size, flags)) : allocate_nothing(pHost);
}

cudaError_t cudaMallocHost(void **ptr, size_t size) { return cudaHostAlloc(ptr, size, cudaHostAllocDefault); }

cudaError_t cudaFreeHost(void *ptr) { return ptr ? IN_CONTEXT(cuMemFreeHost(ptr)) : finish(device_enter()); }

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags) {
    return IN_CONTEXT(cuMemHostRegister(ptr, size, flags));
}

cudaError_t cudaHostUnregister(void *ptr) { return IN_CONTEXT(cuMemHostUnregister(ptr)); }

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags) {
    return IN_CONTEXT(cuMemHostGetDevicePointer(AS(CUdeviceptr, pDevice), pHost, flags));
}

cudaError_t cudaHostGetFlags(unsigned *pFlags, void *pHost) { return IN_CONTEXT(cuMemHostGetFlags(pFlags, pHost)); }

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr) {
    unsigned type = 0, managed = 0;
    int device = 0;
    void *on_device = NULL, *on_host = NULL;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                    CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *answers[] = {&type, &managed, &device, &on_device, &on_host};
    REQUIRE_VALID(attributes);
    TRY(IN_CONTEXT(cuPointerGetAttributes(COUNT_OF(wanted), wanted, answers, address_of(ptr))));
    /* Field by field, because CUDA 12's structure ends after these. */
    attributes->type = managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    attributes->device = type ? device : cudaInvalidDeviceId;
    attributes->devicePointer = type ? on_device : NULL;
    attributes->hostPointer = type ? on_host : (void *)ptr;
    return cudaSuccess;
}

static CUmemLocation convert_location(struct cudaMemLocation location) {
    return (CUmemLocation){.type = (CUmemLocationType)location.type, .id = location.id};
}

cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, struct cudaMemLocation location, unsigned flags,
                                 cudaStream_t stream) {
    return IN_CONTEXT(cuMemPrefetchAsync(address_of(devPtr), count, convert_location(location), flags, stream));
}

cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location) {
    return IN_CONTEXT(cuMemAdvise(address_of(devPtr), count, (CUmem_advise)advice, convert_location(location)));
}

cudaError_t cudaMemRangeGetAttribute(void *data, size_t dataSize, enum cudaMemRangeAttribute attribute,
                                     const void *devPtr, size_t count) {
    return IN_CONTEXT(
        cuMemRangeGetAttribute(data, dataSize, (CUmem_range_attribute)attribute, address_of(devPtr), count));
}

cudaError_t cudaMemRangeGetAttributes(void **data, size_t *dataSizes, enum cudaMemRangeAttribute *attributes,
                                      size_t numAttributes, const void *devPtr, size_t count) {
    return IN_CONTEXT(cuMemRangeGetAttributes(data, dataSizes, AS(CUmem_range_attribute, attributes), numAttributes,
                                              address_of(devPtr), count));
}

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t *handle, void *devPtr) {
    return IN_CONTEXT(cuIpcGetMemHandle(AS(CUipcMemHandle, handle), address_of(devPtr)));
}

cudaError_t cudaIpcOpenMemHandle(void **devPtr, cudaIpcMemHandle_t handle, unsigned flags) {
    return IN_CONTEXT(cuIpcOpenMemHandle(AS(CUdeviceptr, devPtr), *AS(CUipcMemHandle, &handle), flags));
}

cudaError_t cudaIpcCloseMemHandle(void *devPtr) { return IN_CONTEXT(cuIpcCloseMemHandle(address_of(devPtr))); }
