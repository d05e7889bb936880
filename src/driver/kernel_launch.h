/* Launching kernels. */
#pragma once

#include "driver/library.h"
#include "driver/queue.h"

enum { MOST_PARAM_BYTES = 32764 };

/* The cluster that a launch would have, or zeros. */
CUresult kernel_cluster(const Function *function, const CUlaunchConfig *config, uint32_t cluster[3]);

/* Whether the GPU that we present could run a launch of this shape. */
CUresult kernel_check(const Function *function, const CUlaunchConfig *config);

/* Gathers arguments, given in either of cuLaunchKernel's ways, into the kernel's `param_bytes`. */
CUresult kernel_pack(const PtxKernel *kernel, void *const *arguments, void *const *extra, char *packed);

CUresult kernel_submit(Stream *stream, const Function *function, const CUlaunchConfig *config, void *const *arguments,
                       void *const *extra);

/* The attribute of a launch with that id, or NULL. */
const CUlaunchAttributeValue *launch_attribute(const CUlaunchConfig *config, CUlaunchAttributeID id);
