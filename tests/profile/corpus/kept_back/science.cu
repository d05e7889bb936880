// Kernels of simulation, finance and imaging.
#include "../case.h"

__global__ void jacobi_3d(const double *in, double *out, int n) {
    int x = thread_x(), y = thread_y(), z = blockIdx.z * blockDim.z + threadIdx.z, i = (z * n + y) * n + x;
    if (x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1) return;
    out[i] = (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]) / 6;
}
CASE(jacobi_3d_cubes) {
    jacobi_3d<<<dim3(16, 16, 16), dim3(8, 8, 8)>>>(reals<double>(2 * M), zeros<double>(2 * M), 128);
}

__global__ void red_black(float *grid, int n) {
    int y = thread_y() + 1, x = 2 * thread_x() + 1 + y % 2, i = y * n + x;
    if (x < n - 1 && y < n - 1)
        grid[i] = 0.4f * (grid[i - 1] + grid[i + 1] + grid[i - n] + grid[i + n]) - 0.6f * grid[i];
}
CASE(red_black_relaxation) { red_black<<<dim3(32, 250), dim3(32, 8)>>>(reals(4000000), 2000); }

__constant__ float wave_weights[5] = {-2.85f, 1.6f, -0.2f, 0.025f, -0.0018f};

__global__ void wave(const float *now, const float *speed, float *other, int n) {
    __shared__ float tile[24][40];
    int x = threadIdx.x + 4, y = threadIdx.y + 4, i = (thread_y() + 4) * n + thread_x() + 4;
    tile[y][x] = now[i];
    if (threadIdx.y < 4) tile[y - 4][x] = now[i - 4 * n], tile[y + 16][x] = now[i + 16 * n];
    if (threadIdx.x < 4) tile[y][x - 4] = now[i - 4], tile[y][x + 32] = now[i + 32];
    __syncthreads();
    float sum = 2 * wave_weights[0] * tile[y][x];
    for (int d = 1; d < 5; d++)
        sum += wave_weights[d] * (tile[y][x - d] + tile[y][x + d] + tile[y - d][x] + tile[y + d][x]);
    other[i] = 2 * tile[y][x] - other[i] + speed[i] * sum;
}
CASE(wave_equation) {
    wave<<<dim3(40, 80), dim3(32, 16)>>>(reals(1288 * 1288), reals(1288 * 1288), reals(1288 * 1288), 1288);
}

__global__ void lattice(const float *in, float *out, int n) {
    int x = thread_x(), y = blockIdx.y;
    float f[9], density = 0, u = 0, v = 0;
    for (int q = 0; q < 9; q++) {
        int dx = q % 3 - 1, dy = q / 3 - 1;
        f[q] = in[(q * n + ((y - dy) & (n - 1))) * n + ((x - dx) & (n - 1))];
        density += f[q], u += dx * f[q], v += dy * f[q];
    }
    u /= density, v /= density;
    for (int q = 0; q < 9; q++) {
        float along = 3 * ((q % 3 - 1) * u + (q / 3 - 1) * v), weight = q == 4  ? 4 / 9.0f
                                                                        : q % 2 ? 1 / 9.0f
                                                                                : 1 / 36.0f;
        out[(q * n + y) * n + x] =
            f[q] + 1.2f * (weight * density * (1 + along + 0.5f * along * along - 1.5f * (u * u + v * v)) - f[q]);
    }
}
CASE(lattice_boltzmann) { lattice<<<dim3(4, 512), 128>>>(reals(9 * 256 * K, 0.1, 1), zeros<float>(9 * 256 * K), 512); }

__global__ void gravity(const double *x, const double *y, const double *mass, double2 *force, int n) {
    double2 sum = {};
    for (int j = 0; j < n; j++) {
        if (j == thread_x()) continue;
        double dx = x[j] - x[thread_x()], dy = y[j] - y[thread_x()], r = sqrt(dx * dx + dy * dy + 0.01),
               pull = mass[j] / (r * r * r);
        sum.x += pull * dx, sum.y += pull * dy;
    }
    force[thread_x()] = sum;
}
CASE(gravity_double) {
    gravity<<<24, 64>>>(reals<double>(1536), reals<double>(1536, 0, 1, 1), reals<double>(1536), zeros<double2>(1536),
                        1536);
}

