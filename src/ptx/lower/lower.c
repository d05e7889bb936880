/* Walks a kernel and the functions it reaches, and hands each instruction to its row of opcodes.def. */
#include "ptx/lower/lower.h"

#include <string.h>

bool lower_take_modifier(Lowering *l, const char *modifier) {
    const PtxForm *form = l->instruction->form;
    bool found = false;
    for (uint32_t i = 0; i < form->modifier_count; i++) {
        if (form->modifiers[i][0] != modifier[0] || strcmp(form->modifiers[i], modifier)) continue;
        l->taken |= 1U << i;
        found = true;
    }
    return found;
}

void lower_fail(const Lowering *l, const char *message) {
    ptx_fail_at(ir_arena(l->b.function)->boundary, STATUS_INVALID_PTX, l->function->object->text,
                l->instruction->offset, l->instruction->line, message);
}

IrInst *lower_guarded(Lowering *l, IrInst *masked) {
    if (l->guard) masked->args[IR_MASK] = l->guard;
    return masked;
}

IrInst *lower_builtin(Lowering *l, IrBuiltin builtin, uint32_t count, IrInst *const *arguments) {
    return lower_guarded(l, ir_masked(&l->b, IR_builtin, IR_VOID, builtin, count, arguments));
}

void lower_stop(Lowering *l, IrBuiltin builtin) {
    IrBlock *after = l->guard ? lower_if(l, l->guard) : NULL;
    lower_builtin(l, builtin, 0, NULL);
    lower_exit(l);
    if (after) lower_enter(l, after);
}

void lower_enter(Lowering *l, IrBlock *block) {
    if (l->b.block) ir_jump(&l->b, block);
    l->b.block = block;
}

IrBlock *lower_if(Lowering *l, IrInst *condition) {
    IrBlock *then = ir_new_block(l->b.function), *after = ir_new_block(l->b.function);
    ir_branch(&l->b, condition, then, after);
    l->b.block = then;
    return after;
}

uint32_t lower_variable(Lowering *l, uint32_t *number, IrType type) {
    if (!*number) *number = ir_new_variable(l->b.function, type) + 1;
    return *number - 1;
}

void lower_nothing(Lowering *l) { l->taken = UINT32_MAX; }

static void lower_instruction(Lowering *l) {
    const PtxForm *form = l->instruction->form;
    l->taken = l->facts = l->refused = 0;
    l->guard = l->instruction->guarded ? lower_read(l, l->instruction->operands - 1, PTX_pred) : NULL;
    IrBlock *after = NULL;
    if (l->guard && form->opcode->guarding == GUARD_BRANCHES) {
        after = lower_if(l, l->guard);
        l->guard = NULL;
    }
    if (form->opcode->lower) form->opcode->lower(l);
    bool understood = form->opcode->lower && !l->refused && !(~l->taken & low_bits(form->modifier_count));
    if (!understood && l->b.block) lower_stop(l, IR_BUILTIN_unsupported);
    if (after) lower_enter(l, after);
    l->guard = NULL;
}

static void count_write(Lowering *l, const PtxOperand *operand) {
    if (operand->kind == OPERAND_REGISTER && l->registers[operand->index].writes < 2)
        l->registers[operand->index].writes++;
    if (!ptx_has_items(operand) || operand->kind == OPERAND_ADDRESS) return;
    for (uint32_t i = 0; i < operand->index; i++) count_write(l, &operand->items[i]);
}

/* Only a first operand is ever written. Counting one that is not does no harm. */
static void count_writes(Lowering *l) {
    const PtxFunction *function = l->function;
    vec_each(formal, &function->signature.params) count_write(l, &formal->place);
    for (uint32_t i = 0; i < function->instruction_count; i++)
        if (function->instructions[i].operand_count) count_write(l, function->instructions[i].operands);
}

static bool is_jump_target(const PtxLabel *label) { return label->used && !label->prototype && !label->targets.kind; }

static void lower_function(const PtxModule *module, const PtxReach *reach, const PtxSymbol *symbol,
                           IrProgram *program) {
    static const PtxForm no_form = {0};
    static const PtxInstruction no_instruction = {.form = &no_form};
    const PtxFunction *function = symbol->function;
    IrFunction *lowered = ir_new_function(program, symbol->name);
    lowered->address = ptx_code_address(symbol);
    lowered->address_taken = symbol->address_taken && symbol->kind == SYMBOL_FUNCTION;
    lowered->frame_bytes = function->frame_bytes;
    lowered->frame_alignment = function->frame_alignment;

    Lowering lowering = {
        .b = ir_at_end(lowered, ir_entry(lowered)),
        .module = module,
        .reach = reach,
        .function = function,
        .registers = arena_array(program->arena, Register, function->register_count),
        .slots = arena_array(program->arena, SlotWords, function->slot_count),
        .label_blocks = arena_array(program->arena, IrBlock *, function->label_count),
        .instruction = &no_instruction,
    };
    Lowering *l = &lowering;
    count_writes(l);
    for (uint32_t i = 0; i < function->label_count; i++)
        if (is_jump_target(&function->labels[i])) l->label_blocks[i] = ir_new_block(lowered);
    l->b.site = function->instruction_count ? function->first_site : 0;
    if (symbol->kind == SYMBOL_FUNCTION) lower_receive_arguments(l);

    for (uint32_t i = 0, label = 0; i <= function->instruction_count; i++) {
        for (; label < function->label_count && function->labels[label].position == i; label++)
            if (l->label_blocks[label]) lower_enter(l, l->label_blocks[label]);
        if (!l->b.block || i == function->instruction_count) continue;
        l->instruction = &function->instructions[i];
        l->b.site = function->first_site + i;
        lower_instruction(l);
    }
    if (l->b.block) lower_ret(l);
    lower_marks(l);
}

static IrProgram *lower_kernel(const PtxModule *module, const PtxKernel *kernel, Arena *arena, uint16_t *orders) {
    PtxReach reach = {.arena = arena};
    ptx_reach(module, ptx_symbol_at(module, kernel->address), &reach);
    IrProgram *program = ir_new_program(arena);
    program->orders = orders;
    vec_each(symbol, &reach.symbols)
        if ((*symbol)->function) lower_function(module, &reach, *symbol, program);
    return program;
}

IrProgram *ptx_lower(const PtxModule *module, const PtxKernel *kernel, Arena *arena) {
    return lower_kernel(module, kernel, arena, NULL);
}

IrProgram *ptx_lower_marked(const PtxModule *module, const PtxKernel *kernel, Arena *arena) {
    return lower_kernel(module, kernel, arena, arena_array(arena, uint16_t, module->site_count + 1));
}
