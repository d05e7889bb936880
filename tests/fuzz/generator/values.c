/* Indices, arithmetic and conditions. %v are words that may vary, %u words that a block agrees on, %w is 64 bits wide,
 * %x0 and %x1 are floats and %y a double. */
#include "writer.h"

Value thread_number(const Writer *w) { return within(named("%%thread"), 0, w->threads - 1); }
Value variable(Writer *w) { return named("%%v%d", below(w, WORD_VARIABLES)); }

Value block_threads(Writer *w) {
    return chance(w, 50) ? number(w->threads) : within(named("%%threads"), w->threads, w->threads);
}

static Value block_term(Writer *w) {
    switch (below(w, 6)) {
    case 0: return within(named("%%a"), 0, 15);
    case 1: return within(named("%%b"), 0, 15);
    case 2: return within(named("%%bx"), 0, w->program->grid[0] - 1);
    case 3: return within(named("%%block"), 0, w->total / w->threads - 1);
    case 4: return within(named("%%nx"), w->program->block[0], w->program->block[0]);
    default: return within(named("%%count"), 0, w->total);
    }
}

static Value thread_term(Writer *w) {
    const uint32_t *block = w->program->block, *grid = w->program->grid;
    switch (below(w, 12)) {
    case 0: return within(named("%%ty"), 0, block[1] - 1);
    case 1: return within(named("%%gy"), 0, grid[1] * block[1] - 1);
    case 2: return within(named("%%lane"), 0, 31);
    case 3: return block[2] > 1 ? within(named("%%tz"), 0, block[2] - 1) : thread_number(w);
    case 4: return thread_number(w);
    case 5: return within(named("%%pixel"), 0, w->total - 1);
    case 6: return within(named("%%global"), 0, w->total - 1);
    case 7:
    case 8: return within(named("%%gx"), 0, grid[0] * block[0] - 1);
    default: return within(named("%%tx"), 0, block[0] - 1);
    }
}

static Value term(Writer *w, const Scope *scope, Level level) {
    if (scope->counter_count && chance(w, 35)) {
        int i = below(w, scope->counter_count);
        if (scope->counters[i].level >= level) return scope->counters[i].value;
    }
    if (level == BLOCK || chance(w, 20)) return block_term(w);
    return level == WARP || chance(w, 5) ? within(named("%%warp"), 0, (w->threads - 1) / 32) : thread_term(w);
}

static Value multiply_add(Writer *w, Value value, Value factor, Value addend) {
    int64_t corners[] = {value.low * factor.low, value.low * factor.high, value.high * factor.low,
                         value.high * factor.high};
    int64_t low = corners[0], high = corners[0];
    for (int i = 1; i < LENGTH(corners); i++) {
        if (corners[i] < low) low = corners[i];
        if (corners[i] > high) high = corners[i];
    }
    bool constant = factor.text[0] != '%';
    Value result;
    if (constant && factor.low == 1) {
        result = word(w, "add.s32", value, addend);
    } else if (constant && factor.low == -1) {
        result = word(w, "sub.s32", addend, value);
    } else if (constant && __builtin_popcountll(factor.low) == 1) {
        result = word(w, "add.s32", word(w, "shl.b32", value, number(__builtin_ctzll(factor.low))), addend);
    } else {
        result = word(w, "mad.lo.s32", value, factor, addend);
    }
    return within(result, low + addend.low, high + addend.high);
}

Value affine(Writer *w, const Scope *scope, Level level) {
    Value sum = term(w, scope, level);
    for (int more = pick_int(w, 0, 0, 1, 1, 2); more > 0; more--) {
        Value next = term(w, scope, level);
        Value factor = chance(w, 20) ? block_term(w) : number(pick_int(w, 1, 1, 1, -1, 2, 3, 4, 16, 32, 33));
        sum = chance(w, 70) ? multiply_add(w, next, factor, sum) : multiply_add(w, sum, factor, next);
    }
    return chance(w, 35) ? multiply_add(w, sum, number(1), number(pick_int(w, -33, -3, -1, 1, 2, 7, 32))) : sum;
}

static int64_t power_of_two_above(int64_t value) { return value < 1 ? 1 : INT64_C(2) << (63 - __builtin_clzll(value)); }

Value fit(Writer *w, Value value, int limit) {
    if (value.low >= 0 && value.high < limit) return value;
    if (value.high - value.low < limit && chance(w, 60)) return multiply_add(w, value, number(1), number(-value.low));
    Value last = number(limit - 1);
    switch (below(w, 5)) {
    case 0: value = word(w, "rem.u32", value, number(limit)); break;
    case 1: value = word(w, "min.s32", word(w, "max.s32", value, number(0)), last); break;
    case 2:
        value = value.high - value.low < 4L * limit ? word(w, "min.u32", value, last)
                                                    : word(w, "mul.hi.u32", value, number(limit));
        break;
    default: value = word(w, "and.b32", value, number(power_of_two_above(limit) / 2 - 1)); break;
    }
    return within(value, 0, limit - 1);
}