__global__ void deposit(const float2 *places, float *charge, int n) {
    float2 p = places[thread_x()];
    int x = p.x, y = p.y;
    for (int corner = 0; corner < 4; corner++)
        atomicAdd(&charge[(y + corner / 2) * n + x + corner % 2],
                  fabsf(x + 1 - corner % 2 - p.x) * fabsf(y + 1 - corner / 2 - p.y));
}
CASE(charge_deposit) { deposit<<<500, 256>>>((float2 *)reals(256000, 0, 254), zeros<float>(64 * K), 256); }

__global__ void pendulums(double2 *states, int steps) {
    double2 s = states[thread_x()];
    for (int i = 0; i < steps; i++) {
        double angle = s.x + 0.005 * s.y, speed = s.y - 0.005 * sin(s.x);
        s.x += 0.01 * speed, s.y -= 0.01 * sin(angle);
    }
    states[thread_x()] = s;
}
CASE(pendulums) { pendulums<<<80, 128>>>((double2 *)reals<double>(20480, -2, 2), 60); }

__global__ void flip_spins(signed char *spins, int n) {
    int y = thread_y(), x = 2 * thread_x() + y % 2, last = n - 1;
    int around = spins[y * n + ((x + 1) & last)] + spins[y * n + ((x - 1) & last)] + spins[((y + 1) & last) * n + x] +
                 spins[((y - 1) & last) * n + x];
    if (mix(y * n + x) * 0x1p-32f < expf(-0.88f * around * spins[y * n + x])) spins[y * n + x] *= -1;
}
CASE(ising_sweep) {
    flip_spins<<<dim3(32, 256), dim3(32, 8)>>>(
        filled<signed char>(4 * M, [](unsigned i) { return mix(~i) % 2 * 2 - 1; }), 2048);
}

__global__ void binomial(const float *prices, float *out, int steps) {
    __shared__ float values[257];
    int t = threadIdx.x;
    values[t] = fmaxf(prices[blockIdx.x] * __expf(0.02f * (2 * t - steps)) - 20, 0);
    for (int level = steps; level > 0; level--) {
        __syncthreads();
        float next = t < level ? 0.5f * values[t] + 0.499f * values[t + 1] : 0;
        __syncthreads();
        values[t] = next;
    }
    if (t == 0) out[blockIdx.x] = values[0];
}
CASE(binomial_option) { binomial<<<200, 256>>>(reals(200, 10, 30), zeros<float>(200), 255); }

__global__ void barrier_paths(float *out, int steps) {
    unsigned state = mix(thread_x());
    float price = 100;
    for (int i = 0; i < steps && price > 90; i++) {
        float u = ((state = mix(state + 1)) >> 8) * 0x1p-24f + 1e-8f, v = ((state = mix(state + 1)) >> 8) * 0x1p-24f;
        price *= expf(0.02f * sqrtf(-2 * logf(u)) * cospif(2 * v));
    }
    out[thread_x()] = price > 90 ? fmaxf(price - 100, 0) : 0;
}
CASE(barrier_option) { barrier_paths<<<150, 256>>>(zeros<float>(38400), 50); }

__global__ void fourier_naive(const float *signal, float2 *out, int n) {
    float2 sum = {};
    for (int t = 0; t < n; t++) {
        float angle = -6.2831853f * (thread_x() * t % n) / n;
        sum.x += signal[t] * cosf(angle), sum.y += signal[t] * sinf(angle);
    }
    out[thread_x()] = sum;
}
CASE(fourier_naive) { fourier_naive<<<10, 128>>>(reals(1280), zeros<float2>(1280), 1280); }

__global__ void butterflies(const float2 *in, float2 *out, int span) {
    int i = thread_x(), k = i & (span - 1);
    float2 a = in[i], b = in[i + grid_threads()], w;
    sincospif(-float(k) / span, &w.y, &w.x);
    b = make_float2(b.x * w.x - b.y * w.y, b.x * w.y + b.y * w.x);
    out[2 * i - k] = make_float2(a.x + b.x, a.y + b.y), out[2 * i - k + span] = make_float2(a.x - b.x, a.y - b.y);
}
CASE(fft_global_pass) { butterflies<<<4 * K, 256>>>((float2 *)reals(4 * M), zeros<float2>(2 * M), 2); }

struct Sphere {
    float x, y, z, radius, red, green, blue;
};

