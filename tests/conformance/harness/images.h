// Arrays with known contents, and a kernel for each form of texture fetch.
#pragma once

#include "cases.h"

#include <algorithm>
#include <vector>

struct Image {
    cudaChannelFormatKind kind;
    int bits, channels;
    cudaExtent extent;
    unsigned flags, levels; // no levels for a plain array

    cudaChannelFormatDesc format() const {
        return {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? bits : 0, kind};
    }
    size_t texel_bytes() const { return bits / 8 * channels; }
    cudaExtent extent_at(unsigned level) const {
        auto shrunk = [](size_t size, unsigned by) { return std::max<size_t>(size >> by, 1); };
        bool has_layers = flags & (cudaArrayLayered | cudaArrayCubemap);
        return {shrunk(extent.width, level), shrunk(extent.height, level),
                shrunk(extent.depth, has_layers ? 0 : level)};
    }
    size_t bytes_at(unsigned level) const {
        cudaExtent size = extent_at(level);
        return size.width * size.height * size.depth * texel_bytes();
    }
    size_t bytes() const {
        size_t total = bytes_at(0);
        for (unsigned level = 1; level < levels; level++) total += bytes_at(level);
        return total;
    }
};

constexpr cudaChannelFormatKind SIGNED = cudaChannelFormatKindSigned, UNSIGNED = cudaChannelFormatKindUnsigned,
                                FLOAT = cudaChannelFormatKindFloat;

inline void copy_level(const Image &image, unsigned level, cudaArray_t array, void *texels, cudaMemcpyKind kind) {
    cudaMemcpy3DParms copy = {};
    copy.extent = image.extent_at(level);
    copy.kind = kind;
    (kind == cudaMemcpyHostToDevice ? copy.dstArray : copy.srcArray) = array;
    (kind == cudaMemcpyHostToDevice ? copy.srcPtr : copy.dstPtr) =
        make_cudaPitchedPtr(texels, copy.extent.width * image.texel_bytes(), copy.extent.width, copy.extent.height);
    MUST(cudaMemcpy3D(&copy));
}

// `texels` holds each level in turn, with no gaps.
inline cudaResourceDesc new_array(const Image &image, const void *texels) {
    cudaChannelFormatDesc format = image.format();
    cudaResourceDesc resource = {image.levels ? cudaResourceTypeMipmappedArray : cudaResourceTypeArray};
    if (image.levels)
        MUST(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, image.extent, image.levels, image.flags));
    else
        MUST(cudaMalloc3DArray(&resource.res.array.array, &format, image.extent, image.flags));
    for (unsigned level = 0; level < std::max(image.levels, 1u); level++) {
        cudaArray_t array = resource.res.array.array;
        if (image.levels) MUST(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
        copy_level(image, level, array, (void *)texels, cudaMemcpyHostToDevice);
        texels = (const char *)texels + image.bytes_at(level);
    }
    return resource;
}

// A linear resource, or a pitched one if the image has a height.
inline cudaResourceDesc new_memory(const Image &image, const void *texels) {
    size_t row = image.extent.width * image.texel_bytes(), rows = image.extent_at(0).height, pitch = row / 32 * 32 + 64;
    char *memory = device_array<char>(pitch * rows);
    MUST(cudaMemcpy2D(memory, pitch, texels, row, row, rows, cudaMemcpyHostToDevice));
    cudaResourceDesc resource = {image.extent.height ? cudaResourceTypePitch2D : cudaResourceTypeLinear};
    if (image.extent.height)
        resource.res.pitch2D = {memory, image.format(), image.extent.width, rows, pitch};
    else
        resource.res.linear = {memory, image.format(), row};
    return resource;
}

// Everything that a fetch may be given. Integer coordinates are the bits of `at`.
struct Query {
    float at[3];
    unsigned layer;
    float lod, along_x[3], along_y[3];
    int offset[3];
};

#define AT_1D "[%4, {%5}]"
#define AT_2D "[%4, {%5, %6}]"
#define AT_3D "[%4, {%5, %6, %7, %7}]"
#define AT_A1D "[%4, {%8, %5}]"
#define AT_A2D "[%4, {%8, %5, %6, %6}]"
#define AT_ACUBE "[%4, {%8, %5, %6, %7}]"
#define LOD ", %9"
#define SLOPES_1 ", {%10}, {%13}"
#define SLOPES_2 ", {%10, %11}, {%13, %14}"
#define SLOPES_3 ", {%10, %11, %12, %12}, {%13, %14, %15, %15}"
#define FOUR " {%0, %1, %2, %3}, "

