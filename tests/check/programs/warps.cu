// Planted bugs and correct programs: values that cross lanes or calls, stores of the same value, and waits.
#include "cases.h"

#include <chrono>
#include <cooperative_groups.h>
#include <thread>

namespace cg = cooperative_groups;

CASE(vote_on_one_unset_element) {
    __global__ void kernel(const int *in, int *out) {
        int value = in[threadIdx.x]; // finds uninitialized
        int any = __any_sync(FULL, value > 100);
        if (!threadIdx.x) *out = any;
    }
    void run() {
        Fresh<> in(32);
        cudaMemset(in, 0, 31 * 4);
        kernel<<<1, 32>>>(in, Zeros<>(1));
    }
}

CASE(ballot_counts_an_unset_element) {
    __global__ void kernel(const int *in, int *out) {
        int value = in[threadIdx.x]; // finds uninitialized
        int n = __popc(__ballot_sync(FULL, value > 100));
        if (!threadIdx.x) *out = n;
    }
    void run() {
        Fresh<> in(32);
        cudaMemset(in, 0, 31 * 4);
        kernel<<<1, 32>>>(in, Zeros<>(1));
    }
}

CASE(warp_reduction_of_unset_elements) {
    __global__ void kernel(int *out, int n) {
        __shared__ int s[32];
        if (threadIdx.x < n) s[threadIdx.x] = out[threadIdx.x];
        __syncwarp();
        int value = s[threadIdx.x]; // finds uninitialized
        int sum = __reduce_add_sync(FULL, value);
        if (!threadIdx.x) *out = sum;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32), 20); }
}

CASE(unset_votes_are_masked_off) {
    __global__ void kernel(const int *in, int *out, int n) {
        unsigned votes = __ballot_sync(FULL, in[threadIdx.x] > 100);
        if (threadIdx.x < n) out[threadIdx.x] = __popc(votes & ((1u << threadIdx.x) - 1));
    }
    void run() {
        Fresh<> in(32);
        cudaMemset(in, 0, 20 * 4);
        kernel<<<1, 32>>>(in, Zeros<>(32), 20);
    }
}

CASE(unset_lanes_vote_no) {
    __global__ void kernel(const int *in, int *o, int n) {
        int v = in[threadIdx.x];
        unsigned b = __ballot_sync(FULL, threadIdx.x < n && v > 3);
        if (!threadIdx.x) *o = b + __reduce_max_sync(1, v);
    }
    void run() {
        Fresh<> in(32);
        cudaMemset(in, 0, 80);
        kernel<<<1, 32>>>(in, Zeros<>(1), 20);
    }
}

CASE(tail_of_a_word_is_masked_off) {
    __global__ void kernel(const unsigned *in, unsigned *o, int n) {
        unsigned keep = n >= 4 ? ~0u : (1u << 8 * n) - 1;
        *o = *in & keep;
    }
    void run() {
        Fresh<unsigned> in(1);
        cudaMemset(in, 1, 3);
        kernel<<<1, 1>>>(in, Zeros<unsigned>(1), 3);
    }
}

CASE(bytes_are_shifted_out_of_a_word) {
    __global__ void kernel(const unsigned *in, int *o, int n) {
        int c = 0;
        for (int i = 0; i < n; i++) c += (in[i / 4] >> i % 4 * 8 & 255) == 1;
        *o = c;
    }
    void run() {
        Fresh<unsigned> in(2);
        cudaMemset(in, 1, 7);
        kernel<<<1, 1>>>(in, Zeros<>(1), 7);
    }
}

CASE(frame_holds_an_earlier_calls_values) {
    __device__ __noinline__ int f(int n, int k) {
        int a[16];
        for (int i = 0; i < n; i++) a[i] = i * k;
        return a[k]; // finds uninitialized
    }
    __global__ void kernel(int *out, int n, int k) {
        int x = 0;
        for (; n; n /= 2) x += f(n, k);
        out[threadIdx.x] = x;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32), 16, 9); }
}

