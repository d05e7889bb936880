// Planted bugs: bounds, alignment, lifetimes, undefined values and API errors.
#include "cases.h"

CASE(write_past_end) {
    __global__ void kernel(int *out, int n) {
        if (global_id() <= n) out[global_id()] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<4, 32>>>(Zeros<>(100), 100); }
}

CASE(read_past_end) {
    __global__ void kernel(const int *in, int *out) {
        int next = in[global_id() + 1]; // finds out-of-bounds
        out[global_id()] = next;
    }
    void run() { kernel<<<2, 64>>>(Zeros<>(128), Zeros<>(128)); }
}

CASE(read_before_start) {
    __global__ void kernel(const int *in, int *out) {
        int previous = in[global_id() - 1]; // finds out-of-bounds
        out[global_id()] = previous;
    }
    void run() {
        Zeros<> out(128), in(128);
        kernel<<<2, 64>>>(in, out);
    }
}

CASE(overrun_into_neighbour) {
    __global__ void kernel(int *out, int distance) {
        out[distance + threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() {
        Zeros<> first(128), second(128);
        kernel<<<1, 32>>>(first, int(second.data - first.data));
    }
}

CASE(overrun_through_loaded_pointer) {
    __global__ void kernel(int **rows, int distance) {
        int *row = rows[0];
        row[distance] = 1; // finds out-of-bounds
    }
    void run() {
        Zeros<> first(128), second(128);
        Fresh<int *> rows(1);
        cudaMemcpy(rows, &first.data, sizeof first.data, cudaMemcpyHostToDevice);
        kernel<<<1, 1>>>(rows, int(second.data - first.data));
    }
}

CASE(overrun_of_chosen_pointer) {
    __global__ void kernel(int *even, int *odd, int distance) {
        int *mine = threadIdx.x % 2 ? odd : even;
        mine[threadIdx.x + (threadIdx.x == 4 ? distance : 0)] = 1; // finds out-of-bounds
    }
    void run() {
        Zeros<> even(128), odd(128);
        kernel<<<1, 32>>>(even, odd, int(odd.data - even.data));
    }
}

CASE(missing_sizeof) {
    __global__ void kernel(double *out) {
        out[global_id()] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, 256>>>((double *)Zeros<char>(256).data); }
}

CASE(wrong_row_width) {
    __global__ void kernel(float *out, int width, int height) {
        if (threadIdx.x < width && threadIdx.y < height)
            out[threadIdx.x * width + threadIdx.y] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, dim3(16, 16)>>>(Zeros<float>(12 * 5), 12, 5); }
}

CASE(vector_over_the_tail) {
    __global__ void kernel(const float4 *in, float *out) {
        float4 v = in[threadIdx.x]; // finds out-of-bounds
        out[threadIdx.x] = v.x + v.y + v.z + v.w;
    }
    void run() { kernel<<<1, 8>>>((float4 *)Zeros<float>(30).data, Zeros<float>(8)); }
}

CASE(atomic_past_end) {
    __global__ void kernel(const int *in, int *bins) {
        atomicAdd(&bins[in[threadIdx.x]], 1); // finds out-of-bounds
    }
    void run() { kernel<<<1, 65>>>(Counting<>(65), Zeros<>(64)); }
}

CASE(pointer_walks_off) {
    __global__ void kernel(char *out, int n) {
        for (char *at = out + threadIdx.x; at <= out + n; at += blockDim.x) *at = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, 32>>>(Zeros<char>(1001), 1001); }
}

CASE(host_pointer) {
    __global__ void kernel(int *out) {
        out[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() {
        std::vector<int> host(32);
        kernel<<<1, 32>>>(host.data());
        cudaDeviceSynchronize();
    }
}

CASE(null_pointer) {
    __global__ void kernel(int *out) {
        out[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, 32>>>(nullptr); }
}

CASE(in_inlined_function) {
    __device__ void put(int *out, int index) {
        out[index] = 1; // finds out-of-bounds
    }
    __global__ void kernel(int *out) { put(out, threadIdx.x * 2); }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(in_called_function) {
    __device__ __noinline__ void put(int *out, int index) {
        out[index] = 1; // finds out-of-bounds
    }
    __global__ void kernel(int *out) {
        __shared__ int tile[32];
        put(out, threadIdx.x);
        put(tile, threadIdx.x + 1);
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(shared_into_next_array) {
    __global__ void kernel(int *out) {
        __shared__ int first[32], second[32];
        second[threadIdx.x] = first[threadIdx.x] = 0;
        __syncthreads();
        first[threadIdx.x + 1] = 1; // finds out-of-bounds
        __syncthreads();
        out[threadIdx.x] = first[31 - threadIdx.x] + second[31 - threadIdx.x];
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32)); }
}

CASE(shared_halo_missing) {
    __global__ void kernel(int *out) {
        __shared__ int tile[64];
        tile[threadIdx.x] = 1;
        __syncthreads();
        int left = tile[(int)threadIdx.x - 1]; // finds out-of-bounds
        out[threadIdx.x] = left;
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(64)); }
}

CASE(dynamic_shared_too_small) {
    __global__ void kernel() {
        extern __shared__ int tile[];
        tile[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, 64, 64>>>(); }
}

CASE(dynamic_shared_forgotten) {
    __global__ void kernel() {
        extern __shared__ int tile[];
        tile[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, 32>>>(); }
}

CASE(local_array) {
    __global__ void kernel(int *out, int n) {
        int values[8] = {};
        for (int i = 0; i <= n; i++) values[i] = i; // finds out-of-bounds
        out[threadIdx.x] = values[threadIdx.x % 8];
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32), 8); }
}

CASE(local_into_callee_frame) {
    __device__ __noinline__ int pick(int *theirs, int index) {
        int mine[8];
        for (int i = 0; i < 8; i++) mine[(i + index) % 8] = i;
        theirs[index] = 1; // finds out-of-bounds
        return mine[index % 5];
    }
    __global__ void kernel(int *out, int index) {
        int values[8] = {};
        out[0] = pick(values, index) + values[index % 7];
    }
    void run() { kernel<<<1, 1>>>(Zeros<>(1), 9); }
}

CASE(constant_array) {
    __constant__ int weights[5] = {1, 2, 3, 4, 5}, others[5];
    __global__ void kernel(int *out) {
        int weight = weights[threadIdx.x]; // finds out-of-bounds
        out[threadIdx.x] = weight + others[0];
    }
    void run() { kernel<<<1, 6>>>(Zeros<>(6)); }
}

CASE(device_array) {
    __device__ int table[10];
    __global__ void kernel() {
        table[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, 11>>>(); }
}

CASE(managed_past_end) {
    __global__ void kernel(int *out) {
        out[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, 32>>>(Managed(30).data); }
}

CASE(heap_past_end) {
    __global__ void kernel(int *out, int n) {
        volatile int *block = (int *)malloc(n * sizeof(int));
        block[n] = 1; // finds out-of-bounds
        free((void *)block);
    }
    void run() { kernel<<<1, 1>>>(Zeros<>(1), 4); }
}

CASE(pending_at_exit) {
    __device__ int table[10];
    __global__ void kernel() {
        for (long long start = clock64(); clock64() - start < 50000000;) {
        }
        table[threadIdx.x + 10] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, 1>>>(); }
}

CASE(misaligned_word) {
    __global__ void kernel(char *bytes) {
        *(int *)(bytes + 2) = 1; // finds misaligned
    }
    void run() { kernel<<<1, 1>>>(Zeros<char>(16)); }
}

CASE(misaligned_vector) {
    __global__ void kernel(const float *in, float *out) {
        float4 v = ((const float4 *)in)[threadIdx.x]; // finds misaligned
        out[threadIdx.x] = v.x + v.y + v.z + v.w;
    }
    void run() { kernel<<<1, 32>>>(Zeros<float>(200).data + 1, Zeros<float>(32)); }
}

CASE(misaligned_shared) {
    __global__ void kernel(int count) {
        extern __shared__ float floats[];
        ((double *)(floats + count))[threadIdx.x] = 1; // finds misaligned
    }
    void run() { kernel<<<1, 4, 256>>>(3); }
}

CASE(misaligned_atomic) {
    __global__ void kernel(int *words) {
        atomicAdd((unsigned long long *)(words + 1), 1); // finds misaligned
    }
    void run() { kernel<<<1, 1>>>(Zeros<>(4)); }
}

CASE(write_after_free) {
    __global__ void kernel(int *out) {
        out[threadIdx.x] = 1; // finds use-after-free
    }
    void run() {
        int *stale = Zeros<>(32);
        kernel<<<1, 32>>>(stale);
    }
}

CASE(read_after_reuse) {
    __global__ void kernel(const int *in, int *out) {
        int value = in[threadIdx.x]; // finds use-after-free
        out[threadIdx.x] = value;
    }
    void run() {
        int *stale = Zeros<>(32);
        kernel<<<1, 32>>>(stale, Zeros<>(32));
    }
}

CASE(large_after_reuse) {
    __global__ void kernel(int *out) {
        out[threadIdx.x] = 1; // finds use-after-free
    }
    void run() {
        int *stale = Zeros<>(1 << 20);
        Zeros<> again(1 << 20);
        kernel<<<1, 32>>>(stale);
    }
}

CASE(after_free_in_stream) {
    __global__ void kernel(int *out) {
        out[threadIdx.x] = 1; // finds use-after-free
    }
    void run() {
        Stream stream;
        int *stale, *again;
        cudaMallocAsync(&stale, 128, stream);
        cudaFreeAsync(stale, stream);
        cudaMallocAsync(&again, 128, stream);
        kernel<<<1, 32, 0, stream>>>(stale);
        cudaFreeAsync(again, stream);
        cudaDeviceSynchronize();
    }
}

CASE(freed_by_another_stream) {
    __global__ void kernel(int *out) {
        out[threadIdx.x] = 1; // finds use-after-free
    }
    void run() {
        Stream user, owner;
        int *data;
        cudaMallocAsync(&data, 128, owner);
        cudaStreamSynchronize(owner);
        kernel<<<1, 32, 0, user>>>(data);
        cudaFreeAsync(data, owner);
        cudaDeviceSynchronize();
    }
}

CASE(heap_after_free) {
    __global__ void kernel() {
        volatile int *block = (int *)malloc(16);
        free((void *)block);
        block[1] = 1; // finds use-after-free
    }
    void run() { kernel<<<1, 1>>>(); }
}

CASE(leak_device) {
    void run() {
        int *data;
        cudaMalloc(&data, 400); // finds leak
        cudaMemset(data, 0, 400);
    }
}

CASE(leak_overwritten_pointer) {
    void run() {
        int *data;
        for (int i = 0; i < 3; i++) cudaMallocManaged(&data, 400); // finds leak
        cudaFree(data);
    }
}

CASE(leak_pinned) {
    void run() {
        int *data;
        cudaMallocHost(&data, 400); // finds leak
        cudaDeviceReset();
    }
}

CASE(leak_in_kernel) {
    __global__ void kernel(void **out) {
        void *block = malloc(16); // finds leak
        *out = block;
    }
    void run() { kernel<<<1, 1>>>(Zeros<void *>(1)); }
}

CASE(accumulates_into_fresh) {
    __global__ void kernel(int *sums) {
        sums[threadIdx.x] += 1; // finds uninitialized
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32)); }
}

CASE(counter_never_cleared) {
    __global__ void kernel(int *counter) {
        atomicAdd(counter, threadIdx.x); // finds uninitialized
    }
    void run() { kernel<<<2, 32>>>(Fresh<>(1)); }
}

CASE(copy_too_short) {
    __global__ void kernel(const float *in, float *out) {
        float value = in[threadIdx.x]; // finds uninitialized
        out[threadIdx.x] = 2 * value;
    }
    void run() {
        Fresh<float> in(64);
        float host[64] = {};
        cudaMemcpy(in, host, 64, cudaMemcpyHostToDevice);
        kernel<<<1, 64>>>(in, Fresh<float>(64));
    }
}

CASE(fresh_decides_branch) {
    __global__ void kernel(const int *flags) {
        int flag = flags[threadIdx.x]; // finds uninitialized
        if (flag == 12345) printf("set\n");
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32)); }
}

CASE(fresh_decides_address) {
    __global__ void kernel(const int *indices, const int *in, int *out) {
        int index = indices[threadIdx.x]; // finds uninitialized
        out[threadIdx.x] = in[index & 31];
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32), Zeros<>(32), Zeros<>(32)); }
}

CASE(fresh_through_copies) {
    __global__ void copy(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x]; }
    __global__ void kernel(int *data) {
        data[threadIdx.x] *= 3; // finds uninitialized
    }
    void run() {
        Fresh<> first(32), second(32), third(32);
        copy<<<1, 32>>>(first, second);
        cudaMemcpy(third, second, 128, cudaMemcpyDeviceToDevice);
        kernel<<<1, 32>>>(third);
    }
}

