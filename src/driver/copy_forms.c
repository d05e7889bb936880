/* The many entry points for copies and memsets, each put in the general form that driver/copy.h takes. */
#include "driver/copy.h"

#define IN_UNIFIED(side, pointer) .side##MemoryType = CU_MEMORYTYPE_UNIFIED, .side##Device = (pointer)
#define IN_DEVICE(side, pointer) .side##MemoryType = CU_MEMORYTYPE_DEVICE, .side##Device = (pointer)
#define IN_HOST(side, pointer) .side##MemoryType = CU_MEMORYTYPE_HOST, .side##Host = (pointer)
#define IN_ARRAY(side, array, offset)                                                                                  \
    .side##MemoryType = CU_MEMORYTYPE_ARRAY, .side##Array = (array), .side##XInBytes = (offset)

#define LINEAR(...)                                                                                                    \
    &(CUDA_MEMCPY3D) { __VA_ARGS__, .WidthInBytes = ByteCount, .Height = 1, .Depth = 1 }
#define NOW NULL, CALL_SYNCHRONOUS
#define IN_STREAM hStream, CALL_ASYNCHRONOUS

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount) {
    return copy_call(LINEAR(IN_UNIFIED(dst, dst), IN_UNIFIED(src, src)), NOW);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream) {
    return copy_call(LINEAR(IN_UNIFIED(dst, dst), IN_UNIFIED(src, src)), IN_STREAM);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount) {
    return copy_call(LINEAR(IN_DEVICE(dst, dstDevice), IN_HOST(src, srcHost)), NOW);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream) {
    return copy_call(LINEAR(IN_DEVICE(dst, dstDevice), IN_HOST(src, srcHost)), IN_STREAM);
}

CUresult cuMemcpyDtoH_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
    return copy_call(LINEAR(IN_HOST(dst, dstHost), IN_DEVICE(src, srcDevice)), NOW);
}

CUresult cuMemcpyDtoHAsync_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
    return copy_call(LINEAR(IN_HOST(dst, dstHost), IN_DEVICE(src, srcDevice)), IN_STREAM);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount) {
    return copy_call(LINEAR(IN_DEVICE(dst, dstDevice), IN_DEVICE(src, srcDevice)), NOW);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
    return copy_call(LINEAR(IN_DEVICE(dst, dstDevice), IN_DEVICE(src, srcDevice)), IN_STREAM);
}

/* Arrays. */

CUresult cuMemcpyDtoA_v2(CUarray dstArray, size_t dstOffset, CUdeviceptr srcDevice, size_t ByteCount) {
    return copy_call(LINEAR(IN_ARRAY(dst, dstArray, dstOffset), IN_DEVICE(src, srcDevice)), NOW);
}

CUresult cuMemcpyAtoD_v2(CUdeviceptr dstDevice, CUarray srcArray, size_t srcOffset, size_t ByteCount) {
    return copy_call(LINEAR(IN_DEVICE(dst, dstDevice), IN_ARRAY(src, srcArray, srcOffset)), NOW);
}

CUresult cuMemcpyHtoA_v2(CUarray dstArray, size_t dstOffset, const void *srcHost, size_t ByteCount) {
    return copy_call(LINEAR(IN_ARRAY(dst, dstArray, dstOffset), IN_HOST(src, srcHost)), NOW);
}

CUresult cuMemcpyHtoAAsync_v2(CUarray dstArray, size_t dstOffset, const void *srcHost, size_t ByteCount,
                              CUstream hStream) {
    return copy_call(LINEAR(IN_ARRAY(dst, dstArray, dstOffset), IN_HOST(src, srcHost)), IN_STREAM);
}

CUresult cuMemcpyAtoH_v2(void *dstHost, CUarray srcArray, size_t srcOffset, size_t ByteCount) {
    return copy_call(LINEAR(IN_HOST(dst, dstHost), IN_ARRAY(src, srcArray, srcOffset)), NOW);
}

CUresult cuMemcpyAtoHAsync_v2(void *dstHost, CUarray srcArray, size_t srcOffset, size_t ByteCount, CUstream hStream) {
    return copy_call(LINEAR(IN_HOST(dst, dstHost), IN_ARRAY(src, srcArray, srcOffset)), IN_STREAM);
}

CUresult cuMemcpyAtoA_v2(CUarray dstArray, size_t dstOffset, CUarray srcArray, size_t srcOffset, size_t ByteCount) {
    return copy_call(LINEAR(IN_ARRAY(dst, dstArray, dstOffset), IN_ARRAY(src, srcArray, srcOffset)), NOW);
}

/* Two and three dimensions. */

