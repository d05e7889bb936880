#include "ptx/support.h"
#include "ptx/syntax.h"

static void assert_initial_bytes(const char *declaration, const void *expected, size_t size) {
    char *text = repeated(HEADER, declaration, 1, "");
    PtxModule *module = load_texts(text, NULL);
    uint32_t count;
    const PtxVariable *variables = ptx_variables(module, &count);
    assert_int_equal(variables[count - 1].bytes, size);
    uint8_t *bytes = calloc(1, size);
    ptx_initialise(module, count - 1, (uint64_t[]){0x1122334455667700, 0x2000}, bytes);
    assert_memory_equal(bytes, expected, size);
    free(bytes);
    free(text);
    ptx_unload(module);
}

#define INITIALISES(declaration, Type, ...)                                                                            \
    assert_initial_bytes(declaration, (Type[]){__VA_ARGS__}, sizeof((Type[]){__VA_ARGS__}))

static void reads_initialisers(void **state) {
    (void)state;
    INITIALISES(".global .u32 x[] = {10, 0x1F, 017, 0b101, 7U, -1};", uint32_t, 10, 31, 15, 5, 7, UINT32_MAX);
    INITIALISES(".const .s16 x[2][3] = {{1}, {2, -3}};", int16_t, 1, 2, -3, 0, 0, 0);
    INITIALISES(".global .v2 .u8 x[][1] = {{{1, 2}}, {{3}}};", uint8_t, 1, 2, 3, 0);
    INITIALISES(".global .f32 x[5] = {0f3F800000, -2.5, 1e2, .5, 0d4000000000000000};", float, 1, -2.5F, 100, 0.5F, 2);
    INITIALISES(".global .f64 x[3] = {-0f3F000000, 1.0 / 4.0};", double, -0.5, 0.25, 0);
    INITIALISES(".global .u8 a; .global .u64 x[3] = {generic(a) + 5, a - 1, x};", uint64_t, 0x1122334455667705,
                0x11223344556676ff, 0x2000);
    INITIALISES(".global .u8 a; .global .u8 x[] = {0xFF(a + 1), 0xFF00(generic(a)), 0xFF0000(0x30201)};", uint8_t, 1,
                0x77, 3);
}

static void evaluates_constant_expressions(void **state) {
    (void)state;
    INITIALISES(".global .s64 x[] = {2 + 3 * 4, (2 + 3) * 4, 10 - 4 - 3, 1 << 4 | 1, -8 >> 1, -7 / 2, 7 % 4, ~0, !5};",
                int64_t, 14, 20, 3, 17, -4, -3, 3, -1, 0);
    INITIALISES(
        ".global .s64 x[] = {-1 < 0, -1 < 0U, (.u64)-1 >> 63, 1 ? 2 : 3, 0 ? 2 : 3, 2 >= 2 && 1 != 2, WARP_SZ};",
        int64_t, 1, 0, 1, 2, 3, 1, 32);
    INITIALISES(".global .s64 x[] = {(1 << 63) / -1, 1 << 64};", int64_t, INT64_MIN, 0);
}

static void describes_kernels_and_variables(void **state) {
    (void)state;
    PtxModule *module = load_texts(
        HEADER
        ".global .attribute(.managed) .align 64 .b8 m[3]; .const .f64 c[2];\n"
        ".entry k(.param .u8 a, .param .u64 .ptr .global .align 32 b, .param .align 16 .b8 s[20], .param .f32 f)\n"
        ".maxntid 8, 4 .reqnctapercluster 2, 3 .explicitcluster { .local .align 4 .b8 d[24]; }",
        NULL);
    const PtxKernel *kernel = find_kernel(module, "k");
    assert_memory_equal(kernel->params, ((PtxParam[]){{0, 1}, {8, 8}, {16, 20}, {36, 4}}), 4 * sizeof(PtxParam));
    assert_int_equal(kernel->param_count, 4);
    assert_int_equal(kernel->param_bytes, 40);
    assert_int_equal(kernel->max_threads, 32);
    assert_memory_equal(kernel->required_cluster, ((uint32_t[]){2, 3, 1}), sizeof kernel->required_cluster);
    assert_int_equal(kernel->local_bytes, 24);
    assert_int_equal(kernel->const_bytes, 16);
    assert_int_equal(kernel->ptx_architecture, 90);
    uint32_t count;
    const PtxVariable *variables = ptx_variables(module, &count);
    assert_int_equal(count, 2);
    assert_true(variables[0].managed && variables[0].alignment == 64 && variables[0].space == IR_GLOBAL);
    assert_true(!variables[1].managed && variables[1].alignment == 8 && variables[1].space == IR_CONST);
    ptx_unload(module);
}