__global__ void trace(const Sphere *spheres, uchar4 *image, int count, int n) {
    float nearest = -1, red = 0, green = 0, blue = 0;
    for (int i = 0; i < count; i++) {
        float dx = thread_x() / float(n) - spheres[i].x, dy = thread_y() / float(n) - spheres[i].y;
        float radius = 0.1f * spheres[i].radius, left = radius * radius - dx * dx - dy * dy;
        if (left <= 0 || spheres[i].z + sqrtf(left) <= nearest) continue;
        float shade = sqrtf(left) / radius;
        nearest = spheres[i].z + sqrtf(left), red = shade * spheres[i].red, green = shade * spheres[i].green,
        blue = shade * spheres[i].blue;
    }
    image[thread_y() * n + thread_x()] = make_uchar4(255 * red, 255 * green, 255 * blue, 255);
}
CASE(ray_spheres) { trace<<<dim3(40, 40), dim3(16, 16)>>>((Sphere *)reals(7 * 30), zeros<uchar4>(409600), 30, 640); }

__global__ void march(float *depths, int n) {
    float dx = thread_x() / float(n) - 0.5f, dy = thread_y() / float(n) - 0.5f, t = 0;
    for (int step = 0; step < 48 && t < 12; step++) {
        float x = t * dx, y = t * dy, z = t + 0.5f;
        x -= floorf(x) + 0.5f, y -= floorf(y) + 0.5f, z -= floorf(z) + 0.5f;
        float gap = sqrtf(x * x + y * y + z * z) - 0.25f;
        if (gap < 0.002f) break;
        t += gap;
    }
    depths[thread_y() * n + thread_x()] = t;
}
CASE(ray_march) { march<<<dim3(64, 64), dim3(8, 8)>>>(zeros<float>(256 * K), 512); }

__global__ void blur_bytes(const uchar3 *in, uchar3 *out, int width, int height, int radius) {
    int red = 0, green = 0, blue = 0, count = 0;
    for (int y = thread_y() - radius; y <= thread_y() + radius; y++)
        for (int x = thread_x() - radius; x <= thread_x() + radius; x++)
            if (x >= 0 && x < width && y >= 0 && y < height) {
                uchar3 p = in[y * width + x];
                red += p.x, green += p.y, blue += p.z, count++;
            }
    out[thread_y() * width + thread_x()] = make_uchar3(red / count, green / count, blue / count);
}
CASE(blur_three_bytes) {
    blur_bytes<<<dim3(40, 30), dim3(16, 16)>>>((uchar3 *)integers<unsigned char>(921600, 256), zeros<uchar3>(307200),
                                               640, 480, 2);
}

__global__ void median_nine(const unsigned short *in, unsigned short *out, int pitch) {
    int v[9];
    for (int j = 0; j < 9; j++) v[j] = in[(thread_y() + j / 3) * pitch + thread_x() + j % 3];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++) {
            int low = min(v[i], v[j]);
            v[j] = max(v[i], v[j]), v[i] = low;
        }
    out[thread_y() * pitch + thread_x()] = v[4];
}
CASE(median_filter) {
    median_nine<<<dim3(40, 180), dim3(32, 4)>>>(integers<unsigned short>(1282 * 722, 4096),
                                                zeros<unsigned short>(1282 * 722), 1282);
}

__global__ void bilateral(const float *in, float *out, int pitch) {
    float centre = in[(thread_y() + 2) * pitch + thread_x() + 2], sum = 0, weights = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            float v = in[(thread_y() + 2 + dy) * pitch + thread_x() + 2 + dx];
            float weight = expf(-(dx * dx + dy * dy) / 8.0f - 20 * (v - centre) * (v - centre));
            sum += weight * v, weights += weight;
        }
    out[thread_y() * pitch + thread_x()] = sum / weights;
}
CASE(bilateral_filter) { bilateral<<<dim3(20, 60), dim3(32, 8)>>>(reals(644 * 484), zeros<float>(644 * 484), 644); }

__global__ void resize(const uchar4 *in, uchar4 *out, int from, int to) {
    float x = thread_x() * (from - 1.0f) / to, y = thread_y() * (from - 1.0f) / to, sums[3] = {};
    for (int corner = 0; corner < 4; corner++) {
        int px = int(x) + corner % 2, py = int(y) + corner / 2;
        float weight = (1 - fabsf(px - x)) * (1 - fabsf(py - y));
        uchar4 p = in[py * from + px];
        sums[0] += weight * p.x, sums[1] += weight * p.y, sums[2] += weight * p.z;
    }
    out[thread_y() * to + thread_x()] = make_uchar4(sums[0], sums[1], sums[2], 255);
}
CASE(resize_bilinear) {
    resize<<<dim3(32, 32), dim3(32, 32)>>>((uchar4 *)integers<unsigned>(2250000, ~0u), zeros<uchar4>(M), 1500, K);
}

