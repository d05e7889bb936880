// Planted bugs in whole algorithms and pipelines: races, waits, and calls that fail.
#include "cases.h"

#include <cooperative_groups.h>
#include <cstring>
#include <cuda/barrier>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

// Races. A read that comes too early is a race, and no second finding for being undefined.

CASE(tile_used_before_its_barrier) {
    __global__ void kernel(const float *in, float *out) {
        __shared__ float tile[16][16];
        tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 16 + threadIdx.x]; // races here
        float sum = 0;
        for (int k = 0; k < 16; k++) sum += tile[k][threadIdx.x]; // finds race
        __syncthreads();
        out[threadIdx.y * 16 + threadIdx.x] = sum;
    }
    void run() { kernel<<<1, dim3(16, 16)>>>(Counting<float>(256), Fresh<float>(256)); }
}

CASE(writer_leaves_before_the_barrier) {
    __global__ void kernel(int *out) {
        __shared__ int value;
        if (threadIdx.x == 63) value = 1;
        __syncthreads();
        if (threadIdx.x == 63) {
            value = out[64]; // races here
            return;
        }
        out[threadIdx.x] = value; // finds race
        __syncthreads();
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(65)); }
}

CASE(dynamic_arrays_overlap) {
    extern __shared__ int keys[], values[];
    __global__ void kernel(int *out) {
        keys[threadIdx.x] = 1;
        __syncthreads();
        out[threadIdx.x] = keys[63 - threadIdx.x]; // races here
        values[threadIdx.x] = 2;                   // finds race
    }
    void run() { kernel<<<1, 64, 512>>>(Fresh<>(64)); }
}

CASE(maximum_without_an_atomic) {
    __global__ void kernel(const int *in, int *best) {
        if (in[global_id()] > *best) *best = in[global_id()]; // finds race
    }
    void run() { kernel<<<4, 64>>>(Counting<>(256), Zeros<>(1)); }
}

CASE(neighbouring_bit_fields) {
    struct Flags {
        unsigned low : 4, high : 4;
    };
    __global__ void kernel(Flags * flags) {
        blockIdx.x ? flags->high = 1 : flags->low = 2; // finds race
    }
    void run() { kernel<<<2, 1>>>(Zeros<Flags>(1)); }
}

CASE(last_block_with_no_fence) {
    __device__ unsigned done;
    __global__ void kernel(int *parts, int *out) {
        parts[blockIdx.x] = 1; // races here
        if (atomicInc(&done, gridDim.x) != gridDim.x - 1) return;
        for (int i = 0; i < gridDim.x; i++) *out += parts[i]; // finds race
    }
    void run() { kernel<<<8, 1>>>(Fresh<>(8), Zeros<>(1)); }
}

CASE(lock_released_before_the_write) {
    __global__ void kernel(int *total, int *lock) {
        while (atomicCAS(lock, 0, 1)) {
        }
        __threadfence();
        atomicExch(lock, 0);
        *total = blockIdx.x + 1; // finds race
    }
    void run() { kernel<<<2, 1>>>(Zeros<>(1), Zeros<>(1)); }
}

// The first access's record has been packed by the time of the second.
CASE(bytes_far_apart_in_a_large_image) {
    __global__ void kernel(unsigned char *image, int size) {
        int i = global_id();
        image[i == size - 1 ? 5 : i] = i; // finds race
    }
    void run() { kernel<<<1 << 15, 1024>>>(Fresh<unsigned char>(1 << 25), 1 << 25); }
}

CASE(copy_used_with_no_wait) {
    __global__ void kernel(const int *in, int *out) {
        __shared__ int tile[64];
        __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4); // races here
        __pipeline_commit();
        __syncthreads();
        out[threadIdx.x] = tile[threadIdx.x]; // finds race
    }
    void run() { kernel<<<1, 64>>>(Counting<>(64), Fresh<>(64)); }
}

CASE(copy_waited_for_after_the_barrier) {
    __global__ void kernel(const int *in, int *out) {
        __shared__ int tile[32];
        __pipeline_memcpy_async(&tile[threadIdx.x], &in[threadIdx.x], 4); // races here
        __pipeline_commit();
        __syncthreads();
        __pipeline_wait_prior(0);
        out[threadIdx.x] = tile[31 - threadIdx.x]; // finds race
    }
    void run() { kernel<<<1, 32>>>(Counting<>(32), Fresh<>(32)); }
}

CASE(wait_leaves_the_needed_group) {
    __global__ void kernel(const int *in, int *out) {
        __shared__ int tiles[2][32];
        for (int i = 0; i < 2; i++) {
            __pipeline_memcpy_async(&tiles[i][threadIdx.x], &in[threadIdx.x], 4); // races here
            __pipeline_commit();
        }
        __pipeline_wait_prior(1);
        out[threadIdx.x] = tiles[0][threadIdx.x];
        out[threadIdx.x + 32] = tiles[1][threadIdx.x]; // finds race
    }
    void run() { kernel<<<1, 32>>>(Counting<>(32), Fresh<>(64)); }
}

