/* Copies of rectangles and boxes, in pitched memory and arrays. */
#include "base/bits.h"
#include "cudart/copy.h"
#include "cudart/formats.h"

/* One end of a copy. Here x is always in bytes; in the runtime's 3D parameters it counts an array's elements. */
typedef struct {
    cudaArray_const_t array;
    const void *pointer;
    size_t pitch, rows; /* of a slice */
    struct cudaPos at;
} End;

static End in_memory(const void *pointer, size_t pitch) { return (End){.pointer = pointer, .pitch = pitch}; }
static End in_array(cudaArray_const_t array, size_t x, size_t y) { return (End){.array = array, .at = {x, y, 0}}; }

static const struct {
    CUmemorytype target, source;
} directions[] = {
    [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
    [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
    [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED},
};

static bool is_empty(struct cudaExtent extent) { return !extent.width || !extent.height || !extent.depth; }

/* Checks an end, and fills in what a copy of one row or one slice may leave out. */
static cudaError_t complete(End *end, CUmemorytype *type, struct cudaExtent bytes) {
    if (end->array) {
        REQUIRE(*type != CU_MEMORYTYPE_HOST, cudaErrorInvalidMemcpyDirection);
        *type = CU_MEMORYTYPE_ARRAY;
        return cudaSuccess;
    }
    bool one_slice = bytes.depth <= 1 && !end->at.z, one_row = one_slice && bytes.height <= 1 && !end->at.y;
    REQUIRE(one_row || bytes.width <= end->pitch, cudaErrorInvalidPitchValue);
    if (one_row) end->pitch = MAX(end->pitch, end->at.x + bytes.width);
    if (one_slice && !end->rows) end->rows = end->at.y + bytes.height;
    REQUIRE(bytes.height <= end->rows, one_slice ? cudaErrorInvalidValue : cudaErrorInvalidPitchValue);
    return cudaSuccess;
}

static cudaError_t describe(End target, End source, struct cudaExtent bytes, enum cudaMemcpyKind kind,
                            CUDA_MEMCPY3D *copy) {
    REQUIRE((size_t)kind < COUNT_OF(directions), cudaErrorInvalidMemcpyDirection);
    CUmemorytype to = directions[kind].target, from = directions[kind].source;
    TRY(complete(&target, &to, bytes));
    TRY(complete(&source, &from, bytes));
    *copy = (CUDA_MEMCPY3D){
        .srcXInBytes = source.at.x,
        .srcY = source.at.y,
        .srcZ = source.at.z,
        .srcMemoryType = from,
        .srcHost = from == CU_MEMORYTYPE_HOST ? source.pointer : NULL,
        .srcDevice = from == CU_MEMORYTYPE_HOST ? 0 : address_of(source.pointer),
        .srcArray = (CUarray)source.array,
        .srcPitch = source.pitch,
        .srcHeight = source.rows,
        .dstXInBytes = target.at.x,
        .dstY = target.at.y,
        .dstZ = target.at.z,
        .dstMemoryType = to,
        .dstHost = to == CU_MEMORYTYPE_HOST ? (void *)target.pointer : NULL,
        .dstDevice = to == CU_MEMORYTYPE_HOST ? 0 : address_of(target.pointer),
        .dstArray = (CUarray)target.array,
        .dstPitch = target.pitch,
        .dstHeight = target.rows,
        .WidthInBytes = bytes.width,
        .Height = bytes.height,
        .Depth = bytes.depth,
    };
    return cudaSuccess;
}

/* The bytes in a unit of width: an element if an array takes part, else one. */
static cudaError_t width_unit(cudaArray_const_t target, cudaArray_const_t source, size_t *unit) {
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    size_t target_unit = 1, source_unit = 1;
    if (target) TRY(array_describe(target, &descriptor, &target_unit));
    if (source) TRY(array_describe(source, &descriptor, &source_unit));
    REQUIRE_VALID(!target || !source || target_unit == source_unit);
    *unit = MAX(target_unit, source_unit);
    return cudaSuccess;
}

/* NVIDIA's runtime scales x at both ends, though its manual says that an offset in plain memory is in bytes. */
static End end_of_box(cudaArray_const_t array, struct cudaPitchedPtr memory, struct cudaPos at, size_t unit) {
    at.x *= unit;
    if (array) return (End){.array = array, .at = at};
    return (End){.pointer = memory.ptr, .pitch = memory.pitch, .rows = memory.ysize, .at = at};
}

cudaError_t copy_to_driver(const struct cudaMemcpy3DParms *from, CUDA_MEMCPY3D *to) {
    size_t unit = 1;
    REQUIRE_VALID(from && !from->srcArray != !from->srcPtr.ptr && !from->dstArray != !from->dstPtr.ptr);
    TRY(width_unit(from->dstArray, from->srcArray, &unit));
    struct cudaExtent bytes = from->extent;
    REQUIRE_VALID(!__builtin_mul_overflow(from->extent.width, unit, &bytes.width));
    return describe(end_of_box(from->dstArray, from->dstPtr, from->dstPos, unit),
                    end_of_box(from->srcArray, from->srcPtr, from->srcPos, unit), bytes, from->kind, to);
}

static enum cudaMemcpyKind kind_of(CUmemorytype target, CUmemorytype source) {
    if (target == CU_MEMORYTYPE_ARRAY) target = CU_MEMORYTYPE_DEVICE;
    if (source == CU_MEMORYTYPE_ARRAY) source = CU_MEMORYTYPE_DEVICE;
    enum cudaMemcpyKind kind = cudaMemcpyHostToHost;
    while (kind < cudaMemcpyDefault && (directions[kind].target != target || directions[kind].source != source)) kind++;
    return kind;
}

cudaError_t copy_from_driver(const CUDA_MEMCPY3D *from, struct cudaMemcpy3DParms *to) {
    size_t unit = 1;
    REQUIRE_VALID(to);
    *to = (struct cudaMemcpy3DParms){
        .srcArray = from->srcMemoryType == CU_MEMORYTYPE_ARRAY ? (cudaArray_t)from->srcArray : NULL,
        .dstArray = from->dstMemoryType == CU_MEMORYTYPE_ARRAY ? (cudaArray_t)from->dstArray : NULL,
        .kind = kind_of(from->dstMemoryType, from->srcMemoryType),
    };
    TRY(width_unit(to->dstArray, to->srcArray, &unit));
    to->srcPos = (struct cudaPos){from->srcXInBytes / unit, from->srcY, from->srcZ};
    to->dstPos = (struct cudaPos){from->dstXInBytes / unit, from->dstY, from->dstZ};
    to->extent = (struct cudaExtent){from->WidthInBytes / unit, from->Height, from->Depth};
    void *source = from->srcMemoryType == CU_MEMORYTYPE_HOST ? (void *)from->srcHost : pointer_to(from->srcDevice);
    void *target = from->dstMemoryType == CU_MEMORYTYPE_HOST ? from->dstHost : pointer_to(from->dstDevice);
    if (!to->srcArray) to->srcPtr = (struct cudaPitchedPtr){source, from->srcPitch, 0, from->srcHeight};
    if (!to->dstArray) to->dstPtr = (struct cudaPitchedPtr){target, from->dstPitch, 0, from->dstHeight};
    return cudaSuccess;
}

struct cudaMemcpy3DParms linear_copy(void *target, const void *source, size_t bytes, enum cudaMemcpyKind kind) {
    return (struct cudaMemcpy3DParms){
        .srcPtr.ptr = (void *)source, .dstPtr.ptr = target, .extent = {bytes, 1, 1}, .kind = kind};
}

static cudaError_t copy_3d(const struct cudaMemcpy3DParms *parameters, When when) {
    CUDA_MEMCPY3D copy;
    TRY(device_enter());
    if (parameters && is_empty(parameters->extent)) return cudaSuccess;
    TRY(copy_to_driver(parameters, &copy));
    return AT(when, cuMemcpy3D, &copy);
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *p) { return copy_3d(p, NOW); }

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *p, cudaStream_t stream) {
    return copy_3d(p, IN_STREAM(stream));
}

static cudaError_t copy_3d_peer(const struct cudaMemcpy3DPeerParms *peer, When when) {
    /* The peer form is the plain one with contexts in its reserved fields. */
    union {
        CUDA_MEMCPY3D plain;
        CUDA_MEMCPY3D_PEER peer;
    } copy;
    TRY(device_enter());
    REQUIRE_VALID(peer);
    if (is_empty(peer->extent)) return cudaSuccess;
    struct cudaMemcpy3DParms plain = {peer->srcArray, peer->srcPos, peer->srcPtr, peer->dstArray,
                                      peer->dstPos,   peer->dstPtr, peer->extent, cudaMemcpyDeviceToDevice};
    TRY(copy_to_driver(&plain, &copy.plain));
    TRY(device_primary_context(peer->srcDevice, &copy.peer.srcContext));
    TRY(device_primary_context(peer->dstDevice, &copy.peer.dstContext));
    return AT(when, cuMemcpy3DPeer, &copy.peer);
}

cudaError_t cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *p) { return copy_3d_peer(p, NOW); }

