// Kernels as courses set them, written without tuning.
#include "../case.h"

namespace {

__global__ void caesar(const char *in, char *out, int shift, int n) {
    int i = thread_x();
    if (i >= n) return;
    char c = in[i];
    if (c >= 'a' && c <= 'z')
        c = 'a' + (c - 'a' + shift) % 26;
    else if (c >= 'A' && c <= 'Z')
        c = 'A' + (c - 'A' + shift) % 26;
    out[i] = c;
}

__global__ void trapezoids(float *sums, float width, int each) {
    __shared__ float partial[128];
    float sum = 0;
    for (int i = 0; i < each; i++) {
        float x = (thread_x() * each + i + 0.5f) * width;
        sum += 4 / (1 + x * x);
    }
    partial[threadIdx.x] = sum * width;
    __syncthreads();
    for (int half = 64; half; half /= 2) {
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
        __syncthreads();
    }
    if (!threadIdx.x) atomicAdd(sums, partial[0]);
}

__global__ void box_blur(const unsigned char *in, unsigned char *out, int radius, int n) {
    int x = thread_x(), y = thread_y(), sum = 0, count = 0;
    for (int row = y - radius; row <= y + radius; row++)
        for (int column = x - radius; column <= x + radius; column++)
            if (row >= 0 && row < n && column >= 0 && column < n) sum += in[row * n + column], count++;
    out[y * n + x] = sum / count;
}

__global__ void relax_paths(int *distances, int through, int n) {
    int from = thread_y(), to = thread_x(), detour = distances[from * n + through] + distances[through * n + to];
    if (detour < distances[from * n + to]) distances[from * n + to] = detour;
}

__global__ void knapsack_row(const int *before, int *after, int weight, int value) {
    int room = thread_x();
    after[room] = room < weight ? before[room] : max(before[room], before[room - weight] + value);
}

__global__ void rotate_quarter(const uchar4 *in, uchar4 *out, int n) {
    out[thread_x() * n + n - 1 - thread_y()] = in[thread_y() * n + thread_x()];
}

__global__ void horner(const double *coefficients, const double *x, double *y, int degree) {
    double sum = 0;
    for (int i = degree; i >= 0; i--) sum = sum * x[thread_x()] + coefficients[i];
    y[thread_x()] = sum;
}

__global__ void moving_average(const float *in, float *out, int window) {
    float sum = 0;
    for (int i = 0; i < window; i++) sum += in[thread_x() + i];
    out[thread_x()] = sum / window;
}

__global__ void accumulate_in_memory(const float *a, const float *b, float *c, int n) {
    int row = thread_y(), column = thread_x();
    for (int k = 0; k < n; k++) c[row * n + column] += a[row * n + k] * b[k * n + column];
}

__global__ void haversine(const float2 *places, float *distances, float2 home) {
    float2 place = places[thread_x()];
    float north = sinf((place.x - home.x) / 2), east = sinf((place.y - home.y) / 2);
    distances[thread_x()] = 12742 * asinf(sqrtf(north * north + cosf(place.x) * cosf(home.x) * east * east));
}

__global__ void count_matches(const int *in, int *count, int wanted, int n) {
    int own = 0;
    for (int i = thread_x(); i < n; i += grid_threads()) own += in[i] == wanted;
    if (own) atomicAdd(count, own);
}

__global__ void laplace_with_halo(const double *in, double *out, int n) {
    __shared__ double tile[18][18];
    int x = thread_x() + 1, y = thread_y() + 1, i = y * n + x, column = threadIdx.x + 1, row = threadIdx.y + 1;
    tile[row][column] = in[i];
    if (column == 1) tile[row][0] = in[i - 1], tile[row][17] = in[i + 16];
    if (row == 1) tile[0][column] = in[i - n], tile[17][column] = in[i + 16 * n];
    __syncthreads();
    out[i] = 0.25 * (tile[row - 1][column] + tile[row + 1][column] + tile[row][column - 1] + tile[row][column + 1]);
}

__global__ void normalise_rows(float *matrix, int width) {
    float *row = matrix + thread_x() * width, sum = 0;
    for (int i = 0; i < width; i++) sum += row[i] * row[i];
    for (int i = 0; i < width; i++) row[i] /= sqrtf(sum);
}

__global__ void digit_sums(const unsigned *in, unsigned *out) {
    unsigned sum = 0;
    for (unsigned left = in [thread_x()]; left; left /= 10) sum += left % 10;
    out[thread_x()] = sum;
}

__global__ void bounce(float4 *places, float4 *speeds, float step) {
    float4 place = places[thread_x()], speed = speeds[thread_x()];
    speed.y -= 9.8f * step;
    place.x += speed.x * step, place.y += speed.y * step, place.z += speed.z * step;
    if (place.y < 0) place.y = -place.y, speed.y *= -0.8f;
    places[thread_x()] = place, speeds[thread_x()] = speed;
}

__global__ void flat_outer_product(const float *a, const float *b, float *out, int width) {
    out[thread_x()] = a[thread_x() / width] * b[thread_x() % width];
}

} // namespace

CASE(caesar_cipher) { caesar<<<16 * K, 256>>>(integers<char>(4 * M, 128), zeros<char>(4 * M), 3, 4 * M); }
CASE(trapezoid_rule) { trapezoids<<<512, 128>>>(zeros<float>(1), 0x1p-24f, 256); }
CASE(box_blur) {
    box_blur<<<dim3(48, 48), dim3(16, 16)>>>(integers<unsigned char>(M, 256), zeros<unsigned char>(M), 2, 768);
}
CASE(floyd_warshall_step) { relax_paths<<<dim3(48, 192), dim3(32, 8)>>>(integers(9 * M / 4, 1000), 5, 1536); }
CASE(knapsack_row) { knapsack_row<<<2 * K, 1024>>>(integers(2 * M, 1000), zeros<int>(2 * M), 37, 11); }
CASE(rotate_quarter) { rotate_quarter<<<dim3(32, 32), dim3(32, 32)>>>((uchar4 *)integers(M, M), zeros<uchar4>(M), K); }
CASE(horner_double) { horner<<<2 * K, 256>>>(reals<double>(65), reals<double>(M / 2), zeros<double>(M / 2), 64); }
CASE(moving_average) { moving_average<<<4 * K, 256>>>(reals(M + 32), zeros<float>(M), 31); }
CASE(gemm_in_memory) {
    accumulate_in_memory<<<dim3(16, 16), dim3(16, 16)>>>(reals(64 * K), reals(64 * K), zeros<float>(64 * K), 256);
}
CASE(haversine) { haversine<<<4 * K, 256>>>((float2 *)reals(2 * M), zeros<float>(M), {0.3f, 0.7f}); }
CASE(count_matches) { count_matches<<<256, 256>>>(integers(4 * M, 100), zeros<int>(1), 42, 4 * M); }
CASE(laplace_with_halo) {
    laplace_with_halo<<<dim3(64, 64), dim3(16, 16)>>>(reals<double>(1026 * 1026), zeros<double>(1026 * 1026), 1026);
}
CASE(normalise_rows) { normalise_rows<<<64, 128>>>(reals(M), 128); }
CASE(digit_sums) { digit_sums<<<4 * K, 256>>>(integers<unsigned>(M, 1 << 30), zeros<unsigned>(M)); }
CASE(bouncing_particles) { bounce<<<2 * K, 256>>>((float4 *)reals(2 * M), (float4 *)reals(2 * M, -9, 9), 0.05f); }
CASE(flat_outer_product) { flat_outer_product<<<8000, 250>>>(reals(2 * K), reals(K), zeros<float>(2 * M), 1000); }
