// Allocation, 1D and 2D copies and fills, symbols, and pinned, registered and managed memory.
#include "../harness/cases.h"

#include <initializer_list>

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int factor;

__global__ void scale(int *values) { values[threadIdx.x] = values[threadIdx.x] * factor + table[threadIdx.x % 4]; }
__global__ void negate(int *values) { values[threadIdx.x] *= -1; }

static void show_pointer(const char *label, const void *pointer) {
    cudaPointerAttributes attributes;
    MUST(cudaPointerGetAttributes(&attributes, pointer));
    auto relation = [&](void *other) { return other == pointer ? "same" : other ? "other" : "none"; };
    printf("%s: type %d, device %d, device pointer %s, host pointer %s\n", label, attributes.type, attributes.device,
           relation(attributes.devicePointer), relation(attributes.hostPointer));
}

ISOLATED_CASE(allocation) {
    char *small, *large, *none = (char *)1, on_stack;
    SHOW(cudaMalloc(&small, 1));
    SHOW(cudaMalloc(&large, 5 << 20));
    SHOW_VALUE((size_t)small % 256 + (size_t)large % 256);
    show_device("fresh memory", large, 5 << 20);
    SHOW(cudaMalloc(&none, 0));
    SHOW_VALUE(none == NULL);
    SHOW(cudaMalloc(&none, 1ull << 50));
    SHOW(cudaMalloc(&none, SIZE_MAX));
    SHOW(cudaMalloc((void **)NULL, 4));
    show_pointer("device", large + 100);
    show_pointer("stack", &on_stack);
    show_pointer("null", NULL);
    SHOW(cudaFree(NULL));
    SHOW(cudaFree(large + 256));
    SHOW(cudaFree(&on_stack));
    SHOW(cudaFreeHost(large));
    SHOW(cudaFree(large));
    SHOW(cudaFree(large));
    show_pointer("freed", large);
}

