/* Values turned into a texel's bits, as an H100 does it. Reading them back is in filtering.h. */
#pragma once

#include "ir/texture.h"

enum { MOST_CHANNELS = 4, SRGB_UNIT = 1 << 15 };

/* What each sRGB byte stands for, in parts of SRGB_UNIT. Each run of eight shares an exponent, under 8 bits. */
extern const uint16_t srgb_values[256];

/* Alpha is not encoded, and it is the last of several channels. */
static inline bool is_srgb_channel(IrTexelFormat format, unsigned channel) {
    return format.kind == IR_TEXEL_SRGB && (!channel || channel + 1 < format.channels);
}

/* Integers that do not fit are saturated by a formatted store, and cut short in a border colour. */
void texel_encode(IrTexelFormat format, const uint32_t values[MOST_CHANNELS], bool saturates, void *texel);
