/* Arrays, and the texture and surface objects over them. */
#include "cudart/formats.h"

#include <stddef.h>
#include <string.h>

static cudaError_t describe_new_array(const struct cudaChannelFormatDesc *channels, struct cudaExtent extent,
                                      unsigned flags, CUDA_ARRAY3D_DESCRIPTOR *descriptor) {
    *descriptor = (CUDA_ARRAY3D_DESCRIPTOR){
        .Width = extent.width, .Height = extent.height, .Depth = extent.depth, .Flags = flags};
    return format_from_channels(channels, &descriptor->Format, &descriptor->NumChannels);
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc, struct cudaExtent extent,
                              unsigned flags) {
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    TRY(describe_new_array(desc, extent, flags, &descriptor));
    return IN_CONTEXT(cuArray3DCreate((CUarray *)array, &descriptor));
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc, size_t width, size_t height,
                            unsigned flags) {
    return cudaMalloc3DArray(array, desc, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmappedArray, const struct cudaChannelFormatDesc *desc,
                                     struct cudaExtent extent, unsigned numLevels, unsigned flags) {
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    TRY(describe_new_array(desc, extent, flags, &descriptor));
    return IN_CONTEXT(cuMipmappedArrayCreate((CUmipmappedArray *)mipmappedArray, &descriptor, numLevels));
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t *levelArray, cudaMipmappedArray_const_t mipmappedArray,
                                       unsigned level) {
    return IN_CONTEXT(cuMipmappedArrayGetLevel((CUarray *)levelArray, (CUmipmappedArray)mipmappedArray, level));
}

cudaError_t cudaFreeArray(cudaArray_t array) {
    return array ? IN_CONTEXT(cuArrayDestroy((CUarray)array)) : finish(device_enter());
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmappedArray) {
    if (!mipmappedArray) return finish(device_enter());
    return IN_CONTEXT(cuMipmappedArrayDestroy((CUmipmappedArray)mipmappedArray));
}

cudaError_t cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent, unsigned *flags,
                             cudaArray_t array) {
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    size_t element_bytes = 0;
    TRY(array_describe(array, &descriptor, &element_bytes));
    if (desc) *desc = format_to_channels(descriptor.Format, descriptor.NumChannels);
    if (extent) *extent = (struct cudaExtent){descriptor.Width, descriptor.Height, descriptor.Depth};
    if (flags) *flags = descriptor.Flags;
    return cudaSuccess;
}

cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *desc, cudaArray_const_t array) {
    REQUIRE_VALID(desc);
    return cudaArrayGetInfo(desc, NULL, NULL, (cudaArray_t)array);
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *maxWidthInElements,
                                                 const struct cudaChannelFormatDesc *fmtDesc, int device) {
    CUarray_format format = 0;
    unsigned count = 0;
    TRY(format_from_channels(fmtDesc, &format, &count));
    return ON_DEVICE(device, cuDeviceGetTexture1DLinearMaxWidth(maxWidthInElements, format, count, device));
}

/* CUDA 12's resource and view descriptors end sooner than the header's, so neither is ever copied whole. */
enum { VIEW_BYTES = offsetof(struct cudaResourceViewDesc, reserved) };

static cudaError_t resource_to_driver(const struct cudaResourceDesc *from, CUDA_RESOURCE_DESC *to) {
    REQUIRE_VALID(from);
    memset(to, 0, sizeof *to);
    to->resType = (CUresourcetype)from->resType;
    switch (from->resType) {
    case cudaResourceTypeArray: to->res.array.hArray = (CUarray)from->res.array.array; return cudaSuccess;
    case cudaResourceTypeMipmappedArray:
        to->res.mipmap.hMipmappedArray = (CUmipmappedArray)from->res.mipmap.mipmap;
        return cudaSuccess;
    case cudaResourceTypeLinear:
        to->res.linear.devPtr = address_of(from->res.linear.devPtr);
        to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
        return format_from_channels(&from->res.linear.desc, &to->res.linear.format, &to->res.linear.numChannels);
    case cudaResourceTypePitch2D:
        to->res.pitch2D.devPtr = address_of(from->res.pitch2D.devPtr);
        to->res.pitch2D.width = from->res.pitch2D.width;
        to->res.pitch2D.height = from->res.pitch2D.height;
        to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
        return format_from_channels(&from->res.pitch2D.desc, &to->res.pitch2D.format, &to->res.pitch2D.numChannels);
    default: return set_last_error(cudaErrorInvalidValue);
    }
}