CASE(memcpy_in_a_kernel_overruns) {
    __global__ void kernel(char *to, const char *from, int n) {
        memcpy(to + threadIdx.x * n, from, n + 1 - (threadIdx.x < 3)); // finds out-of-bounds
    }
    void run() { kernel<<<1, 4>>>(Zeros<char>(40), Zeros<char>(40), 10); }
}

CASE(slabs_are_biased_on_the_host) {
    __global__ void kernel(float *slab, int first) { slab[first + global_id()] = 1; }
    void run() {
        Zeros<float> a(1024), b(1024), c(1024), d(1024);
        float *p[] = {a, b, c, d};
        for (int i = 0; i < 4; i++) kernel<<<4, 256>>>(p[i] - i * 1024, i * 1024);
    }
}

CASE(each_reads_its_own_equal_store) {
    __global__ void kernel(const int *in, int *out) {
        __shared__ int w[16];
        w[threadIdx.x] = in[threadIdx.x];
        out[threadIdx.y * 16 + threadIdx.x] = w[threadIdx.x ^ out[256]];
        __syncthreads();
        out[threadIdx.y * 16 + threadIdx.x] += w[15 - threadIdx.x];
    }
    void run() { kernel<<<1, dim3(16, 16)>>>(Counting<>(16), Zeros<>(257)); }
}

CASE(equal_stores_are_read_with_no_barrier) {
    __global__ void kernel(const int *in, int *out) {
        __shared__ int w[16];
        w[threadIdx.x] = in[threadIdx.x];                          // races here
        out[threadIdx.y * 16 + threadIdx.x] = w[15 - threadIdx.x]; // finds race
    }
    void run() { kernel<<<1, dim3(16, 16)>>>(Counting<>(16), Zeros<>(257)); }
}

CASE(each_warp_loads_the_table) {
    __global__ void kernel(const int *in, int *out) {
        __shared__ int w[32];
        w[threadIdx.x % 32] = in[threadIdx.x % 32];
        __syncwarp();
        out[threadIdx.x] = w[31 - threadIdx.x % 32];
    }
    void run() { kernel<<<2, 128>>>(Counting<>(32), Zeros<>(257)); }
}

CASE(some_store_and_all_read) {
    __global__ void kernel(int *o, int k) {
        __shared__ int scale;
        if (threadIdx.x < 64) scale = k; // races here
        o[threadIdx.x] = scale;          // finds race
    }
    void run() { kernel<<<1, 128>>>(Zeros<>(128), 3); }
}

CASE(counting_is_not_acquiring) {
    __global__ void kernel(int *a, int *count) {
        if (blockIdx.x == 0) a[0] = 5; // races here
        __threadfence();
        atomicAdd(count, 1);
        if (blockIdx.x == 1) a[1] = a[0]; // finds race
    }
    void run() { kernel<<<2, 1>>>(Zeros<>(2), Zeros<>(1)); }
}

CASE(second_grid_sync_missing) {
    __global__ void kernel(int *a, int *b) {
        auto g = cg::this_grid();
        int i = global_id(), n = g.size();
        for (int r = 0; r < 2; r++) {
            a[i] = r + i; // races here
            g.sync();
            b[i] += a[n - 1 - i]; // finds race
        }
    }
    void run() {
        Zeros<> a(256), b(256);
        void *args[] = {&a.data, &b.data};
        cudaLaunchCooperativeKernel((void *)kernel, 4, 64, args);
    }
}

CASE(barrier_skipped_before_a_printf) {
    __global__ void kernel() {
        if (threadIdx.x < 16) __syncthreads(); // finds barrier-divergence
        printf("%s", "");
    }
    void run() {
        kernel<<<1, 64>>>();
        cudaDeviceSynchronize();
    }
}

CASE(error_message_then_return) {
    __global__ void kernel(int *o, int n) {
        __shared__ int s[64];
        if (threadIdx.x >= n) {
            printf("%s", "");
            return;
        }
        s[threadIdx.x] = 1;
        __syncthreads();
        o[threadIdx.x] = s[0];
        printf("%.0s", "x");
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64), 60); }
}

