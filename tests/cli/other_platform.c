/* Another vendor's OpenCL platform, as far as listing it goes. It has GPUS devices. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <string.h>

static cl_int describe(void *object, cl_uint name, size_t room, void *value, size_t *size) {
    (void)object, (void)name;
    static const char text[] = "cl_khr_icd";
    if (value && room >= sizeof text) memcpy(value, text, sizeof text);
    if (size) *size = sizeof text;
    return CL_SUCCESS;
}

static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                           cl_uint *count) {
    (void)type;
    while (room--) devices[room] = (cl_device_id)platform;
    if (count) *count = GPUS;
    return GPUS ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static const cl_icd_dispatch table = {
    .clGetPlatformInfo = (void *)describe, .clGetDeviceInfo = (void *)describe, .clGetDeviceIDs = list_devices};
static const cl_icd_dispatch *const platform = &table;

static cl_int list_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    if (room) *platforms = (cl_platform_id)&platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    return !strcmp(name, "clIcdGetPlatformIDsKHR") ? (void *)list_platforms
           : !strcmp(name, "clGetPlatformInfo")    ? (void *)describe
                                                   : NULL;
}
