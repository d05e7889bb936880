/* Branches, loops, jumps and calls. Code keeps its scope's level only under conditions that are as uniform, so a
 * barrier is reached by the whole block and a warp operation by all its members, but for threads that have ended. */
#include "writer.h"

static Level lower(Level a, Level b) { return a < b ? a : b; }
static Level random_level(Writer *w) { return pick_int(w, DIVERGENT, DIVERGENT, DIVERGENT, WARP, BLOCK, BLOCK, BLOCK); }

static Scope narrowed(const Scope *scope, Level level) {
    Scope inner = *scope;
    inner.level = lower(scope->level, level);
    return inner;
}

static void add_target(Scope *scope, int label) {
    scope->targets[scope->target_count++] = (Target){label, scope->level};
}

static void add_counter(Scope *scope, Value value, Level level) {
    scope->counters[scope->counter_count].value = value;
    scope->counters[scope->counter_count++].level = level;
}

void sequence(Writer *w, const Scope *scope) { write_statements(w, scope, scope->size); }

void branch(Writer *w, const Scope *scope) {
    Level level = random_level(w);
    Value taken = condition(w, scope, level);
    Scope yes = narrowed(scope, level), no = yes;
    if (level == DIVERGENT && scope->level >= MASKED && w->features[WARP_OPERATIONS] && chance(w, 50)) {
        yes.level = no.level = MASKED;
        if (!scope->unwrapped) {
            yes.members = word(w, "vote.sync.ballot.b32", taken, scope->members);
            no.members = word(w, "vote.sync.ballot.b32", named("!%s", taken.text), scope->members);
        }
    }
    int size = scope->size - 1, else_size = chance(w, 45) ? below(w, size) : 0;
    int otherwise = new_label(w), end = new_label(w);
    if (!scope->unwrapped) jump_unless(w, taken, otherwise);
    write_statements(w, &yes, size - else_size);
    if (else_size && !scope->unwrapped) jump(w, end);
    place_label(w, otherwise);
    write_statements(w, &no, else_size);
    place_label(w, end);
}

/* A switch through a table, whose cases may fall through. */
void multiway_branch(Writer *w, const Scope *scope) {
    Level level = random_level(w);
    Scope inner = narrowed(scope, level);
    Value index = fit(w, operand(w, scope, level), 4);
    int cases[3], end = new_label(w), table = new_label(w);
    for (int i = 0; i < LENGTH(cases); i++) cases[i] = new_label(w);
    if (!scope->unwrapped) {
        line(w, "$L%d: .branchtargets $L%d, $L%d, $L%d, $L%d", table, cases[1], cases[0], end, cases[2]);
        line(w, "brx.idx %s, $L%d", index.text, table);
    }
    for (int i = 0; i < LENGTH(cases); i++) {
        place_label(w, cases[i]);
        write_statements(w, &inner, (scope->size + i) / LENGTH(cases));
        if (chance(w, 70) && !scope->unwrapped) jump(w, end);
    }
    place_label(w, end);
}

/* The most trips that a loop here may take. */
static int choose_trips(Writer *w, const Scope *scope) {
    int trips = pick_int(w, 1, 2, 3, 4, 4, 5, 8, 8, 16, 20), room = MAX_REPEATS / scope->repeats;
    return trips < room ? trips : room;
}

static void write_loop_body(Writer *w, const Scope *scope, Scope *inner, int trips, int end) {
    int latch = new_label(w);
    inner->repeats *= trips;
    add_target(inner, end);
    add_target(inner, latch);
    write_statements(w, inner, scope->size - 1);
    place_label(w, latch);
}

typedef struct {
    Value counter, limit, step;
    const char *advance, *continues;
} Count;

/* Counts up, down or by doubling, for at most `trips` trips and possibly none. */
static Count start_count(Writer *w, const Scope *scope, Level level, int trips) {
    Value some = level == BLOCK && chance(w, 55) ? number(trips) : fit(w, any_index(w, scope, level), trips + 1);
    int step = pick_int(w, 1, 1, 2, 4, 32);
    switch (below(w, 6)) {
    case 0: return (Count){within(word(w, "mov.u32", some), 0, trips), number(0), number(-1), "add.s32", "setp.ne.s32"};
    case 1: {
        Value limit = word(w, "shl.b32", number(1), some);
        return (Count){within(word(w, "mov.u32", number(1)), 1, 1 << trips), limit, number(1), "shl.b32",
                       "setp.lt.u32"};
    }
    case 2: { /* from a start of its own to a common end, as when a block shares out a row */
        Value start = fit(w, affine(w, scope, level), trips * step);
        return (Count){within(word(w, "mov.u32", start), 0, trips * step), number(trips * step), number(step),
                       "add.s32", "setp.lt.s32"};
    }
    default: {
        Value limit = step == 1 ? some : word(w, "mul.lo.s32", some, number(step));
        return (Count){within(word(w, "mov.u32", number(0)), 0, trips * step), limit, number(step), "add.s32",
                       "setp.lt.s32"};
    }
    }
}

