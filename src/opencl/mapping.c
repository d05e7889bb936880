/* Mapping copies a box to the host's side of an object, and unmapping copies it back. */
#include "opencl/memory.h"

#include <sys/mman.h>

typedef struct Mapping {
    Transfer back; /* empty if the program may not write */
    struct Mapping *next;
} Mapping;

/* CL_MEM_ALLOC_HOST_PTR is how programs for GPUs ask for pinned memory. */
static bool is_pinned(cl_mem memory) { return memory->flags & CL_MEM_ALLOC_HOST_PTR; }

/* With the lock. Pageable memory costs nothing until it is touched, so mapping a little of a large object is cheap. */
static char *host_side(cl_mem memory) {
    if (memory->host) return memory->host;
    void *host = NULL;
    if (memory->parent) {
        host = host_side(memory->parent) ? memory->parent->host + memory->offset : NULL;
    } else if (is_pinned(memory)) {
        ON_DEVICE(memory->context->devices[0]);
        device_driver.cuMemHostAlloc(&host, memory->size, CU_MEMHOSTALLOC_PORTABLE);
    } else {
        host = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    }
    return memory->host = host == MAP_FAILED ? NULL : host;
}

void mappings_destroy(cl_mem memory) {
    for (Mapping *mapping = memory->mappings, *next; mapping; mapping = next) {
        next = mapping->next;
        free(mapping);
    }
    if (!memory->host || memory->parent || memory->flags & CL_MEM_USE_HOST_PTR) return;
    if (is_pinned(memory))
        device_driver.cuMemFreeHost(memory->host);
    else
        munmap(memory->host, memory->size);
}

cl_uint mappings_count(cl_mem memory) {
    cl_uint count = 0;
    pthread_mutex_lock(&memory->context->lock);
    for (const Mapping *mapping = memory->mappings; mapping; mapping = mapping->next) count++;
    pthread_mutex_unlock(&memory->context->lock);
    return count;
}

static void remember(cl_mem memory, Mapping *mapping) {
    pthread_mutex_lock(&memory->context->lock);
    mapping->next = memory->mappings;
    memory->mappings = mapping;
    pthread_mutex_unlock(&memory->context->lock);
}

static Mapping *forget(cl_mem memory, const void *pointer) {
    pthread_mutex_lock(&memory->context->lock);
    Mapping **link = &memory->mappings;
    while (*link && (*link)->back.from.start != (uintptr_t)pointer) link = &(*link)->next;
    Mapping *mapping = *link;
    if (mapping) *link = mapping->next;
    pthread_mutex_unlock(&memory->context->lock);
    return mapping;
}

static cl_int check_access(cl_mem memory, cl_map_flags flags) {
    REQUIRE(flags <= CL_MAP_WRITE_INVALIDATE_REGION, INVALID_VALUE);
    REQUIRE(!(flags & CL_MAP_READ && memory->flags & HOST_CANNOT_READ), INVALID_OPERATION);
    REQUIRE(!(flags > CL_MAP_READ && memory->flags & HOST_CANNOT_WRITE), INVALID_OPERATION);
    return CL_SUCCESS;
}

/* The transfer's target starts as an offset into the host's side. */
static void *map(cl_command_queue queue, cl_mem memory, cl_map_flags flags, Transfer transfer, Waits waits,
                 bool blocking, cl_int *status) {
    TRY_OR_NULL(check_access(memory, flags));
    pthread_mutex_lock(&memory->context->lock);
    char *host = host_side(memory);
    pthread_mutex_unlock(&memory->context->lock);
    Mapping *mapping = host ? malloc(sizeof *mapping) : NULL;
    REQUIRE_OR_NULL(mapping, MAP_FAILURE);
    transfer.to.start += (uintptr_t)host;
    transfer.to.on_host = true;
    size_t written = flags == CL_MAP_READ ? 0 : transfer.extent[0];
    mapping->back = (Transfer){transfer.from, transfer.to, {written, transfer.extent[1], transfer.extent[2]}};
    if (flags == CL_MAP_WRITE_INVALIDATE_REGION) transfer.extent[0] = 0;
    cl_command_type type = is_image(memory) ? CL_COMMAND_MAP_IMAGE : CL_COMMAND_MAP_BUFFER;
    cl_int error = enqueue_transfer(queue, type, &transfer, memory, NULL, waits, blocking);
    if (error)
        free(mapping);
    else
        remember(memory, mapping);
    if (status) *status = error;
    return error ? NULL : (void *)transfer.to.start;
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                         size_t bytes, cl_uint count, const cl_event *list, cl_event *event, cl_int *status) {
    TRY_OR_NULL(check_operand(queue, buffer, false, 0));
    REQUIRE_OR_NULL(bytes && lies_within(offset, bytes, buffer->size), INVALID_VALUE);
    Transfer transfer = {{.start = offset}, {.start = buffer->address + offset}, {bytes, 1, 1}};
    return map(queue, buffer, flags, transfer, (Waits){count, list, event}, blocking, status);
}

void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                        const size_t *origin, const size_t *region, size_t *row, size_t *slice, cl_uint count,
                        const cl_event *list, cl_event *event, cl_int *status) {
    TRY_OR_NULL(check_operand(queue, image, true, 0));
    Transfer transfer = {.to.pitches = image->host_pitches};
    TRY_OR_NULL(image_box(image, origin, region, &transfer.from, transfer.extent));
    Pitches stated = image_stated_pitches(image, image->host_pitches);
    REQUIRE_OR_NULL(row && (slice || !stated.slice), INVALID_VALUE);
    *row = stated.row;
    if (slice) *slice = stated.slice;
    transfer.to.start =
        origin[2] * image->host_pitches.slice + origin[1] * image->host_pitches.row + origin[0] * image->texel_bytes;
    return map(queue, image, flags, transfer, (Waits){count, list, event}, blocking, status);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *pointer, cl_uint count,
                               const cl_event *list, cl_event *event) {
    TRY(check_operand(queue, memory, is_image(memory), 0));
    Mapping *mapping = forget(memory, pointer);
    REQUIRE(mapping, INVALID_VALUE);
    cl_int error = enqueue_transfer(queue, CL_COMMAND_UNMAP_MEM_OBJECT, &mapping->back, memory, NULL,
                                    (Waits){count, list, event}, false);
    if (error)
        remember(memory, mapping);
    else
        free(mapping);
    return error;
}