Value any_index(Writer *w, const Scope *scope, Level level) {
    if (chance(w, 12)) return level == DIVERGENT ? variable(w) : named("%%u%d", below(w, UNIFORM_VARIABLES));
    Value index = affine(w, scope, level);
    if (index.low < 0 || chance(w, 65)) return index;
    switch (below(w, 5)) {
    case 0: {
        int shift = between(w, 1, 5);
        return within(word(w, "shr.u32", index, number(shift)), index.low >> shift, index.high >> shift);
    }
    case 1: {
        int divisor = between(w, 2, 40);
        return within(word(w, "div.s32", index, number(divisor)), index.low / divisor, index.high / divisor);
    }
    case 2: return fit(w, index, between(w, 1, 70));
    default: {
        Value other = chance(w, 60) ? number(pick_int(w, 1, 2, 5, 8, 16, 31, 32, 64)) : term(w, scope, BLOCK);
        Value mixed = word(w, pick_text(w, "xor.b32", "xor.b32", "or.b32"), index, other);
        return other.low < 0 ? mixed : within(mixed, 0, power_of_two_above(index.high | other.high) - 1);
    }
    }
}

static Value constant(Writer *w) {
    if (chance(w, 25)) return number((int32_t)next_random(&w->random));
    return number(pick_int(w, 0, 1, 1, 2, 3, 4, 5, 8, 16, 31, 32, 255, 65535, -1, -2, -32, INT32_MAX, INT32_MIN));
}

Value operand(Writer *w, const Scope *scope, Level level) {
    int choice = below(w, 100);
    if (choice < 55 && level == DIVERGENT) return variable(w);
    if (choice < 65) return named("%%u%d", below(w, UNIFORM_VARIABLES));
    if (choice < 72) return named("%s", pick_text(w, "%big", "%any"));
    return affine(w, scope, level);
}

static Value narrow_expression(Writer *w, Value a, Value b) {
    Value left = compute(w, HALF, "cvt.u16.u32", a), right = compute(w, HALF, "cvt.u16.u32", b);
    const char *opcode = pick_text(w, "add.s16", "mul.lo.s16", "min.s16", "max.u16", "xor.b16");
    Value result = compute(w, HALF, opcode, left, right);
    return word(w, pick_text(w, "cvt.u32.u16", "cvt.s32.s16"), result);
}

Value expression(Writer *w, const Scope *scope, Level level) {
    Value a = operand(w, scope, level), b = chance(w, 35) ? constant(w) : operand(w, scope, level);
    switch (below(w, 16)) {
    case 0: return word(w, "mad.lo.s32", a, b, operand(w, scope, level));
    case 1: return word(w, pick_text(w, "mul.hi.s32", "mul.hi.u32", "min.s32", "min.u32", "max.s32", "max.u32"), a, b);
    case 2: {
        Value divisor = chance(w, 50) ? number(between(w, 1, 100)) : word(w, "add.s32", fit(w, b, 512), number(1));
        return word(w, pick_text(w, "div.s32", "div.u32", "rem.s32", "rem.u32"), a, divisor);
    }
    case 3:
    case 4: {
        Value amount = chance(w, 70) ? number(below(w, 32)) : fit(w, b, 40);
        return word(w, pick_text(w, "shl.b32", "shr.s32", "shr.u32"), a, amount);
    }
    case 5:
        return word(w, pick_text(w, "not.b32", "neg.s32", "abs.s32", "popc.b32", "clz.b32", "brev.b32", "cvt.s32.s8"),
                    a);
    case 6: {
        int start = below(w, 24), length = between(w, 1, 8);
        return word(w, pick_text(w, "bfe.u32", "bfe.s32"), a, number(start), number(length));
    }
    case 7: {
        Value control = number(below(w, 0x8000));
        return word(w, pick_text(w, "prmt.b32", "shf.l.wrap.b32", "shf.r.wrap.b32"), a, b, control);
    }
    case 8: return word(w, "selp.b32", a, b, condition(w, scope, level));
    case 9: return narrow_expression(w, a, b);
    default:
        return word(w, pick_text(w, "add.s32", "add.s32", "sub.s32", "mul.lo.s32", "and.b32", "or.b32", "xor.b32"), a,
                    b);
    }
}

static const char *comparison(Writer *w) {
    return pick_text(w, "setp.lt.s32", "setp.lt.u32", "setp.ge.s32", "setp.ge.u32", "setp.gt.s32", "setp.le.u32");
}

