// Planted bugs in whole algorithms: bounds, lifetimes and undefined values.
#include "cases.h"

#include <cstring>

// Bounds and lifetimes.

CASE(overrun_through_a_struct_argument) {
    struct Matrix {
        int rows, columns;
        float *values;
        __device__ float &at(int row, int column) { return values[row * columns + column]; }
    };
    __global__ void kernel(Matrix m) {
        m.at(threadIdx.y + 1, threadIdx.x) = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, dim3(8, 4)>>>(Matrix{4, 8, Zeros<float>(32)}); }
}

CASE(unsigned_index_wraps) {
    __global__ void kernel(const int *in, int *out) {
        int left = in[threadIdx.x - 1]; // finds out-of-bounds
        out[threadIdx.x] = left + 1;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32), Zeros<>(32)); }
}

CASE(shared_index_far_away) {
    __global__ void kernel(int *out, int index) {
        __shared__ int tile[32];
        tile[threadIdx.x] = 1;
        __syncthreads();
        int value = tile[threadIdx.x * index]; // finds out-of-bounds
        out[threadIdx.x] = value + 1;
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32), 1000000); }
}

CASE(shared_chosen_at_run_time) {
    __global__ void kernel(int *out, int rounds) {
        __shared__ int ping[32], pong[32];
        int *from = ping, *to = pong;
        from[threadIdx.x] = to[threadIdx.x] = 1;
        for (int i = 0; i < rounds; i++) {
            __syncthreads();
            to[threadIdx.x] = from[threadIdx.x + 1] + 1; // finds out-of-bounds
            int *spare = from;
            from = to, to = spare;
        }
        out[threadIdx.x] = from[threadIdx.x];
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(32), 1); }
}

CASE(shared_or_global_pointer) {
    __global__ void kernel(int *spill, int n) {
        __shared__ int first[32], second[32];
        int *buffer = n <= 64 ? first : spill;
        second[threadIdx.x] = 0;
        __syncthreads();
        buffer[threadIdx.x + n - 32] = 1; // finds out-of-bounds
        __syncthreads();
        spill[threadIdx.x] = second[31 - threadIdx.x];
    }
    void run() { kernel<<<1, 32>>>(Zeros<>(64), 40); }
}

