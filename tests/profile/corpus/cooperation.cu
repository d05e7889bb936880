// Threads that work together: shared memory, shuffles, barriers and atomics.
#include "case.h"

#include <cuda_pipeline.h>

template <typename T, int PADDING> __global__ void transpose(const T *in, T *out, int n) {
    __shared__ T tile[32][32 + PADDING];
    for (int j = threadIdx.y; j < 32; j += blockDim.y)
        tile[j][threadIdx.x] = in[(blockIdx.y * 32 + j) * n + thread_x()];
    __syncthreads();
    for (int j = threadIdx.y; j < 32; j += blockDim.y)
        out[(blockIdx.x * 32 + j) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][j];
}
CASE(transpose_unpadded) {
    transpose<float, 0><<<dim3(48, 48), dim3(32, 8)>>>(reals(1536 * 1536), zeros<float>(1536 * 1536), 1536);
}
CASE(transpose_double) { transpose<double, 1><<<dim3(32, 32), dim3(32, 32)>>>(reals<double>(M), zeros<double>(M), K); }
CASE(transpose_bytes) {
    transpose<char, 0><<<dim3(40, 40), dim3(32, 4)>>>(integers<char>(1280 * 1280, 99), zeros<char>(1280 * 1280), 1280);
}

__global__ void reduce_modulo(const int *in, int *out) {
    extern __shared__ int sums[];
    sums[threadIdx.x] = in[thread_x()];
    __syncthreads();
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        if (threadIdx.x % (2 * gap) == 0) sums[threadIdx.x] += sums[threadIdx.x + gap];
        __syncthreads();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}
CASE(reduce_divergent) { reduce_modulo<<<2 * K, 256, K>>>(integers(512 * K, 100), zeros<int>(2 * K)); }

__global__ void reduce_interleaved(const double *in, double *out) {
    __shared__ double sums[512];
    sums[threadIdx.x] = in[thread_x()];
    __syncthreads();
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        unsigned i = 2 * gap * threadIdx.x;
        if (i < blockDim.x) sums[i] += sums[i + gap];
        __syncthreads();
    }
    if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}
CASE(reduce_bank_conflicts) { reduce_interleaved<<<1500, 512>>>(reals<double>(1500 * 512), zeros<double>(1500)); }

__global__ void reduce_shuffle(const float4 *in, float *out, int n) {
    __shared__ float sums[32];
    float sum = 0;
    for (int i = thread_x(); i < n; i += grid_threads()) sum += in[i].x + in[i].y + in[i].z + in[i].w;
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = warp_sum(threadIdx.x < blockDim.x / 32 ? sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}
CASE(reduce_shuffle) { reduce_shuffle<<<528, 512>>>((float4 *)reals(12 * M), zeros<float>(1), 3 * M); }

__global__ void reduce_in_place(int *data) {
    int *own = data + blockIdx.x * blockDim.x;
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (threadIdx.x < gap) own[threadIdx.x] += own[threadIdx.x + gap];
        __syncthreads();
    }
}
CASE(reduce_global_memory) { reduce_in_place<<<2 * K, 512>>>(integers(M, 100)); }

__global__ void row_dot(const float *matrix, const float *x, float *y, int columns) {
    int row = thread_x() / 32;
    float sum = 0;
    for (int j = threadIdx.x % 32; j < columns; j += 32) sum += matrix[row * columns + j] * x[j];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) y[row] = sum;
}
CASE(gemv_warp_per_row) { row_dot<<<512, 128>>>(reals(2048 * 2000), reals(2000), zeros<float>(2048), 2000); }

__global__ void sparse_row_dot(const int *starts, const int *columns, const double *values, const double *x,
                               double *y) {
    int row = thread_x() / 32;
    double sum = 0;
    for (int j = starts[row] + threadIdx.x % 32; j < starts[row + 1]; j += 32) sum += values[j] * x[columns[j]];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) y[row] = sum;
}
CASE(spmv_warp_per_row) {
    int rows = 16 * K, entries;
    int *starts = row_starts(rows, 90, entries);
    sparse_row_dot<<<rows / 8, 256>>>(starts, integers(entries, rows), reals<double>(entries), reals<double>(rows),
                                      zeros<double>(rows));
}

