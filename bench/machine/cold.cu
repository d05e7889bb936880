// Short kernels for Nsight Compute to time with cold caches, as it times the kernels that the model is judged on.
#include "access.h"
#include "probe.h"

__global__ void empty() {}
__global__ void read_parameter(unsigned value, unsigned *sink) { keep(value, sink); }
__global__ void store_one(unsigned *sink) { sink[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

// Each load needs the one before it, and lies `step` bytes further on.
__global__ void dependent_loads(char *at, int count, size_t step, unsigned *sink) {
    unsigned value = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++) value = *(unsigned *)(at + i * step + (value == 1 ? 4 : 0));
    keep(value, sink);
}

__constant__ unsigned cold_table[16384];

__global__ void dependent_constants(int count, int step, unsigned *sink) {
    unsigned value = threadIdx.x / 32;
#pragma unroll 1
    for (int i = 0; i < count; i++) value = cold_table[i * step / 4 + value];
    keep(value, sink);
}

// Four chains, so that a lone warp can issue in every cycle.
template <int LENGTH> __global__ void straight_line(float y, unsigned *sink) {
    float x[4] = {y + threadIdx.x, y - threadIdx.x, y * threadIdx.x, float(threadIdx.x)};
#pragma unroll
    for (int i = 0; i < LENGTH; i++) asm volatile("fma.rn.f32 %0, %0, %1, %0;" : "+f"(x[i % 4]) : "f"(y));
    keep(__float_as_uint(x[0] + x[1] + x[2] + x[3]), sink);
}

template <Access ACCESS, typename T> __global__ void one_each(char *base, size_t stride, unsigned *sink) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    keep(touch<ACCESS, T>(base + thread * stride, thread), sink);
}

template <Access ACCESS> __global__ void one_at_random(char *base, unsigned sectors, unsigned *sink) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    keep(touch<ACCESS, unsigned>(base + __umulhi(scramble(thread), sectors) * size_t(32), thread), sink);
}

template <typename T> __global__ void copy_each(const T *from, T *to) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    to[thread] = from[thread];
}

template <int LENGTH> void code_length() {
    for (int blocks : {1, card.sms}) {
        printf("cold_code\tinstructions=%d blocks=%d\n", LENGTH, blocks);
        straight_line<LENGTH><<<blocks, 32>>>(0.5f, card.sink);
    }
}

template <Access ACCESS, typename T> void strided(size_t threads, size_t stride) {
    printf("cold_access\t%s width=%zu stride=%zu kib=%zu\n", access_names[ACCESS], sizeof(T), stride,
           threads * stride / KiB);
    one_each<ACCESS, T><<<threads / 256, 256>>>(card.memory, stride, card.sink);
}

template <typename T> void streams(size_t bytes) {
    strided<LOAD, T>(bytes / sizeof(T), sizeof(T));
    strided<STORE, T>(bytes / sizeof(T), sizeof(T));
    printf("cold_copy\twidth=%zu kib=%zu\n", sizeof(T), bytes / KiB);
    copy_each<<<bytes / sizeof(T) / 256, 256>>>((T *)card.memory, (T *)(card.memory + GiB));
}

template <Access ACCESS> void at_random(size_t mib) {
    printf("cold_random\t%s threads=1048576 kib=%zu\n", access_names[ACCESS], mib * KiB);
    one_at_random<ACCESS><<<4096, 256>>>(card.memory, mib * MiB / 32, card.sink);
}

void probe_cold() {
    for (int threads : {32, 256, 1024})
        for (int blocks : {1, card.sms, 2048}) {
            printf("cold_empty\tblocks=%d threads=%d\n", blocks, threads);
            empty<<<blocks, threads>>>();
        }
    for (int blocks : {1, card.sms}) {
        printf("cold_parameter\tblocks=%d\n", blocks);
        read_parameter<<<blocks, 32>>>(1, card.sink);
        printf("cold_store\tblocks=%d\n", blocks);
        store_one<<<blocks, 32>>>(card.sink);
    }
    for (size_t step : {4 * KiB, 32 * MiB})
        for (int count : {1, 2, 32}) {
            printf("cold_loads\tcount=%d step=%zu\n", count, step);
            dependent_loads<<<1, 32>>>(card.memory, count, step, card.sink);
        }
    for (int step : {0, 64, 1024}) {
        printf("cold_constants\tcount=32 step=%d\n", step);
        dependent_constants<<<1, 32>>>(32, step, card.sink);
    }
    code_length<32>(), code_length<128>(), code_length<256>(), code_length<512>(), code_length<1024>(),
        code_length<4096>();
    for (size_t kib : {256, 1024, 4096, 8192, 16384, 32768, 65536, 262144, 1048576}) {
        streams<uint4>(kib * KiB);
        if (kib <= 65536) streams<unsigned>(kib * KiB);
    }
    for (size_t stride : {8, 32, 64, 128, 256, 1024, 4096})
        strided<LOAD, unsigned>(1 << 19, stride), strided<STORE, unsigned>(1 << 19, stride);
    for (size_t stride : {8, 32, 128}) strided<STORE, unsigned>(1 << 23, stride);
    for (size_t mib : {16, 1024}) at_random<LOAD>(mib), at_random<STORE>(mib), at_random<ADD>(mib);
}

// Three stores that fill the same sectors, as the fields of a structure do. L1 joins some before they reach L2.
__global__ void write_fields(float *structures, float value) {
    for (int round = 0; round < 8; round++) {
        float *fields = structures + 3 * ((blockIdx.x * size_t(8) + round) * 256 + threadIdx.x), first = fields[0];
        for (int i = 0; i < 3; i++) fields[i] = value + i + first;
    }
}

void probe_fields() {
    printf("cold_fields\tfields=3\n");
    write_fields<<<16 * MiB / (8 * 256 * 12), 256>>>((float *)card.memory, 1);
}
