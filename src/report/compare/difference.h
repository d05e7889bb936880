/* How two versions of some data differ. A copy has no type, so the bytes themselves must say whether they are floats.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { ELEMENT_BYTE, ELEMENT_INT, ELEMENT_FLOAT, ELEMENT_DOUBLE } ElementType;

/* The most that an element may differ by, relative to its size, or to a typical element's if that is larger. */
typedef struct {
    double of_float, of_double;
} Tolerance;

typedef struct {
    ElementType type;
    uint64_t elements;
    uint64_t unequal, wrong; /* in any bit; by more than rounding */
    double largest_error;    /* of floats and doubles; infinite if only one is finite */
    uint64_t first;          /* the first wrong element, or else the first unequal one */
    double first_values[2];
} Difference;

const char *element_name(ElementType type);
size_t element_bytes(ElementType type);

Difference difference_between(const void *left, const void *right, size_t bytes, Tolerance tolerance);
