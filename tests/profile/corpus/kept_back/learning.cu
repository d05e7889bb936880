// Kernels of neural networks and linear algebra.
#include "../case.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

static __half *random_halves(int count) {
    return (__half *)filled<short>(count, [](unsigned i) { return 0x3000 + mix(i) % 0xc00; });
}

__global__ void rms_norm(const __half2 *in, const __half2 *gain, __half2 *out, int pairs) {
    __shared__ float sums[8];
    float sum = 0, total = 0;
    for (int j = threadIdx.x; j < pairs; j += 256) {
        float2 v = __half22float2(in[blockIdx.x * pairs + j]);
        sum += v.x * v.x + v.y * v.y;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    __syncthreads();
    for (float each : sums) total += each;
    __half2 scale = __float2half2_rn(rsqrtf(total / (2 * pairs) + 1e-6f));
    for (int j = threadIdx.x; j < pairs; j += 256)
        out[blockIdx.x * pairs + j] = in[blockIdx.x * pairs + j] * scale * gain[j];
}
CASE(rms_norm_half) {
    rms_norm<<<512, 256>>>((__half2 *)random_halves(2 * M), (__half2 *)random_halves(4 * K), zeros<__half2>(M), 2 * K);
}

__global__ void rotary(float2 *data, int pairs) {
    float angle = blockIdx.x * powf(10000, -float(threadIdx.x % 32) / 32), sine, cosine;
    sincosf(angle, &sine, &cosine);
    float2 &v = data[blockIdx.x * pairs + threadIdx.x];
    v = make_float2(v.x * cosine - v.y * sine, v.x * sine + v.y * cosine);
}
CASE(rotary_embedding) { rotary<<<1000, 384>>>((float2 *)reals(768000), 384); }

__global__ void gated(const __nv_bfloat16 *in, __nv_bfloat16 *out, int width) {
    float gate = in[2 * blockIdx.y * width + thread_x()], up = in[(2 * blockIdx.y + 1) * width + thread_x()];
    out[blockIdx.y * width + thread_x()] = gate / (1 + __expf(-gate)) * up;
}
CASE(swiglu_bfloat) {
    gated<<<dim3(11, 500), 256>>>((__nv_bfloat16 *)random_halves(2816000), zeros<__nv_bfloat16>(1408000), 2816);
}

__global__ void cross_entropy(const float *logits, const int *labels, float *losses, int classes) {
    const float *row = logits + thread_x() * classes;
    float top = row[0], sum = 0;
    for (int j = 1; j < classes; j++) top = fmaxf(top, row[j]);
    for (int j = 0; j < classes; j++) sum += expf(row[j] - top);
    losses[thread_x()] = logf(sum) + top - row[labels[thread_x()]];
}
CASE(cross_entropy_rows) { cross_entropy<<<64, 128>>>(reals(819200), integers(8192, 100), zeros<float>(8192), 100); }

__global__ void attend(const float *q, const float *k, const float *v, float *out, int length) {
    __shared__ float keys[32][16], values[32][16];
    float query[16], sums[16] = {}, top = -1e30f, weight = 0;
    int head = blockIdx.y * length * 16;
    for (int d = 0; d < 16; d++) query[d] = q[head + thread_x() * 16 + d];
    for (int start = 0; start < length; start += 32) {
        for (int i = threadIdx.x; i < 512; i += blockDim.x)
            keys[i / 16][i % 16] = k[head + start * 16 + i], values[i / 16][i % 16] = v[head + start * 16 + i];
        __syncthreads();
        for (int j = 0; j < 32; j++) {
            float score = 0;
            for (int d = 0; d < 16; d++) score += query[d] * keys[j][d];
            float raised = fmaxf(top, score), decay = __expf(top - raised), p = __expf(score - raised);
            top = raised, weight = weight * decay + p;
            for (int d = 0; d < 16; d++) sums[d] = sums[d] * decay + p * values[j][d];
        }
        __syncthreads();
    }
    for (int d = 0; d < 16; d++) out[head + thread_x() * 16 + d] = sums[d] / weight;
}
CASE(attention_online) {
    attend<<<dim3(4, 24), 64>>>(reals(96 * K), reals(96 * K), reals(96 * K), zeros<float>(96 * K), 256);
}

__global__ void convolve_channels(const float *in, const float *weights, float *out, int channels, int n) {
    int x = thread_x(), y = thread_y();
    if (x >= n - 2 || y >= n - 2) return;
    float sum = 0;
    for (int c = 0; c < channels; c++)
        for (int j = 0; j < 9; j++)
            sum += in[(c * n + y + j / 3) * n + x + j % 3] * weights[(blockIdx.z * channels + c) * 9 + j];
    out[(blockIdx.z * n + y) * n + x] = fmaxf(sum, 0);
}
CASE(convolution_layer) {
    convolve_channels<<<dim3(4, 4, 32), dim3(16, 16)>>>(reals(16 * 58 * 58), reals(32 * 16 * 9),
                                                        zeros<float>(32 * 58 * 58), 16, 58);
}

__global__ void unfold(const float *in, float *out, int n, int places) {
    int place = thread_x(), x = place % n, y = place / n;
    if (place >= places) return;
    for (int j = 0; j < 9; j++) {
        int from_x = x + j % 3 - 1, from_y = y + j / 3 - 1;
        bool inside = from_x >= 0 && from_x < n && from_y >= 0 && from_y < n;
        out[(blockIdx.y * 9 + j) * places + place] = inside ? in[blockIdx.y * places + from_y * n + from_x] : 0;
    }
}
CASE(image_to_columns) { unfold<<<dim3(49, 32), 256>>>(reals(32 * 12544), zeros<float>(9 * 32 * 12544), 112, 12544); }

__global__ void normalise_batch(const float *in, const float *means, const float *variances, float *out, int pixels,
                                int channels, int n) {
    for (int i = thread_x(); i < n; i += grid_threads()) {
        int c = i / pixels % channels;
        out[i] = (in[i] - means[c]) / sqrtf(variances[c] + 1e-5f);
    }
}
CASE(batch_norm) {
    normalise_batch<<<2000, 256>>>(reals(3211264), reals(64), reals(64), zeros<float>(3211264), 784, 64, 3211264);
}

__global__ void dropout(const float4 *in, float4 *out, uchar4 *mask) {
    unsigned bits = mix(mix(thread_x()) + 7);
    uchar4 keep = make_uchar4((bits & 255) > 25, (bits >> 8 & 255) > 25, (bits >> 16 & 255) > 25, bits >> 24 > 25);
    float4 v = in[thread_x()];
    out[thread_x()] = make_float4(v.x * keep.x, v.y * keep.y, v.z * keep.z, v.w * keep.w);
    mask[thread_x()] = keep;
}
CASE(dropout) { dropout<<<5000, 256>>>((float4 *)reals(5120000), zeros<float4>(1280000), zeros<uchar4>(1280000)); }

__global__ void nibble_gemv(const unsigned *weights, const float *x, float *y, int words) {
    int row = thread_x() / 32;
    float sum = 0;
    for (int j = threadIdx.x % 32; j < words; j += 32) {
        unsigned word = weights[row * words + j];
        for (int n = 0; n < 8; n++) sum += (int(word >> 4 * n & 15) - 8) * x[8 * j + n];
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) y[row] = sum;
}
CASE(gemv_four_bit) {
    nibble_gemv<<<256, 256>>>(integers<unsigned>(512 * K, ~0u), reals(2 * K), zeros<float>(2 * K), 256);
}

__global__ void embedding_gradient(const int *tokens, const float *gradients, float *table) {
    atomicAdd(&table[tokens[blockIdx.x] * blockDim.x + threadIdx.x], gradients[thread_x()]);
}
CASE(embedding_gradient) { embedding_gradient<<<3000, 192>>>(integers(3000, 500), reals(576000), zeros<float>(96000)); }

__global__ void recurrence(const float *gates, const float *inputs, float *states, int steps) {
    float state = 0;
    for (int t = 0, i = thread_x(); t < steps; t++, i += grid_threads())
        states[i] = state = tanhf(gates[i] * state + inputs[i]);
}
CASE(recurrent_layer) { recurrence<<<32, 128>>>(reals(400 * K), reals(400 * K), zeros<float>(400 * K), 100); }

__global__ void distances(const float *a, const float *b, float *out, int dimensions, int n) {
    float sum = 0;
    for (int d = 0; d < dimensions; d++) {
        float difference = a[thread_y() * dimensions + d] - b[thread_x() * dimensions + d];
        sum += difference * difference;
    }
    out[thread_y() * n + thread_x()] = sqrtf(sum);
}
CASE(pairwise_distances) {
    distances<<<dim3(16, 64), dim3(32, 8)>>>(reals(512 * 40), reals(512 * 40), zeros<float>(256 * K), 40, 512);
}

__global__ void small_products(const float *a, const float *b, float *c) {
    int first = thread_x() * 16;
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) {
            float sum = 0;
            for (int k = 0; k < 4; k++) sum += a[first + 4 * i + k] * b[first + 4 * k + j];
            c[first + 4 * i + j] = sum;
        }
}
CASE(batched_4x4) { small_products<<<400, 128>>>(reals(819200), reals(819200), zeros<float>(819200)); }

