/* What the passes decide, and what they must leave alone. What kernels compute is for the conformance programs and
 * the fuzzer. */
#include "ir/builder.h"
#include "ir/kernel.h"
#include "ptx/ptx.h"

#include "unit.h"

#include <string.h>

/* %r0 is threadIdx.x, %r1 the global id, %r2 the parameter n, %rd0 and %rd1 the pointers, %rd2 is %rd0 + 4 * %r1. */
#define KERNEL(body)                                                                                                   \
    ".version 9.0\n.target sm_90\n.address_size 64\n"                                                                  \
    ".entry k(.param .u64 a, .param .u64 b, .param .u32 n) {\n"                                                        \
    ".reg .pred %p<4>; .reg .b32 %r<12>; .reg .b64 %rd<8>; .shared .align 4 .b8 tile[1024];\n"                         \
    "ld.param.u64 %rd0, [a]; ld.param.u64 %rd1, [b]; ld.param.u32 %r2, [n];\n"                                         \
    "mov.u32 %r0, %tid.x; mov.u32 %r3, %ctaid.x; mov.u32 %r4, %ntid.x; mad.lo.s32 %r1, %r3, %r4, %r0;\n"               \
    "mul.wide.s32 %rd3, %r1, 4; add.s64 %rd2, %rd0, %rd3;\n" body "\nEND: ret; }\n"

static Error error;
static Boundary boundary = {.error = &error};
static Arena arena = {.boundary = &boundary};

static const IrKernel *prepare_block(const char *text, uint32_t width, uint32_t height) {
    IrVariant variant = {.block = {width, height, 1},
                         .vector_bytes = 64,
                         .stack_bytes = 1024,
                         .facts = IR_SMALL_GRID | IR_SMALL_OBJECTS};
    PtxModule *module;
    uint32_t count;
    if (ptx_load(&(PtxImage){text, 0}, 1, 90, &module, &error)) fail_msg("%s", error.message);
    if (setjmp(boundary.jump)) fail_msg("%s", error.message);
    IrKernel *kernel = ir_prepare_kernel(ptx_lower(module, ptx_kernels(module, &count), &arena), &variant,
                                         &(IrDebug){.validate = true});
    ptx_unload(module);
    return kernel;
}

static const IrKernel *prepare(const char *text) { return prepare_block(text, 256, 1); }

static int free_arena(void **unused) {
    (void)unused;
    arena_free(&arena);
    return 0;
}

static const IrInst *find_op(const IrKernel *kernel, IrOp op) {
    vec_each(region, &kernel->regions)
        ir_each_block(block, region->code)
            ir_each_inst(inst, block)
                if (inst->op == op) return inst;
    return NULL;
}

static void a_bounds_test_becomes_a_test_of_the_gang(void **unused) {
    (void)unused;
    const IrKernel *kernel = prepare(KERNEL("setp.ge.s32 %p0, %r1, %r2; @%p0 bra END; st.global.u32 [%rd2], %r1;"));
    const IrInst *store = find_op(kernel, IR_store);
    assert_true(ir_is_const(store->args[IR_MASK], 1));
    assert_int_equal(ir_lane_stride(kernel->regions.items->shapes, store), 4);
    assert_false(ir_is_const(find_op(kernel->fallback, IR_store)->args[IR_MASK], 1));
}

static void barriers_that_all_threads_reach_are_structured(void **unused) {
    (void)unused;
    assert_false(prepare(KERNEL("mov.u32 %r5, 0; L: bar.sync 0; st.global.u32 [%rd2], %r5; add.s32 %r5, %r5, 1;"
                                "setp.lt.s32 %p0, %r5, %r2; @%p0 bra L;"))
                     ->general);
    assert_false(
        prepare(KERNEL("setp.ge.s32 %p0, %r1, %r2; @%p0 bra END; bar.sync 0; st.global.u32 [%rd2], %r1;"))->general);
}

static void barriers_that_threads_reach_apart_are_not(void **unused) {
    (void)unused;
    assert_true(prepare(KERNEL("setp.lt.s32 %p0, %r0, %r2; @%p0 bra B; bar.sync 0; st.global.u32 [%rd2], 1; bra END;"
                               "B: bar.sync 0; st.global.u32 [%rd2], 2;"))
                    ->general);
    assert_true(prepare(KERNEL("bar.sync 1, 64; st.global.u32 [%rd2], 1;"))->general);
}

static void a_shuffle_needs_a_gate_only_where_lanes_may_be_at_another(void **unused) {
#define SHUFFLE "shfl.sync.bfly.b32 %r5, %r1, 1, 31, -1; st.global.u32 [%rd2], %r5;"
    (void)unused;
    assert_false(prepare(KERNEL("setp.ge.u32 %p0, %r0, 32; @%p0 bra B;" SHUFFLE "B:" SHUFFLE))->general);
    assert_true(prepare(KERNEL("setp.ge.u32 %p0, %r0, 7; @%p0 bra B;" SHUFFLE "bra END; B:" SHUFFLE))->general);
}

