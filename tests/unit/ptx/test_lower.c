/* The shape of the IR. What it computes is checked against a GPU by the conformance programs. */
#include "ptx/form.h"
#include "ptx/support.h"

static Lowered lowered;

static const Lowered *lower_text(const char *text) {
    arena_free(&lowered.arena);
    PtxModule *module = load_texts(text, NULL);
    lower(module, "k", &lowered);
    ptx_unload(module);
    return &lowered;
}

static int free_lowered(void **state) {
    (void)state;
    arena_free(&lowered.arena);
    return 0;
}

static bool is_unsupported(const char *text) {
    const IrInst *builtin = find_op(lower_text(text), IR_builtin);
    return builtin && builtin->imm == IR_BUILTIN_unsupported && builtin->next->op == IR_exit;
}

static void defers_real_instructions_that_we_lack(void **state) {
    (void)state;
    assert_true(is_unsupported(KERNEL("wgmma.fence.sync.aligned;")));
    assert_true(is_unsupported(KERNEL("@%p1 add.oob.s32 %r1, %r2, 1;")));
    assert_true(is_unsupported(KERNEL("redux.sync.min.f32 %f1, %f2, -1;")));
    assert_true(is_unsupported(HEADER ".extern .func cudaNovel(); .entry k() { call cudaNovel; }"));
    assert_false(is_unsupported(KERNEL("ld.global.L1::no_allocate.L2::256B.u32 %r1, [%rd1];")));
}

static void hot_instructions_are_straight_vector_code(void **state) {
    (void)state;
    const Lowered *code =
        lower_text(KERNEL("ex2.approx.f32 %f1, %f0; lg2.approx.f32 %f2, %f1; sin.approx.f32 %f3, %f2;\n"
                          "tanh.approx.f32 %f4, %f3; @%p1 rsqrt.approx.ftz.f32 %f5, %f4; div.rz.f32 %f6, %f5, %f4;\n"
                          "add.rm.f64 %rd1, %rd1, %rd2; mul.rp.f64 %rd1, %rd1, %rd2; @%p2 st.f32 [%rd1], %f6;"));
    assert_int_equal(count_ops(code, IR_builtin), 0);
    assert_int_equal(code->program->functions.items[0]->blocks.count, 1);
    assert_int_equal(find_op(code, IR_store)->args[IR_MASK]->op, IR_get);
}

static void expf_rounds_down_without_doubles(void **state) {
    (void)state;
#define FLOOR_OF(saturate)                                                                                             \
    KERNEL("mov.f32 %f3, 0f4B400001; next: cvt" saturate ".f32.f32 %f1, %f0; fma.rm.f32 %f2, %f1, 0f437C0000, %f3;")
    assert_int_equal(count_ops(lower_text(FLOOR_OF(".sat")), IR_fconvert), 0);
    assert_int_not_equal(count_ops(lower_text(FLOOR_OF("")), IR_fconvert), 0);
}

static bool runs_flushing(const char *text) {
    PtxModule *module = load_texts(text, NULL);
    bool flushes = find_kernel(module, "k")->flushes_denormals;
    ptx_unload(module);
    return flushes;
}

static void leaves_flushing_to_the_processor_when_nothing_can_tell(void **state) {
    (void)state;
#define FAST(more) KERNEL("ld.f32 %f0, [%rd1]; fma.rn.ftz.f32 %f1, %f0, %f0, %f0; cvt.rn.f16.f32 %h1, %f1; " more)
    assert_true(runs_flushing(FAST("")));
    assert_int_equal(count_ops(lower_text(FAST("")), IR_and), 0);
    assert_false(runs_flushing(FAST("add.f64 %rd1, %rd1, %rd1;")));
    assert_false(runs_flushing(FAST("atom.shared.add.f32 %f2, [%r1], %f1;")));
    assert_false(runs_flushing(FAST("setp.eq.f32 %p1, %f0, %f1;")));
    assert_int_not_equal(count_ops(lower_text(FAST("setp.eq.f32 %p1, %f0, %f1;")), IR_and), 0);
}

