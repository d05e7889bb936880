#include "opencl/memory.h"

static void destroy_sampler(void *object) { object_release(((cl_sampler)object)->context); }

cl_sampler clCreateSampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing, cl_filter_mode filter,
                           cl_int *status) {
    REQUIRE_OR_NULL(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    REQUIRE_OR_NULL(addressing >= CL_ADDRESS_NONE && addressing <= CL_ADDRESS_MIRRORED_REPEAT, INVALID_VALUE);
    REQUIRE_OR_NULL(normalized <= CL_TRUE && (filter == CL_FILTER_NEAREST || filter == CL_FILTER_LINEAR),
                    INVALID_VALUE);
    cl_sampler sampler = object_new(cl_sampler, KIND_SAMPLER, destroy_sampler);
    REQUIRE_OR_NULL(sampler, OUT_OF_HOST_MEMORY);
    sampler->context = object_retain(context);
    sampler->normalized = normalized;
    sampler->addressing = addressing;
    sampler->filter = filter;
    return outcome(sampler, CL_SUCCESS, status);
}

cl_sampler clCreateSamplerWithProperties(cl_context context, const cl_sampler_properties *list, cl_int *status) {
    cl_uint values[] = {CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST};
    for (; list && *list; list += 2) {
        REQUIRE_OR_NULL(*list >= CL_SAMPLER_NORMALIZED_COORDS && *list <= CL_SAMPLER_FILTER_MODE, INVALID_VALUE);
        values[*list - CL_SAMPLER_NORMALIZED_COORDS] = (cl_uint)list[1];
    }
    return clCreateSampler(context, values[0], values[1], values[2], status);
}

COUNTED(Sampler, cl_sampler, KIND_SAMPLER, INVALID_SAMPLER)

cl_int clGetSamplerInfo(cl_sampler sampler, cl_sampler_info name, size_t room, void *value, size_t *size) {
    REQUIRE(object_is(sampler, KIND_SAMPLER), INVALID_SAMPLER);
    Query query = {room, value, size};
    switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT: return ANSWER(cl_uint, sampler->object.references);
    case CL_SAMPLER_CONTEXT: return ANSWER(cl_context, sampler->context);
    case CL_SAMPLER_NORMALIZED_COORDS: return ANSWER(cl_bool, sampler->normalized);
    case CL_SAMPLER_ADDRESSING_MODE: return ANSWER(cl_addressing_mode, sampler->addressing);
    case CL_SAMPLER_FILTER_MODE: return ANSWER(cl_filter_mode, sampler->filter);
    default: return CL_INVALID_VALUE;
    }
}
