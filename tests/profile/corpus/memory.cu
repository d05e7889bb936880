// Ways of reaching global, local, constant and texture memory.
#include "case.h"

#include <cuda_fp16.h>

template <typename T> __global__ void copy(const T *in, T *out, int n) {
    int i = thread_x();
    if (i < n) out[i] = in[i];
}
CASE(copy_char) { copy<<<blocks(3 * M), 256>>>(integers<char>(3 * M, 128), zeros<char>(3 * M), 3 * M); }
CASE(copy_float4) { copy<<<blocks(2 * M), 256>>>((float4 *)reals(8 * M), zeros<float4>(2 * M), 2 * M); }
CASE(copy_misaligned) { copy<<<blocks(2 * M), 256>>>(reals(2 * M + 3) + 3, zeros<float>(2 * M + 1) + 1, 2 * M); }
CASE(copy_one_warp_blocks) { copy<<<blocks(M, 32), 32>>>(integers<short>(M, 999), zeros<short>(M), M); }

__global__ void fill(int *out, int value, size_t n) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < n) out[i] = value;
}
CASE(fill) { fill<<<blocks(6 * M, 1024), 1024>>>(zeros<int>(6 * M), 7, 6 * M); }

__global__ void triad(double *a, const double *b, const double *c, double scale) {
    int i = thread_x();
    a[i] = b[i] + scale * c[i];
}
CASE(triad_double) {
    triad<<<blocks(2 * M, 512), 512>>>(zeros<double>(2 * M), reals<double>(2 * M), reals<double>(2 * M), 0.4);
}

__global__ void scale_four_each(const float *__restrict__ in, float *__restrict__ out) {
    int first = blockIdx.x * 4 * blockDim.x + threadIdx.x;
    for (int j = 0; j < 4; j++) out[first + j * blockDim.x] = 2 * in[first + j * blockDim.x];
}
CASE(scale_four_each) { scale_four_each<<<blocks(M, 128), 128>>>(reals(4 * M), zeros<float>(4 * M)); }

__global__ void scale_chunks(float *data, int chunk) {
    for (int i = thread_x() * chunk, end = i + chunk; i < end; i++) data[i] *= 1.5f;
}
CASE(scale_chunk_per_thread) { scale_chunks<<<256, 128>>>(reals(32 * K * 48), 48); }

__global__ void strided_read(const float *in, float *out, int stride) { out[thread_x()] = in[thread_x() * stride]; }
CASE(strided_read_2) { strided_read<<<blocks(2 * M), 256>>>(reals(4 * M), zeros<float>(2 * M), 2); }
CASE(strided_read_32) { strided_read<<<K, 256>>>(reals(8 * M), zeros<float>(256 * K), 32); }

__global__ void strided_update(float *data, int stride) { data[thread_x() * stride] += 1; }
CASE(strided_update_9) { strided_update<<<2 * K, 256>>>(reals(512 * K * 9), 9); }
CASE(strided_update_beyond_l2) { strided_update<<<6 * K, 256>>>(reals(24 * M), 16); }

__global__ void strided_write(float *out, int stride) { out[thread_x() * stride] = threadIdx.x; }
CASE(strided_write_4) { strided_write<<<blocks(M), 256>>>(zeros<float>(4 * M), 4); }

__global__ void gather(const float *in, const int *index, float *out) { out[thread_x()] = in[index[thread_x()]]; }
CASE(gather_large_table) { gather<<<2 * K, 256>>>(reals(8 * M), integers(512 * K, 8 * M), zeros<float>(512 * K)); }
CASE(gather_small_table) { gather<<<blocks(2 * M), 256>>>(reals(4 * K), integers(2 * M, 4 * K), zeros<float>(2 * M)); }
CASE(gather_beyond_l2) { gather<<<8 * K, 256>>>(reals(24 * M), integers(2 * M, 24 * M), zeros<float>(2 * M)); }

__global__ void scatter(const float *in, const int *index, float *out) { out[index[thread_x()]] = in[thread_x()]; }
CASE(scatter_permutation) {
    scatter<<<blocks(M), 256>>>(reals(M), filled<int>(M, [](unsigned i) { return i * 2654435761u % M; }),
                                zeros<float>(M));
}

__global__ void embed(const float4 *table, const int *tokens, float4 *out, int width) {
    for (int j = threadIdx.x; j < width; j += blockDim.x)
        out[blockIdx.x * width + j] = table[tokens[blockIdx.x] * width + j];
}
CASE(embedding_rows) {
    embed<<<6000, 64>>>((float4 *)reals(8000 * 512), integers(6000, 8000), zeros<float4>(6000 * 128), 128);
}

struct Particle {
    float x, y, z, vx, vy, vz, mass;
};

__global__ void move_structures(Particle *particles, float dt) {
    Particle &p = particles[thread_x()];
    p.x += p.vx * dt, p.y += p.vy * dt, p.z += p.vz * dt;
}
CASE(particles_structures) { move_structures<<<2 * K, 256>>>((Particle *)reals(7 * 512 * K), 0.1f); }

