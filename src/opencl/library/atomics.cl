/* OpenCL 1.2's atomics, under the names of the language and of the extensions. */
#include "opencl/library/library.h"

#define UPDATE(prefix, space, type, op)                                                                                \
    BUILTIN type prefix##op(volatile space type *p, type x) { return __atomic_fetch_##op(p, x, __ATOMIC_RELAXED); }

#define ATOMICS(prefix, space, type)                                                                                   \
    UPDATE(prefix, space, type, add)                                                                                   \
    UPDATE(prefix, space, type, min)                                                                                   \
    UPDATE(prefix, space, type, max)                                                                                   \
    UPDATE(prefix, space, type, and)                                                                                   \
    UPDATE(prefix, space, type, or)                                                                                    \
    UPDATE(prefix, space, type, xor)                                                                                   \
    BUILTIN type prefix##sub(volatile space type *p, type x) { return prefix##add(p, (type)-(ulong)x); }               \
    BUILTIN type prefix##inc(volatile space type *p) { return prefix##add(p, (type)1); }                               \
    BUILTIN type prefix##dec(volatile space type *p) { return prefix##add(p, (type)-1); }                              \
    BUILTIN type prefix##xchg(volatile space type *p, type x) { return __atomic_exchange_n(p, x, __ATOMIC_RELAXED); }  \
    BUILTIN type prefix##cmpxchg(volatile space type *p, type expected, type x) {                                      \
        __atomic_compare_exchange_n(p, &expected, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);                       \
        return expected;                                                                                               \
    }

#define IN_SPACE(space)                                                                                                \
    ATOMICS(atomic_, space, int)                                                                                       \
    ATOMICS(atomic_, space, uint)                                                                                      \
    ATOMICS(atom_, space, int)                                                                                         \
    ATOMICS(atom_, space, uint)                                                                                        \
    ATOMICS(atom_, space, long)                                                                                        \
    ATOMICS(atom_, space, ulong)                                                                                       \
    BUILTIN float atomic_xchg(volatile space float *p, float x) {                                                      \
        return as_float(atomic_xchg((volatile space int *)p, as_int(x)));                                              \
    }

IN_SPACE(global)
IN_SPACE(local)