CASE(texture_of_what_is_written) {
    __global__ void kernel(cudaTextureObject_t texture, int *data) {
        int right = tex1Dfetch<int>(texture, global_id() + 1); // races here
        data[global_id()] = right;                             // finds race
    }
    void run() {
        Counting<> data(64);
        kernel<<<2, 32>>>(Texture(data), data);
        cudaDeviceSynchronize();
    }
}

CASE(stream_made_after_the_work) {
    __global__ void produce(int *data) {
        data[threadIdx.x] = 1; // races here
    }
    __global__ void consume(int *data, int *out) {
        out[threadIdx.x] = data[threadIdx.x]; // finds race
    }
    void run() {
        Zeros<> data(32), out(32);
        produce<<<1, 32>>>(data);
        consume<<<1, 32, 0, Stream(cudaStreamNonBlocking)>>>(data, out);
    }
}

CASE(pageable_upload_in_another_stream) {
    __global__ void kernel(const int *data, int *out) {
        out[threadIdx.x] = data[threadIdx.x] + 1; // finds race
    }
    void run() {
        Fresh<> data(32), out(32);
        Stream first, second;
        std::vector<int> host(32, 1);
        cudaMemcpyAsync(data, host.data(), 128, cudaMemcpyHostToDevice, first); // races here
        kernel<<<1, 32, 0, second>>>(data, out);
    }
}

CASE(memset_beside_a_non_blocking_stream) {
    __global__ void kernel(int *total) {
        atomicAdd(total, 1); // finds race
    }
    void run() {
        Fresh<> total(1);
        Stream stream(cudaStreamNonBlocking);
        cudaMemset(total, 0, 4); // races here
        kernel<<<1, 32, 0, stream>>>(total);
    }
}

CASE(constant_changed_under_a_kernel) {
    __constant__ int scale;
    __global__ void kernel(int *out) {
        out[threadIdx.x] = scale; // races here
    }
    void run() {
        Fresh<> out(32);
        Pinned host(1);
        Stream first, second;
        *host.data = 3;
        kernel<<<1, 32, 0, first>>>(out);
        cudaMemcpyToSymbolAsync(scale, host.data, 4, 0, cudaMemcpyHostToDevice, second); // finds race
        cudaDeviceSynchronize();
    }
}

CASE(both_streams_accumulate_zero) {
    __global__ void kernel(int *data, int amount) {
        data[threadIdx.x] += amount; // finds race
    }
    void run() {
        Zeros<> data(32);
        Stream first, second;
        kernel<<<1, 32, 0, first>>>(data, 1);
        kernel<<<1, 32, 0, second>>>(data, 0);
    }
}

CASE(graph_edge_missing) {
    __global__ void produce(int *data) {
        data[threadIdx.x] = 1; // races here
    }
    __global__ void consume(int *data, int *out) {
        out[threadIdx.x] = data[threadIdx.x]; // finds race
    }
    void run() {
        Zeros<> data(32), out(32);
        Stream first, second;
        Event forked, joined;
        Capture capture(first);
        cudaEventRecord(forked, first);
        cudaStreamWaitEvent(second, forked);
        produce<<<1, 32, 0, first>>>(data);
        consume<<<1, 32, 0, second>>>(data, out);
        cudaEventRecord(joined, second);
        cudaStreamWaitEvent(first, joined);
        capture.launch(1);
    }
}

CASE(event_of_an_earlier_round) {
    void run() {
        Zeros<> data(32);
        Pinned host(32);
        Stream stream;
        Event copied;
        cudaEventRecord(copied, stream);
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost, stream);
        cudaEventSynchronize(copied);
        printf("%d\n", host.data[0]); // finds host-access
        cudaDeviceSynchronize();
    }
}

CASE(wide_read_reaches_into_the_copy) {
    void run() {
        Zeros<> data(1);
        Pinned host(4);
        host.data[0] = 0;
        cudaMemcpyAsync(host.data + 1, data, 4, cudaMemcpyDeviceToHost);
        printf("%lld\n", *(volatile long long *)host.data); // finds host-access
        cudaDeviceSynchronize();
    }
}

CASE(memcpy_from_device_memory) {
    void run() {
        Zeros<> data(1000);
        std::vector<int> host(1000);
        memcpy(host.data(), data, host.size() * sizeof(int)); // finds host-access
    }
}

CASE(copy_to_registered_memory_not_waited_for) {
    void run() {
        Zeros<> data(1024);
        int *host = (int *)aligned_alloc(4096, 4096);
        cudaHostRegister(host, 4096, cudaHostRegisterDefault);
        cudaMemcpyAsync(host, data, 4096, cudaMemcpyDeviceToHost);
        printf("%d\n", host[3]); // finds host-access
        cudaDeviceSynchronize();
        cudaHostUnregister(host);
    }
}

