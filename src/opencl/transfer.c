/* Every copy and fill, as the driver's copies of boxes. */
#include "opencl/memory.h"

static CUresult copy_range(Side to, Side from, size_t bytes, CUstream stream) {
    if (to.on_host) return device_driver.cuMemcpyDtoHAsync((void *)to.start, from.start, bytes, stream);
    if (from.on_host) return device_driver.cuMemcpyHtoDAsync(to.start, (const void *)from.start, bytes, stream);
    return device_driver.cuMemcpyDtoDAsync(to.start, from.start, bytes, stream);
}

static CUresult copy_box(Side to, Side from, const size_t extent[3], CUstream stream) {
    CUDA_MEMCPY3D box = {
        .srcMemoryType = from.on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = (const void *)from.start,
        .srcDevice = from.start,
        .srcPitch = from.pitches.row,
        .srcHeight = extent[2] > 1 ? from.pitches.slice / from.pitches.row : extent[1],
        .dstMemoryType = to.on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstHost = (void *)to.start,
        .dstDevice = to.start,
        .dstPitch = to.pitches.row,
        .dstHeight = extent[2] > 1 ? to.pitches.slice / to.pitches.row : extent[1],
        .WidthInBytes = extent[0],
        .Height = extent[1],
        .Depth = extent[2],
    };
    return device_driver.cuMemcpy3DAsync(&box, stream);
}

static bool is_packed(Side side, const size_t extent[3]) {
    return (extent[1] == 1 || side.pitches.row == extent[0]) &&
           (extent[2] == 1 || side.pitches.slice == extent[0] * extent[1]);
}

static bool suits_driver(Side side, const size_t extent[3]) {
    return side.pitches.row <= INT32_MAX && (extent[2] == 1 || side.pitches.slice % side.pitches.row == 0);
}

static Side moved(Side side, unsigned axis, size_t steps) {
    side.start += steps * (axis == 2 ? side.pitches.slice : axis == 1 ? side.pitches.row : 1);
    return side;
}

CUresult transfer_run(const void *data, CUstream stream) {
    const Transfer *transfer = data;
    const size_t *extent = transfer->extent;
    if (!extent[0]) return CUDA_SUCCESS;
    if (is_packed(transfer->to, extent) && is_packed(transfer->from, extent))
        return copy_range(transfer->to, transfer->from, extent[0] * extent[1] * extent[2], stream);
    if (suits_driver(transfer->to, extent) && suits_driver(transfer->from, extent))
        return copy_box(transfer->to, transfer->from, extent, stream);
    unsigned axis = extent[2] > 1 ? 2 : 1;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < extent[axis]; i++) {
        Transfer part = {moved(transfer->to, axis, i), moved(transfer->from, axis, i), {extent[0], extent[1], 1}};
        part.extent[axis] = 1;
        result = transfer_run(&part, stream);
    }
    return result;
}

cl_int transfer_now(cl_context context, const Transfer *transfer) {
    early_use_clear(transfer);
    ON_DEVICE(context->devices[0]);
    TRY(error_from_driver(transfer_run(transfer, CU_STREAM_LEGACY)));
    TRY_DRIVER(cuStreamSynchronize(CU_STREAM_LEGACY));
    return CL_SUCCESS;
}

cl_int enqueue_transfer(cl_command_queue queue, cl_command_type type, const Transfer *transfer, cl_mem first,
                        cl_mem second, Waits waits, bool blocking) {
    Command command = {type, transfer_run, transfer, sizeof *transfer, (void *[]){first, second}, 2, NULL};
    early_use_clear(transfer);
    if (type == CL_COMMAND_READ_BUFFER && !blocking) return early_use_enqueue(queue, &command, waits);
    return enqueue(queue, &command, waits, blocking);
}

/* Fills. */

typedef struct {
    Side box;
    size_t extent[3], period;
    char pattern[sizeof(cl_long16)];
} Fill;

/* Starts the first row, and says how many of its bytes are then filled. */
static CUresult seed(const Fill *fill, size_t row_bytes, CUstream stream, size_t *filled) {
    uint32_t word = 0;
    memcpy(&word, fill->pattern, MIN(fill->period, sizeof word));
    *filled = fill->period <= sizeof word ? row_bytes : fill->period;
    switch (fill->period) {
    case 1: return device_driver.cuMemsetD8Async(fill->box.start, (uint8_t)word, row_bytes, stream);
    case 2: return device_driver.cuMemsetD16Async(fill->box.start, (uint16_t)word, row_bytes / 2, stream);
    case 4: return device_driver.cuMemsetD32Async(fill->box.start, word, row_bytes / 4, stream);
    }
    CUresult result = CUDA_SUCCESS;
    for (size_t at = 0; !result && at < fill->period; at += sizeof word) {
        memcpy(&word, fill->pattern + at, sizeof word);
        result = device_driver.cuMemsetD32Async(fill->box.start + at, word, 1, stream);
    }
    return result;
}

/* What the driver cannot set is doubled by copies, along each axis in turn. */
static CUresult run_fill(const void *data, CUstream stream) {
    const Fill *fill = data;
    size_t extent[3] = {fill->extent[0], fill->extent[1], fill->extent[2]}, done[3] = {0, 1, 1};
    if (is_packed(fill->box, extent))
        memcpy(extent, (size_t[]){extent[0] * extent[1] * extent[2], 1, 1}, sizeof extent);
    CUresult result = extent[0] ? seed(fill, extent[0], stream, &done[0]) : CUDA_SUCCESS;
    for (unsigned axis = 0; axis < 3; axis++) {
        while (!result && done[axis] < extent[axis]) {
            Transfer doubling = {moved(fill->box, axis, done[axis]), fill->box, {done[0], done[1], done[2]}};
            done[axis] += doubling.extent[axis] = MIN(done[axis], extent[axis] - done[axis]);
            result = transfer_run(&doubling, stream);
        }
    }
    return result;
}

cl_int enqueue_fill(cl_command_queue queue, cl_command_type type, cl_mem memory, Side box, const size_t extent[3],
                    const void *pattern, size_t pattern_bytes, Waits waits) {
    Fill fill = {.box = box, .extent = {extent[0], extent[1], extent[2]}, .period = pattern_bytes};
    while (fill.period > 1 && !memcmp(pattern, (const char *)pattern + fill.period / 2, fill.period / 2))
        fill.period /= 2;
    memcpy(fill.pattern, pattern, fill.period);
    return enqueue(queue, &(Command){type, run_fill, &fill, sizeof fill, (void *[]){memory}, 1, NULL}, waits, false);
}
