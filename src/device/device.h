/* The one driver under an interface: NVIDIA's or ours, as LOCKSTEP_ON says, and the calling thread's context on it. */
#pragma once

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* programs still make such calls */
#include <cuda.h>
#include <stdbool.h>

/* Their header is a package of its own, which a small toolkit lacks. */
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

/* A call that the driver lacks returns CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER. */
typedef struct {
#define ENTRY(name, per_thread_suffix) __typeof__(name) *name;
#include "device/entry_points.def"
#undef ENTRY
} Driver;

/* Valid once device_open has succeeded. In the second, stream 0 is the per-thread stream. Large pageable copies made
 * through these are staged, and under `lockstep compare` the calls that cost time are measured. */
extern Driver device_driver, device_driver_per_thread;

/* Each interface defines this: the folder of our driver, relative to the interface's own library. */
extern const char device_cpu_folder[];

/* An interface may define this, if a driver from before CUDA 13 can load its code. */
extern const int device_oldest_driver;

/* Loads and initialises the driver on the first call, and gives the same result ever after. */
CUresult device_open(void);

/* These three need the driver open. */
bool device_is_cpu(void);
int device_count(void);
void *device_extension(const char *name);

/* Opens the driver and makes sure that the thread has a live context: the one that is current, or else the primary
 * context of the device it last selected. It takes no lock if there is one already. */
CUresult device_enter(void);

/* The rest open the driver too. A device that does not exist is CUDA_ERROR_INVALID_DEVICE. */
CUresult device_check(int device);
CUresult device_primary_context(int device, CUcontext *context);

/* Makes the device's primary context current. */
CUresult device_select(int device);

/* The device that device_enter would choose, without creating a context. */
CUresult device_selected(int *device);

/* Names the device for a thread that has not selected one. */
void device_prefer(int device);

/* Destroys the primary context, which each thread's next device_enter creates again. */
CUresult device_reset(int device);
