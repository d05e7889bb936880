#include "engine/texture/table.h"

#include "engine/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ANISOTROPY = 16, LEVEL_RANGE = 16 };

Texture *_Atomic texture_table[MOST_TEXTURES];

static uint32_t texture_count;
static uint32_t first_closed, last_closed; /* the longest closed is given out first */

static IrGeometry geometry_of(const Image *image) {
    if (image->is_cube) return IR_GEOMETRY_CUBES;
    if (image->is_buffer) return image->levels[0].size[0] ? IR_GEOMETRY_BUFFER : IR_GEOMETRY_EMPTY;
    if (!image->levels[0].size[0] || !image->levels[0].size[1]) return IR_GEOMETRY_EMPTY;
    if (image->dimensions == 3) return IR_GEOMETRY_VOLUME;
    return image->dimensions == 1 && image->is_layered ? IR_GEOMETRY_LINES : IR_GEOMETRY_PLANES;
}

static int32_t fixed_level(float level) {
    return isnan(level) ? 0 : (int32_t)(fmaxf(fminf(level, LEVEL_RANGE), -LEVEL_RANGE) * WHOLE);
}

static Texture prepare(const Image *image, const Sampler *sampler) {
    bool can_blend = image->format.kind >= IR_TEXEL_FLOAT && !image->is_buffer;
    int32_t last_level = (image->level_count - 1) * WHOLE;
    Texture texture = {
        .mode = {.format = image->format,
                 .geometry = geometry_of(image),
                 .normalised = sampler->normalised,
                 .linear = sampler->linear && can_blend},
        .linear_between_levels = sampler->linear_between_levels && can_blend && last_level,
        .seamless = sampler->seamless,
        .anisotropy = (uint8_t)MIN(can_blend ? sampler->anisotropy : 1, MOST_ANISOTROPY),
        .level_bias = fixed_level(sampler->level_bias),
        .least_level = MIN(MAX(fixed_level(sampler->least_level), 0), last_level),
        .most_level = MIN(fixed_level(sampler->most_level), last_level),
        .image = *image,
    };
    const TextureLevel *level = image->levels;
    Allocation allocation;
    texture.may_overread = memory_find(image->address, &allocation) && memory_is_plain(image->address);
    texture.can_bind =
        texture.may_overread && !last_level && (uint64_t)level->pitch * level->size[1] * level->size[2] <= INT32_MAX;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t size = level->size[axis];
        texture.mode.edges[axis] = sampler->edges[axis];
        texture.coordinate_bits[axis] = IR_COORDINATE_BITS + (size > 1 << 13) + (size > 1 << 16);
        texture.can_bind &= !sampler->normalised || texture.coordinate_bits[axis] == IR_COORDINATE_BITS;
    }
    texel_encode(image->format, sampler->border, false, texture.border);
    return texture;
}

uint32_t texture_open(const Image *image, const Sampler *sampler) {
    bool reuses = first_closed;
    if (!reuses && texture_count == MOST_TEXTURES) return 0;
    uint32_t handle = reuses ? first_closed : TEXTURE_TAG + texture_count;
    Texture *texture = reuses ? texture_table[handle - TEXTURE_TAG] : malloc(sizeof *texture);
    if (!texture) return 0;
    if (reuses)
        first_closed = texture->next_closed;
    else
        texture_count++;
    *texture = prepare(image, sampler);
    texture_table[handle - TEXTURE_TAG] = texture;
    return handle;
}

void texture_close(uint32_t handle) {
    *(first_closed ? &texture_table[last_closed - TEXTURE_TAG]->next_closed : &first_closed) = handle;
    last_closed = handle;
}

IrImage texture_describe(const Texture *texture) {
    const Image *image = &texture->image;
    const TextureLevel *level = image->levels;
    unsigned bytes = ir_texel_bytes(image->format);
    IrImage described = {.fields = {level->size[0], level->size[1], level->size[2], level->pitch, bytes,
                                    ir_texel_is_signed(image->format)},
                         .address = image->address + (uint64_t)level->first * bytes};
    memcpy(described.border, texture->border, sizeof described.border);
    return described;
}