static void tolerates_what_newer_toolkits_may_add(void **state) {
    (void)state;
    PtxModule *module = load_texts(".version 12.1\n.target sm_150a, debug\n.address_size 64\n.novel 1, 2\n"
                                   ".global .attribute(.unified(1, 2)) .shiny .u32 x;\n"
                                   ".func .attribute(.shiny) f() .noreturn .abi_preserve 8 { .novel \"x\"; trap; }\n"
                                   ".entry k(.param .u64 .noalias a) .novel(3) .pragma \"x\"; .maxntid 64 {\n"
                                   ".reg .b32 r; .loc 1 2 3, function_name $L + 4, novel 5\n add.e9m9 r, r, r; }\n"
                                   ".section .debug_info { .b8 1 // }\n }",
                                   NULL);
    assert_int_equal(find_kernel(module, "k")->max_threads, 64);
    assert_int_equal(find_kernel(module, "k")->ptx_architecture, 150);
    ptx_unload(module);
}

static void refuses_malformed_text(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "PTX line 1: expected `.version`, which starts all PTX, but the text ends"},
        {"__global__ void k() {}", "found `__global__`\n    __global__ void k() {}"},
        {"\x01\x02", "byte 0x01"},
        {KERNEL("\tfrob.u32  %r1, %r2; // why"),
         "PTX line 6: `frob.u32` is not a PTX instruction\n    frob.u32 %r1, %r2;"},
        {KERNEL("add.sideways.s32 %r1, %r2, 1;"), "`.sideways` is not a PTX modifier"},
        {KERNEL("add.s32 %r1, %rd2, 1;"), "operand 2 of `add.s32` must be a register of its type's size"},
        {KERNEL("add.s33 %r1, %r2, %r3;"), "needs a type"},
        {KERNEL("add.s32 %r1, %r2;"), "`add.s32` needs more operands"},
        {KERNEL("add.s32 %r1, %r2, 1, 2;"), "too many operands"},
        {KERNEL("add.s32 1, %r2, 1;"), "operand 1 of `add.s32` must be a register"},
        {KERNEL("ld.u32 %r1, %rd1;"), "operand 2 of `ld.u32` must be an address"},
        {KERNEL("add.s32 %r1, %r2, 1\nret;"), "line 6: expected `;`"},
        {KERNEL("mov.u32 %r9, 0;\nret;"), "line 6: `%r9` is not declared"},
        {KERNEL("bra nowhere;"), "`nowhere` is not declared"},
        {KERNEL("{ inner: ret; } bra inner;"), "`inner` is not declared"},
        {KERNEL("@%r1 ret;"), "not a declared predicate"},
        {KERNEL("a: a: ret;"), "`a` is declared twice"},
        {KERNEL("mov.u64 %rd1, 99999999999999999999;"), "does not fit"},
        {KERNEL("mov.f32 %f1, 0f3F80;"), "8 hexadecimal digits"},
        {KERNEL("mov.u32 %r1, 1 / 0;"), "divides by zero"},
        {KERNEL("mov.u32 %r1, %tid.q;"), "a component"},
        {KERNEL("/* ret;"), "line 6: this comment never ends"},
        {HEADER ".file 1 \"a.cu\n", "this string never ends"},
        {HEADER ".entry k() { ret;", "but the text ends"},
        {HEADER ".entry k() {} .entry k() {}", "`k` is defined twice"},
        {HEADER ".global .u32 x[2] = {1, 2, 3};", "more initial values"},
        {HEADER ".global .align 3 .b8 x;", "power of two"},
        {HEADER ".global .u64 x = y;", "`y` is not a declared"},
        {HEADER ".reg .u32 r;", "inside a function"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_texts_refused(cases[i][0], NULL, STATUS_INVALID_PTX, cases[i][1]);
    assert_texts_refused(".version 6.0\n.target sm_50\n.address_size 32\n", NULL, STATUS_UNSUPPORTED, "-m64");
}

