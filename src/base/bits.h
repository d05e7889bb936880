/* Small integer helpers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t divide_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }
static inline uint64_t round_up(uint64_t value, uint64_t unit) { return divide_up(value, unit) * unit; }
static inline bool is_power_of_two(uint64_t value) { return value && !(value & (value - 1)); }
static inline uint64_t low_bits(unsigned count) { return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1; }

/* The number of bits needed to hold `value`. */
static inline unsigned bit_length(uint64_t value) { return value ? 64 - (unsigned)__builtin_clzll(value) : 0; }
static inline unsigned log2_ceil(uint64_t value) { return bit_length(value - 1); }
static inline unsigned trailing_zeros(uint64_t value) { return value ? (unsigned)__builtin_ctzll(value) : 64; }

/* Fibonacci hashing: the high bits of the result are spread evenly. */
static inline uint64_t scatter(uint64_t value) { return value * UINT64_C(0x9e3779b97f4a7c15); }

static inline int64_t sign_extend(uint64_t value, unsigned bits) {
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* Whether `count` items from `start` end by `limit`, with no overflow. */
static inline bool lies_within(uint64_t start, uint64_t count, uint64_t limit) {
    return start <= limit && count <= limit - start;
}

/* How many indices `i` below `count` meet a condition that holds up to some point. bsearch finds only equals. */
#define COUNT_WHILE(i, count, condition)                                                                               \
    ({                                                                                                                 \
        size_t low_ = 0;                                                                                               \
        for (size_t high_ = (count); low_ < high_;) {                                                                  \
            size_t i = (low_ + high_) / 2;                                                                             \
            if (condition)                                                                                             \
                low_ = i + 1;                                                                                          \
            else                                                                                                       \
                high_ = i;                                                                                             \
        }                                                                                                              \
        low_;                                                                                                          \
    })
