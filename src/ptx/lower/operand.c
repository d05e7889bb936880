/* Reading and writing operands, and `mov`, which does only that. */
#include "ptx/lower/lower.h"

const PtxOperand *lower_operand(const Lowering *l, uint32_t index) {
    if (index >= operand_count(l)) lower_fail(l, "this instruction needs more operands");
    return &l->instruction->operands[index];
}

static IrInst *fit(Lowering *l, IrInst *value, IrType type, bool is_signed) {
    if (type == IR_I1 && value->type != IR_I1) return op_imm(l, IR_ne, value, 0);
    return ir_resize(&l->b, value, type, is_signed);
}

static IrInst *read_register(Lowering *l, const PtxOperand *operand) {
    Register *reg = &l->registers[operand->index];
    IrInst *value = reg->constant ? reg->constant : ir_get(&l->b, lower_variable(l, &reg->variable, operand->type));
    if (operand->type == IR_I1) return operand->negated ? invert(l, value) : value;
    return operand->value && !operand->has_selector ? op_imm(l, IR_add, value, operand->value) : value;
}

static PtxType bits_type(unsigned bits) { return PTX_b8 + (ptx_ir_type(MAX(bits, 8)) - IR_I8); }

static unsigned item_bits(const Lowering *l, const PtxOperand *vector, IrType whole) {
    unsigned bits = ir_bits(whole) / vector->index;
    if (bits < 8 || bits * vector->index != ir_bits(whole))
        lower_fail(l, "this vector does not divide the type evenly");
    return bits;
}

static IrInst *read_packed(Lowering *l, const PtxOperand *vector, PtxType type) {
    if (vector->index == 1) return lower_read(l, vector->items, type);
    unsigned bits = item_bits(l, vector, ir_type_of(type));
    IrInst *whole = NULL;
    for (uint32_t i = 0; i < vector->index; i++)
        whole = with_part(l, whole, ir_type_of(type), lower_read(l, &vector->items[i], bits_type(bits)), i * bits);
    return whole;
}

IrInst *lower_read(Lowering *l, const PtxOperand *operand, PtxType type) {
    if (!type) lower_fail(l, "this instruction needs another type");
    IrType wanted = ir_type_of(type);
    switch (operand->kind) {
    case OPERAND_REGISTER: return fit(l, read_register(l, operand), wanted, ptx_is_signed(type));
    case OPERAND_INTEGER:
    case OPERAND_FLOAT32:
    case OPERAND_FLOAT64: return ir_const(&l->b, wanted, ptx_constant_bits(operand, type));
    case OPERAND_SPECIAL: return fit(l, lower_special(l, operand), wanted, false);
    case OPERAND_SYMBOL:
    case OPERAND_SLOT: return fit(l, lower_address_of(l, operand).at, wanted, false);
    case OPERAND_VECTOR: return read_packed(l, operand, type);
    case OPERAND_SINK: return ir_const(&l->b, wanted, 0);
    default: lower_fail(l, "an operand of this instruction is not a value");
    }
}

void lower_assign(Lowering *l, uint32_t variable, IrInst *value) {
    ir_set(&l->b, variable, l->guard ? choose(l, l->guard, value, ir_get(&l->b, variable)) : value);
}

void lower_write(Lowering *l, const PtxOperand *operand, IrInst *value, bool is_signed) {
    if (operand->kind == OPERAND_REGISTER) {
        Register *reg = &l->registers[operand->index];
        value = fit(l, value, operand->type, is_signed);
        lower_assign(l, lower_variable(l, &reg->variable, operand->type), value);
        if (reg->writes != 1 || l->instruction->guarded) return;
        reg->facts = l->facts;
        if (value->op == IR_const) reg->constant = value;
    } else if (operand->kind == OPERAND_VECTOR) {
        unsigned bits = operand->index == 1 ? ir_bits(value->type) : item_bits(l, operand, value->type);
        for (uint32_t i = 0; i < operand->index; i++)
            lower_write(l, &operand->items[i], part_of(l, value, i * bits, ptx_ir_type(bits)), is_signed);
    } else if (operand->kind != OPERAND_SINK) {
        lower_fail(l, "this instruction's destination must be a register");
    }
}

static const PtxOperand *items_of(const Lowering *l, const PtxOperand *operand, uint32_t count) {
    if (operand->kind == OPERAND_VECTOR && operand->index == count) return operand->items;
    if (count != 1) lower_fail(l, "a vector of this instruction has the wrong number of items");
    return operand;
}

void lower_read_vector(Lowering *l, const PtxOperand *operand, PtxType type, uint32_t count, IrInst **values) {
    const PtxOperand *items = items_of(l, operand, count);
    for (uint32_t i = 0; i < count; i++) values[i] = lower_read(l, &items[i], type);
}

void lower_write_vector(Lowering *l, const PtxOperand *operand, uint32_t count, IrInst *const *values, bool is_signed) {
    const PtxOperand *items = items_of(l, operand, count);
    for (uint32_t i = 0; i < count; i++) lower_write(l, &items[i], values[i], is_signed);
}

void lower_write_pair(Lowering *l, IrInst *first, IrInst *second) {
    const PtxOperand *operand = lower_operand(l, 0);
    lower_write(l, operand->kind == OPERAND_PAIR ? &operand->items[0] : operand, first, false);
    if (operand->kind == OPERAND_PAIR) lower_write(l, &operand->items[1], second, false);
}

uint64_t lower_literal(Lowering *l, uint32_t index) {
    const IrInst *value = source_as(l, index, PTX_u32);
    if (value->op != IR_const) lower_fail(l, "an operand of this instruction must be a constant");
    return value->imm;
}

unsigned lower_facts(const Lowering *l, const PtxOperand *operand) {
    return operand->kind == OPERAND_REGISTER ? l->registers[operand->index].facts : 0;
}

uint32_t lower_vector_width(Lowering *l) { return has(l, "v2") ? 2 : has(l, "v4") ? 4 : has(l, "v8") ? 8 : 1; }

/* Either side of a 128-bit move is two or four parts. */
static PtxOperand half_of(const Lowering *l, const PtxOperand *whole, uint32_t half) {
    if (whole->kind == OPERAND_VECTOR && whole->index == 1) whole = whole->items;
    if (whole->kind != OPERAND_VECTOR || whole->index % 2) lower_fail(l, "this operand does not have 128 bits");
    return (PtxOperand){OPERAND_VECTOR, .index = whole->index / 2, .items = whole->items + half * whole->index / 2};
}

void lower_mov(Lowering *l) {
    IrInst *values[8];
    const PtxOperand *to = lower_operand(l, 0), *from = lower_operand(l, 1);
    if (type_at(l, 0) == PTX_b128) {
        PtxOperand halves[] = {half_of(l, from, 0), half_of(l, from, 1), half_of(l, to, 0), half_of(l, to, 1)};
        for (int i = 0; i < 2; i++) values[i] = lower_read(l, &halves[i], PTX_b64);
        for (int i = 0; i < 2; i++) lower_write(l, &halves[2 + i], values[i], false);
        return;
    }
    uint32_t count = lower_vector_width(l);
    lower_read_vector(l, from, type_at(l, 0), count, values);
    if (to->kind == OPERAND_REGISTER) l->facts = lower_facts(l, from);
    lower_write_vector(l, to, count, values, false);
}
