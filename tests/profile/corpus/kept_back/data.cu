// Kernels of databases, graphs, text and sorting, and small exercises.
#include "../case.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>

__global__ void radix_sort_blocks(unsigned *data) {
    using Sort = cub::BlockRadixSort<unsigned, 128, 4>;
    __shared__ Sort::TempStorage storage;
    unsigned keys[4];
    for (int j = 0; j < 4; j++) keys[j] = data[4 * thread_x() + j];
    Sort(storage).Sort(keys, 0, 16);
    for (int j = 0; j < 4; j++) data[4 * thread_x() + j] = keys[j];
}
CASE(cub_block_sort) { radix_sort_blocks<<<400, 128>>>(integers<unsigned>(204800, 65536)); }

__global__ void compact_blocks(const int *in, int *out) {
    using Scan = cub::BlockScan<int, 256>;
    __shared__ Scan::TempStorage storage;
    int value = in[thread_x()], place;
    Scan(storage).ExclusiveSum(value % 3 == 0, place);
    if (value % 3 == 0) out[blockIdx.x * 256 + place] = value;
}
CASE(cub_block_compact) { compact_blocks<<<5000, 256>>>(integers(1280000, 1e6), zeros<int>(1280000)); }

__global__ void sum_in_groups(const int *in, int *out) {
    auto group = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
    int sum = cooperative_groups::reduce(group, in[thread_x()], cooperative_groups::plus<int>());
    if (group.thread_rank() == 0) out[thread_x() / 8] = sum;
}
CASE(group_sums) { sum_in_groups<<<4000, 512>>>(integers(2048000, 100), zeros<int>(256000)); }

__global__ void sort_in_warps(int *data) {
    int key = data[thread_x()], lane = threadIdx.x % 32;
    for (int run = 2; run <= 32; run *= 2)
        for (int gap = run / 2; gap > 0; gap /= 2) {
            int other = __shfl_xor_sync(~0u, key, gap);
            key = !(lane & run) == !(lane & gap) ? min(key, other) : max(key, other);
        }
    data[thread_x()] = key;
}
CASE(warp_sort) { sort_in_warps<<<4000, 256>>>(integers(1024000, 1e9)); }

__global__ void split_by_bit(const unsigned *in, unsigned *out, int bit) {
    unsigned key = in[thread_x()], ones = __ballot_sync(~0u, key >> bit & 1), below = (1u << threadIdx.x % 32) - 1;
    int place = key >> bit & 1 ? __popc(~ones) + __popc(ones & below) : __popc(~ones & below);
    out[(thread_x() & ~31) + place] = key;
}
CASE(ballot_split) { split_by_bit<<<12000, 128>>>(integers<unsigned>(1536000, ~0u), zeros<unsigned>(1536000), 5); }

__global__ void merge_serially(const int *in, int *out, int run) {
    int first = 2 * run * thread_x(), left = first, right = first + run;
    for (int i = first; i < first + 2 * run; i++)
        out[i] = right == first + 2 * run || (left < first + run && in[left] <= in[right]) ? in[left++] : in[right++];
}
CASE(merge_per_thread) {
    merge_serially<<<64, 64>>>(filled<int>(512 * K, [](unsigned i) { return i % 64 * 9 + mix(i) % 9; }),
                               zeros<int>(512 * K), 64);
}

__global__ void scan_step(const float *in, float *out, int gap) {
    int i = thread_x();
    out[i] = i >= gap ? in[i] + in[i - gap] : in[i];
}
CASE(scan_global_step) { scan_step<<<5 * K, 1024>>>(reals(5 * M), zeros<float>(5 * M), 1001); }

__global__ void scan_conflict_free(const int *in, int *out) {
    __shared__ int cells[1024 + 32];
    auto at = [&](int i) -> int & { return cells[i + i / 32]; };
    int t = threadIdx.x;
    at(t) = in[blockIdx.x * 1024 + t], at(t + 512) = in[blockIdx.x * 1024 + t + 512];
    for (int gap = 1; gap < 1024; gap *= 2) {
        __syncthreads();
        if (int i = (t + 1) * 2 * gap - 1; i < 1024) at(i) += at(i - gap);
    }
    for (int gap = 256; gap > 0; gap /= 2) {
        __syncthreads();
        if (int i = (t + 1) * 2 * gap - 1; i + gap < 1024) at(i + gap) += at(i);
    }
    __syncthreads();
    out[blockIdx.x * 1024 + t] = at(t), out[blockIdx.x * 1024 + t + 512] = at(t + 512);
}
CASE(scan_brent_kung) { scan_conflict_free<<<600, 512>>>(integers(600 * K, 100), zeros<int>(600 * K)); }

