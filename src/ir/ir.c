#include "ir/ir.h"

const IrOpInfo ir_ops[IR_OP_COUNT] = {
#define OP(name, operands, flags, cost) {#name, operands, flags, cost},
#include "ir/ops.def"
#undef OP
};

unsigned ir_builtin_flags(IrBuiltin builtin) {
    static const unsigned flags_of[IR_BUILTIN_COUNT] = {
#define BUILTIN(name, flags) flags,
#include "ir/builtins.def"
#undef BUILTIN
    };
    return flags_of[builtin];
}

IrProgram *ir_new_program(Arena *arena) {
    IrProgram *program = arena_new(arena, IrProgram);
    program->arena = arena;
    return program;
}

IrFunction *ir_new_function(IrProgram *program, const char *name) {
    IrFunction *function = arena_new(program->arena, IrFunction);
    function->program = program;
    function->name = name;
    function->inst_count = 1;
    function->frame_alignment = 1;
    ir_new_block(function);
    vec_push(program->arena, &program->functions, function);
    return function;
}

IrBlock *ir_new_block(IrFunction *function) {
    IrBlock *block = arena_new(ir_arena(function), IrBlock);
    block->id = function->blocks.count;
    vec_push(ir_arena(function), &function->blocks, block);
    return block;
}

uint32_t ir_new_variable(IrFunction *function, IrType type) {
    vec_push(ir_arena(function), &function->variables, type);
    return function->variables.count - 1;
}