__global__ void arg_max(const float *in, int *out, int columns) {
    float best = -1;
    int place = 0;
    for (int j = threadIdx.x; j < columns; j += 32)
        if (float value = in[blockIdx.x * columns + j]; value > best) best = value, place = j;
    for (int distance = 16; distance > 0; distance /= 2) {
        float other = __shfl_down_sync(~0u, best, distance);
        int other_place = __shfl_down_sync(~0u, place, distance);
        if (other > best) best = other, place = other_place;
    }
    if (threadIdx.x == 0) out[blockIdx.x] = place;
}
CASE(arg_max_rows) { arg_max<<<10000, 32>>>(reals(10000 * 200), zeros<int>(10000), 200); }

__global__ void stencil_shared(const int *in, int *out) {
    __shared__ int window[256 + 14];
    window[threadIdx.x + 7] = in[thread_x() + 7];
    if (threadIdx.x < 7) window[threadIdx.x] = in[thread_x()], window[threadIdx.x + 263] = in[thread_x() + 263];
    __syncthreads();
    int sum = 0;
    for (int j = 0; j < 15; j++) sum += window[threadIdx.x + j];
    out[thread_x()] = sum;
}
CASE(stencil_1d_shared) { stencil_shared<<<6 * K, 256>>>(integers(1536 * K + 14, 100), zeros<int>(1536 * K)); }

__global__ void relax_in_shared(float *data, int steps) {
    __shared__ float cells[2][1024];
    int t = threadIdx.x;
    cells[0][t] = data[thread_x()];
    for (int step = 0; step < steps; step++) {
        __syncthreads();
        float *from = cells[step % 2];
        cells[1 - step % 2][t] = (from[max(t - 1, 0)] + from[t] + from[min(t + 1, 1023)]) * (1 / 3.0f);
    }
    data[thread_x()] = cells[steps % 2][t];
}
CASE(barrier_relaxation) { relax_in_shared<<<4, 1024>>>(reals(4 * K), 600); }

__global__ void odd_even_sort(int *data) {
    __shared__ int keys[128];
    int t = threadIdx.x;
    keys[t] = data[blockIdx.x * 128 + t], keys[t + 64] = data[blockIdx.x * 128 + t + 64];
    for (int pass = 0; pass < 128; pass++) {
        __syncthreads();
        int i = 2 * t + pass % 2;
        if (i < 127 && keys[i] > keys[i + 1]) {
            int larger = keys[i];
            keys[i] = keys[i + 1], keys[i + 1] = larger;
        }
    }
    __syncthreads();
    data[blockIdx.x * 128 + t] = keys[t], data[blockIdx.x * 128 + t + 64] = keys[t + 64];
}
CASE(odd_even_sort) { odd_even_sort<<<300, 64>>>(integers(300 * 128, 1e6)); }

__global__ void bitonic_step(float *keys, int distance, int run) {
    int i = thread_x(), partner = i ^ distance;
    if (partner > i && (keys[i] > keys[partner]) == !(i & run)) {
        float own = keys[i];
        keys[i] = keys[partner], keys[partner] = own;
    }
}
CASE(bitonic_global_step) { bitonic_step<<<blocks(2 * M), 256>>>(reals(2 * M), 8, 1024); }

__global__ void rank_sort(const int *in, int *out) {
    __shared__ int keys[256];
    int key = keys[threadIdx.x] = in[thread_x()], rank = 0;
    __syncthreads();
    for (int j = 0; j < 256; j++) rank += keys[j] < key || (keys[j] == key && j < threadIdx.x);
    out[blockIdx.x * 256 + rank] = key;
}
CASE(rank_sort) { rank_sort<<<300, 256>>>(integers(300 * 256, 1e6), zeros<int>(300 * 256)); }

