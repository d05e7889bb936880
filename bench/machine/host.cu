// What a program's host side pays: start-up, launches, allocations and copies.
#include "probe.h"

#include <cstring>
#include <ctime>
#include <sys/mman.h>

static double now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

double once(const std::function<void()> &work) {
    double start = now();
    work();
    return now() - start;
}

double typical(int repeats, const std::function<double()> &sample) {
    std::vector<double> samples(repeats);
    for (double &each : samples) each = sample();
    return median(samples);
}

static void report_call(const char *probe, const std::string &setting, int repeats, const std::function<void()> &work) {
    report(probe, setting, typical(repeats, [&] { return once(work); }), "us");
}

static __global__ void idle() {}
static __global__ void hold(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

static void finish() { check(cudaDeviceSynchronize()); }

// The caller takes the time of exit from the last line.
void probe_start() {
    int devices;
    report_call("driver_init", "", 1, [&] { check(cudaGetDeviceCount(&devices)); });
    report_call("context", "", 1, [] { check(cudaFree(nullptr)); });
    report_call("first_launch", "", 1, [] { idle<<<1, 32>>>(), finish(); });
    printf("monotonic_clock\t\t%.0f\tus\n", now());
}

static void launches() {
    auto queue = [] {
        for (int i = 0; i < 200; i++) idle<<<1, 32>>>();
    };
    report_call("launch_and_sync", "", 501, [] { idle<<<1, 32>>>(), finish(); });
    report_call("idle_sync", "", 501, finish);
    report("launch_host", "", typical(11, [&] { return finish(), once(queue); }) / 200, "us");
    // Behind a long kernel, so that the device never waits for the host.
    auto queued = [](const std::function<void()> &work) {
        return typical(5, [&] { return hold<<<1, 1>>>(5000000), microseconds_on_device(work); });
    };
    report("queued_empty_kernel", "", queued(queue) / 200, "us");
    report("queued_between_events", "nothing", queued([] {}), "us");
    report("queued_between_events", "empty kernel", queued([] { idle<<<1, 32>>>(); }), "us");
    report("between_events", "nothing", typical(101, [] { return microseconds_on_device([] {}); }), "us");
    report("between_events", "empty kernel",
           typical(101, [] { return microseconds_on_device([] { idle<<<1, 32>>>(); }); }), "us");
}

static void allocations(const char *kind, size_t bytes, cudaError_t (*take)(void **, size_t),
                        cudaError_t (*give)(void *)) {
    std::vector<double> takes, gives;
    for (int i = 0; i < 7; i++) {
        void *memory;
        takes.push_back(once([&] { check(take(&memory, bytes)); }));
        gives.push_back(once([&] { check(give(memory)); }));
    }
    report("allocate", text("%s kib=%zu", kind, bytes / KiB), median(takes), "us");
    report("release", text("%s kib=%zu", kind, bytes / KiB), median(gives), "us");
}

static char *fresh_pages(size_t bytes) {
    void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) check(cudaErrorMemoryAllocation);
    return (char *)pages;
}

static void copies() {
    size_t most = 256 * MiB;
    char *device, *pinned, *pageable = fresh_pages(most);
    check(cudaMalloc(&device, most));
    check(cudaMallocHost(&pinned, most));
    memset(pinned, 1, most), memset(pageable, 1, most);
    for (size_t bytes = 4 * KiB; bytes <= most; bytes *= 4) {
        auto copy = [&](const char *kind, char *to, char *from, int repeats) {
            report_call("copy", text("%s kib=%zu", kind, bytes / KiB), repeats,
                        [&] { check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault)), finish(); });
        };
        int repeats = bytes < 16 * MiB ? 31 : 5;
        copy("pinned_to_device", device, pinned, repeats), copy("pinned_to_host", pinned, device, repeats);
        copy("pageable_to_device", device, pageable, repeats), copy("pageable_to_host", pageable, device, repeats);
        char *untouched = fresh_pages(bytes);
        copy("untouched_to_host", untouched, device, 1);
        munmap(untouched, bytes);
    }
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) check(cudaStreamCreate(&stream));
    for (bool opposed : {false, true})
        report_call("two_copies", text("%s kib=%zu", opposed ? "opposed" : "same_way", most / 2 / KiB), 5, [&] {
            char *ends[] = {device + most / 2, pinned + most / 2};
            check(cudaMemcpyAsync(device, pinned, most / 2, cudaMemcpyDefault, streams[0]));
            check(cudaMemcpyAsync(ends[opposed], ends[!opposed], most / 2, cudaMemcpyDefault, streams[1]));
            finish();
        });
}

void probe_host() {
    launches();
    for (size_t bytes : {4 * KiB, 4 * MiB, GiB}) allocations("device", bytes, cudaMalloc, cudaFree);
    for (size_t bytes : {4 * KiB, 64 * MiB}) allocations("pinned", bytes, cudaMallocHost, cudaFreeHost);
    void *live;
    check(cudaMalloc(&live, 4 * KiB));
    allocations("beside_live", 4 * KiB, cudaMalloc, cudaFree);
    copies();
}
