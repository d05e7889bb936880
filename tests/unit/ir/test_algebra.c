/* Random integer expressions of the thread's id and a parameter, evaluated for every thread. Simplifying must keep
 * their values, and the ranges and shapes claimed for them must hold. */
#include "ir/evaluate.h"
#include "ir/passes/passes.h"
#include "ir/range.h"
#include "ir/shape.h"

#include "unit.h"

enum { EXPRESSIONS = 1500, STEPS = 14, THREADS = 64, ROW = 8 };

static const IrLayout layout = {.masks = {ROW - 1, THREADS - ROW}, .bits = 6, .gang_bits = 5, .lane_bits = 3};

static uint64_t state = 1;
static Error error;
static Boundary boundary = {.error = &error};

static uint64_t below(uint64_t limit) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % limit;
}

static uint64_t edge_value(void) {
    uint64_t power = UINT64_C(1) << below(below(3) ? 8 : 64);
    return (below(2) ? power : -power) + (below(2) ? 0 : below(3) - 1);
}

static IrInst *random_step(IrBuilder *b, IrInst *x, IrInst *other) {
    static const IrOp ops[] = {IR_add,   IR_add, IR_sub, IR_mul,  IR_div_s, IR_div_u, IR_rem_s, IR_rem_u, IR_and,
                               IR_and,   IR_or,  IR_xor, IR_shl,  IR_shr_u, IR_shr_s, IR_min_s, IR_min_u, IR_max_s,
                               IR_max_u, IR_eq,  IR_ne,  IR_lt_s, IR_le_s,  IR_lt_u,  IR_le_u};
    if (!below(6)) return ir_resize(b, x, IR_I16 + below(3), below(2));
    IrOp op = ops[below(COUNT_OF(ops))];
    bool shifts = op >= IR_shl && op <= IR_shr_s;
    IrInst *y = below(3) ? ir_const(b, x->type, shifts ? below(ir_bits(x->type) + 2) : edge_value())
                         : ir_resize(b, other, x->type, below(2));
    IrInst *result = below(5) ? ir_binary(b, op, x, y) : ir_binary(b, op, y, x);
    return result->type == IR_I1 ? ir_select(b, result, y, below(2) ? x : ir_const(b, x->type, 0)) : result;
}

/* The expression is the operand of the only store. */
static IrFunction *random_function(Arena *arena) {
    IrFunction *function = ir_new_function(ir_new_program(arena), "random");
    IrBuilder b = ir_at_end(function, ir_entry(function));
    IrInst *values[STEPS] = {ir_special(&b, IR_THREAD_ID), ir_special(&b, IR_THREAD_ID + 1),
                             ir_emit(&b, IR_param, IR_I32, 0, 0, NULL)};
    values[0]->bound = ROW;
    values[1]->bound = THREADS / ROW;
    values[3] = ir_binary(&b, IR_add, ir_binary_imm(&b, IR_shl, values[2], below(8)), values[0]);
    for (unsigned i = 4; i < STEPS; i++)
        values[i] = random_step(&b, values[below(2) ? i - 1 : below(i)], values[below(i)]);
    ir_store(&b, IR_GLOBAL, ir_i64(&b, 0), 1, &values[STEPS - 1]);
    ir_exit(&b);
    return function;
}

static uint64_t value_for(const IrInst *inst, uint32_t thread, uint32_t param) {
    if (inst->op == IR_const) return inst->imm;
    if (inst->op == IR_param) return param;
    if (inst->op == IR_special) return ir_thread_id(&layout, (unsigned)inst->imm, thread);
    uint64_t operands[3] = {0};
    for (uint32_t i = 0; i < inst->arg_count; i++) operands[i] = value_for(inst->args[i], thread, param);
    return ir_evaluate(inst->op, inst->type, inst->args[0]->type, operands);
}

static const IrInst *stored(const IrFunction *function) { return ir_entry(function)->last->previous->args[IR_VALUES]; }

static void check_claims(const IrShapes *shapes, const IrInst *inst, uint32_t param) {
    IrShape shape = ir_shape_of(shapes, inst);
    IrRange range = ir_range(inst);
    uint64_t all = low_bits(ir_bits(inst->type));
    for (uint32_t thread = 0; thread < THREADS; thread++) {
        uint64_t value = value_for(inst, thread, param), core = value_for(inst, thread & shape.varying, param);
        assert_int_equal(value, (core + (uint64_t)ir_stride_sum(&shape, thread)) & all);
        assert_int_equal(core & low_bits(shape.known), shape.residue & all);
        if (ir_is_lane_constant(&shape, inst->type))
            assert_int_equal(value, ir_lane_constant(&shape, inst->type, thread));
        int64_t number = sign_extend(value, ir_bits(inst->type));
        assert_true(number >= range.low && number <= range.high);
    }
}

static void shapes_and_ranges_hold_for_every_thread(void **unused) {
    (void)unused;
    for (unsigned i = 0; i < EXPRESSIONS; i++) {
        Arena arena = {.boundary = &boundary};
        IrFunction *function = random_function(&arena);
        const IrShapes *shapes = ir_analyse_shapes(function, &layout, NULL);
        uint32_t param = (uint32_t)edge_value();
        ir_each_inst(inst, ir_entry(function))
            if (inst->type != IR_VOID) check_claims(shapes, inst, param);
        arena_free(&arena);
    }
}

static void simplifying_keeps_every_value(void **unused) {
    (void)unused;
    for (unsigned i = 0; i < EXPRESSIONS; i++) {
        Arena arena = {.boundary = &boundary};
        IrFunction *function = random_function(&arena);
        uint32_t param = (uint32_t)edge_value();
        uint64_t before[THREADS];
        for (uint32_t thread = 0; thread < THREADS; thread++)
            before[thread] = value_for(stored(function), thread, param);
        ir_simplify(function);
        if (setjmp(boundary.jump)) fail_msg("%s", error.message);
        ir_validate(function, "simplify");
        for (uint32_t thread = 0; thread < THREADS; thread++)
            assert_int_equal(value_for(stored(function), thread, param), before[thread]);
        arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(shapes_and_ranges_hold_for_every_thread),
                                       cmocka_unit_test(simplifying_keeps_every_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
