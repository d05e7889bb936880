// Loads and stores of every width in every state space, generic addresses, variables and kernel parameters.
#include "../harness/probe.h"

struct Record {
    char tag;
    short pair[2];
    double weight;
    const char *name;
};

__constant__ int primes[8] = {2, 3, 5, 7, 11, 13};
__constant__ Record constant_records[2] = {{'a', {1, -2}, 0.5, nullptr}, {'b', {3, -4}, -1e300, nullptr}};
__device__ float matrix[2][3] = {{1, 2, 3}, {-0.0f, 1e-40f}};
__device__ int zeroed[32], target[4] = {10, 20, 30, 40};
__device__ int *into_target = &target[2];
__device__ Record records[2] = {{'x', {5, 6}, 2.5, "first"}, {'y', {7, 8}, 3.5, "caf\xe9 \"quoted\"\n"}};
__device__ __align__(256) char aligned[3];

PROBE(variables, 1, 8) {
    RECORD(primes[t]);
    RECORD(primes[one]);
    RECORD(constant_records[t & 1].pair[1]);
    RECORD(constant_records[t & 1].weight);
    RECORD(matrix[t / 3 % 2][t % 3]);
    RECORD(zeroed[t]);
    RECORD(into_target[t % 4 - 2]);
    RECORD((int)records[t & 1].name[t / 2]);
    RECORD((int)((size_t)(aligned + one) % 256));
}

#define LOADS(space, address)                                                                                          \
    RECORD_PTX("ld" space ".s8 %0, [%1+1]", "l"(address));                                                             \
    RECORD_PTX("ld" space ".u8 %0, [%1+3]", "l"(address));                                                             \
    RECORD_PTX("ld" space ".s16 %0, [%1+2]", "l"(address));                                                            \
    RECORD_PTX("ld" space ".u16 %0, [%1+6]", "l"(address));                                                            \
    RECORD_PTX(".reg .b64 w; ld" space ".s32 w, [%1+4]; mov.b64 {_, %0}, w", "l"(address));                            \
    RECORD_PTX("ld" space ".v4.u8 {_, _, %0, _}, [%1+4]", "l"(address));                                               \
    RECORD_PTX("ld" space ".v2.s16 {_, %0}, [%1+8]", "l"(address));                                                    \
    RECORD_PTX("ld" space ".v4.b32 {_, _, _, %0}, [%1]", "l"(address));                                                \
    RECORD_PTX(".reg .b64 w; ld" space ".v2.b64 {_, w}, [%1]; cvt.u32.u64 %0, w", "l"(address))

PROBE(widths, 1, 8) {
    __shared__ uint4 tile[8];
    uint4 bits = {noise(t), noise(t + 8), noise(t + 16), noise(t + 24)}, stack[2], *cell = (uint4 *)memory + t;
    *cell = tile[t] = stack[0] = stack[1] = bits;
    LOADS(".global", __cvta_generic_to_global(cell));
    LOADS(".shared", __cvta_generic_to_shared(&tile[t]));
    LOADS(".local", __cvta_generic_to_local(&stack[t & 1]));
    uint4 *anywhere = t % 3 == 0 ? cell : t % 3 == 1 ? &tile[t] : &stack[one];
    LOADS("", anywhere);
    RECORD_PTX("st.u8 [%1+1], %2; ld.b32 %0, [%1]", "l"(anywhere), "r"(0x1234));
    RECORD_PTX("st.v2.u16 [%1+4], {%2, 7}; ld.b32 %0, [%1+4]", "l"(anywhere), "r"(0x12345));
    RECORD_PTX("st.v4.b32 [%1+-16], {1, 2, %2, 4}; ld.b32 %0, [%1+-8]", "l"(anywhere + 1), "r"(t));
    RECORD_PTX("ld.shared.b32 %0, [%1+8]", "r"(shared_address(&tile[t])));
}

PROBE(qualifiers, 1, 4) {
    memory[t] = t + 1;
    __syncthreads();
#define QUALIFIED(load) RECORD_PTX(load ".b32 %0, [%1]", "l"(memory + t))
    QUALIFIED("ld.global.ca");
    QUALIFIED("ld.global.cg");
    QUALIFIED("ld.global.cs");
    QUALIFIED("ld.global.lu");
    QUALIFIED("ld.global.cv");
    QUALIFIED("ld.weak.global.L1::evict_last.L2::128B");
    QUALIFIED("ld.relaxed.cta");
    QUALIFIED("ld.acquire.sys.global");
    QUALIFIED("ld.mmio.relaxed.sys.global");
    QUALIFIED("prefetch.global.L2 [%1]; prefetchu.L1 [%1]; ld.volatile");
    RECORD_PTX("ld.global.nc.b32 %0, [%1]", "l"(target + t));
    RECORD_PTX("ldu.global.b32 %0, [%1]", "l"(target + one));
    RECORD_PTX(".reg .b64 c; createpolicy.fractional.L2::evict_first.b64 c; ld.global.L2::cache_hint.b32 %0, [%1], c",
               "l"(memory + t));
    RECORD_PTX("st.global.wt.b32 [%1], 5; st.release.gpu.b32 [%1+64], 6; ld.b32 %0, [%1+64]", "l"(memory + t));
}

