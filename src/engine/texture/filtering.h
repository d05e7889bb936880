/* Reading texels, and blending them with the roundings of an H100's texture unit. */
#pragma once

#include "engine/texture/table.h"
#include "engine/texture/vectors.h"

enum { QUAD = 4, MOST_QUADS = 4, HALF_LEAST_EXPONENT = EXPONENT_BIAS - 14 };

/* As they lie in memory. */
typedef struct {
    Ints words[MOST_CHANNELS];
} Texels;

typedef struct {
    const uint32_t *words;
    bool may_overread; /* by two vectors */
} Storage;

/* Lanes often read neighbours, and two vector loads are far cheaper than a gather. */
INLINE Ints load_words(Storage storage, Words numbers) {
    Ints picks = (Ints)(numbers - numbers[0]);
    if (WIDTH > 4 && storage.may_overread && !mask_bits(~below(picks, all(2 * WIDTH))))
        return pick_from(storage.words + numbers[0], picks);
    Ints words;
    each_lane(lane) words[lane] = (int32_t)storage.words[numbers[lane]];
    return words;
}

INLINE Texels load_texels(Storage storage, unsigned bytes, Words numbers) {
    Texels texels = {0};
    if (bytes <= 4) {
        unsigned shift = 2 - trailing_zeros(bytes);
        texels.words[0] = load_words(storage, numbers >> shift);
        if (shift) texels.words[0] >>= (Ints)(numbers << (5 - shift)) & 31;
        return texels;
    }
    Ints rows[MOST_CHANNELS];
    if (bytes == 8) {
        each_lane(lane) memcpy((char *)rows + 8 * lane, storage.words + 2 * (size_t)numbers[lane], 8);
        unzip(rows[0], rows[1], &texels.words[0], &texels.words[1]);
        return texels;
    }
    each_lane(lane) memcpy((char *)rows + 16 * lane, storage.words + 4 * (size_t)numbers[lane], 16);
    unzip(rows[0], rows[1], &rows[0], &rows[1]);
    unzip(rows[2], rows[3], &rows[2], &rows[3]);
    unzip(rows[0], rows[2], &texels.words[0], &texels.words[2]);
    unzip(rows[1], rows[3], &texels.words[1], &texels.words[3]);
    return texels;
}

/* One channel, extended to a word. */
INLINE Ints channel_bits(const Texels *texels, IrTexelFormat format, unsigned channel) {
    unsigned bits = 8U * format.channel_bytes, start = channel * bits;
    Words top = (Words)texels->words[start / 32] << (32 - bits - start % 32);
    return ir_texel_is_signed(format) ? (Ints)top >> (32 - bits) : (Ints)(top >> (32 - bits));
}

INLINE Floats half_value(Ints half) {
    enum { REBIAS = (HALF_LEAST_EXPONENT - 1) << EXPONENT_SHIFT };
    Ints size = half & 0x7fff, wide = (size << 13) + REBIAS;
    wide = pick(size < 0x400, (Ints)(to_floats(size) * 0x1p-24F), wide + (REBIAS & (size >= 0x7c00)));
    return (Floats)(wide | (Ints)((Words)(half >> 15) << 31));
}

static Floats srgb_value(Ints code) {
    Ints value;
    each_lane(lane) value[lane] = srgb_values[code[lane]];
    return to_floats(value) / SRGB_UNIT;
}

INLINE Floats normalised_value(Ints x, unsigned bits, bool is_signed) {
    int32_t largest = (int32_t)low_bits(bits - is_signed);
    return to_floats(is_signed ? most(x, all(-largest)) : x) / (float)largest;
}

/* What a fetch of that one texel gives. */
INLINE Ints channel_value(const Texels *texels, IrTexelFormat format, unsigned channel) {
    if (channel >= format.channels) return all(0);
    Ints bits = channel_bits(texels, format, channel);
    if (format.kind < IR_TEXEL_FLOAT || format.channel_bytes == 4) return bits;
    if (format.kind == IR_TEXEL_FLOAT) return (Ints)half_value(bits);
    if (is_srgb_channel(format, channel)) return (Ints)srgb_value(bits);
    return (Ints)normalised_value(bits, 8U * format.channel_bytes, format.kind == IR_TEXEL_SNORM);
}

/* Hardware blends four texels at a time, and adds up to four such quads. */
typedef struct {
    Texels texels[QUAD];
    Ints weights[QUAD];
    Ints is_absent[QUAD]; /* a texel whose weight has only been rounded to 0 still passes on an infinity or a NaN */
} Quad;

/* The exact sum is rounded to a 16-bit normalised value. */
INLINE Floats blend_integers(const Quad *quads, unsigned count, IrTexelFormat format, unsigned channel) {
    Ints sum = all(0);
    for (unsigned q = 0; q < count; q++)
        UNROLLED for (int i = 0; i < QUAD; i++) sum +=
            channel_bits(&quads[q].texels[i], format, channel) * quads[q].weights[i];
    bool is_signed = format.kind == IR_TEXEL_SNORM;
    if (format.channel_bytes == 2)
        sum = (sum + WHOLE / 2) >> FRACTION_BITS;
    else if (is_signed)
        sum += (sum + (sum >> 12) * 16 + 64) >> 7;
    else
        sum += (sum + WHOLE / 2) >> FRACTION_BITS;
    return normalised_value(sum, 16, is_signed);
}

