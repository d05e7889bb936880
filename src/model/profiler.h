/* One kernel launch on a model of a GPU. */
#pragma once

#include "engine/launch.h"
#include "model/gpu_model.h"

#include <jansson.h>

/* Once, before any launch. With `cold`, each launch starts with empty caches. */
void profiler_start(const GpuModel *model, bool cold);

typedef struct {
    uint32_t id;               /* counts from 0; launches that behave alike share one */
    double time_us, gpu_share; /* the second is the fraction of the GPU that it needs */
    json_t *details;           /* the caller's, the first time that an id is returned; otherwise NULL */
} KernelProfile;

/* In place of launch_run. The grid runs with probes, is undone, and runs again to be timed. Where that is not safe,
 * the first run stands and `cpu_us` is negative. */
Status profiler_run(const Launch *launch, KernelProfile *profile, double *cpu_us, Error *error);

/* A copy or fill of device memory, which leaves its last bytes in L2. */
void profiler_note_copy(uint64_t address, uint64_t bytes, bool writes);