CASE(copies) {
    int host[8] = {1, 2, 3, 4, 5, 6, 7, 8}, back[8] = {}, *a = device_array<int>(8), *b = device_array<int>(8);
    SHOW(cudaMemcpy(a, host, sizeof host, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(b + 1, a + 2, 12, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(b + 6, host, 5, cudaMemcpyDefault));
    SHOW(cudaMemcpy(back, b, sizeof back, cudaMemcpyDefault));
    SHOW(cudaMemcpy(back, host + 7, 4, cudaMemcpyHostToHost));
    show_host("back", back, 8);
    SHOW(cudaMemcpy(NULL, NULL, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(NULL, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(a, NULL, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(a, host, 4, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy(a + 1, host, sizeof host, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(back, a + 1, sizeof back, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpyPeer(b, 0, a, 0, 8));
    show_device("b", b, 8);
}

ISOLATED_CASE(copies_with_the_wrong_direction) {
    int host[2] = {1, 2}, other[2] = {}, *a = device_array<int>(2), *b = device_array<int>(2);
    SHOW(cudaMemcpy(a, host, 8, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(other, a, 8, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(a, host, 8, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(b, a, 8, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(b, a, 8, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(other, host, 8, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(other, host, 8, cudaMemcpyDeviceToHost));
}

CASE(fills) {
    unsigned char *bytes = device_array<unsigned char>(64), host[4];
    SHOW(cudaMemset(bytes + 3, 0x1ff, 10));
    SHOW(cudaMemsetAsync(bytes + 20, 7, 1));
    SHOW(cudaMemset(bytes, 1, 0));
    SHOW(cudaMemset(NULL, 1, 0));
    SHOW(cudaMemset(NULL, 1, 4));
    SHOW(cudaMemset(bytes, 1, 65));
    SHOW(cudaMemset(host, 1, 4));
    SHOW(cudaMemset2D(bytes + 32, 8, 9, 3, 4));
    SHOW(cudaMemset2D(bytes, 2, 9, 3, 4));
    show_device("bytes", bytes, 64);
}

CASE(large_copies) {
    size_t count = (24 << 20) / sizeof(unsigned) + 3;
    unsigned *a = device_array<unsigned>(count, noise), *b = device_array<unsigned>(count);
    SHOW(cudaMemcpy((char *)b + 1, (char *)a + 6, count * 4 - 9, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemset((char *)b + 1000003, 0x5a, 9 << 20));
    show_device("b", b, count);
}

CASE(pitched) {
    char *image, host[5][7], back[5][7] = {};
    size_t pitch;
    for (int i = 0; i < 35; i++) host[i / 7][i % 7] = i;
    for (size_t width : {1, 512, 513, 7}) {
        MUST(cudaMallocPitch(&image, &pitch, width, 5));
        printf("width %zu has pitch %zu\n", width, pitch);
    }
    SHOW(cudaMemcpy2D(image, pitch, host, 7, 7, 5, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2DAsync(image + 4 * pitch, 3, image + 1, pitch, 2, 2, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy2D(&back[1][1], 7, image + pitch, pitch, 6, 4, cudaMemcpyDefault));
    show_host("back", &back[0][0], 35);
    SHOW(cudaMemcpy2D(image, pitch, host, 6, 7, 5, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(image, pitch, host, 0, 7, 1, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(image, pitch, host, 7, 0, 5, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(image + pitch, pitch, host, 7, 7, 5, cudaMemcpyHostToDevice));
}

CASE(symbols) {
    int ten = 10, values[4] = {}, *address, *cells = device_array<int>(4, [](int i) { return i; });
    size_t size;
    SHOW(cudaMemcpyToSymbol(factor, &ten, 4));
    SHOW(cudaMemcpyToSymbolAsync(table, cells + 3, 4, 4, cudaMemcpyDeviceToDevice));
    scale<<<1, 4>>>(cells);
    show_device("cells", cells, 4);
    SHOW(cudaMemcpyFromSymbol(values, table, 12, 4));
    show_host("values", values, 4);
    SHOW(cudaGetSymbolSize(&size, table));
    SHOW_VALUE(size);
    SHOW(cudaGetSymbolAddress((void **)&address, table));
    negate<<<1, 4>>>(address);
    show_device("table", address, 4);
    show_pointer("symbol", address);
    SHOW(cudaGetSymbolAddress((void **)&address, factor));
    SHOW(cudaMemcpy(address, values, 4, cudaMemcpyHostToDevice));
    scale<<<1, 4>>>(cells);
    show_device("cells", cells, 4);
    SHOW(cudaMemcpyToSymbol(table, values, 16, 4));
    SHOW(cudaMemcpyToSymbol(table, values, 4, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpyToSymbol(ten, values, 4));
    SHOW(cudaMemcpyToSymbol("table", values, 4));
    SHOW(cudaGetSymbolSize(&size, ten));
}

CASE(pinned) {
    int *host, *mapped, *none;
    unsigned flags;
    SHOW(cudaMallocHost(&host, 16));
    SHOW(cudaHostGetDevicePointer(&mapped, host + 1, 0));
    SHOW_VALUE(mapped == host + 1);
    show_pointer("pinned", host);
    for (int i = 0; i < 4; i++) host[i] = i + 1;
    negate<<<1, 4>>>(host);
    SHOW(cudaMemset(host, 0, 4));
    SHOW(cudaDeviceSynchronize());
    show_host("host", host, 4);
    SHOW(cudaFree(host));
    SHOW(cudaFreeHost(host));
    SHOW(cudaFreeHost(host));
    SHOW(cudaFreeHost(NULL));
    SHOW(cudaHostAlloc(&host, 16, cudaHostAllocPortable | cudaHostAllocWriteCombined));
    SHOW(cudaHostGetFlags(&flags, host));
    SHOW_VALUE(flags);
    SHOW(cudaHostAlloc(&none, 16, 0x100));
    SHOW(cudaMallocHost(&none, 0));
    SHOW(cudaHostGetDevicePointer(&mapped, &flags, 0));
}

CASE(registered) {
    int *block = (int *)aligned_alloc(4096, 4 * 4096), *host = block + 5, *mapped;
    for (int i = 0; i < 4; i++) host[i] = i + 1;
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostRegister(host, 5000, cudaHostRegisterMapped));
    SHOW(cudaHostRegister(host, 5000, cudaHostRegisterDefault));
    SHOW(cudaHostRegister(host + 100, 16, cudaHostRegisterDefault));
    SHOW(cudaHostRegister(NULL, 16, cudaHostRegisterDefault));
    SHOW(cudaHostRegister(block + 3072, 0, cudaHostRegisterDefault));
    SHOW(cudaHostGetDevicePointer(&mapped, host, 0));
    show_pointer("registered", host);
    negate<<<1, 4>>>(mapped);
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaHostUnregister(host + 1));
    SHOW(cudaHostUnregister(host));
    show_host("host", host, 4);
    show_pointer("unregistered", host);
}

CASE(managed) {
    int *values, **holder, *none;
    SHOW(cudaMallocManaged(&values, 16));
    SHOW(cudaMallocManaged(&holder, 8, cudaMemAttachHost));
    SHOW(cudaMallocManaged(&none, 0));
    SHOW(cudaMallocManaged(&none, 4, 0));
    show_pointer("managed", values);
    show_host("fresh", values, 4);
    for (int i = 0; i < 4; i++) values[i] = i + 1;
    negate<<<1, 4>>>(values);
    SHOW(cudaMemcpy(values, values + 3, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaDeviceSynchronize());
    show_host("values", values, 4);
    SHOW(cudaStreamAttachMemAsync(0, holder, 0, cudaMemAttachGlobal));
    SHOW(cudaFreeHost(values));
    SHOW(cudaFree(values));
}