#define SAME(field) .field = pCopy->field
#define SAME_PLANE(side)                                                                                               \
    SAME(side##XInBytes), SAME(side##Y), SAME(side##MemoryType), SAME(side##Host), SAME(side##Device),                 \
        SAME(side##Array), SAME(side##Pitch)

static CUresult copy_2d(const CUDA_MEMCPY2D *pCopy, CUstream stream, CallKind kind) {
    REQUIRE(pCopy);
    return copy_call(&(CUDA_MEMCPY3D){SAME_PLANE(src), SAME_PLANE(dst), SAME(WidthInBytes), SAME(Height), .Depth = 1},
                     stream, kind);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *pCopy) { return copy_2d(pCopy, NOW); }
CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *pCopy) { return copy_2d(pCopy, NOW); }
CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *pCopy, CUstream hStream) { return copy_2d(pCopy, IN_STREAM); }
CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *pCopy) { return copy_call(pCopy, NOW); }
CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *pCopy, CUstream hStream) { return copy_call(pCopy, IN_STREAM); }

/* Peers. An address says whose it is. */

static CUresult check_peers(CUcontext to, CUcontext from) {
    ENTER();
    Context *context;
    TRY(context_find(to, &context));
    return context_find(from, &context);
}

/* A synchronous copy between peers comes after the work of both. */
static CUresult wait_for_peers(CUcontext to, CUcontext from) {
    if (to == from) return check_peers(to, from);
    TRY(cuCtxSynchronize_v2(to));
    return cuCtxSynchronize_v2(from);
}

static CUresult copy_between_peers(const CUDA_MEMCPY3D *copy, CUcontext to, CUcontext from, CUstream stream,
                                   CallKind kind) {
    TRY(kind == CALL_SYNCHRONOUS ? wait_for_peers(to, from) : check_peers(to, from));
    TRY(copy_call(copy, stream, kind));
    return kind == CALL_SYNCHRONOUS && to != from ? cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice, CUcontext srcContext,
                      size_t ByteCount) {
    return copy_between_peers(LINEAR(IN_DEVICE(dst, dstDevice), IN_DEVICE(src, srcDevice)), dstContext, srcContext,
                              NOW);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice, CUcontext srcContext,
                           size_t ByteCount, CUstream hStream) {
    return copy_between_peers(LINEAR(IN_DEVICE(dst, dstDevice), IN_DEVICE(src, srcDevice)), dstContext, srcContext,
                              IN_STREAM);
}

static CUresult copy_3d_peer(const CUDA_MEMCPY3D_PEER *pCopy, CUstream stream, CallKind kind) {
    REQUIRE(pCopy);
    CUDA_MEMCPY3D copy = {SAME_PLANE(src), SAME(srcZ),         SAME(srcHeight), SAME_PLANE(dst), SAME(dstZ),
                          SAME(dstHeight), SAME(WidthInBytes), SAME(Height),    SAME(Depth)};
    return copy_between_peers(&copy, pCopy->dstContext, pCopy->srcContext, stream, kind);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *pCopy) { return copy_3d_peer(pCopy, NOW); }
CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *pCopy, CUstream hStream) {
    return copy_3d_peer(pCopy, IN_STREAM);
}

/* Batches. */

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs, CUstream hStream) {
    REQUIRE(dsts && srcs && sizes && count && attrs && attrsIdxs && numAttrs && numAttrs <= count && !attrsIdxs[0]);
    bool read_now = false;
    for (size_t i = 0; i < numAttrs; i++)
        read_now |= attrs[i].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    for (size_t i = 0; i < count; i++) TRY(cuMemcpyAsync(dsts[i], srcs[i], sizes[i], hStream));
    return read_now ? cuStreamSynchronize(hStream) : CUDA_SUCCESS;
}

/* Memsets. */

#define FILL(value, pitch, width, height)                                                                              \
    &(CUDA_MEMSET_NODE_PARAMS_v2) { dstDevice, pitch, value, sizeof(value), width, height, NULL }

#define MEMSETS(bits, Type, value)                                                                                     \
    CUresult cuMemsetD##bits##_v2(CUdeviceptr dstDevice, Type value, size_t N) {                                       \
        return fill_call(FILL(value, 0, N, 1), NOW);                                                                   \
    }                                                                                                                  \
    CUresult cuMemsetD##bits##Async(CUdeviceptr dstDevice, Type value, size_t N, CUstream hStream) {                   \
        return fill_call(FILL(value, 0, N, 1), IN_STREAM);                                                             \
    }                                                                                                                  \
    CUresult cuMemsetD2D##bits##_v2(CUdeviceptr dstDevice, size_t dstPitch, Type value, size_t Width, size_t Height) { \
        return fill_call(FILL(value, dstPitch, Width, Height), NOW);                                                   \
    }                                                                                                                  \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr dstDevice, size_t dstPitch, Type value, size_t Width, size_t Height, \
                                      CUstream hStream) {                                                              \
        return fill_call(FILL(value, dstPitch, Width, Height), IN_STREAM);                                             \
    }

MEMSETS(8, unsigned char, uc)
MEMSETS(16, unsigned short, us)
MEMSETS(32, unsigned, ui)
