// The Driver API as its users call it: contexts, modules, libraries, the linker, and entry point lookup.
// nvcc: -lcuda
#include "../harness/driver.h"

#define HEAD ".version 8.0\n.target sm_90\n.address_size 64\n"
#define KERNEL(body)                                                                                                   \
    ".visible .entry scale(.param .u8 by, .param .u64 cells) {\n"                                                      \
    ".reg .b32 value, factor; .reg .b64 at;\n"                                                                         \
    "ld.param.u64 at, [cells]; ld.param.u8 factor, [by]; mov.b32 value, %tid.x; mad.wide.u32 at, value, 4, at;\n"      \
    "ld.b32 value, [at];\n" body "mul.lo.s32 value, value, factor; st.b32 [at], value; ret; }\n"

static const char WHOLE[] = HEAD ".visible .global .s32 offset = 1;\n" KERNEL(
    "{ .reg .b32 o; ld.global.b32 o, [offset]; add.s32 value, value, o; }\n");
static const char CALLER[] = HEAD ".extern .func (.param .b32 out) bump(.param .b32 in);\n" KERNEL(
    "{ .param .b32 a; .param .b32 r; st.param.b32 [a], value; call (r), bump, (a); ld.param.b32 value, [r]; }\n");
static const char CALLEE[] =
    HEAD ".visible .func (.param .b32 out) bump(.param .b32 in) {\n"
         ".reg .b32 v; ld.param.b32 v, [in]; add.s32 v, v, 100; st.param.b32 [out], v; ret; }\n";

static void run_and_show(CUfunction kernel) {
    int *cells = device_array<int>(3, [](int i) { return i; });
    char by = 2;
    void *arguments[] = {&by, &cells};
    MUST(cuLaunchKernel(kernel, 1, 1, 1, 3, 1, 1, 0, 0, arguments, NULL));
    show_device("cells", cells, 3);
}

ISOLATED_CASE(contexts) {
    CUdevice device;
    CUcontext first, second, current, primary;
    CUdeviceptr memory;
    int count, active;
    unsigned flags;
    SHOW(cuDeviceGetCount(&count));
    SHOW(cuInit(1));
    SHOW(cuInit(0));
    SHOW(cuDeviceGet(&device, 99));
    SHOW(cuDeviceGet(&device, 0));
    SHOW(cuMemAlloc(&memory, 4));
    SHOW(cuCtxPopCurrent(&current));
    SHOW(cuCtxCreate(&first, NULL, 0, device));
    SHOW(cuCtxCreate(&second, NULL, CU_CTX_SCHED_YIELD, device));
    SHOW(cuCtxGetFlags(&flags));
    SHOW_VALUE(flags & CU_CTX_SCHED_MASK);
    SHOW(cudaMalloc((void **)&memory, 4));
    SHOW(cuPointerGetAttribute(&current, CU_POINTER_ATTRIBUTE_CONTEXT, memory));
    SHOW_VALUE(current == second);
    SHOW(cuCtxPopCurrent(&current));
    SHOW(cuCtxGetCurrent(&current));
    SHOW_VALUE(current == first);
    SHOW(cuCtxDestroy(second));
    SHOW(cuMemFree(memory));
    SHOW(cuCtxDestroy(first));
    SHOW(cuCtxSynchronize());
    SHOW(cuDevicePrimaryCtxGetState(device, &flags, &active));
    SHOW_VALUE(active);
    SHOW(cudaFree(0));
    SHOW(cuDevicePrimaryCtxRetain(&primary, device));
    SHOW(cuCtxGetCurrent(&current));
    SHOW_VALUE(current == primary);
    SHOW(cuDevicePrimaryCtxRelease(device));
}

CASE(memory) {
    MUST(cudaFree(0));
    CUdeviceptr block, base;
    size_t size;
    unsigned type;
    SHOW(cuMemAlloc(&block, 0));
    SHOW(cuMemAlloc(&block, 32));
    SHOW(cuMemGetAddressRange(&base, &size, block + 31));
    SHOW_VALUE(base == block ? size : 0);
    SHOW(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, block));
    SHOW_VALUE(type);
    SHOW(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&type));
    SHOW(cuMemsetD32(block, 0x01020304, 8));
    SHOW(cuMemsetD16(block + 2, 0x0506, 2));
    SHOW(cuMemsetD32(block + 2, 0, 1));
    SHOW(cuMemsetD2D16(block + 16, 8, 0x0708, 1, 2));
    SHOW(cuMemcpyDtoD(block + 28, block + 2, 3));
    show_device("block", (char *)block, 32);
    CUstream stream;
    SHOW(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    SHOW(cuStreamWaitValue32(stream, block, 5, CU_STREAM_WAIT_VALUE_EQ));
    SHOW(cuStreamQuery(stream));
    SHOW(cuStreamWriteValue32(0, block, 5, 0));
    SHOW(cuStreamSynchronize(stream));
}

