// Thread block clusters: their registers and barrier, and distributed shared memory.
#include "../harness/probe.h"

#define SPECIAL(name) RECORD_AS(name, PTX32("mov.u32 %0, %%" name, "n"(0)))

__device__ void cluster_sync() { __cluster_barrier_arrive(), __cluster_barrier_wait(); }

PROBE_KERNEL(registers, __cluster_dims__(2, 2, 1)) {
    SPECIAL("cluster_ctarank");
    SPECIAL("cluster_nctarank");
    SPECIAL("cluster_ctaid.x");
    SPECIAL("cluster_ctaid.y");
    SPECIAL("cluster_nctaid.y");
    SPECIAL("clusterid.x");
    SPECIAL("clusterid.z");
    SPECIAL("nclusterid.x");
    RECORD((int)__clusterDimIsSpecified());
}

CASE(cluster_registers) { run_probe(registers, dim3(6, 2, 2), 1); }

PROBE_KERNEL(neighbours, __cluster_dims__(4, 1, 1)) {
    __shared__ int tile[40], total, inbox;
    int rank = __clusterRelativeBlockRank();
    tile[t] = blockIdx.x * 100 + t / 20;
    total = 0;
    cluster_sync();
    int *next = (int *)__cluster_map_shared_rank(tile, (rank + 1) % 4);
    RECORD(next[t]);
    RECORD(((int *)__cluster_map_shared_rank(tile, t / 10))[0]);
    RECORD((int)__cluster_query_shared_rank(next));
    RECORD(__isClusterShared(next) * 10 + __isCtaShared(next));
    RECORD_PTX("mapa.shared::cluster.u32 %0, %1, 3; ld.shared::cluster.b32 %0, [%0]", "r"(shared_address(&tile[t])));
    RECORD_PTX("ld.shared::cluster.b32 %0, [%1]", "r"(shared_address(&tile[t])));
    atomicAdd((int *)__cluster_map_shared_rank(&total, t % 3), rank);
    if (t == 0) *(int *)__cluster_map_shared_rank(&inbox, 3 - rank) = blockIdx.x;
    cluster_sync();
    RECORD(total);
    RECORD(inbox);
}

CASE(distributed_shared_memory) { run_probe(neighbours, 8, 40); }

__global__ void pass_round(int *out) {
    extern __shared__ int token[];
    int rank = __clusterRelativeBlockRank(), size = __clusterSizeInBlocks(), value = blockIdx.x;
    for (int round = 0; round < 3; round++) {
        *token = value;
        cluster_sync();
        value += 10 * *(int *)__cluster_map_shared_rank(token, (rank + 1) % size);
        cluster_sync();
    }
    out[blockIdx.x] = value;
}

static cudaError_t launch_in_clusters(int blocks, unsigned size, int *out) {
    cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {size, 1, 1};
    cudaLaunchConfig_t config = {dim3(blocks), dim3(64), sizeof(int), 0, &attribute, 1};
    return cudaLaunchKernelEx(&config, pass_round, out);
}

CASE(size_given_at_launch) {
    int *out = device_array<int>(32);
    SHOW(launch_in_clusters(6, 3, out));
    SHOW(launch_in_clusters(8, 8, out + 6));
    SHOW_LAUNCH(pass_round<<<2, 64, sizeof(int)>>>(out + 14));
    show_device("out", out, 16);
    SHOW(launch_in_clusters(7, 2, out));
    SHOW(launch_in_clusters(16, 16, out));
    SHOW_LAUNCH(neighbours<<<6, 40>>>({}, out, 1));
    cudaFuncAttributes attributes;
    SHOW(cudaFuncGetAttributes(&attributes, neighbours));
    SHOW_VALUE(attributes.requiredClusterWidth);
}