__global__ void move_arrays(float *position, const float *velocity, float dt, int n) {
    for (int axis = 0; axis < 3; axis++) position[axis * n + thread_x()] += velocity[axis * n + thread_x()] * dt;
}
CASE(particles_arrays) { move_arrays<<<2 * K, 256>>>(reals(1536 * K), reals(1536 * K), 0.1f, 512 * K); }

__global__ void add_by_columns(const float *a, const float *b, float *c, int n) {
    int i = thread_x() * n + thread_y();
    c[i] = a[i] + b[i];
}
CASE(matrix_add_by_columns) { add_by_columns<<<dim3(32, 32), dim3(32, 32)>>>(reals(M), reals(M), zeros<float>(M), K); }

__global__ void masked_update(const unsigned char *mask, const float *in, float *out) {
    int i = thread_x();
    if (mask[i] == 0) out[i] = 3 * in[i];
}
CASE(masked_update) {
    masked_update<<<blocks(2 * M), 256>>>(integers<unsigned char>(2 * M, 20), reals(2 * M), zeros<float>(2 * M));
}

__global__ void select_source(const float *selector, const float *a, const float *b, float *out, int n) {
    int i = thread_x();
    float left = i > 0 ? a[i - 1] : 0, right = i + 1 < n ? a[i + 1] : 0;
    out[i] = selector[i] > 0.999f ? b[i] : left + right;
}
CASE(predicated_loads) { select_source<<<blocks(M), 256>>>(reals(M), reals(M), reals(M), zeros<float>(M), M); }

__global__ void to_channels_last(const float *in, float *out, int channels, int pixels) {
    int i = thread_x(), channel = i % channels, pixel = i / channels % pixels, image = i / (channels * pixels);
    out[i] = in[(image * channels + channel) * pixels + pixel];
}
CASE(permute_channels) {
    to_channels_last<<<8 * 48 * 3136 / 256, 256>>>(reals(8 * 48 * 3136), zeros<float>(8 * 48 * 3136), 48, 3136);
}

__global__ void max_pool(const float *in, float *out, int width) {
    const float *corner = in + 2 * thread_y() * width + 2 * thread_x();
    out[thread_y() * (width / 2) + thread_x()] =
        fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[width], corner[width + 1]));
}
CASE(max_pool) { max_pool<<<dim3(64, 64), dim3(16, 16)>>>(reals(4 * M), zeros<float>(M), 2048); }

__global__ void quantise(const float2 *in, __half2 *out, char2 *coarse) {
    float2 pair = in[thread_x()];
    out[thread_x()] = __float22half2_rn(pair);
    coarse[thread_x()] = make_char2(__float2int_rn(pair.x * 127), __float2int_rn(pair.y * 127));
}
CASE(quantise) { quantise<<<blocks(M), 256>>>((float2 *)reals(2 * M, -1, 1), zeros<__half2>(M), zeros<char2>(M)); }

__global__ void chase(const int *next, int *out, int hops, int spacing) {
    int at = thread_x() * spacing;
    for (int i = 0; i < hops; i++) at = next[at];
    out[thread_x()] = at;
}
static int *cycle(unsigned n) {
    return filled<int>(n, [=](unsigned i) { return (i * 1664525 + 1013904223) % n; });
}
CASE(chase_one_thread) { chase<<<1, 1>>>(cycle(4 * M), zeros<int>(1), 2000, 1); }
CASE(chase_many_threads) { chase<<<64, 64>>>(cycle(M), zeros<int>(4 * K), 150, 251); }

__global__ void binary_search(const int *sorted, const int *keys, int *places, int n) {
    int key = keys[thread_x()], low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    places[thread_x()] = low;
}
CASE(binary_search) {
    binary_search<<<400, 256>>>(filled<int>(M, [](unsigned i) { return 3 * i; }), integers(102400, 3 * M),
                                zeros<int>(102400), M);
}

__global__ void sum_alone(const float *in, float *out, int n) {
    for (int i = 0; i < n; i++) *out += in[i];
}
CASE(one_thread_sum) { sum_alone<<<1, 1>>>(reals(8000), zeros<float>(1), 8000); }

__global__ void add_with_stride(const float *x, float *y, int n) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] += x[i];
}
CASE(one_block_add) { add_with_stride<<<1, 256>>>(reals(512 * K), reals(512 * K), 512 * K); }

__global__ void square(float *data) { data[threadIdx.x] *= data[threadIdx.x]; }
CASE(tiny_square) { square<<<1, 64>>>(reals(64)); }

__global__ void write_index(int *out) { out[thread_x()] = thread_x(); }
CASE(tiny_index) { write_index<<<8, 128>>>(zeros<int>(K)); }

__global__ void copy_held_back(const float *in, float *out) {
    extern __shared__ float staging[];
    staging[threadIdx.x] = in[thread_x()];
    __syncthreads();
    out[thread_x()] = staging[blockDim.x - 1 - threadIdx.x];
}
CASE(reverse_low_occupancy) { copy_held_back<<<blocks(M, 64), 64, 48 * K>>>(reals(M), zeros<float>(M)); }

