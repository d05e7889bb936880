/* A recording's tallies in the terms of Nsight Compute. */
#pragma once

#include "model/recording/recording.h"

typedef struct {
#define COUNTER(name) double name;
#include "model/counters.def"
#undef COUNTER
    double operations[UNIT_COUNT], flops[UNIT_COUNT]; /* warp instructions; what threads compute */
    double dram_read_bytes, dram_write_bytes, host_bytes;
} Counters;

/* `lines` has an entry for each of the listing's. */
void counters_by_line(const Recording *recording, const GpuTiming *timing, Counters *lines);
Counters counters_of(const Recording *recording, const Counters *lines);
void counters_add(Counters *sum, const Counters *more);
