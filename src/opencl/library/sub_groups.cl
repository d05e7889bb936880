/* A sub-group is a warp. These are declared for OpenCL C 2.0 and later. */
#include "opencl/library/library.h"

enum { WARP = 32, WHOLE_WARP = -1 };

static uint group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

BUILTIN uint get_max_sub_group_size(void) { return min(group_size(), (uint)WARP); }
BUILTIN uint get_num_sub_groups(void) { return (group_size() + WARP - 1) / WARP; }
BUILTIN uint get_enqueued_num_sub_groups(void) { return get_num_sub_groups(); }
BUILTIN uint get_sub_group_id(void) { return (uint)get_local_linear_id() / WARP; }
BUILTIN uint get_sub_group_local_id(void) { return (uint)get_local_linear_id() % WARP; }
BUILTIN uint get_sub_group_size(void) { return min(group_size() - get_sub_group_id() * WARP, (uint)WARP); }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) { __lockstep_observe_group(), __nvvm_bar_warp_sync(WHOLE_WARP); }
BUILTIN int sub_group_all(int x) { return __lockstep_observe_group(), __nvvm_vote_all_sync(WHOLE_WARP, x); }
BUILTIN int sub_group_any(int x) { return __lockstep_observe_group(), __nvvm_vote_any_sync(WHOLE_WARP, x); }

#define SHUFFLE(name, mode, clamp)                                                                                     \
    BUILTIN int name(int x, uint n) {                                                                                  \
        return __lockstep_observe_group(), __nvvm_shfl_sync_##mode##_i32(WHOLE_WARP, x, n, clamp);                     \
    }                                                                                                                  \
    BUILTIN uint name(uint x, uint n) { return name(as_int(x), n); }                                                   \
    BUILTIN float name(float x, uint n) { return as_float(name(as_int(x), n)); }                                       \
    BUILTIN long name(long x, uint n) { return as_long((int2)(name(as_int2(x).lo, n), name(as_int2(x).hi, n))); }      \
    BUILTIN ulong name(ulong x, uint n) { return name(as_long(x), n); }                                                \
    BUILTIN double name(double x, uint n) { return as_double(name(as_long(x), n)); }

SHUFFLE(sub_group_broadcast, idx, WARP - 1)
SHUFFLE(sub_group_shuffle, idx, WARP - 1)
SHUFFLE(sub_group_shuffle_xor, bfly, WARP - 1)
SHUFFLE(sub_group_shuffle_down, down, WARP - 1)
SHUFFLE(sub_group_shuffle_up, up, 0)

/* A scan reads lower lanes only, so it suits a last sub-group that is not full. */
#define COLLECTIVE(type, op, combined, identity)                                                                       \
    BUILTIN type sub_group_scan_inclusive_##op(type x) {                                                               \
        for (uint delta = 1; delta < WARP; delta *= 2) {                                                               \
            type y = sub_group_shuffle_up(x, delta);                                                                   \
            if (get_sub_group_local_id() >= delta) x = combined;                                                       \
        }                                                                                                              \
        return x;                                                                                                      \
    }                                                                                                                  \
    BUILTIN type sub_group_scan_exclusive_##op(type x) {                                                               \
        type before = sub_group_shuffle_up(sub_group_scan_inclusive_##op(x), 1);                                       \
        return get_sub_group_local_id() ? before : identity;                                                           \
    }                                                                                                                  \
    BUILTIN type sub_group_reduce_##op(type x) {                                                                       \
        return sub_group_broadcast(sub_group_scan_inclusive_##op(x), get_sub_group_size() - 1);                        \
    }

#define COLLECTIVES(type, least, most)                                                                                 \
    COLLECTIVE(type, add, x + y, 0)                                                                                    \
    COLLECTIVE(type, min, y < x ? y : x, most)                                                                         \
    COLLECTIVE(type, max, y > x ? y : x, least)

COLLECTIVES(int, INT_MIN, INT_MAX)
COLLECTIVES(uint, 0, UINT_MAX)
COLLECTIVES(long, LONG_MIN, LONG_MAX)
COLLECTIVES(ulong, 0, ULONG_MAX)
COLLECTIVES(float, -INFINITY, INFINITY)
COLLECTIVES(double, -INFINITY, INFINITY)
