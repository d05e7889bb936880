/* Runs workloads through the CUDA Driver API, from <name>.ptx. */
#include "backend.h"

#include <cuda.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>

#define CHECK(call) check(call, #call)

static void check(CUresult result, const char *call) {
    if (result == CUDA_SUCCESS) return;
    const char *name = "an unknown error";
    cuGetErrorName(result, &name);
    errx(1, "%s: %s", call, name);
}

const char *backend_open(void) {
    static char name[256];
    CUdevice device = 0;
    CUcontext context = NULL;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuDeviceGetName(name, sizeof name, device));
    return name;
}

void backend_upload(Buffer *buffer) {
    CUdeviceptr address = 0;
    CHECK(cuMemAlloc(&address, buffer->bytes));
    CHECK(cuMemcpyHtoD(address, buffer->host, buffer->bytes));
    buffer->device.address = address;
}

void backend_download(Buffer *buffer) { CHECK(cuMemcpyDtoH(buffer->host, buffer->device.address, buffer->bytes)); }

void backend_load(Workload *workload, const char *folder, const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.ptx", folder, name);
    CUmodule module = NULL;
    CHECK(cuModuleLoad(&module, path));
    workload->program = module;
    for (Step *step = workload->steps; step < workload->steps + workload->step_count; step++) {
        CUfunction function = NULL;
        CHECK(cuModuleGetFunction(&function, module, step->kernel));
        step->function = function;
    }
}

void backend_run(Workload *workload) {
    for (Step *step = workload->steps; step < workload->steps + workload->step_count; step++) {
        void *values[MAX_ARGUMENTS], **value = values;
        for (Argument *argument = step->arguments; argument->kind != ARGUMENT_NONE; argument++)
            *value++ = argument->kind == ARGUMENT_BUFFER ? (void *)&argument->buffer->device : &argument->scalar;
        CHECK(cuLaunchKernel(step->function, step->grid.x, step->grid.y, 1, step->block.x, step->block.y, 1, 0, NULL,
                             values, NULL));
    }
    CHECK(cuCtxSynchronize());
}

void backend_release(Workload *workload) {
    for (int i = 0; i < workload->buffer_count; i++) CHECK(cuMemFree(workload->buffers[i].device.address));
    CHECK(cuModuleUnload(workload->program));
}