__global__ void cosine_blocks(const float *basis, float *image, int n) {
    __shared__ float block[8][8], turned[8][8], cosines[8][8];
    int x = threadIdx.x, y = threadIdx.y;
    block[y][x] = image[thread_y() * n + thread_x()], cosines[y][x] = basis[8 * y + x];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 8; k++) sum += cosines[y][k] * block[k][x];
    turned[y][x] = sum, sum = 0;
    __syncthreads();
    for (int k = 0; k < 8; k++) sum += turned[y][k] * cosines[x][k];
    image[thread_y() * n + thread_x()] = sum;
}
CASE(cosine_transform) { cosine_blocks<<<dim3(96, 96), dim3(8, 8)>>>(reals(64), reals(768 * 768), 768); }

__global__ void sum_along_rows(int *image, int n) {
    for (int x = 1; x < n; x++) image[thread_x() * n + x] += image[thread_x() * n + x - 1];
}
CASE(integral_image_rows) { sum_along_rows<<<8, 128>>>(integers(M, 256), K); }

__global__ void match_blocks(const unsigned *frame, const unsigned *previous, unsigned *costs, int pitch) {
    unsigned cost = 0;
    for (int y = 0; y < 16; y++)
        for (int x = 0; x < 4; x++) {
            int i = (blockIdx.y * 16 + y) * pitch + blockIdx.x * 4 + x;
            cost += __vsadu4(frame[i], previous[i + threadIdx.y * pitch + threadIdx.x]);
        }
    atomicMin(&costs[blockIdx.y * gridDim.x + blockIdx.x], ~cost);
}
CASE(motion_search) {
    match_blocks<<<dim3(30, 20), dim3(8, 16)>>>(integers<unsigned>(43008, ~0u), integers<unsigned>(43008, ~0u, 1),
                                                integers<unsigned>(600, ~0u), 128);
}

__global__ void back_project(cudaTextureObject_t rays, float *image, int angles, int n) {
    float sum = 0;
    for (int a = 0; a < angles; a++) {
        float along = (thread_x() - n / 2) * __cosf(0.1f * a) + (thread_y() - n / 2) * __sinf(0.1f * a);
        sum += tex1Dfetch<float>(rays, a * 2 * n + n + int(along));
    }
    image[thread_y() * n + thread_x()] = sum;
}
CASE(texture_back_projection) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {reals(30 * 640), cudaCreateChannelDesc<float>(), 30 * 640 * sizeof(float)};
    cudaTextureDesc sampling = {};
    cudaTextureObject_t rays;
    check(cudaCreateTextureObject(&rays, &resource, &sampling, nullptr));
    back_project<<<dim3(20, 20), dim3(16, 16)>>>(rays, zeros<float>(102400), 30, 320);
}

__global__ void hough(const unsigned char *edges, unsigned *votes, int n) {
    if (edges[thread_y() * n + thread_x()]) return;
    for (int a = 0; a < 90; a++)
        atomicAdd(&votes[a * 4 * n + 2 * n + int(thread_x() * __cosf(0.035f * a) + thread_y() * __sinf(0.035f * a))],
                  1);
}
CASE(hough_votes) {
    hough<<<dim3(32, 32), dim3(16, 16)>>>(integers<unsigned char>(256 * K, 50), zeros<unsigned>(90 * 2 * K), 512);
}

__global__ void julia(unsigned char *image, int n) {
    double x = 3.0 * blockIdx.x / n - 1.5, y = 3.0 * blockIdx.y / n - 1.5;
    int i = 0;
    for (; i < 100 && x * x + y * y < 4; i++) {
        double next = x * x - y * y - 0.8;
        y = 2 * x * y + 0.156, x = next;
    }
    image[blockIdx.y * n + blockIdx.x] = i;
}
CASE(julia_one_thread_blocks) { julia<<<dim3(200, 200), 1>>>(zeros<unsigned char>(40000), 200); }

__global__ void pack_halo(const double *field, double *face, int n) {
    face[thread_y() * n + thread_x()] = field[(thread_y() * n + thread_x()) * n + 1];
}
CASE(halo_face) { pack_halo<<<dim3(5, 20), dim3(32, 8)>>>(reals<double>(4096000), zeros<double>(25600), 160); }
