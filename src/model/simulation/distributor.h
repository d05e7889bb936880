#pragma once

#include "model/recording/recording.h"

/* In cycles: for each instruction of a block's longest warp, for each of all its warps, and for the block. */
typedef struct {
    double latency_per_op, busy_per_op, overhead;
} CoarseCosts;

/* When the last block ends. */
double distribute(const BlockWork *blocks, uint64_t count, uint32_t sm_count, uint32_t resident,
                  const CoarseCosts *costs, Arena *arena);
