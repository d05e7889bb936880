/* Divides the time of a measured run among its parts, and takes out what measuring cost. */
#pragma once

#include "report/profile/profile.h"

/* The command's view of a run, in microseconds by the clock of its steps. */
typedef struct {
    double start_us, end_us;
    int pid; /* of the process that it started */
} RunSpan;

/* Sets the parts, host_us (the rest) and total_us of `run`. Kernels and copies count in full, though they may overlap.
 * A call on the host counts only while the device is idle, since it may be waiting for it.
 * `kernels_us`, unless negative, replaces the kernels' time: the model slows them down on the CPU. */
void breakdown_run(Profile *run, RunSpan span, double kernels_us);
