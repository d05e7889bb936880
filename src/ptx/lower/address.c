/* State spaces, addresses, and the instructions that compute with them. */
#include "ptx/lower/lower.h"

#include <string.h>

IrSpace lower_take_space(Lowering *l) {
    static const struct {
        const char *name;
        IrSpace space;
    } spaces[] = {{"global", IR_GLOBAL},      {"shared", IR_SHARED},    {"param", IR_PARAM},
                  {"local", IR_LOCAL},        {"const", IR_CONST},      {"shared::cluster", IR_SHARED},
                  {"param::entry", IR_PARAM}, {"param::func", IR_PARAM}};
    const PtxForm *form = l->instruction->form;
    for (uint32_t i = 0; i < form->modifier_count; i++) {
        for (size_t k = 0; !(l->taken >> i & 1) && k < COUNT_OF(spaces); k++) {
            if (strcmp(form->modifiers[i], spaces[k].name)) continue;
            l->taken |= 1U << i;
            return spaces[k].space;
        }
    }
    return IR_GENERIC;
}

Address lower_offset(Lowering *l, Address address, uint64_t bytes) {
    return (Address){address.space, bytes ? op_imm(l, IR_add, address.at, bytes) : address.at};
}

static Address frame_address(Lowering *l, uint64_t offset) {
    IrInst *frame = lower_object(l, IR_LOCAL, ir_emit(&l->b, IR_frame, IR_I32, 0, 0, NULL), 0);
    return lower_offset(l, (Address){IR_LOCAL, frame}, offset);
}

Address lower_address_of(Lowering *l, const PtxOperand *name) {
    if (name->kind == OPERAND_SLOT) {
        const PtxSlot *slot = &l->function->slots[name->index];
        if (slot->kind == SLOT_KERNEL_PARAM) return (Address){IR_PARAM, i32(l, slot->offset + name->value)};
        if (!slot->in_frame) lower_fail(l, "this instruction cannot address a call's parameter");
        return frame_address(l, slot->offset + name->value);
    }
    const PtxSymbol *symbol = l->module->symbols.items[name->index]->definition;
    if (symbol->kind != SYMBOL_VARIABLE)
        return (Address){IR_GENERIC, ir_i64(&l->b, ptx_code_address(symbol) + name->value)};
    if (symbol->space == IR_SHARED) {
        IrInst *start = i32(l, l->reach->places[symbol->index]);
        start = lower_object(l, IR_SHARED, start, symbol->defined ? symbol->bytes : 0);
        return lower_offset(l, (Address){IR_SHARED, start}, name->value);
    }
    if (!symbol->defined) {
        refuse(l);
        return (Address){IR_GLOBAL, ir_i64(&l->b, 0)};
    }
    IrInst *start = ir_emit(&l->b, IR_symbol, IR_I64, symbol->variable, 0, NULL);
    return lower_offset(l, (Address){symbol->space, lower_object(l, symbol->space, start, symbol->bytes)}, name->value);
}

/* A variable knows its own space, so a generic access to it needs no test. */
static Address address_in(Lowering *l, const PtxOperand *base, IrSpace space) {
    if (base->kind == OPERAND_SYMBOL || base->kind == OPERAND_SLOT) return lower_address_of(l, base);
    PtxOperand plain = *base;
    if (base->kind == OPERAND_REGISTER) plain.value = 0;
    Address address = {space, lower_read(l, &plain, ir_address_type(space) == IR_I32 ? PTX_u32 : PTX_u64)};
    return base->kind == OPERAND_REGISTER ? lower_offset(l, address, base->value) : address;
}

Address lower_address(Lowering *l, uint32_t index, IrSpace space) {
    const PtxOperand *operand = lower_operand(l, index);
    if (operand->kind != OPERAND_ADDRESS) lower_fail(l, "this instruction needs an address in brackets");
    /* Taking the address of a device function's parameter moves it to the frame. */
    if (space == IR_PARAM && l->function->symbol->kind != SYMBOL_KERNEL && !has(l, "param::entry")) space = IR_LOCAL;
    return address_in(l, operand->items, space);
}

IrInst *lower_generic(Lowering *l, Address address) {
    return ir_address_type(address.space) == IR_I64 ? address.at
                                                    : ir_space_op(&l->b, IR_to_generic, address.space, address.at);
}

/* How many blocks further in the cluster a shared or generic address points. */
static IrInst *blocks_away(Lowering *l, Address address) {
    IrInst *shared =
        address.space == IR_SHARED ? address.at : ir_space_op(&l->b, IR_from_generic, IR_SHARED, address.at);
    return op_imm(l, IR_shr_s, shared, IR_CLUSTER_RANK_SHIFT);
}

static Address move_by_blocks(Lowering *l, Address address, IrInst *blocks) {
    IrInst *bytes = op_imm(l, IR_shl, signed_as(l, address.at->type, blocks), IR_CLUSTER_RANK_SHIFT);
    return (Address){address.space, op2(l, IR_add, address.at, bytes)};
}

