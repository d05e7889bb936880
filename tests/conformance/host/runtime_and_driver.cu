// Where the runtime adds to the driver: contexts shared with it, resets, nested launches, libraries, symbols in graphs.
// nvcc: -lcuda
#include "../harness/driver.h"
#include "../harness/gate.h"

#include <thread>

// Their header is not in every toolkit.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__device__ int table[4] = {1, 2, 3, 4};
__managed__ int shared_count = 7;
__global__ void count_up() { shared_count++; }

static CUcontext current() {
    CUcontext context;
    MUST(cuCtxGetCurrent(&context));
    return context;
}

static int primary_is_active() {
    unsigned flags;
    int active;
    MUST(cuDevicePrimaryCtxGetState(0, &flags, &active));
    return active;
}

ISOLATED_CASE(queries_create_no_context) {
    int value;
    unsigned flags;
    cudaDeviceProp properties;
    SHOW(cudaGetDevice(&value));
    SHOW(cudaGetDeviceProperties(&properties, 0));
    SHOW(cudaGetDeviceFlags(&flags));
    SHOW_VALUE(flags);
    SHOW_VALUE(primary_is_active());
    SHOW(cudaFree(0));
    SHOW_VALUE(primary_is_active());
    SHOW(cudaDeviceReset());
    SHOW(cudaGetDevice(&value));
    SHOW_VALUE(primary_is_active());
    SHOW(cudaSetDevice(0));
    SHOW_VALUE(primary_is_active());
}

ISOLATED_CASE(the_runtime_follows_the_current_context) {
    int value = 9;
    CUcontext own, popped;
    SHOW(cudaMemcpyToSymbol(table, &value, 4));
    CUcontext primary = current();
    SHOW(cuCtxCreate(&own, NULL, 0, 0));
    SHOW(cudaMemcpyFromSymbol(&value, table, 4));
    SHOW_VALUE(value);
    int *cell = device_array<int>(1);
    SHOW_LAUNCH(set<<<1, 1>>>(cell, 5));
    show_device("cell", cell, 1);
    SHOW_VALUE(current() == own);
    SHOW(cuCtxPopCurrent(&popped));
    SHOW(cudaMemcpyFromSymbol(&value, table, 4));
    SHOW_VALUE(value);
    SHOW(cuCtxSetCurrent(own));
    SHOW(cudaSetDevice(0));
    SHOW_VALUE(current() == primary);
    SHOW(cuCtxSetCurrent(NULL));
    SHOW(cudaDeviceSynchronize());
    SHOW_VALUE(current() == primary);
}

ISOLATED_CASE(a_reset_by_another_thread) {
    SHOW_LAUNCH(set<<<1, 1>>>(device_array<int>(1), 5));
    std::thread([] { SHOW(cudaDeviceReset()); }).join();
    int *cell = device_array<int>(1);
    SHOW_LAUNCH(set<<<1, 1>>>(cell, 6));
    show_device("cell", cell, 1);
}

ISOLATED_CASE(a_reset_through_the_driver) {
    void *pointer;
    SHOW(cudaMalloc(&pointer, 4));
    SHOW(cuDevicePrimaryCtxReset(0));
    SHOW(cudaMalloc(&pointer, 4));
    SHOW(cudaMalloc(&pointer, 4));
}

ISOLATED_CASE(a_reset_and_the_last_error) {
    SHOW(cudaFree(0));
    cudaSetDevice(-1);
    SHOW(cudaDeviceReset());
}

ISOLATED_CASE(managed_variables_as_symbols) {
    int value = 20;
    size_t size;
    void *address;
    SHOW(cudaMemcpyToSymbol(shared_count, &value, 4));
    SHOW_LAUNCH(count_up<<<1, 1>>>());
    SHOW(cudaMemcpyFromSymbol(&value, shared_count, 4));
    SHOW_VALUE(value);
    SHOW(cudaGetSymbolSize(&size, shared_count));
    SHOW(cudaGetSymbolAddress(&address, shared_count));
    SHOW_VALUE(size == 4 && address == &shared_count);
    SHOW(cudaDeviceReset());
    SHOW_LAUNCH(count_up<<<1, 1>>>());
    SHOW(cudaDeviceSynchronize());
    SHOW_VALUE(shared_count);
}