CASE(modules) {
    MUST(cudaFree(0));
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr offset;
    size_t size;
    int value = 10;
    SHOW(cuModuleLoad(&module, "no such file"));
    SHOW(cuModuleLoadData(&module, WHOLE));
    SHOW(cuModuleGetFunction(&kernel, module, "missing"));
    SHOW(cuModuleGetFunction(&kernel, module, "scale"));
    SHOW(cuModuleGetGlobal(&offset, &size, module, "missing"));
    SHOW(cuModuleGetGlobal(&offset, &size, module, "offset"));
    SHOW_VALUE(size);
    run_and_show(kernel);
    SHOW(cuMemcpyHtoD(offset, &value, size));
    struct {
        char by;
        int *cells;
    } packed = {3, device_array<int>(2)};
    size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    SHOW(cuLaunchKernel(kernel, 1, 1, 1, 2, 1, 1, 0, 0, NULL, extra));
    show_device("cells", packed.cells, 2);
    SHOW(cuLaunchKernel(kernel, 1, 1, 1, 2, 1, 1, 0, 0, NULL, NULL));
    SHOW(cuLaunchKernel(kernel, 1, 1, 1, 2000, 1, 1, 0, 0, NULL, extra));
    SHOW(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel));
    SHOW_VALUE(value);
    SHOW(cuModuleUnload(module));

    char log[256] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    SHOW(cuModuleLoadDataEx(&module, HEAD KERNEL("frobnicate;"), 2, options, values));
    SHOW_VALUE(strstr(log, "frobnicate") != NULL);
}

CASE(libraries) {
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    unsigned count;
    const char *name;
    MUST(cuLibraryLoadData(&library, WHOLE, NULL, NULL, 0, NULL, NULL, 0));
    SHOW(cuLibraryGetKernelCount(&count, library));
    SHOW_VALUE(count);
    SHOW(cuLibraryGetKernel(&kernel, library, "scale"));
    SHOW(cuKernelGetName(&name, kernel));
    printf("%s\n", name);
    run_and_show((CUfunction)kernel);
    SHOW(cuKernelGetFunction(&function, kernel));
    run_and_show(function);
    SHOW(cuLibraryUnload(library));
}

CASE(linker) {
    MUST(cudaFree(0));
    CUlinkState link;
    CUmodule module;
    CUfunction kernel;
    void *image;
    size_t size;
    MUST(cuLinkCreate(0, NULL, NULL, &link));
    SHOW(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)CALLER, sizeof CALLER, "caller", 0, NULL, NULL));
    SHOW(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)CALLEE, sizeof CALLEE, "callee", 0, NULL, NULL));
    MUST(cuLinkComplete(link, &image, &size));
    MUST(cuModuleLoadData(&module, memcpy(malloc(size), image, size)));
    SHOW(cuLinkDestroy(link));
    MUST(cuModuleGetFunction(&kernel, module, "scale"));
    run_and_show(kernel);
}

__global__ void from_the_runtime(char by, int *cells) { cells[threadIdx.x] -= by; }

CASE(entry_points) {
    void *function;
    CUdriverProcAddressQueryResult found;
    CUdeviceptr block;
    CUfunction kernel;
    SHOW(cudaGetFuncBySymbol(&kernel, (void *)from_the_runtime));
    run_and_show(kernel);
    SHOW(cuGetProcAddress("cuMemAlloc", &function, 12000, 0, &found));
    SHOW(((decltype(&cuMemAlloc))function)(&block, 4));
    SHOW(cuGetProcAddress("cuNoSuchThing", &function, 12000, 0, &found));
    SHOW_VALUE(found * 10 + (function != NULL));
    SHOW(cuGetProcAddress("cuLibraryLoadData", &function, 11000, 0, &found));
    SHOW_VALUE(found * 10 + (function != NULL));
    SHOW(cudaGetDriverEntryPointByVersion("cuMemFree", &function, 12000, cudaEnableDefault));
    SHOW(((decltype(&cuMemFree))function)(block));
}
