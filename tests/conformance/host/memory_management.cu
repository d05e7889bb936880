// 3D copies, advice and prefetch, stream-ordered pools, virtual memory, and memory shared between processes.
// nvcc: -lcuda
#include "../harness/driver.h"
#include "../harness/gate.h"

static const cudaMemLocation DEVICE = {cudaMemLocationTypeDevice, 0}, HOST = {cudaMemLocationTypeHost, 0};

CASE(three_dimensions) {
    char host[3][4][5], back[3][4][5] = {};
    for (int i = 0; i < 60; i++) (&host[0][0][0])[i] = i;
    cudaPitchedPtr volume;
    SHOW(cudaMalloc3D(&volume, {5, 4, 3}));
    printf("pitch %zu, %zu x %zu\n", volume.pitch, volume.xsize, volume.ysize);
    SHOW(cudaMemset3D(volume, 99, {5, 4, 3}));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {host, 5, 5, 4}, copy.srcPos = {1, 1, 0};
    copy.dstPtr = volume, copy.dstPos = {0, 2, 1};
    copy.extent = {3, 2, 2}, copy.kind = cudaMemcpyHostToDevice;
    SHOW(cudaMemcpy3D(&copy));
    copy.extent = {6, 2, 2};
    SHOW(cudaMemcpy3D(&copy));
    copy = {};
    copy.srcPtr = volume, copy.dstPtr = {back, 5, 5, 4};
    copy.extent = {5, 4, 3}, copy.kind = cudaMemcpyDefault;
    SHOW(cudaMemcpy3DAsync(&copy));
    SHOW(cudaStreamSynchronize(0));
    show_host("back", &back[0][0][0], 60);
}

static int range_attribute(cudaMemRangeAttribute attribute, void *start) {
    int value = 99;
    MUST(cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, 4096));
    return value;
}

CASE(advice_and_prefetch) {
    int *values, *plain = device_array<int>(1024);
    MUST(cudaMallocManaged(&values, 4096));
    SHOW_VALUE(range_attribute(cudaMemRangeAttributeReadMostly, values));
    SHOW_VALUE(range_attribute(cudaMemRangeAttributePreferredLocation, values));
    SHOW_VALUE(range_attribute(cudaMemRangeAttributeLastPrefetchLocation, values));
    SHOW(cudaMemAdvise(values, 4096, cudaMemAdviseSetReadMostly, DEVICE));
    SHOW(cudaMemAdvise(values, 4096, cudaMemAdviseSetPreferredLocation, HOST));
    SHOW(cudaMemAdvise(values, 4096, cudaMemAdviseSetAccessedBy, DEVICE));
    SHOW(cudaMemPrefetchAsync(values, 4096, DEVICE, 0));
    SHOW(cudaDeviceSynchronize());
    SHOW_VALUE(range_attribute(cudaMemRangeAttributeReadMostly, values));
    SHOW_VALUE(range_attribute(cudaMemRangeAttributePreferredLocation, values));
    SHOW_VALUE(range_attribute(cudaMemRangeAttributeAccessedBy, values));
    SHOW_VALUE(range_attribute(cudaMemRangeAttributeLastPrefetchLocation, values));
    SHOW(cudaMemAdvise(plain, 4096, cudaMemAdviseSetReadMostly, DEVICE));
    SHOW(cudaMemPrefetchAsync(plain, 4096, DEVICE, 0));
}

static uint64_t pool_attribute(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
    uint64_t value = 0;
    MUST(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

CASE(pools) {
    int *cell, *result = pinned_array<int>(1);
    cudaStream_t stream = new_stream();
    cudaMemPool_t pool, current;
    SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
    SHOW(cudaDeviceGetMemPool(&current, 0));
    SHOW_VALUE(pool == current);
    SHOW(cudaMemPoolDestroy(pool));
    SHOW_VALUE(pool_attribute(pool, cudaMemPoolAttrReleaseThreshold));
    SHOW_VALUE(pool_attribute(pool, cudaMemPoolReuseAllowOpportunistic));
    SHOW(cudaMallocAsync(&cell, 4096, stream));
    SHOW_VALUE(pool_attribute(pool, cudaMemPoolAttrUsedMemCurrent));
    Gate gate(stream);
    set<<<1, 1, 0, stream>>>(cell, 5);
    MUST(cudaMemcpyAsync(result, cell, 4, cudaMemcpyDeviceToHost, stream));
    SHOW(cudaFreeAsync(cell, stream));
    gate.open();
    SHOW(cudaStreamSynchronize(stream));
    SHOW_VALUE(*result);
    SHOW_VALUE(pool_attribute(pool, cudaMemPoolAttrUsedMemCurrent));
    SHOW_VALUE(pool_attribute(pool, cudaMemPoolAttrUsedMemHigh));

    cudaMemPoolProps properties = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, DEVICE};
    uint64_t keep_all = UINT64_MAX;
    SHOW(cudaMemPoolCreate(&pool, &properties));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    SHOW(cudaMallocFromPoolAsync(&cell, 1 << 20, pool, stream));
    SHOW_VALUE(pool_attribute(pool, cudaMemPoolAttrReservedMemCurrent) >= 1 << 20);
    SHOW(cudaFree(cell));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaMemPoolTrimTo(pool, 0));
    SHOW_VALUE(pool_attribute(pool, cudaMemPoolAttrReservedMemCurrent));
    SHOW(cudaMemPoolDestroy(pool));
    SHOW(cudaFreeAsync(device_array<int>(1), stream));
    SHOW(cudaMallocAsync(&cell, 1ull << 50, stream));
}

