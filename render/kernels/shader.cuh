/* What a file of shaders sees: the types that the stages take, and the standard stages.
 *
 * Define any of the functions of namespace `standard` at file scope, and the pipeline calls yours in its place. */
#pragma once

#include "records.h"
#include "vectors.cuh"

struct Patch {
    Vertex corners[4]; /* a triangle's fourth is a copy of its first */
    int count;         /* 3 or 4 */
    unsigned number;
};

/* Segments along each edge (outer[i] runs from corner i to the next) and across the inside. They are rounded up, to at
 * most 64. A quad's inner[0] runs along its first edge; a triangle has no inner[1]. An outer level of 0 drops the
 * patch. Neighbours meet without cracks if they give their common edge the same level. */
struct Levels {
    float outer[4], inner[2];
};

struct Primitive {
    Vertex corners[3];
    unsigned number;
};

/* Takes the triangles that the geometry stage makes of one primitive. */
struct Emitter {
    Vertex *vertices; /* null while they are only counted */
    unsigned count, room;

    DEVICE void emit(const Vertex &a, const Vertex &b, const Vertex &c) {
        if (vertices && count < room) {
            vertices[3 * count] = a;
            vertices[3 * count + 1] = b;
            vertices[3 * count + 2] = c;
        }
        count++;
    }
};

/* A point of a triangle, as a pixel or a ray sees it. All directions are in world space. */
struct Fragment {
    float3 position;
    float3 normal, face_normal; /* of unit length, on the side that is seen */
    float3 to_eye;
    float3 along_u, along_v; /* the directions in which the texture coordinates grow */
    float2 uv, uv_dx, uv_dy; /* and their change to the next pixel, right and down */
    float4 colour, custom;
    float2 pixel;
    unsigned primitive;
    bool is_front;
};

/* How a point reflects light. */
struct Surface {
    float3 colour, emission, normal;
    float alpha, metallic, roughness, transmission, refractive_index;
};

/* The sum is rounded in a way that does not depend on the order of two corners, so patches agree along an edge. */
DEVICE Vertex interpolate(const Patch &patch, float4 weights) {
    const Vertex *v = patch.corners;
    auto sum = [&](float a, float b, float c, float d) {
        return (__fmul_rn(a, weights.x) + __fmul_rn(b, weights.y)) +
               (__fmul_rn(c, weights.z) + __fmul_rn(d, weights.w));
    };
#define SUM(field) sum(v[0].field, v[1].field, v[2].field, v[3].field)
    return {{SUM(position.x), SUM(position.y), SUM(position.z)},
            {SUM(normal.x), SUM(normal.y), SUM(normal.z)},
            {SUM(uv.x), SUM(uv.y)},
            {SUM(colour.x), SUM(colour.y), SUM(colour.z), SUM(colour.w)},
            {SUM(custom.x), SUM(custom.y), SUM(custom.z), SUM(custom.w)}};
#undef SUM
}

/* Roughly how many pixels an edge would span if it faced the camera; the same from either end. */
DEVICE float edge_pixels(float3 a, float3 b, const Frame &frame) {
    float distance = frame.is_parallel ? 1 : length((a + b) * 0.5f - frame.eye);
    return length(a - b) / distance * frame.to_clip[1].y * frame.height / 2;
}

/* Levels that make segments of about so many pixels. */
DEVICE Levels levels_for_pixels(const Patch &patch, float pixels, const Frame &frame) {
    Levels levels;
#pragma unroll
    for (int i = 0; i < 4; i++)
        levels.outer[i] =
            fmaxf(edge_pixels(patch.corners[i].position, patch.corners[(i + 1) % 4].position, frame) / pixels, 1);
    levels.inner[0] = fmaxf(levels.outer[0], levels.outer[2]);
    levels.inner[1] = fmaxf(levels.outer[1], levels.outer[3]);
    if (patch.count == 3) levels.inner[0] = fmaxf(levels.inner[0], levels.outer[1]);
    return levels;
}

DEVICE bool has_map(const Material &material, RenderMap map) { return material.map_bits >> map & 1; }

/* Filters between the two levels of the mipmap whose texels are nearest in size to the pixel. */
DEVICE float4 sample(const Texture &texture, float2 uv, float2 uv_dx, float2 uv_dy) {
    float2 across = uv_dx * texture.size, down = uv_dy * texture.size;
    float level = 0.5f * __log2f(fmaxf(fmaxf(dot(across, across), dot(down, down)), 1));
    return tex2DLod<float4>(texture.handle, uv.x, uv.y, level);
}

/* White if the material has no such map. */
DEVICE float4 sample(const Material &material, RenderMap map, const Fragment &fragment) {
    if (!has_map(material, map)) return {1, 1, 1, 1};
    return sample(material.maps[map], fragment.uv, fragment.uv_dx, fragment.uv_dy);
}

#include "lighting.cuh"
#include "standard.cuh"

/* `::name` finds the standard function only if the user has declared none of that name. */
using namespace standard;
