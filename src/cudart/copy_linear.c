/* Copies of plain ranges and of variables, and memsets. */
#include "base/bits.h"
#include "cudart/copy.h"
#include "cudart/registry.h"

static cudaError_t copy(void *target, const void *source, size_t bytes, enum cudaMemcpyKind kind, When when) {
    CUdeviceptr to = address_of(target), from = address_of(source);
    TRY(device_enter());
    if (!bytes) return cudaSuccess;
    switch (kind) {
    case cudaMemcpyHostToDevice: return AT(when, cuMemcpyHtoD, to, source, bytes);
    case cudaMemcpyDeviceToHost: return AT(when, cuMemcpyDtoH, target, from, bytes);
    case cudaMemcpyDeviceToDevice: return AT(when, cuMemcpyDtoD, to, from, bytes);
    case cudaMemcpyHostToHost:
    case cudaMemcpyDefault: return AT(when, cuMemcpy, to, from, bytes);
    default: return set_last_error(cudaErrorInvalidMemcpyDirection);
    }
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
    return copy(dst, src, count, kind, NOW);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy(dst, src, count, kind, IN_STREAM(stream));
}

static cudaError_t copy_peer(void *target, int target_device, const void *source, int source_device, size_t bytes,
                             When when) {
    CUcontext to = NULL, from = NULL;
    TRY(device_enter());
    if (!bytes) return cudaSuccess;
    TRY(device_primary_context(target_device, &to));
    TRY(device_primary_context(source_device, &from));
    return AT(when, cuMemcpyPeer, address_of(target), to, address_of(source), from, bytes);
}

cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice, size_t count) {
    return copy_peer(dst, dstDevice, src, srcDevice, count, NOW);
}

cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice, size_t count,
                                cudaStream_t stream) {
    return copy_peer(dst, dstDevice, src, srcDevice, count, IN_STREAM(stream));
}

static cudaError_t symbol_part(const void *symbol, size_t offset, size_t bytes, enum cudaMemcpyKind kind,
                               enum cudaMemcpyKind host_kind, void **part) {
    CUdeviceptr address = 0;
    size_t size = 0;
    TRY(registry_variable(symbol, &address, &size));
    REQUIRE_VALID(lies_within(offset, bytes, size));
    REQUIRE(kind == host_kind || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault,
            cudaErrorInvalidMemcpyDirection);
    *part = pointer_to(address + offset);
    return cudaSuccess;
}

cudaError_t symbol_as_target(const void *symbol, size_t offset, size_t bytes, enum cudaMemcpyKind kind, void **part) {
    return symbol_part(symbol, offset, bytes, kind, cudaMemcpyHostToDevice, part);
}

cudaError_t symbol_as_source(const void *symbol, size_t offset, size_t bytes, enum cudaMemcpyKind kind, void **part) {
    return symbol_part(symbol, offset, bytes, kind, cudaMemcpyDeviceToHost, part);
}

static cudaError_t copy_to_symbol(const void *symbol, const void *source, size_t bytes, size_t offset,
                                  enum cudaMemcpyKind kind, When when) {
    void *part = NULL;
    if (bytes) TRY(symbol_as_target(symbol, offset, bytes, kind, &part));
    return copy(part, source, bytes, kind, when);
}

static cudaError_t copy_from_symbol(void *target, const void *symbol, size_t bytes, size_t offset,
                                    enum cudaMemcpyKind kind, When when) {
    void *part = NULL;
    if (bytes) TRY(symbol_as_source(symbol, offset, bytes, kind, &part));
    return copy(target, part, bytes, kind, when);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind) {
    return copy_to_symbol(symbol, src, count, offset, kind, NOW);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count, size_t offset,
                                    enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_to_symbol(symbol, src, count, offset, kind, IN_STREAM(stream));
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind) {
    return copy_from_symbol(dst, symbol, count, offset, kind, NOW);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_from_symbol(dst, symbol, count, offset, kind, IN_STREAM(stream));
}

cudaError_t cudaMemcpyBatchAsync(void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count,
                                 struct cudaMemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                                 cudaStream_t stream) {
    return IN_CONTEXT(cuMemcpyBatchAsync(AS(CUdeviceptr, dsts), AS(CUdeviceptr, srcs), (size_t *)sizes, count,
                                         AS(CUmemcpyAttributes, attrs), attrsIdxs, numAttrs, stream));
}

static cudaError_t fill(void *target, size_t pitch, int value, size_t width, size_t height, When when) {
    TRY(device_enter());
    if (!width || !height) return cudaSuccess;
    if (height == 1) return AT(when, cuMemsetD8, address_of(target), (unsigned char)value, width);
    return AT(when, cuMemsetD2D8, address_of(target), pitch, (unsigned char)value, width, height);
}

static cudaError_t fill_3d(struct cudaPitchedPtr target, int value, struct cudaExtent extent, When when) {
    if (!extent.width || !extent.height || !extent.depth) return finish(device_enter());
    REQUIRE_VALID(extent.depth == 1 || extent.height <= target.ysize);
    size_t rows = 0;
    if (extent.height == target.ysize && !__builtin_mul_overflow(extent.height, extent.depth, &rows))
        return fill(target.ptr, target.pitch, value, extent.width, rows, when);
    for (size_t z = 0; z < extent.depth; z++) {
        void *slice = pointer_to(address_of(target.ptr) + z * target.ysize * target.pitch);
        TRY(fill(slice, target.pitch, value, extent.width, extent.height, when));
    }
    return cudaSuccess;
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) { return fill(devPtr, count, value, count, 1, NOW); }

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
    return fill(devPtr, count, value, count, 1, IN_STREAM(stream));
}

cudaError_t cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width, size_t height) {
    return fill(devPtr, pitch, value, width, height, NOW);
}

cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
    return fill(devPtr, pitch, value, width, height, IN_STREAM(stream));
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr pitchedDevPtr, int value, struct cudaExtent extent) {
    return fill_3d(pitchedDevPtr, value, extent, NOW);
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr pitchedDevPtr, int value, struct cudaExtent extent,
                              cudaStream_t stream) {
    return fill_3d(pitchedDevPtr, value, extent, IN_STREAM(stream));
}
