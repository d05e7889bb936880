/* As speculate.c, for bounds tests and clamps that move with a loop, such as those of a filter whose radius is a
 * parameter. Each trip starts by testing them for the whole gang, and then runs a copy of the body without them, or the
 * body as it was. */
#include "ir/schedule/schedule.h"

enum { LARGEST_BODY = 300, MOST_LOOPS = 8, MOST_DEPTH = 8 };

typedef struct {
    IrInst *inst, *outcome; /* a constant for a test, and for a clamp the operand that it lets through */
} Assumption;

typedef struct {
    const IrShapes *shapes;
    const IrLoop *loop;
    const IrGuess *guesses;
    IrInst **outcomes; /* by value */
    Vec(Assumption) assumptions;
} Trip;

static unsigned gang_mask(const Trip *trip) { return (unsigned)low_bits(trip->shapes->layout->gang_bits); }

static IrInst *assumed(const Trip *trip, IrInst *value) {
    return value->id && trip->outcomes[value->id] ? trip->outcomes[value->id] : value;
}

static bool is_known_at_top(const Trip *trip, const IrInst *value, unsigned depth) {
    if (!ir_in_loop(trip->loop, value->block)) return true;
    if (value->op == IR_phi) return value->block == trip->loop->header;
    bool known = depth && ir_has(value, OP_PURE) && value->op != IR_result;
    for (uint32_t i = 0; known && i < value->arg_count; i++) known = is_known_at_top(trip, value->args[i], depth - 1);
    return known;
}

/* Which operand steps with the lane while the other is uniform, or -1. */
static int coordinate_of(const Trip *trip, const IrInst *inst) {
    for (int i = 0; i < 2; i++) {
        IrShape shape = ir_shape_of(trip->shapes, assumed(trip, inst->args[i]));
        if (shape.strided & gang_mask(trip) && !(shape.varying & (gang_mask(trip) | IR_TIME)) &&
            !(ir_dependence_of(trip->shapes, inst->args[!i]) & (gang_mask(trip) | IR_TIME)))
            return i;
    }
    return -1;
}

static void assume(Trip *trip, IrInst *inst, IrInst *outcome) {
    trip->outcomes[inst->id] = outcome;
    vec_push(ir_arena(trip->shapes->cfg.function), &trip->assumptions, (Assumption){inst, outcome});
}

/* Returns whether it found something that changes from trip to trip. */
static bool consider(Trip *trip, IrBuilder *b, IrInst *inst) {
    bool compares = inst->op >= IR_lt_s && inst->op <= IR_le_u, clamps = inst->op >= IR_min_s && inst->op <= IR_max_u;
    /* A test of the row, say, was made before the loop. */
    for (uint32_t i = 0; (inst->type == IR_I1 || inst->op == IR_branch) && inst->op != IR_phi && i < inst->arg_count;
         i++) {
        IrInst *test = inst->args[i];
        if (test->type == IR_I1 && !ir_in_loop(trip->loop, test->block) && trip->guesses[test->id] &&
            !trip->outcomes[test->id] && ir_dependence_of(trip->shapes, test) & gang_mask(trip))
            assume(trip, test, ir_bool(b, trip->guesses[test->id] == IR_GUESSED_TRUE));
    }
    int coordinate = compares || clamps ? coordinate_of(trip, inst) : -1;
    if (coordinate < 0 || (compares && !trip->guesses[inst->id]) || !is_known_at_top(trip, inst, MOST_DEPTH))
        return false;
    assume(trip, inst,
           clamps ? assumed(trip, inst->args[coordinate]) : ir_bool(b, trip->guesses[inst->id] == IR_GUESSED_TRUE));
    return true;
}

static bool find_assumptions(Trip *trip) {
    IrFunction *function = trip->shapes->cfg.function;
    const IrLoop *loop = trip->loop;
    if (!loop->innermost || trip->shapes->divergence.trips[loop->header->id] ||
        ir_latch(loop, function)->last->id - loop->header->first->id > LARGEST_BODY)
        return false;
    IrBuilder b = ir_at_end(function, loop->header);
    bool any = false;
    ir_each_block_of(block, loop, function) {
        ir_each_inst(inst, block) {
            if (ir_has(inst, OP_WARP) || inst->op == IR_barrier || inst->op == IR_builtin || inst->flags & IR_VOLATILE)
                return false;
            any |= consider(trip, &b, inst);
        }
    }
    return any;
}

