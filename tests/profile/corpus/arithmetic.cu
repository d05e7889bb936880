// Kernels that are limited by a pipe, by dependent instructions or by divergence.
#include "case.h"

#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

template <typename T> __global__ void logistic_map(T *data, int steps) {
    T x = data[thread_x()];
    for (int i = 0; i < steps; i++) x = T(3.7) * x * (1 - x);
    data[thread_x()] = x;
}
CASE(chain_one_warp) { logistic_map<<<1, 32>>>(reals(32), 50000); }
CASE(chain_double) { logistic_map<<<528, 256>>>(reals<double>(528 * 256), 200); }

__global__ void four_polynomials(float *data, int degree) {
    float x = data[thread_x()], sums[4] = {1, 2, 3, 4};
    for (int i = 0; i < degree; i++)
        for (float &sum : sums) sum = sum * x + 0.25f;
    data[thread_x()] = sums[0] + sums[1] + sums[2] + sums[3];
}
CASE(fma_throughput) { four_polynomials<<<1056, 256>>>(reals(1056 * 256), 200); }

__global__ void half_polynomial(__half2 *data) {
    __half2 x = data[thread_x()], sum = x;
    for (int i = 0; i < 32; i++) sum = __hfma2(sum, x, __float2half2_rn(0.125f));
    data[thread_x()] = sum;
}
CASE(half_polynomial) {
    half_polynomial<<<K, 256>>>((__half2 *)filled<short>(512 * K, [](unsigned i) { return 0x3400 + mix(i) % 0x400; }));
}

__global__ void waves(float *data) {
    float x = data[thread_x()];
    data[thread_x()] = sinf(x) * cosf(2 * x) + expf(-x) * logf(x + 1) + powf(x, 1.3f);
}
CASE(math_library_float) { waves<<<2 * K, 256>>>(reals(512 * K, 0.1, 10)); }

__global__ void haversine(const double *latitudes, const double *longitudes, double *out) {
    double latitude = latitudes[thread_x()], north = sin((latitude - 0.7) / 2),
           east = sin((longitudes[thread_x()] - 0.2) / 2);
    out[thread_x()] = 12742 * asin(sqrt(north * north + 0.76 * cos(latitude) * east * east));
}
CASE(math_library_double) {
    haversine<<<K, 256>>>(reals<double>(256 * K, -1, 1), reals<double>(256 * K, -3, 3, 1), zeros<double>(256 * K));
}

__global__ void fast_waves(float *data, int steps) {
    float x = data[thread_x()];
    for (int i = 0; i < steps; i++) x = __sinf(x) + __expf(-x * x) + rsqrtf(x * x + 1);
    data[thread_x()] = x;
}
CASE(special_functions) { fast_waves<<<528, 256>>>(reals(528 * 256), 24); }

__global__ void gelu(const float *in, float *out) {
    float x = in[thread_x()];
    out[thread_x()] = 0.5f * x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x)));
}
CASE(gelu) { gelu<<<blocks(1536 * K, 512), 512>>>(reals(1536 * K, -3, 3), zeros<float>(1536 * K)); }

__global__ void adam(float *weights, float *means, float *squares, const float *gradients, float rate) {
    int i = thread_x();
    float g = gradients[i], mean = means[i] = 0.9f * means[i] + 0.1f * g,
          square = squares[i] = 0.99f * squares[i] + 0.01f * g * g;
    weights[i] -= rate * mean / (sqrtf(square) + 1e-8f);
}
CASE(adam_step) { adam<<<blocks(M), 256>>>(reals(M), reals(M), reals(M), reals(M), 0.01f); }

__global__ void integrate_pi(double *out, int steps) {
    double sum = 0;
    for (int i = thread_x(); i < steps; i += grid_threads()) {
        double x = (i + 0.5) / steps;
        sum += 4 / (1 + x * x);
    }
    out[thread_x()] = sum;
}
CASE(divide_double) { integrate_pi<<<64, 128>>>(zeros<double>(8 * K), 3000000); }

__global__ void newton_roots(float *data, int steps) {
    float a = data[thread_x()], x = a;
    for (int i = 0; i < steps; i++) x = 0.5f * (x + a / x);
    data[thread_x()] = x;
}
CASE(divide_float) { newton_roots<<<K, 256>>>(reals(256 * K, 1, 100), 30); }

