// The operands that every instruction form is run over: each pair of 32 edge values, then seeded random ones.
#pragma once

#include "cases.h"

constexpr int EDGES = 32, OPERAND_ROWS = 2 * EDGES * EDGES;

// Register families: name, width, then exponent and fraction bits if it holds floating point, and elements packed.
// Forms read NAME0, NAME1 and NAME2, and write NAME. `n` holds bit counts and positions.
#define FAMILIES(X)                                                                                                    \
    X(h, 16, 0, 0, 1)                                                                                                  \
    X(r, 32, 0, 0, 1)                                                                                                  \
    X(l, 64, 0, 0, 1)                                                                                                  \
    X(n, 32, 0, 0, 1)                                                                                                  \
    X(f, 32, 8, 23, 1)                                                                                                 \
    X(d, 64, 11, 52, 1)                                                                                                \
    X(x, 16, 5, 10, 1)                                                                                                 \
    X(y, 16, 8, 7, 1)                                                                                                  \
    X(xx, 32, 5, 10, 2)                                                                                                \
    X(yy, 32, 8, 7, 2)

#define FAMILY_ID(name, ...) FAMILY_##name,
enum FamilyId { FAMILIES(FAMILY_ID) FAMILY_COUNT };

struct Family {
    const char *name;
    int width, exponent_bits, fraction_bits, elements;
};

#define FAMILY_ROW(name, ...) {#name, __VA_ARGS__},
static const Family families[] = {FAMILIES(FAMILY_ROW)};

inline uint64_t low_mask(int bits) { return bits == 64 ? ~0ull : (1ull << bits) - 1; }

static uint64_t integer_operand(int width, int edge, uint64_t seed) {
    uint64_t top = 1ull << (width - 1), half = 1ull << width / 2, random = noise64(seed);
    // clang-format off
    const uint64_t edges[EDGES] = {
        0, 1, 2, 3, 7, 10, 0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0x7fffff, 0x800000, 0x1000001, half - 1,
        half, half / 2, top - 1, top - 2, top, top + 1, top / 2, -1ull, -2ull, -7ull, -0x80ull, -0x81ull, -half,
        0x5555555555555555, 0x0123456789abcdef, 0x8020000000000401};
    // clang-format on
    if (edge >= 0) return edges[edge] & low_mask(width);
    int shortening = random & 1 ? noise64(random) % width : 0;
    return ((int64_t)random >> (64 - width + shortening)) & low_mask(width);
}

static uint64_t count_operand(int edge, uint64_t seed) {
    const uint32_t edges[EDGES] = {0,  1,  2,  3,  4,  7,  8,  9,  15,  16,  17,  23,  24,  30,  31,         32,
                                   33, 40, 47, 48, 62, 63, 64, 65, 127, 128, 255, 256, 257, 288, 0x80000000, ~0u};
    return edge >= 0 ? edges[edge] : noise64(seed) % 70;
}

static uint64_t float_operand(const Family &family, int edge, uint64_t seed) {
    int fraction_bits = family.fraction_bits;
    uint64_t unit = 1ull << fraction_bits, half = unit / 2, sign = unit << family.exponent_bits;
    uint64_t infinity = sign - unit, one = low_mask(family.exponent_bits - 1) << fraction_bits;
    auto power = [&](int exponent) { return one + exponent * unit < infinity ? one + exponent * unit : infinity - 2; };
    // clang-format off
    const uint64_t edges[EDGES] = {
        0, sign, 1, sign | 1, unit - 1, sign | half, unit, sign | (unit + 1),
        one, sign | one, one - 1, one + 1, one - unit, sign | (one - unit), one + half, sign | (power(1) + half / 2),
        power(1) + half, one - 2 * unit + unit / 3, power(7) + unit - unit / 256, power(15), power(16) - 1,
        power(31), sign | power(31), power(32), power(63), power(64), infinity - 1, sign | (infinity - 1),
        infinity, sign | infinity, infinity | half, sign | infinity | 1};
    // clang-format on
    if (edge >= 0) return edges[edge];
    uint64_t random = noise64(seed), choice = noise64(random), body = random & (sign | (unit - 1));
    int spread = (int)(choice >> 8 & 0xffff);
    // Short fractions make ties; exponents near those of the narrower types reach their overflow and denormals.
    if (choice & 8) body &= ~low_mask((choice >> 32) % fraction_bits);
    int borders[] = {-14, -24, 15, -126, -149, 127, -6, 8};
    uint64_t border = one + (borders[choice >> 40 & 7] + spread % 5 - 2) * unit;
    switch (choice & 7) {
    case 0: return random & (2 * sign - 1);
    case 1: return body | spread % 3 * unit;
    case 2: return body | (power(spread % 66) & infinity);
    case 3: return body | (border < infinity ? border : one);
    default: return body | power(spread % 9 - 4);
    }
}

static uint64_t element_operand(int id, int position, int row, int element) {
    const Family &family = families[id];
    int first = row / EDGES, second = row % EDGES, edges[] = {first, second, (first * 7 + second * 13) % EDGES};
    int edge = row < EDGES * EDGES ? (edges[position] + element * 11) % EDGES : -1;
    uint64_t seed = ((id * 3 + position) * 2 + element) * OPERAND_ROWS + row;
    if (id == FAMILY_n) return count_operand(edge, seed);
    return family.exponent_bits ? float_operand(family, edge, seed) : integer_operand(family.width, edge, seed);
}

static uint64_t operand(int id, int position, int row) {
    // In some rows the addend cancels the product, which leaves only what a fused operation keeps.
    bool cancels = position == 2 && row >= EDGES * EDGES && row % 4 == 0;
    if (cancels && id == FAMILY_f) {
        float product = bits_as<float>(operand(id, 0, row)) * bits_as<float>(operand(id, 1, row));
        if (product == product) return bits_as<uint32_t>(-product);
    }
    if (cancels && id == FAMILY_d) {
        double product = bits_as<double>(operand(id, 0, row)) * bits_as<double>(operand(id, 1, row));
        if (product == product) return bits_as<uint64_t>(-product);
    }
    uint64_t value = element_operand(id, position, row, 0);
    return families[id].elements == 2 ? value | element_operand(id, position, row, 1) << 16 : value;
}

// PTX leaves the payload and sign of a computed NaN open, so every NaN compares as the same one.
static uint64_t without_nan_payload(const Family &family, uint64_t value) {
    int width = family.width / family.elements;
    uint64_t infinity = low_mask(family.exponent_bits) << family.fraction_bits;
    for (int shift = 0; family.exponent_bits && shift < family.width; shift += width)
        if ((value >> shift & low_mask(width - 1)) > infinity) value |= low_mask(width) << shift;
    return value;
}
