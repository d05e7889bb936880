/* Most gangs are far from the edges of their data: every bounds test passes and every clamp does nothing. This pass
 * folds those tests away, which leaves full masks and consecutive addresses, and repeats them once at the entry. A
 * gang that fails there has done nothing yet, and falls back on a copy of the kernel as it was.
 *
 * A test qualifies if it compares a coordinate (a sum of multiples of block and thread ids) with something that does
 * not depend on either, and both are known at the entry. Needs a kernel with no cuts. */
#include "ir/schedule/schedule.h"

#include <stdlib.h>

enum { MOST_ASSUMPTIONS = 96, ADDED_BY_ASSUMPTION = 16, NEAR_ZERO = 64 };

enum {
    AT_ENTRY = 1 << 0, /* it can be computed there */
    BY_BLOCK = 1 << 1,
    BY_THREAD = 1 << 2,
    BENT = 1 << 3, /* it does not grow evenly with the ids */
};

typedef struct {
    IrFunction *function;
    uint8_t *traits; /* by value */
    const IrGuess *guesses;
    IrInst **at_entry;
    IrBuilder entry;
    IrInst *all_hold;
    unsigned count;
} Speculator;

static unsigned traits_of(const Speculator *speculator, const IrInst *value) {
    return value->id ? speculator->traits[value->id] : AT_ENTRY;
}

static unsigned find_traits(const Speculator *speculator, const IrInst *inst) {
    if (!ir_has(inst, OP_PURE) || inst->op == IR_result) return 0;
    if (inst->op == IR_special) {
        bool by_thread = inst->imm < IR_BLOCK_DIM || inst->imm == IR_THREAD_INDEX;
        return AT_ENTRY | (by_thread ? BY_THREAD : inst->imm >= IR_BLOCK_ID && inst->imm < IR_GRID_DIM ? BY_BLOCK : 0);
    }
    unsigned traits = AT_ENTRY, common = BY_BLOCK;
    for (uint32_t i = 0; i < inst->arg_count; i++) {
        if (!(traits_of(speculator, inst->args[i]) & AT_ENTRY)) return 0;
        traits |= traits_of(speculator, inst->args[i]);
        common &= traits_of(speculator, inst->args[i]);
    }
    /* LLVM tests two coordinates against one bound through the greater of them. */
    if (common && inst->op >= IR_min_s && inst->op <= IR_max_u) return traits;
    bool even = inst->op == IR_add || inst->op == IR_sub || inst->op == IR_mul || inst->op == IR_shl ||
                inst->op == IR_or || (inst->op >= IR_zext && inst->op <= IR_trunc) || inst->op == IR_shr_u ||
                inst->op == IR_shr_s || (inst->op == IR_and && !(traits & BY_BLOCK));
    return even || !(traits & (BY_BLOCK | BY_THREAD)) ? traits : traits | BENT;
}

/* Which operand is the coordinate, or -1. */
static int coordinate_of(const Speculator *speculator, const IrInst *inst) {
    for (int i = 0; i < 2; i++) {
        const IrInst *bound = ir_resolve(inst->args[!i]);
        unsigned traits = traits_of(speculator, ir_resolve(inst->args[i]));
        /* `threadIdx.x < n` in front of a loop is the same kind of test. */
        if (bound->op != IR_const && speculator->guesses[inst->id] && inst->op >= IR_lt_s) traits |= BY_BLOCK;
        if (traits == (AT_ENTRY | BY_BLOCK | BY_THREAD) && traits_of(speculator, bound) == AT_ENTRY) return i;
    }
    return -1;
}

static IrInst *at_entry(Speculator *speculator, IrInst *value) {
    value = ir_resolve(value);
    if (!value->id) return value;
    if (speculator->at_entry[value->id]) return speculator->at_entry[value->id];
    IrInst *args[3];
    for (uint32_t i = 0; i < value->arg_count; i++) args[i] = at_entry(speculator, value->args[i]);
    IrInst *copy = speculator->at_entry[value->id] = ir_clone(&speculator->entry, value);
    for (uint32_t i = 0; i < value->arg_count; i++) copy->args[i] = args[i];
    return copy;
}

static void assume(Speculator *speculator, IrOp op, IrInst *x, IrInst *y, bool holds) {
    IrBuilder *b = &speculator->entry;
    x = at_entry(speculator, x);
    IrInst *test = ir_binary(b, op, x, at_entry(speculator, y));
    speculator->all_hold =
        ir_binary(b, IR_and, speculator->all_hold, ir_unary(b, IR_all, holds ? test : ir_not(b, test)));
    speculator->count++;
}

