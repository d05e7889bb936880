/* What a kernel would take of the GPU that we present, and so how much of it fits there. */
#pragma once

#include "driver/library.h"
#include "model/occupancy.h"

static inline int function_carveout(const Function *function) {
    return function->settings.has_carveout ? function->settings.carveout : ANY_CARVEOUT;
}

/* The largest block that the register file has room for. */
int function_threads_by_registers(const PtxKernel *kernel);
int function_max_threads(const PtxKernel *kernel);
int function_max_dynamic_shared(const PtxKernel *kernel, const FunctionSettings *settings);

/* The cluster that the PTX or the program requires, or zeros. */
void function_required_cluster(const PtxKernel *kernel, const FunctionSettings *settings, uint32_t cluster[3]);

static inline int function_max_cluster(const Function *function) {
    return function->settings.non_portable_clusters ? setup.gpu.max_cluster_blocks : setup.gpu.portable_cluster_blocks;
}

int occupancy_blocks_per_sm(const Function *function, int block_threads, size_t dynamic_shared_bytes);