#define FETCH_FORMS(FORM)                                                                                              \
    FORM(tex_1d, "tex.1d.v4.f32.f32" FOUR AT_1D)                                                                       \
    FORM(tex_2d, "tex.2d.v4.f32.f32" FOUR AT_2D)                                                                       \
    FORM(tex_3d, "tex.3d.v4.f32.f32" FOUR AT_3D)                                                                       \
    FORM(tex_a1d, "tex.a1d.v4.f32.f32" FOUR AT_A1D)                                                                    \
    FORM(tex_a2d, "tex.base.a2d.v4.f32.f32" FOUR AT_A2D)                                                               \
    FORM(tex_cube, "tex.cube.v4.f32.f32" FOUR AT_3D)                                                                   \
    FORM(tex_acube, "tex.acube.v4.f32.f32" FOUR AT_ACUBE)                                                              \
    FORM(index_1d, "tex.1d.v4.u32.s32" FOUR AT_1D)                                                                     \
    FORM(index_2d, "tex.2d.v4.s32.s32" FOUR AT_2D)                                                                     \
    FORM(index_3d, "tex.3d.v4.f32.s32" FOUR AT_3D)                                                                     \
    FORM(index_a2d, "tex.a2d.v4.u32.s32" FOUR AT_A2D)                                                                  \
    FORM(index_level_2d, "tex.level.2d.v4.u32.s32" FOUR AT_2D LOD)                                                     \
    FORM(level_1d, "tex.level.1d.v4.f32.f32" FOUR AT_1D LOD)                                                           \
    FORM(level_2d, "tex.level.2d.v4.f32.f32" FOUR AT_2D LOD)                                                           \
    FORM(level_3d, "tex.level.3d.v4.f32.f32" FOUR AT_3D LOD)                                                           \
    FORM(level_a2d, "tex.level.a2d.v4.f32.f32" FOUR AT_A2D LOD)                                                        \
    FORM(level_cube, "tex.level.cube.v4.f32.f32" FOUR AT_3D LOD)                                                       \
    FORM(grad_1d, "tex.grad.1d.v4.f32.f32" FOUR AT_1D SLOPES_1)                                                        \
    FORM(grad_2d, "tex.grad.2d.v4.f32.f32" FOUR AT_2D SLOPES_2)                                                        \
    FORM(grad_3d, "tex.grad.3d.v4.f32.f32" FOUR AT_3D SLOPES_3)                                                        \
    FORM(grad_a2d, "tex.grad.a2d.v4.f32.f32" FOUR AT_A2D SLOPES_2)                                                     \
    FORM(offset_1d, "tex.1d.v4.f32.f32" FOUR AT_1D ", {%16}")                                                          \
    FORM(offset_2d, "tex.2d.v4.f32.f32" FOUR AT_2D ", {%16, %17}")                                                     \
    FORM(offset_3d, "tex.level.3d.v4.f32.f32" FOUR AT_3D LOD ", {%16, %17, %18, %18}")                                 \
    FORM(gather_r, "tld4.r.2d.v4.f32.f32" FOUR AT_2D)                                                                  \
    FORM(gather_g, "tld4.g.2d.v4.u32.f32" FOUR AT_2D)                                                                  \
    FORM(gather_b, "tld4.b.a2d.v4.f32.f32" FOUR AT_A2D)                                                                \
    FORM(gather_a, "tld4.a.2d.v4.f32.f32" FOUR AT_2D ", {%16, %17}")                                                   \
    FORM(gather_cube, "tld4.r.cube.v4.f32.f32" FOUR AT_3D)                                                             \
    FORM(half_pairs, "tex.2d.v2.f16x2.f32 {%0, %1}, " AT_2D)                                                           \
    FORM(halves, "{.reg .f16 h<4>; tex.2d.v4.f16.f32 {h0, h1, h2, h3}, " AT_2D                                         \
                 "; mov.b32 %0, {h0, h1}; mov.b32 %1, {h2, h3};} mov.b32 %2, 0")                                       \
    FORM(resident,                                                                                                     \
         "{.reg .pred p; tex.2d.v4.f32.f32 {%0, %1, %2, %3}|p, " AT_2D "; selp.b32 %3, 1, 0, p;} mov.b32 %2, 0")

using Fetch = void (*)(cudaTextureObject_t texture, const Query *queries, uint4 *results, int count);

#define FETCH_KERNEL(name, text)                                                                                       \
    static __global__ void name(cudaTextureObject_t texture, const Query *queries, uint4 *results, int count) {        \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                                                                 \
        if (i >= count) return;                                                                                        \
        const unsigned *q = (const unsigned *)&queries[i];                                                             \
        uint4 r = {};                                                                                                  \
        asm(text ";"                                                                                                   \
            : "+r"(r.x), "+r"(r.y), "+r"(r.z), "+r"(r.w)                                                               \
            : "l"(texture), "r"(q[0]), "r"(q[1]), "r"(q[2]), "r"(q[3]), "r"(q[4]), "r"(q[5]), "r"(q[6]), "r"(q[7]),    \
              "r"(q[8]), "r"(q[9]), "r"(q[10]), "r"(q[11]), "r"(q[12]), "r"(q[13]));                                   \
        results[i] = r;                                                                                                \
    }

inline cudaError_t run_fetch(Fetch form, cudaTextureObject_t texture, const Query *queries, uint4 *results, int count) {
    static Query *inputs;
    static uint4 *outputs;
    static int room;
    if (count > room) {
        inputs = device_array<Query>(room = count);
        outputs = device_array<uint4>(count);
    }
    MUST(cudaMemcpy(inputs, queries, count * sizeof *queries, cudaMemcpyHostToDevice));
    form<<<(count + 127) / 128, 128>>>(texture, inputs, outputs, count);
    MUST(cudaGetLastError());
    return cudaMemcpy(results, outputs, count * sizeof *results, cudaMemcpyDeviceToHost);
}