__global__ void fft_512(float2 *data) {
    __shared__ float2 points[512];
    int t = threadIdx.x;
    for (int i = t; i < 512; i += 256) points[__brev(i) >> 23] = data[blockIdx.x * 512 + i];
    for (int half = 1; half < 512; half *= 2) {
        __syncthreads();
        int k = t & (half - 1), i = 2 * (t - k) + k;
        float sine, cosine;
        __sincosf(-3.14159265f * k / half, &sine, &cosine);
        float2 a = points[i], b = points[i + half], turned = {b.x * cosine - b.y * sine, b.x * sine + b.y * cosine};
        points[i] = {a.x + turned.x, a.y + turned.y}, points[i + half] = {a.x - turned.x, a.y - turned.y};
    }
    __syncthreads();
    for (int i = t; i < 512; i += 256) data[blockIdx.x * 512 + i] = points[i];
}
CASE(fft_shared) { fft_512<<<600, 256>>>((float2 *)reals(600 * 1024)); }

__global__ void blend_quads(const float4 *in, float4 *out) {
    __shared__ float4 quads[256];
    quads[threadIdx.x] = in[thread_x()];
    __syncthreads();
    float4 sum = {};
    for (int j = 1; j <= 8; j++) {
        float4 other = quads[threadIdx.x * j % 256];
        sum.x += other.x, sum.y += other.y, sum.z += other.z, sum.w += other.w;
    }
    out[thread_x()] = sum;
}
CASE(shared_float4_strides) { blend_quads<<<K, 256>>>((float4 *)reals(M), zeros<float4>(256 * K)); }

__global__ void substitute(const unsigned *table, unsigned *data) {
    __shared__ unsigned box[256];
    box[threadIdx.x] = table[threadIdx.x];
    __syncthreads();
    unsigned x = data[thread_x()];
    for (int round = 0; round < 10; round++)
        x = box[x & 255] ^ box[x >> 8 & 255] << 1 ^ box[x >> 16 & 255] >> 1 ^ box[x >> 24] + round;
    data[thread_x()] = x;
}
CASE(shared_table_rounds) {
    substitute<<<800, 256>>>(integers<unsigned>(256, ~0u), integers<unsigned>(800 * 256, ~0u));
}

__global__ void nearest_centre(const float *points, const float *centres, int *labels, int n) {
    __shared__ float cached[24][8];
    if (threadIdx.x < 24 * 8) cached[threadIdx.x / 8][threadIdx.x % 8] = centres[threadIdx.x];
    __syncthreads();
    float best = 1e30f;
    int label = 0;
    for (int c = 0; c < 24; c++) {
        float distance = 0;
        for (int d = 0; d < 8; d++) {
            float difference = points[d * n + thread_x()] - cached[c][d];
            distance += difference * difference;
        }
        if (distance < best) best = distance, label = c;
    }
    labels[thread_x()] = label;
}
CASE(kmeans_assign) { nearest_centre<<<600, 256>>>(reals(8 * 153600), reals(24 * 8), zeros<int>(153600), 153600); }

__global__ void sum_staged(const float4 *in, float *out, int stages) {
    __shared__ float4 buffers[2][128];
    const float4 *own = in + blockIdx.x * stages * 128 + threadIdx.x;
    float sum = 0;
    __pipeline_memcpy_async(&buffers[0][threadIdx.x], own, 16);
    __pipeline_commit();
    for (int stage = 0; stage < stages; stage++) {
        if (stage + 1 < stages)
            __pipeline_memcpy_async(&buffers[(stage + 1) % 2][threadIdx.x], own + (stage + 1) * 128, 16);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        for (int j = 0; j < 4; j++) sum += ((float *)buffers[stage % 2])[j * 128 + threadIdx.x];
        __syncthreads();
    }
    out[thread_x()] = sum;
}
CASE(async_copy_pipeline) { sum_staged<<<400, 128>>>((float4 *)reals(400 * 16 * 512), zeros<float>(400 * 128), 16); }

