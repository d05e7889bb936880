/* The runtime's channel descriptors and the driver's array formats. */
#pragma once

#include "cudart/runtime.h"

cudaError_t format_from_channels(const struct cudaChannelFormatDesc *channels, CUarray_format *format, unsigned *count);
struct cudaChannelFormatDesc format_to_channels(CUarray_format format, unsigned count);

/* An array's shape, and the bytes of one element. */
cudaError_t array_describe(cudaArray_const_t array, CUDA_ARRAY3D_DESCRIPTOR *descriptor, size_t *element_bytes);