static IrInst *rank_of(Lowering *l, Address address) {
    return op2(l, IR_add, lower_rank_in_cluster(l), blocks_away(l, address));
}

Address lower_in_block(Lowering *l, Address address, IrInst *rank) {
    return move_by_blocks(l, address, op2(l, IR_sub, rank, rank_of(l, address)));
}

void lower_mapa(Lowering *l) {
    Address address = address_in(l, lower_operand(l, 1), lower_take_space(l));
    result(l, lower_in_block(l, address, source_as(l, 2, PTX_u32)).at);
}

void lower_getctarank(Lowering *l) { result(l, rank_of(l, address_in(l, lower_operand(l, 1), lower_take_space(l)))); }

void lower_cvta(Lowering *l) {
    IrSpace space = lower_take_space(l);
    if (has(l, "to")) {
        IrInst *generic = source_as(l, 1, PTX_u64);
        result(l, ir_address_type(space) == IR_I64 ? generic : ir_space_op(&l->b, IR_from_generic, space, generic));
        return;
    }
    Address address = address_in(l, lower_operand(l, 1), space);
    if (!has(l, "shared::cluster") || address.space != IR_SHARED) {
        result(l, lower_generic(l, address));
        return;
    }
    Address own = {IR_SHARED, op_imm(l, IR_and, address.at, low_bits(IR_CLUSTER_RANK_SHIFT))};
    result(l, move_by_blocks(l, (Address){IR_GENERIC, lower_generic(l, own)}, blocks_away(l, address)).at);
}

static IrInst *is_within(Lowering *l, IrInst *address, const PtxSymbol *variable) {
    IrInst *start = ir_emit(&l->b, IR_symbol, IR_I64, variable->variable, 0, NULL);
    return op_imm(l, IR_lt_u, op2(l, IR_sub, address, start), variable->bytes);
}

/* Const memory has no window of its own: it is the module's const variables. */
static IrInst *is_const(Lowering *l, IrInst *address) {
    IrInst *inside = ir_bool(&l->b, false);
    vec_each(variable, &l->module->variable_symbols)
        if ((*variable)->space == IR_CONST) inside = op2(l, IR_or, inside, is_within(l, address, *variable));
    return inside;
}

void lower_isspacep(Lowering *l) {
    IrSpace space = lower_take_space(l);
    Address address = {IR_GENERIC, source_as(l, 1, PTX_u64)};
    IrInst *inside = space == IR_CONST ? is_const(l, address.at) : ir_space_op(&l->b, IR_in_space, space, address.at);
    if (space == IR_GLOBAL) inside = op2(l, IR_and, inside, invert(l, is_const(l, address.at)));
    if (space == IR_SHARED && !has(l, "shared::cluster"))
        inside = op2(l, IR_and, inside, op_imm(l, IR_eq, blocks_away(l, address), 0));
    result(l, inside);
}

/* Frames have fixed sizes, so a function that allocates gets as much room as a GPU's default stack, and then some. */
static uint32_t stack_top(Lowering *l) {
    enum { ROOM = 4096 };
    if (l->stack_top) return l->stack_top - 1;
    IrFunction *function = l->b.function;
    IrBuilder entry = {function, ir_entry(function), ir_entry(function)->first, l->b.site};
    uint32_t variable = lower_variable(l, &l->stack_top, IR_I32);
    ir_set(&entry, variable, ir_i32(&entry, function->frame_bytes));
    l->stack_end = function->frame_bytes += ROOM;
    return variable;
}

void lower_alloca(Lowering *l) {
    uint64_t alignment = operand_count(l) > 2 ? MAX(lower_literal(l, 2), 8) : 8;
    if (!is_power_of_two(alignment) || alignment > PTX_MAX_SHARED_BYTES)
        lower_fail(l, "this alignment is not a small power of two");
    l->b.function->frame_alignment = MAX(l->b.function->frame_alignment, alignment);
    uint32_t top = stack_top(l);
    IrInst *bytes = source_as(l, 1, PTX_u64);
    IrInst *start = op_imm(l, IR_and, op_imm(l, IR_add, ir_get(&l->b, top), alignment - 1), -alignment);
    IrInst *end = op2(l, IR_add, start, unsigned_as(l, IR_I32, op_imm(l, IR_min_u, bytes, PTX_MAX_FRAME_BYTES)));
    IrBlock *after = lower_if(l, op2(l, IR_lt_u, i32(l, l->stack_end), end));
    lower_stop(l, IR_BUILTIN_stack_overflow);
    lower_enter(l, after);
    ir_set(&l->b, top, end);
    result(l, op2(l, IR_add, frame_address(l, 0).at, start));
}

void lower_stacksave(Lowering *l) { result(l, ir_get(&l->b, stack_top(l))); }
void lower_stackrestore(Lowering *l) { lower_assign(l, stack_top(l), source_as(l, 0, PTX_u32)); }
