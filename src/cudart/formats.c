#include "cudart/formats.h"

#include "base/bits.h"

static const struct {
    enum cudaChannelFormatKind kind;
    int bits;
    unsigned count; /* 0 for any */
    CUarray_format format;
} formats[] = {
    {cudaChannelFormatKindUnsigned, 8, 0, CU_AD_FORMAT_UNSIGNED_INT8},
    {cudaChannelFormatKindUnsigned, 16, 0, CU_AD_FORMAT_UNSIGNED_INT16},
    {cudaChannelFormatKindUnsigned, 32, 0, CU_AD_FORMAT_UNSIGNED_INT32},
    {cudaChannelFormatKindSigned, 8, 0, CU_AD_FORMAT_SIGNED_INT8},
    {cudaChannelFormatKindSigned, 16, 0, CU_AD_FORMAT_SIGNED_INT16},
    {cudaChannelFormatKindSigned, 32, 0, CU_AD_FORMAT_SIGNED_INT32},
    {cudaChannelFormatKindFloat, 16, 0, CU_AD_FORMAT_HALF},
    {cudaChannelFormatKindFloat, 32, 0, CU_AD_FORMAT_FLOAT},
#define NORMALIZED(bits, count)                                                                                        \
    {cudaChannelFormatKindUnsignedNormalized##bits##X##count, bits, count, CU_AD_FORMAT_UNORM_INT##bits##X##count}, {  \
        cudaChannelFormatKindSignedNormalized##bits##X##count, bits, count, CU_AD_FORMAT_SNORM_INT##bits##X##count     \
    }
    NORMALIZED(8, 1),
    NORMALIZED(8, 2),
    NORMALIZED(8, 4),
    NORMALIZED(16, 1),
    NORMALIZED(16, 2),
    NORMALIZED(16, 4),
};

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind f) {
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

static struct cudaChannelFormatDesc equal_channels(int bits, unsigned count, enum cudaChannelFormatKind kind) {
    return cudaCreateChannelDesc(bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 3 ? bits : 0, kind);
}

cudaError_t format_from_channels(const struct cudaChannelFormatDesc *channels, CUarray_format *format,
                                 unsigned *count) {
    REQUIRE_VALID(channels);
    if (channels->f == cudaChannelFormatKindNV12 || (channels->f >= cudaChannelFormatKindUnsignedBlockCompressed1 &&
                                                     channels->f <= cudaChannelFormatKindUnsignedNormalized1010102))
        return api_refuse("a planar, packed or block-compressed channel format");
    *count = channels->w ? 4 : 1 + (channels->y != 0);
    struct cudaChannelFormatDesc regular = equal_channels(channels->x, *count, channels->f);
    REQUIRE(channels->y == regular.y && channels->z == regular.z && channels->w == regular.w,
            cudaErrorInvalidChannelDescriptor);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i].kind != channels->f || formats[i].bits != channels->x) continue;
        if (formats[i].count && formats[i].count != *count) break;
        *format = formats[i].format;
        return cudaSuccess;
    }
    return set_last_error(cudaErrorInvalidChannelDescriptor);
}

struct cudaChannelFormatDesc format_to_channels(CUarray_format format, unsigned count) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].format == format) return equal_channels(formats[i].bits, count, formats[i].kind);
    return equal_channels(0, 0, cudaChannelFormatKindNone);
}

cudaError_t array_describe(cudaArray_const_t array, CUDA_ARRAY3D_DESCRIPTOR *descriptor, size_t *element_bytes) {
    TRY(IN_CONTEXT(cuArray3DGetDescriptor(descriptor, (CUarray)array)));
    *element_bytes = (size_t)format_to_channels(descriptor->Format, 1).x / 8 * descriptor->NumChannels;
    REQUIRE(*element_bytes, cudaErrorInvalidChannelDescriptor);
    return cudaSuccess;
}
