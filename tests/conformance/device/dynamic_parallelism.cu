// Kernels that launch kernels.
// nvcc: -rdc=true -lcudadevrt
#include "../harness/cases.h"

__global__ void fill(int *cells, int value) { cells[blockIdx.x * blockDim.x + threadIdx.x] += value; }
__global__ void append_digit(int *cell, int digit) { *cell = *cell * 10 + digit; }

__global__ void fan_out(int *cells) {
    int t = threadIdx.x;
    cells[t * 8] = 100;
    if (t != 2) fill<<<2, t + 1>>>(cells + t * 8, t + 1);
}

CASE(each_thread_launches) {
    int *cells = device_array<int>(32);
    fan_out<<<1, 4>>>(cells);
    fill<<<1, 1>>>(cells, 1000);
    show_device("cells", cells, 32);
}

__global__ void tree(int *levels, int depth) {
    atomicAdd(&levels[depth], 1);
    if (depth < 5) tree<<<1, 2>>>(levels, depth + 1);
}

CASE(recursive_launches) {
    int *levels = device_array<int>(6);
    tree<<<1, 1>>>(levels, 0);
    show_device("levels", levels, 6);
}

__global__ void nest(int *cell) {
    append_digit<<<1, 1>>>(cell, 2);
    append_digit<<<1, 1, 0, cudaStreamTailLaunch>>>(cell, 3);
}

__global__ void in_order(int *cells) {
    append_digit<<<1, 1, 0, cudaStreamTailLaunch>>>(cells, 5);
    append_digit<<<1, 1, 0, cudaStreamTailLaunch>>>(cells, 6);
    append_digit<<<1, 1>>>(cells, 1);
    nest<<<1, 1>>>(cells);
    append_digit<<<1, 1>>>(cells, 4);
    append_digit<<<1, 1, 0, cudaStreamFireAndForget>>>(cells + 1, 7);

    cudaStream_t first, second;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    append_digit<<<1, 1, 0, first>>>(cells + 2, 8);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event);
    append_digit<<<1, 1, 0, second>>>(cells + 2, 9);
    cudaMemcpyAsync(cells + 3, cells + 2, sizeof(int), cudaMemcpyDeviceToDevice, second);
    cudaEventDestroy(event);
    cudaStreamDestroy(first);
    cudaStreamDestroy(second);
}

CASE(streams_and_tail_launches) {
    int *cells = device_array<int>(5);
    in_order<<<1, 1>>>(cells);
    show_device("cells", cells, 5);
}

struct Mixed {
    char tag;
    double weight;
};

__global__ void child(char small, Mixed mixed, short last) {
    extern __shared__ int tile[];
    tile[999] = last;
    printf("child: %c %c %g %d\n", small, mixed.tag, mixed.weight, tile[999]);
}

__global__ void device_runtime(int *cells) {
    fill<<<1, 2000>>>(cells, 1);
    cells[0] = cudaPeekAtLastError();
    cudaError_t error = cudaGetLastError();
    printf("%s, then %s\n", cudaGetErrorName(error), cudaGetErrorName(cudaGetLastError()));
    cudaGetDevice(&cells[1]);
    cudaDeviceGetAttribute(&cells[2], cudaDevAttrWarpSize, 0);
    int *block;
    cells[3] = cudaMalloc(&block, 64);
    cudaFree(block);
    child<<<1, 1, 4000>>>('a', {'b', 2.5}, -3);
}

CASE(arguments_and_errors) {
    int *cells = device_array<int>(4);
    device_runtime<<<1, 1>>>(cells);
    SHOW(cudaDeviceSynchronize());
    show_device("cells", cells, 4);
}

ISOLATED_CASE(a_fault_in_a_child) {
    nest<<<1, 1>>>(nullptr);
    SHOW(cudaDeviceSynchronize());
}
