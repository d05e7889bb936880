// Planted bugs: races, barriers, masks, deadlocks and the host's accesses.
#include "cases.h"

#include <cuda/atomic>

CASE(reverse_without_barrier) {
    __global__ void kernel(int *out) {
        __shared__ int tile[64];
        tile[threadIdx.x] = threadIdx.x;    // races here
        int value = tile[63 - threadIdx.x]; // finds race
        out[threadIdx.x] = value;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64)); }
}

CASE(race_in_the_lucky_order) {
    __global__ void kernel(int *out) {
        __shared__ int value;
        if (!threadIdx.x) value = out[64];               // races here
        if (threadIdx.x >= 32) out[threadIdx.x] = value; // finds race
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(65)); }
}

CASE(second_barrier_missing) {
    __global__ void kernel(int *out, int rounds) {
        __shared__ int tile[64];
        int sum = 0;
        for (int round = 0; round < rounds; round++) {
            tile[threadIdx.x] = round; // finds race
            __syncthreads();
            sum += tile[63 - threadIdx.x]; // races here
        }
        out[threadIdx.x] = sum;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64), 3); }
}

CASE(scan_in_place) {
    __global__ void kernel(int *out) {
        __shared__ int sums[128];
        sums[threadIdx.x] = 1;
        for (int step = 1; step < blockDim.x; step *= 2) {
            __syncthreads();
            if (threadIdx.x >= step) sums[threadIdx.x] += sums[threadIdx.x - step]; // finds race
        }
        out[threadIdx.x] = sums[threadIdx.x];
    }
    void run() { kernel<<<1, 128>>>(Zeros<>(128)); }
}

CASE(lanes_without_syncwarp) {
    __global__ void kernel(int *out) {
        __shared__ int tile[32];
        tile[threadIdx.x] = threadIdx.x;   // races here
        int value = tile[threadIdx.x ^ 1]; // finds race
        out[threadIdx.x] = value;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(syncwarp_across_warps) {
    __global__ void kernel(int *out) {
        __shared__ int tile[64];
        tile[threadIdx.x] = threadIdx.x; // races here
        __syncwarp();
        int value = tile[threadIdx.x ^ 32]; // finds race
        out[threadIdx.x] = value;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64)); }
}

CASE(syncwarp_of_the_wrong_half) {
    __global__ void kernel(int *out) {
        __shared__ int tile[32];
        tile[threadIdx.x] = threadIdx.x; // races here
        __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
        int value = tile[threadIdx.x ^ 16]; // finds race
        out[threadIdx.x] = value;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(one_word_many_values) {
    __global__ void kernel(int *out) {
        *out = threadIdx.x; // finds race
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(1)); }
}

CASE(shared_histogram_without_atomics) {
    __global__ void kernel(int *out) {
        __shared__ int bins[8];
        if (threadIdx.x < 8) bins[threadIdx.x] = 0;
        __syncthreads();
        bins[threadIdx.x % 8]++; // finds race
        __syncthreads();
        if (threadIdx.x < 8) out[threadIdx.x] = bins[threadIdx.x];
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(8)); }
}

CASE(cleared_without_barrier) {
    __global__ void kernel(int *out) {
        __shared__ int total;
        if (!threadIdx.x) total = 0;    // races here
        atomicAdd(&total, threadIdx.x); // finds race
        __syncthreads();
        out[threadIdx.x] = total;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64)); }
}

CASE(read_before_atomics_end) {
    __global__ void kernel(int *total, int *out) {
        if (!threadIdx.x) atomicAdd(total, 1); // races here
        __syncthreads();
        if (threadIdx.x == 1) out[blockIdx.x] = *total; // finds race
    }
    void run() { kernel<<<4, 32>>>(Zeros<>(1), Zeros<>(4)); }
}

CASE(sum_across_blocks) {
    __global__ void kernel(int *total) {
        if (!threadIdx.x) *total += blockIdx.x + 1; // finds race
    }
    void run() { kernel<<<2, 32>>>(Zeros<>(1)); }
}

