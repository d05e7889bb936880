#include "model/step_costs.h"

#include <math.h>

#define MIB 0x1p20
#define GIB 0x1p30

static double transfer_us(double bytes, double gigabytes_per_second) { return bytes / gigabytes_per_second / 1e3; }

double signal_us(const GpuTiming *timing) {
    return fmax(timing->launch_and_sync_time - timing->launch_host_time - timing->empty_kernel_time, 0) / 2;
}

static double allocation_us(const GpuTiming *timing, const Step *step) {
    double bytes = (double)step->bytes;
    if (step->flags & STEP_CHEAP) return timing->small_malloc_time;
    if (step->flags & STEP_PAGEABLE) return fmax(timing->register_time, timing->register_per_mib * bytes / MIB);
    if (step->flags & STEP_PINNED) return fmax(timing->pin_time, timing->pin_per_mib * bytes / MIB);
    return timing->malloc_time + timing->malloc_per_gib * bytes / GIB;
}

static double free_us(const GpuTiming *timing, const Step *step) {
    double bytes = (double)step->bytes;
    if (step->flags & STEP_CHEAP) return timing->small_malloc_time;
    if (step->flags & STEP_PAGEABLE) return fmax(timing->unregister_time, timing->unregister_per_mib * bytes / MIB);
    if (step->flags & STEP_PINNED) return fmax(timing->unpin_time, timing->unpin_per_mib * bytes / MIB);
    return timing->free_time + timing->free_per_gib * bytes / GIB;
}

double step_call_us(const GpuTiming *timing, const Step *step) {
    if (step->flags & STEP_NO_CALL) return 0;
    switch (step->kind) {
    case STEP_START: return timing->driver_init_time;
    case STEP_CONTEXT: return timing->context_time;
    case STEP_LOAD: return timing->first_launch_time;
    case STEP_LIBRARY_START: return timing->blas_start_time;
    case STEP_EXIT: return timing->exit_time;
    case STEP_ALLOCATE: return allocation_us(timing, step);
    case STEP_FREE: return free_us(timing, step);
    case STEP_KERNEL: return timing->launch_host_time;
    case STEP_LIBRARY: return timing->blas_host_time;
    case STEP_GRAPH: return timing->graph_host_time;
    case STEP_STREAM: return timing->stream_create_time;
    case STEP_EVENT: return timing->event_host_time;
    case STEP_WAIT: return timing->idle_sync_time;
    case STEP_FOLLOW:
    case STEP_SET: return 0;
    default: return timing->copy_host_time;
    }
}

/* The driver copies pageable memory through a pinned buffer on one thread, so the CPU sets the rate. A buffer in use
 * stays in its cache up to about 16 MiB, and by 64 MiB has left it. */
static double pageable_us(const GpuTiming *timing, const Step *step) {
    double bytes = (double)step->bytes;
    if (step->flags & STEP_UNTOUCHED) return transfer_us(bytes, timing->pageable_untouched_bandwidth);
    double cached = step->flags & STEP_NEW_BUFFER ? 0 : fmin(fmax((64 * MIB - bytes) / (48 * MIB), 0), 1);
    double large =
        step->kind == STEP_COPY_IN ? timing->pageable_to_device_bandwidth : timing->pageable_to_host_bandwidth;
    return transfer_us(cached * bytes, timing->pageable_cached_bandwidth) + transfer_us((1 - cached) * bytes, large);
}

static double least_copy_us(const GpuTiming *timing, const Step *step) {
    double latency = step->flags & STEP_PAGEABLE ? timing->pageable_copy_latency : timing->pinned_copy_latency;
    return fmax(latency - timing->copy_host_time - 2 * signal_us(timing), 0);
}

static double copy_us(const GpuTiming *timing, const Step *step) {
    double rate = step->kind == STEP_COPY_IN ? timing->pinned_to_device_bandwidth : timing->pinned_to_host_bandwidth;
    return least_copy_us(timing, step) +
           (step->flags & STEP_PAGEABLE ? pageable_us(timing, step) : transfer_us((double)step->bytes, rate));
}

static double migration_us(const GpuTiming *timing, const Step *step) {
    double bytes = (double)step->bytes;
    bool in = step->kind == STEP_MIGRATE_IN;
    if (!(step->flags & STEP_ON_DEMAND))
        return timing->prefetch_time +
               transfer_us(bytes, in ? timing->prefetch_to_device_bandwidth : timing->prefetch_to_host_bandwidth);
    double rate = step->flags & STEP_UNTOUCHED ? timing->first_touch_bandwidth
                  : in                         ? timing->fault_to_device_bandwidth
                                               : timing->fault_to_host_bandwidth;
    return (in ? timing->fault_to_device_time : timing->fault_to_host_time) + transfer_us(bytes, rate);
}

/* For a copy or a memset, which the device does as it would a kernel. */
static double streaming_us(const GpuTiming *timing, double traffic, double dram_bandwidth) {
    double cached = fmin(traffic, timing->l2_effective_bytes);
    return timing->empty_kernel_time + transfer_us(cached, timing->l2_write_bandwidth) +
           transfer_us(traffic - cached, dram_bandwidth);
}

double step_work_us(const GpuTiming *timing, const Step *step) {
    switch (step->kind) {
    case STEP_COPY_IN:
    case STEP_COPY_OUT:
    case STEP_COPY_PEER: return copy_us(timing, step);
    case STEP_MIGRATE_IN:
    case STEP_MIGRATE_OUT: return migration_us(timing, step);
    case STEP_COPY_DEVICE: return streaming_us(timing, 2 * (double)step->bytes, timing->dram_copy_bandwidth);
    case STEP_FILL: return streaming_us(timing, (double)step->bytes, timing->dram_write_bandwidth);
    default: return step->time_us;
    }
}

double step_gap_us(const GpuTiming *timing, const Step *step) {
    switch (step->kind) {
    case STEP_HOST_WORK: return timing->callback_time;
    case STEP_KERNEL:
        return (step->flags & STEP_NO_CALL ? timing->graph_kernel_time : timing->launch_gap) -
               timing->empty_kernel_time;
    case STEP_COPY_DEVICE:
    case STEP_FILL: return timing->launch_gap - timing->empty_kernel_time;
    case STEP_COPY_IN:
    case STEP_COPY_OUT: return timing->queued_copy_time - least_copy_us(timing, step);
    default: return 0;
    }
}

LibraryCost library_cost(const GpuTiming *timing, double operations, double bytes, unsigned element_bytes) {
    double teraflops = element_bytes == 8   ? timing->blas_fp64_rate
                       : element_bytes == 4 ? timing->blas_fp32_rate
                                            : timing->blas_fp16_rate * 2 / element_bytes;
    double arithmetic = operations / teraflops / 1e6, memory = transfer_us(bytes, timing->dram_copy_bandwidth);
    double busy = fmax(arithmetic, memory), time = timing->blas_least_time + busy;
    return (LibraryCost){time, fmin(2 * busy / time, 1), memory > arithmetic};
}
