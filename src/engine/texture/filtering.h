/* Reading texels, and blending them with the roundings of an H100's texture unit. */
#pragma once

#include "engine/texture/table.h"
#include "engine/texture/vectors.h"

enum { QUAD = 4, MOST_QUADS = 4, FLOAT_BITS = 24, HALF_BITS = 11, HALF_LEAST_EXPONENT = EXPONENT_BIAS - 14 };

/* As they lie in memory. */
typedef struct {
    Ints words[MOST_CHANNELS];
} Texels;

typedef struct {
    const char *start;
    bool may_overread; /* by two vectors */
} Storage;

/* Lanes often read neighbours, and then two vector loads are far cheaper than a load for each. */
INLINE bool are_near(Storage storage, Words numbers, int margin) {
    return WIDTH > 4 && storage.may_overread &&
           !mask_bits(~below((Ints)(numbers - numbers[0]), all(2 * WIDTH - margin)));
}

/* Word k of each lane's run of 1, 2 or 4 words, which starts at `numbers` times `scale` bytes. */
INLINE void load_runs(const char *start, Words numbers, size_t scale, size_t count, Ints *words) {
    uint32_t listed[WIDTH];
    memcpy(listed, &numbers, sizeof listed);
    __asm__("" : "+m"(listed)); /* reading a lane from memory is cheaper than from a register */
    Ints rows[MOST_CHANNELS];
    UNROLLED for (size_t k = 0; k < count; k++) rows[k] = join_runs(start, listed + k * WIDTH / count, scale, count);
    if (count > 1) unzip(rows[0], rows[1], &rows[0], &rows[1]);
    if (count > 2) {
        unzip(rows[2], rows[3], &rows[2], &rows[3]);
        unzip(rows[0], rows[2], &rows[0], &rows[2]);
        unzip(rows[1], rows[3], &rows[1], &rows[3]);
    }
    UNROLLED for (size_t k = 0; k < count; k++) words[k] = rows[k];
}

/* A texel smaller than a word is read as part of one. */
INLINE Texels load_texels(Storage storage, unsigned bytes, Words numbers) {
    Texels texels = {0};
    if (bytes == 16) load_runs(storage.start, numbers, 16, 4, texels.words);
    if (bytes == 8) load_runs(storage.start, numbers, 8, 2, texels.words);
    if (bytes > 4) return texels;
    unsigned shift = 2 - trailing_zeros(bytes);
    Words words = numbers >> shift;
    if (are_near(storage, words, 0))
        texels.words[0] = pick_from(storage.start + 4 * (size_t)words[0], (Ints)(words - words[0]));
    else
        load_runs(storage.start, words, 4, 1, texels.words);
    if (shift) texels.words[0] >>= (Ints)(numbers << (5 - shift)) & 31;
    return texels;
}

