/* Images, and the commands that move their texels. */
#include "opencl/memory.h"

static bool has_slices(cl_mem_object_type type) {
    return type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
}

static Pitches packed(const size_t extent[3]) { return (Pitches){extent[0], extent[0] * extent[1]}; }

Pitches image_stated_pitches(cl_mem image, Pitches pitches) {
    if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY) return (Pitches){pitches.row, pitches.row};
    return (Pitches){pitches.row, has_slices(image->type) ? pitches.slice : 0};
}

/* The opposite, for a box on the host, with zeros filled in. False if its rows or slices would overlap. */
static bool read_pitches(cl_mem_object_type type, const size_t extent[3], Pitches *pitches) {
    size_t row = pitches->row ? pitches->row : extent[0];
    bool rows_fit = row >= extent[0];
    if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY && pitches->slice) {
        rows_fit &= pitches->slice >= row;
        row = pitches->slice;
    }
    *pitches = (Pitches){row, has_slices(type) && pitches->slice ? pitches->slice : row * extent[1]};
    return rows_fit && pitches->slice / extent[1] >= row;
}

static cl_int find_extent(const cl_image_desc *description, size_t extent[3]) {
    size_t width = description->image_width, height = description->image_height, layers = description->image_array_size;
    const struct {
        cl_mem_object_type type;
        size_t extent[3], limit[3];
    } shapes[] = {
        {CL_MEM_OBJECT_IMAGE1D, {width, 1, 1}, {LONGEST_IMAGE_SIDE, 1, 1}},
        {CL_MEM_OBJECT_IMAGE1D_BUFFER, {width, 1, 1}, {LONGEST_BUFFER_IMAGE, 1, 1}},
        {CL_MEM_OBJECT_IMAGE1D_ARRAY, {width, layers, 1}, {LONGEST_IMAGE_SIDE, MOST_LAYERS, 1}},
        {CL_MEM_OBJECT_IMAGE2D, {width, height, 1}, {LONGEST_IMAGE_SIDE, LONGEST_IMAGE_SIDE, 1}},
        {CL_MEM_OBJECT_IMAGE2D_ARRAY, {width, height, layers}, {LONGEST_IMAGE_SIDE, LONGEST_IMAGE_SIDE, MOST_LAYERS}},
        {CL_MEM_OBJECT_IMAGE3D,
         {width, height, description->image_depth},
         {LONGEST_VOLUME_SIDE, LONGEST_VOLUME_SIDE, LONGEST_VOLUME_SIDE}},
    };
    size_t i = 0;
    while (i < COUNT_OF(shapes) && shapes[i].type != description->image_type) i++;
    REQUIRE(i < COUNT_OF(shapes) && !description->num_mip_levels && !description->num_samples,
            INVALID_IMAGE_DESCRIPTOR);
    for (unsigned d = 0; d < 3; d++) {
        extent[d] = shapes[i].extent[d];
        REQUIRE(extent[d] && extent[d] <= shapes[i].limit[d], INVALID_IMAGE_SIZE);
    }
    return CL_SUCCESS;
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                     const cl_image_desc *description, void *host, cl_int *status) {
    REQUIRE_OR_NULL(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    uint32_t word = 0;
    size_t extent[3] = {0};
    TRY_OR_NULL(format_describe(format, &word));
    REQUIRE_OR_NULL(description, INVALID_IMAGE_DESCRIPTOR);
    TRY_OR_NULL(find_extent(description, extent));
    size_t texel = format_texel_bytes(word), texels = extent[0] * extent[1] * extent[2];
    cl_mem parent = description->buffer, image = NULL;
    if (description->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        REQUIRE_OR_NULL(is_buffer(parent) && parent->context == context && texels * texel <= parent->size,
                        INVALID_IMAGE_DESCRIPTOR);
    else
        REQUIRE_OR_NULL(!parent, INVALID_IMAGE_DESCRIPTOR);
    TRY_OR_NULL(memory_check_flags(&flags, host, parent));
    Transfer first = {.from = {(uintptr_t)host, {description->image_row_pitch, description->image_slice_pitch}, true},
                      .extent = {extent[0] * texel, extent[1], extent[2]}};
    if (!host && !parent)
        REQUIRE_OR_NULL(!first.from.pitches.row && !first.from.pitches.slice, INVALID_IMAGE_DESCRIPTOR);
    REQUIRE_OR_NULL(read_pitches(description->image_type, first.extent, &first.from.pitches) &&
                        first.from.pitches.row % texel == 0,
                    INVALID_IMAGE_DESCRIPTOR);
    REQUIRE_OR_NULL(texels <= (size_t)INT32_MAX + 1,
                    MEM_OBJECT_ALLOCATION_FAILURE); /* kernels index them with an int */

    cl_int error = memory_new(context, flags, texels * texel, host, parent, 0, &image);
    if (error) return outcome(image, error, status);
    image->type = description->image_type;
    image->format = *format;
    image->texel_bytes = texel;
    memcpy(image->extent, extent, sizeof extent);
    image->host_pitches = flags & CL_MEM_USE_HOST_PTR ? first.from.pitches : packed(first.extent);
    image->words[IMAGE_WIDTH] = (uint32_t)extent[0];
    image->words[IMAGE_ROWS_AND_SLICES] = (uint32_t)(extent[1] | extent[2] << 16);
    image->words[IMAGE_FORMAT] = word;
    first.to = (Side){image->address, packed(first.extent), false};
    return outcome(image, host ? transfer_now(context, &first) : CL_SUCCESS, status);
}

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                                   const cl_image_format *format, const cl_image_desc *description, void *host,
                                   cl_int *status) {
    REQUIRE_OR_NULL(!properties || !*properties, INVALID_PROPERTY);
    return clCreateImage(context, flags, format, description, host, status);
}

/* OpenCL 1.1's calls have no descriptor to blame. */
static cl_mem create_as_of_old(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                               cl_image_desc description, void *host, cl_int *status) {
    cl_mem image = clCreateImage(context, flags, format, &description, host, status);
    if (status && *status == CL_INVALID_IMAGE_DESCRIPTOR) *status = CL_INVALID_IMAGE_SIZE;
    return image;
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
                       size_t height, size_t row, void *host, cl_int *status) {
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, width, height, .image_row_pitch = row};
    return create_as_of_old(context, flags, format, description, host, status);
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width,
                       size_t height, size_t depth, size_t row, size_t slice, void *host, cl_int *status) {
    REQUIRE_OR_NULL(depth > 1, INVALID_IMAGE_SIZE);
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE3D,     width, height, depth, .image_row_pitch = row,
                                 .image_slice_pitch = slice};
    return create_as_of_old(context, flags, format, description, host, status);
}

