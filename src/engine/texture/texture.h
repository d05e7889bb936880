/* Texture and surface objects, as kernels see them. A surface is a texture whose sampler is never used. */
#pragma once

#include "ir/texture.h"

#include <stddef.h>

enum { TEXTURE_MOST_LEVELS = 17, CUBE_FACES = 6 };

/* Texels are numbered in 32 bits, so no coordinate reaches past the window's guards. */
#define TEXTURE_MOST_TEXELS (UINT64_C(1) << 32)

/* Texel (x, y, z) is number first + x + (y + z * size[1]) * pitch. Layers and the faces of cubes count as z. */
typedef struct {
    uint32_t first, pitch, size[3];
} TextureLevel;

typedef struct {
    uint64_t address; /* on the device; any address is safe */
    IrTexelFormat format;
    uint8_t dimensions, level_count;
    bool is_layered, is_cube;
    bool is_buffer; /* plain memory in one dimension, which has no sampler */
    TextureLevel levels[TEXTURE_MOST_LEVELS];
} Image;

typedef struct {
    uint8_t edges[3]; /* IrEdge; only normalised coordinates may wrap or mirror */
    bool normalised, linear, linear_between_levels, seamless;
    float level_bias, least_level, most_level;
    uint32_t anisotropy;
    uint32_t border[4]; /* as the program gave it */
} Sampler;

/* A handle for kernels, or 0 when there are too many. This and texture_close are not for two threads at once. */
uint32_t texture_open(const Image *image, const Sampler *sampler);

/* As on hardware, the handle goes on working until it is given out again. */
void texture_close(uint32_t handle);
