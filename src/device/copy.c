#include "device/copy.h"

#include "base/bits.h"

Driver device_native, device_native_per_thread;

/* x + y * row_pitch + z * slice_pitch, unless that overflows. */
static bool offset_in(const CopyEnd *end, Triple at, size_t *offset) {
    size_t rows = 0, slices = 0;
    return !__builtin_mul_overflow(at.y, end->row_pitch, &rows) &&
           !__builtin_mul_overflow(at.z, end->slice_pitch, &slices) && !__builtin_add_overflow(at.x, rows, offset) &&
           !__builtin_add_overflow(*offset, slices, offset);
}

static bool find_place(const char *address, Place *place) {
    unsigned type = 0, managed = 0;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    if (device_native.cuPointerGetAttributes(2, wanted, (void *[]){&type, &managed}, (uintptr_t)address)) return false;
    *place = managed                      ? PLACE_MANAGED
             : !type                      ? PLACE_PAGEABLE
             : type == CU_MEMORYTYPE_HOST ? PLACE_PINNED
                                          : PLACE_DEVICE;
    return true;
}

static bool find_end(CUmemorytype type, uintptr_t base, Triple at, size_t pitch, size_t rows, Triple extent,
                     CopyEnd *end) {
    *end = (CopyEnd){.place = PLACE_ARRAY};
    if (type == CU_MEMORYTYPE_ARRAY) return true;
    bool has_slices = extent.z > 1 || at.z, has_rows = has_slices || extent.y > 1 || at.y;
    if (has_rows && !lies_within(at.x, extent.x, pitch)) return false;
    if (has_slices && !lies_within(at.y, extent.y, rows)) return false;
    end->row_pitch = has_rows ? pitch : extent.x;
    size_t skipped = 0;
    if (!base || __builtin_mul_overflow(end->row_pitch, has_slices ? rows : extent.y, &end->slice_pitch) ||
        !offset_in(end, at, &skipped) || !offset_in(end, (Triple){extent.x, extent.y - 1, extent.z - 1}, &end->span) ||
        !lies_within(skipped, end->span, UINTPTR_MAX - base))
        return false;
    end->start = (char *)(base + skipped);
    return find_place(end->start, &end->place);
}

