/* The builtins that end a launch. */
#include "engine/builtin.h"

#include <string.h>

void builtin_trap(const BuiltinCall *call) { builtin_fail(call, STATUS_TRAP, "executed a trap"); }

void builtin_unsupported(const BuiltinCall *call) {
    PtxSite site = ptx_site(call->launch->kernel->module->ptx, call->site);
    builtin_fail(call, STATUS_UNSUPPORTED, "lockstep does not implement `%s`", site.instruction);
}

void builtin_stack_overflow(const BuiltinCall *call) {
    builtin_fail(call, STATUS_STACK_OVERFLOW,
                 "a thread ran out of stack; give it more with cudaDeviceSetLimit(cudaLimitStackSize, bytes)");
}

enum { MESSAGE, FILE_NAME, LINE, FUNCTION, MOST_TEXT = 4096 };

static void read_text(const BuiltinCall *call, unsigned argument, unsigned lane, char text[MOST_TEXT]) {
    uint64_t address = call->arguments[argument].u64[lane];
    const char *source = address ? builtin_memory(call, address) : "";
    size_t length = strnlen(source, MOST_TEXT - 1);
    memcpy(text, source, length);
    text[length] = '\0';
}

/* The form of the line is the one that the CUDA programming guide documents. */
void builtin_assert_fail(const BuiltinCall *call) {
    char message[MOST_TEXT], file[MOST_TEXT], function[MOST_TEXT];
    for (uint32_t lanes = call->active; lanes; lanes &= lanes - 1) {
        unsigned lane = trailing_zeros(lanes);
        uint32_t block[3], thread[3];
        builtin_position(call, lane, block, thread);
        read_text(call, MESSAGE, lane, message);
        read_text(call, FILE_NAME, lane, file);
        read_text(call, FUNCTION, lane, function);
        fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n", file,
                call->arguments[LINE].u32[lane], function, block[0], block[1], block[2], thread[0], thread[1],
                thread[2], message);
    }
    builtin_fail(call, STATUS_ASSERT, "assertion `%.200s` failed", message);
}
