// Correct idioms of real programs. None may have a finding.
#include "cases.h"

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/scan.h>
#include <cstring>
#include <cuda/atomic>
#include <cuda/pipeline>
#include <cuda/semaphore>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>
#include <thread>

namespace cg = cooperative_groups;

__global__ void fill(int *data, int value) { data[global_id()] = value; }
__global__ void increment(int *data) { data[global_id()]++; }

CASE(idle_threads_write_and_return) {
    __global__ void kernel(int *out, int n) {
        __shared__ int tile[64];
        int i = threadIdx.x;
        if (i >= n) {
            out[i] = -1;
            return;
        }
        tile[i] = i;
        __syncthreads();
        out[i] = tile[n - 1 - i];
    }
    void run() { kernel<<<1, 64>>>(Fresh<>(64), 40); }
}

CASE(threads_retire_during_a_reduction) {
    __global__ void kernel(int *out) {
        __shared__ int sums[128];
        sums[threadIdx.x] = 1;
        for (int step = blockDim.x / 2; step; step /= 2) {
            __syncthreads();
            if (threadIdx.x >= step) return;
            sums[threadIdx.x] += sums[threadIdx.x + step];
        }
        *out = sums[0];
    }
    void run() { kernel<<<1, 128>>>(Fresh<>(1)); }
}

CASE(volatile_warp_reduction) {
    __global__ void kernel(int *out) {
        __shared__ int sums[64];
        sums[threadIdx.x] = 1;
        __syncthreads();
        volatile int *v = sums;
        if (threadIdx.x < 32)
            for (int step = 32; step; step /= 2) v[threadIdx.x] += v[threadIdx.x + step];
        if (!threadIdx.x) *out = sums[0];
    }
    void run() { kernel<<<1, 64>>>(Fresh<>(1)); }
}

CASE(group_barriers_in_both_branches) {
    __global__ void kernel(int *out) {
        __shared__ int tile[64];
        if (threadIdx.x < 32) {
            tile[threadIdx.x] = atomicAdd(out + 64, 1);
            asm volatile("barrier.sync 0;" ::: "memory");
            out[threadIdx.x] = tile[threadIdx.x + 32];
        } else {
            tile[threadIdx.x] = 2;
            asm volatile("barrier.sync 0;" ::: "memory");
            atomicAdd(out + 65, tile[threadIdx.x - 32]);
        }
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(66)); }
}

CASE(halves_shuffle_apart) {
    __global__ void kernel(int *out) {
        int value = threadIdx.x;
        if (threadIdx.x < 16)
            for (int step = 8; step; step /= 2) value += __shfl_xor_sync(0xffff, value, step, 16);
        else
            value = __shfl_sync(0xffff0000, value, 0, 16);
        __syncwarp();
        out[threadIdx.x] = value + __reduce_add_sync(__match_any_sync(FULL, value), 1);
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32)); }
}

CASE(partial_warp_keeps_only_lane_zero) {
    __global__ void kernel(int *out) {
        int sum = 1;
        for (int step = 8; step; step /= 2) sum += __shfl_down_sync(0xffff, sum, step);
        if (!threadIdx.x) *out = sum;
    }
    void run() { kernel<<<1, 16>>>(Fresh<>(1)); }
}

CASE(scan_of_coalesced_threads) {
    __global__ void kernel(int *out) {
        if (threadIdx.x % 3) out[threadIdx.x] = cg::inclusive_scan(cg::coalesced_threads(), 1);
        __syncthreads();
        out[threadIdx.x + 50] = 1;
    }
    void run() { kernel<<<1, 50>>>(Fresh<>(100)); }
}

