// Steady rates of global accesses, as the SM cycles that one warp request takes from one SM or from the whole GPU.
#include "access.h"
#include "probe.h"

struct Walk {
    int blocks, warps; // warps of a block
    unsigned stride;   // bytes between lanes
    size_t bytes;      // the walk wraps around here; 0 keeps every request at one place
    bool own_slices;   // each block walks its own share of the bytes
};

template <Access ACCESS, typename T, int BATCH>
__global__ __launch_bounds__(1024, 1) void walk(int trips, char *base, Walk shape, unsigned extent, unsigned advance,
                                                unsigned start, unsigned *sink) {
    unsigned span = shape.bytes ? 32 * shape.stride : 0, warp = threadIdx.x / 32, sum = 0;
    if (shape.own_slices)
        base += size_t(blockIdx.x) * extent;
    else
        warp += blockIdx.x * shape.warps;
    base += threadIdx.x % 32 * shape.stride;
    unsigned offset = (start + size_t(warp) * BATCH * span) % extent;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        unsigned results[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) results[i] = touch<ACCESS, T>(base + offset + i * span, trip + threadIdx.x);
        for (unsigned result : results) sum ^= result;
        offset += advance;
        if (offset >= extent) offset -= extent;
    }
    keep(sum, sink);
}

template <Access ACCESS, typename T = unsigned, int BATCH = 8> void measure(const char *probe, Walk shape) {
    size_t batch = std::max<size_t>(BATCH * 32 * shape.stride, 128),
           share = shape.bytes / (shape.own_slices ? shape.blocks : 1);
    unsigned extent = std::max(share / batch, size_t(1)) * batch, launches = 0;
    unsigned advance = batch * shape.warps * (shape.own_slices ? 1 : shape.blocks) % extent;
    double cycles = cycles_per_trip([&](int trips) {
        unsigned start =
            launches++ * 5 % 13 * (extent / batch / 13) * batch; // not where the last launch left its lines
        walk<ACCESS, T, BATCH>
            <<<shape.blocks, 32 * shape.warps>>>(trips, card.memory, shape, extent, advance, start, card.sink);
    });
    report(probe,
           text("%s width=%zu stride=%u kib=%zu blocks=%d warps=%d batch=%d%s", access_names[ACCESS], sizeof(T),
                shape.stride, shape.bytes / KiB, shape.blocks, shape.warps, BATCH, shape.own_slices ? " own" : ""),
           cycles / (BATCH * shape.warps * shape.blocks), "cycles/request");
}

template <Access ACCESS, typename T>
__global__ void scatter(int trips, char *base, unsigned sectors, unsigned seed, unsigned *sink) {
    unsigned sum = 0, thread = blockIdx.x * blockDim.x + threadIdx.x, state = scramble(thread + seed);
    if (sizeof(T) == 16) state = scramble(thread / 2 + seed), base += thread % 2 * 16; // two lanes fill a sector
#pragma unroll 4
    for (int trip = 0; trip < trips; trip++) {
        state = state * 1664525 + 1013904223;
        sum ^= touch<ACCESS, T>(base + __umulhi(state, sectors) * size_t(32), state);
    }
    keep(sum, sink);
}

template <Access ACCESS, typename T = unsigned> void measure_random(int blocks, size_t bytes) {
    unsigned seed = 0;
    double cycles = cycles_per_trip([&](int trips) {
        scatter<ACCESS, T><<<blocks, 1024>>>(4 * trips, card.memory, bytes / 32, seed += 1 << 20, card.sink);
    });
    report("random", text("%s width=%zu kib=%zu blocks=%d", access_names[ACCESS], sizeof(T), bytes / KiB, blocks),
           cycles / (4 * 32 * blocks), "cycles/request");
}

