/* Arrays and mipmapped arrays. Their texels lie row after row in device memory, one level after another. */
#include "driver/array.h"

#include "driver/allocation.h"
#include "driver/capture.h"
#include "driver/checking.h"

enum { ROW_ALIGNMENT = 64, CACHE_ALIAS_BYTES = 2048 };

typedef struct Pyramid Pyramid;

typedef struct {
    CUarray handle;
    Context *context;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    Image image;
    const Pyramid *pyramid; /* that it is a level of, and which owns its memory */
} Array;

struct Pyramid {
    CUmipmappedArray handle;
    Context *context;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    Image image;
    CUarray levels[TEXTURE_MOST_LEVELS];
};

/* A context frees its memory itself. */
static const HandleType array_type = {handle_free_object}, pyramid_type = {handle_free_object};

CUresult texel_format(CUarray_format format, unsigned channels, IrTexelFormat *found) {
    static const struct {
        CUarray_format name;
        IrTexelFormat format; /* no channels for any number */
    } formats[] = {
        {CU_AD_FORMAT_UNSIGNED_INT8, {IR_TEXEL_UNSIGNED, 1, 0}},
        {CU_AD_FORMAT_UNSIGNED_INT16, {IR_TEXEL_UNSIGNED, 2, 0}},
        {CU_AD_FORMAT_UNSIGNED_INT32, {IR_TEXEL_UNSIGNED, 4, 0}},
        {CU_AD_FORMAT_SIGNED_INT8, {IR_TEXEL_SIGNED, 1, 0}},
        {CU_AD_FORMAT_SIGNED_INT16, {IR_TEXEL_SIGNED, 2, 0}},
        {CU_AD_FORMAT_SIGNED_INT32, {IR_TEXEL_SIGNED, 4, 0}},
        {CU_AD_FORMAT_HALF, {IR_TEXEL_FLOAT, 2, 0}},
        {CU_AD_FORMAT_FLOAT, {IR_TEXEL_FLOAT, 4, 0}},
#define NORMALISED(kind, bits, count)                                                                                  \
    {                                                                                                                  \
        CU_AD_FORMAT_##kind##_INT##bits##X##count, { IR_TEXEL_##kind, (bits) / 8, count }                              \
    }
#define EACH_COUNT(kind, bits) NORMALISED(kind, bits, 1), NORMALISED(kind, bits, 2), NORMALISED(kind, bits, 4)
        EACH_COUNT(UNORM, 8),
        EACH_COUNT(UNORM, 16),
        EACH_COUNT(SNORM, 8),
        EACH_COUNT(SNORM, 16),
    };
    if (format == CU_AD_FORMAT_UNORM_INT_101010_2 ||
        (format >= CU_AD_FORMAT_BC1_UNORM && format <= CU_AD_FORMAT_YUV444_16bit_SemiPlanar))
        return driver_lacks("a planar, packed or block-compressed array format");
    REQUIRE(channels == 1 || channels == 2 || channels == 4);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i].name != format) continue;
        REQUIRE(!formats[i].format.channels || formats[i].format.channels == channels);
        return ANSWER(found,
                      (IrTexelFormat){formats[i].format.kind, formats[i].format.channel_bytes, (uint8_t)channels});
    }
    return CUDA_ERROR_INVALID_VALUE;
}

/* Shapes. */

static bool is_within(const CUDA_ARRAY3D_DESCRIPTOR *shape, int width, int height, int depth) {
    return shape->Width <= (size_t)width && shape->Height <= (size_t)height && shape->Depth <= (size_t)depth;
}

#define LIMIT(name) (shape->Flags & CUDA_ARRAY3D_SURFACE_LDST ? GPU(MAXIMUM_SURFACE##name) : GPU(MAXIMUM_TEXTURE##name))

static bool is_valid_cube(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    bool layered = shape->Flags & CUDA_ARRAY3D_LAYERED;
    int width = layered ? LIMIT(CUBEMAP_LAYERED_WIDTH) : LIMIT(CUBEMAP_WIDTH);
    return shape->Width == shape->Height && shape->Depth && shape->Depth % CUBE_FACES == 0 &&
           is_within(shape, width, width, layered ? LIMIT(CUBEMAP_LAYERED_LAYERS) : CUBE_FACES);
}

static bool is_valid_stack(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    if (!shape->Height) return shape->Depth && is_within(shape, LIMIT(1D_LAYERED_WIDTH), 0, LIMIT(1D_LAYERED_LAYERS));
    return shape->Depth &&
           is_within(shape, LIMIT(2D_LAYERED_WIDTH), LIMIT(2D_LAYERED_HEIGHT), LIMIT(2D_LAYERED_LAYERS));
}

static bool is_valid_volume(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
    if (is_within(shape, LIMIT(3D_WIDTH), LIMIT(3D_HEIGHT), LIMIT(3D_DEPTH))) return true;
    return !(shape->Flags & CUDA_ARRAY3D_SURFACE_LDST) &&
           is_within(shape, GPU(MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE), GPU(MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE),
                     GPU(MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE));
}