__global__ void filtered_sum(const int *dates, const unsigned char *discounts, const long long *prices,
                             unsigned long long *total, int n) {
    long long sum = 0;
    for (int i = thread_x(); i < n; i += grid_threads())
        if (dates[i] > 300 && dates[i] < 665 && discounts[i] < 3) sum += prices[i] * discounts[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
CASE(filtered_sum) {
    filtered_sum<<<800, 256>>>(integers(3000000, 2500), integers<unsigned char>(3000000, 10, 1),
                               integers<long long>(3000000, 1e6), zeros<unsigned long long>(1), 3000000);
}

__global__ void probe_table(const int2 *table, const int *keys, int *out, int mask) {
    int key = keys[thread_x()], slot = mix(key) & mask;
    while (table[slot].x && table[slot].x != key) slot = (slot + 1) & mask;
    out[thread_x()] = table[slot].y;
}
CASE(hash_join_probe) {
    probe_table<<<1200, 256>>>((int2 *)filled<int>(2 * M, [](unsigned i) { return mix(i) % 2 * i; }),
                               integers(307200, 1e9), zeros<int>(307200), M - 1);
}

__global__ void bloom_insert(const unsigned *keys, unsigned *bits, unsigned mask) {
    unsigned hash = keys[thread_x()];
    for (int j = 0; j < 3; j++) hash = mix(hash + j), atomicOr(&bits[hash >> 5 & mask], 1 << hash % 32);
}
CASE(bloom_filter) { bloom_insert<<<700, 256>>>(integers<unsigned>(179200, ~0u), zeros<unsigned>(2 * M), 2 * M - 1); }

__global__ void count_by_warp(const uchar4 *pixels, unsigned *out, int n) {
    __shared__ unsigned counts[4][64];
    counts[threadIdx.x / 64][threadIdx.x % 64] = 0;
    __syncthreads();
    unsigned *own = counts[threadIdx.x / 32 % 4];
    for (int i = thread_x(); i < n; i += grid_threads()) {
        uchar4 p = pixels[i];
        atomicAdd(&own[(p.x + p.y + p.z) / 12], 1);
    }
    __syncthreads();
    if (int t = threadIdx.x; t < 64) atomicAdd(&out[t], counts[0][t] + counts[1][t] + counts[2][t] + counts[3][t]);
}
CASE(histogram_replicated) {
    count_by_warp<<<500, 256>>>((uchar4 *)integers<unsigned>(2000000, ~0u), zeros<unsigned>(64), 2000000);
}

__global__ void find_largest(const float *in, int *largest) { atomicMax(largest, __float_as_int(in[thread_x()])); }
CASE(atomic_maximum) { find_largest<<<1500, 256>>>(reals(384000), zeros<int>(1)); }

__global__ void pull_ranks(const int *starts, const int *sources, const float *ranks, float *out) {
    float sum = 0;
    for (int e = starts[thread_x()]; e < starts[thread_x() + 1]; e++)
        sum += ranks[sources[e]] / (starts[sources[e] + 1] - starts[sources[e]]);
    out[thread_x()] = 0.15f + 0.85f * sum;
}
CASE(page_rank) {
    int n = 64000, edges, *starts = row_starts(n, 20, edges);
    pull_ranks<<<n / 256, 256>>>(starts, integers(edges, n), reals(n), zeros<float>(n));
}

__global__ void relax_edges(const int3 *edges, const int *distances, int *next) {
    int3 edge = edges[thread_x()];
    int through = distances[edge.x] + edge.z / 8;
    if (through < distances[edge.y]) atomicMin(&next[edge.y], through);
}
CASE(shortest_path_step) {
    relax_edges<<<2000, 256>>>((int3 *)integers(1536000, 100000), integers(100000, 50000), integers(100000, 50000));
}

__global__ void find_roots(const int *parents, int *roots) {
    int at = thread_x();
    while (parents[at] != at) at = parents[at];
    roots[thread_x()] = at;
}
CASE(find_roots) {
    find_roots<<<800, 256>>>(filled<int>(204800, [](unsigned i) { return mix(i) % (i + 1); }), zeros<int>(204800));
}

__global__ void walk_trees(const float2 *nodes, const float *features, float *out, int trees) {
    float sum = 0;
    for (int tree = 0; tree < trees; tree++) {
        const float2 *own = nodes + tree * 256;
        int at = 1;
        while (at < 128) at = 2 * at + (features[thread_x() * 16 + int(16 * own[at].x)] > own[at].y);
        sum += own[at].y;
    }
    out[thread_x()] = sum;
}
CASE(decision_forest) { walk_trees<<<100, 256>>>((float2 *)reals(20 * 512), reals(409600), zeros<float>(25600), 20); }

__global__ void search_text(const char *text, const char *pattern, unsigned char *found, int length) {
    int j = 0;
    while (j < length && text[thread_x() + j] == pattern[j]) j++;
    found[thread_x()] = j == length;
}
CASE(text_search) {
    search_text<<<6000, 256>>>(integers<char>(1536012, 4), integers<char>(12, 4), zeros<unsigned char>(1536000), 12);
}

__global__ void edit_distances(const char *words, const char *query, int *out, int length) {
    int row[33];
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 0; i < length; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, diagonal + (words[thread_x() * length + i] != query[j - 1]));
            diagonal = row[j], row[j] = best;
        }
    }
    out[thread_x()] = row[length];
}
CASE(edit_distance) {
    edit_distances<<<120, 128>>>(integers<char>(15360 * 20, 26), integers<char>(20, 26), zeros<int>(15360), 20);
}

