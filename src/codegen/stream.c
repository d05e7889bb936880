/* Stores past the caches, which spares reading each line before it is overwritten. They begin once a thread has
 * written more than the caches would keep for the next kernel, and only whole lines are written so. */
#include "codegen/emitter.h"

Value test_streaming(Emitter *e, const IrInst *inst, Value misaligned) {
    Value place = offset_imm(e, e->context, offsetof(CodeContext, cached_bytes_left)), left = load(e, e->i64, place);
    store(e, binary_imm(e, LLVMSub, left, e->width * inst->count * ir_bytes(inst->element)), place);
    Value aligned =
        compare(e, LLVMIntEQ, binary_imm(e, LLVMAnd, misaligned, CACHE_LINE_BYTES - 1), constant(e->i64, 0));
    return binary(e, LLVMAnd, aligned, compare(e, LLVMIntSLE, left, constant(e->i64, 0)));
}

Value add_misalignment(Emitter *e, Value misaligned, Value pointer, int64_t offset_in_line) {
    Value bits = binary_imm(e, LLVMSub, LLVMBuildPtrToInt(e->builder, pointer, e->i64, ""), (uint64_t)offset_in_line);
    return misaligned ? binary(e, LLVMOr, misaligned, bits) : bits;
}

void make_streaming(Emitter *e, Value access, unsigned bytes) {
    LLVMMetadataRef one = LLVMValueAsMetadata(constant(e->i32, 1));
    LLVMSetAlignment(access, MIN(bytes & -bytes, CACHE_LINE_BYTES));
    annotate(e, access, "nontemporal", LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, &one, 1)));
}