CASE(barrier_is_not_for_the_grid) {
    __global__ void kernel(int *data, int *out) {
        data[global_id()] = 1; // races here
        __syncthreads();
        int value = data[(global_id() + 32) % 64]; // finds race
        out[global_id()] = value;
    }
    void run() { kernel<<<2, 32>>>(Zeros<>(64), Zeros<>(64)); }
}

CASE(stencil_in_place) {
    __global__ void kernel(float *data, int n) {
        int i = global_id() + 1;
        if (i < n - 1) data[i] = (data[i - 1] + data[i + 1]) / 3; // finds race
    }
    void run() { kernel<<<256, 256>>>(Counting<float>(65536), 65536); }
}

CASE(aliased_arguments) {
    __global__ void kernel(const int *__restrict__ in, int *__restrict__ out) {
        int value = in[63 - global_id()]; // races here
        out[global_id()] = value;         // finds race
    }
    void run() {
        Counting<> data(64);
        kernel<<<2, 32>>>(data, data);
    }
}

CASE(byte_within_a_word) {
    __global__ void kernel(int *word) {
        if (!blockIdx.x) *word = 0x01010101;   // races here
        if (blockIdx.x) ((char *)word)[2] = 7; // finds race
    }
    void run() { kernel<<<2, 1>>>(Zeros<>(1)); }
}

CASE(two_far_blocks) {
    __global__ void kernel(int *out) {
        out[global_id() == 99999 ? 0 : global_id()] = global_id() + 1; // finds race
    }
    void run() { kernel<<<1000, 100>>>(Zeros<>(100000)); }
}

CASE(block_atomics_across_blocks) {
    __global__ void kernel(int *total) {
        atomicAdd_block(total, 1); // finds race
    }
    void run() { kernel<<<2, 32>>>(Zeros<>(1)); }
}

CASE(flag_without_fence) {
    __global__ void kernel(int *data, int *flag) {
        if (!blockIdx.x) {
            data[0] = 42; // races here
            atomicExch(flag, 1);
        } else {
            while (!atomicAdd(flag, 0)) {
            }
            __threadfence();
            data[1] = data[0]; // finds race
        }
    }
    void run() { kernel<<<2, 1>>>(Zeros<>(2), Zeros<>(1)); }
}

CASE(fence_too_narrow) {
    __global__ void kernel(int *data, int *flag) {
        if (!blockIdx.x) {
            data[0] = 42; // races here
            __threadfence_block();
            atomicExch(flag, 1);
        } else {
            while (!atomicAdd(flag, 0)) {
            }
            __threadfence();
            data[1] = data[0]; // finds race
        }
    }
    void run() { kernel<<<2, 1>>>(Zeros<>(2), Zeros<>(1)); }
}

CASE(fence_before_the_data) {
    __global__ void kernel(int *data, int *flag) {
        if (!blockIdx.x) {
            __threadfence();
            data[0] = 42; // races here
            atomicExch(flag, 1);
        } else {
            while (!atomicAdd(flag, 0)) {
            }
            __threadfence();
            data[1] = data[0]; // finds race
        }
    }
    void run() { kernel<<<2, 1>>>(Zeros<>(2), Zeros<>(1)); }
}

CASE(relaxed_instead_of_acquire) {
    __global__ void kernel(int *data, int *word) {
        cuda::atomic_ref<int, cuda::thread_scope_device> flag(*word);
        if (!blockIdx.x) {
            data[0] = 42; // races here
            flag.store(1, cuda::memory_order_release);
        } else {
            while (!flag.load(cuda::memory_order_relaxed)) {
            }
            data[1] = data[0]; // finds race
        }
    }
    void run() { kernel<<<2, 1>>>(Zeros<>(2), Zeros<>(1)); }
}

CASE(two_different_locks) {
    __global__ void kernel(int *total, int *locks) {
        while (atomicCAS(&locks[blockIdx.x], 0, 1)) {
        }
        __threadfence();
        *total += 1; // finds race
        __threadfence();
        atomicExch(&locks[blockIdx.x], 0);
    }
    void run() { kernel<<<2, 1>>>(Zeros<>(1), Zeros<>(2)); }
}