CASE(later_upload_is_no_wait) {
    void run() {
        Zeros<> data(32), other(32);
        Pinned host(32);
        Stream stream;
        int pageable[32] = {};
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost, stream);
        cudaMemcpyAsync(other, pageable, 128, cudaMemcpyHostToDevice, stream);
        printf("%d\n", host.data[0]); // finds host-access
        cudaDeviceSynchronize();
    }
}

CASE(long_work_beside_the_copy_first) {
    void run() {
        Zeros<> data(32);
        Pinned host(1 << 18);
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost);
        for (int i = 32; i < 1 << 18; i++) host.data[i] = i;
        printf("%d\n", host.data[0]); // finds host-access
        cudaDeviceSynchronize();
    }
}

// Barriers, masks and waits. Of two barriers, the one that some threads skip is at fault.

CASE(barrier_inside_the_reduction_step) {
    __global__ void kernel(int *out) {
        __shared__ int sums[128];
        sums[threadIdx.x] = 1;
        __syncthreads();
        if (threadIdx.x < 64) {
            sums[threadIdx.x] += sums[threadIdx.x + 64];
            __syncthreads(); // finds barrier-divergence
        }
        out[threadIdx.x] = 1;
        __syncthreads();
        out[threadIdx.x + 128] = 2;
        __syncthreads();
        out[threadIdx.x] += 3;
    }
    void run() { kernel<<<1, 128>>>(Fresh<>(256)); }
}

CASE(some_break_out_of_a_barrier_loop) {
    __global__ void kernel(const int *limits, int *out) {
        int i = 0;
        for (; i < 40; i++) {
            if (i == limits[threadIdx.x]) break;
            __syncthreads(); // finds barrier-divergence
        }
        out[threadIdx.x] = i;
    }
    void run() { kernel<<<1, 64>>>(Counting<>(64), Fresh<>(64)); }
}

CASE(group_sync_in_a_condition) {
    __global__ void kernel(int *out) {
        if (threadIdx.x < 32) {
            out[threadIdx.x + 64] = 2;
            cg::this_thread_block().sync(); // finds barrier-divergence
        }
        out[threadIdx.x] = 1;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(96)); }
}

CASE(syncwarp_in_a_ragged_loop) {
    __global__ void kernel(int *out, int n) {
        int sum = 0;
#pragma unroll 1
        for (int i = threadIdx.x; i < n; i += 32) sum += __popc(__ballot_sync(FULL, i % 3)); // finds invalid-mask
        out[threadIdx.x] = sum;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32), 40); }
}

CASE(reduction_mask_too_narrow) {
    __global__ void kernel(int *out) {
        int sum = __shfl_xor_sync(0xffff, (int)threadIdx.x, 1); // finds invalid-mask
        out[threadIdx.x] = sum + 1;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(barrier_object_expects_too_many) {
    __global__ void kernel() {
#pragma nv_diag_suppress static_var_with_dynamic_init
        __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
        if (!threadIdx.x) init(&barrier, blockDim.x + 1);
        __syncthreads();
        barrier.arrive_and_wait(); // finds deadlock
    }
    void run() { kernel<<<1, 64>>>(); }
}

CASE(locks_taken_in_opposite_orders) {
    __global__ void kernel(int *locks, int *holding) {
        int mine = threadIdx.x / 32, tries = 0;
        if (threadIdx.x % 32 == 0) atomicExch(&locks[mine], 1);
        __syncthreads();
        if (threadIdx.x % 32) return;
        while (atomicCAS(&locks[!mine], 0, 1)) __nanosleep(++tries % 64); // finds deadlock
        holding[mine] = tries;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(2), Zeros<>(2)); }
}

CASE(host_polls_a_stuck_stream) {
    __global__ void kernel(volatile int *flag) {
        while (!*flag) { // finds deadlock
        }
    }
    void run() {
        Zeros<> flag(1);
        kernel<<<1, 1>>>(flag);
        while (cudaStreamQuery(0) == cudaErrorNotReady) {
        }
    }
}

// Calls.

CASE(too_much_dynamic_shared_memory) {
    __global__ void kernel() {}
    void run() {
        kernel<<<1, 32, 100000>>>(); // finds api-error
        EXPECT(cudaGetLastError() != cudaSuccess);
    }
}

CASE(same_call_fails_again_and_again) {
    void run() {
        int local;
        for (int i = 0; i < 3; i++) cudaFree(&local); // finds api-error
    }
}

CASE(symbol_copy_too_long) {
    __constant__ int weights[4];
    void run() {
        int host[8] = {};
        cudaMemcpyToSymbol(weights, host, sizeof host); // finds api-error
        cudaDeviceSynchronize();
    }
}
