/* A kernel's registers on the modelled GPU. */
#pragma once

#include "model/gpu_model.h"
#include "ptx/ptx.h"

/* From the image's cubin if that was built for this GPU; else from ptxas, as the driver would run it. Failing that, the
 * cubin's all the same, or 0. */
uint32_t registers_on(const GpuModel *gpu, const PtxModule *module, const PtxKernel *kernel);
