// Correct programs that look like bugs. None may have a finding.
#include "cases.h"

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cuda/atomic>
#include <cuda/barrier>

namespace cg = cooperative_groups;

__global__ void fill(int *data, int value) { data[global_id()] = value; }
__global__ void increment(int *data) { data[global_id()]++; }

CASE(end_pointer) {
    __global__ void kernel(int *end) { end[-1 - (int)threadIdx.x] = 1; }
    void run() {
        Fresh<> first(128), second(128);
        kernel<<<1, 128>>>(first + 128);
    }
}

CASE(pointer_biased_below_its_object) {
    __global__ void kernel(int *from_one) { from_one[threadIdx.x + 1] = 1; }
    void run() {
        Fresh<> first(128), second(128);
        kernel<<<1, 128>>>(second - 1);
    }
}

CASE(pointer_rebased) {
    __global__ void kernel(char *old_base, char *old_item, char *new_base) { new_base[old_item - old_base] = 1; }
    void run() {
        Fresh<char> before(64), after(64);
        kernel<<<1, 1>>>(before, before + 9, after);
    }
}

CASE(buffers_swapped_in_a_loop) {
    __global__ void kernel(int *from, int *to, int rounds) {
        for (int i = 0; i < rounds; i++) {
            to[threadIdx.x] = from[63 - threadIdx.x] + 1;
            __syncthreads();
            int *spare = from;
            from = to;
            to = spare;
        }
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64), Fresh<>(64), 5); }
}

CASE(dynamic_shared_carved_up) {
    __global__ void kernel(double *out) {
        extern __shared__ double doubles[];
        __shared__ int bias;
        char *bytes = (char *)(doubles + blockDim.x);
        doubles[threadIdx.x] = bytes[threadIdx.x] = 1;
        if (!threadIdx.x) bias = 2;
        __syncthreads();
        out[threadIdx.x] = doubles[63 - threadIdx.x] + bytes[63 - threadIdx.x] + bias;
    }
    void run() { kernel<<<1, 64, 64 * 9>>>(Fresh<double>(64)); }
}

CASE(recursion_with_local_arrays) {
    __device__ int walk(const int *above, int depth) {
        int mine[4];
        for (int i = 0; i < 4; i++) mine[i] = above[(i + depth) % 4] + 1;
        return depth ? walk(mine, depth - 1) * 2 + mine[depth % 4] : mine[0];
    }
    __global__ void kernel(const int *in, int *out) { out[threadIdx.x] = walk(in, threadIdx.x % 4); }
    void run() { kernel<<<1, 32>>>(Zeros<>(4), Fresh<>(32)); }
}

CASE(heap_used_again) {
    __global__ void kernel(int *out) {
        for (int round = 0; round < 3; round++) {
            volatile int *block = (int *)malloc(16);
            block[3] = round;
            out[global_id()] = block[3] + 1;
            free((void *)block);
        }
    }
    void run() { kernel<<<2, 32>>>(Fresh<>(64)); }
}

CASE(padding_is_copied) {
    struct alignas(8) Item {
        char tag;
        int value;
    };
    __global__ void set(Item * items) {
        items[threadIdx.x].tag = 1;
        items[threadIdx.x].value = 2;
    }
    __global__ void copy(const Item *in, Item *out, int *sums) {
        Item item = out[threadIdx.x] = in[threadIdx.x];
        sums[threadIdx.x] = item.tag + item.value;
    }
    void run() {
        Fresh<Item> first(32), second(32);
        Fresh<> sums(32);
        set<<<1, 32>>>(first);
        copy<<<1, 32>>>(first, second, sums);
        copy<<<1, 32>>>(second, first, sums);
        EXPECT(sums.at(3) == 3);
    }
}

CASE(fresh_memory_is_only_copied) {
    __global__ void kernel(const int *in, int *out) {
        __shared__ int tile[32];
        tile[threadIdx.x] = in[threadIdx.x];
        __syncthreads();
        out[threadIdx.x] = tile[31 - threadIdx.x];
    }
    void run() {
        Fresh<> in(32), out(32);
        kernel<<<1, 32>>>(in, out);
        out.at(0);
    }
}

