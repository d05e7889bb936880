// What lies between queued pieces of work, and what registering, managed memory and cuBLAS cost.
#include "probe.h"

#include <cstring>
#include <cublas_v2.h>
#include <cuda_fp16.h>

using Work = std::function<void()>;

static __global__ void idle() {}

static __global__ void hold(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

static __global__ void increment(float *data) { data[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

template <class T> static __global__ void scatter_values(T *data) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = T(float(scramble(i) >> 22) / 1024 - 0.5f);
}

static cudaStream_t stream;

static void finish() { check(cudaDeviceSynchronize()); }

static Work repeated(int count, const Work &work) {
    return [=] {
        for (int i = 0; i < count; i++) work();
    };
}

// The host's time in one call of many.
static void report_calls(const char *setting, int count, const Work &work) {
    report("call", setting, typical(7, [&] { return finish(), once(repeated(count, work)); }) / count, "us");
}

// The GPU's time for one of many, all queued behind a long kernel so that it never waits for the host.
static void report_queued(const std::string &setting, int count, const Work &work) {
    auto sample = [&] { return hold<<<1, 1>>>(6000000), microseconds_on_device(repeated(count, work)); };
    report("queued", setting, typical(7, sample) / count, "us");
}

static void queues() {
    char *pinned;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaGraphExec_t chain;
    check(cudaMallocHost(&pinned, 4 * KiB));
    check(cudaEventCreate(&event));
    Work kernel = [] { idle<<<1, 32, 0, stream>>>(); };
    Work copy_in = [=] { cudaMemcpyAsync(card.memory, pinned, 256, cudaMemcpyHostToDevice, stream); };
    Work copy_out = [=] { cudaMemcpyAsync(pinned, card.memory, 256, cudaMemcpyDeviceToHost, stream); };
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    repeated(100, kernel)();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&chain, graph));
    Work launch_chain = [=] { cudaGraphLaunch(chain, stream); };

    report_calls("create_stream", 2, [] { cudaStreamCreate(new cudaStream_t); });
    report_calls("record_event", 100, [=] { cudaEventRecord(event, stream); });
    report_calls("copy", 100, copy_in);
    report_calls("launch_graph", 4, launch_chain);
    report_queued("kernel", 100, kernel);
    report_queued("copy_in", 100, copy_in);
    report_queued("copy_out", 100, copy_out);
    report_queued("copy_out_and_kernel", 100, [&] { copy_out(), kernel(); });
    report_queued("graph_of_100", 4, launch_chain);
    report_queued("callback_and_kernel", 20, [&] {
        cudaLaunchHostFunc(
            stream, [](void *) {}, nullptr),
            kernel();
    });
}

static void registering(size_t bytes) {
    std::vector<char> data(bytes, 1);
    std::vector<double> pins, unpins;
    for (int run = 0; run < 5; run++) {
        pins.push_back(once([&] { check(cudaHostRegister(data.data(), bytes, 0)); }));
        unpins.push_back(once([&] { check(cudaHostUnregister(data.data())); }));
    }
    report("register", text("kib=%zu", bytes / KiB), median(pins), "us");
    report("unregister", text("kib=%zu", bytes / KiB), median(unpins), "us");
}

static void migration(size_t bytes) {
    float *data;
    check(cudaMallocManaged(&data, bytes));
    Work on_device = [=] { increment<<<bytes / KiB, KiB / sizeof *data>>>(data), finish(); };
    Work on_host = [=] {
        for (size_t i = 0; i < bytes / sizeof *data; i += 1024) ((volatile float *)data)[i] = 1;
    };
    auto prefetch = [=](cudaMemLocationType place) {
        return [=] { check(cudaMemPrefetchAsync(data, bytes, {place, 0}, 0, stream)), finish(); };
    };
    auto report_move = [=](const char *way, const Work &before, const Work &move) {
        report("migrate", text("%s kib=%zu", way, bytes / KiB), typical(5, [&] { return before(), once(move); }), "us");
    };
    report("migrate", text("first_touch kib=%zu", bytes / KiB), once(on_device), "us");
    report_move("fault_to_device", on_host, on_device);
    report_move("fault_to_host", on_device, on_host);
    report_move("prefetch_to_device", on_host, prefetch(cudaMemLocationTypeDevice));
    report_move("prefetch_to_host", on_device, prefetch(cudaMemLocationTypeHost));
    check(cudaFree(data));
}

template <class T, class Scalar> static Work product(cublasHandle_t blas, cudaDataType type, int n) {
    T *a = (T *)card.memory, *b = a + n * n, *c = b + n * n;
    scatter_values<<<2 * n * n / 256, 256>>>(a);
    return [=] {
        Scalar one = 1, zero = 0;
        cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, type, n, b, type, n, &zero, c, type, n,
                     sizeof(Scalar) == 8 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    };
}

static void products() {
    cublasHandle_t blas;
    auto small = [&] { return product<float, float>(blas, CUDA_R_32F, 32); };
    report("blas_start", "", once([&] { cublasCreate(&blas), small()(), finish(); }), "us");
    report_calls("product", 100, small());
    for (int n = 128; n <= 4096; n *= 2) {
        report_queued(text("product fp32 n=%d", n), 3, product<float, float>(blas, CUDA_R_32F, n));
        report_queued(text("product fp64 n=%d", n), 3, product<double, double>(blas, CUDA_R_64F, n));
        report_queued(text("product fp16 n=%d", n), 3, product<__half, float>(blas, CUDA_R_16F, n));
    }
}

void probe_queues() {
    check(cudaStreamCreate(&stream));
    queues();
    registering(MiB);
    registering(128 * MiB);
    migration(4 * KiB);
    migration(64 * MiB);
    products();
}
