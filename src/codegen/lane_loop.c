/* Runs a memory operation a lane at a time. Its operands and results pass through scratch rows on the stack, so the
 * code is one small loop however wide the gang is. Operand n has row n, and a load's element n has the row that a
 * store's would. */
#include "codegen/emitter.h"

#include <llvm-c/DebugInfo.h>

enum { WORD_LANES = 64, ATOMIC_RESULT_ROW = IR_VALUES + 2 };

static Value row_element(Emitter *e, unsigned row, IrType type, Value lane) {
    return LLVMBuildGEP2(e->builder, int_type(e, type), scratch_row(e, row), &lane, 1, "");
}

static unsigned result_row(const IrInst *inst, unsigned element) {
    return inst->op == IR_atomic ? ATOMIC_RESULT_ROW : IR_VALUES + element;
}

void spill_operands(Emitter *e, const IrInst *inst) {
    for (unsigned operand = IR_BASE; operand < inst->arg_count; operand++) {
        const IrInst *value = inst->args[operand];
        for (unsigned slice = 0; !is_uniform(e, value) && slice < e->slices; slice++)
            store(e, vector_at(e, value, slice),
                  row_element(e, operand, value->type, constant(e->i64, slice * e->lanes)));
    }
}

static Value enter(Emitter *e, LLVMBasicBlockRef header, Value initial) {
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder);
    LLVMBuildBr(e->builder, header);
    set_block(e, header);
    return new_phi(e, initial, from);
}

LaneLoop begin_lanes(Emitter *e, const IrInst *inst) {
    const IrInst *mask = inst->args[IR_MASK];
    Value zero = constant(e->i64, 0);
    LaneLoop loop = {.inst = inst, .lane = zero, .done = new_block(e)};
    if (is_uniform(e, mask)) {
        LLVMBasicBlockRef active = new_block(e);
        LLVMBuildCondBr(e->builder, scalar_at(e, mask, 0), active, loop.done);
        set_block(e, active);
        if (e->width > 1) loop.lane = enter(e, loop.next_lane = new_block(e), zero);
        return loop;
    }
    Value first_bits = gang_bits(e, mask, 0, MIN(e->width, WORD_LANES));
    if (e->width > WORD_LANES) {
        for (unsigned first = 0; first < e->width; first += WORD_LANES)
            store(e, gang_bits(e, mask, first, WORD_LANES), offset_imm(e, scratch_row(e, IR_MASK), first / 8));
        loop.word = enter(e, loop.words = new_block(e), zero);
        first_bits = load(e, e->i64, row_element(e, IR_MASK, IR_I64, loop.word));
    }
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder);
    loop.next_word = loop.word ? new_block(e) : loop.done;
    LLVMBuildCondBr(e->builder, compare(e, LLVMIntNE, first_bits, zero), loop.next_lane = new_block(e), loop.next_word);
    set_block(e, loop.next_lane);
    loop.bits = new_phi(e, first_bits, from);
    loop.lane = intrinsic_of(e, "llvm.cttz", 2, (Value[]){loop.bits, constant(e->i1, true)});
    if (loop.word) loop.lane = binary(e, LLVMAdd, binary_imm(e, LLVMMul, loop.word, WORD_LANES), loop.lane);
    return loop;
}

Value lane_operand(Emitter *e, const LaneLoop *loop, unsigned operand) {
    const IrInst *value = loop->inst->args[operand];
    if (is_uniform(e, value)) return as_int(e, scalar_at(e, value, 0));
    return load(e, int_type(e, value->type), row_element(e, operand, value->type, loop->lane));
}

void set_lane_result(Emitter *e, const LaneLoop *loop, unsigned element, Value value) {
    store(e, value, row_element(e, result_row(loop->inst, element), loop->inst->element, loop->lane));
}

/* A trip is only a few instructions, which the loop's own would nearly double. */
static void unroll(Emitter *e, Value branch) {
    enum { TIMES = 4 };
    const char name[] = "llvm.loop.unroll.count";
    LLVMMetadataRef count[] = {LLVMMDStringInContext2(e->llvm, name, sizeof name - 1),
                               LLVMValueAsMetadata(constant(e->i32, TIMES))};
    LLVMMetadataRef self = LLVMTemporaryMDNode(e->llvm, NULL, 0);
    LLVMMetadataRef loop =
        LLVMMDNodeInContext2(e->llvm, (LLVMMetadataRef[]){self, LLVMMDNodeInContext2(e->llvm, count, 2)}, 2);
    LLVMMetadataReplaceAllUsesWith(self, loop);
    annotate(e, branch, "llvm.loop", LLVMMetadataAsValue(e->llvm, loop));
}

static Value repeat(Emitter *e, Value phi, Value next, uint64_t end, LLVMBasicBlockRef header, LLVMBasicBlockRef done) {
    add_incoming(e, phi, next);
    Value branch = LLVMBuildCondBr(e->builder, compare(e, LLVMIntNE, next, constant(e->i64, end)), header, done);
    set_block(e, done);
    return branch;
}

void end_lanes(Emitter *e, const LaneLoop *loop) {
    if (loop->bits) {
        repeat(e, loop->bits, binary(e, LLVMAnd, loop->bits, binary_imm(e, LLVMSub, loop->bits, 1)), 0, loop->next_lane,
               loop->next_word);
        if (loop->word)
            repeat(e, loop->word, binary_imm(e, LLVMAdd, loop->word, 1), e->width / WORD_LANES, loop->words,
                   loop->done);
    } else if (loop->next_lane) {
        bool straight = LLVMGetInsertBlock(e->builder) == loop->next_lane;
        Value branch =
            repeat(e, loop->lane, binary_imm(e, LLVMAdd, loop->lane, 1), e->width, loop->next_lane, loop->done);
        if (straight && !e->kernel->is_fallback) unroll(e, branch);
    } else {
        LLVMBuildBr(e->builder, loop->done);
        set_block(e, loop->done);
    }
}

/* Inactive lanes hold whatever the row did. */
Value lane_results(Emitter *e, const IrInst *inst, unsigned element, unsigned slice) {
    Value first = row_element(e, result_row(inst, element), inst->element, constant(e->i64, slice * e->lanes));
    return LLVMBuildFreeze(e->builder, load(e, LLVMVectorType(int_type(e, inst->element), e->lanes), first), "");
}