CASE(garbage_is_computed_and_dropped) {
    __global__ void kernel(int *out, int n) {
        __shared__ int sums[64];
        if (threadIdx.x < n) sums[threadIdx.x] = 1;
        for (int step = 1; step < 64; step *= 2) {
            __syncthreads();
            int left = threadIdx.x >= step ? sums[threadIdx.x - step] : 0;
            __syncthreads();
            sums[threadIdx.x] += left;
        }
        if (threadIdx.x < n) out[threadIdx.x] = sums[threadIdx.x];
    }
    void run() {
        Fresh<> out(50);
        kernel<<<1, 64>>>(out, 50);
        EXPECT(out.at(49) == 50);
    }
}

CASE(garbage_behind_a_false_condition) {
    __global__ void kernel(const int *in, int *out, int n) {
        int value = in[threadIdx.x];
        if ((threadIdx.x < n) & (value >= 0)) out[threadIdx.x] = 1;
    }
    void run() {
        Fresh<> in(32);
        cudaMemset(in, 0, 40);
        kernel<<<1, 32>>>(in, Fresh<>(32), 10);
    }
}

CASE(pitched_copy) {
    __global__ void kernel(char *rows, size_t pitch) { rows[threadIdx.y * pitch + threadIdx.x]++; }
    void run() {
        char *rows, host[4][10] = {};
        size_t pitch;
        cudaMallocPitch(&rows, &pitch, 10, 4);
        cudaMemcpy2D(rows, pitch, host, 10, 10, 4, cudaMemcpyHostToDevice);
        kernel<<<1, dim3(10, 4)>>>(rows, pitch);
        cudaFree(rows);
    }
}

CASE(neighbouring_bytes) {
    __global__ void kernel(char *bytes) { bytes[threadIdx.x * gridDim.x + blockIdx.x] = blockIdx.x; }
    void run() { kernel<<<4, 64>>>(Fresh<char>(256)); }
}

CASE(all_store_the_same_value) {
    __global__ void kernel(int *found, int *out) {
        __shared__ int scale;
        *found = 1;
        scale = out[256];
        __syncthreads();
        out[global_id()] = scale;
    }
    void run() { kernel<<<4, 64>>>(Zeros<>(1), Counting<>(257)); }
}

CASE(many_blocks_store_the_same_values) {
    __global__ void kernel(char *marks, int2 *pairs) {
        marks[global_id() / 700] = 1;
        pairs[(global_id() * 7) % 5000] = make_int2(3, 4);
    }
    void run() { kernel<<<2000, 128>>>(Zeros<char>(400), Zeros<int2>(5000)); }
}

CASE(load_hoisted_by_the_compiler) {
    __global__ void kernel(int *out) {
        __shared__ int value;
        if (!threadIdx.x) value = out[64];
        __syncwarp();
        out[threadIdx.x] = threadIdx.x < 32 ? value : 7;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(65)); }
}

CASE(early_return_before_barrier) {
    __global__ void kernel(int *out, int n) {
        __shared__ int tile[64];
        if (threadIdx.x >= n) return;
        tile[threadIdx.x] = 1;
        __syncthreads();
        out[threadIdx.x] = tile[n - 1 - threadIdx.x];
    }
    void run() { kernel<<<1, 64>>>(Fresh<>(40), 40); }
}

CASE(barrier_under_a_uniform_condition) {
    __global__ void kernel(const int *flags, int *out) {
        __shared__ int tile[64];
        tile[threadIdx.x] = threadIdx.x;
        int index = threadIdx.x;
        if (flags[blockIdx.x + threadIdx.x / 64]) {
            __syncthreads();
            index = 63 - index;
        }
        out[global_id()] = tile[index];
    }
    void run() { kernel<<<2, 64>>>(Counting<>(2), Fresh<>(128)); }
}

CASE(counting_barrier_ends_a_loop) {
    __global__ void kernel(int *out) {
        int left = threadIdx.x % 5;
        while (__syncthreads_or(left > 0)) left--;
        out[threadIdx.x] = __syncthreads_count(left < 0);
    }
    void run() { kernel<<<1, 96>>>(Fresh<>(96)); }
}

CASE(warp_reduction_with_syncwarp) {
    __global__ void kernel(int *out) {
        __shared__ int sums[32];
        int sum = sums[threadIdx.x] = 1;
        for (int step = 16; step; step /= 2) {
            __syncwarp();
            sum += sums[threadIdx.x ^ step];
            __syncwarp();
            sums[threadIdx.x] = sum;
        }
        out[threadIdx.x] = sum;
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32)); }
}

