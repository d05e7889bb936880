/* Makes a mipmapped CUDA texture object of each of the scene's textures. */
#include "renderer.h"

#include <stdlib.h>

static int2 half_size(int2 size) { return (int2){size.x > 1 ? size.x / 2 : 1, size.y > 1 ? size.y / 2 : 1}; }

static unsigned level_count(int2 size) { return 32 - __builtin_clz((unsigned)(size.x | size.y)); }

static void copy_level(Renderer *renderer, CUmipmappedArray levels, unsigned level, CUdeviceptr texels, int2 size) {
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = texels,
                          .srcPitch = size.x * sizeof(uint32_t),
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .WidthInBytes = size.x * sizeof(uint32_t),
                          .Height = size.y};
    TRY(renderer, cuMipmappedArrayGetLevel(&copy.dstArray, levels, level));
    TRY(renderer, cuMemcpy2DUnaligned(&copy));
}

static void fill_levels(Renderer *renderer, CUmipmappedArray levels, const RenderTexture *from, int2 size) {
    /* Each level follows the last, and is at most half its size. */
    CUdeviceptr texels = (CUdeviceptr)reserve(renderer, BUFFER_MIPMAP, 2 * (size_t)size.x * size.y, sizeof(uint32_t));
    TRY(renderer, cuMemcpyHtoD(texels, from->rgba, size.x * sizeof(uint32_t) * size.y));
    copy_level(renderer, levels, 0, texels, size);
    for (unsigned level = 1, count = level_count(size); level < count; level++) {
        CUdeviceptr shrunk = texels + size.x * sizeof(uint32_t) * size.y;
        int2 half = half_size(size);
        Grid grid = {divide_up(half.x, GROUP), half.y, GROUP, 1};
        LAUNCH(renderer, shrink_texture, grid, &texels, &size, &shrunk, &half, &from->is_srgb);
        copy_level(renderer, levels, level, shrunk, half);
        texels = shrunk;
        size = half;
    }
}

static CUaddress_mode address_mode(RenderWrap wrap) {
    return wrap == RENDER_CLAMP    ? CU_TR_ADDRESS_MODE_CLAMP
           : wrap == RENDER_MIRROR ? CU_TR_ADDRESS_MODE_MIRROR
                                   : CU_TR_ADDRESS_MODE_WRAP;
}

static void upload_texture(Renderer *renderer, const RenderTexture *from, DeviceTexture *to) {
    if (from->width < 1 || from->height < 1 || from->width > RENDER_MOST_PIXELS || from->height > RENDER_MOST_PIXELS)
        fail(renderer, "a texture has 1 to %d texels a side, not %ux%u", RENDER_MOST_PIXELS, from->width, from->height);
    if (has_failed(renderer)) return;
    int2 size = {(int)from->width, (int)from->height};
    CUDA_ARRAY3D_DESCRIPTOR shape = {
        .Width = from->width, .Height = from->height, .Format = CU_AD_FORMAT_UNSIGNED_INT8, .NumChannels = 4};
    TRY(renderer, cuMipmappedArrayCreate(&to->levels, &shape, level_count(size)));
    fill_levels(renderer, to->levels, from, size);

    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, .res.mipmap = {to->levels}};
    CUDA_TEXTURE_DESC sampler = {.addressMode = {address_mode(from->wrap[0]), address_mode(from->wrap[1])},
                                 .filterMode = from->is_blocky ? CU_TR_FILTER_MODE_POINT : CU_TR_FILTER_MODE_LINEAR,
                                 .flags = CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION |
                                          (from->is_srgb ? CU_TRSF_SRGB : 0),
                                 .mipmapFilterMode = CU_TR_FILTER_MODE_LINEAR,
                                 .maxMipmapLevelClamp = (float)level_count(size) - 1};
    TRY(renderer, cuTexObjectCreate(&to->texture.handle, &resource, &sampler, NULL));
    to->texture.size = (float2){(float)size.x, (float)size.y};
}

void upload_textures(Renderer *renderer, const RenderScene *scene) {
    release_textures(renderer);
    renderer->textures = allocate(renderer, scene->texture_count, sizeof *renderer->textures);
    renderer->texture_count = renderer->textures ? scene->texture_count : 0;
    for (unsigned i = 0; i < renderer->texture_count; i++)
        upload_texture(renderer, &scene->textures[i], &renderer->textures[i]);
}

void release_textures(Renderer *renderer) {
    if (renderer->texture_count) cuCtxSynchronize();
    for (unsigned i = 0; i < renderer->texture_count; i++) {
        const DeviceTexture *texture = &renderer->textures[i];
        if (texture->texture.handle) cuTexObjectDestroy(texture->texture.handle);
        if (texture->levels) cuMipmappedArrayDestroy(texture->levels);
    }
    free(renderer->textures);
    renderer->textures = NULL;
    renderer->texture_count = 0;
}
