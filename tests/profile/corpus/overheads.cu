// Costs that the PTX does not show: spills, calls, sleep, wide atomics and long code.
#include "case.h"

namespace {

// Every value is live all through the loop.
template <int count> __device__ __forceinline__ void stir(const float *in, float *out, int rounds) {
    float values[count], sum = 0;
#pragma unroll
    for (int i = 0; i < count; i++) values[i] = in[thread_x() + i * 32];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < count; i++) values[i] = values[i] * 0.5f + values[(i + 7) % count];
    }
#pragma unroll
    for (int i = 0; i < count; i++) sum += values[i];
    out[thread_x()] = sum;
}

template <int count> __global__ __launch_bounds__(256, 8) void stir_tightly(const float *in, float *out, int rounds) {
    stir<count>(in, out, rounds);
}

__global__ void stir_hundreds(const float *in, float *out, int rounds) { stir<300>(in, out, rounds); }

template <int side> __global__ __launch_bounds__(256, 4) void outer_products(const float *a, float *out, int steps) {
    float sums[side][side] = {};
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        float left[side], right[side];
        for (int i = 0; i < side; i++) left[i] = a[step * 512 + threadIdx.x / 16 + i * 16];
        for (int i = 0; i < side; i++) right[i] = a[step * 512 + 256 + threadIdx.x % 16 + i * 16];
        for (int i = 0; i < side; i++)
            for (int k = 0; k < side; k++) sums[i][k] += left[i] * right[k];
    }
    for (int i = 0; i < side; i++)
        for (int k = 0; k < side; k++) out[thread_x() + (i * side + k) * grid_threads()] = sums[i][k];
}

__device__ __noinline__ float blend(float x, float y) { return x * 0.75f + y; }
__device__ __noinline__ float damp(float x, float y) { return x * 0.25f - y; }
__device__ float (*steps[2])(float, float) = {blend, damp};

__global__ void call_directly(float *data, int rounds) {
    float value = data[thread_x()];
    for (int i = 0; i < rounds; i++) value = blend(value, 0.125f);
    data[thread_x()] = value;
}

__global__ void call_through_table(float *data, int rounds) {
    float value = data[thread_x()];
    for (int i = 0; i < rounds; i++) value = steps[i & 1](value, 0.125f);
    data[thread_x()] = value;
}

__global__ void doze(int *out, int naps, unsigned nanoseconds) {
    for (int i = 0; i < naps; i++) __nanosleep(nanoseconds);
    out[thread_x()] = naps;
}

template <typename T> __global__ void add_up(const int *in, T *sums, int bins) {
    atomicAdd(sums + in[thread_x()] % bins, T(in[thread_x()]));
}

template <typename T> __global__ void add_to_one(const int *in, T *sum) { atomicAdd(sum, T(in[thread_x()])); }

__global__ void first_thread_sums(const float *in, float *out) {
    __shared__ float tile[256];
    tile[threadIdx.x] = in[thread_x()];
    __syncthreads();
    if (threadIdx.x) return;
    float sum = 0;
    for (int i = 0; i < blockDim.x; i++) sum += tile[i];
    out[blockIdx.x] = sum;
}

template <int length> __global__ void long_body(unsigned *data, int rounds) {
    unsigned x = data[thread_x()], y = x + 1;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < length; i++) x = x * (2 * i + 3) + y, y ^= x >> (i % 13 + 1);
    }
    data[thread_x()] = x + y;
}

} // namespace

CASE(spill_a_few) { stir_tightly<32><<<1056, 256>>>(reals(M), zeros<float>(M), 64); }
CASE(spill_half) { stir_tightly<56><<<1056, 256>>>(reals(M), zeros<float>(M), 32); }
CASE(spill_most) { stir_tightly<128><<<528, 256>>>(reals(M), zeros<float>(M), 16); }
CASE(spill_beyond_255) { stir_hundreds<<<264, 128>>>(reals(M), zeros<float>(M), 64); }
CASE(spill_tile) { outer_products<8><<<528, 256>>>(reals(M), zeros<float>(9 * M), 64); }
CASE(call_directly) { call_directly<<<2048, 256>>>(reals(M), 64); }
CASE(call_one_warp) { call_directly<<<1, 32>>>(reals(K), 2048); }
CASE(call_through_table) { call_through_table<<<2048, 256>>>(reals(M), 64); }
CASE(sleep_briefly) { doze<<<1, 32>>>(zeros<int>(K), 100, 100); }
CASE(sleep_long) { doze<<<4, 64>>>(zeros<int>(K), 10, 20000); }
CASE(atomic_wide_bins) { add_up<<<2048, 256>>>(integers(M, M), zeros<unsigned long long>(K), 256); }
CASE(atomic_wide_sum) { add_to_one<<<1024, 256>>>(integers(M, M), zeros<unsigned long long>(K)); }
CASE(atomic_double_bins) { add_up<<<2048, 256>>>(integers(M, M), zeros<double>(K), 256); }
CASE(atomic_double_sum) { add_to_one<<<256, 256>>>(integers(M, M), zeros<double>(K)); }
CASE(first_thread_sums) { first_thread_sums<<<4096, 256>>>(reals(M), zeros<float>(4 * K)); }
CASE(long_body_few_warps) { long_body<1024><<<132, 128>>>(integers<unsigned>(M, M), 8); }
