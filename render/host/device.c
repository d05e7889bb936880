/* Failures, memory and launches. */
#include "renderer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fail(Renderer *renderer, const char *format, ...) {
    if (has_failed(renderer)) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(renderer->error, sizeof renderer->error, format, arguments);
    va_end(arguments);
}

void note_result(Renderer *renderer, CUresult result, const char *call) {
    if (result == CUDA_SUCCESS) return;
    const char *name = "an unknown error";
    cuGetErrorName(result, &name);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        fail(renderer, "the device is out of memory; use a smaller image, or fewer triangles");
    else
        fail(renderer, "%.*s failed with %s", (int)strcspn(call, "("), call, name);
}

void *allocate(Renderer *renderer, size_t count, size_t size) {
    void *memory = has_failed(renderer) ? NULL : calloc(count ? count : 1, size);
    if (!memory) fail(renderer, "out of memory");
    return memory;
}

void *reserve(Renderer *renderer, Buffer buffer, size_t count, size_t size) {
    CUdeviceptr *address = &renderer->buffers[buffer].address;
    size_t *held = &renderer->buffers[buffer].bytes, bytes = count * size;
    if (bytes > *held && !has_failed(renderer)) {
        if (*held) {
            TRY(renderer, cuCtxSynchronize());
            TRY(renderer, cuMemFree(*address));
            bytes += bytes / 4; /* what has grown once is likely to grow again */
        }
        *address = *held = 0;
        TRY(renderer, cuMemAlloc(address, bytes));
        if (!has_failed(renderer)) *held = bytes;
    }
    return (void *)*address;
}

void *reserve_zeroed(Renderer *renderer, Buffer buffer, size_t count, size_t size) {
    void *address = reserve(renderer, buffer, count, size);
    TRY(renderer, cuMemsetD8((CUdeviceptr)address, 0, count * size));
    return address;
}

void *upload(Renderer *renderer, Buffer buffer, const void *items, size_t count, size_t size) {
    void *address = reserve(renderer, buffer, count, size);
    if (count) TRY(renderer, cuMemcpyHtoD((CUdeviceptr)address, items, count * size));
    return address;
}

void download(Renderer *renderer, void *target, const void *device_source, size_t bytes) {
    if (bytes) TRY(renderer, cuMemcpyDtoH(target, (CUdeviceptr)device_source, bytes));
    if (has_failed(renderer)) memset(target, 0, bytes);
}

void launch(Renderer *renderer, Kernel kernel, Grid grid, const void **arguments) {
    static const struct {
        const char *name;
        Module module;
    } homes[] = {
#define KERNEL(name, module) {#name, MODULE_##module},
#include "kernels.def"
#undef KERNEL
    };
    if (!grid.blocks_x) return;
    CUfunction *function = &renderer->kernels[kernel];
    if (!*function && !has_failed(renderer) &&
        cuModuleGetFunction(function, renderer->modules[homes[kernel].module], homes[kernel].name))
        fail(renderer, "the program has no kernel `%s`", homes[kernel].name);
    TRY(renderer, cuLaunchKernel(*function, grid.blocks_x, grid.blocks_y, 1, grid.threads_x, grid.threads_y, 1, 0, NULL,
                                 (void **)arguments, NULL));
}