__global__ void gemm_strips(const float *a, const float *b, float *c, int n) {
    __shared__ float left[64][8], right[8][64];
    int t = threadIdx.x, column = t % 64, row = t / 64 * 8;
    float sums[8] = {};
    for (int start = 0; start < n; start += 8) {
        left[t / 8][t % 8] = a[(blockIdx.y * 64 + t / 8) * n + start + t % 8];
        right[t / 64][column] = b[(start + t / 64) * n + blockIdx.x * 64 + column];
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 8; i++) sums[i] += left[row + i][k] * right[k][column];
        __syncthreads();
    }
    for (int i = 0; i < 8; i++) c[(blockIdx.y * 64 + row + i) * n + blockIdx.x * 64 + column] = sums[i];
}
CASE(gemm_strips) { gemm_strips<<<dim3(9, 9), 512>>>(reals(331776), reals(331776), zeros<float>(331776), 576); }

__global__ void gram(const float *a, float *c, int n) {
    __shared__ float left[32][32], right[32][32];
    float sum = 0;
    for (int start = 0; start < n; start += 32) {
        left[threadIdx.y][threadIdx.x] = a[thread_y() * n + start + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = a[(blockIdx.x * 32 + threadIdx.y) * n + start + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < 32; k++) sum += left[threadIdx.y][k] * right[threadIdx.x][k];
        __syncthreads();
    }
    c[thread_y() * n + thread_x()] = sum;
}
CASE(gram_bank_conflicts) { gram<<<dim3(8, 8), dim3(32, 32)>>>(reals(64 * K), zeros<float>(64 * K), 256); }

__global__ void wmma_single(const float *a, const float *b, float *c, int n) {
    int row = thread_y() * 16, column = thread_x() / 32 * 16;
    wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::row_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 8, float> sums;
    wmma::fill_fragment(sums, 0);
    for (int k = 0; k < n; k += 8) {
        wmma::load_matrix_sync(left, a + row * n + k, n);
        wmma::load_matrix_sync(right, b + k * n + column, n);
        wmma::mma_sync(sums, left, right, sums);
    }
    wmma::store_matrix_sync(c + row * n + column, sums, n, wmma::mem_row_major);
}
CASE(wmma_tf32) { wmma_single<<<dim3(10, 10), dim3(64, 2)>>>(reals(102400), reals(102400), zeros<float>(102400), 320); }

__global__ void eliminate(double *matrix, int pivot, int n) {
    int column = thread_x(), row = thread_y();
    if (row > pivot && column > pivot && row < n && column < n)
        matrix[row * n + column] -= matrix[row * n + pivot] / matrix[pivot * n + pivot] * matrix[pivot * n + column];
}
CASE(gaussian_step) { eliminate<<<dim3(69, 69), dim3(16, 16)>>>(reals<double>(1210000, 1, 2), 200, 1100); }

__global__ void substitute_forward(const float *lower, float *x, int n) {
    extern __shared__ float solved[];
    int row = threadIdx.x;
    float value = x[thread_x()];
    for (int j = 0; j < n; j++) {
        if (row == j) solved[j] = value /= lower[j * n + j];
        __syncthreads();
        if (row > j) value -= 0.01f * lower[j * n + row] * solved[j];
    }
    x[thread_x()] = value;
}
CASE(triangular_solve) { substitute_forward<<<40, 192, 768>>>(reals(192 * 192, 1, 2), reals(40 * 192), 192); }

__global__ void thomas(const double *diagonal, double *right, int n) {
    double factors[64], carried = 0, factor = 0;
    for (int j = 0; j < n; j++) {
        int i = j * grid_threads() + thread_x();
        factors[j] = factor = 1 / (diagonal[i] - factor);
        right[i] = carried = (right[i] + carried) * factor;
    }
    for (int j = n - 2; j >= 0; j--) carried = right[j * grid_threads() + thread_x()] += factors[j] * carried;
}
CASE(tridiagonal_systems) { thomas<<<100, 128>>>(reals<double>(12800 * 48, 3, 4), reals<double>(12800 * 48), 48); }

__global__ void sparse_entries(const int *rows, const int *columns, const float *values, const float *x, float *y) {
    atomicAdd(&y[rows[thread_x()]], values[thread_x()] * x[columns[thread_x()]]);
}
CASE(spmv_coordinates) {
    sparse_entries<<<2500, 256>>>(filled<int>(640000, [](unsigned i) { return i / 11; }), integers(640000, 60000),
                                  reals(640000), reals(60000), zeros<float>(60000));
}

__global__ void outer_product(const float *x, const float *y, float *matrix, int n) {
    matrix[thread_y() * n + thread_x()] += x[thread_y()] * y[thread_x()];
}
CASE(rank_one_update) { outer_product<<<dim3(48, 768), dim3(64, 4)>>>(reals(3072), reals(3072), reals(9 * M), 3072); }

__global__ void dot_unrolled(const float *a, const float *b, float *out) {
    __shared__ volatile float sums[128];
    int t = threadIdx.x, i = blockIdx.x * 256 + t;
    sums[t] = a[i] * b[i] + a[i + 128] * b[i + 128];
    __syncthreads();
    if (t < 64) sums[t] = sums[t] + sums[t + 64];
    __syncthreads();
    if (t >= 32) return;
    for (int gap = 32; gap > 0; gap /= 2) sums[t] = sums[t] + sums[t + gap];
    if (t == 0) atomicAdd(out, sums[0]);
}
CASE(dot_volatile) { dot_unrolled<<<6000, 128>>>(reals(1536000), reals(1536000), zeros<float>(1)); }