static const CUmemAllocationProp ON_DEVICE = {
    CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
static const CUmemAccessDesc READ_WRITE = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

ISOLATED_CASE(virtual_memory) {
    MUST(cudaFree(0));
    size_t page;
    CUdeviceptr base;
    CUmemGenericAllocationHandle first, second, imported;
    SHOW(cuMemGetAllocationGranularity(&page, &ON_DEVICE, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    SHOW_VALUE(page);
    SHOW(cuMemAddressReserve(&base, 4 * page, 0, 0, 0));
    SHOW(cuMemCreate(&first, 1000, &ON_DEVICE, 0));
    SHOW(cuMemCreate(&first, page, &ON_DEVICE, 0));
    SHOW(cuMemCreate(&second, page, &ON_DEVICE, 0));
    int descriptor;
    SHOW(cuMemExportToShareableHandle(&descriptor, first, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    SHOW(cuMemImportFromShareableHandle(&imported, (void *)(size_t)descriptor,
                                        CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
    SHOW(cuMemMap(base, page, 0, first, 0));
    SHOW(cuMemMap(base, page, 0, second, 0));
    SHOW(cuMemMap(base + page, page, 0, second, 0));
    SHOW(cuMemMap(base + 2 * page, page, 0, imported, 0));
    SHOW(cuMemRelease(first));
    SHOW(cuMemSetAccess(base, 3 * page, &READ_WRITE, 1));
    unsigned long long access;
    SHOW(cuMemGetAccess(&access, &READ_WRITE.location, base));
    SHOW_VALUE(access);
    SHOW(cuMemsetD32(base + page - 8, 7, 4));
    set<<<1, 1>>>((int *)(base + 3 * page) - 1, 9);
    show_device("across the seam", (int *)(base + page) - 2, 4);
    SHOW(cuMemUnmap(base + page, page));
    SHOW(cuMemMap(base + 3 * page, page, 0, second, 0));
    SHOW(cuMemSetAccess(base + 3 * page, page, &READ_WRITE, 1));
    show_device("moved", (int *)(base + 3 * page), 2);
    set<<<1, 1>>>((int *)(base + page), 1);
    SHOW(cudaDeviceSynchronize());
}

ISOLATED_CASE(between_processes) {
    struct Handles {
        cudaIpcMemHandle_t memory;
        cudaIpcEventHandle_t event;
    } handles;
    int channel[2], *cells;
    MUST(pipe(channel));
    if (fork() == 0) {
        close(channel[1]);
        MUST(read(channel[0], &handles, sizeof handles) != sizeof handles);
        cudaEvent_t ready;
        SHOW(cudaIpcOpenMemHandle((void **)&cells, handles.memory, cudaIpcMemLazyEnablePeerAccess));
        SHOW(cudaIpcOpenEventHandle(&ready, handles.event));
        SHOW(cudaStreamWaitEvent(0, ready));
        append_digit<<<1, 1>>>(cells + 1, 2);
        SHOW(cudaDeviceSynchronize());
        SHOW(cudaIpcCloseMemHandle(cells));
        exit(0);
    }
    device_array<int>(3);
    cells = device_array<int>(3);
    cudaEvent_t ready = new_event(cudaEventInterprocess | cudaEventDisableTiming);
    void *again;
    SHOW(cudaIpcGetMemHandle(&handles.memory, pinned_array<int>(1)));
    SHOW(cudaIpcGetMemHandle(&handles.memory, cells));
    SHOW(cudaIpcGetEventHandle(&handles.event, ready));
    SHOW(cudaIpcOpenMemHandle(&again, handles.memory, cudaIpcMemLazyEnablePeerAccess));
    append_digit<<<1, 1>>>(cells + 1, 1);
    MUST(cudaEventRecord(ready));
    MUST(write(channel[1], &handles, sizeof handles) != sizeof handles);
    wait(NULL);
    show_device("cells", cells, 3);
}
