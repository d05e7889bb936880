/* Logic, shifts and bit fields. The IR's shifts saturate as PTX's do, and the builder folds constants, so the general
 * formulas leave plain shifts and masks when positions are known. */
#include "ptx/lower/lower.h"

void lower_not(Lowering *l) { result(l, invert(l, source(l, 1))); }
void lower_cnot(Lowering *l) { result(l, op_imm(l, IR_eq, source(l, 1), 0)); }

/* The function of `count` inputs whose truth table is `table`, split on its first input. */
static IrInst *from_truth_table(Lowering *l, unsigned table, IrInst *const *inputs, unsigned count) {
    if (!count) return i32(l, table ? UINT32_MAX : 0);
    unsigned rows = 1U << (count - 1), all = low_bits(rows), if_clear = table & all, if_set = table >> rows & all;
    IrInst *x = inputs[0];
    if (if_set == if_clear) return from_truth_table(l, if_set, inputs + 1, count - 1);
    if (if_set == all && !if_clear) return x;
    if (!if_clear) return op2(l, IR_and, x, from_truth_table(l, if_set, inputs + 1, count - 1));
    if (if_clear == all && !if_set) return invert(l, x);
    if (if_clear == all) return op2(l, IR_or, invert(l, x), from_truth_table(l, if_set, inputs + 1, count - 1));
    IrInst *clear = from_truth_table(l, if_clear, inputs + 1, count - 1);
    if (if_set == all) return op2(l, IR_or, x, clear);
    if (!if_set) return op2(l, IR_and, invert(l, x), clear);
    if ((if_set ^ if_clear) == all) return op2(l, IR_xor, x, clear);
    return op2(l, IR_xor, clear, op2(l, IR_and, x, from_truth_table(l, if_set ^ if_clear, inputs + 1, count - 1)));
}

void lower_lop3(Lowering *l) {
    IrInst *value = from_truth_table(l, lower_literal(l, 4), (IrInst *[]){source(l, 1), source(l, 2), source(l, 3)}, 3);
    if (operand_count(l) == 5)
        result(l, value);
    else
        lower_write_pair(l, value, op2(l, lower_take_logic(l), op_imm(l, IR_ne, value, 0), source_as(l, 5, PTX_pred)));
}

void lower_shift(Lowering *l) {
    IrInst *x = source(l, 1), *amount = source_as(l, 2, PTX_u32);
    if (x->type == IR_I16) amount = op_imm(l, IR_min_u, amount, 16);
    IrOp op = variant(l) == IR_shr_u && ptx_is_signed(type_at(l, 0)) ? IR_shr_s : variant(l);
    result(l, op2(l, op, x, unsigned_as(l, x->type, amount)));
}

void lower_funnel_shift(Lowering *l) {
    IrInst *low = source(l, 1), *high = source(l, 2), *amount = source(l, 3);
    bool left = has(l, "l") || !has(l, "r");
    IrInst *value = ir_ternary(&l->b, left ? IR_funnel_l : IR_funnel_r, high, low, amount);
    if (!has(l, "wrap") && has(l, "clamp")) value = choose(l, op_imm(l, IR_lt_u, amount, 32), value, left ? low : high);
    result(l, value);
}

void lower_bfind(Lowering *l) {
    IrInst *x = source(l, 1);
    unsigned top = ir_bits(x->type) - 1;
    if (ptx_is_signed(type_at(l, 0))) x = op2(l, IR_xor, x, op_imm(l, IR_shr_s, x, top));
    IrInst *zeros = unsigned_as(l, IR_I32, op1(l, IR_clz, x));
    if (has(l, "shiftamt"))
        result(l, choose(l, op_imm(l, IR_eq, x, 0), i32(l, UINT32_MAX), zeros));
    else
        result(l, op2(l, IR_sub, i32(l, top), zeros));
}

static IrInst *ones_below(Lowering *l, IrInst *count) {
    return invert(l, op2(l, IR_shl, like(l, count, UINT64_MAX), count));
}

/* Searching downwards is searching the reversed mask upwards. The position is found by bisection on counts. */
void lower_fns(Lowering *l) {
    IrInst *mask = source(l, 1), *base = source(l, 2), *offset = source(l, 3);
    IrInst *down = op_imm(l, IR_lt_s, offset, 0);
    IrInst *flip = choose(l, down, i32(l, 31), i32(l, 0));
    IrInst *allowed = op2(l, IR_shl, choose(l, op_imm(l, IR_eq, offset, 0), i32(l, 1), i32(l, UINT32_MAX)),
                          op2(l, IR_xor, base, flip));
    IrInst *candidates = op2(l, IR_and, choose(l, down, op1(l, IR_bit_reverse, mask), mask), allowed);
    IrInst *wanted = op_imm(l, IR_max_u, op1(l, IR_abs, offset), 1);
    IrInst *position = i32(l, 0);
    for (uint32_t step = 16; step; step /= 2) {
        IrInst *further = op_imm(l, IR_add, position, step);
        IrInst *passed = op1(l, IR_popcount, op2(l, IR_and, candidates, ones_below(l, further)));
        position = choose(l, op2(l, IR_lt_u, passed, wanted), further, position);
    }
    IrInst *exists = op2(l, IR_le_u, wanted, op1(l, IR_popcount, candidates));
    result(l, choose(l, exists, op2(l, IR_xor, position, flip), i32(l, UINT32_MAX)));
}

