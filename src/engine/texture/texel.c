#include "engine/texture/texel.h"

#include "base/bits.h"

#include <math.h>
#include <string.h>

/* As read from an H100. */
const uint16_t srgb_values[256] = {
    0,     10,    20,    30,    40,    50,    60,    70,    80,    90,    100,   110,   120,   132,   144,   156,
    170,   184,   198,   214,   230,   246,   262,   280,   300,   318,   338,   360,   380,   402,   426,   448,
    472,   500,   524,   552,   580,   608,   636,   664,   696,   728,   760,   792,   824,   860,   896,   932,
    968,   1008,  1048,  1088,  1128,  1168,  1208,  1248,  1296,  1344,  1384,  1432,  1480,  1528,  1576,  1632,
    1680,  1728,  1792,  1840,  1888,  1952,  2000,  2064,  2128,  2176,  2240,  2304,  2368,  2432,  2496,  2560,
    2624,  2704,  2768,  2832,  2912,  2976,  3056,  3120,  3200,  3280,  3344,  3424,  3504,  3584,  3664,  3744,
    3840,  3904,  4000,  4096,  4160,  4256,  4352,  4448,  4544,  4640,  4736,  4832,  4928,  5024,  5120,  5216,
    5312,  5408,  5504,  5632,  5728,  5824,  5952,  6048,  6144,  6272,  6368,  6496,  6592,  6720,  6848,  6944,
    7072,  7200,  7328,  7424,  7552,  7680,  7808,  7936,  8064,  8192,  8320,  8448,  8576,  8704,  8832,  9024,
    9152,  9280,  9408,  9536,  9728,  9856,  9984,  10112, 10304, 10432, 10560, 10752, 10880, 11072, 11200, 11392,
    11520, 11648, 11840, 12032, 12160, 12352, 12480, 12672, 12800, 12992, 13184, 13376, 13504, 13696, 13888, 14016,
    14208, 14400, 14592, 14784, 14976, 15168, 15360, 15488, 15744, 15872, 16128, 16256, 16512, 16640, 16896, 17024,
    17280, 17536, 17664, 17920, 18048, 18304, 18560, 18688, 18944, 19200, 19328, 19584, 19840, 19968, 20224, 20480,
    20608, 20864, 21120, 21376, 21632, 21760, 22016, 22272, 22528, 22784, 22912, 23168, 23424, 23680, 23936, 24192,
    24448, 24704, 24960, 25216, 25472, 25728, 25984, 26240, 26496, 26752, 27008, 27264, 27520, 27776, 28032, 28288,
    28544, 28800, 29056, 29312, 29696, 29952, 30208, 30464, 30720, 30976, 31232, 31488, 32000, 32256, 32512, 32768};

/* Toward zero, so a finite value stays finite. */
static uint32_t to_half(uint32_t bits) {
    enum { REBIAS = 127 - 15, LARGEST = 0x7bff, INFINITE = 0x7c00, DROPPED = 13 };
    uint32_t sign = bits >> 16 & 0x8000, exponent = bits >> 23 & 0xff, fraction = bits & 0x7fffff;
    if (exponent == 0xff) return sign | INFINITE | MAX(fraction >> DROPPED, fraction != 0);
    if (exponent <= REBIAS) return sign | (fraction | 1 << 23) >> MIN(DROPPED + 1 + REBIAS - exponent, 31);
    return sign | MIN((exponent - REBIAS) << 10 | fraction >> DROPPED, LARGEST);
}

/* The magnitude is first cut to four more bits than the result has. NaN gives 0. */
static uint32_t to_normalised(float value, unsigned bits, bool is_signed) {
    enum { EXTRA_BITS = 4 };
    if (!(value > 0 || (is_signed && value < 0))) return 0;
    bits -= is_signed;
    uint32_t fixed = (uint32_t)ldexpf(fminf(fabsf(value), 1), (int)(bits + EXTRA_BITS));
    uint32_t magnitude = (fixed - (fixed >> bits) + (uint32_t)low_bits(EXTRA_BITS - 1)) >> EXTRA_BITS;
    return value < 0 ? -magnitude : magnitude;
}

static uint32_t to_srgb(float value) {
    return to_normalised(value <= 0.0031308F ? 12.92F * value : 1.055F * powf(value, 1 / 2.4F) - 0.055F, 8, false);
}

static uint32_t encode_channel(IrTexelFormat format, unsigned channel, uint32_t bits, bool saturates) {
    unsigned width = 8U * format.channel_bytes;
    int64_t largest = (int64_t)low_bits(width - (format.kind == IR_TEXEL_SIGNED));
    float value;
    memcpy(&value, &bits, sizeof value);
    switch (format.kind) {
    case IR_TEXEL_UNSIGNED: return saturates ? (uint32_t)MIN(bits, largest) : bits;
    case IR_TEXEL_SIGNED: return saturates ? (uint32_t)MAX(MIN((int32_t)bits, largest), ~largest) : bits;
    case IR_TEXEL_FLOAT: return width == 16 ? to_half(bits) : bits;
    default:
        return is_srgb_channel(format, channel) ? to_srgb(value)
                                                : to_normalised(value, width, format.kind == IR_TEXEL_SNORM);
    }
}

void texel_encode(IrTexelFormat format, const uint32_t values[MOST_CHANNELS], bool saturates, void *texel) {
    for (unsigned channel = 0; channel < format.channels; channel++) {
        uint32_t bits = encode_channel(format, channel, values[channel], saturates);
        memcpy((char *)texel + channel * format.channel_bytes, &bits, format.channel_bytes);
    }
}