static void refuses_what_is_over_a_limit(void **state) {
    (void)state;
    static const char *const nested[][2] = {
        {HEADER ".entry k() ", "{"},           {HEADER ".global .u32 x = ", "("},
        {HEADER ".global .u32 x = ", "-"},     {HEADER ".global .u32 x = ", "1?1:"},
        {HEADER ".entry k() { mov.b32 ", "{"}, {HEADER ".entry k() { ld.b32 _, ", "["}};
    for (size_t i = 0; i < COUNT_OF(nested); i++) {
        char *text = repeated(nested[i][0], nested[i][1], 100000, "");
        assert_texts_refused(text, NULL, STATUS_INVALID_PTX, "limit of 256 levels");
        free(text);
    }
    char *wide = repeated(HEADER ".entry k() { mov.b32 _, {", "1,", PTX_MAX_OPERANDS, "1}; }");
    assert_texts_refused(wide, NULL, STATUS_INVALID_PTX, "limit of 4096 operands");
    free(wide);
    assert_texts_refused(KERNEL(".reg .b32 x<4000000000>;"), NULL, STATUS_INVALID_PTX, "registers");
    assert_texts_refused(KERNEL(".local .b8 x[1 << 31];"), NULL, STATUS_INVALID_PTX, "limit");
    assert_texts_refused(KERNEL(".shared .b8 x[1 << 30]; st.u8 [x], 0;"), NULL, STATUS_INVALID_PTX, "shared memory");
    assert_texts_refused(HEADER ".global .b64 x[1 << 40][1 << 40];", NULL, STATUS_INVALID_PTX, "1 TiB");
}

static void assert_site(const PtxModule *module, uint32_t number, const char *file, uint32_t line, const char *text) {
    PtxSite site = ptx_site(module, number);
    assert_string_equal(site.file ? site.file : "none", file);
    assert_int_equal(site.line, line);
    assert_string_equal(site.instruction, text);
}

static void finds_the_users_line_behind_inlined_headers(void **state) {
    (void)state;
    PtxModule *module = load_texts(
        KERNEL("ret;\n.loc 1 10 5\n@!%p1  add.s32\t%r1,\n %r2, 1;\n"
               ".loc 3 20 1, function_name a, inlined_at 1 10 5\nmov.u32 %r1, 2;\n"
               ".loc 2 30 1, function_name b, inlined_at 3 20 1\n"
               ".loc 2 40 1, function_name c, inlined_at 2 30 1\nmov.u32 %r1, 3;") ".file 3 \"/home/a "
                                                                                   "b/caf\\303\\251:\xb0.h\", 0, "
                                                                                   "0\n.file 1 \"/src\" \"main.cu\"\n"
                                                                                   ".file 2 "
                                                                                   "\"/usr/local/cuda/bin/../targets/"
                                                                                   "x86_64-linux/include/"
                                                                                   "sm_30_intrinsics.hpp\"",
        NULL);
    assert_site(module, 1, "none", 0, "ret");
    assert_site(module, 2, "/src/main.cu", 10, "@!%p1 add.s32 %r1, %r2, 1");
    assert_site(module, 3, "/home/a b/caf\xc3\xa9:\xb0.h", 20, "mov.u32 %r1, 2");
    assert_site(module, 4, "/home/a b/caf\xc3\xa9:\xb0.h", 20, "mov.u32 %r1, 3");
    assert_site(module, 5, "none", 0, "");
    assert_int_equal(ptx_site(module, 2).column, 5);
    assert_int_equal(ptx_site(module, 2).ptx_line, 8);
    ptx_unload(module);
}

static void reads_files_as_editors_save_them(void **state) {
    (void)state;
    PtxModule *module =
        load_texts("\xef\xbb\xbf// caf\xe9\r\n.version 9.0\r\n.target sm_90\r\n/* two\r\nlines */ .entry k() {\r\n"
                   ".loc 1 7 3\r\n\texit\r\n;\r\n}\r\n.file 1 \"a.cu\"",
                   NULL);
    assert_site(module, 1, "a.cu", 7, "exit");
    assert_int_equal(ptx_site(module, 1).ptx_line, 7);
    ptx_unload(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_initialisers),
        cmocka_unit_test(evaluates_constant_expressions),
        cmocka_unit_test(describes_kernels_and_variables),
        cmocka_unit_test(tolerates_what_newer_toolkits_may_add),
        cmocka_unit_test(reads_files_as_editors_save_them),
        cmocka_unit_test(refuses_malformed_text),
        cmocka_unit_test(refuses_what_is_over_a_limit),
        cmocka_unit_test(finds_the_users_line_behind_inlined_headers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
