// What the microbenchmarks share. Each prints lines of: probe, setting, value, unit.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <functional>
#include <string>
#include <vector>

constexpr size_t KiB = 1 << 10, MiB = 1 << 20, GiB = 1 << 30;

struct Card {
    int sms;
    double cycles_per_us;
    char *memory; // 2 GiB and some slack, not zero
    unsigned *sink;
};
extern Card card;

void check(cudaError_t error);
std::string text(const char *format, ...) __attribute__((format(printf, 1, 2)));
void report(const std::string &probe, const std::string &setting, double value, const char *unit);
double median(std::vector<double> values);
double typical(int repeats, const std::function<double()> &sample);
double once(const std::function<void()> &work); // microseconds on the host
double microseconds_on_device(const std::function<void()> &work);

// Times a launch at two trip counts, so that the cost of starting and ending it cancels.
double cycles_per_trip(const std::function<void(int trips)> &launch);

// Keeps a result alive at the cost of one comparison.
__device__ inline void keep(unsigned value, unsigned *sink) {
    if (value == 0x9e3779b9) *sink = value;
}

__host__ __device__ inline unsigned scramble(unsigned x) {
    x = (x ^ x >> 16) * 0x7feb352d;
    x = (x ^ x >> 15) * 0x846ca68b;
    return x ^ x >> 16;
}

void probe_pipes(), probe_latencies(), probe_global(), probe_on_chip(), probe_blocks(), probe_host(), probe_queues(),
    probe_start();
// These print one line of probe and setting for each launch, and leave the measuring to Nsight Compute.
void probe_cold(), probe_fields(), probe_wavefronts();
