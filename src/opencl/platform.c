/* The platform and its devices. The driver is opened when devices are first asked for. */
#include "opencl/abi.h"
#include "opencl/program.h"

#include <stdio.h>

#define VERSION "OpenCL 1.2 lockstep " LOCKSTEP_VERSION
#define EXTENSIONS "cl_khr_icd " LANGUAGE_EXTENSIONS
#define ATTRIBUTE(name) device_attribute(device, CU_DEVICE_ATTRIBUTE_##name)

static cl_platform_id platform_handle;
static cl_device_id gpus[MOST_DEVICES], cpus[MOST_DEVICES];
static cl_uint device_total;

static void make_platform(void) { platform_handle = object_allocate(KIND_PLATFORM, NULL); }

cl_platform_id the_platform(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_platform);
    return platform_handle;
}

static bool is_platform(cl_platform_id platform) { return !platform || platform == the_platform(); }

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    REQUIRE(platforms ? room > 0 : count != NULL, INVALID_VALUE);
    REQUIRE(the_platform(), OUT_OF_HOST_MEMORY);
    if (platforms) *platforms = the_platform();
    if (count) *count = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *value, size_t *size) {
    REQUIRE(is_platform(platform), INVALID_PLATFORM);
    Query query = {room, value, size};
    switch (name) {
    case CL_PLATFORM_PROFILE: return answer_text(query, "FULL_PROFILE");
    case CL_PLATFORM_VERSION: return answer_text(query, VERSION);
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR: return answer_text(query, "lockstep");
    case CL_PLATFORM_EXTENSIONS: return answer_text(query, EXTENSIONS);
    case CL_PLATFORM_ICD_SUFFIX_KHR: return answer_text(query, "LOCKSTEP");
    default: return CL_INVALID_VALUE; /* no mistake: programs probe for other versions' and vendors' names */
    }
}

cl_int clUnloadCompiler(void) { return CL_SUCCESS; }

cl_int clUnloadPlatformCompiler(cl_platform_id platform) {
    return platform == the_platform() ? CL_SUCCESS : FAILURE(INVALID_PLATFORM);
}

/* Devices. */

static cl_device_id new_device(int ordinal, cl_device_type type) {
    cl_device_id device = object_new(cl_device_id, KIND_DEVICE, NULL);
    device->ordinal = ordinal;
    device->type = type;
    device->local_bytes = (size_t)ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK);
    for (int d = 0; d < 3; d++) {
        device->most_threads[d] = (size_t)ATTRIBUTE(MAX_BLOCK_DIM_X + d);
        device->most_groups[d] = (size_t)ATTRIBUTE(MAX_GRID_DIM_X + d);
    }
    return device;
}

static void find_devices(void) {
    device_total = the_platform() && !device_open() ? (cl_uint)MIN(device_count(), MOST_DEVICES) : 0;
    for (int i = 0; i < (int)device_total; i++) {
        gpus[i] = new_device(i, CL_DEVICE_TYPE_GPU);
        cpus[i] = new_device(i, CL_DEVICE_TYPE_CPU);
    }
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                      cl_uint *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    REQUIRE(is_platform(platform), INVALID_PLATFORM);
    REQUIRE(type == CL_DEVICE_TYPE_ALL || (type && type < 2 * CL_DEVICE_TYPE_CUSTOM), INVALID_DEVICE_TYPE);
    REQUIRE(devices ? room > 0 : count != NULL, INVALID_VALUE);
    pthread_once(&once, find_devices);
    cl_uint found = type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU) ? device_total
                    : type & CL_DEVICE_TYPE_DEFAULT                  ? MIN(device_total, 1)
                                                                     : 0;
    bool as_cpus = type & CL_DEVICE_TYPE_CPU && !(type & CL_DEVICE_TYPE_GPU);
    for (cl_uint i = 0; devices && i < MIN(found, room); i++) devices[i] = as_cpus ? cpus[i] : gpus[i];
    if (count) *count = found;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int clRetainDevice(cl_device_id device) {
    return object_is(device, KIND_DEVICE) ? CL_SUCCESS : FAILURE(INVALID_DEVICE);
}
cl_int clReleaseDevice(cl_device_id device) { return clRetainDevice(device); }

/* No kind of partition is offered. */
cl_int clCreateSubDevices(cl_device_id device, const cl_device_partition_property *properties, cl_uint room,
                          cl_device_id *devices, cl_uint *count) {
    (void)properties, (void)room, (void)devices, (void)count;
    return object_is(device, KIND_DEVICE) ? FAILURE(INVALID_VALUE) : FAILURE(INVALID_DEVICE);
}

int device_attribute(cl_device_id device, CUdevice_attribute attribute) {
    int value = 0;
    device_driver.cuDeviceGetAttribute(&value, attribute, device->ordinal);
    return value;
}

static size_t memory_of(cl_device_id device) {
    size_t bytes = 0;
    device_driver.cuDeviceTotalMem(&bytes, device->ordinal);
    return bytes;
}

size_t device_largest_buffer(cl_device_id device) {
    return memory_of(device) / 4 / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
}

static cl_int answer_name(Query query, cl_device_id device) {
    char name[256] = "";
    device_driver.cuDeviceGetName(name, sizeof name, device->ordinal);
    return answer_text(query, name);
}

/* PyOpenCL and others keep binaries for as long as this stays the same. */
static cl_int answer_release(Query query) {
    char text[sizeof LOCKSTEP_VERSION + 16];
    snprintf(text, sizeof text, LOCKSTEP_VERSION "+%08x", (uint32_t)compiler_release());
    return answer_text(query, text);
}

#define INFO(name, Type, ...)                                                                                          \
    case CL_DEVICE_##name: return ANSWER(Type, __VA_ARGS__);

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size) {
    enum {
        IEEE_754 = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF |
                   CL_FP_FMA,
        NVIDIA = 0x10de,
    };
    REQUIRE(object_is(device, KIND_DEVICE), INVALID_DEVICE);
    Query query = {room, value, size};
    switch (name) {
#include "opencl/device_info.def"
    case CL_DEVICE_NAME: return answer_name(query, device);
    case CL_DEVICE_VENDOR: return answer_text(query, "lockstep");
    case CL_DRIVER_VERSION: return answer_release(query);
    case CL_DEVICE_PROFILE: return answer_text(query, "FULL_PROFILE");
    case CL_DEVICE_VERSION: return answer_text(query, VERSION);
    case CL_DEVICE_OPENCL_C_VERSION: return answer_text(query, "OpenCL C 1.2 ");
    case CL_DEVICE_EXTENSIONS: return answer_text(query, EXTENSIONS);
    case CL_DEVICE_BUILT_IN_KERNELS: return answer_text(query, "");
    case CL_DEVICE_PARTITION_TYPE: return answer(query, NULL, 0);
    default: return CL_INVALID_VALUE;
    }
}
