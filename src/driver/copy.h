/* Copies and memsets. Every form of either is first put in its most general one. */
#pragma once

#include "driver/queue.h"

CUresult copy_check(const Context *context, const CUDA_MEMCPY3D *copy);
CUresult fill_check(const Context *context, const CUDA_MEMSET_NODE_PARAMS_v2 *fill);

/* As a graph's node does: in stream order, whatever the memory. */
CUresult copy_submit(Stream *stream, const CUDA_MEMCPY3D *copy);
CUresult fill_submit(Stream *stream, const CUDA_MEMSET_NODE_PARAMS_v2 *fill);

typedef enum { CALL_SYNCHRONOUS, CALL_ASYNCHRONOUS } CallKind;

/* The whole of an entry point: these take the lock, and hold up the host when CUDA says that the call does. */
CUresult copy_call(const CUDA_MEMCPY3D *copy, CUstream handle, CallKind kind);
CUresult fill_call(const CUDA_MEMSET_NODE_PARAMS_v2 *fill, CUstream handle, CallKind kind);
