/* Memory objects, and the making of buffers. */
#include "opencl/memory.h"

enum {
    KERNEL_ACCESS = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
    HOST_ACCESS = HOST_CANNOT_READ | HOST_CANNOT_WRITE,
    HOST_POINTER = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR,
};

static bool at_most_one(cl_mem_flags flags) { return !(flags & (flags - 1)); }

cl_int memory_check_flags(cl_mem_flags *flags, const void *host, cl_mem parent) {
    cl_mem_flags kernel = *flags & KERNEL_ACCESS, access = *flags & HOST_ACCESS, pointer = *flags & HOST_POINTER;
    REQUIRE(*flags == (kernel | access | pointer) && at_most_one(kernel) && at_most_one(access), INVALID_VALUE);
    REQUIRE(parent ? !pointer : !(pointer & CL_MEM_USE_HOST_PTR) || at_most_one(pointer), INVALID_VALUE);
    REQUIRE(!host == !(pointer & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)), INVALID_HOST_PTR,
            "a host pointer goes with CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR, and only with those");
    if (!parent) return CL_SUCCESS;
    cl_mem_flags outer_kernel = parent->flags & KERNEL_ACCESS, outer_access = parent->flags & HOST_ACCESS;
    REQUIRE(!kernel || outer_kernel <= CL_MEM_READ_WRITE || kernel == outer_kernel, INVALID_VALUE);
    REQUIRE(!access || !outer_access || access == outer_access || access == CL_MEM_HOST_NO_ACCESS, INVALID_VALUE);
    *flags |= (kernel ? 0 : outer_kernel) | (access ? 0 : outer_access) | (parent->flags & HOST_POINTER);
    return CL_SUCCESS;
}

/* Commands let go of an object once they are in a stream, so its end waits for the device. */
static void destroy_memory(void *object) {
    cl_mem memory = object;
    ON_DEVICE(memory->context->devices[0]);
    if (!memory->parent || memory->destructors) context_drain(memory->context);
    early_use_settle();
    mappings_destroy(memory);
    if (!memory->parent && memory->address) device_driver.cuMemFree(memory->address);
    destructors_run(memory->destructors, memory);
    object_release(memory->parent);
    object_release(memory->context);
}

