/* What every entry point of the driver stands on.
 *
 * One lock guards all of the driver's objects. An entry point holds it throughout, except while it runs or waits for
 * work (driver/queue.h). Functions in the driver's headers expect it to be held unless they say otherwise. */
#pragma once

#include "api/api.h"
#include "base/bits.h"
#include "model/gpu_model.h"

/* This makes cuda.h declare every revision of a function under its own name. */
#define __CUDA_API_VERSION_INTERNAL
API_HEADERS_BEGIN
#include <cuda.h>
API_HEADERS_END

#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 16 };

/* Fixed once cuInit has succeeded. */
typedef struct {
    GpuModel gpu;
    int device_count;
    int device_numbers[MOST_DEVICES]; /* what each device is called before CUDA_VISIBLE_DEVICES */
    bool launches_block;
} Setup;

extern Setup setup;

/* Fills that in, and starts device memory. Says what is wrong with a bad setting. */
CUresult setup_read(void);

#define GPU(attribute) setup.gpu.attributes[CU_DEVICE_ATTRIBUTE_##attribute]

static inline uint32_t gpu_architecture(void) {
    return (uint32_t)(10 * GPU(COMPUTE_CAPABILITY_MAJOR) + GPU(COMPUTE_CAPABILITY_MINOR));
}

static inline CUresult device_check(CUdevice device) {
    return device >= 0 && device < setup.device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

void driver_lock(void);
void driver_unlock(void);

/* Takes the lock if the driver may be called now. */
CUresult driver_enter(void);
void driver_return(void);

/* Whether the program's code is running within a call of ours, as a callback or a signal handler. It may make none. */
bool driver_is_beneath(void);

static inline void driver_leave(const CUresult *entered) {
    if (*entered == CUDA_SUCCESS) driver_return();
}

/* Opens an entry point, and holds the lock until it returns. */
#define ENTER()                                                                                                        \
    const CUresult entered __attribute__((cleanup(driver_leave))) = driver_enter();                                    \
    if (entered) return entered

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        CUresult tried_ = (call);                                                                                      \
        if (tried_) return tried_;                                                                                     \
    } while (0)

#define REQUIRE_OR(condition, error)                                                                                   \
    do {                                                                                                               \
        if (!(condition)) return CUDA_ERROR_##error;                                                                   \
    } while (0)

#define REQUIRE(condition) REQUIRE_OR(condition, INVALID_VALUE)

/* Stores an entry point's one result, and succeeds. */
#define ANSWER(pointer, ...) ((pointer) ? (*(pointer) = (__VA_ARGS__), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

/* Set while this thread runs a callback of the program's, which may not call the driver. */
extern _Thread_local bool driver_in_callback;

/* A number for a context, stream or capture that no other has had. */
unsigned long long driver_new_id(void);

CUresult driver_result(Status status);

/* Says what `use` of an entry point is missing, and returns CUDA_ERROR_NOT_SUPPORTED. */
CUresult driver_lacks(const char *use);

/* For the notice at exit: a kernel was launched, or the host has waited for the device. */
void driver_note_launch(CUfunction function);
void driver_note_wait(void);
