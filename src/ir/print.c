/* The text form, for people and for tests. It holds no addresses, so dumps diff cleanly. */
#include "ir/ir.h"

#include <inttypes.h>

static const char *const type_names[] = {"void", "i1", "i8", "i16", "i32", "i64"};
static const char *const space_names[] = {"generic", "global", "const", "shared", "local", "param"};

static void print_operand(FILE *out, const IrInst *value) {
    if (!value)
        fputs("null", out);
    else if (value->op == IR_undef)
        fputs("undef", out);
    else if (value->op != IR_const)
        fprintf(out, "%%%" PRIu32, value->id);
    else if (value->type == IR_I1)
        fputs(value->imm ? "true" : "false", out);
    else
        fprintf(out, "%" PRId64, ir_signed(value));
}

void ir_print_inst(FILE *out, const IrInst *inst) {
    if (inst->type != IR_VOID || inst->op == IR_load || inst->op == IR_call || inst->op == IR_builtin)
        fprintf(out, "%%%" PRIu32 " = ", inst->id);
    fputs(ir_ops[inst->op].name, out);
    if (inst->space != IR_GENERIC) fprintf(out, ".%s", space_names[inst->space]);
    if (inst->op == IR_atomic) fprintf(out, ".%d", inst->kind);
    if (ir_has(inst, OP_MEMORY))
        fprintf(out, ".%dx%s", inst->count, type_names[inst->element]);
    else if (inst->type != IR_VOID)
        fprintf(out, ".%s", type_names[inst->type]);
    for (uint32_t i = 0; i < inst->arg_count; i++) {
        fputs(i ? ", " : " ", out);
        print_operand(out, inst->args[i]);
    }
    if (inst->scale) fprintf(out, " *%" PRIu32, inst->scale);
    if (inst->imm || (!inst->arg_count && inst->type != IR_VOID)) fprintf(out, " #%" PRId64, (int64_t)inst->imm);
    if (inst->flags) fprintf(out, " !%x", inst->flags);
}

static void print_blocks(FILE *out, const char *arrow, IrBlock *const *blocks, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) fprintf(out, "%s b%" PRIu32, i ? "," : arrow, blocks[i]->id);
}

void ir_print(FILE *out, const IrFunction *function) {
    fprintf(out, "function %s\n", function->name);
    ir_each_block(block, function) {
        fprintf(out, "b%" PRIu32 ":", block->id);
        print_blocks(out, " <-", block->predecessors.items, block->predecessors.count);
        ir_each_inst(inst, block) {
            fputs("\n    ", out);
            ir_print_inst(out, inst);
        }
        print_blocks(out, " ->", block->successors, block->successor_count);
        fputc('\n', out);
    }
}
