/* Buffers and images, with the errors that the OpenCL 1.2 specification names. */
#include "support.h"

#include <stdlib.h>

static void bad_buffers_are_refused(void **state) {
    (void)state;
    char host[256];
    expect_none(INVALID_BUFFER_SIZE, clCreateBuffer(context, 0, 0, NULL, &status));
    expect_none(INVALID_BUFFER_SIZE, clCreateBuffer(context, 0, SIZE_MAX, NULL, &status));
    expect_none(INVALID_HOST_PTR, clCreateBuffer(context, 0, 4, host, &status));
    expect_none(INVALID_HOST_PTR, clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, NULL, &status));
    expect_none(INVALID_VALUE, clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL, &status));
    expect_none(INVALID_CONTEXT, clCreateBuffer((cl_context)queue, 0, 4, NULL, &status));

    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY, sizeof host, NULL, &status);
    expect(INVALID_OPERATION, clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 1, host, NO_EVENTS));
    expect(INVALID_VALUE, clEnqueueWriteBuffer(queue, buffer, CL_TRUE, SIZE_MAX, 2, host, NO_EVENTS));
    expect(INVALID_EVENT_WAIT_LIST, clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 2, host, 1, NULL, NULL));
    expect(MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, buffer, buffer, 0, 7, 8, NO_EVENTS));
    expect(INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, host, 3, 0, 6, NO_EVENTS));
    expect(INVALID_VALUE, clEnqueueUnmapMemObject(queue, buffer, host, NO_EVENTS));
    cl_buffer_create_type by_region = CL_BUFFER_CREATE_TYPE_REGION;
    expect_none(MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer(buffer, 0, by_region, (size_t[]){4, 4}, &status));
    expect_none(INVALID_VALUE, clCreateSubBuffer(buffer, CL_MEM_READ_WRITE, by_region, (size_t[]){0, 4}, &status));
    expect(SUCCESS, clReleaseMemObject(buffer));
    expect(INVALID_MEM_OBJECT, clReleaseMemObject(buffer));
}

static size_t place(const size_t *origin, const size_t *pitches, size_t x, size_t y, size_t z) {
    return origin[0] + x + (origin[1] + y) * pitches[0] + (origin[2] + z) * pitches[1];
}

static void rectangles_match_a_loop(void **state) {
    (void)state;
    enum { BYTES = 4096 };
    unsigned char source[BYTES], expected[BYTES] = {0}, found[BYTES];
    for (size_t i = 0; i < BYTES; i++) source[i] = (unsigned char)(i * 7 + i / 256);
    cl_mem from = new_buffer(BYTES, source), to = new_buffer(BYTES, expected);
    unsigned seed = 1;
    for (int trial = 0; trial < 60; trial++) {
        size_t region[3], origins[2][3], pitches[2][2];
        for (int d = 0; d < 3; d++) region[d] = 1 + (size_t)rand_r(&seed) % 5;
        for (int side = 0; side < 2; side++) {
            for (int d = 0; d < 3; d++) origins[side][d] = (size_t)rand_r(&seed) % 3;
            pitches[side][0] = region[0] + (size_t)rand_r(&seed) % 3;
            pitches[side][1] = pitches[side][0] * (region[1] + (size_t)rand_r(&seed) % 3);
        }
        const size_t *a = pitches[0], *b = pitches[1];
        for (size_t i = 0; i < region[0] * region[1] * region[2]; i++) {
            size_t x = i % region[0], y = i / region[0] % region[1], z = i / region[0] / region[1];
            expected[place(origins[1], b, x, y, z)] = source[place(origins[0], a, x, y, z)];
        }
        expect(SUCCESS, trial % 2 ? clEnqueueCopyBufferRect(queue, from, to, origins[0], origins[1], region, a[0], a[1],
                                                            b[0], b[1], NO_EVENTS)
                                  : clEnqueueWriteBufferRect(queue, to, CL_FALSE, origins[1], origins[0], region, b[0],
                                                             b[1], a[0], a[1], source, NO_EVENTS));
        expect(SUCCESS, clEnqueueReadBufferRect(queue, to, CL_TRUE, (size_t[3]){0}, (size_t[3]){0},
                                                (size_t[]){16, 16, 16}, 0, 0, 0, 0, found, NO_EVENTS));
        assert_memory_equal(found, expected, BYTES);
    }
    /* Columns of one buffer interleave without overlapping. */
    size_t start[3] = {0}, column[] = {4, 8, 1};
    expect(SUCCESS, clEnqueueCopyBufferRect(queue, to, to, start, (size_t[]){4, 0, 0}, column, 8, 0, 8, 0, NO_EVENTS));
    expect(MEM_COPY_OVERLAP,
           clEnqueueCopyBufferRect(queue, to, to, start, (size_t[]){5, 0, 0}, column, 8, 0, 8, 0, NO_EVENTS));
    clReleaseMemObject(from);
    clReleaseMemObject(to);
}