static IrInst *at_top(const Trip *trip, IrBuilder *b, IrInst *value) {
    value = assumed(trip, value);
    if (!ir_in_loop(trip->loop, value->block) || value->op == IR_phi) return value;
    IrInst *args[3];
    for (uint32_t i = 0; i < value->arg_count; i++) args[i] = at_top(trip, b, value->args[i]);
    IrInst *copy = ir_clone(b, value);
    for (uint32_t i = 0; i < value->arg_count; i++) copy->args[i] = args[i];
    return copy;
}

static IrInst *holds_for_gang(const Trip *trip, IrBuilder *b, Assumption assumption) {
    IrInst *test = assumption.inst;
    if (ir_in_loop(trip->loop, test->block)) {
        IrInst *x = at_top(trip, b, test->args[0]), *y = at_top(trip, b, test->args[1]);
        if (test->type != IR_I1) {
            bool least = test->op == IR_min_s || test->op == IR_min_u;
            bool first_is_less = least == (assumed(trip, test->args[0]) == assumption.outcome);
            IrOp order = test->op == IR_min_s || test->op == IR_max_s ? IR_le_s : IR_le_u;
            return ir_unary(b, IR_all, ir_binary(b, order, first_is_less ? x : y, first_is_less ? y : x));
        }
        test = ir_binary(b, test->op, x, y);
    }
    return ir_unary(b, IR_all, assumption.outcome->imm ? test : ir_not(b, test));
}

/* Both bodies share a counter's step, so that it is still seen to be one. */
static void move_step(const IrLoop *loop, IrBuilder *b, const IrInst *phi) {
    IrInst *step = ir_next_value(loop, phi);
    if (step->op != IR_add || !ir_in_loop(loop, step->block) || (step->args[0] != phi && step->args[1] != phi) ||
        ir_in_loop(loop, step->args[step->args[0] == phi]->block))
        return;
    ir_remove(step);
    ir_insert(b, step);
}

/* The header keeps only its phis, and leads to the tests. */
static void copy_body(const Trip *trip, IrCopy *copy) {
    IrFunction *function = trip->shapes->cfg.function;
    const IrLoop *loop = trip->loop;
    IrBlock *top = ir_new_block(function);
    IrBuilder b = ir_at_end(function, top);
    ir_each_phi(phi, loop->header) move_step(loop, &b, phi);
    IrInst *all_hold = ir_bool(&b, true);
    vec_each(assumption, &trip->assumptions)
        all_hold = ir_binary(&b, IR_and, all_hold, holds_for_gang(trip, &b, *assumption));

    ir_each_phi(phi, loop->header) copy->values[phi->id] = phi;
    ir_copy_blocks(function, function, loop->header->id, loop->end, copy);
    ir_each_block_of(block, loop, function)
        ir_each_inst(inst, copy->blocks[block->id])
            for (uint32_t i = 0; i < inst->arg_count; i++)
                vec_each(assumption, &trip->assumptions)
                    if (inst->args[i] == ir_copied(copy, assumption->inst))
                        inst->args[i] = ir_copied(copy, assumption->outcome);
    IrBlock *body = ir_split_block(function, ir_after_phis(function, loop->header).before);
    ir_redirect_edge(function, loop->header, body, top);
    ir_branch(&b, all_hold, copy->blocks[loop->header->id], body);
}

void ir_speculate_in_loops(const IrShapes *shapes) {
    IrFunction *function = shapes->cfg.function;
    const uint32_t *weights = ir_block_weights(&shapes->cfg);
    const IrGuess *guesses = ir_guess_tests(&shapes->cfg, function->inst_count);
    Trip trips[MOST_LOOPS];
    unsigned count = 0;
    vec_each(loop, &shapes->cfg.loops) {
        if (count == MOST_LOOPS || !weights[(*loop)->header->id] || !(*loop)->innermost) continue;
        trips[count] =
            (Trip){shapes, *loop, guesses, arena_array(ir_arena(function), IrInst *, function->inst_count), {0}};
        count += find_assumptions(&trips[count]);
    }
    for (unsigned i = 0; i < count; i++) {
        IrCopy copy = ir_new_copy(function);
        copy_body(&trips[i], &copy);
    }
}