static cudaError_t resource_from_driver(const CUDA_RESOURCE_DESC *from, struct cudaResourceDesc *to) {
    REQUIRE_VALID(to);
    memset(to, 0, RUNTIME_MAJOR > 12 ? sizeof *to : offsetof(struct cudaResourceDesc, res) + sizeof to->res.pitch2D);
    to->resType = (enum cudaResourceType)from->resType;
    switch (from->resType) {
    case CU_RESOURCE_TYPE_ARRAY: to->res.array.array = (cudaArray_t)from->res.array.hArray; break;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        to->res.mipmap.mipmap = (cudaMipmappedArray_t)from->res.mipmap.hMipmappedArray;
        break;
    case CU_RESOURCE_TYPE_LINEAR:
        to->res.linear.devPtr = pointer_to(from->res.linear.devPtr);
        to->res.linear.desc = format_to_channels(from->res.linear.format, from->res.linear.numChannels);
        to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
        break;
    case CU_RESOURCE_TYPE_PITCH2D:
        to->res.pitch2D.devPtr = pointer_to(from->res.pitch2D.devPtr);
        to->res.pitch2D.desc = format_to_channels(from->res.pitch2D.format, from->res.pitch2D.numChannels);
        to->res.pitch2D.width = from->res.pitch2D.width;
        to->res.pitch2D.height = from->res.pitch2D.height;
        to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
        break;
    }
    return cudaSuccess;
}

static cudaError_t texel_channels(const struct cudaResourceDesc *resource, struct cudaChannelFormatDesc *channels) {
    cudaArray_t array = resource->res.array.array;
    switch (resource->resType) {
    case cudaResourceTypeLinear: *channels = resource->res.linear.desc; return cudaSuccess;
    case cudaResourceTypePitch2D: *channels = resource->res.pitch2D.desc; return cudaSuccess;
    case cudaResourceTypeMipmappedArray: TRY(cudaGetMipmappedArrayLevel(&array, resource->res.mipmap.mipmap, 0)); break;
    case cudaResourceTypeArray: break;
    }
    return cudaGetChannelDesc(channels, array);
}

static bool is_integer(struct cudaChannelFormatDesc channels) {
    return channels.f == cudaChannelFormatKindSigned || channels.f == cudaChannelFormatKindUnsigned;
}

static cudaError_t sampler_to_driver(const struct cudaTextureDesc *from, struct cudaChannelFormatDesc texel,
                                     CUDA_TEXTURE_DESC *to) {
    REQUIRE_VALID(from);
    bool as_integer = from->readMode == cudaReadModeElementType && is_integer(texel);
    bool can_normalize = texel.x < 32 && texel.f != cudaChannelFormatKindFloat;
    bool must_normalize = !is_integer(texel) && texel.f != cudaChannelFormatKindFloat;
    REQUIRE(from->readMode == cudaReadModeElementType ? !must_normalize : can_normalize, cudaErrorInvalidNormSetting);
    REQUIRE(!as_integer || from->filterMode != cudaFilterModeLinear, cudaErrorInvalidFilterSetting);
    *to = (CUDA_TEXTURE_DESC){
        .filterMode = (CUfilter_mode)from->filterMode,
        .flags = (as_integer && can_normalize ? CU_TRSF_READ_AS_INTEGER : 0) |
                 (from->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) | (from->sRGB ? CU_TRSF_SRGB : 0) |
                 (from->disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
                 (from->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0),
        .maxAnisotropy = from->maxAnisotropy,
        .mipmapFilterMode = (CUfilter_mode)from->mipmapFilterMode,
        .mipmapLevelBias = from->mipmapLevelBias,
        .minMipmapLevelClamp = from->minMipmapLevelClamp,
        .maxMipmapLevelClamp = from->maxMipmapLevelClamp,
    };
    memcpy(to->addressMode, from->addressMode, sizeof to->addressMode);
    memcpy(to->borderColor, from->borderColor, sizeof to->borderColor);
    return cudaSuccess;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *pTexObject, const struct cudaResourceDesc *pResDesc,
                                    const struct cudaTextureDesc *pTexDesc,
                                    const struct cudaResourceViewDesc *pResViewDesc) {
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
    CUDA_RESOURCE_VIEW_DESC view = {0};
    struct cudaChannelFormatDesc texel;
    TRY(resource_to_driver(pResDesc, &resource));
    TRY(texel_channels(pResDesc, &texel));
    TRY(sampler_to_driver(pTexDesc, texel, &sampler));
    if (pResViewDesc) memcpy(&view, pResViewDesc, VIEW_BYTES);
    return IN_CONTEXT(cuTexObjectCreate(pTexObject, &resource, &sampler, pResViewDesc ? &view : NULL));
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject) {
    return IN_CONTEXT(cuTexObjectDestroy(texObject));
}

cudaError_t cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *pResDesc, cudaTextureObject_t texObject) {
    CUDA_RESOURCE_DESC resource = {0};
    TRY(IN_CONTEXT(cuTexObjectGetResourceDesc(&resource, texObject)));
    return resource_from_driver(&resource, pResDesc);
}

