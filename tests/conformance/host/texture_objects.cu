// What the Driver API accepts and refuses for arrays, texture objects and surface objects. No kernel runs.
// nvcc: -lcuda
#include "../harness/driver.h"

#include <initializer_list>

constexpr CUarray_format BYTE = CU_AD_FORMAT_UNSIGNED_INT8, WORD = CU_AD_FORMAT_SIGNED_INT32, REAL = CU_AD_FORMAT_FLOAT;
constexpr unsigned LAYERED = CUDA_ARRAY3D_LAYERED, CUBE = CUDA_ARRAY3D_CUBEMAP, SURFACE = CUDA_ARRAY3D_SURFACE_LDST,
                   GATHER = CUDA_ARRAY3D_TEXTURE_GATHER;

static CUarray new_array(CUDA_ARRAY3D_DESCRIPTOR shape) {
    CUarray array;
    MUST(cudaFree(0));
    MUST(cuArray3DCreate(&array, &shape));
    return array;
}

static void show_shape(CUarray array) {
    CUDA_ARRAY3D_DESCRIPTOR shape;
    MUST(cuArray3DGetDescriptor(&shape, array));
    printf("%zu x %zu x %zu of %u x %#x, flags %u\n", shape.Width, shape.Height, shape.Depth, shape.NumChannels,
           shape.Format, shape.Flags);
}

static CUresult create(CUDA_ARRAY3D_DESCRIPTOR shape) {
    CUarray array;
    MUST(cudaFree(0));
    CUresult result = cuArray3DCreate(&array, &shape);
    if (result) return result;
    show_shape(array);
    return cuArrayDestroy(array);
}

static CUresult create(CUDA_ARRAY3D_DESCRIPTOR shape, unsigned levels) {
    CUmipmappedArray pyramid;
    CUarray array;
    MUST(cudaFree(0));
    CUresult result = cuMipmappedArrayCreate(&pyramid, &shape, levels);
    if (result) return result;
    for (levels = 0; cuMipmappedArrayGetLevel(&array, pyramid, levels) == CUDA_SUCCESS;) levels++;
    MUST(cuMipmappedArrayGetLevel(&array, pyramid, levels - 1));
    printf("%u levels, down to ", levels);
    show_shape(array);
    return cuMipmappedArrayDestroy(pyramid);
}

CASE(array_formats) {
    SHOW(create({4, 4, 0, BYTE, 0}));
    SHOW(create({4, 4, 0, BYTE, 3}));
    SHOW(create({4, 4, 0, (CUarray_format)7, 1}));
    SHOW(create({4, 4, 0, CU_AD_FORMAT_UNORM_INT8X4, 4}));
    SHOW(create({4, 4, 0, CU_AD_FORMAT_UNORM_INT8X4, 1}));
    SHOW(create({4, 4, 0, CU_AD_FORMAT_SNORM_INT16X2, 2}));
    SHOW(create({4, 4, 0, BYTE, 1, 1 << 12}));
    SHOW(create({4, 4, 0, BYTE, 1, CUDA_ARRAY3D_COLOR_ATTACHMENT}));
    SHOW(cuArray3DCreate(NULL, NULL));
}

CASE(array_limits) {
    SHOW(create({131072, 0, 0, BYTE, 1}));
    SHOW(create({131073, 0, 0, BYTE, 1}));
    SHOW(create({32769, 0, 0, BYTE, 1, SURFACE}));
    SHOW(create({1, 65536, 0, BYTE, 1}));
    SHOW(create({1, 65537, 0, BYTE, 1}));
    SHOW(create({32769, 1, 0, BYTE, 1, GATHER}));
    SHOW(create({4, 0, 0, BYTE, 1, GATHER}));
    SHOW(create({4, 4, 4, BYTE, 1, GATHER}));
    SHOW(create({4, 4, 4, BYTE, 1, GATHER | LAYERED}));
    SHOW(create({16385, 1, 1, BYTE, 1}));
    SHOW(create({1, 1, 32768, BYTE, 1}));
    SHOW(create({1, 1, 32768, BYTE, 1, SURFACE}));
    SHOW(create({8193, 1, 16385, BYTE, 1}));
    SHOW(create({4, 4, 0, BYTE, 1, LAYERED}));
    SHOW(create({4, 4, 2049, BYTE, 1, LAYERED}));
    SHOW(create({32769, 0, 1, BYTE, 1, LAYERED}));
    SHOW(create({4, 3, 6, BYTE, 1, CUBE}));
    SHOW(create({4, 4, 12, BYTE, 1, CUBE}));
    SHOW(create({4, 4, 9, BYTE, 1, CUBE | LAYERED}));
    SHOW(create({1, 1, 2046, BYTE, 1, CUBE | LAYERED}));
    SHOW(create({1, 1, 2052, BYTE, 1, CUBE | LAYERED}));
    SHOW(create({16384, 16384, 16384, REAL, 4}));
}

