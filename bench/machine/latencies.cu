// Load latencies: one thread follows pointers through 128-byte lines in scrambled order.
#include "probe.h"

constexpr int HOPS = 32, LINE = 128, SAMPLES = 2048;

// The multiplier is a prime larger than any count of lines, so every line is visited.
__device__ char *line_at(char *base, size_t step, size_t lines) {
    return base + step % lines * 2654435761u % lines * LINE;
}

__global__ void link_lines(char *base, size_t lines, char **cursor) {
    size_t step = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (step < lines) *(char **)line_at(base, step, lines) = line_at(base, step + 1, lines);
    if (step == 0) *cursor = base;
}

// Each launch goes on where the last one stopped, so that it finds no more in the caches than a long run would.
__global__ void chase(int trips, char **cursor) {
    char *at = *cursor;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < HOPS; i++) asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(at));
    *cursor = at;
}

template <bool ATOMIC> __global__ void time_each_hop(char *at, unsigned *cycles) {
    __shared__ volatile unsigned times[SAMPLES + 1];
#pragma unroll 1
    for (int i = 0; i < SAMPLES; i++) {
        unsigned start = clock();
        if (ATOMIC)
            asm volatile("atom.global.add.u64 %0, [%0], 0;" : "+l"(at)::"memory");
        else
            asm volatile("ld.global.cg.u64 %0, [%0];" : "+l"(at)::"memory");
        times[SAMPLES] = unsigned(size_t(at)); // waits for the load
        times[i] = clock() - start;
    }
    for (int i = 0; i < SAMPLES; i++) cycles[i] = times[i];
}

template <bool ATOMIC> void report_spread(const char *state) {
    std::vector<unsigned> cycles(SAMPLES);
    time_each_hop<ATOMIC><<<1, 1>>>(card.memory, card.sink + 64);
    check(cudaMemcpy(cycles.data(), card.sink + 64, SAMPLES * sizeof(unsigned), cudaMemcpyDeviceToHost));
    std::sort(cycles.begin(), cycles.end());
    for (int percent = 5; percent < 100; percent += 10)
        report("hop", text("%s percentile=%d", state, percent), cycles[SAMPLES * percent / 100], "cycles");
}

__global__ void chase_shared(int trips, unsigned *sink) {
    __shared__ unsigned cell;
    unsigned at = cell = __cvta_generic_to_shared(&cell);
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < HOPS; i++) asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(at)::"memory");
    keep(at, sink);
}

__constant__ unsigned links[16384];

__global__ void chase_constant(int trips, unsigned *sink) {
    unsigned at = threadIdx.x;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
        for (int i = 0; i < HOPS; i++) at = *(unsigned *)((char *)links + at);
    keep(at, sink);
}

__global__ void fences(int trips, unsigned *sink) {
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        *(volatile unsigned *)sink = trip;
        __threadfence();
    }
}

static void link(size_t bytes) {
    link_lines<<<bytes / LINE / 256 + 1, 256>>>(card.memory, bytes / LINE, (char **)card.sink);
}

void probe_latencies() {
    report("chase_shared", "", cycles_per_trip([](int trips) { chase_shared<<<1, 1>>>(trips, card.sink); }) / HOPS,
           "cycles");
    report("store_and_fence", "", cycles_per_trip([](int trips) { fences<<<1, 1>>>(trips, card.sink); }), "cycles");
    for (unsigned bytes : {1024, 2048, 4096, 16384, 32768, 65536}) {
        std::vector<unsigned> next(bytes / 4);
        for (unsigned i = 0; i < next.size(); i++) next[i] = (4 * i + 64 * 7) % bytes;
        check(cudaMemcpyToSymbol(links, next.data(), bytes));
        report("chase_constant", text("bytes=%u", bytes),
               cycles_per_trip([](int trips) { chase_constant<<<1, 1>>>(trips, card.sink); }) / HOPS, "cycles");
    }
    for (size_t kib :
         {16, 128, 192, 224, 256, 320, 1024, 8192, 20480, 24576, 28672, 32768, 40960, 49152, 262144, 2097152}) {
        auto launch = [](int trips) { chase<<<1, 1>>>(trips, (char **)card.sink); };
        link(kib * KiB);
        launch(std::min(kib * KiB, 50 * MiB) / LINE / HOPS); // a first pass
        report("chase", text("kib=%zu", kib), cycles_per_trip(launch) / HOPS, "cycles");
    }
    // A load leaves a copy in the SM's own partition of L2. An atomic always goes to the line's home, near or far.
    link(4 * MiB);
    time_each_hop<false><<<1, 1>>>(card.memory, card.sink + 64);
    report_spread<false>("read_before");
    report_spread<true>("atomic");
    check(cudaMemset(card.memory + GiB, 0x3c, 256 * MiB));
    report_spread<false>("evicted");
}
