// Shuffle, vote, match and redux, with full, partial and divergent masks.
#include "../harness/probe.h"

PROBE(shuffles, 1, 32) {
    RECORD(__shfl_sync(ALL, t, 5));
    RECORD(__shfl_sync(ALL, t, t * 7));
    RECORD(__shfl_sync(ALL, t, -3 * one));
    RECORD(__shfl_sync(ALL, t, 1000 + t, 8));
    RECORD(__shfl_up_sync(ALL, t, 3));
    RECORD(__shfl_up_sync(ALL, t, t % 5, 16));
    RECORD(__shfl_up_sync(ALL, t, 33 * one));
    RECORD(__shfl_down_sync(ALL, t, 3));
    RECORD(__shfl_down_sync(ALL, t, 2 * one, 4));
    RECORD(__shfl_down_sync(ALL, t, 32));
    RECORD(__shfl_xor_sync(ALL, t, 21));
    RECORD(__shfl_xor_sync(ALL, t, 9 * one, 8));
    RECORD(__shfl_xor_sync(ALL, t, 1, 1));
    RECORD(__shfl_sync(ALL, one + 6, t ^ 1));
    RECORD(__shfl_down_sync(ALL, t * 0.25, 1));
    RECORD(__shfl_xor_sync(ALL, (long long)t << 33, 1));
#define WITH_PREDICATE(mode)                                                                                           \
    RECORD_PTX("shfl.sync." mode ".b32 %0|p, %1, %2, %3, -1; @p or.b32 %0, %0, 0x100", "r"(t), "r"(noise(t)),          \
               "r"(noise(t + 32)));                                                                                    \
    RECORD_PTX("shfl.sync." mode ".b32 %0|p, %1, 3, 0x1805, -1; @p or.b32 %0, %0, 0x100", "r"(t))
    WITH_PREDICATE("up");
    WITH_PREDICATE("down");
    WITH_PREDICATE("bfly");
    WITH_PREDICATE("idx");
}

PROBE(votes, 1, 40) {
    RECORD(__activemask());
    RECORD(__ballot_sync(ALL, t % 3 == 0));
    RECORD(__ballot_sync(ALL, one));
    RECORD(__all_sync(ALL, t < 36));
    RECORD(__all_sync(ALL, t < 40));
    RECORD(__any_sync(ALL, t == 35));
    RECORD(__uni_sync(ALL, t > 33));
    RECORD_PTX("setp.lt.s32 p, %1, 4; vote.sync.ballot.b32 %0, !p, -1", "r"(t));
}

PROBE(matches, 1, 32) {
    RECORD(__match_any_sync(ALL, t % 3));
    RECORD(__match_any_sync(ALL, (long long)(t / 10) << 32));
    RECORD(__match_any_sync(ALL, t < 16 ? 0.0f : -0.0f));
    int same;
    RECORD(__match_all_sync(ALL, one, &same));
    RECORD(same);
    RECORD(__match_all_sync(ALL, (long long)(t / 31) << 32, &same));
    RECORD(same);
    if (t % 4 == 1) RECORD(__match_all_sync(0x22222222, t % 4, &same));
}

PROBE(reductions, 1, 64) {
    unsigned bits = noise(t);
    RECORD(__reduce_add_sync(ALL, bits));
    RECORD(__reduce_add_sync(ALL, one));
    RECORD(__reduce_min_sync(ALL, bits));
    RECORD(__reduce_max_sync(ALL, bits));
    RECORD(__reduce_min_sync(ALL, (int)bits));
    RECORD(__reduce_max_sync(ALL, (int)bits));
    RECORD(__reduce_and_sync(ALL, bits | 0xf00f));
    RECORD(__reduce_or_sync(ALL, bits & 0xf00f));
    RECORD(__reduce_xor_sync(ALL, bits));
}

PROBE(groups_with_masks_of_their_own, 1, 32) {
    unsigned group = 0xffu << (t & 24);
    RECORD(__ballot_sync(group, t % 3 == 0));
    RECORD(__any_sync(group, t == 9));
    RECORD(__all_sync(group, t != 9));
    RECORD(__shfl_xor_sync(group, t, 7));
    RECORD(__reduce_add_sync(group, t));
    RECORD(__match_any_sync(group, t & 1));
    RECORD(__reduce_max_sync(__match_any_sync(ALL, t % 5), t));
    int value = t;
    for (int round = 0; round <= t / 8 * one; round++) value += __shfl_sync(group, value, round, 8);
    RECORD(value);
}

PROBE(under_divergence, 1, 32) {
    unsigned odd = __ballot_sync(ALL, t & 1);
    if (t & 1)
        RECORD(__shfl_down_sync(odd, t, 2));
    else
        RECORD(__ballot_sync(~odd, t > 10));
    int rounds = 0;
    unsigned looping = ALL;
    while (looping = __ballot_sync(looping, rounds < t / 4), rounds < t / 4) rounds++;
    RECORD(looping);
    if (t >= 20) return;
    RECORD_AS("ballot after lanes exit", __ballot_sync(ALL, 1));
    RECORD_AS("sum after lanes exit", __reduce_add_sync(0xfffff, t));
}

PROBE(two_instructions_meet, 1, 32) {
    if (t < 16)
        RECORD_PTX("shfl.sync.bfly.b32 %0, %1, 16, 31, -1", "r"(t + 0x100));
    else
        RECORD_PTX("shfl.sync.bfly.b32 %0, %1, 17, 31, 0xffffffff", "r"(t + 0x200));
    __shared__ int tile[32];
    if (t % 3) {
        tile[t] = t;
        __syncwarp();
        RECORD(tile[31 - t]);
    } else {
        tile[t] = -t;
        __syncwarp();
        RECORD(tile[(t + 1) % 32]);
    }
}

__device__ __noinline__ int warp_sum(int value) {
    for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(ALL, value, step);
    return value;
}

PROBE(a_late_lane_is_waited_for, 1, 32) {
    unsigned value = t;
    if (t == 7)
        for (int i = 0; i < 20000 * one; i++) value = noise(value) + ((volatile int *)memory)[0];
    RECORD(__shfl_sync(ALL, value, 7));
    if (t & 1)
        RECORD(warp_sum(t));
    else
        RECORD(warp_sum(100 * t) + 1);
}

PROBE(aggregated_atomic, 2, 64) {
    if (noise(t) % 3) {
        unsigned active = __activemask();
        int leader = __ffs(active) - 1, base = 0;
        if (t % 32 == leader) base = atomicAdd(&memory[blockIdx.x], __popc(active));
        base = __shfl_sync(active, base, leader);
        memory[100 + blockIdx.x * 64 + base + __popc(active & ((1u << t % 32) - 1))]++;
    }
    __syncthreads();
    RECORD(memory[100 + blockIdx.x * 64 + t]);
}

PROBE(election, 1, 32) {
    RECORD_PTX("elect.sync %0|p, -1; @p or.b32 %0, %0, 0x100", "n"(0));
    if (t >= 12) RECORD_PTX("elect.sync %0|p, 0xfffff000; @p or.b32 %0, %0, 0x100", "n"(0));
}
