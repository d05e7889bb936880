// A probe is a case that is one kernel. RECORD(expression) in it prints a line: the expression's text, then its value
// in each thread of the grid ("-" where a thread never got there). Signed values print in decimal, unsigned in hex.
//
//   PROBE(name, grid, block) { RECORD(__shfl_xor_sync(ALL, t, 1)); }
//
// The body sees `t`, the thread's index in its block; `memory`, zeroed global memory; and `one`, a 1 that no compiler
// can see through.
#pragma once

#include "cases.h"

constexpr unsigned ALL = 0xffffffff;
constexpr int PROBE_ROWS = 256, PROBE_LABEL_BYTES = 160, PROBE_MEMORY_INTS = 1 << 16;
constexpr uint64_t NOT_RECORDED = 0xa5a5a5a5a5a5a5a5;

enum Notation { DECIMAL, HEX, REAL };

struct RowHead {
    const char *label;
    Notation notation;
    char text[PROBE_LABEL_BYTES];
};

struct Recorder {
    RowHead *heads;
    uint64_t *values;
};

__device__ inline int thread_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
__device__ inline int block_in_grid() { return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
__host__ __device__ inline int volume(dim3 shape) { return shape.x * shape.y * shape.z; }

template <class T> __device__ inline void record(Recorder recorder, int row, const char *label, T value) {
    constexpr bool real = T(0.5) != T(0) && T(0.5) != T(1), hex = sizeof(T) > 1 && T(-1) > T(0);
    int thread = block_in_grid() * volume(blockDim) + thread_in_block();
    recorder.heads[row].label = label;
    recorder.heads[row].notation = real ? REAL : hex ? HEX : DECIMAL;
    recorder.values[row * volume(gridDim) * volume(blockDim) + thread] =
        real ? bits_as<uint64_t>((double)value) : (uint64_t)value;
}

#define RECORD_AS(label, ...) record(recorder, __COUNTER__, label, (__VA_ARGS__))
#define RECORD(...) RECORD_AS(#__VA_ARGS__, __VA_ARGS__)

static __global__ void fetch_labels(RowHead *heads) {
    RowHead &head = heads[threadIdx.x];
    for (int i = 0; head.label && head.label[i] && i < PROBE_LABEL_BYTES - 1; i++) head.text[i] = head.label[i];
}

static void show_row(const RowHead &head, const uint64_t *values, int threads) {
    show_items(head.text, values, threads, [&](uint64_t value) {
        if (value == NOT_RECORDED)
            printf("-");
        else if (head.notation == REAL)
            printf("%.17g", bits_as<double>(value));
        else
            printf(head.notation == HEX ? "%llx" : "%lld", (long long)value);
    });
}

using ProbeKernel = void(Recorder, int *, int);

static void run_probe(ProbeKernel *kernel, dim3 grid, dim3 block, size_t shared_bytes = 0, bool cooperative = false) {
    int threads = volume(grid) * volume(block), one = 1, *memory = device_array<int>(PROBE_MEMORY_INTS);
    size_t value_bytes = sizeof(uint64_t) * PROBE_ROWS * threads;
    Recorder recorder = {device_array<RowHead>(PROBE_ROWS), device_array<uint64_t>(PROBE_ROWS * threads)};
    MUST(cudaMemset(recorder.values, NOT_RECORDED & 0xff, value_bytes));

    void *arguments[] = {&recorder, &memory, &one};
    if (shared_bytes) MUST(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    if (cooperative)
        MUST(cudaLaunchCooperativeKernel(kernel, grid, block, arguments, shared_bytes));
    else
        MUST(cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes));
    fetch_labels<<<1, PROBE_ROWS>>>(recorder.heads);

    static RowHead heads[PROBE_ROWS];
    uint64_t *values = (uint64_t *)malloc(value_bytes);
    MUST(cudaMemcpy(heads, recorder.heads, sizeof heads, cudaMemcpyDeviceToHost));
    MUST(cudaMemcpy(values, recorder.values, value_bytes, cudaMemcpyDeviceToHost));
    for (int row = 0; row < PROBE_ROWS; row++)
        if (heads[row].label) show_row(heads[row], values + row * threads, threads);
    free(values);
    cudaFree(recorder.heads);
    cudaFree(recorder.values);
    cudaFree(memory);
}

// The kernel alone, for a case that launches it in several shapes. The optional arguments are its attributes.
#define PROBE_KERNEL(name, ...)                                                                                        \
    static __device__ __forceinline__ void name##_body(Recorder, int *, int, int);                                     \
    __global__ void __VA_ARGS__ name(Recorder recorder, int *memory, int one) {                                        \
        name##_body(recorder, memory, one, thread_in_block());                                                         \
    }                                                                                                                  \
    static __device__ __forceinline__ void name##_body(Recorder recorder, int *memory, int one, int t)

#define PROBE(name, ...)                                                                                               \
    __global__ ProbeKernel name;                                                                                       \
    CASE(name) { run_probe(name, __VA_ARGS__); }                                                                       \
    PROBE_KERNEL(name)

// Runs PTX text whose result is %0 and whose operands are %1 and up, all of 32 bits.
#define PTX32(text, ...)                                                                                               \
    ({                                                                                                                 \
        unsigned result_;                                                                                              \
        asm volatile("{ .reg .pred p, q; " text "; }" : "=r"(result_) : __VA_ARGS__ : "memory");                       \
        result_;                                                                                                       \
    })
#define RECORD_PTX(text, ...) RECORD_AS(text, PTX32(text, __VA_ARGS__))

__device__ inline unsigned shared_address(const void *pointer) { return (unsigned)__cvta_generic_to_shared(pointer); }
