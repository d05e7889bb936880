/* The runtime's many kinds of copy, each as the driver's one general description. Graphs share these. */
#pragma once

#include "cudart/runtime.h"

/* When a copy or memset happens: before the call returns, or in a stream. */
typedef struct {
    bool queued;
    cudaStream_t stream;
} When;

#define NOW ((When){false, NULL})
#define IN_STREAM(stream) ((When){true, stream})

/* The result of a driver call or of its Async twin. */
#define AT(when, call, ...)                                                                                            \
    finish((when).queued ? driver.call##Async(__VA_ARGS__, (when).stream) : driver.call(__VA_ARGS__))

cudaError_t copy_to_driver(const struct cudaMemcpy3DParms *from, CUDA_MEMCPY3D *to);
cudaError_t copy_from_driver(const CUDA_MEMCPY3D *from, struct cudaMemcpy3DParms *to);

struct cudaMemcpy3DParms linear_copy(void *target, const void *source, size_t bytes, enum cudaMemcpyKind kind);

/* The device address for a copy of `kind` to or from part of a variable. */
cudaError_t symbol_as_target(const void *symbol, size_t offset, size_t bytes, enum cudaMemcpyKind kind, void **part);
cudaError_t symbol_as_source(const void *symbol, size_t offset, size_t bytes, enum cudaMemcpyKind kind, void **part);
