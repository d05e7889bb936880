/* What our driver offers beyond the Driver API. Found by dlsym; NVIDIA's driver has none of it. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

typedef struct {
    CUdeviceptr address;
    size_t bytes; /* may be 0, and the address then anything */
    bool writes;
    size_t width, pitch; /* it touches the first `width` of every `pitch` bytes; zeros if there is no such pattern */
} LockstepAccess;

/* What `lockstep profile` needs to know of work, beside the memory that it touches. */
typedef struct {
    double operations;      /* counting a multiply-add as two */
    unsigned element_bytes; /* of their factors */
} LockstepCost;

/* `host_addresses` has an entry for each access. The function may not call the driver, but for lockstepHostAddress.
 * An error that it returns becomes the context's, like a kernel's fault. */
typedef CUresult (*LockstepHostWork)(const void *data, void *const *host_addresses);

/* Runs `work` on device memory in stream order, with a copy of `data`. A capture records it like any other work. An
 * access outside the memory that a kernel could reach is a fault, CUDA_ERROR_ILLEGAL_ADDRESS, when its turn comes. */
CUresult lockstepLaunchHostWork(CUstream stream, LockstepHostWork work, const void *data, size_t data_bytes,
                                const LockstepAccess *accesses, size_t access_count, LockstepCost cost);

/* For addresses that work finds in device memory: where the range is on the host, or NULL. */
void *lockstepHostAddress(CUdeviceptr address, size_t bytes);

/* Compiles what that launch would, and runs nothing. Events around the launch then time the kernel alone. */
__typeof__(cuLaunchKernel) lockstepCompileLaunch;

/* A call of the program's into the library that holds the address `library` fails with the error of that name. */
void lockstepReportCall(CUresult result, const char *error, const void *library);

/* The same, from a library whose errors are not CUDA's. */
void lockstepReportEntry(const char *entry_point, const char *error, const void *library);

/* While this is set, `lockstep profile` takes this thread's calls and time for a tool's, and not the program's. Events
 * recorded meanwhile keep real time. */
void lockstepProfileIgnore(bool ignores);