// The constants are doubles, as they often are by accident.
__global__ void damp(float *data, int steps) {
    float x = data[thread_x()];
    for (int i = 0; i < steps; i++) x = 0.99 * x + 0.01;
    data[thread_x()] = x;
}
CASE(accidental_double) { damp<<<K, 256>>>(reals(256 * K), 50); }

__global__ void coulomb(const float4 *atoms, float *potential, int count, int width) {
    float x = 0.1f * thread_x(), y = 0.1f * thread_y(), sum = 0;
    for (int i = 0; i < count; i++) {
        float4 atom = atoms[i];
        sum += atom.w / sqrtf((x - atom.x) * (x - atom.x) + (y - atom.y) * (y - atom.y) + atom.z * atom.z);
    }
    potential[thread_y() * width + thread_x()] = sum;
}
CASE(coulomb_potential) {
    coulomb<<<dim3(16, 16), dim3(16, 16)>>>((float4 *)reals(400, 1, 25), zeros<float>(64 * K), 100, 256);
}

__global__ void hash_rounds(unsigned *data, int rounds) {
    unsigned x = data[thread_x()];
    for (int i = 0; i < rounds; i++) x = mix(x + i);
    data[thread_x()] = x;
}
CASE(hash_32) { hash_rounds<<<K, 256>>>(integers<unsigned>(256 * K, ~0u), 64); }

__global__ void count_hits(unsigned *hits, int samples) {
    uint64_t state = thread_x() * 0x9e3779b97f4a7c15;
    unsigned count = 0;
    for (int i = 0; i < samples; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        uint64_t bits = state ^ state >> 29;
        float x = unsigned(bits >> 40) * 0x1p-24f, y = (unsigned(bits) >> 8) * 0x1p-24f;
        count += x * x + y * y < 1;
    }
    hits[thread_x()] = count;
}
CASE(random_64) { count_hits<<<400, 128>>>(zeros<unsigned>(51200), 150); }

__global__ void rotate_and_add(uint4 *data) {
    uint4 v = data[thread_x()];
    for (int round = 0; round < 40; round++) {
        v.x += v.y, v.w = __funnelshift_l(v.w ^ v.x, v.w ^ v.x, 16), v.z += v.w,
                    v.y = __funnelshift_l(v.y ^ v.z, v.y ^ v.z, 12);
        v.x += v.y, v.w = __funnelshift_l(v.w ^ v.x, v.w ^ v.x, 8), v.z += v.w,
                    v.y = __funnelshift_l(v.y ^ v.z, v.y ^ v.z, 7);
    }
    data[thread_x()] = v;
}
CASE(cipher_rounds) { rotate_and_add<<<800, 256>>>((uint4 *)integers<unsigned>(800 * K, ~0u)); }

__global__ void hamming(const uint64_t *codes, int *out, int count) {
    uint64_t own = codes[thread_x()];
    int best = 64;
    for (int i = 0; i < count; i++) best = min(best, __popcll(own ^ ~codes[i]));
    out[thread_x()] = best;
}
CASE(population_count) { hamming<<<200, 256>>>((uint64_t *)integers<unsigned>(102400, ~0u), zeros<int>(51200), 100); }

__global__ void is_prime(int *out) {
    int n = thread_x() + 2, prime = 1;
    for (int divisor = 2; divisor * divisor <= n && prime; divisor++) prime = n % divisor != 0;
    out[thread_x()] = prime;
}
CASE(trial_division) { is_prime<<<160, 256>>>(zeros<int>(160 * 256)); }

__global__ void power_modulo(const unsigned *bases, uint64_t *out, unsigned exponent, uint64_t modulus) {
    uint64_t base = bases[thread_x()], result = 1;
    for (; exponent; exponent /= 2, base = base * base % modulus)
        if (exponent & 1) result = result * base % modulus;
    out[thread_x()] = result;
}
CASE(modulo_64) {
    power_modulo<<<160, 256>>>(integers<unsigned>(40960, 1e9), zeros<uint64_t>(40960), 1000003, 1000000007);
}

__global__ void euclid(const unsigned *left, const unsigned *right, unsigned *out) {
    unsigned a = left[thread_x()], b = right[thread_x()];
    while (b) {
        unsigned rest = a % b;
        a = b, b = rest;
    }
    out[thread_x()] = a;
}
CASE(greatest_divisor) {
    euclid<<<600, 256>>>(integers<unsigned>(153600, 1e9), integers<unsigned>(153600, 1e9, 1), zeros<unsigned>(153600));
}

