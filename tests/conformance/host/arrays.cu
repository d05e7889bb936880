// Arrays and their copies, and what texture and surface objects say about themselves. No kernel runs.
#include "../harness/cases.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

constexpr cudaMemcpyKind IN = cudaMemcpyHostToDevice, OUT = cudaMemcpyDeviceToHost;

static short counting[256], back[256];

template <class T> static cudaArray_t new_array(size_t width, size_t height, size_t depth = 0, unsigned flags = 0) {
    for (int i = 0; i < 256; i++) counting[i] = i + 1;
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<T>();
    cudaArray_t array;
    MUST(cudaMalloc3DArray(&array, &channels, {width, height, depth}, flags));
    return array;
}

static void show_rows(cudaArray_t array, int width, int height) {
    MUST(cudaMemcpy2DFromArray(back, width * 2, array, 0, 0, width * 2, height, OUT));
    show_host("rows", back, width * height);
}

static void show_channels(cudaChannelFormatDesc channels) {
    printf("channels %d %d %d %d of kind %d\n", channels.x, channels.y, channels.z, channels.w, channels.f);
}

static cudaError_t allocate(cudaChannelFormatDesc channels, cudaExtent extent = {4, 4, 0}, unsigned flags = 0) {
    cudaArray_t array;
    cudaError_t status = cudaMalloc3DArray(&array, &channels, extent, flags);
    if (status) return status;
    MUST(cudaArrayGetInfo(&channels, &extent, &flags, array));
    show_channels(channels);
    printf("%zu x %zu x %zu, flags %u\n", extent.width, extent.height, extent.depth, flags);
    return cudaFreeArray(array);
}

CASE(formats_and_shapes) {
    cudaChannelFormatDesc real = cudaCreateChannelDesc<float>();
    SHOW(allocate(cudaCreateChannelDesc<uchar4>()));
    SHOW(allocate(cudaCreateChannelDesc<int2>(), {9, 0, 0}));
    SHOW(allocate(cudaCreateChannelDescHalf(), {4, 3, 2}, cudaArraySurfaceLoadStore));
    SHOW(allocate({8, 8, 0, 0, cudaChannelFormatKindUnsignedNormalized8X2}));
    SHOW(allocate(real, {4, 0, 3}, cudaArrayLayered));
    SHOW(allocate(real, {4, 4, 6}, cudaArrayCubemap));
    SHOW(allocate(real, {4, 4, 5}, cudaArrayCubemap));
    SHOW(allocate(real, {4, 0, 3}));
    SHOW(allocate(real, {0, 0, 0}));
    SHOW(allocate(real, {1 << 20, 1, 0}));
    SHOW(allocate({32, 32, 32, 0, cudaChannelFormatKindFloat}));
    SHOW(allocate({8, 16, 0, 0, cudaChannelFormatKindSigned}));
    SHOW(allocate({8, 0, 0, 0, cudaChannelFormatKindFloat}));
    SHOW(allocate({0, 0, 0, 0, cudaChannelFormatKindNone}));
    SHOW(cudaFreeArray(NULL));
    SHOW(cudaGetChannelDesc(&real, NULL));
    size_t width;
    SHOW(cudaDeviceGetTexture1DLinearMaxWidth(&width, &real, 0));
    SHOW_VALUE(width);
}

CASE(mipmaps) {
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float2>();
    cudaMipmappedArray_t pyramid;
    cudaArray_t level;
    cudaExtent extent;
    SHOW(cudaMallocMipmappedArray(&pyramid, &channels, {20, 6, 0}, 4));
    SHOW(cudaGetMipmappedArrayLevel(&level, pyramid, 3));
    SHOW(cudaArrayGetInfo(NULL, &extent, NULL, level));
    printf("%zu x %zu x %zu\n", extent.width, extent.height, extent.depth);
    SHOW(cudaGetMipmappedArrayLevel(&level, pyramid, 4));
    SHOW(cudaFreeMipmappedArray(pyramid));
    SHOW(cudaFreeMipmappedArray(NULL));
}

CASE(rectangles) {
    cudaArray_t first = new_array<short>(5, 4), second = new_array<short>(5, 4);
    short *linear = device_array<short>(20);
    SHOW(cudaMemcpy2DToArray(first, 0, 0, counting, 12, 10, 4, IN));
    SHOW(cudaMemcpy2DToArrayAsync(second, 0, 0, linear, 10, 10, 4, cudaMemcpyDefault));
    SHOW(cudaMemcpy2DArrayToArray(second, 4, 1, first, 2, 2, 6, 2));
    show_rows(second, 5, 4);
    SHOW(cudaMemcpy2DFromArrayAsync(linear, 6, first, 2, 1, 4, 3, cudaMemcpyDeviceToDevice));
    show_device("linear", linear, 10);
    SHOW(cudaMemcpy2DToArray(first, 2, 0, counting, 12, 10, 4, IN));
    SHOW(cudaMemcpy2DToArray(first, 0, 1, counting, 12, 10, 4, IN));
    SHOW(cudaMemcpy2DToArray(first, 0, 0, counting, 8, 10, 4, IN));
    SHOW(cudaMemcpy2DToArray(first, 0, 0, counting, 0, 10, 1, IN));
    SHOW(cudaMemcpy2DToArray(first, 0, 0, counting, 12, 10, 4, OUT));
    SHOW(cudaMemcpy2DToArray(first, 0, 0, counting, 12, 0, 4, IN));
    cudaArray_t line = new_array<short>(7, 0);
    SHOW(cudaMemcpy2DToArray(line, 0, 0, counting, 14, 14, 1, IN));
    show_rows(line, 7, 1);
}

