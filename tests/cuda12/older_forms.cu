// What a program built with CUDA 12 sees differently: layouts, signatures, removed calls and a few error codes.
// nvcc: -Wno-deprecated-declarations --default-stream per-thread
#include "../conformance/harness/gate.h"

// A structure between guards, since CUDA 13's are larger.
template <class T> struct Guarded {
    T value;
    char guard[256];
    Guarded() { memset((void *)this, 0x5a, sizeof *this); }
    bool intact() const { return guard[0] == 0x5a && memcmp(guard, guard + 1, sizeof guard - 1) == 0; }
};

__global__ void __launch_bounds__(128) bounded() {}

CASE(layouts) {
    int version;
    SHOW(cudaRuntimeGetVersion(&version));
    SHOW_VALUE(version);
    Guarded<cudaDeviceProp> device;
    SHOW(cudaGetDeviceProperties(&device.value, 0));
    const cudaDeviceProp &p = device.value;
    printf("%d %d.%d %d %d %d %d %d %d %zu %d %d\n", p.clockRate, p.major, p.minor, p.deviceOverlap,
           p.multiProcessorCount, p.computeMode, p.maxTexture1DLinear, p.memoryClockRate,
           p.singleToDoublePrecisionPerfRatio, p.sharedMemPerBlockOptin, p.clusterLaunch, device.intact());

    Guarded<cudaPointerAttributes> pointer;
    SHOW(cudaPointerGetAttributes(&pointer.value, device_array<int>(1)));
    SHOW_VALUE(pointer.value.type * 10 + pointer.intact());

    Guarded<cudaResourceDesc> resource, seen;
    cudaTextureDesc sampler = {};
    cudaTextureObject_t texture;
    resource.value = {cudaResourceTypeLinear};
    resource.value.res.linear = {device_array<float>(64), cudaCreateChannelDesc<float>(), 256};
    SHOW(cudaCreateTextureObject(&texture, &resource.value, &sampler, NULL));
    SHOW(cudaGetTextureObjectResourceDesc(&seen.value, texture));
    SHOW_VALUE(seen.value.res.linear.sizeInBytes * 10 + seen.intact());
}

CASE(launch_errors) {
    SHOW_LAUNCH(bounded<<<0, 1>>>());
    SHOW_LAUNCH(bounded<<<1, 0>>>());
    SHOW_LAUNCH(bounded<<<1, 129>>>());
    SHOW_LAUNCH(bounded<<<1, 1025>>>());
    SHOW_LAUNCH(bounded<<<1, dim3(33, 32)>>>());
    SHOW_LAUNCH(bounded<<<1, dim3(1, 1, 65)>>>());
    SHOW_LAUNCH(bounded<<<dim3(1, 65536), 1>>>());
    SHOW_LAUNCH(bounded<<<1, 1, 50000>>>());
    SHOW(cudaLaunchCooperativeKernel((void *)bounded, 0, 1, NULL));
    cudaLaunchConfig_t config = {1, 1025};
    SHOW(cudaLaunchKernelEx(&config, bounded));
}

CASE(devices_as_numbers) {
    int *values, place;
    size_t stack;
    MUST(cudaMallocManaged(&values, 4096));
    SHOW(cudaMemAdvise(values, 4096, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
    SHOW(cudaMemPrefetchAsync(values, 4096, 0));
    SHOW(cudaMemRangeGetAttribute(&place, 4, cudaMemRangeAttributePreferredLocation, values, 4096));
    SHOW_VALUE(place);
    SHOW(cudaMemPrefetchAsync_v2(values, 4096, {cudaMemLocationTypeHost}, 0));
    set<<<1, 1>>>(values, 3);
    SHOW(cudaThreadSynchronize());
    SHOW_VALUE(*values);
    SHOW(cudaThreadGetLimit(&stack, cudaLimitStackSize));
    SHOW_VALUE(stack);
}

CASE(edges_without_data) {
    int *cell = device_array<int>(1);
    cudaStreamCaptureStatus status;
    cudaGraph_t graph;
    const cudaGraphNode_t *last;
    size_t count;
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    append_digit<<<1, 1>>>(cell, 1);
    SHOW(cudaStreamGetCaptureInfo(0, &status, NULL, &graph, &last, &count));
    SHOW_VALUE(status * 10 + count);
    cudaGraphNode_t first = *last, second, empty;
    SHOW(cudaStreamUpdateCaptureDependencies(0, NULL, 0, cudaStreamSetCaptureDependencies));
    append_digit<<<1, 1>>>(cell, 2);
    SHOW(cudaStreamGetCaptureInfo_v3(0, &status, NULL, NULL, &last, NULL, &count));
    second = *last;
    SHOW(cudaStreamUpdateCaptureDependencies(0, &first, 1, cudaStreamAddCaptureDependencies));
    SHOW(cudaStreamEndCapture(0, &graph));
    SHOW(cudaGraphAddDependencies(graph, &second, &first, 1));
    cudaGraphNodeParams nothing = {cudaGraphNodeTypeEmpty};
    SHOW(cudaGraphAddNode(&empty, graph, &first, 1, &nothing));
    SHOW(cudaGraphGetEdges(graph, NULL, NULL, &count));
    SHOW_VALUE(count);
    SHOW(cudaGraphRemoveDependencies(graph, &first, &empty, 1));
    SHOW(cudaGraphNodeGetDependentNodes(first, NULL, &count));
    SHOW_VALUE(count);
    cudaGraphExec_t executable;
    SHOW(cudaGraphInstantiate(&executable, graph));
    SHOW(cudaGraphLaunch(executable, 0));
    show_device("cell", cell, 1);
    SHOW(cudaThreadExit());
}