cudaError_t cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *pTexDesc, cudaTextureObject_t texObject) {
    struct cudaResourceDesc resource = {0};
    struct cudaChannelFormatDesc texel;
    CUDA_TEXTURE_DESC from = {0};
    REQUIRE_VALID(pTexDesc);
    TRY(cudaGetTextureObjectResourceDesc(&resource, texObject));
    TRY(texel_channels(&resource, &texel));
    TRY(driver.cuTexObjectGetTextureDesc(&from, texObject));
    bool normalized = is_integer(texel) && texel.x < 32 && !(from.flags & CU_TRSF_READ_AS_INTEGER);
    *pTexDesc = (struct cudaTextureDesc){
        .filterMode = (enum cudaTextureFilterMode)from.filterMode,
        .readMode = normalized ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
        .sRGB = (from.flags & CU_TRSF_SRGB) != 0,
        .normalizedCoords = (from.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0,
        .maxAnisotropy = from.maxAnisotropy,
        .mipmapFilterMode = (enum cudaTextureFilterMode)from.mipmapFilterMode,
        .mipmapLevelBias = from.mipmapLevelBias,
        .minMipmapLevelClamp = from.minMipmapLevelClamp,
        .maxMipmapLevelClamp = from.maxMipmapLevelClamp,
        .disableTrilinearOptimization = (from.flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION) != 0,
        .seamlessCubemap = (from.flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0,
    };
    memcpy(pTexDesc->addressMode, from.addressMode, sizeof from.addressMode);
    memcpy(pTexDesc->borderColor, from.borderColor, sizeof from.borderColor);
    return cudaSuccess;
}

cudaError_t cudaGetTextureObjectResourceViewDesc(struct cudaResourceViewDesc *pResViewDesc,
                                                 cudaTextureObject_t texObject) {
    CUDA_RESOURCE_VIEW_DESC view;
    REQUIRE_VALID(pResViewDesc);
    TRY(IN_CONTEXT(cuTexObjectGetResourceViewDesc(&view, texObject)));
    memcpy(pResViewDesc, &view, VIEW_BYTES);
    return cudaSuccess;
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *pSurfObject, const struct cudaResourceDesc *pResDesc) {
    CUDA_RESOURCE_DESC resource;
    TRY(resource_to_driver(pResDesc, &resource));
    return IN_CONTEXT(cuSurfObjectCreate(pSurfObject, &resource));
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surfObject) {
    return IN_CONTEXT(cuSurfObjectDestroy(surfObject));
}

cudaError_t cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *pResDesc, cudaSurfaceObject_t surfObject) {
    CUDA_RESOURCE_DESC resource = {0};
    TRY(IN_CONTEXT(cuSurfObjectGetResourceDesc(&resource, surfObject)));
    return resource_from_driver(&resource, pResDesc);
}