void counted_loop(Writer *w, const Scope *scope) {
    int trips = choose_trips(w, scope);
    Level level = chance(w, 30) ? BLOCK : random_level(w);
    Count count = start_count(w, scope, level, trips);
    /* A divergent body lets single threads break out of a uniform loop. */
    Scope inner = narrowed(scope, w->features[JUMPS] && chance(w, 35) ? DIVERGENT : level);
    add_counter(&inner, count.counter, level);
    if (count.limit.text[0] == '%') count.limit = word(w, "mov.u32", count.limit); /* the body may change its source */

    /* An index and a pointer that move along with the counter. */
    Value start = fit(w, affine(w, scope, DIVERGENT), 8192);
    int stride = pick_int(w, 1, 1, -1, 4, 32, 100, w->threads), reach = trips * (stride < 0 ? -stride : stride);
    Value index = within(word(w, "mov.u32", start), start.low - (stride < 0 ? reach : 0), start.high + reach);
    Value pointer = global_place(w, "%in", start, 4, 0).address;
    if (chance(w, 50)) add_counter(&inner, index, DIVERGENT);
    if (chance(w, 50)) inner.walker = pointer;

    int top = new_label(w), end = new_label(w);
    bool tests_at_top = chance(w, 20);
    if (tests_at_top) place_label(w, top);
    if (!scope->unwrapped) jump_unless(w, test(w, count.continues, count.counter, count.limit), end);
    if (!tests_at_top) place_label(w, top);
    write_loop_body(w, scope, &inner, trips, end);
    assign(w, "add.s32", index, index, number(stride));
    assign(w, "add.s64", pointer, pointer, number(4 * stride));
    assign(w, count.advance, count.counter, count.counter, count.step);
    if (!scope->unwrapped && tests_at_top) jump(w, top);
    if (!scope->unwrapped && !tests_at_top) jump_if(w, test(w, count.continues, count.counter, count.limit), top);
    place_label(w, end);
    /* Uniform inside the loop, but not after it if threads left on different trips. */
    if (chance(w, 40)) absorb(w, count.counter);
    if (chance(w, 15)) absorb(w, load_word(w, (Place){".global", pointer, 0}));
}

/* Runs until the data says stop: for one thread, or for a whole warp by a vote. */
void searching_loop(Writer *w, const Scope *scope) {
    int trips = choose_trips(w, scope), top = new_label(w), end = new_label(w);
    bool votes = scope->level >= MASKED && w->features[WARP_OPERATIONS] && chance(w, 60),
         sheds = votes && chance(w, 50);
    Scope inner = narrowed(scope, sheds ? MASKED : votes ? WARP : DIVERGENT);
    Value trip = within(word(w, "mov.u32", number(0)), 0, trips);
    add_counter(&inner, trip, BLOCK);
    if (sheds) inner.members = word(w, "mov.u32", scope->members);
    place_label(w, top);
    write_loop_body(w, scope, &inner, trips, end);
    assign(w, "add.s32", trip, trip, number(1));
    Value again = condition(w, &inner, DIVERGENT);
    again = test(w, "and.pred", again, test(w, "setp.lt.s32", trip, number(trips)));
    if (sheds) assign(w, "vote.sync.ballot.b32", inner.members, again, inner.members);
    if (votes && !sheds) again = test(w, "vote.sync.any.pred", again, inner.members);
    if (!scope->unwrapped) jump_if(w, again, top);
    place_label(w, end);
    absorb(w, trip);
}