/* Each texel that has weight is cut to `kept` bits under the quad's largest exponent, and the sum of those is exact. */
INLINE void sum_quad(const Quad *quad, IrTexelFormat format, unsigned channel, int kept, Doubles *sum, Ints *largest) {
    bool is_srgb = format.kind == IR_TEXEL_SRGB;
    Ints values[QUAD];
    *largest = all(format.channel_bytes == 2 ? HALF_LEAST_EXPONENT : 0);
    UNROLLED for (int i = 0; i < QUAD; i++) {
        Ints counts = quad->weights[i] != 0;
        Ints value = channel_value(&quad->texels[i], format, channel);
        Ints stays = counts | ((value & EXPONENT_BITS) == EXPONENT_BITS);
        values[i] = pick(quad->is_absent[i], all(SIGN_BIT), value & (stays | SIGN_BIT));
        Ints scale =
            is_srgb ? counts & (Ints)srgb_value(channel_bits(&quad->texels[i], format, channel) | 7) : values[i];
        *largest = most(*largest, exponent_of((Floats)scale));
    }
    UNROLLED for (int i = 0; i < QUAD; i++) {
        Ints exponent = exponent_of((Floats)values[i]), dropped = *largest - exponent + (EXPONENT_SHIFT + 1 - kept);
        Words cut = (Words)all(-1) << (Words)clamp(dropped, all(0), all(EXPONENT_SHIFT));
        Ints value = values[i] & pick((dropped > EXPONENT_SHIFT) | (exponent == 0), all(SIGN_BIT), (Ints)cut);
        Doubles term = to_doubles((Floats)value) * to_doubles(most(quad->weights[i], all(1)));
        *sum = i ? *sum + term : term;
    }
}

/* Each sum is rounded down to a unit that follows the largest exponent in steps of four. */
INLINE void add_quads(Doubles *sums, unsigned count, Ints largest, int precision) {
    enum { EXTRA_BITS = 14 };
    Ints shift = precision + EXTRA_BITS - FRACTION_BITS - ((largest - EXPONENT_BIAS + 3) & ~3), half = shift >> 1;
    Doubles scale = to_doubles(power_of_two(half)) * to_doubles(power_of_two(shift - half));
    for (unsigned q = 0; q < count; q++) {
        Doubles units = sums[q] * scale;
        _Pragma("GCC unroll 1") each_lane(lane) units[lane] = __builtin_floor(units[lane]);
        sums[0] = q ? sums[0] + units : units;
    }
    sums[0] *= to_doubles(power_of_two(-half)) * to_doubles(power_of_two(half - shift));
}

/* Ties go away from zero. */
INLINE Ints round_to_half(Floats x) {
    enum { DROPPED = 13 };
    Floats size = magnitude(x), lift = (Floats)((size < 0x1p-14F) & (Ints)all_floats(0x1p-14F));
    Floats rounded = (Floats)(((Words)(size + lift) + (1 << (DROPPED - 1))) >> DROPPED << DROPPED) - lift;
    return pick((Ints)size > EXPONENT_BITS, all(INT32_MAX >> DROPPED << DROPPED), (Ints)rounded | ((Ints)x & SIGN_BIT));
}

/* The result has the texels' own precision, and that of a half for sRGB. A binary32 is never denormal. */
INLINE Ints blend_floats(const Quad *quads, unsigned count, IrTexelFormat format, unsigned channel) {
    enum { GUARD_BITS = 4, SRGB_BITS = 8 };
    int precision = format.channel_bytes == 4 ? 24 : 11,
        kept = format.kind == IR_TEXEL_SRGB ? SRGB_BITS : precision + GUARD_BITS;
    Doubles sums[MOST_QUADS];
    Ints largest, other;
    sum_quad(quads, format, channel, kept, sums, &largest);
    for (unsigned q = 1; q < count; q++) {
        sum_quad(&quads[q], format, channel, kept, &sums[q], &other);
        largest = most(largest, other);
    }
    if (count > 1) add_quads(sums, count, largest, precision);

    /* The nudge is too small to do more than send ties away from zero. */
    Floats value = to_floats(sums[0] * ((1 + 0x1p-44) / WHOLE));
    if (format.channel_bytes < 4) return round_to_half(value);
    Ints size = (Ints)magnitude(value);
    return pick(size > EXPONENT_BITS, all(INT32_MAX), (Ints)value & ((size >= 1 << EXPONENT_SHIFT) | SIGN_BIT));
}

INLINE Ints blend(const Quad *quads, unsigned count, IrTexelFormat format, unsigned channel) {
    if (channel >= format.channels) return all(0);
    if (format.kind == IR_TEXEL_FLOAT || is_srgb_channel(format, channel))
        return blend_floats(quads, count, format, channel);
    return (Ints)blend_integers(quads, count, format, channel);
}
