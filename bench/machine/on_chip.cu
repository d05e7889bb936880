// Shared memory, constant memory and textures, as the cycles that one warp request takes from an SM.
#include "access.h"
#include "probe.h"

constexpr int BATCH = 16, WARPS = 32;

// Which element each lane touches; a negative one leaves the lane out.
struct Lanes {
    int element[32];
};

static const struct {
    const char *name;
    int (*element)(int lane);
} patterns[] = {
#define PATTERN(expression)                                                                                            \
    {                                                                                                                  \
#expression, [](int l) -> int { return expression; }                                                           \
    }
    PATTERN(l),
    PATTERN(0),
    PATTERN(l / 2),
    PATTERN(l / 4),
    PATTERN(l / 8),
    PATTERN(l / 16),
    PATTERN(l % 2),
    PATTERN(l % 4),
    PATTERN(l % 8),
    PATTERN(l % 16),
    PATTERN(l * 2),
    PATTERN(l * 3),
    PATTERN(l * 4),
    PATTERN(l * 8),
    PATTERN(l * 32),
    PATTERN(l / 16 * 32),
    PATTERN(l / 4 * 2 + l % 2),
    PATTERN(l % 2 * 32),
    PATTERN(l / 3),
    PATTERN(l < 16 ? l : -1),
    PATTERN(l < 8 ? l : -1),
    PATTERN(l % 2 ? -1 : l / 2),
    PATTERN(l % 8 ? -1 : l / 8),
    PATTERN(l ? -1 : 0),
};

template <typename Element> Lanes lanes_of(Element element) {
    Lanes lanes;
    for (int lane = 0; lane < 32; lane++) lanes.element[lane] = element(lane);
    return lanes;
}

__device__ void load_shared(unsigned at, unsigned &v) {
    asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(v) : "r"(at));
}
__device__ void load_shared(unsigned at, uint2 &v) {
    asm volatile("ld.volatile.shared.v2.u32 {%0,%1}, [%2];" : "=r"(v.x), "=r"(v.y) : "r"(at));
}
__device__ void load_shared(unsigned at, uint4 &v) {
    asm volatile("ld.volatile.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(at));
}
__device__ void store_shared(unsigned at, unsigned v) {
    asm volatile("st.volatile.shared.u32 [%0], %1;" ::"r"(at), "r"(v));
}
__device__ void store_shared(unsigned at, uint2 v) {
    asm volatile("st.volatile.shared.v2.u32 [%0], {%1,%2};" ::"r"(at), "r"(v.x), "r"(v.y));
}
__device__ void store_shared(unsigned at, uint4 v) {
    asm volatile("st.volatile.shared.v4.u32 [%0], {%1,%2,%3,%4};" ::"r"(at), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w));
}

template <typename T>
__global__ __launch_bounds__(1024) void shared_accesses(int loads, int stores, Lanes lanes, unsigned *sink) {
    __shared__ T cells[1024];
    int element = lanes.element[threadIdx.x % 32];
    if (element < 0) return;
    unsigned at = __cvta_generic_to_shared(cells + element);
    T value;
    spread(value, threadIdx.x);
#pragma unroll 1
    for (int trip = 0; trip < stores; trip++)
        for (int i = 0; i < BATCH; i++) store_shared(at, value);
    unsigned sum = 0;
#pragma unroll 1
    for (int trip = 0; trip < loads; trip++)
        for (int i = 0; i < BATCH; i++) load_shared(at, value), sum ^= *(unsigned *)&value;
    keep(sum ^ fold(value), sink);
}

template <Access ACCESS>
__global__ __launch_bounds__(1024) void shared_atomics(int trips, Lanes lanes, unsigned value, unsigned *sink) {
    __shared__ double cells[1024 + 32 * WARPS];
    unsigned sum = 0, element = lanes.element[threadIdx.x % 32] + threadIdx.x / 32 * 32;
    char *at = (char *)cells + element * (ACCESS == ADD_DOUBLE ? 8 : 4);
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < BATCH; i++) sum ^= touch<ACCESS, unsigned>(at, value + threadIdx.x);
    keep(sum, sink);
}

// ptxas has an instruction for adding one, which serves lanes at one address together.
__global__ __launch_bounds__(1024) void shared_increments(int trips, Lanes lanes, unsigned *sink) {
    __shared__ unsigned cells[1024];
#pragma unroll 1
    for (int trip = 0, element = lanes.element[threadIdx.x % 32]; trip < trips; trip++)
        for (int i = 0; i < BATCH; i++) atomicAdd(&cells[element], 1);
    keep(cells[0], sink);
}

