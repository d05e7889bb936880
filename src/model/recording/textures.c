/* Where a texture fetch reads, closely enough for the caches: the nearest texel of the first level. */
#include "engine/texture/table.h"
#include "model/recording/recorder.h"

#include <math.h>

static uint64_t coordinate(const Texture *texture, const BuiltinCall *call, unsigned axis, unsigned lane) {
    const Lanes *given = &call->arguments[3 + axis];
    float size = (float)texture->image.levels[0].size[axis], at = given->f32[lane];
    if (call->arguments[2].u32[lane] & IR_FETCH_INTEGERS)
        at = (float)(int32_t)given->u32[lane];
    else if (texture->mode.normalised)
        at = (at - floorf(at)) * size;
    return at > 0 && size >= 1 ? (uint64_t)MIN(at, size - 1) : 0;
}

uint32_t texel_addresses(const BuiltinCall *call, Lanes *addresses) {
    uint32_t bytes = 0;
    for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {
        unsigned lane = trailing_zeros(lanes), dimensions = call->arguments[2].u32[lane] & IR_FETCH_DIMENSIONS;
        const Texture *texture = texture_find(call->arguments[1].u32[lane]);
        if (!texture) return 0;
        const TextureLevel *level = texture->image.levels;
        uint64_t row = dimensions > 1 ? coordinate(texture, call, 1, lane) : 0;
        if (dimensions > 2) row += coordinate(texture, call, 2, lane) * level->size[1];
        bytes = ir_texel_bytes(texture->image.format);
        addresses->u64[lane] =
            texture->image.address + (row * level->pitch + coordinate(texture, call, 0, lane)) * bytes;
    }
    return bytes;
}