static void only_loops_that_wait_for_others_poll(void **unused) {
    (void)unused;
    assert_true(
        prepare(KERNEL("L: atom.global.cas.b32 %r5, [%rd0], 0, 1; setp.ne.s32 %p0, %r5, 0; @%p0 bra L;"))->general);
    assert_true(
        prepare(KERNEL("L: ld.volatile.global.u32 %r5, [%rd0]; setp.eq.s32 %p0, %r5, 0; @%p0 bra L;"))->general);
    assert_true(
        prepare(KERNEL("L: membar.gl; ld.global.u32 %r5, [%rd0]; setp.eq.s32 %p0, %r5, 0; @%p0 bra L;"))->general);
    assert_false(prepare(KERNEL("ld.global.u32 %r5, [%rd0]; L: mov.u32 %r6, %r5; mul.lo.s32 %r7, %r6, 3;"
                                "atom.global.cas.b32 %r5, [%rd0], %r6, %r7; setp.ne.s32 %p0, %r5, %r6; @%p0 bra L;"))
                     ->general);
}

static void an_addition_is_deferred_only_if_nothing_can_see_when(void **unused) {
#define COUNT "red.global.add.u32 [%rd1], 1;"
    (void)unused;
    assert_true(find_op(prepare(KERNEL(COUNT)), IR_atomic)->flags & IR_DEFERRED);
    assert_false(find_op(prepare(KERNEL(COUNT "membar.gl;")), IR_atomic)->flags & IR_DEFERRED);
    assert_false(
        find_op(prepare(KERNEL(COUNT "ld.global.u32 %r5, [%rd1]; st.global.u32 [%rd2], %r5;")), IR_atomic)->flags &
        IR_DEFERRED);
    assert_true(find_op(prepare(KERNEL("red.global.add.f32 [%rd2], %r1;")), IR_atomic)->flags & IR_DEFERRED);
    assert_false(
        find_op(prepare(KERNEL("red.global.add.f32 [%rd2], %r1; red.global.add.f32 [%rd0], %r1;")), IR_atomic)->flags &
        IR_DEFERRED);
    const IrKernel *kernel = prepare(KERNEL(COUNT "st.global.u32 [%rd2], 1;"));
    assert_true(find_op(kernel, IR_atomic)->flags & IR_DEFERRED);
    assert_true(kernel->roots->counters && kernel->roots->others);
}

static void a_counter_stays_uniform_where_parted_threads_agree_on_it(void **unused) {
#define JOIN(last)                                                                                                     \
    "mov.u32 %r5, 7; setp.eq.s32 %p0, %r2, 0; @%p0 bra J; mov.u32 %r5, 9; ld.global.u32 %r6, [%rd2];"                  \
    "setp.eq.s32 %p1, %r6, 0; @%p1 bra J; red.global.max.u32 [%rd1], %r6;" last                                        \
    "J: mul.wide.s32 %rd4, %r5, 4; add.s64 %rd4, %rd2, %rd4; st.global.u32 [%rd4], 1;"
    (void)unused;
    const IrKernel *kernel = prepare(KERNEL(JOIN("")));
    assert_int_equal(ir_lane_stride(kernel->regions.items->shapes, find_op(kernel, IR_store)), 4);
    kernel = prepare(KERNEL(JOIN("mov.u32 %r5, 7;")));
    assert_int_equal(ir_lane_stride(kernel->regions.items->shapes, find_op(kernel, IR_store)), IR_NO_STRIDE);
}

static void a_vector_spans_short_rows_only_if_that_pays(void **unused) {
#define PIXEL "mov.u32 %r5, %tid.y; mad.lo.s32 %r5, %r5, %r2, %r1; mul.wide.s32 %rd4, %r5, 4; add.s64 %rd4, %rd0, %rd4;"
#define LOOP "mov.u32 %r6, 0; L: sqrt.rn.f32 %r5, %r5; add.s32 %r6, %r6, 1; setp.lt.s32 %p0, %r6, %r2; @%p0 bra L;"
    (void)unused;
    assert_int_equal(prepare_block(KERNEL(PIXEL "st.global.u32 [%rd4], %r5;"), 8, 8)->layout.lane_bits, 3);
    assert_int_equal(prepare_block(KERNEL(PIXEL LOOP "st.global.u32 [%rd4], %r5;"), 8, 8)->layout.lane_bits, 4);
}

