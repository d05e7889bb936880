// CUB's block and warp algorithms, and libcu++'s atomics, barrier, semaphore and pipeline.
#include "../harness/probe.h"

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/semaphore>

#pragma nv_diag_suppress static_var_with_dynamic_init

PROBE(block_algorithms, 2, 96) {
    using Reduce = cub::BlockReduce<int, 96>;
    using Scan = cub::BlockScan<int, 96>;
    using Sort = cub::BlockRadixSort<unsigned, 96, 2>;
    __shared__ Reduce::TempStorage reduce;
    __shared__ Scan::TempStorage scan;
    __shared__ Sort::TempStorage sort;
    int value = noise(t + blockIdx.x) % 100, sum = Reduce(reduce).Sum(value), before;
    if (t == 0) RECORD(sum);
    Scan(scan).ExclusiveSum(value, before);
    RECORD(before);
    unsigned keys[2] = {noise(t), noise(t + 96)};
    Sort(sort).Sort(keys);
    RECORD(keys[1]);
}

PROBE(atomics_and_semaphores, 1, 70) {
    __shared__ cuda::binary_semaphore<cuda::thread_scope_block> mutex;
    if (t == 0) new (&mutex) decltype(mutex)(1);
    __syncthreads();
    mutex.acquire();
    memory[0] += t;
    mutex.release();
    cuda::atomic_ref<int, cuda::thread_scope_device> flag(memory[1]);
    cuda::atomic_ref<short>(((short *)memory)[5]).fetch_add(3);
    cuda::atomic_ref<float, cuda::thread_scope_block>(((float *)memory)[3]).fetch_max(t);
    if (t == 69)
        flag.store(1, cuda::memory_order_release), flag.notify_all();
    else
        flag.wait(0, cuda::memory_order_acquire);
    __syncthreads();
    if (t < 4) RECORD(memory[t]);
}

PROBE(barriers_and_pipelines, 1, 64) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ __align__(16) int tile[64];
    if (t == 0) init(&barrier, 64);
    for (int i = t; i < 256; i += 64) memory[i] = i * i;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (t == 0) cuda::memcpy_async(tile, memory + 64, cuda::aligned_size_t<16>(sizeof tile), barrier);
    barrier.arrive_and_wait();
    RECORD(tile[63 - t]);
    barrier.wait(barrier.arrive());
    auto pipeline = cuda::make_pipeline();
    pipeline.producer_acquire();
    cuda::memcpy_async(&tile[t], &memory[3 * t], sizeof(int), pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
    RECORD(tile[t]);
}
