// Block barriers: in loops, under conditions, in calls, with threads that have exited, and the counted forms.
#include "../harness/probe.h"

PROBE_KERNEL(scan) {
    __shared__ int sums[1024];
    sums[t] = noise(t + block_in_grid()) % 10;
    for (int step = 1; step < volume(blockDim); step *= 2) {
        __syncthreads();
        int left = t >= step ? sums[t - step] : 0;
        __syncthreads();
        sums[t] += left;
    }
    RECORD(sums[t]);
}

CASE(barriers_in_a_loop) {
    const dim3 blocks[] = {1, 33, 100, 1024, {5, 7, 3}, {16, 16}};
    for (dim3 block : blocks) run_probe(scan, 3, block);
}

PROBE(conditional_barriers_in_nested_loops, 4, 96) {
    __shared__ int ring[96], leader_visits;
    ring[t] = t;
    if (t == 0) leader_visits = 0;
    int tail_visits = 0;
    for (int i = 0; i < 3 * one; i++) {
        for (int j = 0; j < i + blockIdx.x; j++) {
            if ((i + j + blockIdx.x) % 2) {
                __syncthreads();
                int next = ring[(t + 37) % 96];
                __syncthreads();
                ring[t] = next + j;
                if (j == 3) break;
            } else if (t == 0) {
                leader_visits++;
            }
            tail_visits++;
        }
        if (blockIdx.x == 2 && i == 1) break;
    }
    __syncthreads();
    RECORD(ring[t]);
    RECORD(tail_visits);
    RECORD(leader_visits);
}

PROBE(loop_condition_in_shared_memory, 2, 70) {
    __shared__ int values[70], changed;
    values[t] = noise(t + blockIdx.x) % 100;
    int rounds = 0;
    do {
        __syncthreads();
        if (t == 0) changed = 0;
        for (int parity = 0; parity < 2; parity++) {
            __syncthreads();
            if (t % 2 == parity && t < 69 && values[t] > values[t + 1]) {
                int larger = values[t];
                values[t] = values[t + 1], values[t + 1] = larger, changed = 1;
            }
        }
        __syncthreads();
        rounds++;
    } while (changed);
    RECORD(values[t]);
    RECORD(rounds);
}

PROBE(exited_threads, 2, 128) {
    __shared__ int tile[128];
    tile[t] = -1;
    __syncthreads();
    if (t >= 70 * one || t % 5 == 0) return;
    tile[t] = t;
    __syncthreads();
    RECORD(tile[69 - t]);
    RECORD(__syncthreads_count(1));
    RECORD(__syncthreads_and(t < 70));
}

PROBE(warps_leave_a_barrier_loop_one_by_one, 1, 150) {
    __shared__ int total;
    if (t == 149) total = 0;
    int seen = 0;
    for (int round = 0; round <= t / 32 * one; round++) {
        __syncthreads();
        atomicAdd(&total, 1);
        __syncthreads();
        seen = total;
    }
    RECORD(seen);
}

PROBE(reducing_barriers, 2, 75) {
    RECORD(__syncthreads_count(t % 3 == blockIdx.x));
    RECORD(__syncthreads_and(t != 74 * blockIdx.x + 74));
    RECORD(__syncthreads_or(t == 74 * blockIdx.x + 74));
    RECORD_PTX("setp.lt.s32 p, %1, 10; barrier.red.popc.u32 %0, 3, !p", "r"(t));
    RECORD_PTX("setp.lt.s32 p, %1, 99; barrier.cta.red.and.aligned.pred q, 1, p; selp.b32 %0, 1, 0, q", "r"(t));
    int rounds = 0;
    while (__syncthreads_or(rounds < t / 8)) rounds++;
    RECORD(rounds);
}

// barrier.sync counts threads, whichever instruction each of them waits at.
PROBE(one_barrier_from_two_places, 1, 64) {
    __shared__ int tile[64];
    if (t % 3 == 0) {
        tile[t] = t * 2;
        asm volatile("barrier.sync 0; // first" ::: "memory");
        RECORD(tile[63 - t]);
    } else {
        tile[t] = -t;
        asm volatile("barrier.sync 0; // second" ::: "memory");
        RECORD(tile[(t + 32) % 64]);
    }
}

__device__ __noinline__ int block_sum(int value) {
    __shared__ int sum;
    __syncthreads();
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    atomicAdd(&sum, value);
    __syncthreads();
    return sum;
}

PROBE(barriers_in_a_callee, 2, 90) {
    int kept[4] = {t, 2 * t, 3 * t, 4 * t}, total = 0;
    for (int i = 0; i < 3 * one; i++) total += block_sum(kept[(i + t) % 4]);
    RECORD(total);
    RECORD(block_sum(total % 7 + t) + kept[t % 4]);
}

PROBE(producer_and_consumer, 1, 128) {
    __shared__ int slot[32];
    int total = 0, warp = t / 32;
    for (int round = 0; round < 5 * one; round++) {
        if (warp == 3) {
            slot[t % 32] = round * t;
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else if (warp == 0) {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            total += slot[31 - t];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
    RECORD(total);
}

PROBE(halves_with_barriers_of_their_own, 1, 128) {
    __shared__ int tile[128];
    int half = t / 64, value = t;
    for (int round = 0; round < 2 + 3 * half; round++) {
        tile[t] = value;
        asm volatile("bar.sync %0, %1;" ::"r"(14 + half), "r"(64 * one) : "memory");
        value += tile[half * 64 + (t + 33) % 64];
        asm volatile("barrier.sync %0, 64;" ::"r"(14 + half) : "memory");
    }
    RECORD(value);
    RECORD_PTX("setp.lt.s32 p, %1, 70; bar.red.popc.u32 %0, %2, 64, p", "r"(t), "r"(4 + half));
}

PROBE(volatile_warp_reduction, 2, 128) {
    __shared__ int storage[128];
    volatile int *sums = storage;
    sums[t] = noise(t + blockIdx.x * 128) % 100;
    __syncthreads();
    if (t < 64) sums[t] += sums[t + 64];
    __syncthreads();
    if (t < 32) {
        sums[t] += sums[t + 32];
        sums[t] += sums[t + 16];
        sums[t] += sums[t + 8];
        sums[t] += sums[t + 4];
        sums[t] += sums[t + 2];
        sums[t] += sums[t + 1];
    }
    if (t == 0) RECORD_AS("unguarded steps", sums[0]);
    __syncthreads();
    sums[t] = t;
    for (int step = 16 * one; step > 0; step /= 2)
        if (t % 32 < step) sums[t] += sums[t + step];
    if (t % 32 == 0) RECORD_AS("guarded steps", sums[t]);
}