CASE(copies_that_wrap_around_rows) {
    cudaArray_t first = new_array<short>(5, 4), second = new_array<short>(3, 7);
    SHOW(cudaMemcpyToArray(first, 0, 0, counting, 40, IN));
    SHOW(cudaMemcpyToArray(second, 0, 0, counting + 200, 42, IN));
    SHOW(cudaMemcpyToArrayAsync(first, 6, 0, counting + 100, 26, IN));
    show_rows(first, 5, 4);
    SHOW(cudaMemcpyArrayToArray(second, 2, 1, first, 8, 0, 24));
    show_rows(second, 3, 7);
    SHOW(cudaMemcpyFromArray(back, first, 4, 1, 20, OUT));
    show_host("back", back, 10);
    SHOW(cudaMemcpyToArray(first, 0, 0, counting, 42, IN));
}

CASE(boxes) {
    cudaMemcpy3DParms in = {}, out = {};
    in.dstArray = out.srcArray = new_array<short>(4, 3, 3);
    in.srcPtr = make_cudaPitchedPtr(counting, 12, 6, 4);
    in.srcPos = {2, 1, 0};
    in.extent = {4, 3, 3};
    in.kind = IN;
    SHOW(cudaMemcpy3D(&in));
    out.srcPos = {1, 1, 1};
    out.dstPtr = make_cudaPitchedPtr(back, 10, 5, 2);
    out.dstPos = {2, 0, 0};
    memset(back, 0, sizeof back);
    out.extent = {3, 2, 2};
    out.kind = OUT;
    SHOW(cudaMemcpy3DAsync(&out));
    SHOW(cudaDeviceSynchronize());
    show_host("back", back, 20);

    cudaMemcpy3DPeerParms peer = {};
    peer.srcArray = in.dstArray;
    peer.dstPtr = make_cudaPitchedPtr(device_array<short>(8), 4, 2, 2);
    peer.extent = {2, 2, 2};
    SHOW(cudaMemcpy3DPeer(&peer));
    show_device("peer", (short *)peer.dstPtr.ptr, 8);

    out.dstPtr.ysize = 1;
    SHOW(cudaMemcpy3D(&out));
    out.extent.depth = 1;
    SHOW(cudaMemcpy3D(&out));
    out.dstArray = in.dstArray;
    SHOW(cudaMemcpy3D(&out));
    in.dstPos = {1, 0, 0};
    SHOW(cudaMemcpy3D(&in));
    SHOW(cudaMemcpy3D(NULL));
}

static cudaError_t sample(cudaResourceDesc resource, cudaTextureReadMode read, cudaTextureFilterMode filter) {
    cudaTextureDesc sampler = {{cudaAddressModeClamp, cudaAddressModeBorder}, filter, read};
    cudaTextureObject_t texture;
    cudaError_t status = cudaCreateTextureObject(&texture, &resource, &sampler, NULL);
    if (status) return status;
    cudaResourceDesc seen;
    MUST(cudaGetTextureObjectResourceDesc(&seen, texture));
    MUST(cudaGetTextureObjectTextureDesc(&sampler, texture));
    printf("resource %d, same %d; read %d, filter %d, address %d\n", seen.resType,
           seen.res.array.array == resource.res.array.array, sampler.readMode, sampler.filterMode,
           sampler.addressMode[1]);
    if (seen.resType == cudaResourceTypePitch2D) show_channels(seen.res.pitch2D.desc);
    return cudaDestroyTextureObject(texture);
}

template <class T> static cudaResourceDesc array_of(unsigned flags = 0) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = new_array<T>(4, 4, 0, flags);
    return resource;
}

CASE(texture_objects) {
    cudaTextureReadMode plain = cudaReadModeElementType, scaled = cudaReadModeNormalizedFloat;
    cudaTextureFilterMode point = cudaFilterModePoint, linear = cudaFilterModeLinear;
    SHOW(sample(array_of<float>(), plain, linear));
    SHOW(sample(array_of<float>(), scaled, point));
    SHOW(sample(array_of<uchar2>(), plain, point));
    SHOW(sample(array_of<uchar2>(), plain, linear));
    SHOW(sample(array_of<short>(), scaled, linear));
    SHOW(sample(array_of<int>(), plain, point));
    SHOW(sample(array_of<int>(), scaled, point));
    cudaResourceDesc memory = {cudaResourceTypePitch2D};
    memory.res.pitch2D = {device_array<char>(4096), cudaCreateChannelDesc<ushort2>(), 5, 3, 64};
    SHOW(sample(memory, scaled, point));
    memory.res.pitch2D.desc = cudaCreateChannelDescHalf();
    SHOW(sample(memory, scaled, point));
    memory.res.pitch2D.pitchInBytes = 20;
    SHOW(sample(memory, plain, point));
    memory = {cudaResourceTypeLinear};
    memory.res.linear = {device_array<char>(4096), cudaCreateChannelDesc<int>(), 4096};
    SHOW(sample(memory, plain, point));
    SHOW(sample(memory, plain, linear));
    SHOW(cudaDestroyTextureObject(0));
}

CASE(surface_objects) {
    cudaResourceDesc resource = array_of<float>(cudaArraySurfaceLoadStore), seen;
    cudaSurfaceObject_t surface;
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    SHOW(cudaGetSurfaceObjectResourceDesc(&seen, surface));
    SHOW_VALUE(seen.res.array.array == resource.res.array.array);
    SHOW(cudaDestroySurfaceObject(surface));
    SHOW(cudaDestroySurfaceObject(0));
}
