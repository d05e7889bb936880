/* Lets one kernel source build as CUDA C and as OpenCL C. CUDA's spelling is kept wherever a macro can carry it. */
#ifdef __OPENCL_VERSION__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT ON

/* INDEX_TYPE and WARP_SIZE are tuned for each kernel. OpenCL's ids are 64 bits wide, and narrowing them can hide
 * consecutive addresses; a sub-group wider than the machine's vectors is emulated, and many times slower. */
typedef INDEX_TYPE index_t;

#define KERNEL __kernel void
#define WARP_KERNEL __attribute__((intel_reqd_sub_group_size(WARP_SIZE))) __kernel void
#define DEVICE static inline
#define GLOBAL __global
#define __shared__ __local
#define __restrict__ restrict

#define THREAD_X ((index_t)get_local_id(0))
#define THREAD_Y ((index_t)get_local_id(1))
#define BLOCK_X ((index_t)get_group_id(0))
#define BLOCK_Y ((index_t)get_group_id(1))
#define BLOCK_WIDTH ((index_t)get_local_size(0))
#define GLOBAL_X ((index_t)get_global_id(0))
#define GLOBAL_Y ((index_t)get_global_id(1))
#define GRID_WIDTH ((index_t)get_global_size(0))
#define LANE ((index_t)get_sub_group_local_id())
#define WARP ((index_t)get_sub_group_id())

#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#ifdef KHRONOS_SHUFFLES
#define shuffle_xor sub_group_shuffle_xor
#define shuffle_up sub_group_shuffle_up
#define shuffle_down sub_group_shuffle_down
#else
#define shuffle_from(value, lane) intel_sub_group_shuffle(value, (lane) & (WARP_SIZE - 1))
#define shuffle_xor(value, mask) shuffle_from(value, get_sub_group_local_id() ^ (mask))
#define shuffle_up(value, delta) shuffle_from(value, get_sub_group_local_id() - (delta))
#define shuffle_down(value, delta) shuffle_from(value, get_sub_group_local_id() + (delta))
#endif
#define atomicAdd atomic_add

#define make_float4(x, y, z, w) ((float4)(x, y, z, w))
#define cosf cos
#define expf exp
#define fabsf fabs
#define fmaxf fmax
#define logf log
#define rsqrtf rsqrt
#define sinf sin
#define sqrtf sqrt

#else

typedef int index_t;
#define WARP_SIZE 32

#define KERNEL extern "C" __global__ void
#define WARP_KERNEL KERNEL
#define DEVICE __device__ inline
#define GLOBAL

#define THREAD_X threadIdx.x
#define THREAD_Y threadIdx.y
#define BLOCK_X blockIdx.x
#define BLOCK_Y blockIdx.y
#define BLOCK_WIDTH blockDim.x
#define GLOBAL_X (blockIdx.x * blockDim.x + threadIdx.x)
#define GLOBAL_Y (blockIdx.y * blockDim.y + threadIdx.y)
#define GRID_WIDTH (gridDim.x * blockDim.x)
#define LANE (threadIdx.x % 32)
#define WARP (threadIdx.x / 32)

#define shuffle_xor(value, mask) __shfl_xor_sync(0xffffffff, value, mask)
#define shuffle_up(value, delta) __shfl_up_sync(0xffffffff, value, delta)
#define shuffle_down(value, delta) __shfl_down_sync(0xffffffff, value, delta)

#endif