#define FIND_END(box, side, extent, end)                                                                               \
    find_end((box)->side##MemoryType,                                                                                  \
             (box)->side##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(box)->side##Host : (box)->side##Device,       \
             (Triple){(box)->side##XInBytes, (box)->side##Y, (box)->side##Z}, (box)->side##Pitch, (box)->side##Height, \
             extent, end)

bool copy_find_ends(const Copy *copy, CopyEnd *target, CopyEnd *source) {
    Triple extent = copy_extent(copy);
    return volume_of(extent) && FIND_END(&copy->box, dst, extent, target) && FIND_END(&copy->box, src, extent, source);
}

Copy copy_part(const Copy *copy, Triple origin, Triple extent) {
    Copy part = *copy;
    CUDA_MEMCPY3D *box = &part.box;
    box->srcXInBytes += origin.x;
    box->dstXInBytes += origin.x;
    box->srcY += origin.y;
    box->dstY += origin.y;
    box->srcZ += origin.z;
    box->dstZ += origin.z;
    box->WidthInBytes = extent.x;
    box->Height = extent.y;
    box->Depth = extent.z;
    return part;
}

CUresult copy_natively(const Copy *copy) {
    const Driver *native = copy->stream == CU_STREAM_PER_THREAD ? &device_native_per_thread : &device_native;
    const CUDA_MEMCPY3D *box = &copy->box;
    CUdeviceptr to = box->dstDevice + box->dstXInBytes, from = box->srcDevice + box->srcXInBytes;
    size_t bytes = box->WidthInBytes;
#define CALL(name, ...) (copy->queued ? native->name##Async(__VA_ARGS__, copy->stream) : native->name(__VA_ARGS__))
    switch (copy->form) {
    case FORM_TO_DEVICE: return CALL(cuMemcpyHtoD, to, (void *)((uintptr_t)box->srcHost + box->srcXInBytes), bytes);
    case FORM_TO_HOST: return CALL(cuMemcpyDtoH, (void *)((uintptr_t)box->dstHost + box->dstXInBytes), from, bytes);
    case FORM_ON_DEVICE: return CALL(cuMemcpyDtoD, to, from, bytes);
    case FORM_UNIFIED: return CALL(cuMemcpy, to, from, bytes);
    default: return CALL(cuMemcpy3D, box);
    }
#undef CALL
}

bool stream_is_running(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return !device_native.cuStreamIsCapturing(stream, &status) && status == CU_STREAM_CAPTURE_STATUS_NONE;
}

CUstreamCaptureMode capture_relax(void) {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    device_native.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void capture_restore(CUstreamCaptureMode mode) { device_native.cuThreadExchangeStreamCaptureMode(&mode); }

/* The entry points that stand in for the driver's. A small copy costs one comparison more than it would. */

static CopyHandler *handle;
static size_t least_handled;

static CUresult handle_range(CopyForm form, uintptr_t to, uintptr_t from, size_t bytes, CUstream stream, bool queued) {
    CUmemorytype plain = form == FORM_UNIFIED ? CU_MEMORYTYPE_UNIFIED : CU_MEMORYTYPE_DEVICE;
    CUDA_MEMCPY3D box = {
        .srcMemoryType = form == FORM_TO_DEVICE ? CU_MEMORYTYPE_HOST : plain,
        .srcHost = (const void *)from,
        .srcDevice = from,
        .dstMemoryType = form == FORM_TO_HOST ? CU_MEMORYTYPE_HOST : plain,
        .dstHost = (void *)to,
        .dstDevice = to,
        .WidthInBytes = bytes,
        .Height = 1,
        .Depth = 1,
    };
    return handle(&(Copy){form, box, stream, queued});
}

static bool is_handled(const CUDA_MEMCPY3D *box) {
    size_t bytes = 0;
    return box && !__builtin_mul_overflow(box->WidthInBytes, box->Height, &bytes) &&
           !__builtin_mul_overflow(bytes, box->Depth, &bytes) && bytes >= least_handled;
}

#define RANGE_CALLS(X, ...)                                                                                            \
    X(FORM_TO_DEVICE, HtoD, CUdeviceptr, const void *, __VA_ARGS__)                                                    \
    X(FORM_TO_HOST, DtoH, void *, CUdeviceptr, __VA_ARGS__)                                                            \
    X(FORM_ON_DEVICE, DtoD, CUdeviceptr, CUdeviceptr, __VA_ARGS__)                                                     \
    X(FORM_UNIFIED, , CUdeviceptr, CUdeviceptr, __VA_ARGS__)

#define DEFINE_RANGE_CALL(form, name, To, From, kind, native, default_stream)                                          \
    static CUresult kind##_now##name(To to, From from, size_t bytes) {                                                 \
        if (bytes < least_handled) return native.cuMemcpy##name(to, from, bytes);                                      \
        return handle_range(form, (uintptr_t)to, (uintptr_t)from, bytes, default_stream, false);                       \
    }                                                                                                                  \
    static CUresult kind##_queued##name(To to, From from, size_t bytes, CUstream stream) {                             \
        if (bytes < least_handled) return native.cuMemcpy##name##Async(to, from, bytes, stream);                       \
        return handle_range(form, (uintptr_t)to, (uintptr_t)from, bytes, stream ?: default_stream, true);              \
    }

#define INSTALL_RANGE_CALL(form, name, To, From, kind)                                                                 \
    table->cuMemcpy##name = kind##_now##name;                                                                          \
    table->cuMemcpy##name##Async = kind##_queued##name;

#define DEFINE_CALLS(kind, native, default_stream)                                                                     \
    RANGE_CALLS(DEFINE_RANGE_CALL, kind, native, default_stream)                                                       \
    static CUresult kind##_box_now(const CUDA_MEMCPY3D *box) {                                                         \
        return is_handled(box) ? handle(&(Copy){FORM_BOX, *box, default_stream, false}) : native.cuMemcpy3D(box);      \
    }                                                                                                                  \
    static CUresult kind##_box_queued(const CUDA_MEMCPY3D *box, CUstream stream) {                                     \
        if (!is_handled(box)) return native.cuMemcpy3DAsync(box, stream);                                              \
        return handle(&(Copy){FORM_BOX, *box, stream ?: default_stream, true});                                        \
    }                                                                                                                  \
    static void install_##kind(Driver *table) {                                                                        \
        RANGE_CALLS(INSTALL_RANGE_CALL, kind)                                                                          \
        table->cuMemcpy3D = kind##_box_now;                                                                            \
        table->cuMemcpy3DAsync = kind##_box_queued;                                                                    \
    }

DEFINE_CALLS(legacy, device_native, CU_STREAM_LEGACY)
DEFINE_CALLS(per_thread, device_native_per_thread, CU_STREAM_PER_THREAD)

void copy_intercept(CopyHandler *handler, size_t least_bytes) {
    handle = handler;
    least_handled = least_bytes;
    install_legacy(&device_driver);
    install_per_thread(&device_driver_per_thread);
}
