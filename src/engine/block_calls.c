/* What generated code calls, and what builtins may ask of the block that called them. */
#include "base/machine.h"
#include "codegen/window.h"
#include "engine/block.h"
#include "engine/builtin.h"
#include "engine/memory.h"

#include <stdarg.h>

typedef struct {
    BuiltinCall call;
    const CodeContext *context;
} Call;

_Static_assert(sizeof(Lanes) == CODE_ROW_BYTES, "builtins and generated code agree on a row");

static void call_builtin(CodeContext *context, uint32_t builtin, uint32_t site, uint32_t first_thread, uint32_t active,
                         const void *arguments, void *results) {
    static void (*const functions[IR_BUILTIN_COUNT])(const BuiltinCall *) = {
#define BUILTIN(name, flags) builtin_##name,
#include "ir/builtins.def"
#undef BUILTIN
    };
    Runner *runner = current_runner;
    Call call = {{runner->grid->launch, active, site, arguments, results, runner->grid->code->variant.vector_bytes,
                  first_thread, ((const Block *)context)->observed},
                 context};
    runner->builtin_site = site;
    functions[builtin](&call.call);
}

static void look_up(uint64_t *addresses, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        void *host = memory_translate(addresses[i]);
        addresses[i] = host ? (uint64_t)host : memory_window() + WINDOW_ILLEGAL;
    }
}

void block_install_calls(CodeContext *context) {
    context->call_builtin = call_builtin;
    context->look_up = look_up;
    context->defer = deferred_take;
    context->serve_queue = deferred_serve;
    context->clock = machine_nanoseconds;
}

void *builtin_memory(const BuiltinCall *call, uint64_t address) {
    void *host = memory_translate(address);
    if (!host) builtin_fail(call, STATUS_ILLEGAL_ADDRESS, "illegal address %#lx", address);
    return host;
}

void builtin_position(const BuiltinCall *call, unsigned lane, uint32_t block[3], uint32_t thread[3]) {
    const Call *whole = (const Call *)call;
    const IrLayout *layout = &current_runner->grid->code->image->layout;
    uint32_t index = call->first_thread + lane, rest = index;
    for (unsigned d = 0; d < 3; d++) {
        block[d] = (uint32_t)whole->context->specials[IR_BLOCK_ID + d];
        thread[d] = layout->linear ? rest % call->launch->block[d] : ir_thread_id(layout, d, index);
        rest /= call->launch->block[d];
    }
}

void builtin_fail(const BuiltinCall *call, Status status, const char *format, ...) {
    char cause[512];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    runner_fail(current_runner, call->site, status, cause);
}
