/* The video instructions: arithmetic on selected bytes and half-words, with saturation, accumulation and merging. */
#include "ptx/lower/lower.h"

#include <string.h>

typedef struct {
    bool destination, first, second;
} Signs;

/* vset names only the sources' types. */
static Signs signs_of(const Lowering *l) {
    if (!type_at(l, 2)) return (Signs){false, ptx_is_signed(type_at(l, 0)), ptx_is_signed(type_at(l, 1))};
    return (Signs){ptx_is_signed(type_at(l, 0)), ptx_is_signed(type_at(l, 1)), ptx_is_signed(type_at(l, 2))};
}

/* The operands are extended and wide enough that nothing overflows. */
static IrInst *operate(Lowering *l, IrInst *x, IrInst *y) {
    switch (variant(l)) {
    case VIDEO_ADD: return op2(l, IR_add, x, y);
    case VIDEO_SUB: return op2(l, IR_sub, x, y);
    case VIDEO_DISTANCE: return op1(l, IR_abs, op2(l, IR_sub, x, y));
    case VIDEO_MIN: return op2(l, IR_min_s, x, y);
    case VIDEO_MAX: return op2(l, IR_max_s, x, y);
    case VIDEO_SET: return unsigned_as(l, x->type, lower_comparison(l, PTX_s32, x, y));
    case VIDEO_AVERAGE: { /* halves round away from zero */
        IrInst *sum = op2(l, IR_add, x, y);
        return op_imm(l, IR_shr_s, op2(l, IR_add, sum, unsigned_as(l, x->type, op2(l, IR_le_s, like(l, x, 0), sum))),
                      1);
    }
    default: {
        IrInst *amount = has(l, "clamp") || !has(l, "wrap") ? op_imm(l, IR_min_u, y, 32) : op_imm(l, IR_and, y, 31);
        return variant(l) == VIDEO_SHR ? op2(l, IR_shr_s, x, amount)
                                       : field_of(l, op2(l, IR_shl, x, amount), 0, 34, true);
    }
    }
}

typedef struct {
    unsigned position, bits;
} Field;

static Field selected_field(const Lowering *l, uint32_t index) {
    const PtxOperand *operand = lower_operand(l, index);
    if (!operand->has_selector) return (Field){0, 32};
    unsigned bits = operand->selector[0] == 'b' ? 8 : 16, number = (uint8_t)(operand->selector[1] - '0');
    if (number >= 32 / bits || operand->selector[2]) lower_fail(l, "a selector must be one of .b0 to .b3, .h0 or .h1");
    return (Field){number * bits, bits};
}

static IrInst *selected(Lowering *l, uint32_t index, bool is_signed) {
    Field field = selected_field(l, index);
    return ir_resize(&l->b, field_of(l, source_as(l, index, PTX_b32), field.position, field.bits, is_signed), IR_I64,
                     is_signed);
}

static IrInst *merged(Lowering *l, IrInst *whole, Field field, IrInst *value) {
    IrInst *kept = op_imm(l, IR_and, whole, ~(low_bits(field.bits) << field.position));
    return with_part(l, kept, IR_I32, field_of(l, value, 0, field.bits, false), field.position);
}

void lower_video(Lowering *l) {
    Signs signs = signs_of(l);
    Field field = selected_field(l, 0);
    IrInst *value = operate(l, selected(l, 1, signs.first), selected(l, 2, signs.second));
    if (has(l, "sat")) value = clamp_to(l, value, field.bits, signs.destination);
    if (has(l, "add"))
        value = op2(l, IR_add, value, selected(l, 3, signs.destination));
    else if (has(l, "min"))
        value = op2(l, IR_min_s, value, selected(l, 3, signs.destination));
    else if (has(l, "max"))
        value = op2(l, IR_max_s, value, selected(l, 3, signs.destination));
    else if (field.bits < 32)
        value = merged(l, source_as(l, 3, PTX_b32), field, value);
    result(l, unsigned_as(l, IR_I32, value));
}

void lower_vmad(Lowering *l) {
    Signs signs = signs_of(l);
    bool negates_product = lower_operand(l, 1)->negated != lower_operand(l, 2)->negated,
         negates_addend = lower_operand(l, 3)->negated;
    bool is_signed = signs.first || signs.second || negates_product || negates_addend;
    IrInst *value = op2(l, IR_mul, selected(l, 1, signs.first), selected(l, 2, signs.second));
    if (negates_product) value = negative_of(l, value);
    value = op2(l, negates_addend ? IR_sub : IR_add, value,
                selected(l, 3, true)); /* an H100 extends the sign whatever the types */
    if (has(l, "po")) value = op_imm(l, IR_add, value, 1);
    value = shift_by(l, IR_shr_s, value, has(l, "shr7") ? 7 : has(l, "shr15") ? 15 : 0);
    if (has(l, "sat")) value = is_signed ? clamp_to(l, value, 32, true) : op_imm(l, IR_min_u, value, UINT32_MAX);
    result(l, unsigned_as(l, IR_I32, value));
}

/* A source's selector lists, from the highest lane down, parts of the two sources taken together. */
static IrInst *lane_source(Lowering *l, uint32_t index, unsigned lanes, unsigned lane, bool is_signed) {
    const PtxOperand *operand = lower_operand(l, index);
    unsigned part =
        operand->has_selector ? (uint8_t)(operand->selector[lanes - lane] - '0') : (index - 1) * lanes + lane;
    if (part >= 2 * lanes) lower_fail(l, "this selector does not name a part for each lane");
    return field_of(l, source_as(l, 1 + part / lanes, PTX_b32), part % lanes * (32 / lanes), 32 / lanes, is_signed);
}

static void video_lanes(Lowering *l, unsigned lanes) {
    Signs signs = signs_of(l);
    const PtxOperand *destination = lower_operand(l, 0);
    IrInst *whole = source_as(l, 3, PTX_b32);
    for (unsigned lane = 0, bits = 32 / lanes; lane < lanes; lane++) {
        if (destination->has_selector && !strchr(destination->selector, (int)('0' + lane))) continue;
        IrInst *value =
            operate(l, lane_source(l, 1, lanes, lane, signs.first), lane_source(l, 2, lanes, lane, signs.second));
        if (has(l, "sat")) value = clamp_to(l, value, bits, signs.destination);
        whole = has(l, "add") ? op2(l, IR_add, whole, value) : merged(l, whole, (Field){lane * bits, bits}, value);
    }
    result(l, whole);
}

void lower_video_halves(Lowering *l) { video_lanes(l, 2); }
void lower_video_bytes(Lowering *l) { video_lanes(l, 4); }
