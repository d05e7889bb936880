// Patterns of copies, launches and streams, each timed by the program's own events. On a GPU it prints what they took,
// and under `lockstep profile` what the model says: the median and the least, in us, of as many runs as it is given.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <vector>

constexpr int COUNT = 1 << 22, STREAMS = 4, CHUNK = COUNT / STREAMS;
constexpr size_t BYTES = COUNT * sizeof(float);

__global__ void scale(float *data) { data[blockIdx.x * blockDim.x + threadIdx.x] *= 1.5f; }

// One warp and a long chain: it leaves nearly all of the GPU free.
__global__ void chain(float *data) {
    float value = data[threadIdx.x];
#pragma unroll 100
    for (int i = 0; i < 20000; i++) value = value * 0.999f + 0.5f;
    data[threadIdx.x] = value;
}

static int runs;
static float *device, *other, *pinned, *pageable, *managed;
static cudaStream_t streams[STREAMS];

template <class Prepare, class Action> void measure(const char *name, Prepare prepare, Action action) {
    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    std::vector<float> times(runs);
    for (float &ms : times) {
        prepare();
        cudaDeviceSynchronize();
        cudaEventRecord(start);
        action();
        cudaEventRecord(end);
        cudaEventSynchronize(end);
        cudaEventElapsedTime(&ms, start, end);
    }
    std::sort(times.begin(), times.end());
    printf("%s\t%.1f\t%.1f\n", name, 1000 * times[runs / 2], 1000 * times[0]);
}

template <class Action> void measure(const char *name, Action action) {
    measure(
        name, [] {}, action);
}

static void copy(void *to, const void *from, size_t bytes) { cudaMemcpy(to, from, bytes, cudaMemcpyDefault); }

static void copy(void *to, const void *from, size_t bytes, cudaStream_t stream) {
    cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

static void pipeline(float *host, int stream_count) {
    for (int i = 0; i < STREAMS; i++) {
        cudaStream_t stream = streams[i % stream_count];
        copy(device + i * CHUNK, host + i * CHUNK, BYTES / STREAMS, stream);
        scale<<<CHUNK / 256, 256, 0, stream>>>(device + i * CHUNK);
        copy(host + i * CHUNK, device + i * CHUNK, BYTES / STREAMS, stream);
    }
}

static void small_launches(cudaStream_t stream) {
    for (int i = 0; i < 200; i++) scale<<<1, 32, 0, stream>>>(device);
}

static void branches() {
    cudaEvent_t event;
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaEventRecord(event, streams[0]);
    for (int i = 1; i < STREAMS; i++) cudaStreamWaitEvent(streams[i], event);
    for (int i = 0; i < STREAMS; i++) {
        chain<<<1, 32, 0, streams[i]>>>(device + 32 * i);
        cudaEventRecord(event, streams[i]);
        cudaStreamWaitEvent(streams[0], event);
    }
}

template <class Action> void measure_graph(const char *name, Action action) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    action();
    cudaStreamEndCapture(streams[0], &graph);
    cudaGraphInstantiate(&executable, graph);
    measure(name, [&] { cudaGraphLaunch(executable, streams[0]); });
}

static void measure_copies() {
    measure("pinned_in", [] { copy(device, pinned, BYTES); });
    measure("pinned_out", [] { copy(pinned, device, BYTES); });
    measure("pageable_in", [] { copy(device, pageable, BYTES); });
    measure("pageable_out", [] { copy(pageable, device, BYTES); });
    measure("pageable_in_256k", [] { copy(device, pageable, 256 << 10); });
    void *fresh;
    measure(
        "untouched_out", [&] { fresh = mmap(nullptr, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0); },
        [&] { copy(fresh, device, BYTES); });
    measure("both_ways", [] {
        copy(device, pinned, BYTES / 2, streams[0]), copy(pinned + COUNT / 2, other, BYTES / 2, streams[1]);
    });
    measure("one_way_twice",
            [] { copy(device, pinned, BYTES / 2, streams[0]), copy(other, pinned, BYTES / 2, streams[1]); });
    measure("on_device", [] {
        for (int i = 0; i < 4; i++) copy(other, device, BYTES);
    });
    measure("memset", [] {
        for (int i = 0; i < 4; i++) cudaMemset(other, 1, BYTES);
    });
    measure("pipeline_in_one_stream", [] { pipeline(pinned, 1); });
    measure("pipeline", [] { pipeline(pinned, STREAMS); });
    measure("pageable_pipeline", [] { pipeline(pageable, STREAMS); });
}

static void measure_launches() {
    measure("launches", [] { small_launches(0); });
    measure("launches_and_waits", [] {
        for (int i = 0; i < 100; i++) scale<<<1, 32>>>(device), cudaDeviceSynchronize();
    });
    measure("launches_and_flags", [] {
        for (int i = 0; i < 100; i++) scale<<<1, 32>>>(device), copy(pageable, device, 4);
    });
    measure("allocations", [] {
        void *scratch;
        for (int i = 0; i < 20; i++) cudaMalloc(&scratch, BYTES), cudaFree(scratch);
    });
    measure_graph("graph", [] { small_launches(streams[0]); });
    measure("kernels_in_turn", [] {
        for (int i = 0; i < STREAMS; i++) chain<<<1, 32>>>(device);
    });
    measure("kernels_at_once", branches);
    measure_graph("graph_branches", branches);
}

static void measure_migrations() {
    auto write = [] { std::fill(managed, managed + COUNT, float(rand())); };
    measure("managed_by_faults", write, [] { scale<<<COUNT / 256, 256>>>(managed); });
    measure("managed_prefetched", write, [] {
        cudaMemPrefetchAsync(managed, BYTES, {cudaMemLocationTypeDevice, 0}, 0);
        scale<<<COUNT / 256, 256>>>(managed);
    });
}

int main(int argc, char **argv) {
    runs = argc > 1 ? atoi(argv[1]) : 1;
    cudaMalloc(&device, BYTES);
    cudaMalloc(&other, BYTES);
    cudaMallocHost(&pinned, BYTES);
    cudaMallocManaged(&managed, BYTES);
    pageable = (float *)malloc(BYTES);
    std::fill(pageable, pageable + COUNT, 1.0f);
    memcpy(pinned, pageable, BYTES);
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    scale<<<1, 32>>>(device);
    chain<<<1, 32>>>(device);
    measure_copies();
    measure_launches();
    measure_migrations();
    return cudaGetLastError() != cudaSuccess;
}