CASE(one_byte_unset) {
    __global__ void kernel(int *data) {
        data[0] += 1; // finds uninitialized
    }
    void run() {
        Fresh<> data(1);
        cudaMemset(data, 0, 3);
        kernel<<<1, 1>>>(data);
    }
}

CASE(shared_tail_unset) {
    __global__ void kernel(const int *in, int *out, int n) {
        __shared__ int sums[64];
        if (threadIdx.x < n) sums[threadIdx.x] = in[threadIdx.x];
        for (int step = blockDim.x / 2; step; step /= 2) {
            __syncthreads();
            if (threadIdx.x < step) sums[threadIdx.x] += sums[threadIdx.x + step]; // finds uninitialized
        }
        if (!threadIdx.x) *out = sums[0];
    }
    void run() { kernel<<<1, 64>>>(Zeros<>(50), Zeros<>(1), 50); }
}

CASE(shared_bins_never_cleared) {
    __global__ void kernel(int *out) {
        __shared__ int bins[8];
        atomicAdd(&bins[threadIdx.x % 8], 1); // finds uninitialized
        __syncthreads();
        if (threadIdx.x < 8) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
    }
    void run() { kernel<<<2, 64>>>(Zeros<>(8)); }
}

CASE(shared_set_by_first_block_only) {
    __global__ void kernel(int *out) {
        __shared__ int values[32];
        if (!blockIdx.x) values[threadIdx.x] = 1;
        __syncthreads();
        int value = values[31 - threadIdx.x]; // finds uninitialized
        out[global_id()] = value + 1;
    }
    void run() { kernel<<<2, 32>>>(Zeros<>(64)); }
}

CASE(local_element_unset) {
    __global__ void kernel(int *out, int n) {
        int values[16];
        for (int i = 0; i < n; i++) values[i] = i;
        int value = values[threadIdx.x]; // finds uninitialized
        out[threadIdx.x] = value * 3;
    }
    void run() { kernel<<<1, 16>>>(Zeros<>(16), 15); }
}

CASE(block_too_large) {
    __global__ void kernel() {}
    void run() {
        kernel<<<1, 2048>>>(); // finds api-error
        cudaDeviceSynchronize();
    }
}

CASE(copy_too_long) {
    void run() {
        int host[64] = {};
        Fresh<> data(32);
        cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice); // finds api-error
    }
}

CASE(freed_twice) {
    void run() {
        int *stale = Fresh<>(32);
        cudaFree(stale); // finds api-error
        cudaDeviceSynchronize();
    }
}

CASE(no_such_device) {
    void run() {
        cudaSetDevice(99); // finds api-error
        cudaDeviceSynchronize();
    }
}