CASE(syncwarp_in_both_branches) {
    __global__ void kernel(int *out) {
        __shared__ int tile[32];
        if (threadIdx.x % 2) {
            tile[threadIdx.x] = atomicAdd(out + 32, 1);
            __syncwarp();
            out[threadIdx.x] = tile[threadIdx.x - 1];
        } else {
            tile[threadIdx.x] = 2;
            __syncwarp();
            atomicAdd(out + 33, tile[threadIdx.x + 1]);
        }
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(34)); }
}

CASE(order_through_a_third_lane) {
    __global__ void kernel(volatile int *out) {
        __shared__ int value;
        if (threadIdx.x == 0) value = out[1];
        if (threadIdx.x < 2) __syncwarp(3);
        if (threadIdx.x == 1 || threadIdx.x == 2) __syncwarp(6);
        if (threadIdx.x == 2) out[0] = value;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(2)); }
}

CASE(mask_from_a_ballot) {
    __global__ void kernel(int *out, int n) {
        unsigned mask = __ballot_sync(FULL, threadIdx.x < n);
        int sum = 1;
        if (threadIdx.x < n) {
            for (int step = 16; step; step /= 2) {
                int other = __shfl_down_sync(mask, sum, step);
                if (threadIdx.x + step < n) sum += other;
            }
        }
        out[threadIdx.x] = sum;
    }
    void run() {
        Fresh<> out(32);
        kernel<<<1, 32>>>(out, 20);
        EXPECT(out.at(0) == 20);
    }
}

CASE(mask_names_exited_lanes) {
    __global__ void kernel(int *out, int n) {
        if (threadIdx.x >= n) return;
        out[threadIdx.x] = __shfl_sync(FULL, (int)threadIdx.x, 0) + __popc(__ballot_sync(FULL, 1));
    }
    void run() { kernel<<<1, 64>>>(Fresh<>(40), 40); }
}

CASE(aggregated_atomics) {
    __global__ void kernel(int *count, int *out) {
        if (global_id() % 3) return;
        cg::coalesced_group group = cg::coalesced_threads();
        int first = 0;
        if (!group.thread_rank()) first = atomicAdd(count, group.size());
        out[group.shfl(first, 0) + group.thread_rank()] = global_id();
    }
    void run() { kernel<<<3, 64>>>(Zeros<>(1), Fresh<>(64)); }
}

CASE(tiles_of_groups) {
    __global__ void kernel(int *out) {
        __shared__ int tile[128];
        auto eight = cg::tiled_partition<8>(cg::this_thread_block());
        auto pair_of_warps = cg::tiled_partition<64>(cg::this_thread_block());
        tile[threadIdx.x] = 1;
        eight.sync();
        int sum = cg::reduce(eight, tile[threadIdx.x ^ 7], cg::plus<int>());
        pair_of_warps.sync();
        out[threadIdx.x] = cg::reduce(pair_of_warps, sum + tile[threadIdx.x ^ 32], cg::plus<int>());
    }
    void run() {
        Fresh<> out(128);
        kernel<<<1, 128>>>(out);
        EXPECT(out.at(0) == 64 * 9);
    }
}

CASE(last_block_finishes) {
    __device__ unsigned done;
    __global__ void kernel(int *parts, int *out) {
        __shared__ bool is_last;
        if (!threadIdx.x) {
            parts[blockIdx.x] = 1;
            __threadfence();
            is_last = atomicInc(&done, gridDim.x) == gridDim.x - 1;
        }
        __syncthreads();
        if (!is_last) return;
        for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x) atomicAdd(out, parts[i]);
        if (!threadIdx.x) done = 0;
    }
    void run() {
        Zeros<> out(1);
        kernel<<<500, 64>>>(Fresh<>(500), out);
        EXPECT(out.at(0) == 500);
    }
}

CASE(spin_lock) {
    __global__ void kernel(int *total, int *lock) {
        while (atomicCAS(lock, 0, 1)) {
        }
        __threadfence();
        *total += 1;
        __threadfence();
        atomicExch(lock, 0);
    }
    void run() {
        Zeros<> total(1);
        kernel<<<4, 40>>>(total, Zeros<>(1));
        EXPECT(total.at(0) == 160);
    }
}