__global__ void four_ways(const int *kinds, float *data, int steps) {
    float x = data[thread_x()];
    switch (kinds[thread_x()]) {
    case 0:
        for (int i = 0; i < steps; i++) x = x * 0.9f + 0.1f;
        break;
    case 1:
        for (int i = 0; i < steps; i++) x = fabsf(x - 0.3f) * 1.1f;
        break;
    case 2:
        for (int i = 0; i < steps; i++) x = fminf(x * x + 0.1f, 0.8f);
        break;
    default:
        for (int i = 0; i < steps; i++) x = __cosf(x);
    }
    data[thread_x()] = x;
}
CASE(divergent_switch) { four_ways<<<600, 256>>>(integers(153600, 4), reals(153600), 40); }

__global__ void uneven_work(const int *lengths, float *data) {
    float x = data[thread_x()];
    for (int i = lengths[thread_x()]; i > 0; i--) x = x * 0.999f + 0.01f;
    data[thread_x()] = x;
}
CASE(one_slow_thread) {
    uneven_work<<<K, 256>>>(filled<int>(256 * K, [](unsigned i) { return i == 200000 ? 30000 : mix(i) % 16; }),
                            reals(256 * K));
}

__global__ void later_pairs(const float *x, float *out, int n) {
    float sum = 0;
    for (int j = thread_x() + 1; j < n; j++) sum += fabsf(x[thread_x()] - x[j]);
    out[thread_x()] = sum;
}
CASE(triangular_pairs) { later_pairs<<<40, 128>>>(reals(5120), zeros<float>(5120), 5120); }

