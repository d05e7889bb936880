/* What every file of the runtime uses. The runtime is written over the Driver API alone, with which it shares its
 * handles, its error numbers and the layout of most structures. */
#pragma once

#include "api/api.h"
#include "cudart/cuda12.h"
#include "device/device.h"

API_HEADERS_BEGIN
#include <cuda_runtime_api.h>
API_HEADERS_END

#include <stdint.h>

#define driver (*(api_per_thread_stream ? &device_driver_per_thread : &device_driver))

/* Makes `error` the thread's last error, and returns it. */
cudaError_t set_last_error(cudaError_t error);

/* Every result passes through here on its way to the program. */
static inline cudaError_t finish(unsigned result) {
    if (result) set_last_error((cudaError_t)result); /* no tail call, so that `check` finds the entry point's name */
    return (cudaError_t)result;
}

/* Returns from the caller if a driver or runtime call fails. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        unsigned result_ = (call);                                                                                     \
        if (result_) return set_last_error((cudaError_t)result_), (cudaError_t)result_;                                \
    } while (0)

#define REQUIRE(condition, error) TRY((condition) ? cudaSuccess : (error))
#define REQUIRE_VALID(condition) REQUIRE(condition, cudaErrorInvalidValue)

/* The result of a driver call, made in the thread's context, or about a device with no need for one. */
#define IN_CONTEXT(call) finish(device_enter() ?: driver.call)
#define ON_DEVICE(device, call) finish(device_check(device) ?: driver.call)

static inline CUdeviceptr address_of(const void *pointer) { return (uintptr_t)pointer; }

static inline void *pointer_to(CUdeviceptr address) { return (void *)(uintptr_t)address; }

/* A pointer to one of the runtime's types, as a pointer to the driver's twin of it. */
#define AS(Type, pointer)                                                                                              \
    ({                                                                                                                 \
        _Static_assert(sizeof(Type) == sizeof *(pointer), "the driver's type differs from the runtime's");             \
        (Type *)(pointer);                                                                                             \
    })

/* Remembers a failed <<<...>>> launch until the thread reads its last error, so that it can be named at exit.
 * `cause` ends the sentence, and may be empty. */
void note_failed_launch(const char *kernel, const cudaLaunchConfig_t *config, const char *cause, cudaError_t error);
