// Times kernels that read through textures and surfaces, each beside the same kernel with plain loads.
//
//   lockstep run bench/probes/textures.cu [NAME]
#include <algorithm>
#include <chrono>
#include <stdio.h>
#include <string.h>
#include <vector>

constexpr int SIZE = 1024, TEXELS = SIZE * SIZE, TAPS = 9;

__device__ int clamped(int i) { return min(max(i, 0), SIZE - 1); }
__device__ float4 as_floats(uchar4 c) { return {c.x / 255.0f, c.y / 255.0f, c.z / 255.0f, c.w / 255.0f}; }
template <class T> __device__ T as_floats(T x) { return x; }
__device__ float mix(float a, float b, float t) { return a + (b - a) * t; }
__device__ float4 mix(float4 a, float4 b, float t) {
    return {mix(a.x, b.x, t), mix(a.y, b.y, t), mix(a.z, b.z, t), mix(a.w, b.w, t)};
}
template <class T> __device__ float total(T x) { return x.x + x.y + x.z + x.w; }
__device__ float total(float x) { return x; }

template <class T> struct Plain {
    const T *texels;

    __device__ T fetch(int i) const { return texels[i]; }
    __device__ T at(int x, int y) const { return texels[clamped(y) * SIZE + clamped(x)]; }
    __device__ T nearest(float u, float v) const { return at(floorf(u), floorf(v)); }
    __device__ auto blended(float u, float v) const {
        float left = floorf(u - 0.5f), top = floorf(v - 0.5f), a = u - 0.5f - left, b = v - 0.5f - top;
        int x = left, y = top;
        return mix(mix(as_floats(at(x, y)), as_floats(at(x + 1, y)), a),
                   mix(as_floats(at(x, y + 1)), as_floats(at(x + 1, y + 1)), a), b);
    }
};

// `Handle` is a texture object, or something that finds one at run time.
template <class T, class Handle> struct Textured {
    Handle texture;

    __device__ T fetch(int i) const { return tex1Dfetch<T>(texture, i); }
    __device__ T at(int x, int y) const { return tex2D<T>(texture, x + 0.5f, y + 0.5f); }
    __device__ T nearest(float u, float v) const { return tex2D<T>(texture, u, v); }
    __device__ auto blended(float u, float v) const { return tex2D<decltype(as_floats(T()))>(texture, u, v); }
};

struct InMemory {
    const cudaTextureObject_t *place;
    __device__ operator cudaTextureObject_t() const { return *place; }
};

template <class T> struct Surfaced {
    cudaSurfaceObject_t surface;
    __device__ T at(int x, int y) const { return surf2Dread<T>(surface, x * sizeof(T), y, cudaBoundaryModeClamp); }
};

#define PATTERN(Name, ...)                                                                                             \
    struct Name {                                                                                                      \
        template <class Image> static __device__ float read(Image image, int x, int y) { __VA_ARGS__; }                \
    }

PATTERN(InOrder, return total(image.fetch(y * SIZE + x)));
PATTERN(Scattered, return total(image.fetch((y * SIZE + x) * 40503u % TEXELS)));
PATTERN(Stencil, float sum = 0; for (int i = 0; i < TAPS; i++) sum += total(image.at(x + i % 3 - 1, y + i / 3 - 1));
        return sum);
PATTERN(Rotated, return total(image.nearest(0.8f * x - 0.6f * y + 400, 0.6f * x + 0.8f * y - 200)));
PATTERN(Magnified, return total(image.blended(0.7f * x, 0.7f * y)));
PATTERN(RotatedSmoothly, return total(image.blended(0.8f * x - 0.6f * y + 400, 0.6f * x + 0.8f * y - 200)));

template <class Pattern, class Image> __global__ void visit(Image image, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * SIZE + x] = Pattern::read(image, x, y);
}

template <class T> T *device_copy(const T *items, size_t count) {
    T *copy;
    cudaMalloc(&copy, count * sizeof(T));
    cudaMemcpy(copy, items, count * sizeof(T), cudaMemcpyHostToDevice);
    return copy;
}

