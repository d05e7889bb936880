#include "support.h"

#include <stdlib.h>

cl_device_id device;
cl_context context;
cl_command_queue queue;
cl_int status;

int open_platform(void **state) {
    (void)state;
    cl_platform_id platform = NULL;
    if (!getenv("LOCKSTEP_JOURNAL")) { /* under `lockstep run --on gpu`, the same tests try the GPU */
        setenv("OCL_ICD_VENDORS", BUILD_DIR "/lib/liblockstep-opencl.so", 1);
        setenv("LOCKSTEP_ON", "cpu", 1);
    }
    setenv("LOCKSTEP_DEVICES", "2", 1);
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL))
        return 1;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    return status;
}

int close_platform(void **state) {
    (void)state;
    return clReleaseCommandQueue(queue) || clReleaseContext(context);
}

cl_mem new_buffer(size_t bytes, const void *contents) {
    cl_mem buffer = clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, bytes, (void *)contents, &status);
    expect(SUCCESS, status);
    return buffer;
}

int read_int(cl_command_queue from, cl_mem buffer, size_t index) {
    int value = 0;
    expect(SUCCESS, clEnqueueReadBuffer(from, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, NO_EVENTS));
    return value;
}

cl_program from_source(const char *source) { return clCreateProgramWithSource(context, 1, &source, NULL, &status); }

cl_kernel kernel_of(cl_program program) {
    cl_kernel kernel = clCreateKernel(program, "k", &status);
    expect(SUCCESS, status);
    clReleaseProgram(program);
    return kernel;
}

cl_kernel new_kernel(const char *source) {
    cl_program program = from_source(source);
    expect(SUCCESS, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return kernel_of(program);
}

cl_int launch(cl_kernel kernel, size_t global, size_t local) {
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local ? &local : NULL, NO_EVENTS);
}
