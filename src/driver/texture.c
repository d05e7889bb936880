/* Texture and surface objects. What a kernel does with one is in engine/texture. */
#include "driver/array.h"
#include "driver/context.h"
#include "driver/queue.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* NVIDIA's driver lets a linear texture be longer than the device attribute says, if its texels are small. */
enum { WIDEST_TEXEL_BYTES = 16, LINEAR_WIDTH_FACTOR = 4 };

typedef struct {
    void *registration; /* by which its context destroys it */
    uint64_t handle;
    bool is_surface;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
    CUDA_RESOURCE_VIEW_DESC view;
    UT_hash_handle hh;
} Object;

static Object *objects;

static void close_handle(void *handle) { texture_close((uint32_t)(uintptr_t)handle); }

/* Programs destroy an object without waiting for the kernels that use it. */
static void destroy(void *pointer) {
    Object *object = pointer;
    if (object->hh.tbl) HASH_DEL(objects, object);
    if (object->handle) queue_defer(close_handle, (void *)object->handle);
    handle_free_object(object);
}

static const HandleType object_type = {destroy};

static Object *new_object(Context *context, const CUDA_RESOURCE_DESC *resource, const Image *image,
                          const Sampler *sampler) {
    Object *object = handle_new_object(&object_type, sizeof *object, context);
    if (!object) return NULL;
    object->resource = *resource;
    object->handle = texture_open(image, sampler);
    if (object->handle) HASH_ADD(hh, objects, handle, sizeof object->handle, object);
    if (object->hh.tbl) return object;
    destroy(object);
    return NULL;
}

static Object *find_object(uint64_t handle, bool is_surface) {
    Object *object;
    HASH_FIND(hh, objects, &handle, sizeof handle, object);
    return object && object->is_surface == is_surface ? object : NULL;
}

/* NVIDIA's driver lets any handle be destroyed. */
static CUresult destroy_call(uint64_t handle, bool is_surface) {
    ENTER_CONTEXT(context);
    Object *object = find_object(handle, is_surface);
    if (object) destroy(object);
    return CUDA_SUCCESS;
}

#define ENTER_OBJECT(name, handle, is_surface)                                                                         \
    ENTER_CONTEXT(context);                                                                                            \
    const Object *name = find_object(handle, is_surface);                                                              \
    REQUIRE(name)

/* Resources in plain memory. As on hardware, whether that memory exists shows only when a kernel reads it. */

static size_t most_linear_texels(IrTexelFormat format) {
    return (size_t)GPU(MAXIMUM_TEXTURE1D_LINEAR_WIDTH) *
           MIN(WIDEST_TEXEL_BYTES / ir_texel_bytes(format), LINEAR_WIDTH_FACTOR);
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t *maxWidthInElements, CUarray_format format, unsigned numChannels,
                                            CUdevice dev) {
    ENTER();
    IrTexelFormat texel;
    TRY(device_check(dev));
    TRY(texel_format(format, numChannels, &texel));
    return ANSWER(maxWidthInElements, most_linear_texels(texel));
}

static CUresult start_in_memory(CUdeviceptr address, CUarray_format format, unsigned channels, Image *image) {
    *image = (Image){.address = address, .level_count = 1};
    TRY(texel_format(format, channels, &image->format));
    REQUIRE(image->format.kind <= IR_TEXEL_FLOAT && address && address % (unsigned)GPU(TEXTURE_ALIGNMENT) == 0);
    return CUDA_SUCCESS;
}

static CUresult linear_image(const CUDA_RESOURCE_DESC *resource, Image *image) {
    TRY(start_in_memory(resource->res.linear.devPtr, resource->res.linear.format, resource->res.linear.numChannels,
                        image));
    size_t width = resource->res.linear.sizeInBytes / ir_texel_bytes(image->format);
    REQUIRE(width <= most_linear_texels(image->format));
    image->dimensions = 1;
    image->is_buffer = true;
    image->levels[0] = (TextureLevel){.size = {(uint32_t)width, 1, 1}};
    return CUDA_SUCCESS;
}

