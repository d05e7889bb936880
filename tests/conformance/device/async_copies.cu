// mbarrier, cp.async and cp.async.bulk.
// nvcc: -Xptxas --suppress-async-bulk-multicast-advisory-warning
#include "../harness/probe.h"

#define RUN(text, ...) asm volatile("{ .reg .b64 state; " text "; }" ::__VA_ARGS__ : "memory")

__device__ void wait_for_phase(unsigned barrier, int parity) {
    while (!PTX32("mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p", "r"(barrier), "r"(parity))) {
    }
}

__device__ void number(int *memory, int count) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) memory[i] = 0x1010101 * (i % 100);
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
}

PROBE(mbarrier_states, 1, 1) {
    __shared__ uint64_t storage;
    unsigned barrier = shared_address(&storage);
#define DONE(parity)                                                                                                   \
    PTX32("mbarrier.test_wait.parity.shared.b64 p, [%1], " #parity "; selp.b32 %0, 1, 0, p", "r"(barrier))
    RUN("mbarrier.init.shared.b64 [%0], 4", "r"(barrier));
    RECORD_AS("fresh: phases 0 and 1 done", DONE(0) * 16 + DONE(1));
    RECORD_PTX(".reg .b64 s; mbarrier.arrive.noComplete.shared.b64 s, [%1], 2; mbarrier.pending_count.b64 %0, s",
               "r"(barrier));
    RECORD_PTX(".reg .b64 s; mbarrier.arrive.b64 s, [%1]; mbarrier.test_wait.b64 p, [%1], s; selp.b32 %0, 1, 0, p",
               "l"(&storage));
    RECORD_PTX(".reg .b64 s; mbarrier.arrive_drop.b64 s, [%1]; mbarrier.test_wait.b64 p, [%1], s; selp.b32 %0, 1, 0, p",
               "l"(&storage));
    RECORD_AS("after four arrivals", DONE(0) * 16 + DONE(1));
    RUN("mbarrier.expect_tx.relaxed.cta.shared.b64 [%0], 48; mbarrier.arrive.shared.b64 state, [%0], 3", "r"(barrier));
    RECORD_AS("while bytes are expected", DONE(0) * 16 + DONE(1));
    RUN("mbarrier.complete_tx.relaxed.cta.shared.b64 [%0], 48", "r"(barrier));
    RECORD_AS("once they have come", DONE(0) * 16 + DONE(1));
    RUN("mbarrier.inval.shared.b64 [%0]", "r"(barrier));
}

PROBE(mbarrier_ring, 2, 80) {
    __shared__ uint64_t storage[2];
    __shared__ int slot[40];
    unsigned full = shared_address(&storage[0]), empty = shared_address(&storage[1]);
    if (t < 2) RUN("mbarrier.init.shared.b64 [%0], 40", "r"(full + 8 * t));
    __syncthreads();
    int total = 0;
    for (int round = 0; round < 6 * one; round++) {
        if (t % 2) {
            wait_for_phase(empty, ~round & 1);
            slot[t / 2] = round * t;
            RUN("mbarrier.arrive.release.cta.shared::cta.b64 _, [%0]", "r"(full));
        } else {
            wait_for_phase(full, round & 1);
            total += slot[39 - t / 2];
            RUN("mbarrier.arrive.shared.b64 state, [%0]", "r"(empty));
        }
    }
    RECORD(total);
}

PROBE(copies, 1, 16) {
    __shared__ uint4 tile[16];
    __shared__ uint64_t storage;
    number(memory, 256);
#define COPY(text)                                                                                                     \
    tile[t] = {ALL, ALL, ALL, ALL};                                                                                    \
    RUN(".reg .pred p; setp.lt.u32 p, %2, 8; " text, "r"(shared_address(&tile[t])), "l"(memory + 4 * t + 4), "r"(t));  \
    RECORD_AS(text, (uint64_t)(tile[t].w ^ tile[t].y) << 32 | (tile[t].z & 0xffff0000 | tile[t].x & 0xffff))
    COPY("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all");
    COPY("cp.async.ca.shared.global [%0], [%1], 8; cp.async.commit_group; cp.async.wait_group 0");
    COPY("cp.async.cg.shared.global.L2::128B [%0], [%1], 16; cp.async.commit_group; cp.async.commit_group; "
         "cp.async.wait_group 1");
    COPY("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all");
    COPY("cp.async.ca.shared.global [%0], [%1], 16, p; cp.async.wait_all");
    unsigned barrier = shared_address(&storage);
    if (t == 0) RUN("mbarrier.init.shared.b64 [%0], 16", "r"(barrier));
    __syncthreads();
    RUN("cp.async.ca.shared.global [%0], [%1], 4; cp.async.mbarrier.arrive.noinc.shared.b64 [%2]",
        "r"(shared_address(&tile[t].x)), "l"(memory + t), "r"(barrier));
    wait_for_phase(barrier, 0);
    RECORD(tile[15 - t].x);
    RUN("cp.async.ca.shared.global [%0], [%1], 4; cp.async.mbarrier.arrive.shared.b64 [%2]; mbarrier.arrive.shared.b64 "
        "_, [%2]",
        "r"(shared_address(&tile[t].y)), "l"(memory + 2 * t), "r"(barrier));
    wait_for_phase(barrier, 1);
    RECORD(tile[15 - t].y);
}

PROBE(bulk_copies, 1, 64) {
    __shared__ __align__(16) int tile[64];
    __shared__ uint64_t storage;
    unsigned barrier = shared_address(&storage);
    if (t == 0) RUN("mbarrier.init.shared.b64 [%0], 1; fence.mbarrier_init.release.cluster", "r"(barrier));
    number(memory, 256);
    if (t == 63)
        RUN("mbarrier.arrive.expect_tx.shared.b64 _, [%2], 256; cp.async.bulk.prefetch.L2.global [%1], 256;"
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 256, [%2]",
            "r"(shared_address(tile)), "l"(memory + 8), "r"(barrier));
    wait_for_phase(barrier, 0);
    RECORD(tile[t] & 0xff);
    if (t == 0)
        RUN("cp.async.bulk.global.shared::cta.bulk_group [%0+2048], [%1], 128;"
            "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 64;"
            "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0",
            "l"(memory), "r"(shared_address(tile)));
    __syncthreads();
    RECORD(((volatile int *)memory)[512 + t] & 0xff);
    RECORD(((volatile int *)memory)[t] & 0xff);
}

PROBE_KERNEL(between_blocks, __cluster_dims__(2, 1, 1)) {
    __shared__ __align__(16) int own[8], from_peer[8], broadcast[8], word;
    __shared__ uint64_t storage;
    unsigned barrier = shared_address(&storage);
    own[t] = blockIdx.x * 10 + t;
    if (t == 0) RUN("mbarrier.init.shared.b64 [%0], 2; fence.mbarrier_init.release.cluster", "r"(barrier));
    number(memory, 8);
    __cluster_barrier_arrive(), __cluster_barrier_wait();
    auto in_peer = [](const void *place) {
        return PTX32("mapa.shared::cluster.u32 %0, %1, %2", "r"(shared_address(place)), "r"(blockIdx.x ^ 1));
    };
    if (t == 0) {
        RUN("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 68", "r"(barrier));
        RUN("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 32, [%2];"
            "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%3], %4, [%2];"
            "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%2]",
            "r"(in_peer(from_peer)), "r"(shared_address(own)), "r"(in_peer(&storage)), "r"(in_peer(&word)),
            "r"(blockIdx.x + 7));
        if (blockIdx.x == 0)
            RUN("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 32, "
                "[%2], %3",
                "r"(shared_address(broadcast)), "l"(memory), "r"(barrier), "h"((short)3));
    }
    wait_for_phase(barrier, 0);
    __cluster_barrier_arrive(), __cluster_barrier_wait();
    RECORD(from_peer[t]);
    RECORD(broadcast[t] & 0xff);
    RECORD(word);
}

CASE(copies_within_a_cluster) { run_probe(between_blocks, 2, 8); }
