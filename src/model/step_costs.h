/* What one step of a program costs by itself. */
#pragma once

#include "base/record.h"
#include "model/gpu_model.h"

/* The host's time in the call, before any waiting. */
double step_call_us(const GpuTiming *timing, const Step *step);

/* The time of the work that the call queues. */
double step_work_us(const GpuTiming *timing, const Step *step);

/* From the end of a stream's last work to the start of this, when it is already queued. Nsight Compute's time for a
 * kernel includes set-up that a queue overlaps, so this may be negative. */
double step_gap_us(const GpuTiming *timing, const Step *step);

/* For word of new work to reach the GPU, and again for word of its end to reach the host. */
double signal_us(const GpuTiming *timing);

typedef struct {
    double time_us, gpu_share;
    bool is_bound_by_memory;
} LibraryCost;

/* A cuBLAS call, by a roofline. Its factors have `element_bytes` each. */
LibraryCost library_cost(const GpuTiming *timing, double operations, double bytes, unsigned element_bytes);