static CUresult pitched_image(const CUDA_RESOURCE_DESC *resource, Image *image) {
    TRY(start_in_memory(resource->res.pitch2D.devPtr, resource->res.pitch2D.format, resource->res.pitch2D.numChannels,
                        image));
    size_t width = resource->res.pitch2D.width, height = resource->res.pitch2D.height;
    size_t pitch_bytes = resource->res.pitch2D.pitchInBytes, pitch = pitch_bytes / ir_texel_bytes(image->format);
    REQUIRE(width <= (size_t)GPU(MAXIMUM_TEXTURE2D_LINEAR_WIDTH) &&
            height <= (size_t)GPU(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT));
    REQUIRE(pitch_bytes <= (size_t)GPU(MAXIMUM_TEXTURE2D_LINEAR_PITCH) &&
            pitch_bytes % (size_t)GPU(TEXTURE_PITCH_ALIGNMENT) == 0);
    if (pitch * height > TEXTURE_MOST_TEXELS) return driver_lacks("a pitched texture of over 2^32 texels");
    image->dimensions = 2;
    image->levels[0] = (TextureLevel){.pitch = (uint32_t)pitch, .size = {(uint32_t)width, (uint32_t)height, 1}};
    return CUDA_SUCCESS;
}

/* Views of arrays. */

/* They come in threes, for 1, 2 and 4 channels. */
static CUresult view_format(CUresourceViewFormat name, IrTexelFormat *format) {
    static const CUarray_format formats[] = {
        CU_AD_FORMAT_UNSIGNED_INT8,  CU_AD_FORMAT_SIGNED_INT8,  CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_SIGNED_INT16,
        CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT32, CU_AD_FORMAT_HALF,           CU_AD_FORMAT_FLOAT};
    if (name >= CU_RES_VIEW_FORMAT_UNSIGNED_BC1 && name <= CU_RES_VIEW_FORMAT_UNSIGNED_BC7)
        return driver_lacks("a block-compressed view of an array");
    unsigned number = name - CU_RES_VIEW_FORMAT_UINT_1X8;
    REQUIRE(number / 3 < COUNT_OF(formats));
    return texel_format(formats[number / 3], 1U << number % 3, format);
}

static CUresult apply_view(const CUDA_RESOURCE_VIEW_DESC *view, const CUDA_ARRAY3D_DESCRIPTOR *shape, bool mipmapped,
                           Image *image) {
    unsigned texel_bytes = ir_texel_bytes(image->format), faces = image->is_cube ? CUBE_FACES : 1;
    unsigned layers = image->is_layered ? (unsigned)shape->Depth / faces : 1;
    TRY(view_format(view->format, &image->format));
    REQUIRE(ir_texel_bytes(image->format) == texel_bytes);
    REQUIRE(view->width == shape->Width && view->height == shape->Height && view->depth == shape->Depth);
    REQUIRE((mipmapped || !view->lastMipmapLevel) && (image->is_layered || !view->lastLayer));

    unsigned last_level = MIN(view->lastMipmapLevel, image->level_count - 1U),
             last_layer = MIN(view->lastLayer, layers - 1);
    REQUIRE(view->firstMipmapLevel <= last_level && view->firstLayer <= last_layer);
    image->level_count = (uint8_t)(last_level - view->firstMipmapLevel + 1);
    for (unsigned i = 0; i < image->level_count; i++) {
        TextureLevel *level = &image->levels[i];
        *level = image->levels[view->firstMipmapLevel + i];
        if (!image->is_layered) continue;
        level->first += view->firstLayer * faces * level->size[1] * level->pitch;
        level->size[2] = (last_layer - view->firstLayer + 1) * faces;
    }
    return CUDA_SUCCESS;
}

static CUresult find_image(const CUDA_RESOURCE_DESC *resource, const CUDA_RESOURCE_VIEW_DESC *view, Image *image) {
    REQUIRE(resource && !resource->flags && (unsigned)resource->resType <= CU_RESOURCE_TYPE_PITCH2D);
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) return linear_image(resource, image);
    if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) return pitched_image(resource, image);
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(array_image(resource, image, &shape));
    return view ? apply_view(view, &shape, resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, image) : CUDA_SUCCESS;
}

/* Textures. */

/* An address mode is checked only for a dimension that the image has. */
static CUresult check_sampler(CUDA_TEXTURE_DESC *desc, const Image *image) {
    unsigned known = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
                     CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | (image->is_cube ? CU_TRSF_SEAMLESS_CUBEMAP : 0);
    REQUIRE(!(desc->flags & ~known));
    REQUIRE((unsigned)desc->filterMode <= CU_TR_FILTER_MODE_LINEAR &&
            (unsigned)desc->mipmapFilterMode <= CU_TR_FILTER_MODE_LINEAR);
    for (unsigned d = 0; d < 3; d++) {
        if ((unsigned)desc->addressMode[d] <= CU_TR_ADDRESS_MODE_BORDER) continue;
        REQUIRE(d >= image->dimensions || image->is_buffer);
        desc->addressMode[d] = CU_TR_ADDRESS_MODE_CLAMP;
    }
    return CUDA_SUCCESS;
}

