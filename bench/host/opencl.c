/* Runs workloads on the first OpenCL device, from <name>.cu. KERNEL_DEFINES holds the -D options of dialect.h. */
#include "backend.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void check(cl_int result, const char *call) {
    if (result != CL_SUCCESS) errx(1, "%s: error %d", call, result);
}

const char *backend_open(void) {
    static char version[256];
    cl_platform_id platform = NULL;
    cl_int result = CL_SUCCESS;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &result);
    check(result, "clCreateContext");
    queue = clCreateCommandQueueWithProperties(context, device, NULL, &result);
    check(result, "clCreateCommandQueueWithProperties");
    CHECK(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof version, version, NULL));
    return version;
}

void backend_upload(Buffer *buffer) {
    cl_int result = CL_SUCCESS;
    buffer->device.object = clCreateBuffer(context, CL_MEM_READ_WRITE, buffer->bytes, NULL, &result);
    check(result, "clCreateBuffer");
    CHECK(clEnqueueWriteBuffer(queue, buffer->device.object, CL_TRUE, 0, buffer->bytes, buffer->host, 0, NULL, NULL));
}

void backend_download(Buffer *buffer) {
    CHECK(clEnqueueReadBuffer(queue, buffer->device.object, CL_TRUE, 0, buffer->bytes, buffer->host, 0, NULL, NULL));
}

static cl_program build(const char *name) {
    char source[256], options[256];
    const char *defines = getenv("KERNEL_DEFINES"), *text = source;
    snprintf(source, sizeof source, "#include \"%s.cu\"\n", name);
    snprintf(options, sizeof options, "-I . -cl-std=CL3.0 -cl-mad-enable %s",
             defines ? defines : "-DINDEX_TYPE=int -DWARP_SIZE=16");
    cl_int result = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, &result);
    check(result, "clCreateProgramWithSource");
    if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        errx(1, "%s does not build:\n%s", name, log);
    }
    return program;
}

void backend_load(Workload *workload, const char *folder, const char *name) {
    /* Build options cannot carry a path with spaces in it. */
    if (chdir(folder) != 0) err(1, "%s", folder);
    workload->program = build(name);
    for (Step *step = workload->steps; step < workload->steps + workload->step_count; step++) {
        cl_int result = CL_SUCCESS;
        step->function = clCreateKernel(workload->program, step->kernel, &result);
        check(result, "clCreateKernel");
        for (cl_uint i = 0; step->arguments[i].kind != ARGUMENT_NONE; i++) {
            const Argument *argument = &step->arguments[i];
            if (argument->kind == ARGUMENT_BUFFER)
                CHECK(clSetKernelArg(step->function, i, sizeof(void *), &argument->buffer->device.object));
            else
                CHECK(clSetKernelArg(step->function, i, sizeof argument->scalar, &argument->scalar));
        }
    }
}

void backend_run(Workload *workload) {
    for (Step *step = workload->steps; step < workload->steps + workload->step_count; step++) {
        size_t local[] = {step->block.x, step->block.y};
        size_t global[] = {local[0] * step->grid.x, local[1] * step->grid.y};
        cl_uint dimensions = global[1] > 1 ? 2 : 1;
        CHECK(clEnqueueNDRangeKernel(queue, step->function, dimensions, NULL, global, local, 0, NULL, NULL));
    }
    CHECK(clFinish(queue));
}

void backend_release(Workload *workload) {
    for (int i = 0; i < workload->buffer_count; i++) CHECK(clReleaseMemObject(workload->buffers[i].device.object));
    for (int i = 0; i < workload->step_count; i++) CHECK(clReleaseKernel(workload->steps[i].function));
    CHECK(clReleaseProgram(workload->program));
}
