/* Primary contexts, and which one a thread works in. The driver's current context is the truth, since a program may
 * change it through the Driver API at any time; what is kept here only remembers that it was found alive. */
#include "device/device.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MAX_DEVICES = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUcontext retained[MAX_DEVICES];
static atomic_uint resets;

static _Thread_local struct {
    CUcontext context; /* found alive when `resets` had the value below */
    unsigned resets;
    int device; /* of the last primary context that the thread used */
    bool primary, chose;
} thread;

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
    if (retained[device]) result = device_driver.cuDevicePrimaryCtxGetState(device, &flags, &active);
    if (!result && !active) result = device_driver.cuDevicePrimaryCtxRetain(&retained[device], device);
    *context = retained[device];
    pthread_mutex_unlock(&lock);
    return result;
}

static CUresult enter_primary(int device) {
    unsigned seen = resets;
    CUcontext context = NULL;
    CUresult result = device_primary_context(device, &context);
    if (!result) result = device_driver.cuCtxSetCurrent(context);
    if (result) return result;
    thread.context = context;
    thread.resets = seen;
    thread.device = device;
    thread.primary = true;
    return CUDA_SUCCESS;
}

static bool is_ours(CUcontext current) { return !current || (current == thread.context && thread.primary); }

/* The program made `current` current by itself. */
static CUresult adopt(CUcontext current) {
    CUdevice device = 0;
    CUresult result = device_driver.cuCtxGetDevice(&device);
    if (!result) result = device_check(device);
    if (result) return result;
    pthread_mutex_lock(&lock);
    thread.primary = retained[device] == current;
    pthread_mutex_unlock(&lock);
    if (thread.primary) thread.device = device;
    thread.context = current;
    thread.resets = resets;
    return CUDA_SUCCESS;
}

CUresult device_enter(void) {
    CUcontext current = NULL;
    CUresult result = thread.context ? CUDA_SUCCESS : device_open();
    if (!result) result = device_driver.cuCtxGetCurrent(&current);
    if (result) return result;
    if (current && current == thread.context && thread.resets == resets) return CUDA_SUCCESS;
    return is_ours(current) ? enter_primary(thread.device) : adopt(current);
}

CUresult device_select(int device) {
    CUresult result = enter_primary(device);
    thread.chose |= !result;
    return result;
}

CUresult device_selected(int *device) {
    CUcontext current = NULL;
    CUresult result = device_open();
    if (!result) result = device_driver.cuCtxGetCurrent(&current);
    if (result) return result;
    if (!is_ours(current)) return device_driver.cuCtxGetDevice(device);
    *device = thread.device;
    return CUDA_SUCCESS;
}

void device_prefer(int device) {
    if (!thread.chose && !thread.context) thread.device = device;
}

CUresult device_reset(int device) {
    CUresult result = device_check(device);
    if (result) return result;
    pthread_mutex_lock(&lock);
    result = device_driver.cuDevicePrimaryCtxReset(device);
    if (retained[device]) device_driver.cuDevicePrimaryCtxRelease(device);
    retained[device] = NULL;
    resets++;
    pthread_mutex_unlock(&lock);
    return result;
}