__global__ void life(const unsigned char *in, unsigned char *out, int n) {
    int x = thread_x(), y = thread_y(), alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) alive += in[(y + dy + n) % n * n + (x + dx + n) % n];
    out[y * n + x] = alive == 3 || (alive == 4 && in[y * n + x]);
}
CASE(game_of_life) {
    life<<<dim3(96, 96), dim3(8, 8)>>>(integers<unsigned char>(768 * 768, 2), zeros<unsigned char>(768 * 768), 768);
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__global__ void recurse(const int *in, int *out) { out[thread_x()] = fibonacci(in[blockIdx.x] + 6); }
CASE(recursion) { recurse<<<132, 64>>>(integers(132, 5), zeros<int>(132 * 64)); }

__global__ void gemm_accumulating(const double *a, const double *b, double *c, int n) {
    int row = thread_x(), column = thread_y();
    for (int k = 0; k < n; k++) c[row * n + column] += a[row * n + k] * b[k * n + column];
}
CASE(gemm_uncoalesced) {
    gemm_accumulating<<<dim3(8, 8), dim3(16, 16)>>>(reals<double>(16 * K), reals<double>(16 * K), zeros<double>(16 * K),
                                                    128);
}

__global__ void gemm_double(const double *a, const double *b, double *c, int n) {
    __shared__ double left[32][32], right[32][32];
    double sum = 0;
    for (int start = 0; start < n; start += 32) {
        left[threadIdx.y][threadIdx.x] = a[thread_y() * n + start + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + thread_x()];
        __syncthreads();
        for (int k = 0; k < 32; k++) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    c[thread_y() * n + thread_x()] = sum;
}
CASE(gemm_tiled_double) {
    gemm_double<<<dim3(10, 10), dim3(32, 32)>>>(reals<double>(102400), reals<double>(102400), zeros<double>(102400),
                                                320);
}

__global__ void gemm_eight_by_eight(const float *a, const float *b, float *c, int n, int depth) {
    __shared__ float4 left[8][32], right[8][32];
    int t = threadIdx.x, row = t / 16 * 2, column = t % 16 * 2;
    float sums[8][8] = {};
    for (int start = 0; start < depth; start += 8) {
        left[t / 32][t % 32] = ((const float4 *)(a + (start + t / 32) * n + blockIdx.y * 128))[t % 32];
        right[t / 32][t % 32] = ((const float4 *)(b + (start + t / 32) * n + blockIdx.x * 128))[t % 32];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 8; k++) {
            float4 x[2] = {left[k][row], left[k][row + 1]}, y[2] = {right[k][column], right[k][column + 1]};
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 8; j++) sums[i][j] += ((float *)x)[i] * ((float *)y)[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
            c[(blockIdx.y * 128 + row * 4 + i) * n + blockIdx.x * 128 + column * 4 + j] = sums[i][j];
}
CASE(gemm_many_registers) {
    gemm_eight_by_eight<<<dim3(8, 8), 256>>>(reals(128 * K), reals(128 * K), zeros<float>(M), K, 128);
}

__global__ void gemm_bytes(const int *a, const int *b, int *c, int n) {
    int sum = 0;
    for (int k = 0; k < n / 4; k++) sum = __dp4a(a[thread_y() * (n / 4) + k], b[k * n + thread_x()], sum);
    c[thread_y() * n + thread_x()] = sum;
}
CASE(gemm_dp4a) {
    gemm_bytes<<<dim3(10, 40), dim3(32, 8)>>>(integers(25600, ~0u), integers(25600, ~0u), zeros<int>(102400), 320);
}

template <typename In, typename Out> __global__ void wmma_direct(const In *a, const In *b, Out *c, int n) {
    int row = thread_x() / 32 * 16, column = thread_y() * 16;
    wmma::fragment<wmma::matrix_a, 16, 16, 16, In, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, In, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, Out> sums;
    wmma::fill_fragment(sums, 0);
    for (int k = 0; k < n; k += 16) {
        wmma::load_matrix_sync(left, a + row * n + k, n);
        wmma::load_matrix_sync(right, b + column * n + k, n);
        wmma::mma_sync(sums, left, right, sums);
    }
    wmma::store_matrix_sync(c + row * n + column, sums, n, wmma::mem_row_major);
}
static __half *halves(int count) {
    return (__half *)filled<short>(count, [](unsigned i) { return 0x3000 + mix(i) % 0xc00; });
}
CASE(wmma_half) {
    wmma_direct<<<dim3(6, 6), dim3(128, 4)>>>(halves(384 * 384), halves(384 * 384), zeros<float>(384 * 384), 384);
}
CASE(wmma_bytes) {
    wmma_direct<<<dim3(5, 10), dim3(128, 2)>>>(integers<signed char>(102400, 100), integers<signed char>(102400, 100),
                                               zeros<int>(102400), 320);
}

// Four warps share 64 by 32 tiles of each input, and each keeps 32 by 32 results.
__global__ void wmma_staged(const __half *a, const __half *b, float *c, int n) {
    __shared__ __align__(32) __half left[64][40], right[64][40];
    int warp = threadIdx.x / 32, row = warp / 2 * 32, column = warp % 2 * 32;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[2][2];
    for (int i = 0; i < 4; i++) wmma::fill_fragment(sums[i / 2][i % 2], 0);
    for (int start = 0; start < n; start += 32) {
        for (int i = threadIdx.x; i < 256; i += 128) {
            *(uint4 *)&left[i / 4][i % 4 * 8] = *(const uint4 *)&a[(blockIdx.y * 64 + i / 4) * n + start + i % 4 * 8];
            *(uint4 *)&right[i / 4][i % 4 * 8] = *(const uint4 *)&b[(blockIdx.x * 64 + i / 4) * n + start + i % 4 * 8];
        }
        __syncthreads();
        for (int k = 0; k < 32; k += 16) {
            wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> x[2];
            wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> y[2];
            for (int i = 0; i < 2; i++) {
                wmma::load_matrix_sync(x[i], &left[row + 16 * i][k], 40);
                wmma::load_matrix_sync(y[i], &right[column + 16 * i][k], 40);
            }
            for (int i = 0; i < 4; i++) wmma::mma_sync(sums[i / 2][i % 2], x[i / 2], y[i % 2], sums[i / 2][i % 2]);
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        wmma::store_matrix_sync(c + (blockIdx.y * 64 + row + i / 2 * 16) * n + blockIdx.x * 64 + column + i % 2 * 16,
                                sums[i / 2][i % 2], n, wmma::mem_row_major);
}
CASE(wmma_shared) {
    wmma_staged<<<dim3(7, 7), 128>>>(halves(448 * 448), halves(448 * 448), zeros<float>(448 * 448), 448);
}

__global__ void mma_repeated(const unsigned *fragments, float *out, int steps) {
    unsigned a = fragments[threadIdx.x], b = fragments[threadIdx.x + 128];
    float d[2][4] = {{}, {1, 1, 1, 1}};
    for (int i = 0; i < steps; i++)
        for (auto &sums : d)
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%4,%5}, {%5,%4}, "
                         "{%0,%1,%2,%3};"
                         : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                         : "r"(a), "r"(b));
    out[thread_x()] = d[0][0] + d[0][3] + d[1][1] + d[1][2];
}
CASE(mma_in_registers) { mma_repeated<<<16, 128>>>((unsigned *)halves(512), zeros<float>(2 * K), 300); }