static void constant_fields_become_shifts_and_masks(void **state) {
    (void)state;
    const Lowered *code =
        lower_text(KERNEL("bfe.s32 %r1, %r0, 4, 8; bfi.b32 %r2, %r1, %r0, 8, 4; prmt.b32 %r3, %r2, %r0, 0x5410;\n"
                          "lop3.b32 %r4, %r1, %r2, %r3, 0xe8; shf.l.clamp.b32 %r5, %r4, %r0, 3;"));
    assert_int_equal(count_ops(code, IR_select), 0);
    ir_each_inst(inst, ir_entry(code->program->functions.items[0]))
        if (inst->op >= IR_shl && inst->op <= IR_funnel_r)
            assert_int_equal(inst->args[inst->arg_count - 1]->op, IR_const);
}

static void carries_modifiers_as_flags(void **state) {
    (void)state;
    assert_int_equal(find_op(lower_text(KERNEL("mul.f32 %f1, %f2, %f3;")), IR_fmul)->flags, IR_CONTRACT);
    assert_int_equal(find_op(lower_text(KERNEL("mul.rn.f32 %f1, %f2, %f3;")), IR_fmul)->flags, 0);
    assert_int_equal(find_op(lower_text(KERNEL("ld.global.nc.u32 %r1, [%rd1];")), IR_load)->flags, IR_READ_ONLY);
    assert_int_equal(find_op(lower_text(KERNEL("ld.acquire.gpu.u32 %r1, [%rd1];")), IR_load)->flags, IR_VOLATILE);
    assert_int_equal(count_ops(&lowered, IR_fence), 1);
    assert_int_equal(count_ops(lower_text(KERNEL("st.release.cta.u32 [%rd1], 1;")), IR_fence), 0);
    assert_int_equal(find_op(lower_text(KERNEL("atom.add.noftz.f16 %h1, [%rd1], %h2;")), IR_atomic)->flags,
                     IR_LOCK_FREE);
}

static void parameters_stay_out_of_memory_unless_addressed(void **state) {
    (void)state;
#define CALLING(body)                                                                                                  \
    HEADER ".func (.param .b32 r) f(.param .align 8 .b8 a[16], .reg .u32 b) { .reg .b64 x; " body " ret; }\n"          \
           ".entry k() { .param .align 8 .b8 a[16]; .param .b32 r; st.param.b8 [a + 9], 1; call (r), f, (a, 5); }"
    const IrFunction *callee = lower_text(CALLING("ld.param.u64 x, [a + 8];"))->program->functions.items[1];
    assert_int_equal(count_ops(&lowered, IR_store), 0);
    assert_int_equal(callee->frame_bytes, 0);
    assert_int_equal(callee->arguments.count, 3);
    assert_memory_equal(callee->arguments.items, ((IrType[]){IR_I64, IR_I64, IR_I32}), 3 * sizeof(IrType));
    assert_int_equal(lower_text(CALLING("mov.u64 x, a;"))->program->functions.items[1]->frame_bytes, 16);
}

static void labels_belong_to_their_blocks(void **state) {
    (void)state;
    const Lowered *code = lower_text(KERNEL("again: mov.u32 %r1, 1; { bra again; trap; again: exit; }"));
    assert_int_equal(find_op(code, IR_jump)->block->successors[0]->predecessors.count, 1);
    assert_int_equal(count_ops(code, IR_exit), 1);
}

static void reports_bad_operands_with_their_line(void **state) {
    (void)state;
    assert_null(lower_text(KERNEL("ld.v4.u32 {%r1, %r2}, [%rd1];"))->program);
    assert_int_equal(lowered.error.status, STATUS_INVALID_PTX);
    assert_contains(lowered.error.message,
                    "PTX line 6: a vector of this instruction has the wrong number of items\n    ld.v4");
}

static uint32_t draw(uint64_t *seed, size_t bound) {
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return (*seed >> 33) % bound;
}

#define DRAW(list) list[draw(&seed, COUNT_OF(list))]

