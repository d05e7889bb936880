// Habits of real programs that an optimiser is tempted to break, at sizes large enough for it to try.
#include "../harness/probe.h"

__host__ __device__ int small(int i) { return noise(i) % 9; }

// The barrier is inside the bounds test, so the last block reaches it with only some of its threads.
__global__ void smooth(const int *in, int *out, int count) {
    __shared__ int tile[256];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        tile[threadIdx.x] = in[i];
        __syncthreads();
        out[i] = tile[threadIdx.x] + tile[threadIdx.x / 2];
    }
}

CASE(a_barrier_inside_the_bounds_test) {
    int *in = device_array<int>(100045, small), *out = device_array<int>(100100);
    smooth<<<392, 256>>>(in, out, 100045);
    show_device("out", out, 100100);
}

__global__ void multiply(const float *a, const float *b, float *c, int rows, int columns, int depth) {
    __shared__ float left[16][16], right[16][17];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int k = 0; k < depth; k += 16) {
        left[y][x] = row < rows && k + x < depth ? a[row * depth + k + x] : 0;
        right[y][x] = column < columns && k + y < depth ? b[(k + y) * columns + column] : 0;
        __syncthreads();
        for (int j = 0; j < 16; j++) sum += left[y][j] * right[j][x];
        __syncthreads();
    }
    if (row < rows && column < columns) c[row * columns + column] = sum;
}

CASE(ragged_tiles) {
    float *a = device_array<float>(1 << 16, small), *c = device_array<float>(1 << 16);
    multiply<<<dim3(13, 9), dim3(16, 16)>>>(a, a + 3, c, 131, 203, 77);
    show_device("c", c, 1 << 16);
}

// A thread's later trips read what its earlier ones wrote.
__global__ void accumulate(const int *from, int *to, size_t count) {
    size_t stride = (size_t)gridDim.x * blockDim.x;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) to[i] += from[i];
}

CASE(a_grid_stride_loop_that_carries_a_value) {
    int count = 3000001, stride = 40 * 96, *cells = device_array<int>(count + stride, small);
    accumulate<<<40, 96>>>(cells, cells + stride, count);
    show_device("cells", cells, count + stride);
}

__global__ void difference(const unsigned char *in, unsigned char *out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = (i + 1 < count ? in[i + 1] : 0) - (i > 0 ? in[i - 1] : 0);
}

CASE(guards_keep_accesses_off_unmapped_pages) {
    constexpr int PAGE = 4096, BYTES = 64 * PAGE;
    auto *bytes = (unsigned char *)mmap(NULL, BYTES + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    MUST(mprotect(bytes, BYTES, PROT_READ | PROT_WRITE));
    for (int i = 0; i < BYTES; i++) bytes[i] = noise(i);
    MUST(cudaHostRegister(bytes, BYTES, cudaHostRegisterMapped));
    difference<<<600, 256>>>(bytes, bytes + BYTES - 100003, 100003);
    difference<<<600, 250>>>(bytes + BYTES - 100003, bytes, 100003);
    MUST(cudaDeviceSynchronize());
    show_host("bytes", bytes, BYTES);
}

// Additions whose results go unused must still be seen by whoever has synchronised with them.
__global__ void count_then_read(int *bins, int *own, unsigned *finished, int *seen) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&bins[noise(i) % 64], 1);
    atomicAdd(&own[blockIdx.x], 2);
    __threadfence();
    __syncthreads();
    __shared__ bool last;
    if (threadIdx.x == 0) {
        seen[64 + blockIdx.x] = own[blockIdx.x];
        last = atomicInc(finished, ~0u) == gridDim.x - 1;
    }
    __syncthreads();
    if (last && threadIdx.x < 64) seen[threadIdx.x] = __ldcg(&bins[threadIdx.x]);
}

__global__ void add_then_overwrite(int *cells) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&cells[i], 5);
    if (i % 3 == 0) cells[i] *= 2;
    if (i % 5 == 0) cells[i] = 1;
}

CASE(atomics_beside_plain_accesses) {
    int *cells = device_array<int>(1 << 20), *seen = device_array<int>(64 + 2000);
    count_then_read<<<2000, 128>>>(cells, cells + 64, device_array<unsigned>(1), seen);
    show_device("seen", seen, 64 + 2000);
    add_then_overwrite<<<4096, 256>>>(cells);
    show_device("cells", cells, 1 << 20);
}

// A large output that looks write-only, until the block reads its own part back.
__global__ void write_then_read(int *out, int *sums) {
    int *part = out + blockIdx.x * 2048;
    for (int i = threadIdx.x; i < 2048; i += 256) part[i] = blockIdx.x + i;
    __syncthreads();
    if (threadIdx.x == 0) sums[blockIdx.x] = part[2047] + part[300];
}

CASE(global_memory_across_a_barrier) {
    int *sums = device_array<int>(4000);
    write_then_read<<<4000, 256>>>(device_array<int>(4000 * 2048), sums);
    show_device("sums", sums, 4000);
}

__global__ void mark(unsigned char *bytes, size_t step) { bytes[(blockIdx.x * blockDim.x + threadIdx.x) * step] = 1; }

CASE(offsets_past_four_gibibytes) {
    unsigned char *bytes;
    size_t step = (65 << 20) + 3;
    MUST(cudaMalloc(&bytes, 64 * step + 1));
    MUST(cudaMemset(bytes + 64 * step - 1, 0, 2));
    mark<<<1, 65>>>(bytes, step);
    show_device("the end", bytes + 64 * step - 1, 2);
    MUST(cudaFree(bytes));
}

PROBE(a_volatile_warp_scan, 4, 128) {
    __shared__ volatile int padded[4][48];
    volatile int *own = &padded[t / 32][16 + t % 32];
    own[-16] = 0;
    own[0] = small(t + blockIdx.x);
    for (int step = 1; step < 32; step *= 2) own[0] += own[-step];
    RECORD(own[0]);
}

PROBE(shared_memory_under_two_types, 2, 64) {
    __shared__ int words[64];
    words[t] = t * 0x01020304;
    __syncthreads();
    ((unsigned char *)words)[(t * 37 + one) % 256] = 0xff;
    __syncthreads();
    RECORD(words[t]);
    RECORD((int)((short *)words)[127 - t]);
}

// The last steps store from one lane each, and must leave the bytes beside their element alone.
template <class T> __device__ T up_sweep(int t) {
    __shared__ T tree[128];
    tree[2 * t] = t, tree[2 * t + 1] = 3 * t;
#pragma unroll
    for (int step = 1; step < 128; step *= 2) {
        __syncthreads();
        if (t < 64 / step) tree[step * (2 * t + 2) - 1] += tree[step * (2 * t + 1) - 1];
    }
    __syncthreads();
    return tree[2 * t] ^ tree[2 * t + 1];
}

__global__ void sweep_and_narrow(const long long *wide, int *out) {
    int t = threadIdx.x;
    out[t] = up_sweep<char>(t);
    out[64 + t] = up_sweep<short>(t);
    if (t == 1) out[128 + t] = wide[t] * wide[64 + t] >> 8;
}

CASE(narrow_stores_from_one_lane) {
    int *out = device_array<int>(132);
    sweep_and_narrow<<<1, 64>>>(device_array<long long>(128, noise), out);
    show_device("bytes", out, 64);
    show_device("shorts", out + 64, 64);
    show_device("words", out + 128, 4);
}
