/* From coordinates to texels and their weights, in the fixed point of an H100's texture unit. */
#pragma once

#include "engine/texture/table.h"
#include "engine/texture/vectors.h"

/* A position has one more bit than a weight, to round by. */
enum { POSITION_BITS = FRACTION_BITS + 1 };

/* Coordinates further out than these, in texels and in whole textures, give what these do. */
enum { FARTHEST_TEXEL = 1 << 18, FARTHEST_REPEAT = 16 };

/* The level that each lane reads. */
typedef struct {
    Words first, pitch;
    Ints size[3];
} Level;

/* Two neighbours along an axis, and the weight of the second. Each is in range, even if it stands for the border. */
typedef struct {
    Ints at[2], is_border[2], fraction;
} Span;

INLINE Level same_level(const TextureLevel *level) {
    return (Level){(Words)all((int32_t)level->first),
                   (Words)all((int32_t)level->pitch),
                   {all((int32_t)level->size[0]), all((int32_t)level->size[1]), all((int32_t)level->size[2])}};
}

static Level level_numbered(const Image *image, Ints numbers) {
    Level level = same_level(&image->levels[numbers[0]]);
    for (uint32_t rest = mask_bits(numbers != numbers[0]); rest;) {
        int32_t number = numbers[trailing_zeros(rest)];
        Ints same = numbers == number;
        Level other = same_level(&image->levels[number]);
        level.first = (Words)pick(same, (Ints)other.first, (Ints)level.first);
        level.pitch = (Words)pick(same, (Ints)other.pitch, (Ints)level.pitch);
        for (int axis = 0; axis < 3; axis++) level.size[axis] = pick(same, other.size[axis], level.size[axis]);
        rest &= ~mask_bits(same);
    }
    return level;
}

INLINE Words texel_number(const Level *level, Ints x, Ints y, Ints z) {
    return level->first + (Words)x + ((Words)y + (Words)z * (Words)level->size[1]) * level->pitch;
}

/* At most `limit` from 0. A NaN or a denormal is 0. */
INLINE Floats tamed(Floats x, float limit) {
    Ints size = (Ints)magnitude(x),
         is_number = below(size - (1 << EXPONENT_SHIFT), all(EXPONENT_BITS - (1 << EXPONENT_SHIFT) + 1));
    return (Floats)((least(size, (Ints)all_floats(limit)) | ((Ints)x & SIGN_BIT)) & is_number);
}

/* In texels, with POSITION_BITS of fraction. A normalised coordinate is cut to `bits` of fraction before scaling. */
INLINE Ints position_of(Floats coordinate, Ints size, IrEdge edge, bool normalised, unsigned bits) {
    if (!normalised) return to_ints(round_down(tamed(coordinate, FARTHEST_TEXEL) * (1 << POSITION_BITS)));
    bool repeats = edge == IR_EDGE_WRAP || edge == IR_EDGE_MIRROR;
    Floats x = tamed(coordinate, repeats ? 0x1p24F : FARTHEST_REPEAT);
    if (repeats) x -= 2 * round_inward(x / 2);
    Ints fixed = to_ints(round_down(x * (float)(1 << bits)));
    if (repeats) fixed &= (int32_t)low_bits(bits + (edge == IR_EDGE_MIRROR));
    unsigned shift = bits - POSITION_BITS;
    return (fixed >> shift) * size + ((fixed & (int32_t)low_bits(shift)) * size >> shift);
}

/* The first neighbour, before any edge is applied. */
INLINE Ints first_neighbour(Ints position, bool linear, Ints *fraction) {
    Ints from_centre = ((position + 1) >> 1) - WHOLE / 2;
    *fraction = linear ? from_centre & (WHOLE - 1) : all(0);
    return linear ? from_centre >> FRACTION_BITS : position >> POSITION_BITS;
}

/* `offset` is small, or NULL. */
INLINE Span span_at(Ints position, const Ints *offset, Ints size, IrEdge edge, bool linear) {
    Span span = {0};
    Ints first = first_neighbour(position, linear, &span.fraction);
    if (offset) first += *offset;
    if (edge == IR_EDGE_CLAMP || edge == IR_EDGE_BORDER) {
        UNROLLED for (int i = 0; i < 2; i++) {
            span.at[i] = clamp(first + i, all(0), size - 1);
            if (edge == IR_EDGE_BORDER) span.is_border[i] = span.at[i] != first + i;
        }
        if (edge == IR_EDGE_CLAMP) span.fraction &= span.at[0] != span.at[1];
        return span;
    }
    Ints period = edge == IR_EDGE_MIRROR ? 2 * size : size;
    if (offset) first %= period;
    span.at[0] = first + (period & (first < 0));
    span.at[1] = (span.at[0] + 1) & (span.at[0] + 1 < period);
    if (edge == IR_EDGE_MIRROR)
        UNROLLED for (int i = 0; i < 2; i++) span.at[i] = least(span.at[i], period - 1 - span.at[i]);
    return span;
}

