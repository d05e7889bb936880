// Does what its argument names, and never looks at an error code.
#include <cstdio>
#include <cstring>
#include <string>

__global__ void store(int *target) {
    *target = 42; // the wild store
}

__global__ void spin(volatile int *flag) {
    while (*flag == 0) {
    }
}

__global__ void fill(char *bytes, size_t count) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) bytes[i] = 1;
}

// The result depends on the order in which warps get their turn.
__global__ void mix(int *value) {
    if (threadIdx.x % 32 == 0) atomicAdd(value + 1, atomicAdd(value, 1) * (blockIdx.x * blockDim.x + threadIdx.x));
}

int main(int argc, char **argv) {
    std::string behaviour = argc > 1 ? argv[1] : "";
    int *value, result = 0;
    cudaMalloc(&value, 2 * sizeof *value);
    cudaMemset(value, 0, 2 * sizeof *value);
    if (behaviour == "launch") {
        for (int i = 0; i < 3; i++) store<<<1, 1>>>(value);
    } else if (behaviour == "mix") {
        mix<<<100, 128>>>(value++);
    } else if (behaviour == "wild") {
        store<<<1, 1>>>((int *)16);
    } else if (behaviour == "spin") {
        spin<<<1, 1>>>(value);
    } else if (behaviour == "hoard") {
        char *bytes;
        cudaMalloc(&bytes, 1 << 30);
        for (;;) fill<<<64, 256>>>(bytes, 1 << 30), cudaDeviceSynchronize();
    } else if (behaviour == "host-access") {
        result = *(volatile int *)value;
    } else if (behaviour == "unsupported") {
        cudaExternalMemory_t memory;
        cudaExternalMemoryHandleDesc description = {};
        cudaImportExternalMemory(&memory, &description);
    } else if (behaviour == "bad-shape") {
        store<<<1, 4096>>>(value);
    }
    cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost);
    printf("%d\n", result);
}
