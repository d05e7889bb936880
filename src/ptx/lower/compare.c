/* Comparison and selection. */
#include "ptx/lower/floats.h"

static IrInst *compare_integers(Lowering *l, unsigned outcomes, bool is_signed, IrInst *x, IrInst *y) {
    if (outcomes == EQUAL || outcomes == (LESS | GREATER)) return op2(l, outcomes == EQUAL ? IR_eq : IR_ne, x, y);
    IrOp op = outcomes & EQUAL ? is_signed ? IR_le_s : IR_le_u : is_signed ? IR_lt_s : IR_lt_u;
    return outcomes & LESS ? op2(l, op, x, y) : op2(l, op, y, x);
}

IrInst *lower_comparison(Lowering *l, PtxType type, IrInst *x, IrInst *y) {
    static const struct {
        const char *name;
        unsigned outcomes;
        bool is_unsigned;
    } comparisons[] = {
        {"eq", EQUAL, false},
        {"ne", LESS | GREATER, false},
        {"lt", LESS, false},
        {"le", LESS | EQUAL, false},
        {"gt", GREATER, false},
        {"ge", GREATER | EQUAL, false},
        {"lo", LESS, true},
        {"ls", LESS | EQUAL, true},
        {"hi", GREATER, true},
        {"hs", GREATER | EQUAL, true},
        {"equ", UNORDERED | EQUAL, false},
        {"neu", UNORDERED | LESS | GREATER, false},
        {"ltu", UNORDERED | LESS, false},
        {"leu", UNORDERED | LESS | EQUAL, false},
        {"gtu", UNORDERED | GREATER, false},
        {"geu", UNORDERED | GREATER | EQUAL, false},
        {"num", LESS | EQUAL | GREATER, false},
        {"nan", UNORDERED, false},
    };
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        if (!has(l, comparisons[i].name)) continue;
        unsigned outcomes = comparisons[i].outcomes;
        if (ptx_type_in(type, T_FLOATS | T_HALVES)) return ir_fcompare(&l->b, outcomes, x, y);
        if (outcomes >= (LESS | EQUAL | GREATER)) break;
        return compare_integers(l, outcomes, ptx_is_signed(type) && !comparisons[i].is_unsigned, x, y);
    }
    refuse(l);
    return ir_bool(&l->b, false);
}

IrOp lower_take_logic(Lowering *l) {
    if (has(l, "and")) return IR_and;
    if (has(l, "or")) return IR_or;
    if (!has(l, "xor")) refuse(l);
    return IR_xor;
}

/* Fills one outcome for each number in the operands, and returns how many. */
static uint32_t compare_operands(Lowering *l, PtxType type, IrInst *outcomes[2]) {
    bool ftz = type == PTX_f32 ? float_flushes_by_hand(l) : has(l, "ftz");
    if (!ptx_type_in(type, T_FLOATS | T_HALVES)) {
        outcomes[0] = lower_comparison(l, type, source_as(l, 1, type), source_as(l, 2, type));
        return 1;
    }
    Floats x = float_sources(l, 1, type, ftz), y = float_sources(l, 2, type, ftz);
    for (uint32_t i = 0; i < x.count; i++) outcomes[i] = lower_comparison(l, type, x.items[i], y.items[i]);
    return x.count;
}

static IrInst *combined(Lowering *l, IrInst *outcome) {
    return operand_count(l) > 3 ? op2(l, lower_take_logic(l), outcome, source_as(l, 3, PTX_pred)) : outcome;
}

void lower_setp(Lowering *l) {
    IrInst *outcomes[2] = {0};
    compare_operands(l, type_at(l, 0), outcomes);
    if (lower_operand(l, 0)->kind != OPERAND_PAIR)
        result(l, combined(l, outcomes[0]));
    else
        lower_write_pair(l, combined(l, outcomes[0]), combined(l, outcomes[1] ? outcomes[1] : invert(l, outcomes[0])));
}

void lower_set(Lowering *l) {
    IrInst *outcomes[2] = {0}, *whole = NULL;
    uint32_t count = compare_operands(l, type_at(l, 1), outcomes);
    PtxType element = float_element_type(type_at(l, 0));
    uint64_t truth = element == PTX_f32    ? 0x3f800000
                     : element == PTX_f16  ? 0x3c00
                     : element == PTX_bf16 ? 0x3f80
                                           : UINT64_MAX;
    IrType type = ir_type_of(type_at(l, 0)), part = count == 2 ? IR_I16 : type;
    for (uint32_t i = 0; i < count; i++)
        whole = with_part(l, whole, type,
                          choose(l, combined(l, outcomes[i]), ir_const(&l->b, part, truth), ir_const(&l->b, part, 0)),
                          16 * i);
    result(l, whole);
}

void lower_selp(Lowering *l) {
    l->facts = lower_facts(l, lower_operand(l, 1)) & lower_facts(l, lower_operand(l, 2));
    result(l, choose(l, source_as(l, 3, PTX_pred), source(l, 1), source(l, 2)));
}

void lower_slct(Lowering *l) {
    IrInst *first = type_at(l, 1) == PTX_f32
                        ? compares(l, float_sources(l, 3, PTX_f32, has(l, "ftz")).items[0], GREATER | EQUAL, 0)
                        : op2(l, IR_le_s, i32(l, 0), source_as(l, 3, PTX_s32));
    result(l, choose(l, first, source(l, 1), source(l, 2)));
}