/* `i / width` is the same throughout a gang that lies within one row, and `i % width` is then a coordinate. */
static void speculate_on_division(Speculator *speculator, IrInst *inst) {
    IrBuilder b = ir_before(speculator->function, inst);
    IrInst *x = inst->args[0], *y = inst->args[1];
    IrInst *first = ir_unary(&b, IR_first, x), *quotient = ir_binary(&b, IR_div_u, first, y),
           *whole = ir_binary(&b, IR_mul, quotient, y);
    IrInst *rest = ir_binary(&b, IR_sub, x, whole), *zero = ir_const(&b, x->type, 0);
    speculator->traits[first->id] = speculator->traits[whole->id] = AT_ENTRY | BY_BLOCK;
    speculator->traits[quotient->id] = speculator->traits[rest->id] = AT_ENTRY | BY_BLOCK | BY_THREAD;
    assume(speculator, IR_lt_u, rest, y, true);
    assume(speculator, IR_le_s, zero, x, true);
    assume(speculator, IR_lt_s, zero, y, true);
    ir_replace(inst, inst->op == IR_div_s || inst->op == IR_div_u ? quotient : rest);
}

static void speculate_on(Speculator *speculator, IrInst *inst) {
    bool compares = inst->op >= IR_eq && inst->op <= IR_le_u, clamps = inst->op >= IR_min_s && inst->op <= IR_max_u;
    bool divides = inst->op >= IR_div_s && inst->op <= IR_rem_u;
    int coordinate = compares || clamps || divides ? coordinate_of(speculator, inst) : -1;
    if (coordinate < 0 || speculator->count >= MOST_ASSUMPTIONS) return;
    if (divides) {
        /* The quotient of a quotient is a scalar already, and a constant divisor is too small, or nvcc had seen to it.
         */
        const IrInst *x = inst->args[0];
        if (!coordinate && inst->args[1]->id && !(x->op == IR_div_u && x->args[0]->op == IR_first))
            speculate_on_division(speculator, inst);
        return;
    }
    IrInst *value = inst->args[coordinate], *bound = ir_resolve(inst->args[!coordinate]);
    if (clamps) {
        bool least = inst->op == IR_min_s || inst->op == IR_min_u;
        assume(speculator, inst->op == IR_min_s || inst->op == IR_max_s ? IR_le_s : IR_le_u, least ? value : bound,
               least ? bound : value, true);
        ir_replace(inst, ir_resolve(value));
        return;
    }
    /* With no branch to go by, a small constant is a lower bound and anything else an upper one. */
    bool is_lower = bound->op == IR_const && llabs(ir_signed(bound) / 2) <= NEAR_ZERO / 2;
    bool holds =
        speculator->guesses[inst->id] ? speculator->guesses[inst->id] == IR_GUESSED_TRUE : is_lower == coordinate;
    if (inst->op == IR_eq || inst->op == IR_ne) holds = inst->op == IR_ne;
    assume(speculator, inst->op, inst->args[0], inst->args[1], holds);
    ir_replace(inst, ir_bool(&speculator->entry, holds));
}

IrFunction *ir_speculate(IrFunction *function) {
    Arena *arena = ir_arena(function);
    IrCfg cfg = ir_analyse_cfg(function);
    IrFunction *fallback = ir_duplicate(function);
    uint32_t values = 2 * function->inst_count + ADDED_BY_ASSUMPTION * MOST_ASSUMPTIONS; /* copies included */
    Speculator speculator = {.function = function,
                             .traits = arena_array(arena, uint8_t, values),
                             .guesses = ir_guess_tests(&cfg, values),
                             .at_entry = arena_array(arena, IrInst *, values)};

    uint32_t count = function->blocks.count;
    IrBlock *tests = ir_new_block(function);
    speculator.entry = ir_at_end(function, tests);
    speculator.all_hold = ir_bool(&speculator.entry, true);
    for (uint32_t id = 0; id < count; id++) {
        ir_each_inst(inst, function->blocks.items[id]) {
            if (inst->op != IR_phi) ir_resolve_args(inst);
            speculator.traits[inst->id] = (uint8_t)find_traits(&speculator, inst);
            speculate_on(&speculator, inst);
        }
    }
    IrBuilder b = ir_at_end(function, ir_new_block(function));
    ir_masked(&b, IR_fall_back, IR_VOID, 0, 0, NULL);
    ir_exit(&b);
    ir_branch(&speculator.entry, speculator.all_hold, ir_entry(function), b.block);
    (function->blocks.items[count] = ir_entry(function))->id = count;
    (function->blocks.items[0] = tests)->id = 0;
    return speculator.count ? fallback : NULL;
}