static Value simple_condition(Writer *w, const Scope *scope, Level level) {
    int choice = below(w, 100);
    if (choice < 40) { /* a bound that falls inside the index's range */
        Value index = any_index(w, scope, level);
        Value bound =
            chance(w, 25) ? term(w, scope, BLOCK) : number(index.low + (index.high - index.low + 1) * below(w, 9) / 9);
        return test(w, chance(w, 15) ? pick_text(w, "setp.eq.s32", "setp.ne.s32") : comparison(w), index, bound);
    }
    if (choice < 50 && w->features[WRAPPING]) { /* a sum that wraps between two lanes */
        Value sum = word(w, "add.s32", affine(w, scope, level), named("%%big"));
        Value bound = chance(w, 50) ? named("%%big") : number(pick_int(w, 0, 5, INT32_MAX - 3, -4));
        return test(w, comparison(w), sum, bound);
    }
    if (choice < 56 && level == DIVERGENT && w->features[FLOAT_MATH])
        return test(w, pick_text(w, "setp.lt.f32", "setp.geu.f32", "setp.gt.f32", "setp.neu.f32"), named("%%x0"),
                    named("%%x1"));
    Value value = operand(w, scope, level);
    if (choice < 70) {
        Value other = operand(w, scope, level);
        return test(w, comparison(w), value, other);
    }
    Value bits = word(w, "and.b32", value, number(pick_int(w, 1, 1, 2, 3, 4, 7, 16, 32)));
    return test(w, pick_text(w, "setp.eq.s32", "setp.ne.s32"), bits, number(0));
}

Value condition(Writer *w, const Scope *scope, Level level) {
    Value first = simple_condition(w, scope, level);
    if (chance(w, 80)) return first;
    Value second = simple_condition(w, scope, level);
    return test(w, pick_text(w, "and.pred", "or.pred", "xor.pred"), first, second);
}

void absorb(Writer *w, Value value) {
    Value target = variable(w);
    switch (below(w, 8)) {
    case 0: assign(w, "mov.b32", target, value); break;
    case 1: assign(w, "mad.lo.s32", target, target, number(31), value); break;
    default: assign(w, pick_text(w, "add.s32", "add.s32", "xor.b32"), target, target, value); break;
    }
}

void update_word(Writer *w, const Scope *scope) {
    /* A uniform value assigned under a divergent branch is what a wrong analysis takes for uniform. */
    Value value = expression(w, scope, chance(w, 25) ? BLOCK : DIVERGENT);
    if (chance(w, 85)) {
        absorb(w, value);
        return;
    }
    Value guard = condition(w, scope, DIVERGENT);
    line(w, "@%s mov.b32 %s, %s", guard.text, variable(w).text, value.text);
}

void update_uniform(Writer *w, const Scope *scope) {
    Value value = chance(w, 30) ? input_word(w, scope, BLOCK) : expression(w, scope, BLOCK);
    Value target = named("%%u%d", below(w, UNIFORM_VARIABLES));
    assign(w, "add.s32", target, target, value);
}

Value fold_wide(Writer *w, Value value) {
    Value low = fresh(w, WORD), high = fresh(w, WORD);
    line(w, "mov.b64 {%s, %s}, %s", low.text, high.text, value.text);
    return word(w, "mad.lo.s32", high, number(40503), low);
}

void update_wide(Writer *w, const Scope *scope) {
    Value target = named("%%w"), a = expression(w, scope, DIVERGENT), b = operand(w, scope, DIVERGENT);
    Value value = chance(w, 50) ? wide(w, pick_text(w, "cvt.s64.s32", "cvt.u64.u32"), a)
                                : wide(w, pick_text(w, "mul.wide.s32", "mul.wide.u32"), a, b);
    if (chance(w, 30)) {
        Value amount = fit(w, b, 70);
        value = wide(w, pick_text(w, "shl.b64", "shr.s64", "shr.u64"), value, amount);
    } else if (chance(w, 50)) {
        value = wide(w, pick_text(w, "mul.lo.s64", "mul.hi.u64", "min.s64", "max.u64", "and.b64"), target, value);
    }
    assign(w, pick_text(w, "add.s64", "sub.s64", "xor.b64"), target, target, value);
    if (chance(w, 40)) absorb(w, fold_wide(w, target));
}

/* Which NaN an operation gives is not defined, so all become one. */
Value single_bits(Writer *w, Value single) {
    Value is_nan = test(w, "setp.nan.f32", single, single);
    return word(w, "selp.b32", number(-1), word(w, "mov.b32", single), is_nan);
}

/* Every operation names its rounding, which forbids contraction. */
void update_float(Writer *w, const Scope *scope) {
    Value source = operand(w, scope, DIVERGENT), target = named("%%x%d", below(w, 2)),
          other = named("%%x%d", below(w, 2));
    Value value = compute(w, SINGLE, pick_text(w, "cvt.rn.f32.s32", "cvt.rn.f32.u32"), source);
    switch (below(w, 6)) {
    case 0: assign(w, "fma.rn.f32", target, other, named("0fBF000000"), value); break;
    case 1: assign(w, "sqrt.rn.f32", target, compute(w, SINGLE, "abs.f32", other)); break;
    case 2: absorb(w, chance(w, 50) ? word(w, "cvt.rzi.s32.f32", target) : single_bits(w, target)); break;
    case 3:
        assign(w, "fma.rn.f64", named("%%y"), named("%%y"), named("0d3FE8000000000001"),
               compute(w, DOUBLE, "cvt.f64.f32", value));
        break;
    default:
        assign(w, pick_text(w, "add.rn.f32", "sub.rn.f32", "mul.rn.f32", "div.rn.f32", "min.f32", "max.f32"), target,
               other, value);
        break;
    }
}
