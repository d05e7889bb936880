/* Contexts. All of a device's share the driver's primary context. */
#include "opencl/object.h"

/* Set before any context has the device. */
static _Atomic CUcontext primaries[MOST_DEVICES];

CUcontext device_visit(cl_device_id device) {
    CUcontext current = NULL, wanted = primaries[device->ordinal];
    device_driver.cuCtxGetCurrent(&current);
    if (current == wanted) return NULL;
    device_driver.cuCtxSetCurrent(wanted);
    return current;
}

void device_leave(const CUcontext *previous) {
    if (*previous) device_driver.cuCtxSetCurrent(*previous);
}

int context_index_of(cl_context context, cl_device_id device) {
    for (cl_uint i = 0; i < context->device_count; i++)
        if (context->devices[i] == device) return (int)i;
    return -1;
}

void context_drain(cl_context context) {
    for (cl_uint i = 0; i < context->device_count; i++) {
        ON_DEVICE(context->devices[i]);
        device_driver.cuCtxSynchronize();
    }
}

static void destroy_context(void *object) {
    cl_context context = object;
    destructors_run(context->destructors, context);
    free(context->devices);
    free(context->properties);
}

/* Counts the words of the list, with its final 0. */
static cl_int check_properties(const cl_context_properties *properties, size_t *count) {
    bool has_platform = false, has_sync = false;
    for (*count = 0; properties && properties[(*count)++]; ++*count) {
        cl_context_properties name = properties[*count - 1], value = properties[*count];
        bool *seen = name == CL_CONTEXT_PLATFORM            ? &has_platform
                     : name == CL_CONTEXT_INTEROP_USER_SYNC ? &has_sync
                                                            : NULL;
        REQUIRE(seen && !*seen, INVALID_PROPERTY);
        *seen = true;
        if (name == CL_CONTEXT_PLATFORM)
            REQUIRE((cl_platform_id)value == the_platform(), INVALID_PLATFORM);
        else
            REQUIRE(value == CL_TRUE || value == CL_FALSE, INVALID_PROPERTY);
    }
    return CL_SUCCESS;
}

static cl_int add_devices(cl_context context, cl_uint count, const cl_device_id *devices) {
    REQUIRE(context->devices = calloc(count, sizeof *devices), OUT_OF_HOST_MEMORY);
    for (cl_uint i = 0; i < count; i++) {
        REQUIRE(object_is(devices[i], KIND_DEVICE), INVALID_DEVICE);
        if (context_index_of(context, devices[i]) >= 0) continue;
        CUcontext primary = NULL;
        REQUIRE(!device_primary_context(devices[i]->ordinal, &primary), DEVICE_NOT_AVAILABLE);
        primaries[devices[i]->ordinal] = primary;
        context->devices[context->device_count++] = devices[i];
        context->spans_devices |= devices[i]->ordinal != devices[0]->ordinal;
    }
    return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status) {
    size_t words = 0;
    TRY_OR_NULL(check_properties(properties, &words));
    REQUIRE_OR_NULL(count && devices && (notify || !data), INVALID_VALUE);
    cl_context context = object_new(cl_context, KIND_CONTEXT, destroy_context);
    REQUIRE_OR_NULL(context, OUT_OF_HOST_MEMORY);
    pthread_mutex_init(&context->lock, NULL);
    pthread_cond_init(&context->changed, NULL);
    context->notify = notify;
    context->notify_data = data;
    context->property_count = words;
    if (words && !(context->properties = calloc(words, sizeof *properties)))
        return outcome(context, FAILURE(OUT_OF_HOST_MEMORY), status);
    if (words) memcpy(context->properties, properties, words * sizeof *properties);
    return outcome(context, add_devices(context, count, devices), status);
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   void (*notify)(const char *, const void *, size_t, void *), void *data,
                                   cl_int *status) {
    cl_device_id devices[MOST_DEVICES];
    cl_uint count = 0;
    TRY_OR_NULL(clGetDeviceIDs(NULL, type, MOST_DEVICES, devices, &count));
    return clCreateContext(properties, count, devices, notify, data, status);
}

COUNTED(Context, cl_context, KIND_CONTEXT, INVALID_CONTEXT)

cl_int clSetContextDestructorCallback(cl_context context, void (*function)(cl_context, void *), void *data) {
    REQUIRE(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    return destructor_add(&context->destructors, function, data);
}

cl_int clGetContextInfo(cl_context context, cl_context_info name, size_t room, void *value, size_t *size) {
    REQUIRE(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    Query query = {room, value, size};
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT: return ANSWER(cl_uint, context->object.references);
    case CL_CONTEXT_NUM_DEVICES: return ANSWER(cl_uint, context->device_count);
    case CL_CONTEXT_DEVICES: return answer(query, context->devices, context->device_count * sizeof *context->devices);
    case CL_CONTEXT_PROPERTIES:
        return answer(query, context->properties, context->property_count * sizeof *context->properties);
    default: return CL_INVALID_VALUE;
    }
}
