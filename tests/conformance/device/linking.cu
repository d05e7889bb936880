// Separate compilation: functions, variables and kernels from another object, and __managed__ variables.
// nvcc: -rdc=true linking/other.cu
#include "../harness/probe.h"

extern __device__ int other_counter;
extern __constant__ float other_scales[4];
extern __managed__ int other_managed;
extern __device__ int other_function(int value);
extern __device__ int other_private_value();
extern __device__ int other_exchange(int value);
extern __global__ void other_kernel(int *out);
extern int other_managed_on_host();

__managed__ double managed_values[3] = {1.5, 2.5};
__device__ int *counter_pointer = &other_counter;

// The other object has its own of each of these, under the same name.
static __device__ int private_value = 1;
static __device__ __noinline__ int private_function(int value) { return value + private_value; }
template <class T> __device__ __noinline__ T twice(T value) { return value + value; }

__device__ int called_back(int value) { return twice(value) + 1; }

PROBE(across_objects, 1, 40) {
    __shared__ int own[40];
    own[t] = -t;
    RECORD(other_function(t));
    RECORD(other_scales[t % 4]);
    RECORD(*counter_pointer);
    RECORD(private_function(0) * 100 + other_private_value());
    RECORD(other_exchange(t));
    RECORD(own[39 - t]);
}

CASE(symbols_of_another_object) {
    int value = 70, *out = device_array<int>(2);
    SHOW(cudaMemcpyToSymbol(other_counter, &value, sizeof value));
    other_kernel<<<1, 2>>>(out);
    show_device("out", out, 2);
    SHOW(cudaMemcpyFromSymbol(&value, private_value, sizeof value));
    SHOW_VALUE(value);
}

__global__ void update_managed() {
    managed_values[threadIdx.x] += other_managed;
    __syncthreads();
    if (threadIdx.x == 0) other_managed++;
}

ISOLATED_CASE(managed_variables_before_any_call) {
    show_host("initial", managed_values, 3);
    other_managed += 10;
    update_managed<<<1, 3>>>();
    SHOW(cudaDeviceSynchronize());
    show_host("updated", managed_values, 3);
    SHOW_VALUE(other_managed_on_host());
    cudaPointerAttributes attributes;
    SHOW(cudaPointerGetAttributes(&attributes, managed_values));
    SHOW_VALUE(attributes.type);
    double value;
    SHOW(cudaMemcpyFromSymbol(&value, managed_values, sizeof value, sizeof value));
    SHOW_VALUE(value * 10);
}
