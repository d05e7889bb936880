/* The formats of images: every order and type whose channels are whole bytes, in the pairs that OpenCL allows. */
#include "opencl/memory.h"

#include <CL/cl_half.h>
#include <math.h>

enum { ZERO = SWIZZLE_ZERO, ONE = SWIZZLE_ONE };

typedef enum { ANY_TYPE, BYTES_ONLY, FLOATS_ONLY } TypeRule;

typedef struct {
    cl_channel_order order;
    uint8_t channels, sources[4];
    TypeRule rule;
} Order;

static const Order orders[] = {
    {CL_R, 1, {0, ZERO, ZERO, ONE}, ANY_TYPE},      {CL_A, 1, {ZERO, ZERO, ZERO, 0}, ANY_TYPE},
    {CL_RG, 2, {0, 1, ZERO, ONE}, ANY_TYPE},        {CL_RA, 2, {0, ZERO, ZERO, 1}, ANY_TYPE},
    {CL_RGBA, 4, {0, 1, 2, 3}, ANY_TYPE},           {CL_BGRA, 4, {2, 1, 0, 3}, BYTES_ONLY},
    {CL_ARGB, 4, {1, 2, 3, 0}, BYTES_ONLY},         {CL_INTENSITY, 1, {0, 0, 0, 0}, FLOATS_ONLY},
    {CL_LUMINANCE, 1, {0, 0, 0, ONE}, FLOATS_ONLY},
};

typedef enum { NORMALIZED, INTEGER, FLOATING } Encoding;

typedef struct {
    uint8_t bytes; /* 0 for the packed types */
    bool is_signed;
    Encoding encoding;
} ChannelType;

#define TYPE(name) [CL_##name - CL_SNORM_INT8]
static const ChannelType types[] = {
    TYPE(SNORM_INT8) = {1, true, NORMALIZED},   TYPE(SNORM_INT16) = {2, true, NORMALIZED},
    TYPE(UNORM_INT8) = {1, false, NORMALIZED},  TYPE(UNORM_INT16) = {2, false, NORMALIZED},
    TYPE(SIGNED_INT8) = {1, true, INTEGER},     TYPE(SIGNED_INT16) = {2, true, INTEGER},
    TYPE(SIGNED_INT32) = {4, true, INTEGER},    TYPE(UNSIGNED_INT8) = {1, false, INTEGER},
    TYPE(UNSIGNED_INT16) = {2, false, INTEGER}, TYPE(UNSIGNED_INT32) = {4, false, INTEGER},
    TYPE(HALF_FLOAT) = {2, true, FLOATING},     TYPE(FLOAT) = {4, true, FLOATING},
};

static bool is_allowed(const Order *order, const ChannelType *type) {
    return type->bytes && (order->rule != BYTES_ONLY || type->bytes == 1) &&
           (order->rule != FLOATS_ONLY || type->encoding != INTEGER);
}

cl_int format_describe(const cl_image_format *format, uint32_t *word) {
    REQUIRE(format, INVALID_IMAGE_FORMAT_DESCRIPTOR);
    uint32_t order_number = format->image_channel_order - CL_R,
             type_number = format->image_channel_data_type - CL_SNORM_INT8;
    REQUIRE(order_number <= CL_ABGR - CL_R && type_number <= CL_UNORM_INT_101010_2 - CL_SNORM_INT8,
            INVALID_IMAGE_FORMAT_DESCRIPTOR);
    const Order *order = orders;
    while (order < orders + COUNT_OF(orders) && order->order != format->image_channel_order) order++;
    REQUIRE(order < orders + COUNT_OF(orders) && type_number < COUNT_OF(types), IMAGE_FORMAT_NOT_SUPPORTED);
    const ChannelType *type = &types[type_number];
    REQUIRE(is_allowed(order, type), INVALID_IMAGE_FORMAT_DESCRIPTOR);
    *word = order_number << FORMAT_ORDER | type_number << FORMAT_TYPE | log2_ceil(type->bytes) << FORMAT_LOG_CHANNEL |
            log2_ceil(type->bytes * order->channels) << FORMAT_LOG_TEXEL;
    for (unsigned i = 0; i < 4; i++) *word |= (uint32_t)order->sources[i] << (FORMAT_SWIZZLE + SWIZZLE_BITS * i);
    return CL_SUCCESS;
}

cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags, cl_mem_object_type image_type, cl_uint room,
                                  cl_image_format *formats, cl_uint *count) {
    REQUIRE(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    TRY(memory_check_flags(&flags, flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) ? &flags : NULL, NULL));
    REQUIRE(image_type >= CL_MEM_OBJECT_IMAGE2D && image_type <= CL_MEM_OBJECT_IMAGE1D_BUFFER && (room || !formats),
            INVALID_VALUE);
    cl_uint found = 0;
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        for (cl_uint k = 0; k < COUNT_OF(types); k++)
            if (is_allowed(&orders[i], &types[k]) && found++ < room && formats)
                formats[found - 1] = (cl_image_format){orders[i].order, CL_SNORM_INT8 + k};
    if (count) *count = found;
    return CL_SUCCESS;
}

static uint32_t encode_channel(const ChannelType *type, uint32_t bits) {
    float real = 0;
    memcpy(&real, &bits, sizeof real);
    if (type->encoding == FLOATING) return type->bytes == sizeof real ? bits : cl_half_from_float(real, CL_HALF_RTE);
    int64_t most = (int64_t)low_bits(8 * type->bytes - type->is_signed), least = type->is_signed ? -most - 1 : 0;
    if (type->encoding == INTEGER)
        return (uint32_t)MAX(MIN(type->is_signed ? (int32_t)bits : (int64_t)bits, most), least);
    return isnan(real) ? 0 : (uint32_t)lrintf(MAX(MIN(real, 1), type->is_signed ? -1.0F : 0) * (float)most);
}

void format_encode(uint32_t word, const void *colour, void *texel) {
    const ChannelType *type = &types[word >> FORMAT_TYPE & 15];
    for (unsigned i = 4; i--;) { /* red last, since an intensity is its red */
        uint32_t channel = word >> (FORMAT_SWIZZLE + SWIZZLE_BITS * i) & low_bits(SWIZZLE_BITS), bits = 0;
        if (channel >= SWIZZLE_ZERO) continue;
        memcpy(&bits, (const char *)colour + i * sizeof bits, sizeof bits);
        bits = encode_channel(type, bits);
        memcpy((char *)texel + channel * type->bytes, &bits, type->bytes);
    }
}
