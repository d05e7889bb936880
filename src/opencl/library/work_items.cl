/* Ids, sizes, barriers and fences. The plain form computes in `int`, which tells LLVM that nothing wraps, so that
 * `int i = get_global_id(0)` leaves no 64-bit arithmetic behind. */
#include "opencl/library/library.h"

#define BY_AXIS(d, x, y, z, otherwise) ((d) == 0 ? (x) : (d) == 1 ? (y) : (d) == 2 ? (z) : (otherwise))
#define REGISTER(name, d, otherwise)                                                                                   \
    BY_AXIS(d, __nvvm_read_ptx_sreg_##name##_x(), __nvvm_read_ptx_sreg_##name##_y(),                                   \
            __nvvm_read_ptx_sreg_##name##_z(), otherwise)

/* Read on every path, so that LLVM cannot merge them into one call whose index varies. */
static size_t launch_value(uint first, uint d, size_t otherwise) {
    size_t x = __lockstep_launch_value(first), y = __lockstep_launch_value(first + 1);
    size_t z = __lockstep_launch_value(first + 2);
    return BY_AXIS(d, x, y, z, otherwise);
}

static bool is_general(void) { return __lockstep_launch_value(LAUNCH_IS_GENERAL); }
static int thread_id(uint d) { return REGISTER(tid, d, 0); }
static int block_size(uint d) { return REGISTER(ntid, d, 1); }
static int block_id(uint d) { return REGISTER(ctaid, d, 0); }
static int grid_size(uint d) { return REGISTER(nctaid, d, 1); }

static size_t group_id(uint d) { return block_id(d) + (is_general() ? launch_value(LAUNCH_FIRST_GROUP, d, 0) : 0); }

static size_t position(uint d) {
    return is_general() ? group_id(d) * block_size(d) + thread_id(d) : block_id(d) * block_size(d) + thread_id(d);
}

BUILTIN uint get_work_dim(void) { return __lockstep_launch_value(LAUNCH_DIMENSIONS); }
BUILTIN size_t get_global_offset(uint d) { return is_general() ? launch_value(LAUNCH_OFFSET, d, 0) : 0; }
BUILTIN size_t get_global_id(uint d) { return get_global_offset(d) + position(d); }

BUILTIN size_t get_global_size(uint d) {
    return is_general() ? launch_value(LAUNCH_SIZE, d, 1) : grid_size(d) * block_size(d);
}

BUILTIN size_t get_global_linear_id(void) {
    return (position(2) * get_global_size(1) + position(1)) * get_global_size(0) + position(0);
}

#define OBSERVING(value) (__lockstep_observe_group(), value)

BUILTIN size_t get_local_id(uint d) { return OBSERVING(thread_id(d)); }
BUILTIN size_t get_local_size(uint d) { return OBSERVING(block_size(d)); }
BUILTIN size_t get_enqueued_local_size(uint d) { return get_local_size(d); }
BUILTIN size_t get_group_id(uint d) { return OBSERVING(group_id(d)); }

BUILTIN size_t get_num_groups(uint d) {
    return OBSERVING(is_general() ? get_global_size(d) / block_size(d) : grid_size(d));
}

BUILTIN size_t get_local_linear_id(void) {
    return OBSERVING((thread_id(2) * block_size(1) + thread_id(1)) * block_size(0) + thread_id(0));
}

/* Every general kernel starts with this. */
void __lockstep_leave_if_padding(void) {
    bool outside = false;
#pragma unroll
    for (uint d = 0; d < 3; d++) outside |= position(d) >= get_global_size(d);
    if (__lockstep_launch_value(LAUNCH_MAY_BE_PADDED) && outside) __asm__ volatile("exit;");
}

BUILTIN void barrier(cl_mem_fence_flags flags) { OBSERVING(__syncthreads()); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }
BUILTIN void wait_group_events(int count, private event_t *events) { barrier(CLK_LOCAL_MEM_FENCE); }

/* OpenCL 1.2 promises nothing between work-groups, but programs that pass data so rely on this fence. */
BUILTIN void mem_fence(cl_mem_fence_flags flags) {
    if (flags & CLK_GLOBAL_MEM_FENCE)
        __nvvm_membar_gl();
    else
        __nvvm_membar_cta();
}

BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