CASE(struct_is_partly_set_and_moved) {
    struct Item {
        char tag;
        short count;
        bool seen;
        double weight;
    };
    __global__ void kernel(Item * items, double *out) {
        __shared__ Item tile[32];
        tile[threadIdx.x].tag = 1;
        tile[threadIdx.x].weight = 2;
        __syncthreads();
        Item item = tile[31 - threadIdx.x];
        item.seen = true;
        items[threadIdx.x] = item;
        out[threadIdx.x] = item.weight * item.tag;
    }
    void run() { kernel<<<1, 32>>>(Fresh<Item>(32), Fresh<double>(32)); }
}

CASE(packed_bytes_are_moved) {
    __global__ void set(uchar4 * pixels) { pixels[threadIdx.x].x = pixels[threadIdx.x].z = 1; }
    __global__ void kernel(const uchar4 *in, uchar4 *out, char *bytes) {
        uchar4 p = in[threadIdx.x];
        out[threadIdx.x] = make_uchar4(p.z + 1, p.y, p.x, p.w);
        unsigned word;
        memcpy(&word, bytes + 1 + 4 * threadIdx.x, 4);
        ((unsigned *)out)[32 + threadIdx.x] = word;
        word = ((const unsigned *)in)[threadIdx.x];
        memcpy(bytes + 201 + 4 * threadIdx.x, &word, 4);
    }
    void run() {
        Fresh<uchar4> in(32);
        set<<<1, 32>>>(in);
        kernel<<<1, 32>>>(in, Fresh<uchar4>(64), Fresh<char>(400));
    }
}

CASE(half_of_a_pair_is_used) {
    __global__ void set(__half * values) { values[2 * threadIdx.x] = 1; }
    __global__ void kernel(const __half2 *in, float *out) {
        out[threadIdx.x] = __low2float(__hadd2(in[threadIdx.x], in[threadIdx.x]));
    }
    void run() {
        Fresh<__half> in(64);
        set<<<1, 32>>>(in);
        kernel<<<1, 32>>>((__half2 *)in.data, Fresh<float>(32));
    }
}

CASE(bit_fields_are_set_one_by_one) {
    struct Flags {
        unsigned low : 3, middle : 9, high : 20;
    };
    __global__ void first(Flags * flags, int value) { flags[threadIdx.x].low = value; }
    __global__ void second(Flags * flags, int value) { flags[threadIdx.x].high = value; }
    __global__ void kernel(const Flags *flags, int *out) {
        out[threadIdx.x] = flags[threadIdx.x].low + flags[threadIdx.x].high;
    }
    void run() {
        Fresh<Flags> flags(32);
        first<<<1, 32>>>(flags, 1);
        second<<<1, 32>>>(flags, 2);
        kernel<<<1, 32>>>(flags, Fresh<>(32));
    }
}

CASE(output_is_ignored_when_beta_is_zero) {
    __global__ void kernel(float *out, float beta) {
        float old = out[threadIdx.x];
        out[threadIdx.x] = beta == 0 ? 1 : 1 + beta * old;
    }
    void run() { kernel<<<1, 32>>>(Fresh<float>(32), 0); }
}

CASE(garbage_goes_through_library_math) {
    __global__ void kernel(const float *in, float *out, int n) {
        __shared__ float tile[32];
        if (threadIdx.x < n) tile[threadIdx.x] = in[threadIdx.x];
        __syncthreads();
        tile[threadIdx.x] = sqrtf(tile[threadIdx.x]) / 3 + __expf(tile[threadIdx.x]);
        __syncthreads();
        if (threadIdx.x < n) out[threadIdx.x] = tile[n - 1 - threadIdx.x];
    }
    void run() { kernel<<<1, 32>>>(Counting<float>(20), Fresh<float>(20), 20); }
}

CASE(pointers_aligned_and_tagged) {
    __global__ void kernel(char *bytes, int *other) {
        int4 *aligned = (int4 *)(((size_t)(bytes + 1) + 15) / 16 * 16);
        aligned[threadIdx.x] = make_int4(1, 2, 3, 4);
        size_t both = (size_t)bytes ^ (size_t)other;
        asm volatile("" : "+l"(both));
        ((int *)(both ^ (size_t)bytes))[threadIdx.x] = 1;
    }
    void run() { kernel<<<1, 32>>>(Fresh<char>(33 * 16), Fresh<>(32)); }
}

