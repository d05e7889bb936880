/* Checks the rules that passes rely on: edges, phis, operand counts and types, and that definitions dominate uses. */
#include "ir/cfg.h"

static const char *check_memory_types(const IrInst *inst) {
    if (inst->arg_count < IR_VALUES) return "it lacks an address";
    if (inst->args[IR_INDEX]->type != IR_I32) return "its index is not i32";
    if (inst->args[IR_BASE]->type != (inst->scale ? IR_I64 : ir_address_type(inst->space)))
        return "its address does not suit its space";
    if (inst->element < IR_I8 || !inst->count) return "it moves no bytes";
    if (inst->op == IR_store && inst->arg_count != IR_VALUES + (uint32_t)inst->count) return "it lacks values";
    for (uint32_t i = IR_VALUES; i < inst->arg_count; i++)
        if (inst->args[i]->type != inst->element) return "a value is not of its element type";
    return NULL;
}

static const char *check_same_types(const IrInst *inst, uint32_t first, IrType type) {
    for (uint32_t i = first; i < inst->arg_count; i++)
        if (inst->args[i]->type != type) return "its operands' types differ";
    return NULL;
}

static const char *check_types(const IrFunction *function, const IrInst *inst) {
    IrType first = inst->arg_count ? inst->args[0]->type : IR_VOID;
    if ((ir_has(inst, OP_MASKED) || inst->op == IR_select || inst->op == IR_branch) && first != IR_I1)
        return "its condition is not i1";
    if (ir_has(inst, OP_MEMORY)) return check_memory_types(inst);
    if (ir_has(inst, OP_WARP) && inst->args[IR_MEMBERS]->type != IR_I32) return "its members are not i32";
    if (ir_has(inst, OP_READS_FLOAT) && first < (inst->op == IR_fconvert ? IR_I16 : IR_I32))
        return "no float is so short";
    if (ir_has(inst, OP_COMPARES)) return inst->type == IR_I1 ? check_same_types(inst, 0, first) : "it is not i1";
    switch (inst->op) {
    case IR_zext:
    case IR_sext: return inst->type > first ? NULL : "it does not widen";
    case IR_trunc: return inst->type < first ? NULL : "it does not narrow";
    case IR_select: return check_same_types(inst, 1, inst->type);
    case IR_shuffle: return inst->type == IR_I32 ? check_same_types(inst, 1, IR_I32) : "it is not i32";
    case IR_set: return first == function->variables.items[inst->imm] ? NULL : "the variable has another type";
    case IR_phi: return check_same_types(inst, 0, inst->type);
    case IR_result: return first == IR_VOID ? NULL : "its operand has no results";
    case IR_s2f:
    case IR_u2f: return first >= IR_I32 && inst->type >= IR_I32 ? NULL : "it converts from or to under 32 bits";
    default: break;
    }
    bool arithmetic = (inst->op >= IR_add && inst->op < IR_zext) || (inst->op >= IR_fadd && inst->op < IR_fconvert);
    return arithmetic ? check_same_types(inst, 0, inst->type) : NULL;
}

static const char *check_operands(const IrCfg *cfg, const IrInst *inst) {
    int expected = inst->op == IR_phi ? (int)inst->block->predecessors.count : ir_ops[inst->op].operands;
    if (expected >= 0 && inst->arg_count != (uint32_t)expected) return "it has the wrong number of operands";
    for (uint32_t i = 0; i < inst->arg_count; i++) {
        const IrInst *arg = inst->args[i];
        if (!arg) return "an operand is missing";
        if (arg->op == IR_const || arg->op == IR_undef) continue;
        const IrFunction *function = cfg->function;
        if (!arg->block || arg->block->id >= function->blocks.count ||
            function->blocks.items[arg->block->id] != arg->block)
            return "an operand is not in the function";
        const IrBlock *use = inst->op == IR_phi ? inst->block->predecessors.items[i] : inst->block;
        bool later = inst->op != IR_phi && arg->block == use && arg->id >= inst->id;
        if (later || !ir_dominates(cfg, arg->block, use)) return "an operand does not dominate it";
    }
    return check_types(cfg->function, inst);
}

static const char *check_place(const IrBlock *block, const IrInst *inst) {
    if (inst->block != block) return "it names another block";
    if (inst->op == IR_phi && inst->previous && inst->previous->op != IR_phi) return "a phi follows other work";
    if (ir_has(inst, OP_TERMINATOR) != (inst == block->last)) return "a block must end in its only terminator";
    uint32_t successors = inst->op == IR_branch ? 2 : inst->op == IR_jump;
    if (inst == block->last && block->successor_count != successors) return "it has the wrong number of successors";
    if (inst->op == IR_branch && block->successors[0] == block->successors[1]) return "its successors are the same";
    return NULL;
}

static _Noreturn void complain(const IrFunction *function, const char *stage, const IrInst *inst, const char *fault) {
    char text[200] = "";
    FILE *out = inst ? fmemopen(text, sizeof text - 1, "w") : NULL;
    if (out) {
        ir_print_inst(out, inst);
        fclose(out);
    }
    fail(ir_arena(function)->boundary, STATUS_INTERNAL, "invalid IR in %s after %s: `%s` (site %u): %s", function->name,
         stage, text, inst ? inst->site : 0, fault);
}

void ir_validate(IrFunction *function, const char *stage) {
    IrCfg cfg = ir_analyse_cfg(function);
    if (ir_entry(function)->predecessors.count) complain(function, stage, NULL, "the entry has predecessors");
    ir_each_block(block, function) {
        if (!block->first) complain(function, stage, NULL, "a block is empty");
        vec_each(from, &block->predecessors)
            if ((*from)->successors[0] != block && (*from)->successors[1] != block)
                complain(function, stage, block->first, "a predecessor does not lead here");
        ir_each_inst(inst, block) {
            const char *fault = check_place(block, inst);
            if (!fault) fault = check_operands(&cfg, inst);
            if (fault) complain(function, stage, inst, fault);
        }
    }
}