static void one_sm() {
    for (unsigned stride : {0, 4, 8, 12, 16, 32, 36, 64, 68, 128, 132, 256, 260, 512, 1024, 4096, 4100}) {
        measure<LOAD>("l1_hit", {1, 32, stride, 0});
        measure<LOAD>("one_sm", {1, 32, stride, 16 * MiB});
        measure<STORE>("one_sm", {1, 32, stride, 16 * MiB});
    }
    for (unsigned stride : {0, 8, 16, 128, 136}) measure<LOAD, uint2>("l1_hit", {1, 32, stride, 0});
    for (unsigned stride : {0, 16, 32, 64, 128, 144}) measure<LOAD, uint4>("l1_hit", {1, 32, stride, 0});
    for (unsigned stride : {4, 8, 16, 32, 64, 128, 132}) measure<LOAD>("l1_hit", {1, 32, stride, 64 * KiB});
    for (unsigned stride : {8, 16, 136}) measure<LOAD, uint2>("l1_hit", {1, 32, stride, 64 * KiB});
    for (unsigned stride : {16, 32, 64, 144}) measure<LOAD, uint4>("l1_hit", {1, 32, stride, 64 * KiB});
    for (size_t kib : {8, 32, 128}) measure_random<LOAD>(1, kib * KiB);
    // Neighbouring SMs share a port of the crossbar.
    for (int blocks : {1, 2, 8, 16, 33, 66, card.sms}) {
        measure<LOAD_L2, uint4>("crossbar", {blocks, 32, 16, 16 * MiB, true});
        measure<LOAD_L2>("crossbar", {blocks, 32, 128, 16 * MiB, true});
        measure<STORE, uint4>("crossbar", {blocks, 32, 16, 16 * MiB, true});
        measure<STORE>("crossbar", {blocks, 32, 128, 16 * MiB, true});
    }
    measure<LOAD, uint4>("one_sm", {1, 32, 16, 2 * GiB});
    measure<LOAD>("one_sm", {1, 32, 128, 2 * GiB});
}

static void all_sms() {
    for (size_t bytes : {16 * MiB, 2 * GiB})
        for (unsigned stride : {4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096}) {
            measure<LOAD_L2>("strided", {2 * card.sms, 32, stride, bytes});
            measure<STORE>("strided", {2 * card.sms, 32, stride, bytes});
        }
    for (size_t mib : {4, 8, 16, 20, 24, 28, 32, 36, 40, 48, 56, 64, 96, 128, 1024}) {
        size_t trip = card.sms * 32 * KiB, bytes = (mib * MiB + trip / 2) / trip * trip; // no two warps share a line
        measure<LOAD_L2, uint4, 2>("working_set", {card.sms, 32, 16, bytes, true});
        measure<STORE, uint4, 2>("working_set", {card.sms, 32, 16, bytes, true});
    }
    for (size_t mib : {1, 8, 16, 24, 32, 48, 64, 128, 512, 2048}) {
        measure_random<LOAD_L2>(card.sms, mib * MiB);
        measure_random<STORE>(card.sms, mib * MiB);
        measure_random<STORE, uint4>(card.sms, mib * MiB);
    }
    // A warp waits for each batch, so the bytes in flight are blocks * warps * batch * 32 * width.
    for (size_t bytes : {16 * MiB, 2 * GiB})
        for (int warps : {1, 2, 4, 8, 16, 24, 32, 48, 64}) {
            int blocks = warps > 32 ? 2 : 1;
            measure<LOAD_L2, unsigned, 1>("in_flight", {blocks * card.sms, warps / blocks, 4, bytes});
            measure<LOAD_L2, uint4, 1>("in_flight", {blocks * card.sms, warps / blocks, 16, bytes});
            measure<LOAD_L2, uint4, 4>("in_flight", {blocks * card.sms, warps / blocks, 16, bytes});
        }
}

template <Access ACCESS, typename T = unsigned> void atomics() {
    for (int blocks : {1, card.sms}) {
        for (unsigned stride : {size_t(0), sizeof(T), size_t(32), size_t(128)})
            measure<ACCESS, T>("atomic", {blocks, 32, stride, 0});
        for (unsigned stride : {sizeof(T), size_t(32), size_t(128)})
            measure<ACCESS, T>("atomic", {blocks, 32, stride, 8 * MiB});
        for (size_t kib : {1, 16, 256, 8192}) measure_random<ACCESS, T>(blocks, kib * KiB);
    }
}

void probe_global() {
    one_sm();
    all_sms();
    atomics<ADD>(), atomics<ADD_FLOAT>(), atomics<ADD_DOUBLE, uint2>();
    atomics<FETCH_ADD>(), atomics<FETCH_ADD_FLOAT>(), atomics<COMPARE_SWAP>();
}