CASE(ballot_meets_a_shuffle) {
    __global__ void kernel(int *o) {
        int v;
        if (threadIdx.x < 16)
            v = __ballot_sync(FULL, o[threadIdx.x] > 3); // finds invalid-mask
        else
            v = __shfl_sync(FULL, o[threadIdx.x], 20);
        o[threadIdx.x + 32] = v;
    }
    void run() { kernel<<<1, 32>>>(Counting<>(64)); }
}

CASE(block_waits_for_a_later_one) {
    __global__ void kernel(volatile int *flag) {
        if (blockIdx.x == 39) {
            *flag = 1;
            return;
        }
        while (!__syncthreads_or(!threadIdx.x && *flag)) {
        }
    }
    void run() { kernel<<<40, 64>>>(Zeros<>(1)); }
}

CASE(whole_block_waits_for_nothing) {
    __global__ void kernel(volatile int *flag) {
        __shared__ int go;
        do {
            __syncthreads();
            if (!threadIdx.x) go = *flag; // finds deadlock
            __syncthreads();
        } while (!go);
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(2)); }
}

CASE(one_of_many_flags_is_never_set) {
    __global__ void kernel(volatile int *flags, int n) {
        flags[blockIdx.x] = 1;
        for (int sum = 0; sum != n;) {
            sum = 0;
            for (int i = 0; i < n; i++) sum += flags[i]; // finds deadlock
        }
    }
    void run() { kernel<<<4, 1>>>(Zeros<>(5), 5); }
}

// It runs for longer than the checker's patience, however fast the machine is.
CASE(long_search_heeds_a_flag) {
    __global__ void kernel(volatile int *stop, unsigned long long limit, unsigned *out) {
        unsigned hash = threadIdx.x;
        for (unsigned long long i = 0; i < limit && !*stop; i++) hash = hash * 1664525 + 1013904223;
        out[threadIdx.x] = hash;
    }
    __global__ void set(volatile int *stop) { *stop = 1; }
    void run() {
        Zeros<> stop(1);
        Zeros<unsigned> out(32);
        Stream searching, stopping;
        set<<<1, 1>>>(Zeros<>(1)); // loads it, which on a GPU waits for running kernels
        kernel<<<1, 32, 0, searching>>>(stop, 1ull << 40, out);
        std::thread timer([&] {
            std::this_thread::sleep_for(std::chrono::milliseconds(3500));
            set<<<1, 1, 0, stopping>>>(stop);
        });
        cudaStreamSynchronize(searching);
        timer.join();
    }
}

CASE(wait_that_counts_its_tries) {
    __global__ void kernel(volatile int *flag, int *spins) {
        while (!*flag) atomicAdd(spins, 1); // finds deadlock
    }
    void run() { kernel<<<1, 1>>>(Zeros<>(1), Zeros<>(1)); }
}

CASE(two_cores_write_at_once) {
    __global__ void kernel(volatile int *here, int *word) {
        if (blockIdx.x > 1 || threadIdx.x) return;
        here[blockIdx.x] = 1;
        while (!here[blockIdx.x ^ 1]) {
        }
        *word = blockIdx.x + 1; // finds race
    }
    void run() {
        Zeros<> here(200), word(100);
        for (int i = 0; i < 100; i++) kernel<<<20, 1024>>>(here + 2 * i, word + i);
    }
}

// nvcc does not flip the bit back, since scaling the index drops it.
CASE(index_has_its_sign_bit_flipped) {
    __global__ void kernel(const unsigned *keys, int *out) {
        __shared__ int places[32];
        places[keys[threadIdx.x] ^ 0x80000000] = threadIdx.x;
        __syncthreads();
        out[threadIdx.x] = places[threadIdx.x];
    }
    __global__ void flip(unsigned *keys) { keys[threadIdx.x] = 0x8000001f - threadIdx.x; }
    void run() {
        Fresh<unsigned> keys(32);
        Fresh<> out(32);
        flip<<<1, 32>>>(keys);
        kernel<<<1, 32>>>(keys, out);
        EXPECT(out.at(1) == 30);
    }
}
