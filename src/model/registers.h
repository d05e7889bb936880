/* A kernel's registers on the modelled GPU. */
#pragma once

#include "model/listing/listing.h"

/* From the image's cubin if that was built for this GPU; else from ptxas, as the driver would run it. Failing that, the
 * cubin's all the same, or 0. */
uint32_t registers_on(const GpuModel *gpu, const PtxModule *module, const PtxKernel *kernel);

/* What ptxas spills to stay within the source's registers; zeros if it cannot be asked. */
Spills spills_on(const GpuModel *gpu, const ListingSource *source);