CASE(mipmap_levels) {
    SHOW(create({20, 6, 0, BYTE, 1}, 0));
    SHOW(create({20, 6, 0, BYTE, 1}, 5));
    SHOW(create({20, 6, 0, BYTE, 1}, 99));
    SHOW(create({9, 0, 0, BYTE, 1, SURFACE}, 99));
    SHOW(create({4, 2, 40, BYTE, 1}, 99));
    SHOW(create({4, 2, 40, BYTE, 1, LAYERED}, 99));
    SHOW(create({2, 2, 6, BYTE, 1, CUBE}, 99));
    SHOW(create({32769, 1, 0, BYTE, 1}, 2));
    SHOW(create({32769, 0, 0, BYTE, 1}, 2));
    SHOW(create({8, 8, 0, BYTE, 1, GATHER}, 2));
}

CASE(array_handles) {
    CUDA_ARRAY_DESCRIPTOR flat = {6, 0, REAL, 2};
    CUarray array, volume = new_array({4, 3, 2, BYTE, 1});
    SHOW(cuArrayCreate(&array, &flat));
    show_shape(array);
    SHOW(cuArrayGetDescriptor(&flat, array));
    printf("%zu x %zu\n", flat.Width, flat.Height);
    SHOW(cuArrayGetDescriptor(&flat, volume));
    SHOW(cuArrayGetDescriptor(NULL, array));
    SHOW(cuArrayGetDescriptor(&flat, NULL));
    SHOW(cuArrayDestroy(NULL));
    SHOW(cuMipmappedArrayDestroy(NULL));
    SHOW(cuMipmappedArrayGetLevel(&array, NULL, 0));
    size_t width;
    for (unsigned channels : {1, 3, 4}) {
        SHOW(cuDeviceGetTexture1DLinearMaxWidth(&(width = 0), BYTE, channels, 0));
        SHOW_VALUE(width);
        SHOW(cuDeviceGetTexture1DLinearMaxWidth(&(width = 0), REAL, channels, 0));
        SHOW_VALUE(width);
    }
}

CASE(copies_of_part_of_a_texel) {
    CUarray line = new_array({8, 0, 0, WORD, 1}), plane = new_array({4, 4, 0, WORD, 1});
    char bytes[64] = {};
    SHOW(cuMemcpyHtoA(line, 2, bytes, 4));
    SHOW(cuMemcpyHtoA(line, 4, bytes, 6));
    SHOW(cuMemcpyHtoA(line, 4, bytes, 32));
    SHOW(cuMemcpyHtoA(plane, 0, bytes, 16));
    SHOW(cuMemcpyHtoA(plane, 0, bytes, 64));
    SHOW(cuMemcpyHtoA(NULL, 0, bytes, 4));
}

static CUDA_RESOURCE_DESC of_array(CUDA_ARRAY3D_DESCRIPTOR shape, unsigned levels = 0) {
    CUDA_RESOURCE_DESC resource = {levels ? CU_RESOURCE_TYPE_MIPMAPPED_ARRAY : CU_RESOURCE_TYPE_ARRAY};
    if (levels)
        MUST(cuMipmappedArrayCreate(&resource.res.mipmap.hMipmappedArray, &shape, levels));
    else
        resource.res.array.hArray = new_array(shape);
    return resource;
}

static CUDA_RESOURCE_DESC of_line(const void *at, size_t bytes, CUarray_format format = REAL, unsigned channels = 1) {
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_LINEAR};
    resource.res.linear = {(CUdeviceptr)at, format, channels, bytes};
    return resource;
}

static CUDA_RESOURCE_DESC of_rows(const void *at, size_t width, size_t height, size_t pitch) {
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_PITCH2D};
    resource.res.pitch2D = {(CUdeviceptr)at, REAL, 1, width, height, pitch};
    return resource;
}

