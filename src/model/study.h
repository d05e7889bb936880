/* What is kept about a kernel between its launches, so that one like an earlier one costs little. */
#pragma once

#include "model/profiler.h"
#include "model/recording/recording.h"

typedef struct Study Study;

/* Lists the kernel at its first launch. NULL on failure. */
Study *study_of(const Launch *launch, const GpuModel *gpu, Error *error);
const Listing *study_listing(const Study *study);

/* The launch's shape and the parameters that steer it, as a hash. */
uint64_t study_key(const Study *study, const Launch *launch);

/* Not for two threads at once. */
Status study_launch(Study *study, const Recording *recording, const GpuModel *gpu, bool cold, KernelProfile *profile,
                    Error *error);
