/* The few Driver API calls that the command makes itself, on the driver that the settings select. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

typedef struct {
    const char *path;
    void *library;
    __typeof__(cuDeviceGetCount) *device_count;
    __typeof__(cuDeviceGet) *device;
    __typeof__(cuDeviceGetName) *name;
    __typeof__(cuDeviceTotalMem) *total_memory;
    __typeof__(cuDeviceGetAttribute) *attribute;
} Driver;

/* Loads and initialises the driver, or quits. */
Driver driver_open(void);

/* Quits if the driver does not start with the present settings, and else gives the first device's name. Leaves this
 * process as it is. */
const char *driver_check(void);

/* Quits with the reason, and then the advice, if there is no NVIDIA GPU to be used. */
void require_gpu(const char *advice);

/* Before a run: quits if the device or model that was asked for is not there. If none was, a terminal is told which
 * device it is. */
void driver_choose(bool names_model);

/* Any other entry point, or quits. */
void *driver_function(const Driver *driver, const char *name);

const char *driver_device_name(const Driver *driver, int ordinal);
int driver_attribute(const Driver *driver, int ordinal, CUdevice_attribute attribute);

/* Such as 90 for compute capability 9.0. */
int driver_architecture(const Driver *driver, int ordinal);