/* Whatever the operands and modifiers, an instruction is refused with a message or gives well-formed IR. */
static void survives_random_instructions(void **state) {
    (void)state;
    static const char *const types[] = {
#define TYPE(name, bits) "." #name,
#include "ptx/types.def"
        ".u32", ".s32", ".b32", ".f32", ".f16", ".b64", ".f64", ".u64"};
    static const char *const modifiers[] = {".rn",
                                            ".rm",
                                            ".rzi",
                                            ".ftz",
                                            ".sat",
                                            ".approx",
                                            ".wide",
                                            ".hi",
                                            ".cc",
                                            ".v2",
                                            ".v4",
                                            ".shared",
                                            ".param",
                                            ".local",
                                            ".const",
                                            ".cas",
                                            ".add",
                                            ".min",
                                            ".and",
                                            ".lt",
                                            ".neu",
                                            ".sync",
                                            ".red",
                                            ".popc",
                                            ".up",
                                            ".to",
                                            ".relu",
                                            ".parity",
                                            ".m8n8.x2",
                                            ".m8n8k4.row.col",
                                            ".m16n8k8.row.col",
                                            ".m8n32k16.col.row",
                                            ".m8n8k128.row.col",
                                            ".shared::cluster"};
    static const char *const values[] = {"%p1",
                                         "!%p1",
                                         "%h1",
                                         "%r1",
                                         "%r2",
                                         "%f1",
                                         "%rd1",
                                         "%r1.b1",
                                         "%r1.h32",
                                         "-%r1",
                                         "q",
                                         "4",
                                         "-1",
                                         "0f3F800000",
                                         "1.5",
                                         "_",
                                         "%r1|%p1",
                                         "{%r1}",
                                         "{%r1, %r2}",
                                         "{%h1, _, %h2}",
                                         "{%r1, %r2, %r3, %r4}",
                                         "%tid.x",
                                         "%tid",
                                         "out",
                                         "slot",
                                         "array",
                                         "k",
                                         "label"};
    static const char *const addresses[] = {"[%rd1]",  "[%r1 + 4]", "[%p1]", "[out + 6]",   "[slot + 3]",
                                            "[array]", "[8]",       "[k]",   "[{%r1, %r2}]"};
    uint64_t seed = 1;
    uint32_t accepted = 0;
    for (uint32_t round = 0; round < 200 * ptx_opcode_count; round++) {
        const PtxOpcode *opcode = &ptx_opcodes[round % ptx_opcode_count];
        char line[512], *end = stpcpy(stpcpy(line, draw(&seed, 4) ? "" : "@%p1 "), opcode->name);
        for (uint32_t i = draw(&seed, 3); i--;) end = stpcpy(end, DRAW(modifiers));
        const char *type = DRAW(types);
        while (!ptx_type_in(ptx_find_type(type + 1, strlen(type + 1)), opcode->types)) type = DRAW(types);
        for (uint32_t i = 1 + draw(&seed, 2) * draw(&seed, 4); i--; type = DRAW(types)) end = stpcpy(end, type);
        for (const char *letter = opcode->operands; *letter >= 'a' || (*letter && draw(&seed, 2)); letter++) {
            end = stpcpy(end, letter == opcode->operands ? " " : ", ");
            end = stpcpy(end, (*letter | 0x20) == 'a' ? DRAW(addresses) : *letter == 'l' ? "label" : DRAW(values));
        }
        char *text = repeated(
            HEADER ".entry k(.param .u64 out) { .reg .pred %p<4>; .reg .b16 %h<4>; .reg .b32 %r<9>; .reg .f32 %f<9>;\n"
                   ".reg .b64 %rd<4>; .reg .b128 q; .param .b8 slot[6]; .shared .b8 array[64]; label: ",
            line, 1, "; }");
        PtxModule *module;
        Error error;
        if (ptx_load(&(PtxImage){text, 0}, 1, 90, &module, &error) == STATUS_OK) {
            arena_free(&lowered.arena);
            lower(module, "k", &lowered);
            accepted += lowered.program != NULL;
            if (lowered.program && accepted % 8 == 0) keep_as_seed(text, 0);
        }
        ptx_unload(module);
        free(text);
    }
    assert_true(accepted > 20 * ptx_opcode_count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defers_real_instructions_that_we_lack),
        cmocka_unit_test(hot_instructions_are_straight_vector_code),
        cmocka_unit_test(expf_rounds_down_without_doubles),
        cmocka_unit_test(leaves_flushing_to_the_processor_when_nothing_can_tell),
        cmocka_unit_test(constant_fields_become_shifts_and_masks),
        cmocka_unit_test(carries_modifiers_as_flags),
        cmocka_unit_test(parameters_stay_out_of_memory_unless_addressed),
        cmocka_unit_test(labels_belong_to_their_blocks),
        cmocka_unit_test(reports_bad_operands_with_their_line),
        cmocka_unit_test(survives_random_instructions),
    };
    return cmocka_run_group_tests(tests, NULL, free_lowered);
}
