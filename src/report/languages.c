/* Hints and advice are worded for CUDA. This rewords them for OpenCL and HLSL. */
#include "base/bits.h"
#include "report/report.h"

#include <fnmatch.h>
#include <string.h>

enum { CUDA, OPENCL, HLSL, LANGUAGES };

/* A language's sources, and the library that serves it. */
static const char *const files[LANGUAGES] = {
    [OPENCL] = "*@(.cl|.ocl|.clc|.opencl|/liblockstep-opencl.so)",
    [HLSL] = "*@(.hlsl|.hlsli|.compute|.fx|/liblockstep-shader.so*)",
};

/* Where one phrase holds another, the longer comes first. */
static const char *const phrases[][LANGUAGES] = {
    {"__syncwarp() or __syncthreads()", "barrier()", "GroupMemoryBarrierWithGroupSync()"},
    {"__syncthreads()", "barrier()", "GroupMemoryBarrierWithGroupSync()"},
    {"__threadfence()", "mem_fence()", "DeviceMemoryBarrier()"},
    {"orders blocks", "orders work-groups", "orders groups"},
    {"a second kernel", NULL, "a second dispatch"},
    {"neither cudaMalloc nor a declaration clears", "neither clCreateBuffer nor a declaration clears",
     "a declaration does not clear"},
    {"copy the data to memory from cudaMalloc, or use cudaMallocManaged", "pass a buffer from clCreateBuffer", NULL},
    {"cudaStreamSynchronize, cudaEventSynchronize or cudaDeviceSynchronize", "clFinish or clWaitForEvents", NULL},
    {"one stream for both, or order them with cudaEventRecord and cudaStreamWaitEvent",
     "one queue for both, or put the event of one in the wait list of the other", NULL},
    {"Use cudaMallocHost or cudaHostRegister", "Map a buffer made with CL_MEM_ALLOC_HOST_PTR", NULL},
    {"streams, with cudaMemcpyAsync", "queues, without blocking", NULL},
    {"Keep it, or use cudaMallocAsync", "Keep it", "Keep it"},
    {"Fuse kernels, or launch them as a graph", "Fuse kernels", "Fuse shaders"},
    {"cudaFreeHost", "clReleaseMemObject", NULL},
    {"cudaFree", "clReleaseMemObject", "lockstep_buffer_free"},
    {"the launch's third parameter gives the size of dynamic shared memory",
     "clSetKernelArg gives the size of a __local argument", NULL},
};

/* That of the first path in the record that belongs to one. */
static int language_of(json_t *value) {
    int language = CUDA;
    for (int i = OPENCL; i < LANGUAGES && json_is_string(value); i++)
        if (!fnmatch(files[i], json_string_value(value), FNM_EXTMATCH | FNM_CASEFOLD)) language = i;
    for (size_t i = 0; !language && i < json_array_size(value); i++) language = language_of(json_array_get(value, i));
    for (void *at = json_object_iter(value); !language && at; at = json_object_iter_next(value, at))
        language = language_of(json_object_iter_value(at));
    return language;
}

const char *report_reword(Arena *arena, const char *hint, json_t *record) {
    int language = hint ? language_of(record) : CUDA;
    for (size_t i = 0; language != CUDA && i < COUNT_OF(phrases); i++) {
        const char *at = phrases[i][language] ? strstr(hint, phrases[i][CUDA]) : NULL;
        if (at)
            hint = arena_format(arena, "%.*s%s%s", (int)(at - hint), hint, phrases[i][language],
                                at + strlen(phrases[i][CUDA]));
    }
    return hint;
}