cudaError_t cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *p, cudaStream_t stream) {
    return copy_3d_peer(p, IN_STREAM(stream));
}

static cudaError_t copy_2d(End target, End source, size_t width, size_t height, enum cudaMemcpyKind kind, When when) {
    CUDA_MEMCPY3D copy;
    TRY(device_enter());
    if (!width || !height) return cudaSuccess;
    TRY(describe(target, source, (struct cudaExtent){width, height, 1}, kind, &copy));
    return AT(when, cuMemcpy3D, &copy);
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
                         enum cudaMemcpyKind kind) {
    return copy_2d(in_memory(dst, dpitch), in_memory(src, spitch), width, height, kind, NOW);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
                              enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_2d(in_memory(dst, dpitch), in_memory(src, spitch), width, height, kind, IN_STREAM(stream));
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t spitch,
                                size_t width, size_t height, enum cudaMemcpyKind kind) {
    return copy_2d(in_array(dst, wOffset, hOffset), in_memory(src, spitch), width, height, kind, NOW);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t spitch,
                                     size_t width, size_t height, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_2d(in_array(dst, wOffset, hOffset), in_memory(src, spitch), width, height, kind, IN_STREAM(stream));
}

cudaError_t cudaMemcpy2DFromArray(void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                                  size_t width, size_t height, enum cudaMemcpyKind kind) {
    return copy_2d(in_memory(dst, dpitch), in_array(src, wOffset, hOffset), width, height, kind, NOW);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *dst, size_t dpitch, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                                       size_t width, size_t height, enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_2d(in_memory(dst, dpitch), in_array(src, wOffset, hOffset), width, height, kind, IN_STREAM(stream));
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst, cudaArray_const_t src,
                                     size_t wOffsetSrc, size_t hOffsetSrc, size_t width, size_t height,
                                     enum cudaMemcpyKind kind) {
    return copy_2d(in_array(dst, wOffsetDst, hOffsetDst), in_array(src, wOffsetSrc, hOffsetSrc), width, height, kind,
                   NOW);
}