template <class Pattern, class Image> double best_milliseconds(Image image) {
    static float *out = device_copy(std::vector<float>(TEXELS).data(), TEXELS);
    double best = 1e9;
    for (int round = 0; round < 40; round++) {
        auto start = std::chrono::steady_clock::now();
        visit<Pattern><<<dim3(SIZE / 32, SIZE / 8), dim3(32, 8)>>>(image, out);
        if (cudaDeviceSynchronize()) exit(1);
        best =
            std::min(best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    return best;
}

enum Kind { LINEAR_MEMORY, POINT, BILINEAR, SURFACE };

template <class Pattern, class T, Kind KIND> void compare(const char *name, const char *wanted) {
    if (!strstr(name, wanted)) return;
    std::vector<T> texels(TEXELS);
    for (size_t i = 0; i < TEXELS * sizeof(T); i++) ((unsigned char *)texels.data())[i] = 48 + i * i % 17;
    T *memory = device_copy(texels.data(), TEXELS);
    cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
    cudaResourceDesc resource = {KIND == LINEAR_MEMORY ? cudaResourceTypeLinear : cudaResourceTypeArray};
    resource.res.linear = {memory, format, TEXELS * sizeof(T)};
    if (KIND != LINEAR_MEMORY) {
        cudaMallocArray(&resource.res.array.array, &format, SIZE, SIZE, cudaArraySurfaceLoadStore);
        cudaMemcpy2DToArray(resource.res.array.array, 0, 0, memory, SIZE * sizeof(T), SIZE * sizeof(T), SIZE,
                            cudaMemcpyDeviceToDevice);
    }
    cudaTextureDesc sampler = {{cudaAddressModeClamp, cudaAddressModeClamp}};
    if (KIND == BILINEAR) sampler.filterMode = cudaFilterModeLinear;
    if (KIND == BILINEAR && format.x == 8) sampler.readMode = cudaReadModeNormalizedFloat;

    double plain = best_milliseconds<Pattern>(Plain<T>{memory});
    cudaTextureObject_t object;
    if constexpr (KIND == SURFACE) {
        cudaCreateSurfaceObject(&object, &resource);
        double time = best_milliseconds<Pattern>(Surfaced<T>{object});
        printf("%-28s %8.3f %8.3f %5.1fx\n", name, plain, time, time / plain);
    } else {
        cudaCreateTextureObject(&object, &resource, &sampler, NULL);
        double passed = best_milliseconds<Pattern>(Textured<T, cudaTextureObject_t>{object});
        double loaded = best_milliseconds<Pattern>(Textured<T, InMemory>{{device_copy(&object, 1)}});
        printf("%-28s %8.3f %8.3f %5.1fx %8.3f %5.1fx\n", name, plain, passed, passed / plain, loaded, loaded / plain);
    }
}

int main(int argc, char **argv) {
    const char *wanted = argc > 1 ? argv[1] : "";
    printf("%-28s %8s %15s %15s\n", "ms for 1024 x 1024 threads", "loads", "as a parameter", "from memory");
    compare<InOrder, float, LINEAR_MEMORY>("tex1Dfetch float in order", wanted);
    compare<Scattered, float, LINEAR_MEMORY>("tex1Dfetch float scattered", wanted);
    compare<InOrder, float4, LINEAR_MEMORY>("tex1Dfetch float4 in order", wanted);
    compare<Stencil, float, POINT>("point float 3x3", wanted);
    compare<Stencil, uchar4, POINT>("point uchar4 3x3", wanted);
    compare<Rotated, float, POINT>("point float rotated", wanted);
    compare<Stencil, float, BILINEAR>("bilinear float 3x3 centres", wanted);
    compare<Magnified, float, BILINEAR>("bilinear float magnified", wanted);
    compare<RotatedSmoothly, float, BILINEAR>("bilinear float rotated", wanted);
    compare<Magnified, uchar4, BILINEAR>("bilinear uchar4 magnified", wanted);
    compare<RotatedSmoothly, uchar4, BILINEAR>("bilinear uchar4 rotated", wanted);
    compare<Magnified, float4, BILINEAR>("bilinear float4 magnified", wanted);
    compare<Stencil, float, SURFACE>("surface float 3x3", wanted);
}