static int launch_and_give(int *cell, int digit) {
    append_digit<<<1, 1>>>(cell, digit);
    return digit + 1;
}

static int throw_instead() { throw 1; }

CASE(launches_inside_arguments) {
    int *cell = device_array<int>(1);
    for (int i = 0; i < 3; i++) try {
            append_digit<<<0, 0>>>(cell, throw_instead());
        } catch (int) {
        }
    SHOW_LAUNCH(append_digit<<<1, 1>>>(cell, launch_and_give(cell, launch_and_give(cell, 1))));
    show_device("cell", cell, 1);
    SHOW_LAUNCH(append_digit<<<1, 1, 1ull << 31>>>(cell, 4));
}

static const char LIBRARY[] = R"(.version 8.0
.target sm_75
.address_size 64
.visible .global .u32 seed = 40;
.visible .entry add_seed(.param .u64 cell) {
    .reg .u64 address;
    .reg .u32 value;
    ld.param.u64 address, [cell];
    ld.global.u32 value, [seed];
    red.add.u32 [address], value;
    ret;
})";

CASE(libraries_and_handles) {
    int *cell = device_array<int>(1);
    void *arguments[] = {&cell}, *seed;
    cudaLibrary_t library;
    cudaKernel_t kernel, listed;
    cudaFunction_t function;
    cudaFuncAttributes attributes;
    size_t bytes;
    unsigned count;
    SHOW(cudaLibraryLoadData(&library, LIBRARY, NULL, NULL, 0, NULL, NULL, 0));
    SHOW(cudaLibraryGetKernel(&kernel, library, "missing"));
    SHOW(cudaLibraryGetKernel(&kernel, library, "add_seed"));
    SHOW(cudaLibraryGetKernelCount(&count, library));
    SHOW(cudaLibraryEnumerateKernels(&listed, 1, library));
    SHOW_VALUE(count == 1 && listed == kernel);
    SHOW(cudaLaunchKernel((void *)kernel, 1, 1, arguments, 0, 0));
    SHOW(cudaLibraryGetGlobal(&seed, &bytes, library, "seed"));
    SHOW(cudaMemset(seed, 1, 1));
    SHOW(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000, 0));
    SHOW(cudaFuncGetAttributes(&attributes, (void *)kernel));
    SHOW_VALUE(attributes.maxDynamicSharedSizeBytes);
    SHOW(cuKernelGetFunction(&function, kernel));
    SHOW(cudaLaunchKernel((void *)function, 1, 1, arguments, 0, 0));
    SHOW(cudaFuncGetAttributes(&attributes, (void *)function));
    show_device("cell", cell, 1);
    SHOW(cudaLibraryUnload(library));

    int digit = 3;
    void *both[] = {&cell, &digit};
    SHOW(cudaGetFuncBySymbol(&function, (void *)set));
    SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, both, NULL));
    show_device("cell", cell, 1);
}

CASE(driver_entry_points) {
    void *entry;
    cudaDriverEntryPointQueryResult found;
    SHOW(cudaGetDriverEntryPointByVersion("cuDeviceGetCount", &entry, 12000, cudaEnableDefault, &found));
    int count = 0;
    SHOW(((CUresult(*)(int *))entry)(&count));
    SHOW_VALUE(count > 0 && found == cudaDriverEntryPointSuccess);
    SHOW(cudaGetDriverEntryPointByVersion("cuNothing", &entry, 12000, cudaEnableDefault, &found));
    SHOW_VALUE(found * 10 + (entry == NULL));
    SHOW(cudaGetDriverEntryPointByVersion("cuMemAllocAsync", &entry, 11000, cudaEnableDefault, &found));
    SHOW_VALUE(found * 10 + (entry == NULL));
    SHOW(cudaGetDriverEntryPointByVersion("cuInit", &entry, 99000, cudaEnableDefault, &found));
}

