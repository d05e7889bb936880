/* Host functions in stream order. */
#pragma once

#include "driver/queue.h"

CUresult host_function_submit(Stream *stream, CUDA_HOST_NODE_PARAMS_v2 function);

/* How many bytes of the function's `userData` are ours, and must be copied with it. 0 for a function of the program's.
 */
size_t host_function_data_bytes(CUDA_HOST_NODE_PARAMS_v2 function);
