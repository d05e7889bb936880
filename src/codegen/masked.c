/* LLVM's masked memory intrinsics, whose alignment operand went in version 22. */
#include "codegen/emitter.h"

#include <llvm/Config/llvm-config.h>

Value masked_read(Emitter *e, Type type, Value address, Value mask) {
    const char *name = is_vector(address) ? "llvm.masked.gather" : "llvm.masked.load";
    if (!is_vector(address)) mask = host_load_mask(e, mask);
    Value args[] = {
        address,
#if LLVM_VERSION_MAJOR < 22
        constant(e->i32, 1),
#endif
        mask,
        LLVMConstNull(type)
    };
    return intrinsic(e, name, 2, (Type[]){type, LLVMTypeOf(address)}, COUNT_OF(args), args);
}

Value masked_write(Emitter *e, Value value, Value address, Value mask) {
    const char *name = is_vector(address) ? "llvm.masked.scatter" : "llvm.masked.store";
    Value args[] = {
        value,
        address,
#if LLVM_VERSION_MAJOR < 22
        constant(e->i32, 1),
#endif
        mask
    };
    return intrinsic(e, name, 2, (Type[]){LLVMTypeOf(value), LLVMTypeOf(address)}, COUNT_OF(args), args);
}

/* The load is volatile, or LLVM would make a masked store of it, which is slow where masks are vectors. */
Value blend_with_memory(Emitter *e, Value mask, Value value, Value pointer, const IrInst *inst) {
    Value old = tagged(e, load(e, LLVMTypeOf(value), pointer), inst);
    LLVMSetVolatile(old, true);
    return choose(e, mask, value, old);
}

bool can_mask(const Emitter *e, IrType element) {
    return e->lanes >= 4 && (e->host.mask_registers || (e->host.masked_words && element >= IR_I32));
}