static CUresult texture(CUDA_RESOURCE_DESC resource, CUDA_TEXTURE_DESC sampler = {},
                        const CUDA_RESOURCE_VIEW_DESC *view = NULL) {
    CUtexObject object;
    CUresult result = cuTexObjectCreate(&object, &resource, &sampler, view);
    if (result) return result;
    memset(&sampler, 0, sizeof sampler);
    MUST(cuTexObjectGetTextureDesc(&sampler, object));
    printf("address %d %d, filter %d %d, flags %#x, anisotropy %u, levels %g %g %g; ", sampler.addressMode[0],
           sampler.addressMode[2], sampler.filterMode, sampler.mipmapFilterMode, sampler.flags, sampler.maxAnisotropy,
           sampler.mipmapLevelBias, sampler.minMipmapLevelClamp, sampler.maxMipmapLevelClamp);
    CUDA_RESOURCE_VIEW_DESC seen = {};
    result = cuTexObjectGetResourceViewDesc(&seen, object);
    printf("view %d: %d, %zu wide, to level %u\n", result, seen.format, seen.width, seen.lastMipmapLevel);
    return cuTexObjectDestroy(object);
}

CASE(resources) {
    static char pageable[1024] __attribute__((aligned(512)));
    char *memory = device_array<char>(4096), *managed;
    MUST(cudaMallocManaged(&managed, 4096));
    SHOW(texture(of_line(memory, 4096)));
    SHOW(texture(of_line(memory, 4095)));
    SHOW(texture(of_line(memory, 0)));
    SHOW(texture(of_line(memory, 1 << 24)));
    SHOW(texture(of_line(memory, (size_t)1 << 33)));
    SHOW(texture(of_line(memory + 4, 64)));
    SHOW(texture(of_line(memory + 16, 64)));
    SHOW(texture(of_line(memory + 256, 64)));
    SHOW(texture(of_line(memory + 512, 64)));
    SHOW(texture(of_line(NULL, 64)));
    SHOW(texture(of_line(pageable, 64)));
    SHOW(texture(of_line(managed, 64)));
    SHOW(texture(of_line(pinned_array<char>(4096), 64)));
    SHOW(texture(of_line(memory, 96, REAL, 3)));
    SHOW(texture(of_line(memory, 96, CU_AD_FORMAT_UNORM_INT8X2, 2)));
    SHOW(texture(of_rows(memory, 8, 4, 32)));
    SHOW(texture(of_rows(memory, 9, 4, 32)));
    SHOW(texture(of_rows(memory, 8, 4, 48)));
    SHOW(texture(of_rows(memory, 0, 4, 32)));
    SHOW(texture(of_rows(memory, 8, 0, 32)));
    SHOW(texture(of_rows(memory, 8, 65000, 32)));
    SHOW(texture(of_rows(memory, 8, 65001, 32)));
    SHOW(texture(of_rows(memory, 8, 1, 1 << 21)));
    SHOW(texture(of_rows(memory + 32, 8, 4, 32)));
    SHOW(texture(of_rows(NULL, 8, 4, 32)));
    SHOW(texture(of_rows(pageable, 8, 4, 32)));
    SHOW(texture({CU_RESOURCE_TYPE_ARRAY}));
    SHOW(texture({CU_RESOURCE_TYPE_MIPMAPPED_ARRAY}));
    SHOW(texture({(CUresourcetype)9}));
    CUDA_RESOURCE_DESC flagged = of_line(memory, 64);
    flagged.flags = 1;
    SHOW(texture(flagged));
}

CASE(samplers) {
    CUDA_RESOURCE_DESC real = of_array({8, 8, 0, REAL, 1}), bytes = of_array({8, 8, 0, BYTE, 4}),
                       words = of_array({8, 8, 0, WORD, 1}), pyramid = of_array({8, 8, 0, REAL, 1}, 3);
    CUfilter_mode point = CU_TR_FILTER_MODE_POINT, linear = CU_TR_FILTER_MODE_LINEAR;
    SHOW(texture(real, {{CU_TR_ADDRESS_MODE_MIRROR, {}, CU_TR_ADDRESS_MODE_BORDER}, linear, 0, 40, linear, 1, 2, 3}));
    SHOW(texture(real, {{(CUaddress_mode)4}}));
    SHOW(texture(real, {{{}, {}, (CUaddress_mode)77}}));
    SHOW(texture(real, {{}, (CUfilter_mode)2}));
    SHOW(texture(real, {{}, point, 0, 0, (CUfilter_mode)2}));
    SHOW(texture(real, {{}, point, 1 << 12}));
    SHOW(texture(real, {{}, point, CU_TRSF_READ_AS_INTEGER}));
    SHOW(texture(real, {{}, point, CU_TRSF_SRGB}));
    SHOW(texture(real, {{}, point, CU_TRSF_SEAMLESS_CUBEMAP}));
    SHOW(texture(bytes, {{}, linear, CU_TRSF_READ_AS_INTEGER}));
    SHOW(texture(bytes, {{}, point, CU_TRSF_READ_AS_INTEGER | CU_TRSF_SRGB}));
    SHOW(texture(words, {{}, linear}));
    SHOW(texture(words));
    SHOW(texture(pyramid));
    SHOW(texture(pyramid, {{}, linear, CU_TRSF_NORMALIZED_COORDINATES, 0, linear, -40.3f, 2.1f, 1}));
    SHOW(texture(of_line(device_array<char>(64), 64), {{}, linear, CU_TRSF_NORMALIZED_COORDINATES}));
    CUtexObject object;
    CUDA_TEXTURE_DESC sampler = {};
    SHOW(cuTexObjectCreate(&object, &real, NULL, NULL));
    SHOW(cuTexObjectCreate(&object, NULL, &sampler, NULL));
    SHOW(cuTexObjectCreate(NULL, &real, &sampler, NULL));
    SHOW(cuTexObjectGetResourceDesc(&real, 0));
    SHOW(cuTexObjectGetTextureDesc(&sampler, 0));
    SHOW(cuTexObjectCreate(&object, &bytes, &sampler, NULL));
    SHOW(cuTexObjectDestroy(object));
    SHOW(cuTexObjectDestroy(object));
    SHOW(cuTexObjectGetResourceDesc(&real, object));
}