/* Each of those texels and the next. */
INLINE void load_pairs(Storage storage, unsigned bytes, Words numbers, Texels pair[2]) {
    if (bytes == 4 && are_near(storage, numbers, 1)) {
        UNROLLED for (int i = 0; i < 2; i++) pair[i].words[0] =
            pick_from(storage.start + 4 * (size_t)numbers[0], (Ints)(numbers - numbers[0]) + i);
    } else if (bytes == 4) {
        Ints words[2];
        load_runs(storage.start, numbers, 4, 2, words);
        UNROLLED for (int i = 0; i < 2; i++) pair[i].words[0] = words[i];
    } else {
        UNROLLED for (unsigned i = 0; i < 2; i++) pair[i] = load_texels(storage, bytes, numbers + i);
    }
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

/* In parts of SRGB_UNIT. The widest vectors hold the table in four pairs of registers. */
INLINE Ints srgb_units(Ints code) {
    Ints pairs[4];
    if (WIDTH == 16) {
        UNROLLED for (int i = 0; i < 4; i++) pairs[i] = pick_from((const char *)&srgb_values[64 * i], code >> 1);
        Ints is_odd = (code & 64) != 0;
        *pairs = pick(code < 128, pick(is_odd, pairs[1], pairs[0]), pick(is_odd, pairs[3], pairs[2]));
    } else {
        load_runs((const char *)srgb_values, (Words)code >> 1, 4, 1, pairs);
    }
    return *pairs >> (code & 1) * 16 & 0xffff;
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
    if (is_srgb_channel(format, channel)) return (Ints)(to_floats(srgb_units(bits)) / SRGB_UNIT);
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

/* In parts of WHOLE. */
typedef struct {
    Doubles value;
    Ints exponent; /* the largest of the texels that have weight */
} QuadSum;

/* Each texel that has weight is cut to `kept` bits under the largest exponent, and the sum of those is exact. */
__attribute__((noinline)) static void sum_any_quad(const Quad *quad, IrTexelFormat format, unsigned channel, int kept,
                                                   QuadSum *sum) {
    Ints values[QUAD], largest = all(format.channel_bytes == 2 ? HALF_LEAST_EXPONENT : 0);
    for (int i = 0; i < QUAD; i++) {
        Ints counts = quad->weights[i] != 0, value = channel_value(&quad->texels[i], format, channel);
        Ints stays = counts | ((value & EXPONENT_BITS) == EXPONENT_BITS);
        values[i] = pick(quad->is_absent[i], all(SIGN_BIT), value & (stays | SIGN_BIT));
        largest = most(largest, exponent_of((Floats)values[i]));
    }
    Doubles terms[QUAD];
    UNROLLED for (int i = 0; i < QUAD; i++) {
        Ints exponent = exponent_of((Floats)values[i]), dropped = largest - exponent + (FLOAT_BITS - kept);
        Words cut = (Words)all(-1) << (Words)clamp(dropped, all(0), all(EXPONENT_SHIFT));
        Ints value = values[i] & pick((dropped > EXPONENT_SHIFT) | (exponent == 0), all(SIGN_BIT), (Ints)cut);
        terms[i] = to_doubles((Floats)value) * to_doubles(most(quad->weights[i], all(1)));
    }
    sum->value = terms[0] + terms[1] + terms[2] + terms[3];
    sum->exponent = largest;
}

/* The same for binary32, in integers. False if a texel is not finite, or the sum may be tiny or a negative zero. */
INLINE bool sum_ordinary_quad(const Quad *quad, unsigned channel, int kept, QuadSum *sum) {
    enum { TINY = 40 << EXPONENT_SHIFT };
    Ints values[QUAD], largest = all(0), largest_of_all = all(0), any_bits = all(0);
    UNROLLED for (int i = 0; i < QUAD; i++) {
        Ints value = quad->texels[i].words[channel];
        values[i] = value & (quad->weights[i] != 0);
        largest = most(largest, values[i] & INT32_MAX);
        largest_of_all = most(largest_of_all, value & INT32_MAX);
        any_bits |= value;
    }
    if (mask_bits((largest_of_all >= EXPONENT_BITS) | ((largest < TINY) & (any_bits != 0)))) return false;
    sum->exponent = most(largest, all(TINY)) >> EXPONENT_SHIFT;
    Ints unit = sum->exponent - (EXPONENT_BIAS + kept - 1), high = all(0);
    Words low = (Words)all(0);
    UNROLLED for (int i = 0; i < QUAD; i++) {
        Ints units = to_ints((Floats)values[i] * power_of_two(-unit));
        high += (units >> FRACTION_BITS) * quad->weights[i];
        low += (Words)units * (Words)quad->weights[i];
    }
    low -= (Words)high << FRACTION_BITS;
    sum->value = (to_doubles(high) * WHOLE + to_doubles((Ints)low)) * to_doubles(power_of_two(unit));
    return true;
}

/* Each sum is rounded down to a unit that follows the largest exponent in steps of four. */
static void add_quads(QuadSum *sums, unsigned count, int precision) {
    enum { EXTRA_BITS = 14 };
    Ints largest = sums->exponent;
    for (unsigned q = 1; q < count; q++) largest = most(largest, sums[q].exponent);
    Ints shift = precision + EXTRA_BITS - FRACTION_BITS - ((largest - EXPONENT_BIAS + 3) & ~3), half = shift >> 1;
    Doubles scale = to_doubles(power_of_two(half)) * to_doubles(power_of_two(shift - half));
    for (unsigned q = 0; q < count; q++) {
        Doubles units = sums[q].value * scale;
        _Pragma("GCC unroll 1") each_lane(lane) units[lane] = __builtin_floor(units[lane]);
        sums->value = q ? sums->value + units : units;
    }
    sums->value *= to_doubles(power_of_two(-half)) * to_doubles(power_of_two(half - shift));
}

/* Ties go away from zero. */
INLINE Ints round_to_half(Floats x) {
    enum { DROPPED = 13 };
    Floats size = magnitude(x), lift = (Floats)((size < 0x1p-14F) & (Ints)all_floats(0x1p-14F));
    Floats rounded = (Floats)(((Words)(size + lift) + (1 << (DROPPED - 1))) >> DROPPED << DROPPED) - lift;
    return pick((Ints)size > EXPONENT_BITS, all(INT32_MAX >> DROPPED << DROPPED), (Ints)rounded | ((Ints)x & SIGN_BIT));
}

/* The filter gives no denormal binary32, and only one NaN. */
INLINE Ints canonical(Floats x) {
    Ints size = (Ints)magnitude(x);
    return pick(size > EXPONENT_BITS, all(INT32_MAX), (Ints)x & ((size >= 1 << EXPONENT_SHIFT) | SIGN_BIT));
}

/* Each texel is cut to 8 bits under the exponent of the brightest that has weight. The sum of those fits a float, and
 * is rounded to a half. */
INLINE Ints blend_srgb(const Quad *quads, unsigned count, IrTexelFormat format, unsigned channel) {
    enum { KEPT_BITS = 8, RUN = 8 };
    Ints sum = all(0);
    for (const Quad *quad = quads; quad < quads + count; quad++) {
        Ints codes[QUAD], brightest = all(0);
        UNROLLED for (int i = 0; i < QUAD; i++) {
            codes[i] = channel_bits(&quad->texels[i], format, channel);
            brightest = most(brightest, codes[i] & (quad->weights[i] != 0));
        }
        Ints top_bit = exponent_of(to_floats(srgb_units(brightest | (RUN - 1)))) - EXPONENT_BIAS;
        Ints kept = (Ints)((Words)all(-1) << (Words)most(top_bit + 1 - KEPT_BITS, all(0)));
        UNROLLED for (int i = 0; i < QUAD; i++) sum += (srgb_units(codes[i]) & kept) * quad->weights[i];
    }
    return round_to_half(to_floats(sum) / (SRGB_UNIT * WHOLE));
}

/* The result has the texels' own precision. */
INLINE Ints blend_floats(const Quad *quads, unsigned count, IrTexelFormat format, unsigned channel) {
    enum { GUARD_BITS = 4 };
    bool is_wide = format.channel_bytes == 4;
    int precision = is_wide ? FLOAT_BITS : HALF_BITS, kept = precision + GUARD_BITS;
    QuadSum sums[MOST_QUADS];
    unsigned q = 0;
    do {
        if (!is_wide || !sum_ordinary_quad(&quads[q], channel, kept, &sums[q]))
            sum_any_quad(&quads[q], format, channel, kept, &sums[q]);
    } while (++q < count);
    if (count > 1) add_quads(sums, count, precision);

    /* The nudge is too small to do more than send ties away from zero. */
    Floats value = to_floats(sums->value * ((1 + 0x1p-44) / WHOLE));
    return is_wide ? canonical(value) : round_to_half(value);
}

INLINE Ints blend(const Quad *quads, unsigned count, IrTexelFormat format, unsigned channel) {
    if (channel >= format.channels) return all(0);
    if (format.kind == IR_TEXEL_FLOAT) return blend_floats(quads, count, format, channel);
    if (is_srgb_channel(format, channel)) return blend_srgb(quads, count, format, channel);
    return (Ints)blend_integers(quads, count, format, channel);
}