/* The part of `total` that goes to the second of two neighbours. Weights are whole numbers that keep their sum. */
INLINE Ints second_share(Ints total, Ints fraction, bool ties_up) {
    return (total * fraction + (WHOLE / 2 - !ties_up)) >> FRACTION_BITS;
}

/* Of four texels, x varying first. */
INLINE void share_in_plane(Ints total, Ints along_x, Ints along_y, Ints weights[4]) {
    Ints right = second_share(total, along_x, true), left = total - right;
    weights[2] = second_share(left, along_y, false);
    weights[3] = second_share(right, along_y, true);
    weights[0] = left - weights[2];
    weights[1] = right - weights[3];
}

/* Cubes. The faces are +x, -x, +y, -y, +z and -z. */

/* Scales a direction onto the surface of the cube. */
INLINE void onto_cube(const Floats direction[3], Floats point[3]) {
    Floats sizes[3];
    UNROLLED for (int axis = 0; axis < 3; axis++) sizes[axis] = magnitude(tamed(direction[axis], __builtin_inff()));
    Floats scale = 1 / larger(sizes[0], larger(sizes[1], sizes[2]));
    UNROLLED for (int axis = 0; axis < 3; axis++) point[axis] = tamed(direction[axis] * scale, 1);
}

/* Which face a point of the cube is on, and where, from -1 to 1. Ties go to the later axis. */
INLINE Ints face_of(const Floats point[3], Floats *s, Floats *t) {
    Floats x = point[0], y = point[1], z = point[2];
    Ints on_z = magnitude(z) >= larger(magnitude(x), magnitude(y)), on_y = ~on_z & (magnitude(y) >= magnitude(x));
    Ints behind = pick_floats(on_z, z, pick_floats(on_y, y, x)) < 0, flip = behind & SIGN_BIT;
    *s = (Floats)pick(on_y, (Ints)x, pick(on_z, (Ints)x, (Ints)-z) ^ flip);
    *t = (Floats)pick(on_y, (Ints)z ^ flip, (Ints)-y);
    return (on_z & 4) + (on_y & 2) + (behind & 1);
}

/* Moves a texel that lies just beyond one edge of its face onto the next face. */
static void cross_seam(Ints size, Ints *x, Ints *y, Ints *face) {
    Floats side = to_floats(size), s = to_floats(2 * *x + 1 - size), t = to_floats(2 * *y + 1 - size);
    Ints on_z = *face >= 4, on_x = *face < 2, on_y = ~on_z & ~on_x, flip = (*face & 1) != 0;
    flip &= SIGN_BIT;
    Ints out = (Ints)(side - to_floats(~(below(*x, size) & below(*y, size)) & 1)) ^ flip;
    Floats point[3] = {(Floats)pick(on_x, out, pick(on_y, (Ints)s, (Ints)s ^ flip)), (Floats)pick(on_y, out, (Ints)-t),
                       (Floats)pick(on_z, out, pick(on_y, (Ints)t, (Ints)-s) ^ flip)};
    *face = face_of(point, &s, &t);
    *x = clamp((to_ints(s) + size) >> 1, all(0), size - 1);
    *y = clamp((to_ints(t) + size) >> 1, all(0), size - 1);
}

/* Levels of detail, with FRACTION_BITS of fraction. */

/* Hardware's estimate of a vector's length. */
INLINE Floats estimate_length(const Floats vector[3]) {
    Floats x = magnitude(vector[0]), y = magnitude(vector[1]), z = magnitude(vector[2]);
    Floats longest = larger(larger(x, y), z), shortest = smaller(smaller(x, y), z);
    Floats middle = larger(smaller(x, y), smaller(larger(x, y), z));
    return longest + middle * (11.0F / 32) + shortest / 4;
}

/* Hardware looks up the top eight bits of the fraction, at the middle of their range. */
INLINE Ints level_for_length(Floats length) {
    Ints top = (Ints)length >> (EXPONENT_SHIFT - FRACTION_BITS) & (WHOLE - 1);
    Floats x = (to_floats(top) + 0.5F) / WHOLE, ratio = x / (x + 2), square = ratio * ratio;
    Floats logarithm = ratio * (2.88539F + square * (0.961797F + square * (0.577078F + square * 0.412199F)));
    return (exponent_of(length) - EXPONENT_BIAS) * WHOLE +
           (least(to_ints(logarithm * WHOLE + 0.5F), all(WHOLE - 1)) & (top != 0));
}