static IrTexelKind kind_as_read(IrTexelFormat format, unsigned flags) {
    if (format.kind == IR_TEXEL_FLOAT || format.channel_bytes == 4) return format.kind;
    if (format.kind < IR_TEXEL_FLOAT && flags & CU_TRSF_READ_AS_INTEGER) return format.kind;
    if (format.kind == IR_TEXEL_SIGNED || format.kind == IR_TEXEL_SNORM) return IR_TEXEL_SNORM;
    return flags & CU_TRSF_SRGB && format.channel_bytes == 1 ? IR_TEXEL_SRGB : IR_TEXEL_UNORM;
}

/* Cubes and mipmaps always have normalised coordinates, but a mipmap repeats only if it asks for them. */
static Sampler sampler_from(const CUDA_TEXTURE_DESC *desc, bool is_cube, bool is_mipmapped) {
    bool may_repeat = desc->flags & CU_TRSF_NORMALIZED_COORDINATES || is_cube;
    Sampler sampler = {
        .normalised = may_repeat || is_mipmapped,
        .linear = desc->filterMode == CU_TR_FILTER_MODE_LINEAR,
        .linear_between_levels = desc->mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR,
        .seamless = desc->flags & CU_TRSF_SEAMLESS_CUBEMAP,
        .level_bias = desc->mipmapLevelBias,
        .least_level = desc->minMipmapLevelClamp,
        .most_level = desc->maxMipmapLevelClamp,
        .anisotropy = desc->maxAnisotropy,
    };
    for (unsigned d = 0; d < 3; d++) {
        IrEdge edge = (IrEdge)desc->addressMode[d];
        sampler.edges[d] = !sampler.seamless && (may_repeat || edge == IR_EDGE_BORDER) ? edge : IR_EDGE_CLAMP;
    }
    memcpy(sampler.border, desc->borderColor, sizeof sampler.border);
    return sampler;
}

CUresult cuTexObjectCreate(CUtexObject *pTexObject, const CUDA_RESOURCE_DESC *pResDesc,
                           const CUDA_TEXTURE_DESC *pTexDesc, const CUDA_RESOURCE_VIEW_DESC *pResViewDesc) {
    ENTER_CONTEXT(context);
    REQUIRE(pTexObject && pTexDesc);
    Image image;
    CUDA_TEXTURE_DESC desc = *pTexDesc;
    TRY(find_image(pResDesc, pResViewDesc, &image));
    TRY(check_sampler(&desc, &image));
    image.format.kind = kind_as_read(image.format, desc.flags);
    Sampler sampler = sampler_from(&desc, image.is_cube, pResDesc->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY);
    Object *object = new_object(context, pResDesc, &image, &sampler);
    REQUIRE_OR(object, OUT_OF_MEMORY);
    object->sampler = desc;
    if (pResViewDesc && pResDesc->resType < CU_RESOURCE_TYPE_LINEAR) object->view = *pResViewDesc;
    return ANSWER(pTexObject, object->handle);
}

CUresult cuTexObjectDestroy(CUtexObject texObject) { return destroy_call(texObject, false); }

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *pResDesc, CUtexObject texObject) {
    ENTER_OBJECT(object, texObject, false);
    return ANSWER(pResDesc, object->resource);
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *pTexDesc, CUtexObject texObject) {
    ENTER_OBJECT(object, texObject, false);
    return ANSWER(pTexDesc, object->sampler);
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *pResViewDesc, CUtexObject texObject) {
    ENTER_OBJECT(object, texObject, false);
    return ANSWER(pResViewDesc, object->view);
}

/* Surfaces. */

CUresult cuSurfObjectCreate(CUsurfObject *pSurfObject, const CUDA_RESOURCE_DESC *pResDesc) {
    ENTER_CONTEXT(context);
    REQUIRE(pSurfObject && pResDesc && pResDesc->resType == CU_RESOURCE_TYPE_ARRAY);
    Image image;
    TRY(find_image(pResDesc, NULL, &image));
    Object *object = new_object(context, pResDesc, &image, &(Sampler){0});
    REQUIRE_OR(object, OUT_OF_MEMORY);
    object->is_surface = true;
    return ANSWER(pSurfObject, object->handle);
}

CUresult cuSurfObjectDestroy(CUsurfObject surfObject) { return destroy_call(surfObject, true); }

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *pResDesc, CUsurfObject surfObject) {
    ENTER_OBJECT(object, surfObject, true);
    return ANSWER(pResDesc, object->resource);
}