CASE(distance_between_allocations_is_an_argument) {
    __global__ void kernel(const char *in, int *out, int **table) {
        size_t offset = (char *)table[1] - (char *)table[0];
        out[threadIdx.x] = *(int *)((char *)table[0] + offset) + in[threadIdx.x];
    }
    void run() {
        Zeros<> first(8), second(8);
        Fresh<int *> table(2);
        int *host[] = {first, second};
        cudaMemcpy(table, host, sizeof host, cudaMemcpyHostToDevice);
        kernel<<<1, 32>>>(Zeros<char>(32), Fresh<>(32), table);
    }
}

CASE(search_frontier_of_equal_stores) {
    __global__ void kernel(bool *next, int *cost, bool *again) {
        int target = global_id() * 7 % 50;
        cost[target] = 3;
        next[target] = true;
        *again = true;
    }
    void run() { kernel<<<8, 64>>>(Fresh<bool>(50), Fresh<>(50), Fresh<bool>(1)); }
}

CASE(everyone_clears_then_reads) {
    __global__ void kernel(int *out) {
        __shared__ int limit;
        limit = out[128];
        __syncwarp();
        out[threadIdx.x] = *(volatile int *)&limit;
    }
    void run() { kernel<<<1, 128>>>(Zeros<>(129)); }
}

CASE(queue_of_work_for_resident_blocks) {
    __global__ void kernel(int *next, int *data, int count) {
        __shared__ int mine;
        for (;;) {
            if (!threadIdx.x) mine = atomicAdd(next, 1);
            __syncthreads();
            int item = mine;
            __syncthreads();
            if (item >= count) return;
            data[item * 64 + threadIdx.x] += 1;
        }
    }
    void run() { kernel<<<3, 64>>>(Zeros<>(1), Zeros<>(640), 10); }
}

CASE(table_slot_is_claimed_then_filled) {
    __global__ void kernel(int *keys, int *values) {
        int key = global_id() % 40 + 1;
        for (int slot = key % 16;; slot = (slot + 1) % 64) {
            int old = atomicCAS(&keys[slot], 0, key);
            if (!old) values[slot] = global_id();
            if (!old || old == key) return;
        }
    }
    void run() { kernel<<<4, 64>>>(Zeros<>(64), Fresh<>(64)); }
}

CASE(tree_is_built_from_its_leaves) {
    __global__ void kernel(int *sums, int *visits, int leaves) {
        int node = leaves + global_id();
        sums[node] = 1;
        for (node /= 2; node; node /= 2) {
            __threadfence();
            if (!atomicAdd(&visits[node], 1)) return;
            __threadfence();
            sums[node] = sums[2 * node] + sums[2 * node + 1];
        }
    }
    void run() {
        Fresh<> sums(2048);
        kernel<<<16, 64>>>(sums, Zeros<>(1024), 1024);
        EXPECT(sums.at(1) == 1024);
    }
}

CASE(semaphore_guards_a_block_of_work) {
    __device__ cuda::binary_semaphore<cuda::thread_scope_device> turn(1);
    __global__ void kernel(int *data) {
        if (!threadIdx.x) turn.acquire();
        __syncthreads();
        data[(threadIdx.x + blockIdx.x) % 64]++;
        __syncthreads();
        if (!threadIdx.x) turn.release();
    }
    void run() { kernel<<<6, 64>>>(Zeros<>(64)); }
}

CASE(overwritten_once_its_readers_have_signalled) {
    __global__ void kernel(int *data, volatile int *counts) {
        __shared__ int start;
        int value = data[global_id()], kept = __syncthreads_count(value % 2);
        if (!threadIdx.x) {
            while (blockIdx.x && !counts[blockIdx.x - 1]) {
            }
            start = blockIdx.x ? counts[blockIdx.x - 1] : 0;
            counts[blockIdx.x] = start + kept;
        }
        __syncthreads();
        if (value % 2) data[start + threadIdx.x / 2] = value;
    }
    void run() { kernel<<<8, 64>>>(Counting<>(512), Zeros<>(8)); }
}