CASE(pointer_kept_in_shared_memory) {
    __global__ void kernel(int *out, int distance) {
        __shared__ int *row;
        if (!threadIdx.x) row = out;
        __syncthreads();
        row[distance + threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() {
        Zeros<> first(128), second(128);
        kernel<<<1, 32>>>(first, int(second.data - first.data));
    }
}

CASE(size_t_index_into_neighbour) {
    __global__ void kernel(int *out, const long long *offsets, size_t bias) {
        out[offsets[threadIdx.x] + bias] = 1; // finds out-of-bounds
    }
    void run() {
        Zeros<> first(128), second(128);
        kernel<<<1, 32>>>(first, Counting<long long>(32), second.data - first.data);
    }
}

CASE(chunk_starts_past_the_end) {
    __global__ void kernel(int *chunk) {
        chunk[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() {
        Zeros<> first(256), second(256), third(256);
        kernel<<<1, 32>>>(first + 384);
    }
}

CASE(pitch_taken_for_elements) {
    __global__ void kernel(float *rows, size_t pitch) {
        rows[threadIdx.y * pitch + threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() {
        float *rows;
        size_t pitch;
        cudaMallocPitch(&rows, &pitch, 40, 4);
        kernel<<<1, dim3(10, 4)>>>(rows, pitch);
        cudaFree(rows);
    }
}

CASE(host_pointer_inside_a_struct) {
    struct List {
        int *items;
    };
    __global__ void kernel(const List *list) {
        list->items[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() {
        int items[32];
        List list{items};
        Fresh<List> copy(1);
        cudaMemcpy(copy, &list, sizeof list, cudaMemcpyHostToDevice);
        kernel<<<1, 32>>>(copy);
    }
}

CASE(device_variable_passed_from_the_host) {
    __device__ int table[32];
    __global__ void kernel(int *out) {
        out[threadIdx.x] = 1; // finds out-of-bounds
    }
    void run() { kernel<<<1, 32>>>(table); }
}

CASE(stale_pointer_in_a_table) {
    __device__ int *kept;
    __global__ void kernel() {
        kept[threadIdx.x] = 1; // finds use-after-free
    }
    void run() {
        int *stale = Zeros<>(32);
        cudaMemcpyToSymbol(kept, &stale, sizeof stale);
        Zeros<> again(32);
        kernel<<<1, 32>>>();
    }
}

CASE(heap_address_used_again) {
    __global__ void kernel() {
        volatile int *stale = (int *)malloc(16);
        free((void *)stale);
        volatile int *again = (int *)malloc(16);
        again[1] = 2;
        stale[1] = 1; // finds use-after-free
        free((void *)again);
    }
    void run() { kernel<<<1, 1>>>(); }
}

CASE(host_reads_freed_managed_memory) {
    void run() {
        int *stale = Managed(32).data;
        printf("%d\n", stale[1]); // finds use-after-free
    }
}

CASE(kernel_uses_freed_pinned_memory) {
    __global__ void kernel(int *out) {
        out[threadIdx.x] = 1; // finds use-after-free
    }
    void run() {
        int *stale = Pinned(32).data;
        kernel<<<1, 32>>>(stale);
    }
}

CASE(leak_array) {
    void run() {
        cudaArray_t array;
        cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
        cudaMallocArray(&array, &format, 16, 16); // finds leak
    }
}

CASE(leak_in_stream_order) {
    void run() {
        int *data;
        cudaMallocAsync(&data, 400, 0); // finds leak
        cudaDeviceSynchronize();
    }
}

// Undefined values.

CASE(managed_total_never_cleared) {
    __global__ void kernel(int *total) {
        atomicAdd(total, 1); // finds uninitialized
    }
    void run() {
        Managed total(1);
        kernel<<<2, 32>>>(total.data);
        cudaDeviceSynchronize();
    }
}

CASE(managed_last_element_unset) {
    __global__ void kernel(int *data) {
        data[threadIdx.x] *= 2; // finds uninitialized
    }
    void run() {
        Managed memory(64);
        for (int i = 0; i < 63; i++) memory.data[i] = 0;
        kernel<<<1, 64>>>(memory.data);
    }
}

CASE(pinned_half_set_and_copied) {
    __global__ void kernel(int *data) {
        data[threadIdx.x] *= 2; // finds uninitialized
    }
    void run() {
        Pinned host(64);
        Fresh<> data(64);
        memset(host.data, 0, 64 * 2);
        cudaMemcpy(data, host.data, 64 * 4, cudaMemcpyHostToDevice);
        kernel<<<1, 64>>>(data);
    }
}

CASE(fresh_copied_over_defined) {
    __global__ void copy(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x]; }
    __global__ void kernel(int *data) {
        data[threadIdx.x] *= 3; // finds uninitialized
    }
    void run() {
        Zeros<> second(32), third(32);
        copy<<<1, 32>>>(Fresh<>(32), second);
        cudaMemcpy(third, second, 128, cudaMemcpyDeviceToDevice);
        kernel<<<1, 32>>>(third);
    }
}

CASE(halo_corner_never_loaded) {
    __global__ void kernel(float *out) {
        __shared__ float tile[10][10];
        int x = threadIdx.x + 1, y = threadIdx.y + 1;
        tile[y][x] = 1;
        if (x == 1) tile[y][0] = tile[y][9] = 0;
        if (y == 1) tile[0][x] = tile[9][x] = 0;
        __syncthreads();
        float sum = 0;
        for (int i = 0; i < 9; i++) sum += tile[y + i / 3 - 1][x + i % 3 - 1]; // finds uninitialized
        out[threadIdx.y * 8 + threadIdx.x] = sum;
    }
    void run() { kernel<<<1, dim3(8, 8)>>>(Fresh<float>(64)); }
}

CASE(warp_sums_of_absent_warps) {
    __global__ void kernel(float *out) {
        __shared__ float sums[32];
        if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = 1;
        __syncthreads();
        if (threadIdx.x >= 32) return;
        float sum = sums[threadIdx.x]; // finds uninitialized
        for (int step = 16; step; step /= 2) sum = fmaxf(sum, __shfl_xor_sync(FULL, sum, step));
        if (!threadIdx.x) atomicAdd(out, sum);
    }
    void run() { kernel<<<1, 128>>>(Zeros<float>(1)); }
}

CASE(flag_bit_of_fresh_word) {
    __global__ void kernel(const unsigned *masks, int *out) {
        unsigned mask = masks[threadIdx.x]; // finds uninitialized
        out[threadIdx.x] = mask & 0xff;
    }
    void run() { kernel<<<1, 32>>>(Fresh<unsigned>(32), Fresh<>(32)); }
}

CASE(fresh_is_shifted) {
    __global__ void kernel(const int *in, int *out) {
        int value = in[threadIdx.x]; // finds uninitialized
        out[threadIdx.x] = value * 256;
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32), Fresh<>(32)); }
}

CASE(fresh_bits_are_set) {
    __global__ void kernel(int *flags) {
        flags[threadIdx.x] |= 4; // finds uninitialized
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32)); }
}

CASE(fresh_is_merged) {
    __global__ void kernel(int *flags, const int *more) {
        flags[threadIdx.x] |= more[threadIdx.x]; // finds uninitialized
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32), Counting<>(32)); }
}

CASE(fresh_bounds_a_loop) {
    __global__ void kernel(const int *counts, int *out) {
        int count = counts[threadIdx.x]; // finds uninitialized
        for (int i = 0; i < count; i++) atomicAdd(out, i);
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32), Zeros<>(1)); }
}

CASE(fresh_chooses_a_lane) {
    __global__ void kernel(const int *lanes, int *out) {
        int lane = lanes[threadIdx.x]; // finds uninitialized
        out[threadIdx.x] = __shfl_sync(FULL, (int)threadIdx.x, lane);
    }
    void run() { kernel<<<1, 32>>>(Fresh<>(32), Fresh<>(32)); }
}

CASE(fresh_is_counted_at_a_barrier) {
    __global__ void kernel(const int *flags, int *out) {
        int flag = flags[threadIdx.x]; // finds uninitialized
        out[threadIdx.x] = __syncthreads_count(flag);
    }
    void run() { kernel<<<1, 64>>>(Fresh<>(64), Fresh<>(64)); }
}

CASE(fresh_in_directed_division) {
    __global__ void kernel(double *data) {
        data[threadIdx.x] = __ddiv_rd(data[threadIdx.x], 3); // finds uninitialized
    }
    void run() { kernel<<<1, 32>>>(Fresh<double>(32)); }
}

CASE(fresh_through_a_texture) {
    __global__ void kernel(cudaTextureObject_t texture, int *out) {
        int value = tex1Dfetch<int>(texture, threadIdx.x); // finds uninitialized
        out[threadIdx.x] = value + 1;
    }
    void run() {
        Fresh<> data(32);
        kernel<<<1, 32>>>(Texture(data), Fresh<>(32));
        cudaDeviceSynchronize();
    }
}