CASE(symbols_and_copies_in_graphs) {
    int *host = pinned_array<int>(4), *cell = device_array<int>(2), digit = 5;
    cudaGraph_t graph;
    cudaGraphNode_t in, out, kernel, fill, across;
    cudaGraphExec_t executable;
    host[0] = 70, host[1] = 80;
    MUST(cudaGraphCreate(&graph, 0));
    SHOW(cudaGraphAddMemcpyNodeToSymbol(&in, graph, NULL, 0, table, host, 4, 4, cudaMemcpyHostToDevice));
    SHOW(cudaGraphAddMemcpyNodeFromSymbol(&out, graph, &in, 1, host + 2, table, 8, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaGraphAddMemcpyNodeToSymbol(&across, graph, NULL, 0, table, host, 20, 0, cudaMemcpyHostToDevice));
    cudaMemcpy3DParms copy;
    SHOW(cudaGraphMemcpyNodeGetParams(out, &copy));
    printf("kind %d, %zu x %zu x %zu, to the host %d\n", copy.kind, copy.extent.width, copy.extent.height,
           copy.extent.depth, copy.dstPtr.ptr == host + 2);
    SHOW(cudaGraphMemcpyNodeSetParams(out, &copy));

    cudaGraphNodeParams filling = {cudaGraphNodeTypeMemset}, launching = {cudaGraphNodeTypeKernel};
    cudaGraphNodeParams copying = {cudaGraphNodeTypeMemcpy};
    void *arguments[] = {&cell, &digit};
    filling.memset = {cell, 0, 4, 4, 1, 1};
    launching.kernel = {(void *)append_digit, 1, 1, 0, arguments};
    copying.memcpy.copyParams = {
        NULL, {}, {cell, 4, 4, 1}, NULL, {}, {cell + 1, 4, 4, 1}, {4, 1, 1}, cudaMemcpyDefault};
    SHOW(cudaGraphAddNode(&fill, graph, NULL, NULL, 0, &filling));
    SHOW(cudaGraphAddNode(&kernel, graph, &fill, NULL, 1, &launching));
    SHOW(cudaGraphAddNode(&across, graph, &kernel, NULL, 1, &copying));
    SHOW(cudaGraphInstantiate(&executable, graph));
    for (int round = 0; round < 2; round++) {
        SHOW(cudaGraphLaunch(executable, 0));
        show_device("cell", cell, 2);
        show_host("host", host, 4);
        digit = 6;
        SHOW(cudaGraphExecNodeSetParams(executable, kernel, &launching));
        SHOW(cudaGraphExecMemcpyNodeSetParamsToSymbol(executable, in, table, host + 1, 4, 8, cudaMemcpyHostToDevice));
    }
}

CASE(a_batch_of_copies) {
    int *host = pinned_array<int>(3), *cells = device_array<int>(3);
    host[0] = 1, host[1] = 2, host[2] = 3;
    void *targets[] = {cells + 2, cells}, *sources[] = {host, host + 1};
    size_t sizes[] = {4, 8}, first = 0;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream};
    SHOW(cudaMemcpyBatchAsync(targets, sources, sizes, 2, &attributes, &first, 1, new_stream()));
    show_device("cells", cells, 3);
}

CASE(nothing_to_allocate) {
    void *pointer = &pointer;
    size_t pitch = 1;
    SHOW(cudaMallocPitch(&pointer, &pitch, 0, 4));
    SHOW_VALUE(pitch + (size_t)pointer);
    pointer = &pointer;
    SHOW(cudaMallocAsync(&pointer, 0, 0));
    SHOW_VALUE(pointer == NULL);
    SHOW(cudaFreeAsync(NULL, 0));
    SHOW(cudaMemcpy(NULL, NULL, 0, (cudaMemcpyKind)9));
    SHOW(cudaMemcpyToSymbol(pitch, &pitch, 0));
    SHOW(cudaProfilerStart());
    SHOW(cudaProfilerStop());
}