/* Three nodes that jump among themselves while fuel lasts, entered at any: most often an irreducible loop. */
void tangle(Writer *w, const Scope *scope) {
    enum { NODES = 3 };
    Level level = random_level(w);
    Scope inner = narrowed(scope, level);
    int trips = choose_trips(w, scope), nodes[NODES], end = new_label(w);
    for (int i = 0; i < NODES; i++) nodes[i] = new_label(w);
    Value fuel = within(word(w, "mov.u32", number(trips)), 0, trips);
    add_counter(&inner, fuel, level);
    add_target(&inner, end);
    inner.repeats *= trips;
    for (int i = 0; i <= NODES; i++) {
        Value taken = condition(w, &inner, level);
        int target = nodes[i == 0 ? between(w, 1, NODES - 1) : below(w, i == NODES ? NODES - 1 : NODES)];
        if (!scope->unwrapped) jump_if(w, taken, target);
        if (i == NODES) break;
        place_label(w, nodes[i]);
        jump_if(w, test(w, "setp.eq.s32", fuel, number(0)), end);
        assign(w, "add.s32", fuel, fuel, number(-1));
        write_statements(w, &inner, (scope->size + i) / NODES);
    }
    place_label(w, end);
    absorb(w, fuel);
}

/* Break, continue or return, from any depth. */
void leave(Writer *w, const Scope *scope) {
    const Target *target = scope->target_count ? &scope->targets[below(w, scope->target_count)] : NULL;
    if (!target || target->level != scope->level || scope->level == MASKED) {
        update_word(w, scope);
        return;
    }
    Value taken = condition(w, scope, scope->level);
    if (chance(w, 70)) {
        jump_if(w, taken, target->label);
        return;
    }
    int skip = skip_unless(w, taken);
    update_word(w, scope);
    jump(w, target->label);
    place_label(w, skip);
}

void end_thread(Writer *w, const Scope *scope) {
    if (w->function != FUNCTIONS) return;
    Level level = chance(w, 60) ? DIVERGENT : random_level(w);
    Value ends = condition(w, scope, level);
    ends = test(w, "and.pred", ends, condition(w, scope, level)); /* most threads should live on */
    if (chance(w, 40)) {
        line(w, "@%s bra $end", ends.text);
        return;
    }
    int skip = skip_unless(w, ends);
    Place result = global_place(w, "%out", named("%%global"), 4, w->results_offset);
    store_word(w, result, variable(w));
    line(w, "%s", pick_text(w, "ret", "exit"));
    place_label(w, skip);
}

static bool can_call(const Writer *w, const Scope *scope, int function) {
    return function < w->function && w->function_levels[function] <= scope->level;
}

void call(Writer *w, const Scope *scope) {
    int function = below(w, FUNCTIONS), other = below(w, FUNCTIONS);
    if (!can_call(w, scope, function) || scope->in_phase || scope->repeats > MAX_REPEATS / 8) {
        update_word(w, scope);
        return;
    }
    bool indirect = chance(w, 25) && can_call(w, scope, other) && w->function_levels[function] == DIVERGENT &&
                    w->function_levels[other] == DIVERGENT;
    Value callee = named("function%d", function), first = operand(w, scope, DIVERGENT), second = variable(w);
    w->uses_function[function] = true;
    if (indirect) {
        w->uses_function[other] = true;
        Value one = wide(w, "mov.u64", callee), another = wide(w, "mov.u64", named("function%d", other));
        callee = wide(w, "selp.b64", one, another, condition(w, scope, DIVERGENT));
    }
    Value result = fresh(w, WORD), prototype = named("$L%d", new_label(w));
    fputs("\t{\n", w->text);
    line(w, ".param .align 8 .b8 arguments[%d]", ARGUMENT_BYTES);
    line(w, ".param .b32 returned");
    for (int i = 0; i < POINTERS; i++) line(w, "st.param.b64 [arguments+%d], %%%s", 8 * i, pointer_names[i]);
    for (int i = 0; i < SCALARS; i++)
        line(w, "st.param.b32 [arguments+%d], %%%s", 8 * POINTERS + 4 * i, scalar_names[i]);
    line(w, "st.param.b32 [arguments+%d], %s", ARGUMENT_BYTES - 8, first.text);
    line(w, "st.param.b32 [arguments+%d], %s", ARGUMENT_BYTES - 4, second.text);
    if (indirect) {
        line(w, "%s: .callprototype (.param .b32 _) _ (.param .align 8 .b8 _[%d])", prototype.text, ARGUMENT_BYTES);
        line(w, "call (returned), %s, (arguments), %s", callee.text, prototype.text);
    } else {
        line(w, "call.uni (returned), %s, (arguments)", callee.text);
    }
    assign(w, "ld.param.b32", result, named("[returned]"));
    fputs("\t}\n", w->text);
    absorb(w, result);
}