static bool is_valid_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape, bool mipmapped) {
    if (shape->Flags & CUDA_ARRAY3D_TEXTURE_GATHER &&
        !(shape->Height &&
          is_within(shape, GPU(MAXIMUM_TEXTURE2D_GATHER_WIDTH), GPU(MAXIMUM_TEXTURE2D_GATHER_HEIGHT), 0)))
        return false;
    if (shape->Flags & CUDA_ARRAY3D_CUBEMAP) return is_valid_cube(shape);
    if (shape->Flags & CUDA_ARRAY3D_LAYERED) return is_valid_stack(shape);
    if (shape->Depth) return shape->Height && is_valid_volume(shape);
    if (!shape->Height)
        return is_within(shape, mipmapped ? GPU(MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH) : LIMIT(1D_WIDTH), 0, 0);
    if (!mipmapped) return is_within(shape, LIMIT(2D_WIDTH), LIMIT(2D_HEIGHT), 0);
    return is_within(shape, GPU(MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH), GPU(MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT), 0);
}

static CUresult check_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape, bool mipmapped) {
    unsigned known =
        CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP | CUDA_ARRAY3D_TEXTURE_GATHER;
    REQUIRE(shape);
    if (shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING | CUDA_ARRAY3D_DEPTH_TEXTURE |
                        CUDA_ARRAY3D_VIDEO_ENCODE_DECODE))
        return driver_lacks("a sparse, deferred, depth or video array");
    REQUIRE(!(shape->Flags & ~known) && shape->Width && is_valid_shape(shape, mipmapped));
    return CUDA_SUCCESS;
}

/* Rows a large power of two apart would compete for one set of the host's cache. */
static uint64_t row_pitch(uint64_t row_bytes) {
    uint64_t pitch = round_up(row_bytes, ROW_ALIGNMENT);
    return pitch % CACHE_ALIAS_BYTES ? pitch : pitch + ROW_ALIGNMENT;
}

/* Returns the number of texels, padding included. */
static uint64_t lay_out(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned level_count, Image *image) {
    size_t size[3] = {shape->Width, shape->Height, shape->Depth}, longest = 0;
    image->is_layered = shape->Flags & CUDA_ARRAY3D_LAYERED;
    image->is_cube = shape->Flags & CUDA_ARRAY3D_CUBEMAP;
    image->dimensions = !shape->Height ? 1 : !shape->Depth || image->is_layered || image->is_cube ? 2 : 3;
    for (unsigned d = 0; d < image->dimensions; d++) longest = MAX(longest, size[d]);
    image->level_count = (uint8_t)MIN(MAX(level_count, 1), MIN(bit_length(longest), TEXTURE_MOST_LEVELS));

    uint64_t texels = 0, texel_bytes = ir_texel_bytes(image->format);
    for (unsigned i = 0; i < image->level_count; i++) {
        TextureLevel *level = &image->levels[i];
        for (unsigned d = 0; d < 3; d++) level->size[d] = (uint32_t)MAX(size[d] >> (d < image->dimensions ? i : 0), 1);
        level->first = (uint32_t)texels;
        level->pitch = (uint32_t)(row_pitch(level->size[0] * texel_bytes) / texel_bytes);
        texels += (uint64_t)level->pitch * level->size[1] * level->size[2];
    }
    return texels;
}

static CUresult allocate_image(Context *context, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned level_count,
                               Image *image) {
    TRY(texel_format(shape->Format, shape->NumChannels, &image->format));
    TRY(capture_check_unsafe());
    uint64_t texels = lay_out(shape, level_count, image), bytes = texels * ir_texel_bytes(image->format);
    if (texels > TEXTURE_MOST_TEXELS && bytes <= memory_capacity()) return driver_lacks("an array of over 2^32 texels");
    image->address = allocation_take(MEMORY_DEVICE, bytes, (MemoryTag){.owner = context, .use = USE_INTERNAL});
    REQUIRE_OR(image->address, OUT_OF_MEMORY);
    if (checking) check_adopt_array(image->address, context);
    return CUDA_SUCCESS;
}

/* Arrays. */

static CUarray new_array(Array contents) {
    Array *array = handle_new_object(&array_type, sizeof *array, contents.context);
    if (!array) return NULL;
    contents.handle = array->handle;
    *array = contents;
    return array->handle;
}

CUresult cuArray3DCreate_v2(CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray) {
    ENTER_CONTEXT(context);
    REQUIRE(pHandle);
    TRY(check_shape(pAllocateArray, false));
    Array array = {.context = context, .shape = *pAllocateArray};
    TRY(allocate_image(context, pAllocateArray, 1, &array.image));
    if ((*pHandle = new_array(array))) return CUDA_SUCCESS;
    memory_free(array.image.address);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuArrayCreate_v2(CUarray *pHandle, const CUDA_ARRAY_DESCRIPTOR *pAllocateArray) {
    REQUIRE(pAllocateArray);
    return cuArray3DCreate_v2(pHandle, &(CUDA_ARRAY3D_DESCRIPTOR){.Width = pAllocateArray->Width,
                                                                  .Height = pAllocateArray->Height,
                                                                  .Format = pAllocateArray->Format,
                                                                  .NumChannels = pAllocateArray->NumChannels});
}

CUresult cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *pArrayDescriptor, CUarray hArray) {
    ENTER();
    FIND(Array, array, array_type, hArray);
    return ANSWER(pArrayDescriptor, array->shape);
}

