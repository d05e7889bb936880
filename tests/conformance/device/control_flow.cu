// Divergence, loops, calls and launch geometry, without any communication between threads.
#include "../harness/probe.h"

PROBE(nested_divergence, 1, 64) {
    int path = 0;
    if (t & 1) {
        if (t & 2) {
            for (int i = 0; i < t % 5; i++) path = path * 3 + (noise(i + t) & 1 ? 1 : 2);
        } else if (t > 40) {
            RECORD_AS("inner branch", t);
            path = -1;
        }
    } else if (t % 6 == 0) {
        if (t == 12) return;
        path = 100 / (t + one);
    }
    RECORD(path);
}

PROBE(loop_exits, 1, 64) {
    int steps = 0, skipped = 0;
    for (int n = t + one; n != 1; steps++) {
        n = n & 1 ? 3 * n + 1 : n / 2;
        if (n % 7 == 0) continue;
        if (n > 500) break;
        skipped++;
    }
    RECORD(steps);
    RECORD(skipped);
    // The counter is the same in every lane while they loop, and differs once they have left.
    int i = 0, j = 0;
    for (; i < 6 * one; i++)
        for (j = 0; j < 6 * one; j++)
            if (noise(t * 36 + i * 6 + j) % 23 == 0) goto found;
found:
    RECORD(i * 10 + j);
    int never = 7;
    for (int k = t; k < 0; k += one) never++;
    RECORD(never);
    int a = t, b = 1, c = 2;
    for (int k = 0; k < t % 4 * one; k++) {
        int first = a;
        a = b, b = c, c = first;
    }
    RECORD_AS("rotated", a * 10000 + b * 100 + c);
}

PROBE(switches, 1, 32) {
    int value = 0;
    switch (t * one % 9) {
    case 0: value += 5;
    case 1: value += memory[t] + 1; break;
    case 2:
        for (int i = 0; i < t; i++) value += noise(i) & 3;
        break;
    case 4: return;
    case 5: value = -t;
    case 7: value *= 3; break;
    default: value = 99;
    }
    RECORD(value);
    RECORD_AS("brx.idx",
              (int)PTX32("targets: .branchtargets A, B, C; mov.b32 %0, 0; brx.idx %1, targets;"
                         "A: add.s32 %0, %0, 1; B: add.s32 %0, %0, 10; bra D; C: mov.b32 %0, 500; D: add.s32 %0, %0, 0",
                         "r"(t % 3)));
}

// In PTX, so that no compiler straightens them first.
PROBE(irreducible_loops, 1, 64) {
    RECORD_AS("two entries", PTX32(".reg .b32 n; mov.b32 n, %1; mov.b32 %0, 1; setp.ne.b32 p, %2, 0; @p bra B;"
                                   "A: mad.lo.s32 %0, %0, 3, n; sub.s32 n, n, 1; setp.le.s32 p, n, 0; @p bra END;"
                                   "B: xor.b32 %0, %0, 0x55; sub.s32 n, n, 2; setp.gt.s32 p, n, 0; @p bra A;"
                                   "END: add.s32 %0, %0, n",
                                   "r"(t % 13), "r"(t & 4)));
    RECORD_AS(
        "three in a ring",
        PTX32(
            ".reg .b32 s; mov.b32 s, %1; mov.b32 %0, 0; setp.eq.b32 p, %2, 1; @p bra B; setp.eq.b32 p, %2, 2; @p bra C;"
            "A: add.s32 %0, %0, 1; shr.u32 s, s, 1; setp.eq.b32 p, s, 0; @p bra END; and.b32 s, s, 0xfffff; "
            "setp.gt.u32 p, s, 999; @p bra C;"
            "B: add.s32 %0, %0, 0x100; shr.u32 s, s, 2; setp.lt.u32 p, s, 77; @p bra A;"
            "C: add.s32 %0, %0, 0x10000; shr.u32 s, s, 1; setp.gt.u32 p, s, 5000; @p bra B; bra A;"
            "END: add.s32 %0, %0, s",
            "r"(noise(t)), "r"(t % 3)));
}

PROBE(paths_that_never_return, 2, 32) {
    int value = 1;
    if (t % 3 == 0) {
        if (one == 2) __trap();
        value = 2 + memory[t];
    }
    RECORD(value);
    if (t > 100 * one)
        for (;;) ((volatile int *)memory)[1] = t;
    if (t & 4) asm volatile("exit;");
    RECORD_AS("after exit", t);
}

PROBE(guarded_accesses, 1, 32) {
    int *maybe = t & one ? memory + t : nullptr;
    if (maybe) *maybe = t;
    RECORD(maybe ? *maybe : -1);
    int *nowhere = (int *)(size_t)(one - 1);
    if (t > 50 * one) RECORD_AS("uniform load that no lane reaches", *nowhere);
    RECORD(t % 4 ? 1000 / (t % 4 * one) : 0);
    if (t == 5) memory[100] = t + one;
    __syncwarp();
    RECORD(memory[100]);
}

