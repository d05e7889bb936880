/* LLVM's masked memory intrinsics, whose alignment operand went in version 22. */
#include "codegen/emitter.h"

#include <llvm-c/DebugInfo.h>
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

/* The lane of a constant mask that has exactly one set; otherwise -1. */
static int only_lane(Value mask) {
    int found = -1;
    for (unsigned lane = 0; LLVMIsConstant(mask) && lane < LLVMGetVectorSize(LLVMTypeOf(mask)); lane++) {
        Value bit = LLVMGetAggregateElement(mask, lane);
        if (!bit || (is_all_ones(bit) && found >= 0)) return -1;
        if (is_all_ones(bit)) found = (int)lane;
    }
    return found;
}

static void store_only_lane(Emitter *e, Value call) {
    int lane = only_lane(LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 1));
    if (lane < 0) return;
    LLVMPositionBuilderBefore(e->builder, call);
    LLVMSetCurrentDebugLocation2(e->builder, LLVMInstructionGetDebugLoc(call));
    Value index = constant(e->i32, lane),
          value = LLVMBuildExtractElement(e->builder, LLVMGetOperand(call, 0), index, "");
    store(e, value, LLVMBuildGEP2(e->builder, LLVMTypeOf(value), LLVMGetOperand(call, 1), &index, 1, ""));
    LLVMInstructionEraseFromParent(call);
}

/* LLVM 22 would do this itself, but if the value was just truncated it writes the untruncated element. */
void unmask_single_stores(Emitter *e) {
    static const char name[] = "llvm.masked.store";
    unsigned id = LLVMLookupIntrinsicID(name, sizeof name - 1);
    for (Value function = LLVMGetFirstFunction(e->module); function; function = LLVMGetNextFunction(function)) {
        if (LLVMGetIntrinsicID(function) != id) continue;
        for (LLVMUseRef use = LLVMGetFirstUse(function), next; use; use = next) {
            next = LLVMGetNextUse(use);
            store_only_lane(e, LLVMGetUser(use));
        }
    }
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
