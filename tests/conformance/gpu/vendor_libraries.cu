// NVIDIA's cuBLAS and cuFFT, each with its own runtime inside, share streams, memory and contexts with the program's.
// nvcc: -lcublas -lcufft
#include "../harness/gate.h"

#include <cublas_v2.h>
#include <cufft.h>
#include <vector>

constexpr int POINTS = 1024, BATCH = 16384, COUNT = POINTS * BATCH; // enough for the copies to be staged

static __global__ void add_one(float2 *points) { points[blockIdx.x * blockDim.x + threadIdx.x].x += 1; }

struct Pipeline {
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    cublasHandle_t blas;
    cufftHandle plan;
    float2 *points = device_array<float2>(COUNT);
    std::vector<float2> host = std::vector<float2>(COUNT);

    Pipeline() {
        MUST(cublasCreate(&blas));
        MUST(cublasSetStream(blas, stream));
        MUST(cufftPlan1d(&plan, POINTS, CUFFT_C2C, BATCH));
        MUST(cufftSetStream(plan, stream));
    }

    ~Pipeline() {
        MUST(cufftDestroy(plan));
        MUST(cublasDestroy(blas));
        MUST(cudaFree(points));
    }

    // Row r holds the constant r % 100, so only the first point of its transform is not 0.
    void send() {
        for (int i = 0; i < COUNT; i++) host[i] = {(float)(i / POINTS % 100), 0};
        MUST(cudaMemcpyAsync(points, host.data(), COUNT * sizeof(float2), cudaMemcpyHostToDevice, stream));
    }

    void compute() {
        const float two = 2;
        add_one<<<BATCH, POINTS, 0, stream>>>(points);
        MUST(cublasCsscal(blas, COUNT, &two, points, 1));
        MUST(cufftExecC2C(plan, points, points, CUFFT_FORWARD));
        add_one<<<BATCH, POINTS, 0, stream>>>(points);
    }

    int wrong_points() {
        MUST(cudaMemcpyAsync(host.data(), points, COUNT * sizeof(float2), cudaMemcpyDeviceToHost, stream));
        MUST(cudaStreamSynchronize(stream));
        int wrong = 0;
        for (int i = 0; i < COUNT; i++) {
            float expected = 1 + (i % POINTS ? 0 : 2.0f * POINTS * (i / POINTS % 100 + 1));
            wrong += !(fabsf(host[i].x - expected) < 0.1f && fabsf(host[i].y) < 0.1f);
        }
        return wrong;
    }
};

CASE(one_stream) {
    Pipeline pipeline;
    pipeline.send();
    pipeline.compute();
    SHOW_VALUE(pipeline.wrong_points());
}

CASE(one_graph) {
    Pipeline pipeline;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    MUST(cudaStreamBeginCapture(pipeline.stream, cudaStreamCaptureModeGlobal));
    pipeline.compute();
    SHOW(cudaStreamEndCapture(pipeline.stream, &graph));
    MUST(cudaGraphInstantiate(&exec, graph));
    pipeline.send();
    MUST(cudaGraphLaunch(exec, pipeline.stream));
    SHOW_VALUE(pipeline.wrong_points());
}

ISOLATED_CASE(a_library_starts_first) {
    cublasHandle_t blas;
    float sum = 0;
    MUST(cublasCreate(&blas));
    MUST(cublasSasum(blas, 100, device_array<float>(100, [](int i) { return (float)i; }), 1, &sum));
    SHOW_VALUE(sum);
}