CASE(release_and_acquire_in_a_chain) {
    __global__ void kernel(int *data, int *turns) {
        using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
        if (blockIdx.x && !threadIdx.x)
            while (!Flag(turns[blockIdx.x - 1]).load(cuda::memory_order_acquire)) {
            }
        __syncthreads();
        data[global_id()] = blockIdx.x ? data[63 - threadIdx.x] + 1 : 0;
        __syncthreads();
        if (!threadIdx.x) Flag(turns[blockIdx.x]).store(1, cuda::memory_order_release);
    }
    void run() { kernel<<<8, 64>>>(Fresh<>(512), Zeros<>(8)); }
}

CASE(flag_within_a_block) {
    __global__ void kernel(int *out) {
        __shared__ int value;
        __shared__ volatile int ready;
        if (!threadIdx.x) ready = 0;
        __syncthreads();
        if (threadIdx.x == 40) {
            value = out[1];
            __threadfence_block();
            ready = 1;
        } else if (!threadIdx.x) {
            while (!ready) {
            }
            __threadfence_block();
            out[0] = value;
        }
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(2)); }
}

CASE(compare_and_swap_loop) {
    __global__ void kernel(float *product) {
        int old = *(int *)product, assumed;
        do {
            assumed = old;
            old = atomicCAS((int *)product, assumed, __float_as_int(__int_as_float(assumed) * 0.5f + 1));
        } while (old != assumed);
    }
    void run() { kernel<<<4, 64>>>(Zeros<float>(1)); }
}

CASE(block_atomics_within_their_block) {
    __global__ void kernel(int *totals) { atomicAdd_block(&totals[blockIdx.x], 1); }
    void run() { kernel<<<4, 64>>>(Zeros<>(4)); }
}

CASE(grid_sync) {
    __global__ void kernel(int *data) {
        for (int round = 0; round < 3; round++) {
            int value = data[255 - global_id()];
            cg::this_grid().sync();
            data[global_id()] = value + 1;
            cg::this_grid().sync();
        }
    }
    void run() {
        Zeros<> data(256);
        void *arguments[] = {&data.data};
        cudaLaunchCooperativeKernel((void *)kernel, 4, 64, arguments);
        EXPECT(data.at(0) == 3);
    }
}

CASE(producer_and_consumer_warps) {
    __global__ void kernel(int *out) {
        __shared__ int tile[32];
        for (int round = 0; round < 3; round++) {
            if (threadIdx.x < 32) {
                if (round) asm volatile("bar.sync 2, 64;" ::: "memory");
                tile[threadIdx.x] = round;
                asm volatile("bar.arrive 1, 64;" ::: "memory");
            } else {
                asm volatile("bar.sync 1, 64;" ::: "memory");
                out[threadIdx.x] += tile[63 - threadIdx.x];
                if (round < 2) asm volatile("bar.arrive 2, 64;" ::: "memory");
            }
        }
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64)); }
}

