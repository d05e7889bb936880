#include "report/compare/difference.h"

#include "base/bits.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Fewer values than these say little about their type. */
enum { MANY = 64 };

static const struct {
    const char *name;
    size_t bytes;
    double least_normal;
    int reach; /* programs ordinarily compute with values from 2^-reach to 2^reach */
} types[] = {
    [ELEMENT_BYTE] = {"byte", 1, 0, 0},
    [ELEMENT_INT] = {"int", 4, 0, 0},
    [ELEMENT_FLOAT] = {"float", 4, FLT_MIN, 64},
    [ELEMENT_DOUBLE] = {"double", 8, DBL_MIN, 256},
};

const char *element_name(ElementType type) { return types[type].name; }
size_t element_bytes(ElementType type) { return types[type].bytes; }

static double value_at(const char *data, ElementType type, size_t index) {
    const char *place = data + index * types[type].bytes;
    switch (type) {
    case ELEMENT_BYTE: return (unsigned char)*place;
    case ELEMENT_INT: return *(int32_t *)memcpy(&(int32_t){0}, place, sizeof(int32_t));
    case ELEMENT_FLOAT: return *(float *)memcpy(&(float){0}, place, sizeof(float));
    default: return *(double *)memcpy(&(double){0}, place, sizeof(double));
    }
}

/* Odd, so that every member of a small structure is met. */
static size_t sample_step(size_t count) { return count >> 16 | 1; }

typedef struct {
    ElementType type;
    uint64_t ordinary, tiny, huge; /* of normal values; a marker such as FLT_MAX counts once */
    double typical;                /* the geometric mean of the ordinary ones */
} Census;

/* A quarter of random words are huge as floats, and so are the low halves of doubles. */
static Census take_census(const char *const sides[2], ElementType type, size_t bytes) {
    Census census = {.type = type};
    double exponents = 0, last_huge = 0;
    size_t count = bytes % types[type].bytes ? 0 : bytes / types[type].bytes;
    for (size_t i = 0; i < count; i += sample_step(count)) {
        for (int side = 0; side < 2; side++) {
            double value = value_at(sides[side], type, i);
            if (!isfinite(value) || fabs(value) < types[type].least_normal) continue;
            if (ilogb(value) > types[type].reach) {
                census.huge += value != last_huge;
                last_huge = value;
            } else if (ilogb(value) < -types[type].reach) {
                census.tiny++;
            } else {
                census.ordinary++;
                exponents += ilogb(value);
            }
        }
    }
    census.typical = census.ordinary ? exp2(exponents / (double)census.ordinary) : 0;
    return census;
}

static bool fits(Census census) {
    return census.ordinary > 9 * census.huge &&
           (census.ordinary >= MANY || abs(ilogb(census.typical)) <= types[census.type].reach / 2);
}

/* Doubles that hold short numbers look like floats too, but their low halves are 0. */
static bool has_many_low_halves(const char *const sides[2], size_t bytes) {
    size_t count = bytes / sizeof(double), found = 0;
    for (size_t i = 0; i < count; i += sample_step(count))
        found += value_at(sides[0], ELEMENT_INT, 2 * i) != 0 && value_at(sides[1], ELEMENT_INT, 2 * i) != 0;
    return found >= MANY / 4;
}

static bool is_negative_integer(const char *data, ElementType type, size_t index) {
    return !memcmp(data + (index + 1) * types[type].bytes - 2, "\xFF\xFF", 2);
}

/* CPUs and GPUs make different NaNs, but none that looks like a small negative integer. */
static bool is_computed_nan(const char *data, ElementType type, size_t index) {
    return isnan(value_at(data, type, index)) && !is_negative_integer(data, type, index);
}

/* Where terms cancel, the error is that of the terms, so small elements are measured against typical ones. Denormals
 * are taken for small integers, unless there are values on their way to underflow. */
static double error_at(const char *const sides[2], size_t index, const Census *census) {
    ElementType type = census->type;
    if (type < ELEMENT_FLOAT) return INFINITY;
    double left = value_at(sides[0], type, index), right = value_at(sides[1], type, index);
    double size = MAX(fabs(left), fabs(right));
    if (left == right || (is_computed_nan(sides[0], type, index) && is_computed_nan(sides[1], type, index))) return 0;
    if (!isfinite(left) || !isfinite(right) || (size < types[type].least_normal && !census->tiny)) return INFINITY;
    return fabs(left - right) / MAX(size, census->typical);
}

static Difference compare_as(const char *const sides[2], size_t bytes, Census census, double tolerance) {
    enum { BLOCK_BYTES = 256 };
    size_t size = types[census.type].bytes;
    Difference result = {.type = census.type, .elements = bytes / size};
    for (size_t block = 0; block < bytes; block += BLOCK_BYTES) {
        size_t end = MIN(block + BLOCK_BYTES, bytes);
        if (!memcmp(sides[0] + block, sides[1] + block, end - block)) continue;
        for (size_t i = block / size; i < end / size; i++) {
            if (!memcmp(sides[0] + i * size, sides[1] + i * size, size)) continue;
            double error = error_at(sides, i, &census);
            bool is_wrong = error > tolerance;
            if (!result.unequal || (is_wrong && !result.wrong)) result.first = i;
            result.unequal++;
            result.wrong += is_wrong;
            result.largest_error = MAX(result.largest_error, error);
        }
    }
    for (int side = 0; side < 2; side++) result.first_values[side] = value_at(sides[side], census.type, result.first);
    return result;
}

static Difference compare_exactly(const char *const sides[2], size_t bytes) {
    if (bytes % sizeof(int32_t)) return compare_as(sides, bytes, (Census){.type = ELEMENT_BYTE}, 0);
    Difference as_floats = compare_as(sides, bytes, (Census){.type = ELEMENT_FLOAT}, 0);
    bool only_nans_differ = !as_floats.wrong && isnan(as_floats.first_values[0]);
    return only_nans_differ ? as_floats : compare_as(sides, bytes, (Census){.type = ELEMENT_INT}, 0);
}

/* The type is chosen by looks, not by which gives the kindest result: a wrong float can pass for a rounded double. */
Difference difference_between(const void *left, const void *right, size_t bytes, Tolerance tolerance) {
    const char *const sides[2] = {left, right};
    Census floats = take_census(sides, ELEMENT_FLOAT, bytes), doubles = take_census(sides, ELEMENT_DOUBLE, bytes);
    if (!fits(floats))
        return fits(doubles) ? compare_as(sides, bytes, doubles, tolerance.of_double) : compare_exactly(sides, bytes);
    Difference as_floats = compare_as(sides, bytes, floats, tolerance.of_float);
    if (!as_floats.wrong || !fits(doubles) || has_many_low_halves(sides, bytes)) return as_floats;
    Difference as_doubles = compare_as(sides, bytes, doubles, tolerance.of_double);
    return as_doubles.wrong ? as_floats : as_doubles;
}
