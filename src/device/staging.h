/* Faster copies between pageable memory and a GPU. docs/gpu.md says what they keep of CUDA's behaviour, and how. */
#pragma once

#include "device/copy.h"

/* Reads LOCKSTEP_STAGING, and takes over the large copies of the driver that has just been opened. */
CUresult staging_start(void);

/* Makes any copy: staged if that is safe and pays, else by the driver's own call. */
CUresult staging_copy(const Copy *copy, bool *was_staged);