template <typename T> __global__ void add_to_one(const T *in, T *total) { atomicAdd(total, in[thread_x()]); }
CASE(atomic_sum_float) { add_to_one<<<K, 256>>>(reals(256 * K), zeros<float>(1)); }
CASE(atomic_sum_int) { add_to_one<<<2 * K, 256>>>(integers(512 * K, 100), zeros<int>(1)); }

__global__ void count_letters(const unsigned char *text, unsigned *bins, int n) {
    for (int i = thread_x(); i < n; i += grid_threads()) atomicAdd(&bins[text[i] / 4], 1);
}
CASE(atomic_few_bins) {
    count_letters<<<200, 256>>>(integers<unsigned char>(300000, 104), zeros<unsigned>(26), 300000);
}

__global__ void scatter_add(const double *values, const int *targets, double *sums) {
    atomicAdd(&sums[targets[thread_x()]], values[thread_x()]);
}
CASE(atomic_scatter_double) {
    scatter_add<<<1500, 256>>>(reals<double>(384000), integers(384000, 500000), zeros<double>(500000));
}

__global__ void add_rows(const float *matrix, float *sums, int width) {
    atomicAdd(&sums[thread_x()], matrix[blockIdx.y * width + thread_x()]);
}
CASE(atomic_column_sums) { add_rows<<<dim3(8, 256), 256>>>(reals(512 * K), zeros<float>(2 * K), 2 * K); }

// Each warp takes one place, so that the sectors written do not depend on the order of warps.
__global__ void list_masks(const float *in, int2 *list, int *count) {
    unsigned mask = __ballot_sync(~0u, in[thread_x()] > 0.97f);
    if (mask && threadIdx.x % 32 == 0) list[atomicAdd(count, 1)] = make_int2(thread_x(), mask);
}
CASE(atomic_append) { list_masks<<<blocks(M), 256>>>(reals(M), zeros<int2>(M / 32), zeros<int>(1)); }

__global__ void insert_keys(const unsigned *keys, unsigned *table, unsigned mask) {
    unsigned key = keys[thread_x()] + 1;
    for (unsigned slot = mix(key) & mask;; slot = (slot + 1) & mask) {
        unsigned found = atomicCAS(&table[slot], 0, key);
        if (found == 0 || found == key) return;
    }
}
CASE(atomic_hash_insert) { insert_keys<<<K, 256>>>(integers<unsigned>(256 * K, 1e9), zeros<unsigned>(M), M - 1); }

__global__ void weigh_bins(const int *bins, const float *weights, float *out, int n) {
    __shared__ float sums[64];
    if (threadIdx.x < 64) sums[threadIdx.x] = 0;
    __syncthreads();
    for (int i = thread_x(); i < n; i += grid_threads()) atomicAdd(&sums[bins[i]], weights[i]);
    __syncthreads();
    if (threadIdx.x < 64) out[blockIdx.x * 64 + threadIdx.x] = sums[threadIdx.x];
}
CASE(atomic_shared_float) { weigh_bins<<<264, 128>>>(integers(M, 64), reals(M), zeros<float>(264 * 64), M); }

__global__ void largest_by_group(const int *in, int *out) {
    __shared__ int largest[4];
    if (threadIdx.x < 4) largest[threadIdx.x] = 0;
    __syncthreads();
    int value = in[thread_x()];
    atomicMax(&largest[value % 4], value);
    __syncthreads();
    if (threadIdx.x < 4) out[blockIdx.x * 4 + threadIdx.x] = largest[threadIdx.x];
}
CASE(atomic_shared_max) { largest_by_group<<<blocks(M), 256>>>(integers(M, 1e9), zeros<int>(M / 64)); }
