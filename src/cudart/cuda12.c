/* The entry points of libcudart.so.12 that CUDA 13 changed or removed. */
#include "cudart/runtime.h"

#if RUNTIME_MAJOR == 12

/* The symbol is given as text, because the header or cuda12.h has another meaning for most of these names. */
#define EXPORT(function, symbol, parameters, result)                                                                   \
    API_EXPORT cudaError_t function parameters __asm__(symbol);                                                        \
    cudaError_t function parameters { return result; }
#define EXPORT_PER_THREAD(function, symbol, parameters, call)                                                          \
    EXPORT(function, symbol "_ptsz", parameters, (stream = stream ? stream : cudaStreamPerThread, call))

#define ENTRY(name, parameters, call) EXPORT(plain_##name, #name, parameters, call)
#define PER_THREAD(name, parameters, call) EXPORT_PER_THREAD(per_thread_##name, #name, parameters, call)
#define STREAM_ENTRY(name, parameters, call)                                                                           \
    EXPORT(plain_##name, #name, parameters, call) EXPORT_PER_THREAD(per_thread_##name, #name, parameters, call)
#define REFUSED(name) ENTRY(name, (void), api_refuse(#name))

static struct cudaMemLocation location_of(int device) {
    return (struct cudaMemLocation){device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice,
                                    device};
}

static cudaError_t batch_without_culprit(size_t *culprit, cudaError_t error) {
    if (error && culprit) *culprit = SIZE_MAX;
    return error;
}

#include "cudart/cuda12.def"

#endif
