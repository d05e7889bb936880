// Ways in which programs use a GPU, well and badly. The first argument names one, and the second is a count.
// A comment of the form `@kind` marks the line that advice of that kind must name.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cublas_v2.h>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr int COUNT = 1 << 19;
constexpr size_t BYTES = COUNT * sizeof(int);

__global__ void step(int *data) { data[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

template <int STRIDE> __global__ void gather(const int *in, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    // </script><img src=x onerror="document.title='broken'">
    out[i] = in[(i * STRIDE + i / (COUNT / STRIDE)) % COUNT]; // @coalesce
}

__global__ void churn(float *data) {
    float value = data[blockIdx.x * blockDim.x + threadIdx.x];
    for (int i = 0; i < 256; i++) value = __sinf(value) + 0.5f;
    data[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

__global__ void announce(int *data) { printf("ran %d\n", atomicAdd(data, 1) + 1); }

__global__ void await(volatile int *flag) {
    while (!*flag) {
    }
}

__global__ void take_turn(int *data) {
    while (atomicCAS(data + 1, 0, 1)) {
    }
    atomicAdd(data, 1);
    atomicExch(data + 1, 0);
}

__global__ void parent(int *data) { step<<<1, 32>>>(data); }

__global__ void count_to_five(int *data, cudaGraphConditionalHandle more) {
    cudaGraphSetConditional(more, ++*data < 5);
}

static int count, *device;
static std::vector<int> host(COUNT);

static void print_first() {
    cudaMemcpy(host.data(), device, sizeof(int), cudaMemcpyDeviceToHost);
    printf("first %d\n", host[0]);
}

static void launch_many() {
    for (int i = 0; i < count; i++) step<<<1, 32>>>(device); // @fewer_launches
}

static void round_trips() {
    for (int i = 0; i < 8; i++) {
        cudaMemcpy(device, host.data(), BYTES, cudaMemcpyHostToDevice); // @keep_on_device @pin
        step<<<COUNT / 256, 256>>>(device);
        cudaMemcpy(host.data(), device, BYTES, cudaMemcpyDeviceToHost);
    }
}

static void one_trip() {
    host.resize(2 * COUNT);
    cudaMemcpy(device, host.data(), 2 * BYTES, cudaMemcpyHostToDevice); // @overlap
    churn<<<2 * COUNT / 256, 256>>>((float *)device);
    cudaMemcpy(host.data(), device, BYTES, cudaMemcpyDeviceToHost);
}

static void stay_on_device() {
    int *pinned;
    cudaMallocHost(&pinned, 4096);
    cudaMemcpy(device, pinned, 4096, cudaMemcpyHostToDevice);
    for (int i = 0; i < 8; i++) step<<<COUNT / 256, 256>>>(device);
    cudaMemcpy(pinned, device, 4096, cudaMemcpyDeviceToHost);
}

static void use_managed() {
    int *managed;
    cudaMallocManaged(&managed, BYTES);
    std::fill(managed, managed + COUNT, 1);
    for (int pass = 0; pass < 3; pass++) {
        step<<<COUNT / 256, 256>>>(managed); // @prefetch
        cudaDeviceSynchronize();
        if (pass == 1) std::fill(managed, managed + COUNT / 2, 7);
    }
    printf("first %d\n", managed[0]);
    cudaFree(managed);
}

static void release_from_host() {
    int *flag;
    cudaMallocHost(&flag, sizeof *flag);
    *flag = 0;
    await<<<1, 1>>>(flag);
    step<<<1, 32>>>(device);
    if (count) *(volatile int *)flag = 1, print_first();
}

static void block_in_callback() {
    static std::atomic<bool> released;
    cudaLaunchHostFunc(
        0,
        [](void *) {
            while (!released) usleep(100);
        },
        nullptr);
    step<<<1, 32>>>(device);
    released = true;
    print_first();
}

static void loop_in_graph() {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t node;
    cudaGraphConditionalHandle more;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaGraphCreate(&graph, 0);
    cudaGraphConditionalHandleCreate(&more, graph, 1, cudaGraphCondAssignDefault);
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    loop.conditional = {more, cudaGraphCondTypeWhile, 1};
    cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
    cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                  cudaStreamCaptureModeGlobal);
    count_to_five<<<1, 1, 0, stream>>>(device, more);
    cudaStreamEndCapture(stream, nullptr);
    cudaGraphInstantiate(&executable, graph);
    cudaGraphLaunch(executable, stream);
    print_first();
}

static void multiply() {
    cublasHandle_t blas;
    float *data, one = 1;
    cudaMalloc(&data, 3 * sizeof(float) << 20);
    cublasCreate(&blas);
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 1024, 1024, 1024, &one, data, 1024, data + (1 << 20), 1024, &one,
                data + (2 << 20), 1024);
    cudaDeviceSynchronize();
}

static void launch_from_threads() {
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; t++)
        threads.emplace_back([t] {
            for (int i = 0; i < count; i++) step<<<1, 32, 0, cudaStreamPerThread>>>(device + 32 * t);
            cudaStreamSynchronize(cudaStreamPerThread);
        });
    for (std::thread &thread : threads) thread.join();
    print_first();
}

static const std::map<std::string, std::function<void()>> habits = {
    {"many", [] { launch_many(), print_first(); }},
    {"waits",
     [] {
         for (int i = 0; i < count; i++) step<<<1, 32>>>(device), cudaDeviceSynchronize(); // @fewer_waits
     }},
    {"small_copies",
     [] {
         for (int i = 0; i < 500; i++) cudaMemcpy(device + i, &i, sizeof i, cudaMemcpyHostToDevice); // @batch_copies
     }},
    {"allocations",
     [] {
         for (int i = 0, *scratch; i < 20; i++)
             cudaMalloc(&scratch, BYTES), step<<<1, 32>>>(scratch), cudaFree(scratch); // @reuse_allocations
     }},
    {"strided", [] { gather<32><<<COUNT / 256, 256>>>(device, device + COUNT), cudaDeviceSynchronize(); }},
    {"compute", [] { churn<<<COUNT / 4 / 256, 256>>>((float *)device), cudaDeviceSynchronize(); }},
    {"once", [] { announce<<<1, 1>>>(device), print_first(); }},
    {"sleep", [] { launch_many(), cudaDeviceSynchronize(), usleep(200000); }},
    {"abandon", launch_many},
    {"crash", [] { launch_many(), abort(); }},
    {"hang", [] { launch_many(), pause(); }},
    {"fault", [] { launch_many(), step<<<1, 32>>>(nullptr), cudaDeviceSynchronize(); }},
    {"children", [] { parent<<<1, 3>>>(device), print_first(); }},
    {"query", [] {}},
    {"round_trips", round_trips},
    {"one_trip", one_trip},
    {"locks",
     [] {
         for (int i = 0; i < count; i++) take_turn<<<1, 1>>>(device);
     }},
    {"stay", stay_on_device},
    {"managed", use_managed},
    {"flag", release_from_host},
    {"callback", block_in_callback},
    {"graph_loop", loop_in_graph},
    {"blas", multiply},
    {"threads", launch_from_threads},
};

int main(int argc, char **argv) {
    count = argc > 2 ? atoi(argv[2]) : 0;
    cudaMalloc(&device, 2 * BYTES);
    habits.at(argv[1])();
}
