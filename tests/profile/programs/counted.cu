// One warp of each kernel, so that what it must count can be worked out by hand. test_counters.py has the sums.
#include <cstdio>
#include <initializer_list>

__constant__ int table[64], how_far;

__global__ void generic(float *global, int choice) {
    __shared__ float shared[2048];
    float *either = choice ? shared : global;
    either[threadIdx.x * 32] = 1;
    __syncthreads();
    global[4096 + threadIdx.x] = either[threadIdx.x * 2];
}

__global__ void indexed_constant(int *out) { out[threadIdx.x] = table[threadIdx.x % 8] + table[5]; }

__global__ void local_array(int *out, int shift) {
    volatile int own[64];
    own[shift] = 1;
    out[threadIdx.x] = own[threadIdx.x + shift];
}

__global__ void contended(int *bins) { atomicAdd(&bins[threadIdx.x % 4], threadIdx.x); }

__global__ void staircase(float *data) {
    float x = data[threadIdx.x];
#pragma unroll 1
    for (unsigned i = 0; i <= threadIdx.x / 8; i++) x = x * x + 1;
    data[threadIdx.x] = x;
}

// These are launched many times alike, and then once more with what steers them changed.
__global__ void by_parameter(int *data, int stride) { data[64 + threadIdx.x * stride] = 1; }
__global__ void by_index(int *data, int) { data[64 + threadIdx.x * data[0]] = 1; }
__global__ void by_constant(int *data, int) { data[64 + threadIdx.x * how_far] = 1; }

__global__ void by_guard(int *data, int) {
    if (threadIdx.x < 4 * data[0]) data[64 + threadIdx.x * 8] = 1;
}

__global__ void by_choice(int *data, int) {
    int at = threadIdx.x;
    if (data[0] > 1) asm volatile("shl.b32 %0, %0, 3;" : "+r"(at));
    data[64 + at] = 1;
}

__global__ void add_one(int *data) { atomicAdd(data + threadIdx.x % 2, 1), data[2 + threadIdx.x]++; }

int main() {
    int *device, *managed, *pinned;
    cudaMalloc(&device, 1 << 16), cudaMallocManaged(&managed, 4096), cudaMallocHost(&pinned, 4096);
    generic<<<1, 32>>>((float *)device, 0);
    generic<<<1, 32>>>((float *)device, 1);
    indexed_constant<<<1, 32>>>(device);
    local_array<<<1, 32>>>(device, 0);
    contended<<<1, 32>>>(device);
    staircase<<<1, 32>>>((float *)device);
    for (auto kernel : {by_parameter, by_index, by_constant, by_guard, by_choice}) {
        for (int value : {1, 1, 1, 1, 1, 1, 1, 1, 8}) {
            cudaMemcpy(device, &value, sizeof value, cudaMemcpyHostToDevice);
            cudaMemcpyToSymbol(how_far, &value, sizeof value);
            kernel<<<1, 32>>>(device, kernel == by_parameter ? value : 0);
        }
    }
    for (int *memory : {device, managed, pinned}) {
        int first[3];
        cudaMemset(memory, 0, 4096);
        for (int i = 0; i < 20; i++) add_one<<<1, 32>>>(memory);
        cudaMemcpy(first, memory, sizeof first, cudaMemcpyDefault);
        printf("%d %d %d\n", first[0], first[1], first[2]);
    }
}