__constant__ char alphabet[65] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

__global__ void base_64(const unsigned char *in, char *out) {
    int i = thread_x(), bits = in[3 * i] << 16 | in[3 * i + 1] << 8 | in[3 * i + 2];
    for (int j = 0; j < 4; j++) out[4 * i + j] = alphabet[bits >> (18 - 6 * j) & 63];
}
CASE(base_64) { base_64<<<1500, 256>>>(integers<unsigned char>(1152000, 256), zeros<char>(1536000)); }

__global__ void checksums(const unsigned *data, unsigned *out, int words) {
    unsigned crc = ~0u;
    for (int j = 0; j < words; j++) {
        crc ^= data[j * grid_threads() + thread_x()];
        for (int bit = 0; bit < 32; bit++) crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
    }
    out[thread_x()] = ~crc;
}
CASE(crc_bitwise) { checksums<<<200, 256>>>(integers<unsigned>(819200, ~0u), zeros<unsigned>(51200), 16); }

__global__ void long_hash(unsigned *out) {
    unsigned w[16], a = 1, b = 2, c = 3, d = 4, e = 5;
    for (int j = 0; j < 16; j++) w[j] = thread_x() * (2 * j + 1);
#pragma unroll
    for (int round = 0; round < 160; round++) {
        unsigned &word = w[round % 16], mixed = word ^ w[(round + 2) % 16] ^ w[(round + 8) % 16] ^ w[(round + 13) % 16];
        word = mixed << 1 | mixed >> 31;
        unsigned next = (a << 5 | a >> 27) + (round / 20 % 2 ? b ^ c ^ d : (b & c) | (~b & d)) + e + word + 0x5a827999;
        e = d, d = c, c = b << 30 | b >> 2, b = a, a = next;
    }
    out[thread_x()] = a ^ b ^ c ^ d ^ e;
}
CASE(hash_unrolled) { long_hash<<<600, 256>>>(zeros<unsigned>(153600)); }

__global__ void sieve(char *composite, int limit) {
    int factor = 2 * thread_x() + 101;
    for (int multiple = factor * factor; multiple < limit; multiple += 2 * factor) composite[multiple] = 1;
}
CASE(sieve) { sieve<<<4, 128>>>(zeros<char>(2000000), 2000000); }

__global__ void tiny_reverse(int *data, int n) {
    __shared__ int copy[64];
    copy[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = copy[n - 1 - threadIdx.x];
}
CASE(tiny_reverse) { tiny_reverse<<<1, 64>>>(integers(64, 100), 64); }

__global__ void add_one_each(const int *a, const int *b, int *c) { c[blockIdx.x] = a[blockIdx.x] + b[blockIdx.x]; }
CASE(add_one_thread_blocks) {
    add_one_each<<<20000, 1>>>(integers(20000, 100), integers(20000, 100), zeros<int>(20000));
}
