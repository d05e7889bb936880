// A program holds many cases, and runs those that its arguments name.
//
// A planted bug's line ends in a comment of "finds" and its kind. The other side of a race ends in "races here".
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

inline std::map<std::string, void (*)()> &cases() {
    static std::map<std::string, void (*)()> all;
    return all;
}

#define CASE(name)                                                                                                     \
    namespace name {                                                                                                   \
    void run();                                                                                                        \
    static const bool registered = cases().emplace(#name, run).second;                                                 \
    }                                                                                                                  \
    namespace name

#define EXPECT(condition) ((condition) ? (void)0 : (printf("line %d: wrong result\n", __LINE__), exit(2)))

constexpr unsigned FULL = 0xffffffff;

// Device memory as cudaMalloc leaves it.
template <typename T = int> struct Fresh {
    T *data;
    size_t count;
    explicit Fresh(size_t elements) : count(elements) { cudaMalloc(&data, count * sizeof(T)); }
    Fresh(const Fresh &) = delete;
    ~Fresh() {
        cudaDeviceSynchronize(); // without it, racecheck reports nothing
        cudaFree(data);
    }
    operator T *() const { return data; }
    T at(size_t index) const {
        T value{};
        cudaMemcpy(&value, data + index, sizeof value, cudaMemcpyDeviceToHost);
        return value;
    }
};

template <typename T = int> struct Zeros : Fresh<T> {
    explicit Zeros(size_t elements) : Fresh<T>(elements) {
        cudaMemset(this->data, 0, elements * sizeof(T));
        cudaDeviceSynchronize();
    }
};

// 0, 1, 2 and so on.
template <typename T = int> struct Counting : Fresh<T> {
    explicit Counting(size_t elements) : Fresh<T>(elements) {
        std::vector<T> values(elements);
        for (size_t i = 0; i < elements; i++) values[i] = T(i);
        cudaMemcpy(this->data, values.data(), elements * sizeof(T), cudaMemcpyHostToDevice);
        cudaDeviceSynchronize();
    }
};

struct Pinned {
    int *data;
    explicit Pinned(size_t count) { cudaMallocHost(&data, count * sizeof(int)); }
    ~Pinned() { cudaFreeHost(data); }
};

struct Managed {
    int *data;
    explicit Managed(size_t count) { cudaMallocManaged(&data, count * sizeof(int)); }
    ~Managed() { cudaFree(data); }
};

struct Stream {
    cudaStream_t handle;
    explicit Stream(unsigned flags = cudaStreamDefault) { cudaStreamCreateWithFlags(&handle, flags); }
    ~Stream() { cudaStreamDestroy(handle); }
    operator cudaStream_t() const { return handle; }
};

struct Event {
    cudaEvent_t handle;
    Event() { cudaEventCreate(&handle); }
    ~Event() { cudaEventDestroy(handle); }
    operator cudaEvent_t() const { return handle; }
};

// Records what the stream is given, until it is launched.
struct Capture {
    cudaStream_t stream;
    explicit Capture(cudaStream_t origin) : stream(origin) {
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    }
    void launch(int times) {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&executable, graph);
        while (times--) cudaGraphLaunch(executable, stream);
        cudaStreamSynchronize(stream);
        cudaGraphExecDestroy(executable);
        cudaGraphDestroy(graph);
    }
};

struct Texture {
    cudaTextureObject_t handle;
    explicit Texture(const Fresh<> &memory) {
        cudaResourceDesc resource = {cudaResourceTypeLinear};
        resource.res.linear = {memory.data, cudaCreateChannelDesc<int>(), memory.count * sizeof(int)};
        cudaTextureDesc sampling = {};
        cudaCreateTextureObject(&handle, &resource, &sampling, nullptr);
    }
    ~Texture() {
        cudaDeviceSynchronize();
        cudaDestroyTextureObject(handle);
    }
    operator cudaTextureObject_t() const { return handle; }
};

__device__ inline int global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

int main(int argc, char **argv) {
    for (int i = 1; i < argc || i == 1; i++) {
        if (i == argc || !cases().count(argv[i])) return printf("name a case\n"), 2;
        cases()[argv[i]]();
    }
    return 0;
}
