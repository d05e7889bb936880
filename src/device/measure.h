/* The measured timeline of `lockstep compare`: a step in a record (base/record.h) for each call that costs time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* An interface defines this as false if its calls would be seen on one kind of device only. */
extern const bool device_is_measurable;

/* If LOCKSTEP_MEASURE names a folder, measures the driver that has just been opened, which began at `began`. */
void measure_start(uint64_t began);