__global__ void local_counts(const unsigned char *in, int *out, int n) {
    int counts[32] = {}, best = 0;
    for (int i = thread_x(); i < n; i += grid_threads()) counts[in[i]]++;
    for (int bin = 0; bin < 32; bin++) best = max(best, counts[bin]);
    out[thread_x()] = best;
}
CASE(local_histogram) { local_counts<<<128, 256>>>(integers<unsigned char>(M, 32), zeros<int>(32 * K), M); }

__global__ void local_median(const float *in, float *out, int window) {
    float sorted[25];
    for (int i = 0; i < window; i++) {
        float value = in[thread_x() + i];
        int j = i;
        for (; j > 0 && sorted[j - 1] > value; j--) sorted[j] = sorted[j - 1];
        sorted[j] = value;
    }
    out[thread_x()] = sorted[window / 2];
}
CASE(local_insertion_sort) { local_median<<<300, 128>>>(reals(38400 + 15), zeros<float>(38400), 15); }

__constant__ float coefficients[1024];

static void set_coefficients() {
    check(cudaMemcpyToSymbol(coefficients, reals(1024), sizeof coefficients, 0, cudaMemcpyDeviceToDevice));
}

__global__ void filter_1d(const float *in, float *out, int taps) {
    float sum = 0;
    for (int j = 0; j < taps; j++) sum += coefficients[j] * in[thread_x() + j];
    out[thread_x()] = sum;
}
CASE(constant_filter_1d) {
    set_coefficients(), filter_1d<<<2 * K, 256>>>(reals(512 * K + 33), zeros<float>(512 * K), 33);
}

__global__ void filter_2d(const float *in, float *out, int width, int height) {
    __shared__ float tile[20][20];
    for (int i = threadIdx.y * 16 + threadIdx.x; i < 400; i += 256) {
        int x = blockIdx.x * 16 + i % 20 - 2, y = blockIdx.y * 16 + i / 20 - 2;
        tile[i / 20][i % 20] = x >= 0 && x < width && y >= 0 && y < height ? in[y * width + x] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int dy = 0; dy < 5; dy++)
        for (int dx = 0; dx < 5; dx++) sum += coefficients[dy * 5 + dx] * tile[threadIdx.y + dy][threadIdx.x + dx];
    out[thread_y() * width + thread_x()] = sum;
}
CASE(constant_filter_2d) {
    set_coefficients(), filter_2d<<<dim3(64, 48), dim3(16, 16)>>>(reals(768 * K), zeros<float>(768 * K), K, 768);
}

__global__ void look_up(const unsigned char *in, float *out) { out[thread_x()] = coefficients[in[thread_x()]]; }
CASE(constant_divergent) {
    set_coefficients(), look_up<<<blocks(M), 256>>>(integers<unsigned char>(M, 256), zeros<float>(M));
}

static cudaTextureObject_t image(int n, cudaTextureFilterMode filter) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    check(cudaMallocArray(&resource.res.array.array, &format, n, n));
    check(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, reals(n * n), 4 * n, 4 * n, n, cudaMemcpyDeviceToDevice));
    cudaTextureDesc sampling = {{cudaAddressModeClamp, cudaAddressModeClamp}, filter};
    cudaTextureObject_t texture;
    check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    return texture;
}

__global__ void rotate(cudaTextureObject_t texture, float *out, int n) {
    float x = thread_x() - n / 2, y = thread_y() - n / 2;
    out[thread_y() * n + thread_x()] = tex2D<float>(texture, 0.8f * x - 0.6f * y + n / 2, 0.6f * x + 0.8f * y + n / 2);
}
CASE(texture_rotate) { rotate<<<dim3(64, 64), dim3(16, 16)>>>(image(K, cudaFilterModeLinear), zeros<float>(M), K); }

__global__ void box_blur(cudaTextureObject_t texture, float *out, int n) {
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) sum += tex2D<float>(texture, thread_x() + dx, thread_y() + dy);
    out[thread_y() * n + thread_x()] = sum / 9;
}
CASE(texture_blur) {
    box_blur<<<dim3(20, 80), dim3(32, 8)>>>(image(640, cudaFilterModePoint), zeros<float>(640 * 640), 640);
}

__global__ void top_eight(const float *in, float *out, int n) {
    float best[8] = {};
    for (int i = thread_x(); i < n; i += grid_threads()) {
        float v = in[i];
        if (v <= best[7]) continue;
        for (float &each : best) {
            float smaller = fminf(each, v);
            each = fmaxf(each, v), v = smaller;
        }
    }
    for (int j = 0; j < 8; j++) out[thread_x() * 8 + j] = best[j];
}
CASE(top_eight) { top_eight<<<132, 128>>>(reals(2 * M), zeros<float>(132 * K), 2 * M); }
