/* Reads, writes, copies and fills of buffers. */
#include "opencl/memory.h"

/* A box as the API states it. `pitches` may hold zeros, which stand for packed rows and slices. */
typedef struct {
    cl_mem buffer; /* or else `host` */
    const void *host;
    const size_t *origin;
    Pitches pitches;
} Operand;

static cl_int locate(const Operand *operand, const size_t region[3], Side *side) {
    const size_t *origin = operand->origin;
    REQUIRE(origin && (operand->buffer || operand->host), INVALID_VALUE);
    unsigned __int128 row = operand->pitches.row ? operand->pitches.row : region[0];
    unsigned __int128 slice = operand->pitches.slice ? operand->pitches.slice : row * region[1];
    REQUIRE(row >= region[0] && slice >= row * region[1] && slice <= INT64_MAX && (!row || slice % row == 0),
            INVALID_VALUE);
    REQUIRE((origin[1] | origin[2] | region[2]) <= INT64_MAX, INVALID_VALUE);
    unsigned __int128 offset = origin[2] * slice + origin[1] * row + origin[0];
    unsigned __int128 end = offset + (region[2] - 1) * slice + (region[1] - 1) * row + region[0];
    size_t size = operand->buffer ? operand->buffer->size : INT64_MAX;
    REQUIRE(end <= size, INVALID_VALUE, "it reaches byte %.0f of a buffer of %zu", (double)end, size);
    uintptr_t start = operand->buffer ? operand->buffer->address : (uintptr_t)operand->host;
    *side = (Side){start + (size_t)offset, {(size_t)row, (size_t)slice}, !operand->buffer};
    return CL_SUCCESS;
}

/* Walks the rows of both boxes, which lie in order of address. */
static bool overlaps(const Transfer *transfer) {
    const Side *sides[] = {&transfer->to, &transfer->from};
    size_t width = transfer->extent[0], height = transfer->extent[1], rows[2] = {0};
    while (MAX(rows[0], rows[1]) < height * transfer->extent[2]) {
        uintptr_t at[2];
        for (int i = 0; i < 2; i++)
            at[i] =
                sides[i]->start + rows[i] / height * sides[i]->pitches.slice + rows[i] % height * sides[i]->pitches.row;
        if (MAX(at[0], at[1]) - MIN(at[0], at[1]) < width) return true;
        rows[at[1] < at[0]]++;
    }
    return false;
}

static cl_mem root_of(cl_mem buffer) { return buffer->parent ? buffer->parent : buffer; }

/* The type says which ends are buffers. A range is a box of one row, and may be empty unless it is copied. */
static cl_int copy(cl_command_queue queue, cl_command_type type, Operand to, Operand from, const size_t *region,
                   Waits waits, bool blocking) {
    bool reads = type == CL_COMMAND_READ_BUFFER || type == CL_COMMAND_READ_BUFFER_RECT;
    bool writes = type == CL_COMMAND_WRITE_BUFFER || type == CL_COMMAND_WRITE_BUFFER_RECT;
    if (!reads) TRY(check_operand(queue, to.buffer, false, writes ? HOST_CANNOT_WRITE : 0));
    if (!writes) TRY(check_operand(queue, from.buffer, false, reads ? HOST_CANNOT_READ : 0));
    bool may_be_empty = type == CL_COMMAND_READ_BUFFER || type == CL_COMMAND_WRITE_BUFFER;
    REQUIRE(region && (region[0] || may_be_empty) && region[1] && region[2], INVALID_VALUE);
    Transfer transfer = {.extent = {region[0], region[1], region[2]}};
    TRY(locate(&to, region, &transfer.to));
    TRY(locate(&from, region, &transfer.from));
    if (to.buffer == from.buffer)
        REQUIRE(transfer.to.pitches.row == transfer.from.pitches.row ||
                    transfer.to.pitches.slice == transfer.from.pitches.slice,
                INVALID_VALUE);
    if (!reads && !writes && root_of(to.buffer) == root_of(from.buffer))
        REQUIRE(!overlaps(&transfer), MEM_COPY_OVERLAP);
    return enqueue_transfer(queue, type, &transfer, to.buffer, from.buffer, waits, blocking);
}

#define AT(offset)                                                                                                     \
    .origin = (size_t[]) { offset, 0, 0 }
#define RANGE(bytes) ((size_t[]){bytes, 1, 1})

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t bytes,
                           void *host, cl_uint count, const cl_event *list, cl_event *event) {
    return copy(queue, CL_COMMAND_READ_BUFFER, (Operand){.host = host, AT(0)}, (Operand){.buffer = buffer, AT(offset)},
                RANGE(bytes), (Waits){count, list, event}, blocking);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t bytes,
                            const void *host, cl_uint count, const cl_event *list, cl_event *event) {
    return copy(queue, CL_COMMAND_WRITE_BUFFER, (Operand){.buffer = buffer, AT(offset)}, (Operand){.host = host, AT(0)},
                RANGE(bytes), (Waits){count, list, event}, blocking);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                           size_t bytes, cl_uint count, const cl_event *list, cl_event *event) {
    return copy(queue, CL_COMMAND_COPY_BUFFER, (Operand){.buffer = to, AT(to_offset)},
                (Operand){.buffer = from, AT(from_offset)}, RANGE(bytes), (Waits){count, list, event}, false);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin,
                               const size_t *host_origin, const size_t *region, size_t row, size_t slice,
                               size_t host_row, size_t host_slice, void *host, cl_uint count, const cl_event *list,
                               cl_event *event) {
    return copy(queue, CL_COMMAND_READ_BUFFER_RECT, (Operand){NULL, host, host_origin, {host_row, host_slice}},
                (Operand){buffer, NULL, origin, {row, slice}}, region, (Waits){count, list, event}, blocking);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin,
                                const size_t *host_origin, const size_t *region, size_t row, size_t slice,
                                size_t host_row, size_t host_slice, const void *host, cl_uint count,
                                const cl_event *list, cl_event *event) {
    return copy(queue, CL_COMMAND_WRITE_BUFFER_RECT, (Operand){buffer, NULL, origin, {row, slice}},
                (Operand){NULL, host, host_origin, {host_row, host_slice}}, region, (Waits){count, list, event},
                blocking);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                               const size_t *to_origin, const size_t *region, size_t from_row, size_t from_slice,
                               size_t to_row, size_t to_slice, cl_uint count, const cl_event *list, cl_event *event) {
    return copy(queue, CL_COMMAND_COPY_BUFFER_RECT, (Operand){to, NULL, to_origin, {to_row, to_slice}},
                (Operand){from, NULL, from_origin, {from_row, from_slice}}, region, (Waits){count, list, event}, false);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_bytes,
                           size_t offset, size_t bytes, cl_uint count, const cl_event *list, cl_event *event) {
    TRY(check_operand(queue, buffer, false, 0));
    REQUIRE(pattern && is_power_of_two(pattern_bytes) && pattern_bytes <= sizeof(cl_long16), INVALID_VALUE);
    REQUIRE(lies_within(offset, bytes, buffer->size) && (offset | bytes) % pattern_bytes == 0, INVALID_VALUE);
    return enqueue_fill(queue, CL_COMMAND_FILL_BUFFER, buffer, (Side){.start = buffer->address + offset}, RANGE(bytes),
                        pattern, pattern_bytes, (Waits){count, list, event});
}