cl_int clGetImageInfo(cl_mem image, cl_image_info name, size_t room, void *value, size_t *size) {
    REQUIRE(is_image(image), INVALID_MEM_OBJECT);
    Query query = {room, value, size};
    cl_mem_object_type type = image->type;
    size_t layers = type == CL_MEM_OBJECT_IMAGE1D_ARRAY   ? image->extent[1]
                    : type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? image->extent[2]
                                                          : 0;
    switch (name) {
    case CL_IMAGE_FORMAT: return ANSWER(cl_image_format, image->format);
    case CL_IMAGE_ELEMENT_SIZE: return ANSWER(size_t, image->texel_bytes);
    case CL_IMAGE_ROW_PITCH: return ANSWER(size_t, image->host_pitches.row);
    case CL_IMAGE_SLICE_PITCH: return ANSWER(size_t, image_stated_pitches(image, image->host_pitches).slice);
    case CL_IMAGE_WIDTH: return ANSWER(size_t, image->extent[0]);
    case CL_IMAGE_HEIGHT:
        return ANSWER(size_t, type == CL_MEM_OBJECT_IMAGE2D || has_slices(type) ? image->extent[1] : 0);
    case CL_IMAGE_DEPTH: return ANSWER(size_t, type == CL_MEM_OBJECT_IMAGE3D ? image->extent[2] : 0);
    case CL_IMAGE_ARRAY_SIZE: return ANSWER(size_t, layers);
    case CL_IMAGE_BUFFER: return ANSWER(cl_mem, image->parent);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES: return ANSWER(cl_uint, 0);
    default: return CL_INVALID_VALUE;
    }
}

/* Commands. */

cl_int image_box(cl_mem image, const size_t *origin, const size_t *region, Side *side, size_t extent[3]) {
    REQUIRE(origin && region, INVALID_VALUE);
    for (unsigned d = 0; d < 3; d++) {
        REQUIRE(region[d] && lies_within(origin[d], region[d], image->extent[d]), INVALID_VALUE);
        extent[d] = region[d] * (d ? 1 : image->texel_bytes);
    }
    Pitches pitches = packed((size_t[]){image->extent[0] * image->texel_bytes, image->extent[1], 1});
    size_t offset = origin[2] * pitches.slice + origin[1] * pitches.row + origin[0] * image->texel_bytes;
    *side = (Side){image->address + offset, pitches, false};
    return CL_SUCCESS;
}

