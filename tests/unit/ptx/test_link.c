#include "ptx/support.h"

#define CALLER HEADER ".extern .func f();\n.visible .entry k() { call f; }\n"

static uint32_t initial_word(const PtxModule *module, uint32_t variable) {
    uint32_t word = 0;
    ptx_initialise(module, variable, NULL, &word);
    return word;
}

static void keeps_statics_apart_and_merges_weak_symbols(void **state) {
    (void)state;
    PtxModule *module = load_texts(HEADER ".global .u32 own = 1; .weak .global .u32 both = 2; .weak .entry k() {}",
                                   HEADER ".global .u32 own = 3; .visible .global .u32 both = 4; .weak .entry k() {}");
    uint32_t count;
    ptx_kernels(module, &count);
    assert_int_equal(count, 1);
    const PtxVariable *variables = ptx_variables(module, &count);
    assert_int_equal(count, 3);
    assert_string_equal(variables[2].name, "both");
    assert_memory_equal(((uint32_t[]){initial_word(module, 0), initial_word(module, 1), initial_word(module, 2)}),
                        ((uint32_t[]){1, 3, 4}), 12);
    ptx_unload(module);
}

static void binds_externs_to_other_objects(void **state) {
    (void)state;
    PtxModule *module =
        load_texts(HEADER ".extern .global .u32 x; .global .u32 first; .extern .func f();\n"
                          ".visible .entry k() { st.global.u32 [x], 1; call f; }",
                   HEADER ".visible .global .u32 x; .func g() { ret; } .visible .func f(); .alias f, g;");
    Lowered lowered;
    lower(module, "k", &lowered);
    assert_int_equal(find_op(&lowered, IR_symbol)->imm, 1);
    assert_int_equal(lowered.program->functions.count, 2);
    assert_string_equal(lowered.program->functions.items[1]->name, "g");
    assert_int_equal(find_op(&lowered, IR_call)->args[0]->imm, lowered.program->functions.items[1]->address);
    arena_free(&lowered.arena);
    ptx_unload(module);
}

static void names_what_is_missing_or_doubled(void **state) {
    (void)state;
    assert_texts_refused(CALLER, NULL, STATUS_UNRESOLVED_SYMBOL, "no PTX defines `f`, which `k` uses");
    assert_texts_refused(CALLER, HEADER ".func f() { ret; }", STATUS_UNRESOLVED_SYMBOL, "-rdc");
    assert_texts_refused(CALLER, HEADER ".visible .global .u32 f;", STATUS_INVALID_PTX, "disagree on what `f` is");
    assert_texts_refused(CALLER, CALLER, STATUS_INVALID_PTX, "`k` is defined in two");
    assert_texts_refused(HEADER ".extern .global .u32 x; .global .u64 p = x;", NULL, STATUS_UNRESOLVED_SYMBOL,
                         "`x`, which `p`");
}

static void ignores_what_no_kernel_needs(void **state) {
    (void)state;
    PtxModule *module =
        load_texts(HEADER ".extern .func missing(); .visible .func unused() { call missing; } .entry k() {}", NULL);
    assert_non_null(find_kernel(module, "k"));
    ptx_unload(module);
}

static void supplies_the_device_runtimes_grid_barrier(void **state) {
    (void)state;
    PtxModule *module =
        load_texts(HEADER ".extern .func (.param .b32 r) cudaCGSynchronizeGrid(.param .b64 h, .param .b32 f);\n"
                          ".entry k() { .param .b64 h; .param .b32 f, r; call (r), cudaCGSynchronizeGrid, (h, f); }",
                   NULL);
    Lowered lowered;
    lower(module, "k", &lowered);
    assert_int_equal(count_ops(&lowered, IR_builtin), 0);
    assert_int_equal(lowered.program->functions.count, 3);
    arena_free(&lowered.arena);
    ptx_unload(module);
}

static void assert_shared_layout(const PtxModule *module, const char *kernel, uint32_t bytes, uint32_t stored_at) {
    Lowered lowered;
    lower(module, kernel, &lowered);
    assert_int_equal(find_kernel(module, kernel)->static_shared_bytes, bytes);
    assert_int_equal(find_op(&lowered, IR_store)->space, IR_SHARED);
    assert_int_equal(find_op(&lowered, IR_store)->args[IR_BASE]->imm, IR_SHARED_START + stored_at);
    arena_free(&lowered.arena);
}

static void lays_out_shared_memory_for_each_kernel(void **state) {
    (void)state;
    PtxModule *module =
        load_texts(HEADER ".shared .b8 a[3]; .shared .align 8 .b8 b[12]; .extern .shared .align 4 .b8 rest[];\n"
                          ".func f() { st.shared.u8 [a], 0; call f; }\n"
                          ".entry only_b() { st.shared.u8 [b + 1], 0; }\n"
                          ".entry both() { st.u8 [b], 0; call f; }\n"
                          ".entry dynamic() { st.shared.u8 [rest], 0; call f; }",
                   NULL);
    assert_shared_layout(module, "only_b", 12, 1);
    assert_shared_layout(module, "both", 20, 8);
    assert_shared_layout(module, "dynamic", 16, 16);
    ptx_unload(module);
}

static void brings_in_pointed_to_functions_only_for_indirect_calls(void **state) {
    (void)state;
    PtxModule *module =
        load_texts(HEADER ".func pointed_to() { ret; } .func other() { ret; } .global .u64 table[1] = {pointed_to};\n"
                          ".entry direct() { .reg .b64 p; ld.global.u64 p, [table]; }\n"
                          ".entry indirect() { .reg .b64 p; ld.global.u64 p, [table];\n"
                          "shape: .callprototype _ (); call p, (), shape; }",
                   NULL);
    Lowered direct, indirect;
    lower(module, "direct", &direct);
    lower(module, "indirect", &indirect);
    assert_int_equal(direct.program->functions.count, 1);
    assert_int_equal(indirect.program->functions.count, 2);
    uint64_t entry = 0;
    ptx_initialise(module, 0, NULL, &entry);
    assert_int_equal(indirect.program->functions.items[1]->address, entry);
    assert_true(indirect.program->functions.items[1]->address_taken);
    arena_free(&direct.arena);
    arena_free(&indirect.arena);
    ptx_unload(module);
}

static void fingerprints_follow_every_object(void **state) {
    (void)state;
    const char *callees[] = {HEADER ".visible .func f() { ret; }", HEADER ".visible .func f() { ret; }",
                             HEADER ".visible .func f() { exit; }"};
    uint64_t prints[3][2];
    for (int i = 0; i < 3; i++) {
        PtxModule *module = load_texts(callees[i], CALLER);
        ptx_fingerprint(module, prints[i]);
        ptx_unload(module);
    }
    assert_memory_equal(prints[0], prints[1], sizeof prints[0]);
    assert_true(prints[0][0] != prints[2][0] && prints[0][1] != prints[2][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_statics_apart_and_merges_weak_symbols),
        cmocka_unit_test(binds_externs_to_other_objects),
        cmocka_unit_test(names_what_is_missing_or_doubled),
        cmocka_unit_test(ignores_what_no_kernel_needs),
        cmocka_unit_test(supplies_the_device_runtimes_grid_barrier),
        cmocka_unit_test(lays_out_shared_memory_for_each_kernel),
        cmocka_unit_test(brings_in_pointed_to_functions_only_for_indirect_calls),
        cmocka_unit_test(fingerprints_follow_every_object),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