CASE(neighbour_is_read_while_it_is_put_back) {
    __global__ void kernel(int *data, volatile int *counts) {
        __shared__ int start;
        int value = data[global_id()];
        int kept = __syncthreads_count(!global_id() || value != data[max(global_id(), 1) - 1]);
        if (!threadIdx.x) {
            while (blockIdx.x && !counts[blockIdx.x - 1]) {
            }
            start = blockIdx.x ? counts[blockIdx.x - 1] : 0;
            counts[blockIdx.x] = start + kept;
        }
        __syncthreads();
        data[start + threadIdx.x] = value;
    }
    void run() { kernel<<<8, 64>>>(Counting<>(512), Zeros<>(8)); }
}

CASE(spin_ends_by_the_clock) {
    __global__ void kernel(volatile int *flag, int *out) {
        bool late = false;
        for (unsigned long long start = 0, now; !*flag && !late;) {
            asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
            if (!start) start = now;
            if (now - start > 2500000000) late = true;
        }
        *out = late;
    }
    void run() { kernel<<<1, 1>>>(Zeros<>(1), Fresh<>(1)); }
}

CASE(two_stage_pipeline) {
    __global__ void kernel(const int *in, int *out, int rounds) {
        __shared__ int tiles[2][64];
        int sum = 0;
        __pipeline_memcpy_async(&tiles[0][threadIdx.x], &in[threadIdx.x], 4);
        __pipeline_commit();
        for (int i = 0; i < rounds; i++) {
            if (i + 1 < rounds) __pipeline_memcpy_async(&tiles[~i & 1][threadIdx.x], &in[i * 64 + threadIdx.x], 4);
            __pipeline_commit();
            __pipeline_wait_prior(1);
            __syncthreads();
            sum += tiles[i & 1][63 - threadIdx.x];
            __syncthreads();
        }
        out[threadIdx.x] = sum;
    }
    void run() { kernel<<<1, 64>>>(Counting<>(320), Fresh<>(64), 5); }
}

CASE(pipeline_object_and_group_copy) {
    __global__ void kernel(const int *in, int *out) {
        __shared__ alignas(16) int tiles[2][64];
#pragma nv_diag_suppress static_var_with_dynamic_init
        __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
        auto block = cg::this_thread_block();
        auto pipeline = cuda::make_pipeline(block, &state);
        int sum = 0;
        for (int i = 0, fetched = 0; i < 5; i++) {
            for (; fetched < min(i + 2, 5); fetched++) {
                pipeline.producer_acquire();
                cuda::memcpy_async(block, tiles[fetched % 2], in + 64 * fetched, sizeof tiles[0], pipeline);
                pipeline.producer_commit();
            }
            pipeline.consumer_wait();
            sum += tiles[i % 2][63 - threadIdx.x];
            pipeline.consumer_release();
        }
        block.sync();
        cg::memcpy_async(block, tiles[0], in, sizeof tiles[0]);
        cg::wait(block);
        out[threadIdx.x] = sum + tiles[0][63 - threadIdx.x];
    }
    void run() { kernel<<<1, 64>>>(Counting<>(320), Fresh<>(64)); }
}

CASE(tensor_cores_through_shared_memory) {
    using namespace nvcuda::wmma;
    __global__ void kernel(const __half *in, float *out) {
        __shared__ alignas(32) float tile[256];
        fragment<matrix_a, 16, 16, 16, __half, row_major> a;
        fragment<matrix_b, 16, 16, 16, __half, col_major> b;
        fragment<accumulator, 16, 16, 16, float> sums;
        fill_fragment(sums, 0);
        load_matrix_sync(a, in, 16);
        load_matrix_sync(b, in, 16);
        mma_sync(sums, a, b, sums);
        store_matrix_sync(tile, sums, 16, mem_row_major);
        __syncwarp();
        for (int i = threadIdx.x; i < 256; i += 32) out[i] = tile[i] + 1;
    }
    void run() { kernel<<<1, 32>>>(Zeros<__half>(256), Fresh<float>(256)); }
}

