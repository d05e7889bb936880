// Copies of pageable memory that are large enough to be staged: their bytes, their order, and their errors.
#include "../harness/gate.h"

#include <chrono>
#include <thread>
#include <vector>

constexpr size_t MIB = 1 << 20;
// On a GPU, a process's first copy is staged if it is this large, and every later one that is LARGE.
constexpr size_t VAST = 96 * MIB, LARGE = 16 * MIB + 5;

static char *fresh_pages(size_t bytes) {
    return (char *)mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// Pageable memory, filled unless the seed is 0.
struct Host {
    size_t bytes;
    char *data = fresh_pages(bytes + 8);

    explicit Host(size_t size, uint64_t seed = 0) : bytes(size) {
        for (size_t i = 0; seed && i < bytes; i += 8) *(uint64_t *)(data + i) = (i + seed) * 0x9e3779b97f4a7c15ull;
    }
    ~Host() { munmap(data, bytes + 8); }
    bool operator==(const Host &other) const { return !memcmp(data, other.data, bytes); }
};

struct Device {
    char *data;

    explicit Device(size_t bytes) : data(device_array<char>(bytes)) {}
    ~Device() { cudaFree(data); }

    // Read in small steps, which are never staged.
    bool holds(const void *expected, size_t bytes, size_t offset = 0) const {
        std::vector<char> step(MIB / 2);
        MUST(cudaDeviceSynchronize());
        for (size_t at = 0, count; at < bytes; at += count) {
            count = std::min(step.size(), bytes - at);
            MUST(cudaMemcpy(step.data(), data + offset + at, count, cudaMemcpyDeviceToHost));
            if (memcmp(step.data(), (const char *)expected + at, count)) return false;
        }
        return true;
    }
};

static bool goes_there_and_back(size_t bytes, cudaStream_t stream = NULL, uint64_t seed = 1) {
    Host source(bytes, seed), target(bytes);
    char *device;
    MUST(cudaMallocAsync(&device, bytes, stream));
    MUST(cudaMemcpyAsync(device, source.data, bytes, cudaMemcpyHostToDevice, stream));
    MUST(cudaMemcpyAsync(target.data, device, bytes, cudaMemcpyDeviceToHost, stream));
    MUST(cudaFreeAsync(device, stream));
    MUST(cudaStreamSynchronize(stream));
    return source == target;
}

static void start_staging() { MUST(!goes_there_and_back(VAST)); }

// Opens a gate a little later, from another thread.
struct Porter {
    std::thread thread;

    explicit Porter(Gate &gate)
        : thread([&gate] {
              std::this_thread::sleep_for(std::chrono::milliseconds(30));
              gate.open();
          }) {}
    ~Porter() { thread.join(); }
};

CASE(odd_sizes_and_alignments) {
    start_staging();
    for (unsigned i = 0; i < 8; i++) {
        size_t bytes = (MIB << i % 6) + noise(i) % (i % 2 ? 9 : MIB), room = bytes + 8192;
        size_t from = noise(i + 100) % 4097, at = noise(i + 200) % 4097, to = noise(i + 300) % 4097;
        Host source(room, i + 1), expected(room), target(room);
        Device device(room);
        MUST(cudaMemcpy(device.data + at, source.data + from, bytes,
                        i % 2 ? cudaMemcpyDefault : cudaMemcpyHostToDevice));
        memcpy(expected.data + at, source.data + from, bytes);
        bool arrived = device.holds(expected.data, room);
        MUST(cudaMemcpy(target.data + to, device.data + at, bytes, i % 2 ? cudaMemcpyDefault : cudaMemcpyDeviceToHost));
        memset(expected.data, 0, room);
        memcpy(expected.data + to, source.data + from, bytes);
        printf("%zu bytes: arrived %d, came back %d\n", bytes, arrived, target == expected);
    }
}

CASE(boxes) {
    const cudaExtent extents[] = {{4099, 4531, 1}, {301, 203, 297}, {4 * MIB + 1, 2, 2}, {1027, 2500, 7}};
    for (cudaExtent extent : extents) {
        size_t host_pitch = extent.width + 5003, pitch = extent.width + 13, rows = extent.height + 3;
        size_t host_bytes = host_pitch * rows * (extent.depth + 1), bytes = pitch * rows * (extent.depth + 1);
        if (host_bytes > VAST) host_bytes = (host_pitch = extent.width + 7) * rows * (extent.depth + 1);
        Host source(host_bytes, 3), target(host_bytes), expected_back(host_bytes), expected(bytes);
        Device device(bytes);
        cudaMemcpy3DParms in = {}, out = {};
        in.srcPtr = {source.data, host_pitch, 0, rows};
        out.dstPtr = {target.data, host_pitch, 0, rows};
        in.dstPtr = out.srcPtr = {device.data, pitch, 0, rows};
        in.srcPos = out.dstPos = {5, 1, 1};
        in.dstPos = out.srcPos = {3, 2, 0};
        in.extent = out.extent = extent;
        in.kind = cudaMemcpyHostToDevice;
        out.kind = cudaMemcpyDefault;
        for (size_t z = 0; z < extent.depth; z++) {
            for (size_t y = 0; y < extent.height; y++) {
                size_t on_host = ((z + 1) * rows + y + 1) * host_pitch + 5;
                memcpy(expected.data + (z * rows + y + 2) * pitch + 3, source.data + on_host, extent.width);
                memcpy(expected_back.data + on_host, source.data + on_host, extent.width);
            }
        }
        MUST(cudaMemcpy3D(&in));
        MUST(cudaMemcpy3D(&out));
        printf("%zu x %zu x %zu: arrived %d, came back %d\n", extent.width, extent.height, extent.depth,
               device.holds(expected.data, bytes), target == expected_back);
    }
}

CASE(arrays) {
    const size_t width = 1001 * sizeof(float4), height = 1100;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float4>();
    cudaArray_t array;
    MUST(cudaMallocArray(&array, &format, 1003, height + 1));
    Host source(width * height, 4), other(width * height, 5), target(width * height);
    SHOW(cudaMemcpy2DToArray(array, 32, 1, source.data, width, width, height, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2DToArray(array, 32, 2, other.data, width, width, height, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2DToArray(array, 48, 1, other.data, width, width, height, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2DFromArray(target.data, width, array, 32, 1, width, height, cudaMemcpyDeviceToHost));
    SHOW_VALUE(source == target);
    MUST(cudaFreeArray(array));
}

__device__ char variable[LARGE];

CASE(variables) {
    Host source(LARGE, 6), target(LARGE);
    SHOW(cudaMemcpyToSymbol(variable, source.data, LARGE));
    SHOW(cudaMemcpyFromSymbol(target.data, variable, LARGE));
    SHOW_VALUE(source == target);
}

CASE(other_kinds_of_memory) {
    Host source(LARGE, 7), registered(LARGE), target(LARGE);
    Device device(LARGE);
    char *pinned = pinned_array<char>(LARGE), *managed;
    MUST(cudaMallocManaged(&managed, LARGE));
    MUST(cudaHostRegister(registered.data, LARGE, 0));
    char *stops[] = {source.data, managed, pinned, device.data, registered.data, target.data};
    for (int i = 1; i < 6; i++) MUST(cudaMemcpy(stops[i], stops[i - 1], LARGE, cudaMemcpyDefault));
    SHOW_VALUE(source == target);

    cudaStream_t stream = new_stream();
    Gate gate(stream);
    SHOW(cudaMemcpyAsync(device.data, pinned, LARGE, cudaMemcpyHostToDevice, stream));
    SHOW(cudaMemcpyAsync(registered.data, device.data, LARGE, cudaMemcpyDeviceToHost, stream));
    SHOW(cudaStreamQuery(stream));
    gate.open();
    MUST(cudaDeviceSynchronize());
    MUST(cudaHostUnregister(registered.data));
}

// Whether a copy in `copying` comes after a held-up kernel in `working`.
static void show_order(const char *label, cudaStream_t working, cudaStream_t copying, bool waits) {
    Host host(LARGE, 8);
    Device device(LARGE);
    int *cell = (int *)device.data;
    for (cudaMemcpyKind kind : {cudaMemcpyDeviceToHost, cudaMemcpyHostToDevice}) {
        Gate gate(working);
        set<<<1, 1, 0, working>>>(cell, 7);
        Porter *porter = waits ? new Porter(gate) : NULL;
        void *target = kind == cudaMemcpyDeviceToHost ? host.data : device.data;
        void *source = kind == cudaMemcpyDeviceToHost ? device.data : host.data;
        MUST(copying ? cudaMemcpyAsync(target, source, LARGE, kind, copying) : cudaMemcpy(target, source, LARGE, kind));
        int seen = *(int *)host.data;
        *(int *)host.data = 9;
        if (!waits) MUST(cudaStreamSynchronize(copying));
        if (!waits) gate.open();
        delete porter;
        MUST(cudaDeviceSynchronize());
        if (kind == cudaMemcpyHostToDevice) MUST(cudaMemcpy(&seen, cell, sizeof seen, cudaMemcpyDeviceToHost));
        printf("%s, kind %d: %d\n", label, kind, seen);
    }
}

CASE(order) {
    cudaStream_t blocking = new_stream(), other = new_stream(), apart = new_stream(cudaStreamNonBlocking);
    show_order("legacy after legacy", NULL, NULL, true);
    show_order("legacy after blocking", blocking, NULL, true);
    show_order("blocking after legacy", NULL, blocking, true);
    show_order("one stream", apart, apart, true);
    show_order("per-thread", cudaStreamPerThread, cudaStreamPerThread, true);
    show_order("legacy beside non-blocking", apart, NULL, false);
    show_order("non-blocking beside legacy", NULL, apart, false);
    show_order("two blocking streams", blocking, other, false);
    show_order("per-thread beside blocking", blocking, cudaStreamPerThread, false);
}

ISOLATED_CASE(the_first_copy_waits_for_no_other_stream) {
    Host source(VAST, 9), target(VAST);
    Device device(VAST);
    Gate gate(new_stream(cudaStreamNonBlocking));
    SHOW(cudaMemcpy(device.data, source.data, VAST, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(target.data, device.data, VAST, cudaMemcpyDeviceToHost));
    gate.open();
    SHOW_VALUE(source == target);
}

ISOLATED_CASE(the_first_copy_spoils_no_capture) {
    Host source(VAST, 10), target(VAST);
    Device device(VAST);
    cudaStream_t captured = new_stream(cudaStreamNonBlocking), other = new_stream();
    cudaGraph_t graph;
    MUST(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
    SHOW(cudaMemcpyAsync(device.data, source.data, VAST, cudaMemcpyHostToDevice, other));
    SHOW(cudaMemcpy(target.data, device.data, VAST, cudaMemcpyDeviceToHost));
    SHOW(cudaStreamEndCapture(captured, &graph));
    SHOW_VALUE(source == target);
}

CASE(capture) {
    start_staging();
    Host source(LARGE, 11), target(LARGE);
    Device device(LARGE);
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    size_t nodes = 0;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaMemcpyAsync(device.data, source.data, LARGE, cudaMemcpyHostToDevice, stream));
    SHOW(cudaMemcpyAsync(target.data, device.data, LARGE, cudaMemcpyDeviceToHost, stream));
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphGetNodes(graph, NULL, &nodes));
    SHOW_VALUE(nodes);
    SHOW_VALUE(source == target);
    MUST(cudaGraphInstantiate(&exec, graph));
    MUST(cudaGraphLaunch(exec, stream));
    MUST(cudaStreamSynchronize(stream));
    SHOW_VALUE(source == target);

    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaMemcpy(device.data, source.data, LARGE, cudaMemcpyHostToDevice));
    SHOW(cudaStreamEndCapture(stream, &graph));
}

CASE(many_threads_and_streams) {
    std::vector<std::thread> threads;
    int right[6] = {};
    for (int i = 0; i < 6; i++)
        threads.emplace_back([&right, i] {
            cudaStream_t streams[] = {NULL, cudaStreamPerThread, new_stream(), new_stream(cudaStreamNonBlocking)};
            for (int turn = 0; turn < 4; turn++)
                right[i] +=
                    goes_there_and_back(LARGE / 2 + noise(i * 4 + turn) % LARGE, streams[(i + turn) % 4], i + 1);
        });
    for (std::thread &thread : threads) thread.join();
    show_host("right", right, 6);
}

CASE(bad_ranges) {
    Host host(2 * LARGE, 12), same(2 * LARGE, 12), zeros(LARGE);
    Device device(LARGE);
    SHOW(cudaMemcpy(device.data, host.data, 2 * LARGE, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device.data + 1, host.data, LARGE, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host.data, device.data + 1, LARGE, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device.data, NULL, LARGE, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(NULL, device.data, LARGE, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device.data, host.data, LARGE, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy2D(device.data, 4096, host.data, 4096, 4096, 8192, cudaMemcpyHostToDevice));
    SHOW_VALUE(host == same);
    SHOW_VALUE(device.holds(zeros.data, LARGE));
}

ISOLATED_CASE(reset) {
    for (int i = 0; i < 3; i++) {
        SHOW_VALUE(goes_there_and_back(VAST));
        SHOW(cudaDeviceReset());
    }
}

ISOLATED_CASE(a_fault_before_the_copy) {
    start_staging();
    Host host(LARGE, 13), same(LARGE, 13);
    Device device(LARGE);
    set<<<1, 1>>>((int *)8, 1);
    SHOW(cudaMemcpy(host.data, device.data, LARGE, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device.data, host.data, LARGE, cudaMemcpyHostToDevice));
    SHOW_VALUE(host == same);
}

ISOLATED_CASE(a_child_process) {
    start_staging();
    pid_t child = fork();
    if (!child) _exit(0);
    MUST(waitpid(child, NULL, 0) != child);
    SHOW_VALUE(goes_there_and_back(LARGE));
}

ISOLATED_CASE(exit_during_a_copy) {
    start_staging();
    static Host *source = new Host(LARGE, 14);
    static Device *device = new Device(LARGE);
    std::thread([] {
        while (!cudaMemcpy(device->data, source->data, LARGE, cudaMemcpyHostToDevice)) {
        }
    }).detach();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    printf("leaving\n");
}
