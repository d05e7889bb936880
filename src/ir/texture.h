/* What the front end, the passes and the engine agree on about textures and surfaces. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the bits of a channel stand for. The last three are integers that are read as floats. */
typedef enum {
    IR_TEXEL_UNSIGNED,
    IR_TEXEL_SIGNED,
    IR_TEXEL_FLOAT,
    IR_TEXEL_UNORM,
    IR_TEXEL_SNORM,
    IR_TEXEL_SRGB
} IrTexelKind;

typedef struct {
    uint8_t kind; /* IrTexelKind */
    uint8_t channel_bytes, channels;
} IrTexelFormat;

static inline unsigned ir_texel_bytes(IrTexelFormat format) { return (unsigned)format.channel_bytes * format.channels; }

static inline bool ir_texel_is_signed(IrTexelFormat format) {
    return format.kind == IR_TEXEL_SIGNED || format.kind == IR_TEXEL_SNORM;
}

/* Where a coordinate outside the texture leads. Numbered as in CUDA. */
typedef enum { IR_EDGE_WRAP, IR_EDGE_CLAMP, IR_EDGE_MIRROR, IR_EDGE_BORDER } IrEdge;

/* The request, which is the second argument of fetch_texture. After it come a coordinate for each dimension, and then
 * whatever else it names, in this order. */
enum {
    IR_FETCH_DIMENSIONS = 3, /* 3 for a cube */
    IR_FETCH_LAYER = 1 << 2,
    IR_FETCH_LEVEL = 1 << 3,     /* of the coordinates' type */
    IR_FETCH_GRADIENTS = 1 << 4, /* of each coordinate along x, then along y */
    IR_FETCH_OFFSETS = 1 << 5,   /* in texels, for each coordinate */
    IR_FETCH_CUBE = 1 << 6,
    IR_FETCH_INTEGERS = 1 << 7, /* the coordinates are */
    IR_FETCH_GATHER = 1 << 8,   /* one channel of the four texels that a linear filter would blend */
    IR_FETCH_CHANNEL_SHIFT = 9,
};

/* What a fetch must be written for. A plain array of one dimension is a plane with one row. */
typedef enum {
    IR_GEOMETRY_EMPTY,
    IR_GEOMETRY_BUFFER,
    IR_GEOMETRY_LINES,
    IR_GEOMETRY_PLANES,
    IR_GEOMETRY_VOLUME,
    IR_GEOMETRY_CUBES
} IrGeometry;

static inline bool ir_request_suits(uint32_t request, IrGeometry geometry) {
    static const uint8_t by_dimensions[] = {IR_GEOMETRY_EMPTY, IR_GEOMETRY_LINES, IR_GEOMETRY_PLANES,
                                            IR_GEOMETRY_VOLUME};
    if (request & IR_FETCH_CUBE) return geometry == IR_GEOMETRY_CUBES;
    if (geometry == IR_GEOMETRY_BUFFER) return (request & IR_FETCH_DIMENSIONS) == 1 && request & IR_FETCH_INTEGERS;
    return geometry == by_dimensions[request & IR_FETCH_DIMENSIONS];
}

/* All about a texture that decides which operations a fetch needs. No padding, so that it can be hashed. */
typedef struct {
    IrTexelFormat format;
    uint8_t geometry; /* IrGeometry */
    uint8_t edges[3]; /* IrEdge */
    bool normalised, linear;
} IrTextureMode;

/* A normalised coordinate is cut to this many bits of fraction, unless the texture is very large. */
enum { IR_COORDINATE_BITS = 21 };

/* Layers and the faces of cubes count as depth. Texel (x, y, z) is number x + (y + z * height) * pitch. */
typedef enum {
    IR_IMAGE_WIDTH,
    IR_IMAGE_HEIGHT,
    IR_IMAGE_DEPTH,
    IR_IMAGE_PITCH,
    IR_IMAGE_TEXEL_BYTES,
    IR_IMAGE_IS_SIGNED,
    IR_IMAGE_FIELD_COUNT
} IrImageField;

/* Where the first level's texels lie. */
typedef struct {
    uint32_t fields[IR_IMAGE_FIELD_COUNT];
    uint64_t address;
    uint32_t border[4]; /* a texel */
} IrImage;

/* A surface instruction reads only these bits of a layer's number. */
enum { IR_LAYER_MASK = 0xffff };
