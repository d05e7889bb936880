/* What the host and the kernels both know: the records in device memory, and the kernels' arguments. */
#pragma once

#include "../include/lockstep_render.h"

#include <vector_types.h>

enum {
    GROUP = 128,      /* threads in a block, where each has a vertex or a triangle */
    WARP = 32,        /* and where a block has a patch or a tile */
    SCAN_GROUP = 256, /* and in a prefix sum */
    TILE = 16,        /* pixels along a side */
    TILE_PIXELS = TILE * TILE,
    MOST_POLYGON_CORNERS = 9, /* a triangle, less what six planes cut off */
    MOST_BVH_DEPTH = 64,
};

/* Bounds the work of binning, and so keeps every count within 32 bits. */
#define MOST_TILE_VISITS (1ULL << 31)

typedef struct __attribute__((aligned(16))) {
    float3 position, normal;
    float2 uv;
    float4 colour, custom;
} Vertex;

typedef struct {
    float4 to_world[3];        /* rows */
    float3 normal_to_world[3]; /* rows, of no particular length */
    unsigned number;           /* in the scene */
} Object;

/* Up to GROUP vertices of one object. */
typedef struct {
    unsigned object, source, target, count;
} Batch;

typedef struct {
    unsigned long long handle; /* a CUDA texture object, or 0 */
    float2 size;
} Texture;

typedef struct {
    float4 colour;
    float3 emission;
    float metallic, roughness, transmission, refractive_index, cutoff;
    RenderAlpha alpha;
    unsigned needs_order, is_unlit;
    unsigned map_bits; /* which of the maps it has */
    Texture maps[RENDER_MAPS];
} Material;

typedef struct {
    float3 direction, colour;
} Light;

typedef struct {
    float4 to_view[3], to_clip[4]; /* rows; depth runs from 1 at the near plane to 0 at the far one */
    float4 background;             /* with colour times alpha */
    float3 eye, up;
    Light lights[RENDER_LIGHTS];
    float3 sky, ground;
    float3 centre;
    float radius, time;
    float near, far;
    int width, height;
    bool is_parallel;
} Frame;

typedef struct {
    unsigned corners[4], material;
} Face;

typedef struct __attribute__((aligned(16))) {
    unsigned a, b, c, material;
} Triangle;

/* Triangles in world space, in the order of drawing. */
typedef struct {
    Vertex *vertices;
    Triangle *triangles;
    const Material *materials;
    unsigned count;
} Mesh;

/* How finely a patch is divided; all zero if it is dropped. */
typedef struct {
    int outer[4], inner[2];
} Division;

typedef struct {
    const Vertex *vertices;
    const Face *faces;
    Division *divisions;
    unsigned *first_vertices, *first_triangles; /* counts, until they are summed */
    unsigned count;
} Patches;

/* A vertex in the window, in 256ths of a pixel. */
typedef struct __attribute__((aligned(16))) {
    int x, y;
    float depth, inverse_w;
} Projected;

/* What clipping leaves of a triangle. */
typedef struct {
    Projected corners[MOST_POLYGON_CORNERS];
    float2 weights[MOST_POLYGON_CORNERS]; /* of the triangle's second and third vertex */
    unsigned count;
} Polygon;

/* A tile's list of triangles. */
typedef struct __attribute__((aligned(8))) {
    unsigned first, count;
} Bin;

typedef struct {
    unsigned long long tile_visits;
    unsigned large_triangles, entries;
} Totals;

/* Each tile has a bin in each layer. Opaque triangles can be drawn in any order. */
typedef enum { LAYER_OPAQUE, LAYER_ORDERED, LAYERS } Layer;

typedef struct {
    Mesh mesh;
    float4 *clip_positions; /* for each vertex */
    Projected *projected;   /* likewise */
    unsigned *spans;        /* for each triangle: the few tiles that it touches */
    unsigned *large;        /* the triangles that touch many tiles, or need clipping */
    Polygon *polygons;      /* for each of those */
    unsigned *polygon_of;   /* for each triangle that was clipped */
    Totals *totals;
    Bin *bins;
    unsigned *entries;
    unsigned *nearest; /* for each pixel of a tile with opaque triangles, tile by tile */
    float *depths;     /* likewise */
    unsigned *image;
    float2 jitter;
    int width, height, tiles_x, tiles_y;
    RenderCull cull;
} Raster;

typedef struct __attribute__((aligned(16))) {
    float3 a, b, c;
    unsigned triangle;
} Facet;

typedef struct {
    float3 low, high;
} Box;

/* A child is the index of a node, or BVH_LEAF with its first facet and, in the low bits, their count. */
#define BVH_LEAF 0x80000000U
enum { BVH_COUNT_BITS = 3 };

typedef struct __attribute__((aligned(16))) {
    Box boxes[2];
    unsigned children[2];
} BvhNode;

typedef struct {
    Mesh mesh;
    const BvhNode *nodes;
    const Facet *facets;
    float4 *sums;
    unsigned sample, bounces;
    bool lets_light_through;
} Rays;

/* Which stages the user's shaders add. */
typedef struct {
    bool tessellates, has_geometry, changes_alpha;
} Stages;
