// A -G build: nothing is inlined or kept in registers, so barriers and shuffles sit in callees, among debug sections.
// nvcc: -G -Xptxas -suppress-stack-size-warning
#include "../harness/probe.h"

#include <assert.h>

struct Span {
    int *first;
    int count;
    __device__ int &operator[](int i) { return first[i]; }
};

template <class Combine> __device__ int reduce(Span span, Combine combine) {
    for (int step = span.count / 2; step > 0; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) span[threadIdx.x] = combine(span[threadIdx.x], span[threadIdx.x + step]);
    }
    __syncthreads();
    return span[0];
}

__device__ int factorial(int n) { return n > 1 ? n * factorial(n - 1) : 1; }
__constant__ float weights[2] = {0.25f, 4};

PROBE(unoptimised, 2, 64) {
    __shared__ int tile[64];
    tile[t] = noise(t) % 100;
    assert(tile[t] < 100);
    RECORD(reduce(Span{tile, 64}, [&](int a, int b) { return max(a, b) + one; }));
    RECORD(factorial(t % 6));
    RECORD(__shfl_down_sync(ALL, t, 1));
    if (t % 2) RECORD(__ballot_sync(0xaaaaaaaa, t % 3));
    float3 point = make_float3(t, sqrtf(t * t), fminf(t, 5));
    RECORD(point.y * weights[t & 1] + point.z);
    atomicAdd(&memory[blockIdx.x], t);
    __syncthreads();
    RECORD(memory[blockIdx.x]);
    if (t + blockIdx.x == 0) printf("%s %d\n", "printed by a debug build", one);
}
