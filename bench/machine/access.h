// Global accesses that the compiler neither merges nor drops. T is unsigned, uint2 or uint4.
#pragma once

enum Access { LOAD, LOAD_L2, STORE, ADD, ADD_FLOAT, ADD_DOUBLE, FETCH_ADD, FETCH_ADD_FLOAT, COMPARE_SWAP };
static const char *const access_names[] = {"load",       "load_l2",   "store",           "add",         "add_float",
                                           "add_double", "fetch_add", "fetch_add_float", "compare_swap"};

__device__ inline unsigned fold(unsigned v) { return v; }
__device__ inline unsigned fold(uint2 v) { return v.x ^ v.y; }
__device__ inline unsigned fold(uint4 v) { return v.x ^ v.y ^ v.z ^ v.w; }
__device__ inline void spread(unsigned &to, unsigned v) { to = v; }
__device__ inline void spread(uint2 &to, unsigned v) { to = {v, v}; }
__device__ inline void spread(uint4 &to, unsigned v) { to = {v, v, v, v}; }

template <Access ACCESS, typename T> __device__ unsigned touch(char *at, unsigned value) {
    T wide;
    spread(wide, value);
    if (ACCESS == LOAD) return fold(T(*(T *)at));
    if (ACCESS == LOAD_L2) return fold(__ldcg((T *)at));
    if (ACCESS == STORE) *(T *)at = wide;
    if (ACCESS == ADD) atomicAdd((unsigned *)at, value);
    if (ACCESS == ADD_FLOAT) atomicAdd((float *)at, 1.5f);
    if (ACCESS == ADD_DOUBLE) atomicAdd((double *)at, 1.5);
    if (ACCESS == FETCH_ADD) return atomicAdd((unsigned *)at, value);
    if (ACCESS == FETCH_ADD_FLOAT) return __float_as_uint(atomicAdd((float *)at, 1.5f));
    if (ACCESS == COMPARE_SWAP) return atomicCAS((unsigned *)at, value, value + 1);
    return 0;
}