static void fills_repeat_every_size_of_pattern(void **state) {
    (void)state;
    enum { BYTES = 128 * 9 };
    unsigned char pattern[128], expected[BYTES] = {0}, found[BYTES];
    cl_mem buffer = new_buffer(BYTES, expected);
    for (size_t size = sizeof pattern; size; size /= 2) {
        for (size_t i = 0; i < size; i++) pattern[i] = (unsigned char)(i + size);
        for (size_t i = size; i < 8 * size; i++) expected[i] = pattern[i % size];
        expect(SUCCESS, clEnqueueFillBuffer(queue, buffer, pattern, size, size, 7 * size, NO_EVENTS));
        expect(SUCCESS, clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, found, NO_EVENTS));
        assert_memory_equal(found, expected, BYTES);
    }
    clReleaseMemObject(buffer);
}

static void note_end(cl_mem memory, void *count) {
    (void)memory;
    ++*(int *)count;
}

static void a_sub_buffer_maps_into_the_programs_memory(void **state) {
    (void)state;
    int host[64] = {[32] = 5}, ends = 0;
    cl_mem whole = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, host, &status);
    cl_mem half = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, (size_t[]){128, 128}, &status);
    expect(SUCCESS, clSetMemObjectDestructorCallback(whole, note_end, &ends));
    expect(SUCCESS, clEnqueueCopyBuffer(queue, whole, half, 128, 8, 4, NO_EVENTS));
    int *mapped = clEnqueueMapBuffer(queue, half, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 8, 8, NO_EVENTS, &status);
    assert_ptr_equal(mapped, &host[34]);
    assert_int_equal(host[34], 5);
    host[35] = 6;
    expect(SUCCESS, clEnqueueUnmapMemObject(queue, half, mapped, NO_EVENTS));
    assert_int_equal(read_int(queue, whole, 35), 6);
    clReleaseMemObject(whole);
    assert_int_equal(ends, 0);
    clReleaseMemObject(half);
    assert_int_equal(ends, 1);
}

static void images_keep_the_hosts_pitches(void **state) {
    (void)state;
    struct {
        unsigned char rows[3][5], odd[2];
    } host[2] = {[1].rows[2][1] = 9};
    cl_image_format format = {CL_R, CL_UNSIGNED_INT8};
    cl_image_desc description = {
        CL_MEM_OBJECT_IMAGE3D, 4, 3, 2, .image_row_pitch = 5, .image_slice_pitch = sizeof *host};
    cl_mem image = clCreateImage(context, CL_MEM_USE_HOST_PTR, &format, &description, host, &status);
    cl_mem buffer = new_buffer(4, NULL);
    size_t corner[] = {2, 1, 0}, box[] = {2, 2, 2}, row = 0, slice = 0;
    expect(SUCCESS, clEnqueueFillImage(queue, image, (cl_uint[4]){300}, corner, box, NO_EVENTS));
    expect(SUCCESS,
           clEnqueueCopyImageToBuffer(queue, image, buffer, (size_t[]){0, 2, 1}, (size_t[]){4, 1, 1}, 0, NO_EVENTS));
    assert_int_equal((unsigned)read_int(queue, buffer, 0), 0xffff0900);
    void *mapped = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ, corner, box, &row, &slice, NO_EVENTS, &status);
    assert_ptr_equal(mapped, &host[0].rows[1][2]);
    assert_true(row == 5 && slice == sizeof *host && host[1].rows[2][3] == 255 && !host[1].rows[2][4]);
    expect(MEM_COPY_OVERLAP, clEnqueueCopyImage(queue, image, image, corner, (size_t[]){1, 0, 0}, box, NO_EVENTS));
    expect(INVALID_VALUE, clEnqueueCopyImage(queue, image, image, corner, corner, (size_t[]){3, 1, 1}, NO_EVENTS));
    expect_none(INVALID_IMAGE_SIZE, clCreateImage2D(context, 0, &format, 1 << 20, 1, 0, NULL, &status));
    format = (cl_image_format){CL_RGB, CL_UNORM_SHORT_565};
    expect_none(IMAGE_FORMAT_NOT_SUPPORTED, clCreateImage2D(context, 0, &format, 1, 1, 0, NULL, &status));
    clReleaseMemObject(image);
    clReleaseMemObject(buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_buffers_are_refused),
        cmocka_unit_test(rectangles_match_a_loop),
        cmocka_unit_test(fills_repeat_every_size_of_pattern),
        cmocka_unit_test(a_sub_buffer_maps_into_the_programs_memory),
        cmocka_unit_test(images_keep_the_hosts_pitches),
    };
    return cmocka_run_group_tests(tests, open_platform, close_platform);
}
