/* Buffers, images and samplers. Each buffer and image is device memory; the host's side of one is a copy, which mapping
 * and unmapping bring up to date. */
#pragma once

#include "opencl/abi.h"
#include "opencl/event.h"

typedef struct {
    size_t row, slice;
} Pitches;

struct _cl_mem {
    Object object;
    cl_context context;
    cl_mem_object_type type;
    cl_mem_flags flags;
    CUdeviceptr address;
    size_t size;
    char *host;    /* the program's own under CL_MEM_USE_HOST_PTR, or else ours from the first mapping on */
    cl_mem parent; /* the buffer that holds its bytes, from `offset` on */
    size_t offset;
    struct Mapping *mappings;
    Destructor *_Atomic destructors;

    /* Images only. The layers of an array lie along the axis that follows its own. */
    cl_image_format format;
    size_t texel_bytes, extent[3];
    Pitches host_pitches;
    uint32_t words[IMAGE_WORDS];
};

struct _cl_sampler {
    Object object;
    cl_context context;
    cl_bool normalized;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
};

static inline bool is_buffer(cl_mem memory) {
    return object_is(memory, KIND_MEMORY) && memory->type == CL_MEM_OBJECT_BUFFER;
}
static inline bool is_image(cl_mem memory) {
    return object_is(memory, KIND_MEMORY) && memory->type != CL_MEM_OBJECT_BUFFER;
}

/* Checks the flags of a new object, and adds those that it inherits if it has a parent. */
cl_int memory_check_flags(cl_mem_flags *flags, const void *host, cl_mem parent);

/* Makes an object of `size` bytes, within `parent` if there is one. After an error, release what was made. */
cl_int memory_new(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_mem parent, size_t offset,
                  cl_mem *made);

/* Frees the host's side and any record of mappings. */
void mappings_destroy(cl_mem memory);
cl_uint mappings_count(cl_mem memory);

/* Checks a command's queue and memory object. `forbidden` are the flags that rule the command out. */
cl_int check_operand(cl_command_queue queue, cl_mem memory, bool wants_image, cl_mem_flags forbidden);

enum {
    HOST_CANNOT_READ = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS,
    HOST_CANNOT_WRITE = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
};

/* Copies of boxes. */

typedef struct {
    uintptr_t start;
    Pitches pitches;
    bool on_host;
} Side;

typedef struct {
    Side to, from;
    size_t extent[3]; /* the first in bytes */
} Transfer;

/* The `run` of a Command whose data is a Transfer. */
CUresult transfer_run(const void *data, CUstream stream);

/* Gives a new object its first contents. */
cl_int transfer_now(cl_context context, const Transfer *transfer);

cl_int enqueue_transfer(cl_command_queue queue, cl_command_type type, const Transfer *transfer, cl_mem first,
                        cl_mem second, Waits waits, bool blocking);

/* Repeats a pattern of at most 128 bytes over the box. */
cl_int enqueue_fill(cl_command_queue queue, cl_command_type type, cl_mem memory, Side box, const size_t extent[3],
                    const void *pattern, size_t pattern_bytes, Waits waits);

/* early_use.c: enqueues a non-blocking read of a range, and stops watching any memory that a transfer shares. */
cl_int early_use_enqueue(cl_command_queue queue, const Command *command, Waits waits);
void early_use_clear(const Transfer *transfer);

/* Images. */

/* Checks a region of an image, and gives its place and extent. */
cl_int image_box(cl_mem image, const size_t *origin, const size_t *region, Side *side, size_t extent[3]);

/* The pitches that the API states: a 1D array has slices where its box has rows. */
Pitches image_stated_pitches(cl_mem image, Pitches pitches);

/* Gives the word IMAGE_FORMAT, or the error for a format that is invalid or unsupported. */
cl_int format_describe(const cl_image_format *format, uint32_t *word);
static inline size_t format_texel_bytes(uint32_t word) { return (size_t)1 << (word >> FORMAT_LOG_TEXEL & 15); }

/* Converts four floats or integers as write_image does. */
void format_encode(uint32_t word, const void *colour, void *texel);
