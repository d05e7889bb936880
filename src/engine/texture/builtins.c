/* What kernels ask of texture and surface objects. Each lane may name another. */

#include "engine/texture/fetch.h"

#define each_active_lane(lane, lanes)                                                                                  \
    for (uint32_t rest_ = (lanes), lane; rest_ && (lane = trailing_zeros(rest_), true); rest_ &= rest_ - 1)

/* Those of `lanes` that hold the same handle as the first. */
static inline uint32_t lanes_alike(const uint32_t *handles, uint32_t lanes) {
    uint32_t handle = handles[trailing_zeros(lanes)], difference = 0, alike = 0;
#pragma GCC unroll 32
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) difference |= handles[lane] ^ handle;
    if (!difference) return lanes;
    each_active_lane(lane, lanes) alike |= (uint32_t)(handles[lane] == handle) << lane;
    return alike;
}

static void fetch_at_width(const Fetch *fetch, uint32_t vector_bytes) {
#ifdef __x86_64__
    (vector_bytes == 64 ? texture_fetch_16 : vector_bytes == 32 ? texture_fetch_8 : texture_fetch_4)(fetch);
#else
    (void)vector_bytes;
    texture_fetch_4(fetch);
#endif
}

/* As on hardware, a null handle or a texture of another geometry gives zeros. */
void builtin_fetch_texture(const BuiltinCall *call) {

    const uint32_t *handles = call->arguments[0].u32;
    Fetch fetch = {.request = call->arguments[1].u32[trailing_zeros(call->active)],
                   .operands = call->arguments + 2,
                   .results = call->results};
    for (uint32_t waiting = call->active; waiting; waiting &= ~fetch.lanes) {
        uint32_t handle = handles[trailing_zeros(waiting)];
        fetch.lanes = lanes_alike(handles, waiting);
        fetch.texture = texture_find(handle);
        if (!fetch.texture && handle) builtin_fail(call, STATUS_ILLEGAL_ADDRESS, "%#x is not a texture object", handle);
        if (fetch.texture && ir_request_suits(fetch.request, fetch.texture->mode.geometry)) {
            fetch.texels = builtin_memory(call, fetch.texture->image.address);
            fetch_at_width(&fetch, call->vector_bytes);
            continue;
        }
        each_active_lane(lane, fetch.lanes) for (unsigned channel = 0; channel < MOST_CHANNELS; channel++)
            call->results[channel]
                .u32[lane] = 0;
    }
}

static const Texture *object_at(const BuiltinCall *call, unsigned lane) {
    uint32_t handle = call->arguments[0].u32[lane];
    const Texture *texture = texture_find(handle);
    if (!texture) builtin_fail(call, STATUS_ILLEGAL_ADDRESS, "%#x is not a texture or surface object", handle);
    return texture;
}

/* Idle lanes are given values too, so that a warp with one object is filled as whole rows. */
void builtin_describe_image(const BuiltinCall *call) {
    for (uint32_t waiting = call->active, lanes; waiting; waiting &= ~lanes) {
        lanes = lanes_alike(call->arguments[0].u32, waiting);
        IrImage image = texture_describe(object_at(call, trailing_zeros(lanes)));
        if (waiting == call->active) {
            for (unsigned lane = 0; lane < WARP_SIZE; lane++)
                call->results[IR_IMAGE_FIELD_COUNT].u64[lane] = image.address;
            for (unsigned field = 0; field < IR_IMAGE_FIELD_COUNT; field++)
                for (unsigned lane = 0; lane < WARP_SIZE; lane++) call->results[field].u32[lane] = image.fields[field];
            continue;
        }
        each_active_lane(lane, lanes) {
            call->results[IR_IMAGE_FIELD_COUNT].u64[lane] = image.address;
            for (unsigned field = 0; field < IR_IMAGE_FIELD_COUNT; field++)
                call->results[field].u32[lane] = image.fields[field];
        }
    }
}

/* The count of layers follows the last axis. The two instructions differ over lines and cubes. */
static uint32_t measure(const Image *image, uint32_t axis, uint32_t level, bool as_surface) {
    if (level >= image->level_count) return 0;
    const uint32_t *size = image->levels[level].size;
    if (axis < image->dimensions) return size[axis];
    if (axis > image->dimensions) return 0;
    if (image->is_cube && !as_surface) return image->is_layered ? size[2] / CUBE_FACES : 0;
    if (image->is_cube || image->is_layered) return size[2];
    return axis == 1 && !as_surface && !image->is_buffer;
}

void builtin_measure_image(const BuiltinCall *call) {
    const Lanes *axis = &call->arguments[1], *level = &call->arguments[2], *as_surface = &call->arguments[3];
    each_active_lane(lane, call->active) call->results->u32[lane] =
        measure(&object_at(call, lane)->image, axis->u32[lane], level->u32[lane], as_surface->u8[lane]);
}

void builtin_store_texel(const BuiltinCall *call) {
    each_active_lane(lane, call->active) {
        uint32_t values[MOST_CHANNELS];
        for (unsigned channel = 0; channel < MOST_CHANNELS; channel++)
            values[channel] = call->arguments[2 + channel].u32[lane];
        texel_encode(object_at(call, lane)->image.format, values, true,
                     builtin_memory(call, call->arguments[1].u64[lane]));
    }
}

void builtin_outside_surface(const BuiltinCall *call) {
    unsigned lane = trailing_zeros(call->active);
    const Image *image = &object_at(call, lane)->image;
    const uint32_t *size = image->levels[0].size;
    builtin_fail(call, STATUS_ILLEGAL_ADDRESS,
                 "illegal address: (%d, %d, %d) is outside a surface of %u x %u x %u texels of %u bytes. Test the "
                 "coordinates, or pass cudaBoundaryModeZero or cudaBoundaryModeClamp",
                 (int)call->arguments[1].u32[lane], (int)call->arguments[2].u32[lane],
                 (int)call->arguments[3].u32[lane], size[0], size[1], size[2], ir_texel_bytes(image->format));
}