static CUresult view(CUDA_RESOURCE_DESC resource, CUDA_RESOURCE_VIEW_DESC how) { return texture(resource, {}, &how); }

CASE(views) {
    CUDA_RESOURCE_DESC real = of_array({8, 4, 0, REAL, 1}), stack = of_array({8, 4, 5, REAL, 1, LAYERED}, 3);
    CUresourceViewFormat same = CU_RES_VIEW_FORMAT_FLOAT_1X32;
    SHOW(view(real, {CU_RES_VIEW_FORMAT_UINT_4X8, 8, 4}));
    SHOW(view(real, {CU_RES_VIEW_FORMAT_NONE, 8, 4}));
    SHOW(view(real, {CU_RES_VIEW_FORMAT_UINT_1X8, 8, 4}));
    SHOW(view(real, {CU_RES_VIEW_FORMAT_FLOAT_2X32, 8, 4}));
    SHOW(view(real, {(CUresourceViewFormat)99, 8, 4}));
    SHOW(view(real, {same, 7, 4}));
    SHOW(view(real, {same, 8, 0}));
    SHOW(view(real, {same, 8, 4, 1}));
    SHOW(view(real, {same, 8, 4, 0, 0, 1}));
    SHOW(view(real, {same, 8, 4, 0, 0, 0, 0, 1}));
    SHOW(view(stack, {same, 8, 4, 5, 1, 2, 2, 4}));
    SHOW(view(stack, {same, 8, 4, 3, 1, 2, 2, 4}));
    SHOW(view(stack, {same, 8, 4, 5, 2, 1}));
    SHOW(view(stack, {same, 8, 4, 5, 0, 3}));
    SHOW(view(stack, {same, 8, 4, 5, 0, 0, 3, 2}));
    SHOW(view(stack, {same, 8, 4, 5, 0, 0, 0, 5}));
    SHOW(view(of_line(device_array<char>(64), 64), {same, 16}));
}

static CUresult surface(CUDA_RESOURCE_DESC resource) {
    CUsurfObject object;
    CUresult result = cuSurfObjectCreate(&object, &resource);
    return result ? result : cuSurfObjectDestroy(object);
}

CASE(surfaces) {
    SHOW(surface(of_array({8, 4, 0, REAL, 1, SURFACE})));
    SHOW(surface(of_array({8, 4, 0, REAL, 1})));
    SHOW(surface(of_array({8, 4, 0, REAL, 1, SURFACE}, 2)));
    SHOW(surface(of_line(device_array<char>(64), 64)));
    SHOW(surface(of_rows(device_array<char>(128), 8, 4, 32)));
    SHOW(surface({CU_RESOURCE_TYPE_ARRAY}));
    CUDA_RESOURCE_DESC resource;
    SHOW(cuSurfObjectGetResourceDesc(&resource, 0));
    SHOW(cuSurfObjectCreate(NULL, NULL));
}

ISOLATED_CASE(destroying_a_level) {
    MUST(cudaFree(0));
    CUmipmappedArray pyramid = of_array({8, 4, 0, REAL, 1}, 2).res.mipmap.hMipmappedArray;
    CUarray level, again;
    MUST(cuMipmappedArrayGetLevel(&level, pyramid, 1));
    MUST(cuMipmappedArrayGetLevel(&again, pyramid, 1));
    SHOW_VALUE(level == again);
    SHOW(cuArrayDestroy(level));
    SHOW(cuMipmappedArrayDestroy(pyramid));
}
