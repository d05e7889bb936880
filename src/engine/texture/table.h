/* The objects behind handles. Kernels read them without a lock, so none is ever freed, and any mixture of an old and
 * a new one is still safe to use. */
#pragma once

#include "base/bits.h"
#include "engine/texture/texel.h"
#include "engine/texture/texture.h"

/* Levels of detail and filter weights have this many bits of fraction. */
enum { FRACTION_BITS = 8, WHOLE = 1 << FRACTION_BITS };

typedef struct {
    IrTextureMode mode;
    bool linear_between_levels, seamless;
    bool may_overread;          /* its memory has readable neighbours */
    bool can_bind;              /* it is all that an IrBinding promises */
    uint8_t coordinate_bits[3]; /* of the fraction of a normalised coordinate */
    uint8_t anisotropy;
    int32_t level_bias, least_level, most_level; /* in parts of WHOLE */
    uint32_t border[MOST_CHANNELS];              /* a texel */
    Image image;
    uint32_t next_closed; /* a handle, or 0 */
} Texture;

/* A handle is this plus a number. The tag tells it from other parameters of a kernel. */
enum { TEXTURE_TAG = 0x7e500000, MOST_TEXTURES = 1 << 20 };

extern Texture *_Atomic texture_table[MOST_TEXTURES];

/* NULL if the handle has never been given out. */
static inline const Texture *texture_find(uint32_t handle) {
    return handle - TEXTURE_TAG < MOST_TEXTURES ? texture_table[handle - TEXTURE_TAG] : NULL;
}

IrImage texture_describe(const Texture *texture);