CASE(named_barrier_leaves_a_warp_out) {
    __global__ void kernel(int *out) {
        __shared__ int tile[96];
        tile[threadIdx.x] = 1; // races here
        if (threadIdx.x >= 64) return;
        asm volatile("bar.sync 1, 64;" ::: "memory");
        int value = tile[threadIdx.x + 32]; // finds race
        out[threadIdx.x] = value;
    }
    void run() { kernel<<<1, 96>>>(Zeros<>(64)); }
}

CASE(kernels_in_two_streams) {
    __global__ void produce(int *data) {
        data[threadIdx.x] = 1; // races here
    }
    __global__ void consume(const int *data, int *out) {
        int value = data[threadIdx.x]; // finds race
        out[threadIdx.x] = value;
    }
    void run() {
        Zeros<> data(32), out(32);
        Stream first, second;
        produce<<<1, 32, 0, first>>>(data);
        consume<<<1, 32, 0, second>>>(data, out);
    }
}

CASE(event_recorded_too_early) {
    __global__ void kernel(int *data, int value) {
        data[threadIdx.x] = value; // finds race
    }
    void run() {
        Zeros<> data(32);
        Stream first, second;
        Event event;
        cudaEventRecord(event, first);
        kernel<<<1, 32, 0, first>>>(data, 1);
        cudaStreamWaitEvent(second, event);
        kernel<<<1, 32, 0, second>>>(data, 2);
    }
}

CASE(copy_in_the_wrong_stream) {
    __global__ void kernel(int *data) {
        data[threadIdx.x] = 1; // races here
    }
    void run() {
        Zeros<> data(32);
        Pinned host(32);
        Stream first, second;
        kernel<<<1, 32, 0, first>>>(data);
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost, second); // finds race
        cudaDeviceSynchronize();
    }
}

CASE(non_blocking_stream_and_default) {
    __global__ void kernel(int *data) {
        data[threadIdx.x] = 1; // races here
    }
    void run() {
        Zeros<> data(32);
        Stream stream(cudaStreamNonBlocking);
        int host[32];
        kernel<<<1, 32, 0, stream>>>(data);
        cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost); // finds race
    }
}

CASE(managed_read_too_early) {
    __global__ void kernel(int *data) {
        data[threadIdx.x] = 1; // races here
    }
    void run() {
        Managed memory(32);
        kernel<<<1, 32>>>(memory.data);
        printf("%d\n", memory.data[5]); // finds race
    }
}

CASE(source_changed_under_copy) {
    void run() {
        Fresh<> data(32);
        Pinned host(32);
        cudaMemcpyAsync(data, host.data, 128, cudaMemcpyHostToDevice); // races here
        host.data[3] = 1;                                              // finds race
        cudaDeviceSynchronize();
    }
}

CASE(host_reads_device_memory) {
    void run() {
        Zeros<> data(32);
        printf("%d\n", data.data[1]); // finds host-access
    }
}

CASE(host_writes_device_memory) {
    void run() {
        Fresh<> data(32);
        data.data[0] = 1; // finds host-access
    }
}

CASE(copy_not_waited_for) {
    void run() {
        Zeros<> data(32);
        Pinned host(32);
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost);
        printf("%d\n", host.data[31]); // finds host-access
    }
}

CASE(waited_for_the_wrong_stream) {
    void run() {
        Zeros<> data(64);
        Pinned host(64);
        Stream first, second;
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost, first);
        cudaMemcpyAsync(host.data + 32, data + 32, 128, cudaMemcpyDeviceToHost, second);
        cudaStreamSynchronize(first);
        printf("%d\n", host.data[31]);
        printf("%d\n", host.data[32]); // finds host-access
    }
}

CASE(barrier_in_a_condition) {
    __global__ void kernel(int *out) {
        if (threadIdx.x < 16) __syncthreads(); // finds barrier-divergence
        out[threadIdx.x] = 1;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64)); }
}

CASE(barrier_for_one_warp) {
    __global__ void kernel(int *out) {
        if (threadIdx.x < 32) {
            out[threadIdx.x + 64] = 2;
            __syncthreads(); // finds barrier-divergence
        }
        out[threadIdx.x] = 1;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(96)); }
}

