/* Keeps the data that a measured process copies back (base/kept_data.h). */
#pragma once

#include "base/record.h"
#include "device/copy.h"

void keep_start(const Record *record);

/* Once the copy that has just been made is over, gives `step` its digest, and as `host_us` the time that this took. */
void keep_copy(const Copy *copy, const CopyEnd *target, Step *step);

/* Gives the step of a copy to the device a digest of its first bytes, enough to tell a different input. */
void keep_sample(const Copy *copy, const CopyEnd *source, Step *step);
