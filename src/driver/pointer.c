/* What is known about a pointer. */
#include "driver/allocation.h"
#include "driver/pool.h"

#define PUT(Type, ...) (*(Type *)data = (__VA_ARGS__), CUDA_SUCCESS)

static CUcontext context_of(const Allocation *allocation) {
    const Context *context = allocation->tag.use == USE_INTERNAL ? context_peek() : allocation->tag.owner;
    return allocation->bytes && context ? context->handle : NULL;
}

/* An allocation of no bytes stands for memory that is not ours. A Boolean is one byte: callers pass either a bool or a
 * cleared int. */
static CUresult describe(const Allocation *allocation, CUdeviceptr pointer, CUpointer_attribute attribute, void *data) {
    enum { NO_DEVICE = -2 };
    REQUIRE(data);
    bool known = allocation->bytes, on_device = known && allocation->kind == MEMORY_DEVICE;
    bool managed = allocation->kind == MEMORY_MANAGED;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return PUT(CUcontext, context_of(allocation));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return PUT(unsigned, !known ? 0 : on_device || managed ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return PUT(CUdeviceptr, known ? pointer : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return PUT(CUdeviceptr, on_device ? 0 : pointer);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return PUT(unsigned long long, allocation->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return PUT(bool, managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return PUT(int, known ? allocation->tag.device : NO_DEVICE);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return PUT(bool, on_device && allocation->tag.use == USE_PLAIN);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return PUT(CUdeviceptr, allocation->address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return PUT(size_t, allocation->bytes);
    case CU_POINTER_ATTRIBUTE_MAPPED: return PUT(bool, known);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return PUT(bool, managed);
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return PUT(bool, false);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        if (!known || allocation->tag.use == USE_MAPPING) return PUT(unsigned, allocation->tag.flags);
        return PUT(unsigned, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return PUT(CUmemoryPool, pool_of(allocation));
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return PUT(unsigned, allocation->tag.use == USE_MAPPING ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : 0);
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS: return driver_lacks("CU_POINTER_ATTRIBUTE_P2P_TOKENS");
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr) {
    ENTER();
    Allocation allocation;
    REQUIRE(memory_find(ptr, &allocation));
    REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || allocation.kind != MEMORY_DEVICE);
    return describe(&allocation, ptr, attribute, data);
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes, void **data, CUdeviceptr ptr) {
    ENTER();
    REQUIRE(numAttributes && attributes && data);
    Allocation allocation = {0};
    memory_find(ptr, &allocation);
    for (unsigned i = 0; i < numAttributes; i++) TRY(describe(&allocation, ptr, attributes[i], data[i]));
    return CUDA_SUCCESS;
}

/* The one attribute that can be set is for other devices on the bus, and there are none. */
CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr ptr) {
    ENTER();
    REQUIRE(value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS && memory_find(ptr, &(Allocation){0}));
    return CUDA_SUCCESS;
}
