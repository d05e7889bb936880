/* The cost model: how many threads run together. */
#include "ir/schedule/schedule.h"

#include <stdlib.h>

void ir_plan_gangs(IrKernel *kernel, const IrCuts *cuts) {
    IrLayout *layout = &kernel->layout;
    layout->lane_bits = (uint8_t)log2_ceil(kernel->variant.vector_bytes / 4);
    layout->gang_bits = WARP_BITS;
    unsigned row_bits = (unsigned)__builtin_popcount(layout->masks[0]);
    if (row_bits >= 2) layout->lane_bits = (uint8_t)MIN(layout->lane_bits, row_bits);
    if (cuts->general || !ir_pass_enabled(kernel, IR_PASS_gang)) return;
    const char *forced = getenv("LOCKSTEP_GANG");
    layout->gang_bits = (uint8_t)MIN(forced ? atoi(forced) : 6, layout->bits);
    layout->lane_bits = MIN(layout->lane_bits, layout->gang_bits);
}