__constant__ unsigned table[512];

__global__ __launch_bounds__(1024) void constant_loads(int trips, Lanes lanes, unsigned *sink) {
    unsigned sum = 0, element = lanes.element[threadIdx.x % 32];
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < BATCH; i++) sum ^= table[element + trip % 2 + 16 * i];
    keep(sum, sink);
}

template <bool CHAINED>
__global__ __launch_bounds__(1024) void texture_fetches(int trips, cudaTextureObject_t texture, unsigned *sink) {
    float sum = 0, x = threadIdx.x % 8 + 0.75f, y = threadIdx.x / 8 % 4 + 0.75f;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < BATCH; i++) {
            if (CHAINED)
                sum = tex2D<float>(texture, sum, y);
            else
                sum += tex2D<float>(texture, x + i, y + trip % 4);
        }
    keep(__float_as_uint(sum), sink);
}

static void report_rate(const char *probe, const std::string &setting, int warps,
                        const std::function<void(int)> &launch) {
    report(probe, setting, cycles_per_trip(launch) / (BATCH * warps), "cycles/request");
}

template <typename T> void shared_patterns() {
    for (auto &pattern : patterns) {
        Lanes lanes = lanes_of(pattern.element);
        std::string setting = text("width=%zu element=%s", sizeof(T), pattern.name);
        report_rate("shared_load", setting, WARPS,
                    [&](int trips) { shared_accesses<T><<<1, 32 * WARPS>>>(trips, 0, lanes, card.sink); });
        report_rate("shared_store", setting, WARPS,
                    [&](int trips) { shared_accesses<T><<<1, 32 * WARPS>>>(0, trips, lanes, card.sink); });
    }
}

template <Access ACCESS> void shared_conflicts(const std::string &setting, Lanes lanes) {
    for (int warps : {1, WARPS})
        report_rate("shared_atomic", text("%s %s warps=%d", access_names[ACCESS], setting.c_str(), warps), warps,
                    [&](int trips) { shared_atomics<ACCESS><<<1, 32 * warps>>>(trips, lanes, 3, card.sink); });
}

static void textures() {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    check(cudaMallocArray(&resource.res.array.array, &format, 64, 64));
    check(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, std::vector<float>(64 * 64, 1.25f).data(), 256, 256, 64,
                              cudaMemcpyHostToDevice));
    for (auto filter : {cudaFilterModePoint, cudaFilterModeLinear}) {
        cudaTextureDesc sampling = {};
        sampling.filterMode = filter;
        cudaTextureObject_t texture;
        check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
        const char *setting = filter == cudaFilterModePoint ? "point" : "linear";
        report_rate("texture", setting, WARPS,
                    [&](int trips) { texture_fetches<false><<<1, 32 * WARPS>>>(trips, texture, card.sink); });
        report_rate("chase_texture", setting, 1,
                    [&](int trips) { texture_fetches<true><<<1, 32>>>(trips, texture, card.sink); });
    }
}

void probe_on_chip() {
    shared_patterns<unsigned>(), shared_patterns<uint2>(), shared_patterns<uint4>();
    for (int degree : {1, 2, 4, 8, 16, 32}) {
        for (bool same_address : {true, false}) {
            Lanes lanes = lanes_of([=](int lane) { return lane / degree + (same_address ? 0 : lane % degree * 32); });
            std::string setting = text("%s=%d", same_address ? "per_address" : "per_bank", degree);
            shared_conflicts<ADD>(setting, lanes), shared_conflicts<FETCH_ADD>(setting, lanes);
            shared_conflicts<ADD_FLOAT>(setting, lanes), shared_conflicts<COMPARE_SWAP>(setting, lanes);
            report_rate("shared_atomic", "increment " + setting, WARPS,
                        [&](int trips) { shared_increments<<<1, 32 * WARPS>>>(trips, lanes, card.sink); });
        }
        Lanes lanes = lanes_of([=](int lane) { return lane % degree; });
        for (int warps : {1, WARPS})
            report_rate("constant", text("addresses=%d warps=%d", degree, warps), warps,
                        [&](int trips) { constant_loads<<<1, 32 * warps>>>(trips, lanes, card.sink); });
    }
    textures();
}

template <typename T> void count_wavefronts() {
    for (auto &pattern : patterns) {
        printf("wavefronts\twidth=%zu requests=%d element=%s\n", sizeof(T), BATCH, pattern.name);
        shared_accesses<T><<<1, 32>>>(1, 1, lanes_of(pattern.element), card.sink);
    }
}

void probe_wavefronts() { count_wavefronts<uint2>(), count_wavefronts<uint4>(); }
