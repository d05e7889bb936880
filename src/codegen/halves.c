/* Math libraries keep taking doubles apart and putting them together. In vectors each is one shuffle, where shifts and
 * conversions would take several operations. */
#include "codegen/emitter.h"

static bool shifts_by_half(const IrInst *value, IrOp op) { return value->op == op && ir_is_const(value->args[1], 32); }
static bool widens_word(const IrInst *value) { return value->op == IR_zext && value->args[0]->type == IR_I32; }

static Value take_half(Emitter *e, const IrInst *whole, unsigned slice) {
    bool is_high = shifts_by_half(whole, IR_shr_u);
    int picks[MAX_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++) picks[lane] = (int)(2 * lane + is_high);
    Value words = LLVMBuildBitCast(e->builder, vector_at(e, is_high ? whole->args[0] : whole, slice),
                                   LLVMVectorType(e->i32, 2 * e->lanes), "");
    return rearrange(e, &words, 1, picks, e->lanes);
}

static Value join_halves(Emitter *e, const IrInst *low, const IrInst *high, unsigned slice) {
    int picks[2 * MAX_LANES];
    for (unsigned i = 0; i < 2 * e->lanes; i++) picks[i] = (int)(i / 2 + i % 2 * e->lanes);
    Value halves[] = {as_int(e, vector_at(e, low, slice)), as_int(e, vector_at(e, high, slice))};
    return LLVMBuildBitCast(e->builder, rearrange(e, halves, 2, picks, 2 * e->lanes), LLVMVectorType(e->i64, e->lanes),
                            "");
}

Value move_halves(Emitter *e, const IrInst *inst, unsigned slice) {
    if (inst->op == IR_trunc && inst->type == IR_I32) return take_half(e, inst->args[0], slice);
    if (inst->op != IR_or || !widens_word(inst->args[0]) || !shifts_by_half(inst->args[1], IR_shl) ||
        !widens_word(inst->args[1]->args[0]))
        return NULL;
    return join_halves(e, inst->args[0]->args[0], inst->args[1]->args[0]->args[0], slice);
}