cl_int memory_new(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_mem parent, size_t offset,
                  cl_mem *made) {
    cl_mem memory = *made = object_new(cl_mem, KIND_MEMORY, destroy_memory);
    REQUIRE(memory, OUT_OF_HOST_MEMORY);
    memory->context = object_retain(context);
    memory->type = CL_MEM_OBJECT_BUFFER;
    memory->flags = flags ? flags : CL_MEM_READ_WRITE;
    memory->size = size;
    memory->parent = object_retain(parent);
    memory->offset = offset;
    if (flags & CL_MEM_USE_HOST_PTR) memory->host = parent ? parent->host + offset : host;
    ON_DEVICE(context->devices[0]);
    if (parent)
        memory->address = parent->address + offset;
    else if (context->spans_devices)
        TRY_DRIVER(cuMemAllocManaged(&memory->address, size, CU_MEM_ATTACH_GLOBAL));
    else
        TRY_DRIVER(cuMemAlloc(&memory->address, size));
    return CL_SUCCESS;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    REQUIRE_OR_NULL(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    TRY_OR_NULL(memory_check_flags(&flags, host, NULL));
    REQUIRE_OR_NULL(size && size <= device_largest_buffer(context->devices[0]), INVALID_BUFFER_SIZE,
                    "the size is %zu bytes", size);
    cl_mem buffer = NULL;
    cl_int error = memory_new(context, flags, size, host, NULL, 0, &buffer);
    if (!error && host)
        error = transfer_now(context,
                             &(Transfer){{.start = buffer->address}, {(uintptr_t)host, .on_host = true}, {size, 1, 1}});
    return outcome(buffer, error, status);
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                                    size_t size, void *host, cl_int *status) {
    REQUIRE_OR_NULL(!properties || !*properties, INVALID_PROPERTY);
    return clCreateBuffer(context, flags, size, host, status);
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *info,
                         cl_int *status) {
    const cl_buffer_region *region = info;
    REQUIRE_OR_NULL(is_buffer(parent) && !parent->parent, INVALID_MEM_OBJECT);
    TRY_OR_NULL(memory_check_flags(&flags, NULL, parent));
    REQUIRE_OR_NULL(type == CL_BUFFER_CREATE_TYPE_REGION && region, INVALID_VALUE);
    REQUIRE_OR_NULL(region->size, INVALID_BUFFER_SIZE);
    REQUIRE_OR_NULL(lies_within(region->origin, region->size, parent->size), INVALID_VALUE);
    REQUIRE_OR_NULL(region->origin % BUFFER_ALIGNMENT == 0, MISALIGNED_SUB_BUFFER_OFFSET, "%zu is no multiple of %d",
                    region->origin, BUFFER_ALIGNMENT);
    cl_mem buffer = NULL;
    cl_int error = memory_new(parent->context, flags, region->size, NULL, parent, region->origin, &buffer);
    return outcome(buffer, error, status);
}

COUNTED(MemObject, cl_mem, KIND_MEMORY, INVALID_MEM_OBJECT)

cl_int clSetMemObjectDestructorCallback(cl_mem memory, void (*function)(cl_mem, void *), void *data) {
    REQUIRE(object_is(memory, KIND_MEMORY), INVALID_MEM_OBJECT);
    return destructor_add(&memory->destructors, function, data);
}

cl_int clGetMemObjectInfo(cl_mem memory, cl_mem_info name, size_t room, void *value, size_t *size) {
    REQUIRE(object_is(memory, KIND_MEMORY), INVALID_MEM_OBJECT);
    Query query = {room, value, size};
    switch (name) {
    case CL_MEM_TYPE: return ANSWER(cl_mem_object_type, memory->type);
    case CL_MEM_FLAGS: return ANSWER(cl_mem_flags, memory->flags);
    case CL_MEM_SIZE: return ANSWER(size_t, memory->size);
    case CL_MEM_HOST_PTR: return ANSWER(void *, memory->flags &CL_MEM_USE_HOST_PTR ? memory->host : NULL);
    case CL_MEM_MAP_COUNT: return ANSWER(cl_uint, mappings_count(memory));
    case CL_MEM_REFERENCE_COUNT: return ANSWER(cl_uint, memory->object.references);
    case CL_MEM_CONTEXT: return ANSWER(cl_context, memory->context);
    case CL_MEM_ASSOCIATED_MEMOBJECT: return ANSWER(cl_mem, memory->parent);
    case CL_MEM_OFFSET: return ANSWER(size_t, memory->offset);
    default: return CL_INVALID_VALUE;
    }
}

cl_int check_operand(cl_command_queue queue, cl_mem memory, bool wants_image, cl_mem_flags forbidden) {
    REQUIRE(object_is(queue, KIND_QUEUE), INVALID_COMMAND_QUEUE);
    REQUIRE(wants_image ? is_image(memory) : is_buffer(memory), INVALID_MEM_OBJECT);
    REQUIRE(memory->context == queue->context, INVALID_CONTEXT);
    REQUIRE(!(memory->flags & forbidden), INVALID_OPERATION, "a CL_MEM_HOST_ flag of the object forbids it");
    return CL_SUCCESS;
}

/* An object is on its context's one device already, or else the driver moves it as it is used. */
cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint object_count, const cl_mem *objects,
                                  cl_mem_migration_flags flags, cl_uint count, const cl_event *list, cl_event *event) {
    REQUIRE(object_is(queue, KIND_QUEUE), INVALID_COMMAND_QUEUE);
    REQUIRE(object_count && objects, INVALID_VALUE);
    REQUIRE(flags <= (CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED), INVALID_VALUE);
    for (cl_uint i = 0; i < object_count; i++) TRY(check_operand(queue, objects[i], is_image(objects[i]), 0));
    return enqueue(queue, &(Command){.type = CL_COMMAND_MIGRATE_MEM_OBJECTS}, (Waits){count, list, event}, false);
}
