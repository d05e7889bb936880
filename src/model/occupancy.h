/* How many blocks one SM holds at once. */
#pragma once

#include "model/gpu_model.h"

enum { ANY_CARVEOUT = -1 };

typedef struct {
    int registers, threads;
    uint64_t shared_bytes; /* static and dynamic */
    int carveout;          /* the percentage of shared memory that the program prefers */
} BlockNeeds;

typedef struct {
    int blocks;
    const char *limit;     /* "warps", "blocks", "registers" or "shared memory" */
    uint64_t shared_bytes; /* what that takes from the L1 cache */
} Residency;

Residency occupancy_of(const GpuModel *gpu, BlockNeeds needs);

/* The largest block that the register file has room for. */
int occupancy_threads_by_registers(const GpuModel *gpu, int registers);

/* Shared memory and the L1 cache are one array, which can be split at a few places only. */
uint64_t occupancy_shared_bytes(const GpuModel *gpu, int carveout, uint64_t block_bytes);

/* An image with no cubin does not say, and gives 0. The number assumed then never limits a block. */
static inline int occupancy_registers(uint32_t stated) { return !stated ? 32 : stated > 255 ? 255 : (int)stated; }
