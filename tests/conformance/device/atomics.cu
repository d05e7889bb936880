// atom and red: the meaning of each operation in each state space, then their atomicity under contention.
#include "../harness/probe.h"
#include "../harness/sheet.h"

// Each row has a cell of its own that starts as operand 0. A form prints what the cell becomes.
#define ON_CELL(v, width, space, cell, instruction)                                                                    \
    SEQUENCE(v, "st" space ".b" width " [" cell "], " #v "0; " instruction "; ld.volatile" space ".b" width " " #v     \
                ", [" cell "]")
#define ATOM_IN(space, cell, v, width, op)                                                                             \
    ON_CELL(v, width, space, cell, "atom" space op width " " #v ", [" cell "], " #v "1")
#define ATOM(v, width, op)                                                                                             \
    ATOM_IN(".global", "in_global", v, width, op);                                                                     \
    ATOM_IN(".shared", "in_shared", v, width, op)
#define BOTH_WIDTHS(op)                                                                                                \
    ATOM(r, "32", op);                                                                                                 \
    ATOM(l, "64", op)

__device__ uint64_t cells[OPERAND_ROWS];

SHEET(operations) {
#ifdef __CUDA_ARCH__
    __shared__ uint64_t tile[ROWS_PER_BLOCK];
    asm volatile(".reg .b64 in_global, in_shared, to_global, to_shared; mov.b64 to_global, %0; mov.b64 to_shared, %1;"
                 "cvta.to.global.u64 in_global, to_global; cvta.to.shared.u64 in_shared, to_shared;" ::"l"(
                     &cells[blockIdx.x * ROWS_PER_BLOCK + threadIdx.x]),
                 "l"(&tile[threadIdx.x]));
#endif
    BOTH_WIDTHS(".add.u");
    BOTH_WIDTHS(".min.s");
    BOTH_WIDTHS(".min.u");
    BOTH_WIDTHS(".max.s");
    BOTH_WIDTHS(".max.u");
    BOTH_WIDTHS(".and.b");
    BOTH_WIDTHS(".or.b");
    BOTH_WIDTHS(".xor.b");
    BOTH_WIDTHS(".exch.b");
    ATOM(r, "32", ".inc.u");
    ATOM(r, "32", ".dec.u");
    // The f32 sum flushes denormals in global memory and keeps them in shared memory, also through a generic address.
    ATOM(f, "32", ".add.f");
    ATOM(d, "64", ".add.f");
    ATOM_IN("", "to_global", f, "32", ".add.f");
    ATOM_IN("", "to_shared", f, "32", ".add.f");
    ATOM_IN("", "to_shared", r, "32", ".acq_rel.cta.max.s");
    ATOM_IN("", "to_global", l, "64", ".relaxed.sys.add.u");
    ON_CELL(h, "16", ".global", "in_global", "atom.global.cas.b16 h, [in_global], h1, h2");
    ON_CELL(h, "16", ".shared", "in_shared", "atom.shared.cas.b16 h, [in_shared], h1, h2");
    ON_CELL(r, "32", ".global", "in_global", "atom.acquire.gpu.global.cas.b32 r, [in_global], r1, r2");
    ON_CELL(l, "64", "", "to_shared", "atom.cas.b64 l, [to_shared], l1, l2");
    ON_CELL(r, "32", ".global", "in_global", "red.release.gpu.global.add.s32 [in_global], r1");
    ON_CELL(r, "32", ".shared", "in_shared", "red.shared.inc.u32 [in_shared], r1");
    ON_CELL(f, "32", ".global", "in_global", "red.global.add.f32 [in_global], f1");
    ON_CELL(l, "64", "", "to_global", "@p0 red.min.s64 [to_global], l1");
    SEQUENCE(r, "st.global.b32 [in_global], r0; atom.global.dec.u32 r, [in_global], r1");
    SEQUENCE(f, "st.global.b32 [in_global], f0; atom.global.add.f32 f, [in_global], f1");
    SEQUENCE(l, "st.shared.b64 [in_shared], l0; atom.shared.cas.b64 l, [in_shared], l1, l2");
    SEQUENCE(r, "membar.cta; membar.gl; membar.sys; fence.sc.gpu; fence.acq_rel.cluster; mov.b32 r, r0");
}

struct Totals {
    int sum, low, high, by_cas, bins[7];
    unsigned ring, parity;
    unsigned long long wide, exchanged;
    float real;
    double precise;
};

__device__ void contend(Totals *totals, int id) {
    atomicAdd(&totals->sum, id % 5);
    atomicSub(&totals->sum, 1);
    atomicMin(&totals->low, (int)noise(id));
    atomicMax(&totals->high, (int)noise(id));
    atomicInc(&totals->ring, 1000);
    atomicXor(&totals->parity, noise(id));
    if (id % 3) atomicAdd(&totals->bins[noise(id) % 7], 1);
    atomicAdd(&totals->wide, 0xffffffffull + atomicExch(&totals->exchanged, id));
    atomicAdd(&totals->real, 0.5f);
    atomicAdd(&totals->precise, id * 0.25);
    for (int seen = 0, old; id % 16 == 0 && (old = atomicCAS(&totals->by_cas, seen, seen + 3)) != seen;) seen = old;
}

__global__ void contend_in_global(Totals *totals) { contend(totals, blockIdx.x * blockDim.x + threadIdx.x); }

__global__ void contend_in_shared(Totals *totals) {
    __shared__ Totals local;
    if (threadIdx.x == 0) local = Totals{};
    __syncthreads();
    contend(&local, threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 0) *totals = local;
}

static void show_totals(const Totals *on_device) {
    Totals totals;
    MUST(cudaMemcpy(&totals, on_device, sizeof totals, cudaMemcpyDeviceToHost));
    printf("sum %d, low %d, high %d, by CAS %d, ring %u, parity %x, wide %llx, real %g, precise %.2f\n", totals.sum,
           totals.low, totals.high, totals.by_cas, totals.ring, totals.parity, totals.wide + totals.exchanged,
           totals.real, totals.precise);
    show_host("bins", totals.bins, 7);
}

CASE(contention) {
    Totals *totals = device_array<Totals>(2);
    contend_in_global<<<200, 250>>>(totals);
    contend_in_shared<<<1, 1000>>>(totals + 1);
    show_totals(totals);
    show_totals(totals + 1);
}

PROBE(tickets_are_unique, 1, 200) {
    __shared__ int next, taken[600];
    for (int i = t; i < 600; i += 200) taken[i] = next = 0;
    __syncthreads();
    taken[atomicAdd(&next, 1)]++;
    if (t % 3) memory[1 + atomicAdd(memory, 2)]++;
    memory[1000 + t % 4 * 50 + atomicAdd(&memory[900 + t % 4], 1)]++;
    __syncthreads();
    RECORD(taken[t]);
    RECORD(memory[1 + 2 * t]);
    RECORD(memory[1000 + t]);
}

PROBE(wide_and_vector_forms, 1, 32) {
    float4 *sums = (float4 *)memory;
    atomicAdd(sums, make_float4(1, t, -2, 0.5f));
    atomicAdd((float2 *)(sums + 1), make_float2(t, 3));
    struct alignas(16) Pair {
        long long low, high;
    } *pair = (Pair *)(sums + 2), seen = {}, old;
    while (old = atomicCAS(pair, seen, Pair{seen.low + 1, seen.high + t}), old.low != seen.low) seen = old;
    __syncthreads();
    if (t < 6) RECORD(((float *)memory)[t]);
    if (t == 0) RECORD(atomicExch(pair, Pair{7, 8}).high);
    if (t == 0) RECORD(pair->low);
}