CASE(matrix_loads_gather_the_warp) {
    using namespace nvcuda::wmma;
    __global__ void kernel(float *out, int rounds) {
        __shared__ alignas(32) __half tile[256];
        __shared__ alignas(32) float start[256];
        fragment<matrix_a, 16, 16, 16, __half, row_major> a;
        fragment<matrix_b, 16, 16, 16, __half, row_major> b;
        fragment<accumulator, 16, 16, 16, float> sums;
        for (int round = 0; round < rounds; round++) {
            for (int i = threadIdx.x; i < 256; i += 32) start[i] = tile[i] = round;
            load_matrix_sync(a, tile, 16);
            load_matrix_sync(b, tile, 16);
            load_matrix_sync(sums, start, 16, mem_col_major);
            mma_sync(sums, a, b, sums);
        }
        store_matrix_sync(out, sums, 16, mem_row_major);
    }
    void run() { kernel<<<1, 32>>>(Fresh<float>(256), 3); }
}

CASE(texture_read_by_its_own_writer) {
    __global__ void kernel(cudaTextureObject_t texture, int *data) {
        data[global_id()] = tex1Dfetch<int>(texture, global_id()) + tex1Dfetch<int>(texture, 1000);
    }
    void run() {
        Counting<> data(64);
        kernel<<<2, 32>>>(Texture(data), data);
        cudaDeviceSynchronize();
    }
}

CASE(chunks_flow_through_streams) {
    void run() {
        Pinned in(400), out(400);
        Fresh<> data(400);
        Stream streams[2];
        for (int chunk = 0; chunk < 4; chunk++) {
            cudaStream_t stream = streams[chunk % 2];
            memset(in.data + 100 * chunk, 0, 400);
            cudaMemcpyAsync(data + 100 * chunk, in.data + 100 * chunk, 400, cudaMemcpyHostToDevice, stream);
            increment<<<1, 100, 0, stream>>>(data + 100 * chunk);
            cudaMemcpyAsync(out.data + 100 * chunk, data + 100 * chunk, 400, cudaMemcpyDeviceToHost, stream);
        }
        for (int half = 0; half < 2; half++) {
            cudaStreamSynchronize(streams[half]);
            int copy[100];
            memcpy(copy, out.data + 100 * half, sizeof copy);
            EXPECT(copy[0] == 1 && copy[99] == 1 && out.data[100 * half + 299] == 1);
        }
    }
}

CASE(calls_that_wait_by_themselves) {
    void run() {
        Counting<> data(32);
        Pinned host(32);
        Stream stream;
        int pageable[32];
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost, stream);
        data.at(0);
        EXPECT(host.data[5] == 5);
        cudaMemcpyAsync(pageable, data, 128, cudaMemcpyDeviceToHost, stream);
        cudaMemcpyAsync(data, pageable, 128, cudaMemcpyHostToDevice, stream);
        pageable[0] = 9;
        cudaMemcpyAsync(host.data, data, 128, cudaMemcpyDeviceToHost, stream);
        Fresh<>(1);
        EXPECT(host.data[0] == 0);
    }
}

CASE(upload_then_non_blocking_stream) {
    void run() {
        Fresh<> data(32);
        Stream stream(cudaStreamNonBlocking);
        int host[32] = {};
        cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice);
        increment<<<1, 32, 0, stream>>>(data);
    }
}

