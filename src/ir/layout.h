/* How a block's threads map onto vector lanes.
 *
 * Each thread has an index whose bits are taken from threadIdx.x, y and z, each padded to a power of two. The low
 * `lane_bits` of the index pick a lane of a host vector, the bits up to `gang_bits` pick one of the vectors (slices)
 * that run interleaved as a gang, and the rest count gangs. Where a kernel can observe warps, the low five bits are
 * the real lane. */
#pragma once

#include "base/bits.h"

enum { IR_INDEX_BITS = 12 };

typedef struct {
    uint16_t masks[3]; /* the index bits that make up each of x, y and z, in order */
    uint8_t bits, gang_bits, lane_bits;
    bool linear;    /* the index is the thread's linear number instead, and masks[0] covers it */
    uint32_t count; /* above every real thread's index; 0 if that is the launch's thread count */
} IrLayout;

static inline uint32_t ir_thread_id(const IrLayout *layout, unsigned dimension, uint32_t index) {
    uint32_t id = 0;
    for (unsigned bit = layout->bits; bit--;)
        if (layout->masks[dimension] >> bit & 1) id = id << 1 | (index >> bit & 1);
    return id;
}
