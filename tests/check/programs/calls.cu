// Kernels that launch kernels, the Driver API and cuBLAS: planted bugs, and correct programs.
#include "cases.h"

#include <cublas_v2.h>
#include <cuda.h>

__global__ void increment(int *data) { data[global_id()]++; }

CASE(child_launched_before_the_barrier) {
    __global__ void child(const int *data, int *out) {
        out[threadIdx.x] = data[threadIdx.x]; // finds race
    }
    __global__ void parent(int *data, int *out) {
        data[threadIdx.x] = 1; // races here
        if (!threadIdx.x) child<<<1, 64>>>(data, out);
    }
    void run() { parent<<<1, 64>>>(Zeros<>(64), Zeros<>(64)); }
}

CASE(parent_reads_what_a_grandchild_writes) {
    __global__ void grandchild(int *data) {
        data[threadIdx.x] = 1; // finds race
    }
    __global__ void child(int *data) { grandchild<<<1, 32>>>(data); }
    __global__ void parent(int *data, int *out) {
        if (!threadIdx.x) child<<<1, 1>>>(data);
        __syncthreads();
        out[threadIdx.x] = data[threadIdx.x]; // races here
    }
    void run() { parent<<<1, 32>>>(Zeros<>(32), Zeros<>(32)); }
}

CASE(children_follow_a_barrier_and_a_tail_follows_all) {
    __global__ void parent(int *data) {
        data[global_id()] = 1;
        __syncthreads();
        if (threadIdx.x) return;
        increment<<<2, 32>>>(data + 64 * blockIdx.x);
        increment<<<1, 64>>>(data + 64 * blockIdx.x);
        if (!blockIdx.x) increment<<<4, 32, 0, cudaStreamTailLaunch>>>(data);
    }
    void run() {
        Fresh<> data(128);
        parent<<<2, 64>>>(data);
        EXPECT(data.at(100) == 4);
    }
}

CASE(last_block_launches_a_child) {
    __global__ void parent(int *data, int *done) {
        data[global_id()] = 1;
        __threadfence();
        __syncthreads();
        if (!threadIdx.x && atomicAdd(done, 1) == gridDim.x - 1) increment<<<gridDim.x, 64>>>(data);
    }
    void run() { parent<<<4, 64>>>(Fresh<>(256), Zeros<>(1)); }
}

CASE(driver_is_not_initialised) {
    void run() {
        CUdevice device;
        cuDeviceGet(&device, 0); // finds api-error
        EXPECT(!cuInit(0));
    }
}

CASE(driver_copy_too_long) {
    void run() {
        Fresh<> data(32);
        int host[64] = {};
        CUresult result = cuMemcpyHtoD((CUdeviceptr)data.data, host, sizeof host); // finds api-error
        EXPECT(result == CUDA_ERROR_INVALID_VALUE);
    }
}

CASE(driver_launch_too_large) {
    void run() {
        Zeros<> data(2048);
        CUfunction function;
        void *arguments[] = {&data.data};
        cudaGetFuncBySymbol(&function, (void *)increment);
        EXPECT(!cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr));
        cuLaunchKernel(function, 1, 1, 1, 2048, 1, 1, 0, nullptr, arguments, nullptr); // finds api-error
        EXPECT(data.at(31) == 1);
    }
}

CASE(driver_is_asked_questions) {
    void run() {
        Zeros<> data(1);
        void *entry;
        CUmemorytype type;
        EXPECT(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&type));
        cuGetProcAddress("cuNothing", &entry, 99000, 0, nullptr);
    }
}

struct Blas {
    cublasHandle_t handle;
    const float one = 1, zero = 0;
    Blas() { cublasCreate(&handle); }
    ~Blas() { cublasDestroy(handle); }
    // Of 8 by 8 matrices.
    cublasStatus_t square(const float *in, float *out, int ld) {
        return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, in, 8, in, 8, &zero, out, ld);
    }
};

CASE(blas_leading_dimension_too_small) {
    void run() {
        Blas blas;
        Zeros<float> x(64);
        cublasSger(blas.handle, 8, 8, &blas.one, x, 1, x, 1, Zeros<float>(64), 4); // finds api-error
    }
}

CASE(blas_vector_too_short) {
    void run() {
        Blas blas;
        Zeros<float> x(64);
        cublasSscal(blas.handle, 65, &blas.one, x, 1); // finds out-of-bounds
    }
}

CASE(blas_in_another_stream) {
    __global__ void kernel(float *x) {
        x[threadIdx.x] = 1; // races here
    }
    void run() {
        Blas blas;
        Zeros<float> x(64);
        Stream first, second;
        cublasSetStream(blas.handle, second);
        kernel<<<1, 64, 0, first>>>(x);
        cublasSscal(blas.handle, 64, &blas.zero, x, 1); // finds race
    }
}

CASE(blas_on_interleaved_columns) {
    __global__ void kernel(float *data) { data[threadIdx.x] += 1; }
    void run() {
        Blas blas;
        Counting<float> in(64);
        Fresh<float> out(128);
        Stream streams[2];
        for (int half = 0; half < 2; half++) {
            cublasSetStream(blas.handle, streams[half]);
            EXPECT(!blas.square(in, out + 8 * half, 16));
        }
        kernel<<<1, 128>>>(out);
        EXPECT(out.at(0) == 1121);
    }
}
