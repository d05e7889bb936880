/* The kernels and variables that nvcc's start-up code registers. Registering only takes notes: the driver first sees
 * an image when one of its symbols is used. The lookups enter the thread's context. */
#pragma once

#include "cudart/runtime.h"

/* `function` is the address of a kernel in host code, or a handle from the driver. Takes no lock after the first use.
 */
cudaError_t registry_kernel(const void *function, CUkernel *kernel);

/* The same kernel, as loaded in the current context. */
cudaError_t registry_function(const void *function, CUfunction *loaded);

/* The result of a driver call in which `loaded` stands for that. */
#define WITH_FUNCTION(function, call)                                                                                  \
    ({                                                                                                                 \
        CUfunction loaded = NULL;                                                                                      \
        registry_function(function, &loaded) ?: finish(driver.call);                                                   \
    })

/* The way back to the host address. Either handle may be NULL. For a kernel that nobody registered, it gives `kernel`.
 */
void *registry_host_function(CUkernel kernel, CUfunction loaded);

/* A kernel's name for a message. */
const char *registry_name(const void *function);

cudaError_t registry_variable(const void *symbol, CUdeviceptr *address, size_t *bytes);