CASE(host_threads_hand_work_on) {
    void run() {
        Zeros<> data(32);
        for (int i = 0; i < 3; i++)
            std::thread([&] {
                increment<<<1, 32, 0, cudaStreamPerThread>>>(data);
                cudaStreamSynchronize(cudaStreamPerThread);
            }).join();
        EXPECT(data.at(0) == 3);
    }
}

CASE(kernels_meet_across_streams) {
    __global__ void wait(int *flag, const int *data, int *out) {
        while (!cuda::atomic_ref<int, cuda::thread_scope_device>(*flag).load(cuda::memory_order_acquire)) {
        }
        *out = *data + 1;
    }
    __global__ void post(int *flag, int *data) {
        *data = 1;
        cuda::atomic_ref<int, cuda::thread_scope_device>(*flag).store(1, cuda::memory_order_release);
    }
    void run() {
        Zeros<> flag(1), data(1), out(1);
        Stream first, second;
        cudaFuncAttributes loaded;
        cudaFuncGetAttributes(&loaded, post);
        wait<<<1, 1, 0, first>>>(flag, data, out);
        post<<<1, 1, 0, second>>>(flag, data);
        EXPECT(out.at(0) == 2);
    }
}

CASE(host_polls_a_flag_in_pinned_memory) {
    __global__ void kernel(int *data, volatile int *flag) {
        *data = 7;
        __threadfence_system();
        *flag = 1;
    }
    void run() {
        Pinned memory(2);
        memory.data[1] = 0;
        kernel<<<1, 1>>>(memory.data, memory.data + 1);
        while (!*(volatile int *)(memory.data + 1)) {
        }
        EXPECT(*(volatile int *)memory.data == 7);
    }
}

CASE(managed_bytes_match_any_pattern) {
    struct alignas(4) Item {
        unsigned char tag;
    };
    __global__ void kernel(const Item *items, Item *copies, int *out) {
        Item item = copies[threadIdx.x] = items[threadIdx.x];
        out[threadIdx.x] = item.tag + 1;
    }
    void run() {
        Managed memory(256);
        for (int i = 0; i < 256; i++) ((Item *)memory.data)[i].tag = i;
        kernel<<<1, 256>>>((Item *)memory.data, Fresh<Item>(256), Fresh<>(256));
    }
}

CASE(file_is_read_into_managed_memory) {
    void run() {
        Managed memory(4096);
        FILE *zeros = fopen("/dev/zero", "r");
        EXPECT(fread(memory.data, 4, 4096, zeros) == 4096);
        fclose(zeros);
        increment<<<16, 256>>>(memory.data);
    }
}

CASE(graph_forks_and_joins) {
    void run() {
        Fresh<> data(64);
        Stream first, second;
        Event forked, joined;
        Capture capture(first);
        fill<<<2, 32, 0, first>>>(data, 1);
        cudaEventRecord(forked, first);
        cudaStreamWaitEvent(second, forked);
        increment<<<1, 32, 0, first>>>(data);
        increment<<<1, 32, 0, second>>>(data + 32);
        cudaEventRecord(joined, second);
        cudaStreamWaitEvent(first, joined);
        increment<<<2, 32, 0, first>>>(data);
        capture.launch(3);
        EXPECT(data.at(40) == 3);
    }
}

CASE(a_hundred_streams) {
    void run() {
        Zeros<> data(3200);
        std::vector<Stream> streams(100);
        for (int round = 0; round < 2; round++)
            for (int i = 0; i < 100; i++) increment<<<1, 32, 0, streams[i]>>>(data + 32 * i);
        increment<<<100, 32>>>(data);
    }
}

CASE(not_ready_is_no_error) {
    __global__ void spin() {
        for (long long start = clock64(); clock64() - start < 20000000;) {
        }
    }
    void run() {
        Event start, stop;
        float time;
        cudaEventRecord(start);
        spin<<<1, 1>>>();
        cudaEventRecord(stop);
        cudaEventElapsedTime(&time, start, stop);
        cudaFree(nullptr);
        cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDeviceToHost);
    }
}