CUresult cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *pArrayDescriptor, CUarray hArray) {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    TRY(cuArray3DGetDescriptor_v2(&shape, hArray));
    return ANSWER(pArrayDescriptor,
                  (CUDA_ARRAY_DESCRIPTOR){shape.Width, shape.Height, shape.Format, shape.NumChannels});
}

/* Freeing waits for the device. Other threads may use the driver meanwhile, so the caller finds its object again. */
static CUresult wait_to_free(Context *context) {
    TRY(capture_check_unsafe());
    return context_wait_for_users(context);
}

CUresult cuArrayDestroy(CUarray hArray) {
    ENTER();
    FIND(Array, before, array_type, hArray);
    if (before->pyramid) return CUDA_SUCCESS;
    TRY(wait_to_free(before->context));
    FIND(Array, array, array_type, hArray);
    memory_free(array->image.address);
    handle_free_object(array);
    return CUDA_SUCCESS;
}

CUresult array_storage(CUarray handle, Pitched *storage, Extent *extent) {
    FIND_OR(Array, array, array_type, handle, INVALID_VALUE);
    const TextureLevel *level = array->image.levels;
    size_t texel_bytes = ir_texel_bytes(array->image.format), pitch = level->pitch * texel_bytes;
    if (array->context != context_peek()) array->context->lends = true;
    *storage = (Pitched){memory_translate(array->image.address), pitch, pitch * level->size[1]};
    return ANSWER(extent, (Extent){level->size[0] * texel_bytes, level->size[1], level->size[2]});
}

/* Mipmapped arrays. */

static CUarray new_level(const Pyramid *pyramid, unsigned number) {
    TextureLevel level = pyramid->image.levels[number];
    Array array = {.context = pyramid->context, .shape = pyramid->shape, .image = pyramid->image, .pyramid = pyramid};
    array.shape.Width = level.size[0];
    if (array.shape.Height) array.shape.Height = level.size[1];
    if (array.shape.Depth) array.shape.Depth = level.size[2];
    array.image.address += (uint64_t)level.first * ir_texel_bytes(array.image.format);
    level.first = 0;
    array.image.levels[0] = level;
    array.image.level_count = 1;
    return new_array(array);
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pMipmappedArrayDesc,
                                unsigned numMipmapLevels) {
    ENTER_CONTEXT(context);
    REQUIRE(pHandle);
    TRY(check_shape(pMipmappedArrayDesc, true));
    Pyramid *pyramid = handle_new_object(&pyramid_type, sizeof *pyramid, context);
    REQUIRE_OR(pyramid, OUT_OF_MEMORY);
    pyramid->context = context;
    pyramid->shape = *pMipmappedArrayDesc;
    CUresult result = allocate_image(context, &pyramid->shape, numMipmapLevels, &pyramid->image);
    if (!result) return ANSWER(pHandle, pyramid->handle);
    handle_free_object(pyramid);
    return result;
}

CUresult cuMipmappedArrayGetLevel(CUarray *pLevelArray, CUmipmappedArray hMipmappedArray, unsigned level) {
    ENTER();
    FIND(Pyramid, pyramid, pyramid_type, hMipmappedArray);
    REQUIRE(level < pyramid->image.level_count);
    if (!pyramid->levels[level]) pyramid->levels[level] = new_level(pyramid, level);
    REQUIRE_OR(pyramid->levels[level], OUT_OF_MEMORY);
    return ANSWER(pLevelArray, pyramid->levels[level]);
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray hMipmappedArray) {
    ENTER();
    FIND(Pyramid, before, pyramid_type, hMipmappedArray);
    TRY(wait_to_free(before->context));
    FIND(Pyramid, pyramid, pyramid_type, hMipmappedArray);
    for (unsigned i = 0; i < pyramid->image.level_count; i++)
        if (pyramid->levels[i]) handle_free_object(handle_find(&array_type, pyramid->levels[i]));
    memory_free(pyramid->image.address);
    handle_free_object(pyramid);
    return CUDA_SUCCESS;
}

CUresult array_image(const CUDA_RESOURCE_DESC *resource, Image *image, CUDA_ARRAY3D_DESCRIPTOR *shape) {
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        FIND_OR(Array, array, array_type, resource->res.array.hArray, INVALID_VALUE);
        *shape = array->shape;
        return ANSWER(image, array->image);
    }
    FIND_OR(Pyramid, pyramid, pyramid_type, resource->res.mipmap.hMipmappedArray, INVALID_VALUE);
    *shape = pyramid->shape;
    return ANSWER(image, pyramid->image);
}
