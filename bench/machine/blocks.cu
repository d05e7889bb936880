// How long an SM's place for a block stays empty between one block's end and the next one's start.
#include "probe.h"

#include <map>

struct Stay {
    long long start, end;
    unsigned sm;
};

// The lengths differ so that blocks do not all end at once.
__global__ void stay(Stay *stays) {
    long long start = clock64(), length = 20000 + scramble(blockIdx.x) % 20000;
    unsigned sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    Stay *record = stays + blockIdx.x;
    if (threadIdx.x == 0) record->start = start, record->sm = sm;
    while (clock64() - start < length) {
    }
    __syncthreads();
    if (threadIdx.x == 0) record->end = clock64();
}

static void measure_turnaround(int threads, int shared_bytes) {
    int resident;
    check(cudaFuncSetAttribute(stay, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, stay, threads, shared_bytes));
    std::vector<Stay> stays(card.sms * resident * 8);
    stay<<<stays.size(), threads, shared_bytes>>>((Stay *)card.memory);
    check(cudaMemcpy(stays.data(), card.memory, stays.size() * sizeof(Stay), cudaMemcpyDeviceToHost));
    std::map<unsigned, std::vector<long long>> starts, ends;
    for (Stay &each : stays) starts[each.sm].push_back(each.start), ends[each.sm].push_back(each.end);
    std::vector<double> gaps;
    for (auto &[sm, times] : starts) {
        std::sort(times.begin(), times.end());
        std::sort(ends[sm].begin(), ends[sm].end());
        for (size_t i = resident; i < times.size(); i++) gaps.push_back(times[i] - ends[sm][i - resident]);
    }
    report("turnaround", text("threads=%d shared=%d", threads, shared_bytes), median(gaps), "cycles");
}

__global__ void nothing() {}

void probe_blocks() {
    int most_shared;
    check(cudaDeviceGetAttribute(&most_shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    for (int threads : {32, 128, 256, 512, 1024})
        for (int shared_bytes : {0, 32768, most_shared}) measure_turnaround(threads, shared_bytes);
    for (int threads : {32, 128, 256, 512, 768, 1024})
        report("empty_block", text("threads=%d", threads),
               cycles_per_trip([=](int trips) { nothing<<<256 * trips, threads>>>(); }) / 256, "cycles");
}
