/* Copies and fills of host addresses, spread over the workers when they are large. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *start;
    size_t row_pitch, slice_pitch;
} Pitched;

/* `depth` slices of `height` rows of `width` bytes. */
typedef struct {
    size_t width, height, depth;
} Extent;

typedef struct {
    Pitched to, from; /* a fill has no `from.start` */
    Extent extent;
    uint32_t pattern; /* what a fill repeats, from the start of each row */
} Transfer;

static inline size_t extent_bytes(Extent extent) { return extent.width * extent.height * extent.depth; }

/* From the first byte to just past the last. The extent must not be empty. */
static inline size_t pitched_span(Pitched side, Extent extent) {
    return (extent.depth - 1) * side.slice_pitch + (extent.height - 1) * side.row_pitch + extent.width;
}

void transfer_run(const Transfer *transfer);

/* Whether it takes less time than handing it to another thread would. */
bool transfer_is_brief(const Transfer *transfer);
