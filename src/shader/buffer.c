/* Buffers, and the device that they are on. Everything goes to stream 0. */
#include "base/bits.h"
#include "shader/shader.h"

#include <stdlib.h>

const char device_cpu_folder[] = "cpu";

bool driver_did(CUresult result, const char *what) {
    if (!result) return true;
    const char *reason = NULL;
    if (device_driver.cuGetErrorString) device_driver.cuGetErrorString(result, &reason);
    return complain("cannot %s: %s (CUDA error %d)", what, reason ? reason : "no device", result);
}

bool enter_device(void) { return driver_did(device_enter(), "open the device"); }

LockstepBuffer *lockstep_buffer_create(size_t size, const void *bytes) {
    if (!enter_device()) return NULL;
    LockstepBuffer *buffer = malloc(sizeof *buffer);
    CUdeviceptr address = 0;
    CUresult result = buffer ? device_driver.cuMemAlloc(&address, MAX(size, 1)) : CUDA_ERROR_OUT_OF_MEMORY;
    if (!result && size)
        result = bytes ? device_driver.cuMemcpyHtoD(address, bytes, size) : device_driver.cuMemsetD8(address, 0, size);
    if (buffer && driver_did(result, "make a buffer")) {
        *buffer = (LockstepBuffer){address, size, 1};
        return buffer;
    }
    if (!buffer) complain("out of memory");
    if (address) device_driver.cuMemFree(address);
    free(buffer);
    return NULL;
}

void lockstep_buffer_free(LockstepBuffer *buffer) {
    if (!buffer || --buffer->references) return;
    if (!device_enter()) device_driver.cuMemFree(buffer->address);
    free(buffer);
}

bool buffer_holds(const LockstepBuffer *buffer, size_t offset, size_t size) {
    if (!buffer) return complain("the buffer is NULL");
    return lies_within(offset, size, buffer->size) ||
           complain("%zu bytes at offset %zu do not fit in a buffer of %zu", size, offset, buffer->size);
}

bool lockstep_buffer_write(LockstepBuffer *buffer, size_t offset, size_t size, const void *bytes) {
    return buffer_holds(buffer, offset, size) && enter_device() &&
           (!size ||
            driver_did(device_driver.cuMemcpyHtoD(buffer->address + offset, bytes, size), "write to a buffer"));
}

bool lockstep_buffer_read(LockstepBuffer *buffer, size_t offset, size_t size, void *bytes) {
    return buffer_holds(buffer, offset, size) && enter_device() &&
           (!size || driver_did(device_driver.cuMemcpyDtoH(bytes, buffer->address + offset, size), "read a buffer"));
}

bool lockstep_finish(void) {
    return enter_device() && driver_did(device_driver.cuStreamSynchronize(NULL), "finish a dispatch");
}
