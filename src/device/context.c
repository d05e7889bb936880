/* Primary contexts, and which one a thread works in. The driver's current context is the truth, since a program may
 * change or reset it through the Driver API at any time. */
#include "device/device.h"

#include "base/fork_lock.h"

enum { MAX_DEVICES = 256 };

FORK_SAFE_MUTEX(lock);
static struct {
    CUcontext context;
    bool retained;
} primaries[MAX_DEVICES];

/* The primary context that the thread last selected, if any, and its device. */
static _Thread_local struct {
    CUcontext context;
    int device;
} selected;

CUresult device_check(int device) {
    CUresult result = device_open();
    if (result) return result;
    return device >= 0 && device < device_count() && device < MAX_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult device_primary_context(int device, CUcontext *context) {
    CUresult result = device_check(device);
    if (result) return result;
    pthread_mutex_lock(&lock);
    unsigned flags = 0;
    int active = 0;
    if (primaries[device].retained) result = device_driver.cuDevicePrimaryCtxGetState(device, &flags, &active);
    if (!result && !active) result = device_driver.cuDevicePrimaryCtxRetain(&primaries[device].context, device);
    primaries[device].retained |= !result;
    *context = primaries[device].context;
    pthread_mutex_unlock(&lock);
    return result;
}

CUresult device_select(int device) {
    CUcontext context = NULL;
    CUresult result = device_primary_context(device, &context);
    if (!result) result = device_driver.cuCtxSetCurrent(context);
    if (result) return result;
    selected.context = context;
    selected.device = device;
    return CUDA_SUCCESS;
}

/* The device of which `context` is or was the primary one, or -1. */
static int primary_owner(CUcontext context) {
    int device = MAX_DEVICES - 1;
    pthread_mutex_lock(&lock);
    while (device >= 0 && primaries[device].context != context) device--;
    pthread_mutex_unlock(&lock);
    return device;
}

CUresult device_enter(void) {
    CUresult result = selected.context ? CUDA_SUCCESS : device_open();
    if (result) return result;
    unsigned long long id = 0;
    result = device_driver.cuCtxGetId(NULL, &id); /* only a live context has one */
    if (!result) return CUDA_SUCCESS;
    CUcontext current = NULL;
    if (device_driver.cuCtxGetCurrent(&current)) return result;
    int device = !current || current == selected.context ? selected.device : primary_owner(current);
    return device < 0 ? result : device_select(device);
}

CUresult device_selected(int *device) {
    CUresult result = device_open();
    if (!result && device_driver.cuCtxGetDevice(device)) *device = selected.device;
    return result;
}

void device_prefer(int device) {
    if (!selected.context) selected.device = device;
}

CUresult device_reset(int device) {
    CUresult result = device_check(device);
    if (result) return result;
    pthread_mutex_lock(&lock);
    result = device_driver.cuDevicePrimaryCtxReset(device);
    if (primaries[device].retained) device_driver.cuDevicePrimaryCtxRelease(device);
    primaries[device].retained = false;
    pthread_mutex_unlock(&lock);
    return result;
}
