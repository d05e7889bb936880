// machine GROUP... runs groups of microbenchmarks. bench/calibrate.py turns their output into a GPU model.
#include "probe.h"

#include <cstdarg>
#include <map>

Card card;

void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "machine: %s\n", cudaGetErrorString(error));
    exit(1);
}

std::string text(const char *format, ...) {
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return line;
}

void report(const std::string &probe, const std::string &setting, double value, const char *unit) {
    printf("%s\t%s\t%.6g\t%s\n", probe.c_str(), setting.c_str(), value, unit);
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

double microseconds_on_device(const std::function<void()> &work) {
    static cudaEvent_t start, end;
    if (!start) check(cudaEventCreate(&start)), check(cudaEventCreate(&end));
    check(cudaEventRecord(start));
    work();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaGetLastError());
    float milliseconds;
    check(cudaEventElapsedTime(&milliseconds, start, end));
    return 1000.0 * milliseconds;
}

double cycles_per_trip(const std::function<void(int)> &launch) {
    auto once = [&](int trips) { return microseconds_on_device([&] { launch(trips); }); };
    auto typical = [&](int trips) { return median({once(trips), once(trips), once(trips)}); };
    int trips = 2;
    once(trips); // loads the kernel
    while (trips < 1 << 22 && (once(trips) < 300 || once(trips) < 300)) trips *= 2;
    return (typical(3 * trips) - typical(trips)) / (2.0 * trips) * card.cycles_per_us;
}

static __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

static void probe_clock() {
    auto time = [](long long cycles) { return microseconds_on_device([=] { spin<<<1, 1>>>(cycles); }); };
    time(100000000); // lets the clock rise
    card.cycles_per_us = 2e7 / (time(30000000) - time(10000000));
    report("clock", "", card.cycles_per_us, "MHz");
    report("sms", "", card.sms, "count");
}

static void open_card() {
    check(cudaDeviceGetAttribute(&card.sms, cudaDevAttrMultiProcessorCount, 0));
    check(cudaMalloc(&card.memory, 2 * GiB + 64 * MiB));
    check(cudaMemset(card.memory, 0x3c, 2 * GiB + 64 * MiB));
    check(cudaMalloc(&card.sink, MiB));
}

int main(int count, char **arguments) {
    const std::map<std::string, void (*)()> groups = {
        {"start", probe_start},   {"host", probe_host},       {"queues", probe_queues},
        {"clock", probe_clock},   {"pipes", probe_pipes},     {"latencies", probe_latencies},
        {"global", probe_global}, {"on-chip", probe_on_chip}, {"blocks", probe_blocks},
        {"cold", probe_cold},     {"fields", probe_fields},   {"wavefronts", probe_wavefronts}};
    for (int i = 1; i < count; i++) {
        auto group = groups.find(arguments[i]);
        if (group == groups.end()) return fprintf(stderr, "machine: no group is called %s\n", arguments[i]), 2;
        if (!card.memory && group->first != "start" && group->first != "host") open_card();
        group->second();
        check(cudaDeviceSynchronize());
    }
}
