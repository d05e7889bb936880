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

bool host_has_byte_vectors(void) {
    return __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vpopcntdq");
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

/* `prefix` is numbered as in VEX: none, 66, F3 or F2. */
static unsigned vector_move_bytes(uint8_t opcode, unsigned prefix, unsigned whole) {
    if (opcode == 0x10 || opcode == 0x11) return prefix == 2 ? 4 : prefix == 3 ? 8 : whole;
    if (opcode == 0x28 || opcode == 0x29 || ((opcode == 0x6f || opcode == 0x7f) && prefix)) return whole;
    if ((opcode == 0x7e && prefix == 2) || (opcode == 0xd6 && prefix == 1)) return 8;
    return (opcode == 0x6e || opcode == 0x7e) && prefix == 1 ? 4 : 1;
}

unsigned host_access_bytes(const void *context) {
    enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, ESCAPE = 0x0f, REX = 0x40, REX_WIDE = 8 };
    const uint8_t *code = (const uint8_t *)host_interrupted_at(context);
    if (*code == VEX2) return vector_move_bytes(code[2], code[1] & 3, 16U << (code[1] >> 2 & 1));
    if (*code == VEX3 && (code[1] & 0x1f) == 1)
        return vector_move_bytes(code[3], code[2] & 3, 16U << (code[2] >> 2 & 1));
    if (*code == EVEX && (code[1] & 7) == 1 && !(code[3] & 7)) /* with no mask */
        return vector_move_bytes(code[4], code[2] & 3, 16U << (code[3] >> 5 & 3));
    unsigned prefix = *code == 0x66 ? 1 : *code == 0xf3 ? 2 : *code == 0xf2 ? 3 : 0, word = prefix == 1 ? 2 : 4;
    code += prefix != 0;
    if ((*code & 0xf0) == REX && *code++ & REX_WIDE) word = 8;
    if (*code == ESCAPE) return (code[1] & 0xf7) == 0xb7 ? 2 : vector_move_bytes(code[1], prefix, 16);
    bool is_arithmetic = (*code < 0x40 && (*code & 5) == 1) || (*code & 0xfd) == 0x81;
    return is_arithmetic || (*code & 0xfd) == 0x89 || *code == 0xc7 ? word : 1;
}

void host_single_step(void *context, bool steps) {
    enum { TRAP_FLAG = 0x100 };
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = steps ? *flags | TRAP_FLAG : *flags & ~(greg_t)TRAP_FLAG;
}