static void a_bounds_test_that_moves_with_a_loop_is_made_once_a_trip(void **unused) {
    (void)unused;
    const IrKernel *kernel = prepare(KERNEL(
        "mov.u32 %r5, 0; L: add.s32 %r6, %r1, %r5; setp.ge.s32 %p0, %r6, %r2; @%p0 bra N; mul.wide.s32 %rd4, %r6, 4;"
        "add.s64 %rd4, %rd0, %rd4; st.global.u32 [%rd4], %r5; N: add.s32 %r5, %r5, 1; setp.lt.s32 %p1, %r5, 99; @%p1 "
        "bra L;"));
    unsigned masked = 0, whole = 0;
    ir_each_block(block, kernel->regions.items->code)
        ir_each_inst(inst, block)
            if (inst->op == IR_store) ++*(ir_is_const(inst->args[IR_MASK], 1) ? &whole : &masked);
    assert_true(masked == 1 && whole == 1);
}

static void a_loop_over_a_threads_own_row_runs_a_lane_at_a_time_if_it_writes(void **unused) {
#define ROW(work)                                                                                                      \
    "mul.lo.s32 %r6, %r1, %r2; mov.u32 %r5, 0; mov.u32 %r8, 0; L: add.s32 %r7, %r6, %r5; mul.wide.s32 %rd4, %r7, 4;"   \
    "add.s64 %rd4, %rd1, %rd4; ld.global.u32 %r7, [%rd4]; add.s32 %r8, %r8, %r7;" work                                 \
    "add.s32 %r5, %r5, 1; setp.lt.s32 %p0, %r5, %r2; @%p0 bra L; st.global.u32 [%rd2], %r8;"
    (void)unused;
    assert_null(find_op(prepare(KERNEL(ROW(""))), IR_outlined));
    assert_non_null(find_op(prepare(KERNEL(ROW("st.global.u32 [%rd4], %r8;"))), IR_outlined));
}

static void a_store_may_stream_unless_its_root_is_read(void **unused) {
    (void)unused;
    assert_true(find_op(prepare(KERNEL("ld.global.u32 %r5, [%rd1]; st.global.u32 [%rd2], %r5;")), IR_store)->flags &
                IR_STREAMING);
    assert_false(find_op(prepare(KERNEL("ld.global.u32 %r5, [%rd0]; st.global.u32 [%rd2], %r5;")), IR_store)->flags &
                 IR_STREAMING);
}

static void pointers_from_memory_are_noticed(void **unused) {
    (void)unused;
    assert_false(prepare(KERNEL("st.global.u32 [%rd2], 1;"))->loads_pointers);
    assert_true(prepare(KERNEL("ld.global.u64 %rd4, [%rd1]; add.s64 %rd4, %rd4, %rd3; st.global.u32 [%rd4], 1;"))
                    ->loads_pointers);
}

static void the_validator_names_the_stage_and_the_fault(void **unused) {
    (void)unused;
    if (setjmp(boundary.jump)) {
        assert_non_null(strstr(error.message, "after guilty: `%2 = add.i32 %1, 1`"));
        return;
    }
    IrFunction *function = ir_new_function(ir_new_program(&arena), "f");
    IrBuilder b = ir_at_end(function, ir_entry(function));
    ir_binary(&b, IR_add, ir_special(&b, IR_THREAD_ID), ir_i64(&b, 1));
    ir_exit(&b);
    ir_validate(function, "guilty");
    fail_msg("operands of two types passed");
}

static void passes_are_turned_off_by_name(void **unused) {
    (void)unused;
    uint32_t disabled;
    assert_true(ir_parse_passes("-unroll,-gang", &disabled));
    assert_int_equal(disabled, 1U << IR_PASS_unroll | 1U << IR_PASS_gang);
    assert_true(ir_parse_passes("none", &disabled));
    assert_int_equal(disabled, low_bits(IR_PASS_COUNT));
    assert_false(ir_parse_passes("-unrol", &disabled));
    assert_false(ir_parse_passes("unroll", &disabled));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bounds_test_becomes_a_test_of_the_gang),
        cmocka_unit_test(barriers_that_all_threads_reach_are_structured),
        cmocka_unit_test(barriers_that_threads_reach_apart_are_not),
        cmocka_unit_test(a_shuffle_needs_a_gate_only_where_lanes_may_be_at_another),
        cmocka_unit_test(only_loops_that_wait_for_others_poll),
        cmocka_unit_test(an_addition_is_deferred_only_if_nothing_can_see_when),
        cmocka_unit_test(a_counter_stays_uniform_where_parted_threads_agree_on_it),
        cmocka_unit_test(a_vector_spans_short_rows_only_if_that_pays),
        cmocka_unit_test(a_bounds_test_that_moves_with_a_loop_is_made_once_a_trip),
        cmocka_unit_test(a_loop_over_a_threads_own_row_runs_a_lane_at_a_time_if_it_writes),
        cmocka_unit_test(a_store_may_stream_unless_its_root_is_read),
        cmocka_unit_test(pointers_from_memory_are_noticed),
        cmocka_unit_test(the_validator_names_the_stage_and_the_fault),
        cmocka_unit_test(passes_are_turned_off_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, free_arena);
}