static cl_int copy_with_host(cl_command_queue queue, cl_command_type type, cl_mem image, const size_t *origin,
                             const size_t *region, Side host, Waits waits, bool blocking) {
    bool reads = type == CL_COMMAND_READ_IMAGE;
    Transfer transfer;
    TRY(check_operand(queue, image, true, reads ? HOST_CANNOT_READ : HOST_CANNOT_WRITE));
    TRY(image_box(image, origin, region, reads ? &transfer.from : &transfer.to, transfer.extent));
    REQUIRE(host.start && read_pitches(image->type, transfer.extent, &host.pitches), INVALID_VALUE);
    *(reads ? &transfer.to : &transfer.from) = host;
    return enqueue_transfer(queue, type, &transfer, image, NULL, waits, blocking);
}

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin,
                          const size_t *region, size_t row, size_t slice, void *host, cl_uint count,
                          const cl_event *list, cl_event *event) {
    return copy_with_host(queue, CL_COMMAND_READ_IMAGE, image, origin, region,
                          (Side){(uintptr_t)host, {row, slice}, true}, (Waits){count, list, event}, blocking);
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin,
                           const size_t *region, size_t row, size_t slice, const void *host, cl_uint count,
                           const cl_event *list, cl_event *event) {
    return copy_with_host(queue, CL_COMMAND_WRITE_IMAGE, image, origin, region,
                          (Side){(uintptr_t)host, {row, slice}, true}, (Waits){count, list, event}, blocking);
}

static cl_int copy_with_buffer(cl_command_queue queue, cl_command_type type, cl_mem image, const size_t *origin,
                               const size_t *region, cl_mem buffer, size_t offset, Waits waits) {
    bool reads = type == CL_COMMAND_COPY_IMAGE_TO_BUFFER;
    Transfer transfer;
    TRY(check_operand(queue, image, true, 0));
    TRY(check_operand(queue, buffer, false, 0));
    REQUIRE(image->parent != buffer, INVALID_MEM_OBJECT);
    TRY(image_box(image, origin, region, reads ? &transfer.from : &transfer.to, transfer.extent));
    REQUIRE(lies_within(offset, packed(transfer.extent).slice * region[2], buffer->size), INVALID_VALUE);
    *(reads ? &transfer.to : &transfer.from) = (Side){buffer->address + offset, packed(transfer.extent), false};
    return enqueue_transfer(queue, type, &transfer, image, buffer, waits, false);
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin,
                                  const size_t *region, size_t offset, cl_uint count, const cl_event *list,
                                  cl_event *event) {
    return copy_with_buffer(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, image, origin, region, buffer, offset,
                            (Waits){count, list, event});
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                  const size_t *origin, const size_t *region, cl_uint count, const cl_event *list,
                                  cl_event *event) {
    return copy_with_buffer(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, image, origin, region, buffer, offset,
                            (Waits){count, list, event});
}

cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                          const size_t *to_origin, const size_t *region, cl_uint count, const cl_event *list,
                          cl_event *event) {
    Transfer transfer;
    TRY(check_operand(queue, from, true, 0));
    TRY(check_operand(queue, to, true, 0));
    REQUIRE(from->words[IMAGE_FORMAT] == to->words[IMAGE_FORMAT], IMAGE_FORMAT_MISMATCH);
    TRY(image_box(from, from_origin, region, &transfer.from, transfer.extent));
    TRY(image_box(to, to_origin, region, &transfer.to, transfer.extent));
    bool overlaps = from == to;
    for (unsigned d = 0; d < 3; d++)
        overlaps &= MAX(from_origin[d], to_origin[d]) - MIN(from_origin[d], to_origin[d]) < region[d];
    REQUIRE(!overlaps, MEM_COPY_OVERLAP);
    return enqueue_transfer(queue, CL_COMMAND_COPY_IMAGE, &transfer, from, to, (Waits){count, list, event}, false);
}

cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
                          const size_t *region, cl_uint count, const cl_event *list, cl_event *event) {
    Side box;
    size_t extent[3];
    cl_uint4 texel;
    TRY(check_operand(queue, image, true, 0));
    REQUIRE(colour, INVALID_VALUE);
    TRY(image_box(image, origin, region, &box, extent));
    format_encode(image->words[IMAGE_FORMAT], colour, &texel);
    return enqueue_fill(queue, CL_COMMAND_FILL_IMAGE, image, box, extent, &texel, image->texel_bytes,
                        (Waits){count, list, event});
}
