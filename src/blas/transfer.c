#include "blas/transfer.h"

cublasStatus_t transfer(const CUstream *stream, int64_t element_bytes, Operand from, Operand to) {
    if (from.invalid || to.invalid || element_bytes <= 0) return CUBLAS_STATUS_INVALID_VALUE;
    if (!from.rows || !from.columns) return CUBLAS_STATUS_SUCCESS;
    size_t unit = (size_t)element_bytes, width = unit * from.rows, height = from.columns;
    bool dense = from.ld == from.rows && to.ld == to.rows;
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = (uintptr_t)from.pointer,
        .srcPitch = unit * from.ld,
        .srcHeight = height,
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = (uintptr_t)to.pointer,
        .dstPitch = unit * to.ld,
        .dstHeight = height,
        .WidthInBytes = width,
        .Height = height,
        .Depth = 1,
    };
    CUresult result = device_enter();
    if (result) return CUBLAS_STATUS_MAPPING_ERROR;
    if (dense && stream)
        result = device_driver.cuMemcpyAsync(copy.dstDevice, copy.srcDevice, width * height, *stream);
    else if (dense)
        result = device_driver.cuMemcpy(copy.dstDevice, copy.srcDevice, width * height);
    else
        result = stream ? device_driver.cuMemcpy3DAsync(&copy, *stream) : device_driver.cuMemcpy3D(&copy);
    return result ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}
