#include "engine/host.h"

#include <pmmintrin.h>
#include <string.h>
#include <ucontext.h>

const char host_vector_names[] = "avx512, avx2 or sse";

uint32_t host_vector_bytes(const char *most) {
    uint32_t limit = !most || !strcmp(most, "avx512") ? 64 : !strcmp(most, "avx2") ? 32 : !strcmp(most, "sse") ? 16 : 0;
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
    uint32_t widest = has_avx512 ? 64 : has_avx2 ? 32 : 16;
    return limit < widest ? limit : widest;
}

uint32_t host_enter_float_mode(bool flush_denormals) {
    uint32_t mode = _mm_getcsr(),
             wanted = _MM_MASK_MASK | (flush_denormals ? _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON : 0);
    if ((mode & ~_MM_EXCEPT_MASK) != wanted) _mm_setcsr(wanted);
    return mode;
}

void host_leave_float_mode(uint32_t mode) {
    if (_mm_getcsr() != mode) _mm_setcsr(mode);
}

void host_finish_streaming(void) { _mm_sfence(); }

uintptr_t host_interrupted_at(const void *context) {
    return (uintptr_t)((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

bool host_fault_was_write(const void *context) {
    enum { PAGE_FAULT_WRITE = 2 };
    return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WRITE;
}

void host_single_step(void *context, bool steps) {
    enum { TRAP_FLAG = 0x100 };
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = steps ? *flags | TRAP_FLAG : *flags & ~(greg_t)TRAP_FLAG;
}