static IrInst *field_operand(Lowering *l, uint32_t index) {
    return unsigned_as(l, ir_type_of(type_at(l, 0)), op_imm(l, IR_and, source_as(l, index, PTX_u32), 0xff));
}

static IrInst *extract(Lowering *l, IrInst *x, IrInst *position, IrInst *length) {
    if (!ptx_is_signed(type_at(l, 0))) return op2(l, IR_and, op2(l, IR_shr_u, x, position), ones_below(l, length));
    IrInst *width = like(l, x, ir_bits(x->type));
    IrInst *above = op2(l, IR_sub, width, op2(l, IR_min_u, op2(l, IR_add, position, length), width));
    IrInst *field = op2(l, IR_shr_s, op2(l, IR_shl, x, above), op2(l, IR_add, above, position));
    return choose(l, op_imm(l, IR_eq, length, 0), like(l, x, 0), field);
}

void lower_bfe(Lowering *l) { result(l, extract(l, source(l, 1), field_operand(l, 2), field_operand(l, 3))); }

void lower_bfi(Lowering *l) {
    IrInst *position = field_operand(l, 3);
    IrInst *mask = op2(l, IR_shl, ones_below(l, field_operand(l, 4)), position);
    IrInst *field = op2(l, IR_and, op2(l, IR_shl, source(l, 1), position), mask);
    result(l, op2(l, IR_or, op2(l, IR_and, source(l, 2), invert(l, mask)), field));
}

static IrInst *bit_count_operand(Lowering *l, uint32_t index) {
    IrInst *count = source_as(l, index, PTX_u32);
    return has(l, "clamp") || !has(l, "wrap") ? op_imm(l, IR_min_u, count, 32) : op_imm(l, IR_and, count, 31);
}

void lower_bmsk(Lowering *l) {
    result(l, op2(l, IR_shl, ones_below(l, bit_count_operand(l, 2)), bit_count_operand(l, 1)));
}
void lower_szext(Lowering *l) { result(l, extract(l, source(l, 1), i32(l, 0), bit_count_operand(l, 2))); }

/* Each mode is four fixed selectors, one for each value of the operand's low bits. */
static IrInst *take_selector(Lowering *l) {
    static const struct {
        const char *name;
        uint64_t selectors;
    } modes[] = {{"f4e", 0x6543543243213210}, {"b4e", 0x0123701267015670}, {"rc8", 0x3333222211110000},
                 {"ecl", 0x3333322232113210}, {"ecr", 0x3210221011100000}, {"rc16", 0x3232101032321010}};
    IrInst *selector = source(l, 3);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (!has(l, modes[i].name)) continue;
        IrInst *position = unsigned_as(l, IR_I64, op_imm(l, IR_shl, op_imm(l, IR_and, selector, 3), 4));
        return unsigned_as(l, IR_I32, op2(l, IR_shr_u, ir_i64(&l->b, modes[i].selectors), position));
    }
    return selector;
}

enum { SELECTS_SECOND = 4, SELECTS_SIGN = 8 };

/* Neighbouring bytes that move together take one shift and one mask. */
static IrInst *permute_fixed(Lowering *l, IrInst *const words[2], uint32_t selector) {
    IrInst *whole = NULL;
    for (unsigned byte = 0, run; byte < 4; byte += run) {
        unsigned code = selector >> 4 * byte & 15, from = code & 3;
        IrInst *word = words[!!(code & SELECTS_SECOND)];
        run = 1;
        while (!(code & SELECTS_SIGN) && byte + run < 4 && from + run < 4 &&
               (selector >> 4 * (byte + run) & 15) == code + run)
            run++;
        if (code & SELECTS_SIGN)
            word = field_of(l, word, 8 * from + 7, 1, true);
        else
            word = from > byte ? shift_by(l, IR_shr_u, word, 8 * (from - byte))
                               : shift_by(l, IR_shl, word, 8 * (byte - from));
        whole = with_part(l, whole, IR_I32, op_imm(l, IR_and, word, low_bits(8 * run) << 8 * byte), 0);
    }
    return whole;
}

static IrInst *permute(Lowering *l, IrInst *const words[2], IrInst *selector) {
    IrInst *whole = NULL;
    for (unsigned byte = 0; byte < 4; byte++) {
        IrInst *code = shift_by(l, IR_shr_u, selector, 4 * byte);
        IrInst *word = choose(l, op_imm(l, IR_ne, op_imm(l, IR_and, code, SELECTS_SECOND), 0), words[1], words[0]);
        IrInst *value = op2(l, IR_shr_u, word, op_imm(l, IR_shl, op_imm(l, IR_and, code, 3), 3));
        value = choose(l, op_imm(l, IR_ne, op_imm(l, IR_and, code, SELECTS_SIGN), 0), field_of(l, value, 7, 1, true),
                       value);
        whole = with_part(l, whole, IR_I32, op_imm(l, IR_and, value, 0xff), 8 * byte);
    }
    return whole;
}

void lower_prmt(Lowering *l) {
    IrInst *words[] = {source(l, 1), source(l, 2)}, *selector = take_selector(l);
    result(l, selector->op == IR_const ? permute_fixed(l, words, selector->imm) : permute(l, words, selector));
}
