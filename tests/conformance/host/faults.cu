// Kernels and hosts that go wrong: which error each gives, that it sticks, and that the process lives to report it.
#include "../harness/cases.h"

#include <assert.h>

__global__ void store(int *to) { *to = 1; }
__global__ void load(const int *from, int *to) { *to = *from; }
__global__ void add_atomically(int *to) { atomicAdd(to, 1); }
__global__ void load_vector(const float4 *from, float4 *to) { *to = from[threadIdx.x]; }
__global__ void stride(int *to, size_t step) { to[threadIdx.x * step] = 1; }
__global__ void check_thread(int bad) { assert(threadIdx.x != bad); }

__global__ void trap_in(int thread) {
    if (threadIdx.x == thread) __trap();
}

__global__ void index_shared(int index, int *out) {
    __shared__ int tile[32];
    tile[threadIdx.x + index] = 1;
    __syncthreads();
    *out = tile[0];
}

__global__ void fault_while_others_wait(int *wild, volatile int *never) {
    if (blockIdx.x == 0 && threadIdx.x == 40) *wild = 1;
    __syncthreads();
    while (*never == 0) {
    }
}

static int *const WILD = (int *)0x123456789000;

static void show_outcome() {
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaDeviceSynchronize());
}

ISOLATED_CASE(an_illegal_address_sticks) {
    int *cell = device_array<int>(1), value, *more;
    cudaStream_t stream;
    cudaEvent_t event;
    MUST(cudaStreamCreate(&stream));
    MUST(cudaEventCreate(&event));
    store<<<1, 1>>>(nullptr);
    show_outcome();
    SHOW(cudaPeekAtLastError());
    SHOW(cudaMalloc(&more, 4));
    SHOW(cudaMemcpy(&value, cell, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemset(cell, 0, 4));
    SHOW_LAUNCH(store<<<1, 1>>>(cell));
    SHOW(cudaStreamQuery(stream));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaEventRecord(event));
    SHOW(cudaStreamCreate(&stream));
    SHOW(cudaFree(cell));
    SHOW(cudaGetDeviceCount(&value));
    SHOW(cudaGetDevice(&value));
    SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
    SHOW(cudaDeviceReset());
}

ISOLATED_CASE(a_copy_reports_the_fault_before_it) {
    int *cell = device_array<int>(1), value = 5;
    load<<<1, 1>>>(WILD, cell);
    SHOW(cudaMemcpy(&value, cell, 4, cudaMemcpyDeviceToHost));
}

ISOLATED_CASE(work_after_a_fault_does_not_run) {
    int *cell = pinned_array<int>(1);
    add_atomically<<<1, 1>>>(WILD);
    store<<<1, 1>>>(cell);
    SHOW(cudaDeviceSynchronize());
    SHOW_VALUE(*cell);
}

ISOLATED_CASE(pageable_host_memory_in_a_kernel) {
    int *cell = (int *)calloc(1, sizeof(int));
    store<<<1, 1>>>(cell);
    show_outcome();
    SHOW_VALUE(*cell);
}

ISOLATED_CASE(one_lane_far_out_of_bounds) {
    stride<<<1, 2>>>(device_array<int>(32), 1ull << 38);
    show_outcome();
}

ISOLATED_CASE(a_small_overrun_passes) {
    int *cells = device_array<int>(100);
    load<<<1, 1>>>(cells + 1100, cells);
    show_outcome();
}

ISOLATED_CASE(misaligned_word) {
    store<<<1, 1>>>((int *)(device_array<char>(16) + 2));
    show_outcome();
}

ISOLATED_CASE(misaligned_vector) {
    float *cells = device_array<float>(256);
    load_vector<<<1, 32>>>((float4 *)(cells + 1), (float4 *)cells);
    show_outcome();
}

ISOLATED_CASE(far_outside_shared_memory) {
    index_shared<<<1, 32>>>(1 << 20, device_array<int>(1));
    show_outcome();
}

ISOLATED_CASE(a_fault_ends_threads_that_wait) {
    fault_while_others_wait<<<8, 64>>>(WILD, device_array<int>(1));
    show_outcome();
}

ISOLATED_CASE(trap) {
    trap_in<<<1, 64>>>(64);
    SHOW(cudaDeviceSynchronize());
    trap_in<<<4, 64>>>(33);
    show_outcome();
}

ISOLATED_CASE(failed_assertion) {
    // The message goes to standard error. It starts with the source file's path, which depends on the build.
    FILE *messages = tmpfile();
    dup2(fileno(messages), STDERR_FILENO);
    check_thread<<<1, 8>>>(8);
    SHOW(cudaDeviceSynchronize());
    check_thread<<<1, 8>>>(5);
    show_outcome();
    rewind(messages);
    for (char line[1024]; fgets(line, sizeof line, messages);)
        if (strstr(line, "Assertion `")) printf("%s", strstr(line, ": ") + 2);
}

ISOLATED_CASE(host_reads_device_memory) { SHOW_VALUE(*(volatile int *)device_array<int>(1)); }
ISOLATED_CASE(host_writes_device_memory) { *(volatile int *)device_array<int>(1) = 1; }
ISOLATED_CASE(exit_without_waiting) { SHOW_LAUNCH(stride<<<4096, 256>>>(device_array<int>(256), 1)); }
ISOLATED_CASE(exit_without_seeing_a_fault) { store<<<1, 1>>>(WILD); }