CASE(asynchronous_copy_and_barrier) {
    __global__ void kernel(const int *in, int *out) {
        __shared__ alignas(16) int tile[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
        __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
        if (!threadIdx.x) init(&barrier, blockDim.x);
        __syncthreads();
        cuda::memcpy_async(cg::this_thread_block(), tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
        barrier.arrive_and_wait();
        out[threadIdx.x] = tile[63 - threadIdx.x] + 1;
    }
    void run() { kernel<<<1, 64>>>(Counting<>(64), Fresh<>(64)); }
}

CASE(shared_memory_of_a_cluster) {
    __global__ void __cluster_dims__(2) kernel(int *out) {
        __shared__ int tile[32];
        cg::cluster_group cluster = cg::this_cluster();
        tile[threadIdx.x] = blockIdx.x;
        cluster.sync();
        out[global_id()] = cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[threadIdx.x] + 1;
        cluster.sync();
    }
    void run() { kernel<<<4, 32>>>(Fresh<>(128)); }
}

CASE(streams_joined_by_an_event) {
    void run() {
        Fresh<> data(64);
        Stream first, second, third;
        Event filled, passed_on;
        fill<<<2, 32, 0, first>>>(data, 1);
        cudaEventRecord(filled, first);
        cudaStreamWaitEvent(second, filled);
        cudaEventRecord(passed_on, second);
        cudaStreamWaitEvent(third, passed_on);
        increment<<<2, 32, 0, third>>>(data);
        EXPECT(data.at(0) == 2);
    }
}

CASE(streams_ordered_by_the_default_one) {
    void run() {
        Fresh<> data(64), other(32);
        Stream first, second;
        fill<<<2, 32, 0, first>>>(data, 1);
        fill<<<1, 32>>>(other, 1);
        increment<<<2, 32, 0, second>>>(data);
    }
}

CASE(streams_on_alternate_elements) {
    __global__ void kernel(int *data, int parity) { data[2 * threadIdx.x + parity] += 1; }
    void run() {
        Zeros<> data(64);
        Stream first, second;
        kernel<<<1, 32, 0, first>>>(data, 0);
        kernel<<<1, 32, 0, second>>>(data, 1);
    }
}

CASE(streams_share_atomics) {
    __global__ void kernel(int *total) { atomicAdd(total, 1); }
    void run() {
        Zeros<> total(1);
        Stream first, second;
        kernel<<<1, 32, 0, first>>>(total);
        kernel<<<1, 32, 0, second>>>(total);
    }
}

CASE(a_query_counts_as_waiting) {
    void run() {
        Counting<> data(64);
        Pinned host(64);
        Stream stream;
        Event copied;
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost, stream);
        while (cudaStreamQuery(stream) == cudaErrorNotReady) {
        }
        EXPECT(host.data[5] == 5);
        cudaMemcpyAsync(host.data, data + 1, 128, cudaMemcpyDeviceToHost, stream);
        cudaEventRecord(copied, stream);
        while (cudaEventQuery(copied) == cudaErrorNotReady) {
        }
        EXPECT(host.data[5] == 6);
    }
}

CASE(host_works_beside_a_copy) {
    void run() {
        Counting<> data(32);
        Pinned host(64);
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost);
        for (int i = 32; i < 64; i++) ((volatile int *)host.data)[i] = i;
        cudaDeviceSynchronize();
        EXPECT(host.data[31] == 31 && host.data[32] == 32);
    }
}

CASE(host_reads_what_a_kernel_reads) {
    __global__ void kernel(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] + 1; }
    void run() {
        Managed in(32);
        Fresh<> out(32);
        for (int i = 0; i < 32; i++) in.data[i] = i;
        kernel<<<1, 32>>>(in.data, out);
        EXPECT(((volatile int *)in.data)[7] == 7);
    }
}

CASE(callback_reads_the_copy) {
    void run() {
        Counting<> data(32);
        Pinned host(32);
        Stream stream;
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost, stream);
        cudaLaunchHostFunc(
            stream, [](void *copy) { EXPECT(((int *)copy)[9] == 9); }, host.data);
        cudaStreamSynchronize(stream);
    }
}

CASE(kernel_waits_for_the_host) {
    __global__ void kernel(volatile int *flag, int *out) {
        while (!*flag) {
        }
        *out = 1;
    }
    void run() {
        Pinned flag(1);
        Fresh<> out(1);
        *flag.data = 0;
        kernel<<<1, 1>>>(flag.data, out);
        *(volatile int *)flag.data = 1;
        EXPECT(out.at(0) == 1);
    }
}

CASE(freed_in_stream_order) {
    void run() {
        Stream stream;
        for (int round = 0; round < 3; round++) {
            int *data;
            cudaMallocAsync(&data, 256, stream);
            fill<<<2, 32, 0, stream>>>(data, round);
            increment<<<2, 32, 0, stream>>>(data);
            cudaFreeAsync(data, stream);
        }
        cudaStreamSynchronize(stream);
    }
}

CASE(freed_by_a_static_destructor) {
    struct Holder {
        int *data = nullptr;
        ~Holder() {
            if (data) cudaFree(data);
        }
    } holder;
    void run() { cudaMalloc(&holder.data, 64); }
}

CASE(graph_of_two_streams) {
    void run() {
        Fresh<> data(64);
        Stream first, second;
        Event forked, joined;
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
        fill<<<2, 32, 0, first>>>(data, 1);
        cudaEventRecord(forked, first);
        cudaStreamWaitEvent(second, forked);
        increment<<<2, 32, 0, second>>>(data);
        cudaEventRecord(joined, second);
        cudaStreamWaitEvent(first, joined);
        cudaStreamEndCapture(first, &graph);
        cudaGraphInstantiate(&executable, graph);
        cudaGraphLaunch(executable, first);
        cudaGraphLaunch(executable, second);
        EXPECT(data.at(0) == 2);
        cudaGraphExecDestroy(executable);
        cudaGraphDestroy(graph);
    }
}