PROBE(generic_addresses, 2, 8) {
    __shared__ int tile[8];
    int stack[4] = {t, t + 1, t + 2, t + 3};
    tile[t] = 100 * blockIdx.x + t;
    __syncthreads();
    const int *choices[] = {&target[t % 4], &tile[7 - t], &stack[t % 4], &primes[t]};
    // Through memory, so that nothing is known about the pointer.
    const int *volatile *slot = (const int *volatile *)memory + blockIdx.x * 8 + t;
    *slot = choices[t % 4];
    const int *pointer = *slot;
    RECORD(*pointer);
    RECORD((int)__isShared(pointer));
    RECORD((int)__isLocal(pointer));
    if (t % 4 != 3) RECORD((int)__isGlobal(pointer));
    if (t % 4 == 1) RECORD(pointer - tile);
    if (t % 4 == 1) RECORD(__cvta_shared_to_generic(__cvta_generic_to_shared(pointer)) == pointer);
    RECORD(pointer == nullptr);
}

PROBE(local_arrays, 2, 40) {
    int table[300];
    char bytes[13];
    for (int i = 0; i < 300 * one; i++) table[i] = noise(i + t);
    for (int i = 0; i < 13 * one; i++) bytes[i] = i * t;
    for (int i = 0; i < 50; i++) table[noise(i * t) % 300] += bytes[(i + t) % 13];
    __syncthreads();
    unsigned sum = 0;
    for (int i = 0; i < 300 * one; i++) sum = sum * 31 + table[i];
    RECORD(sum);
}

PROBE(stack_allocation, 1, 40) {
    int *sized = (int *)alloca((t % 5 + one) * sizeof(int));
    for (int i = 0; i <= t % 5; i++) sized[i] = i * t;
    RECORD(sized[t % 5 / 2]);
}

extern __shared__ int dynamic_ints[];
extern __shared__ __align__(16) unsigned char dynamic_bytes[];

PROBE(static_and_dynamic_shared, 3, 64, 200 * 1024) {
    __shared__ char odd[3];
    __shared__ double after_odd[64];
    odd[t % 3] = 7;
    after_odd[t] = t + 0.5;
    for (int i = t; i < 50 * 1024; i += 64) dynamic_ints[i] = i + blockIdx.x;
    __syncthreads();
    RECORD(odd[t % 3] + after_odd[63 - t]);
    RECORD(dynamic_ints[50 * 1024 - 1 - t]);
    RECORD((int)dynamic_bytes[4 * t]);
    RECORD((int)(shared_address(dynamic_bytes + one) % 16));
}

struct Large {
    int values[2000];
};

__device__ __noinline__ int pick(const Large *large, int index) { return large->values[index]; }

__global__ void take_parameters(char a, double b, short c, Record d, bool e, float4 f, const __grid_constant__ Large g,
                                int3 h, double *out) {
    h.y += threadIdx.x;
    double seen[] = {(double)a,
                     b,
                     (double)c,
                     (double)d.pair[threadIdx.x],
                     d.weight,
                     (double)e,
                     f.w,
                     (double)g.values[1999 - threadIdx.x],
                     (double)pick(&g, 7 + threadIdx.x),
                     (double)(&h.x)[threadIdx.x]};
    for (int i = 0; i < 10; i++) out[threadIdx.x * 10 + i] = seen[i];
}

CASE(kernel_parameters) {
    static Large large;
    for (int i = 0; i < 2000; i++) large.values[i] = 3 * i;
    double *out = device_array<double>(20);
    take_parameters<<<1, 2>>>(-5, 1.25, -300, {'r', {8, -9}, 6.5}, true, {1, 2, 3, 4}, large, {70, 80, 90}, out);
    memset(&large, 0, sizeof large);
    show_device("seen", out, 20);
}

__global__ void shift(const int *from, int *to, int count) {
    for (int i = 0; i < count; i++) to[threadIdx.x * 8 + i + 1] = from[threadIdx.x * 8 + i] + 1;
}

CASE(aliased_arguments) {
    int *cells = device_array<int>(32);
    shift<<<1, 4>>>(cells, cells, 7);
    show_device("cells", cells, 32);
}
