// Locks and flags between lanes, warps, blocks, streams and the host. A scheduler that starves anyone hangs here.
#include "../harness/probe.h"

__device__ void lock(int *mutex) {
    while (atomicCAS(mutex, 0, 1) != 0) {
    }
    __threadfence();
}

__device__ void unlock(int *mutex) {
    __threadfence();
    *(volatile int *)mutex = 0;
}

__global__ void count_under_lock(int *cells, int every) {
    if (threadIdx.x % every) return;
    lock(&cells[0]);
    ((volatile int *)cells)[1] += 1;
    unlock(&cells[0]);
}

CASE(global_lock) {
    int *cells = device_array<int>(6);
    count_under_lock<<<1, 32>>>(cells, 1);
    count_under_lock<<<4, 96>>>(cells + 2, 1);
    count_under_lock<<<2000, 32>>>(cells + 4, 32);
    show_device("lock and count: lanes, warps, blocks", cells, 6);
}

__device__ __noinline__ void take_turn(volatile int *turn, int mine) {
    while (*turn != mine) {
    }
}

PROBE(lanes_take_turns_backwards, 1, 64) {
    __shared__ volatile int turn, trail;
    if (t == 0) turn = 63, trail = 0;
    __syncthreads();
    take_turn(&turn, t);
    int seen = trail;
    trail = (seen * 3 + t) % 1000;
    __threadfence_block();
    turn = t - 1;
    RECORD(seen);
}

PROBE(shared_lock_with_backoff, 2, 70) {
    __shared__ int mutex[3], count[3];
    if (t < 3) mutex[t] = count[t] = 0;
    __syncthreads();
    for (int round = 0; round < 3 * one; round++) {
        int which = (t + round) % 3;
        while (atomicExch(&mutex[which], 1)) __nanosleep(20);
        __threadfence_block();
        ((volatile int *)count)[which] += t;
        __threadfence_block();
        atomicExch(&mutex[which], 0);
    }
    __syncthreads();
    if (t < 3) RECORD(count[t]);
}

PROBE(ping_pong_between_branches, 1, 64) {
    volatile int *ball = memory;
    int hits = 0;
    if (t == 0) {
        for (; hits < 20; hits++, *ball += 1)
            while (*ball % 3 != 0) {
            }
    } else if (t == 31) {
        for (; hits < 20; hits++, atomicAdd(memory, 1))
            while (atomicAdd(memory, 0) % 3 != 1) {
            }
    } else if (t == 40) {
        for (; hits < 20; hits++, *ball += 1)
            while (PTX32("ld.acquire.gpu.b32 %0, [%1]", "l"(memory)) % 3 != 2) {
            }
    }
    __syncthreads();
    RECORD(*ball + hits);
}

__global__ void chained_scan(volatile int *prefixes) {
    __shared__ int before;
    if (threadIdx.x == 0) {
        while (blockIdx.x > 0 && prefixes[blockIdx.x - 1] == 0) {
        }
        before = blockIdx.x > 0 ? prefixes[blockIdx.x - 1] : 0;
    }
    __syncthreads();
    if (threadIdx.x == 63) prefixes[blockIdx.x] = before + 1 + blockIdx.x % 3;
}

CASE(blocks_wait_for_earlier_blocks) {
    int *prefixes = device_array<int>(3000);
    chained_scan<<<3000, 64>>>(prefixes);
    show_device("prefixes", prefixes, 3000);
}

// All of these blocks are resident at once on a GPU, and programs rely on it.
PROBE(hand_made_grid_barrier, 24, 40) {
    volatile int *values = memory + 1;
    int value = blockIdx.x;
    for (int round = 0; round < 3 * one; round++) {
        if (t == 0) {
            values[round * 24 + blockIdx.x] = value;
            __threadfence();
            atomicAdd(memory, 1);
            while (*(volatile int *)memory < 24 * (round + 1)) {
            }
        }
        __syncthreads();
        value += values[round * 24 + 23 - (blockIdx.x + round) % 24] * 2;
    }
    RECORD(value);
}

PROBE(last_block_sums, 50, 32) {
    if (t != 0) return;
    memory[1 + blockIdx.x] = blockIdx.x;
    __threadfence();
    if (atomicInc((unsigned *)memory, 49) == 49) {
        int sum = 0;
        for (int i = 0; i < 50; i++) sum += ((volatile int *)memory)[1 + i];
        atomicExch(&memory[100], sum);
    }
    if (blockIdx.x != 0) return;
    while (atomicOr(&memory[100], 0) == 0) {
    }
    RECORD(atomicOr(&memory[100], 0));
}

PROBE(spinning_on_clocks, 2, 64) {
    long long start = clock64();
    while (clock64() - start < 100000 + t * 100) {
    }
    for (unsigned begin = clock(); (unsigned)clock() - begin < 50000;) {
    }
    unsigned begin = PTX32("mov.u32 %0, %%globaltimer_lo", "n"(0));
    while (PTX32("mov.u32 %0, %%globaltimer_lo", "n"(0)) - begin < 100000) {
    }
    RECORD(clock64() - start >= 150000);
}

__global__ void answer(volatile int *question, volatile int *reply, int rounds) {
    for (int round = 1; round <= rounds; round++) {
        while (*question < round) {
        }
        *reply = round;
        __threadfence_system();
    }
}

CASE(host_and_kernel_converse) {
    volatile int *flags = pinned_array<int>(2);
    answer<<<1, 1>>>(flags, flags + 1, 20);
    SHOW(cudaStreamQuery(0));
    for (int round = 1; round <= 20; round++) {
        flags[0] = round;
        while (flags[1] < round) {
        }
    }
    SHOW(cudaDeviceSynchronize());
    SHOW_VALUE(flags[1]);
}

CASE(kernels_in_several_streams_converse) {
    constexpr int LINKS = 5;
    int *flags = device_array<int>(LINKS + 1), *go = pinned_array<int>(1);
    cudaStream_t streams[LINKS + 1];
    for (cudaStream_t &stream : streams) MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    // Each kernel waits for one that is launched later, and the last for a copy.
    for (int i = 0; i < LINKS; i++) answer<<<1, 1, 0, streams[i]>>>(flags + i + 1, flags + i, 1);
    *go = 1;
    MUST(cudaMemcpyAsync(flags + LINKS, go, sizeof(int), cudaMemcpyHostToDevice, streams[LINKS]));
    SHOW(cudaStreamSynchronize(streams[0]));
    show_device("flags", flags, LINKS + 1);
}