CASE(barriers_in_both_branches) {
    __global__ void kernel(int *out) {
        if (threadIdx.x % 2) {
            atomicAdd(out, 1);
            __syncthreads(); // races here
            out[threadIdx.x + 1] = 1;
        } else {
            __syncthreads(); // finds barrier-divergence
            atomicAdd(out + 100, 1);
        }
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(101)); }
}

CASE(barrier_in_ragged_loop) {
    __global__ void kernel(int *out, int n) {
        int sum = 0;
#pragma unroll 1
        for (int i = threadIdx.x; i < n; i += blockDim.x) {
            sum += i;
            __syncthreads(); // finds barrier-divergence
        }
        out[threadIdx.x] = sum;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64), 100); }
}

CASE(caller_outside_its_mask) {
    __global__ void kernel(int *out) {
        int votes = __ballot_sync(0xffff, threadIdx.x % 3); // finds invalid-mask
        out[threadIdx.x] = votes;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(full_mask_in_a_branch) {
    __global__ void kernel(int *out) {
        int value = threadIdx.x;
        if (threadIdx.x < 16) value = __shfl_xor_sync(FULL, value, 1); // finds invalid-mask
        out[threadIdx.x] = value;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(named_lanes_wait_at_a_barrier) {
    __global__ void kernel(int *out) {
        if (threadIdx.x % 2) out[threadIdx.x] = __any_sync(FULL, out[threadIdx.x]); // finds invalid-mask
        __syncthreads();
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(masks_disagree) {
    __global__ void kernel(int *out) {
        int votes = __ballot_sync(threadIdx.x < 16 ? FULL : 0xffff0000, 1); // finds invalid-mask
        out[threadIdx.x] = votes;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(shuffle_from_outside_the_mask) {
    __global__ void kernel(int *out) {
        if (threadIdx.x >= 16) return;
        int next = __shfl_down_sync(0xffff, (int)threadIdx.x, 1); // finds uninitialized
        out[threadIdx.x] = next + 1;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(shuffle_from_a_partial_warp) {
    __global__ void kernel(int *out) {
        int sum = 1;
        for (int step = 16; step; step /= 2) sum += __shfl_down_sync(FULL, sum, step); // finds uninitialized
        if (!threadIdx.x) *out = sum;
    }
    void run() { kernel<<<1, 20>>>(Zeros<>(1)); }
}

CASE(flag_never_set) {
    __global__ void kernel(volatile int *flag) {
        while (!*flag) { // finds deadlock
        }
    }
    void run() { kernel<<<2, 32>>>(Zeros<>(1)); }
}

CASE(flag_is_not_volatile) {
    __global__ void kernel(int *flag, int *out) {
        while (!*flag) { // finds deadlock
        }
        *out = 1;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(1), Zeros<>(1)); }
}

CASE(lock_never_released) {
    __global__ void kernel(int *lock) {
        while (atomicCAS(lock, 0, 1)) { // finds deadlock
        }
    }
    void run() { kernel<<<2, 1>>>(Zeros<>(1)); }
}

CASE(flag_set_after_the_barrier) {
    __global__ void kernel(volatile int *flag) {
        while (threadIdx.x >= 32 && !*flag) { // finds deadlock
        }
        __syncthreads();
        *flag = 1;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(1)); }
}

CASE(grid_barrier_for_too_many_blocks) {
    __global__ void kernel(int *arrived) {
        if (!threadIdx.x) {
            atomicAdd(arrived, 1);
            while (*(volatile int *)arrived < gridDim.x) { // finds deadlock
            }
        }
        __syncthreads();
    }
    void run() { kernel<<<1000, 1024>>>(Zeros<>(1)); }
}

CASE(barrier_counts_too_many) {
    __global__ void kernel() {
        if (threadIdx.x < 32) asm volatile("bar.sync 1, 64;"); // finds deadlock
        __syncthreads();
    }
    void run() { kernel<<<1, 64>>>(); }
}