/* The bytes in an array's row. Plain memory is one endless row. */
static cudaError_t row_bytes(End end, size_t *bytes) {
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    *bytes = SIZE_MAX;
    if (!end.array) return cudaSuccess;
    TRY(array_describe(end.array, &descriptor, bytes));
    *bytes *= descriptor.Width;
    REQUIRE_VALID(end.at.x < *bytes);
    return cudaSuccess;
}

static void advance(End *end, size_t row, size_t bytes) {
    if (!end->array) {
        end->pointer = pointer_to(address_of(end->pointer) + bytes);
        return;
    }
    end->at.y += (end->at.x + bytes) / row;
    end->at.x = (end->at.x + bytes) % row;
}

/* The old array copies run on from the end of one row to the start of the next. Whole rows go as one rectangle. */
static cudaError_t copy_wrapping(End target, End source, size_t bytes, enum cudaMemcpyKind kind, When when) {
    size_t target_row = 0, source_row = 0;
    TRY(device_enter());
    TRY(row_bytes(target, &target_row));
    TRY(row_bytes(source, &source_row));
    while (bytes) {
        size_t width = MIN(bytes, MIN(target_row - target.at.x, source_row - source.at.x));
        bool whole_rows = (!target.array || width == target_row) && (!source.array || width == source_row);
        size_t height = whole_rows ? bytes / width : 1;
        target.pitch = target.array ? 0 : width;
        source.pitch = source.array ? 0 : width;
        TRY(copy_2d(target, source, width, height, kind, when));
        advance(&target, target_row, width * height);
        advance(&source, source_row, width * height);
        bytes -= width * height;
    }
    return cudaSuccess;
}

cudaError_t cudaMemcpyToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t count,
                              enum cudaMemcpyKind kind) {
    return copy_wrapping(in_array(dst, wOffset, hOffset), in_memory(src, 0), count, kind, NOW);
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset, const void *src, size_t count,
                                   enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_wrapping(in_array(dst, wOffset, hOffset), in_memory(src, 0), count, kind, IN_STREAM(stream));
}

cudaError_t cudaMemcpyFromArray(void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset, size_t count,
                                enum cudaMemcpyKind kind) {
    return copy_wrapping(in_memory(dst, 0), in_array(src, wOffset, hOffset), count, kind, NOW);
}

cudaError_t cudaMemcpyFromArrayAsync(void *dst, cudaArray_const_t src, size_t wOffset, size_t hOffset, size_t count,
                                     enum cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_wrapping(in_memory(dst, 0), in_array(src, wOffset, hOffset), count, kind, IN_STREAM(stream));
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst, cudaArray_const_t src,
                                   size_t wOffsetSrc, size_t hOffsetSrc, size_t count, enum cudaMemcpyKind kind) {
    return copy_wrapping(in_array(dst, wOffsetDst, hOffsetDst), in_array(src, wOffsetSrc, hOffsetSrc), count, kind,
                         NOW);
}