PROBE(wrapping_indices, 1, 32) {
    for (int i = t; i < 512; i += 32) memory[i] = i;
    __syncwarp();
    RECORD(memory[(unsigned char)(t + 240 * one)]);
    RECORD(memory[256 + (signed char)(t + 112 * one)]);
    RECORD(memory[(0xfffffff0u * one + t) % 512]);
    RECORD((memory - 0xfffffff0ull * (t < 16))[0xfffffff0u * one + t]);
    RECORD((long long)(int)(0x7ffffff0u * one + t));
    RECORD(memory[31 - t] + memory[t ^ (5 * one)] * 100);
    RECORD(memory[t / 3] + memory[t * 7] * 100);
}

struct Mixed {
    char tag;
    double weight;
    short parts[3];
};

__device__ __noinline__ Mixed mix(Mixed in, signed char small, float scale, long long wide) {
    if (small < 0) return Mixed{'n', -in.weight, {small, in.parts[2], 0}};
    for (int i = 0; i < small % 3; i++) in.parts[i] += wide >> 40;
    in.weight *= scale;
    return in;
}

__device__ __noinline__ void bump(int *target, int by) { *target += by; }
__device__ __noinline__ bool is_odd(unsigned short value) { return value & 1; }
__device__ __noinline__ float4 reversed(float4 v) { return make_float4(v.w, v.z, v.y, v.x); }

__device__ __noinline__ int twice_nested(int value) {
    int local = value;
    if (is_odd(value)) bump(&local, 100);
    if (value == 9) asm volatile("exit;");
    return local;
}

PROBE(calls, 1, 32) {
    Mixed out = mix(Mixed{'a', t * 0.5, {1, 2, (short)-t}}, t - 8, 4.0f, (long long)t << 40);
    RECORD((int)out.tag);
    RECORD(out.weight);
    RECORD(out.parts[0] * 10000 + out.parts[1] * 100 + out.parts[2]);
    RECORD(reversed(make_float4(t, 1, 2, -t)).x);
    __shared__ int tile[32];
    int local = 1;
    tile[t] = 2;
    bump(t % 3 == 0 ? &local : t % 3 == 1 ? &tile[t] : &memory[t], 10);
    RECORD(local * 10000 + tile[t] * 100 + memory[t]);
    if (t % 4 != 2) RECORD(twice_nested(t));
    RECORD_AS("after an exit in a callee", t);
}

#define SPECIAL(name) RECORD_AS(name, PTX32("mov.u32 %0, %%" name, "n"(0)))

PROBE_KERNEL(geometry) {
    RECORD((int)(threadIdx.z * 10000 + threadIdx.y * 100 + threadIdx.x));
    RECORD((int)(blockIdx.z * 100 + blockIdx.y * 10 + blockIdx.x));
    RECORD((int)(blockDim.z * 1000000 + blockDim.y * 10000 + blockDim.x));
    RECORD((int)(gridDim.z * 100 + gridDim.y * 10 + gridDim.x));
    SPECIAL("laneid");
    RECORD(__ballot_sync(ALL, threadIdx.y & 1));
    if (threadIdx.y == 0) RECORD_AS("first row", (int)threadIdx.x);
    if (threadIdx.x == 1) RECORD_AS("second column", (int)threadIdx.z);
}

CASE(block_shapes) {
    const dim3 blocks[] = {1, 31, 33, 1024, {16, 16}, {7, 5}, {1, 40}, {3, 5, 7}, {1, 1, 64}, {48, 3}, {8, 2, 4}};
    for (dim3 block : blocks) {
        printf("-- %u x %u x %u\n", block.x, block.y, block.z);
        run_probe(geometry, volume(block) < 200 ? dim3(2, 3, 2) : dim3(2), block);
    }
}

PROBE(special_registers, 1, 32, 1000) {
    SPECIAL("lanemask_eq");
    SPECIAL("lanemask_lt");
    SPECIAL("lanemask_le");
    SPECIAL("lanemask_gt");
    SPECIAL("lanemask_ge");
    SPECIAL("nwarpid");
    SPECIAL("dynamic_smem_size");
    SPECIAL("cluster_nctarank");
    RECORD(warpSize);
    RECORD(PTX32("mov.u32 %0, %%smid", "n"(0)) < PTX32("mov.u32 %0, %%nsmid", "n"(0)));
    RECORD(PTX32("mov.u32 %0, %%warpid", "n"(0)) < 64);
    long long before = clock64();
    __nanosleep(1000);
    RECORD(clock64() > before);
}
