/* Launches for which the engine picks other code, or another way to memory. The right values follow from the kernels.
 */
#include "support.h"

#define KERNEL(name, body)                                                                                             \
    ".entry " name "(.param .u64 a, .param .u64 b) { .reg .b32 %r<12>; .reg .b64 %rd<6>;\n"                            \
    "ld.param.u64 %rd0, [a]; ld.param.u64 %rd1, [b]; mov.u32 %r0, %ctaid.y; mov.u32 %r1, %nctaid.x;\n"                 \
    "mov.u32 %r2, %ctaid.x; mov.u32 %r3, %ntid.y; mov.u32 %r4, %tid.y; mov.u32 %r5, %ntid.x; mov.u32 %r6, %tid.x;\n"   \
    "mad.lo.u32 %r7, %r0, %r1, %r2; mad.lo.u32 %r7, %r7, %r3, %r4; mad.lo.u32 %r7, %r7, %r5, %r6;\n"                   \
    "mul.wide.u32 %rd2, %r7, 4; add.u64 %rd3, %rd0, %rd2; add.u64 %rd4, %rd1, %rd2;\n" body "ret; }\n"

/* `name` writes blockIdx.x << 10 | threadIdx.x to a[i]. `count` adds 1 to a[i] twice, then copies b[i] to b[i + 4096].
 */
static const char ptx[] = ".version 9.0\n.target sm_90\n.address_size 64\n" KERNEL(
    "name", "mad.lo.u32 %r8, %r2, 1024, %r6; st.global.u32 [%rd3], %r8;")
    KERNEL("count", "red.global.add.u32 [%rd3], 1; red.global.add.u32 [%rd3], 1; ld.global.u32 %r8, [%rd4];"
                    "st.global.u32 [%rd4+16384], %r8;");

static CUfunction load(const char *name) {
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, ptx));
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

static void check_names(CUfunction kernel, volatile uint32_t *cells, unsigned blocks, unsigned rows, unsigned x,
                        unsigned y) {
    size_t count = (size_t)blocks * rows * x * y;
    memset((void *)cells, 0xff, (count + 1) * sizeof *cells);
    OK(cuLaunchKernel(kernel, blocks, rows, 1, x, y, 1, 0, NULL, (void *[]){&cells, &cells}, NULL));
    OK(cuCtxSynchronize());
    for (size_t i = 0; i < count; i++)
        if (cells[i] != i / x / y % blocks * 1024 + i % x) fail_msg("thread %zu of %ux%u wrote %#x", i, x, y, cells[i]);
    assert_int_equal(cells[count], UINT32_MAX);
}

static void rows_of_tiny_blocks_keep_their_ids(void **state) {
    (void)state;
    CUfunction kernel = load("name");
    volatile uint32_t *cells = new_cells(1 << 16);
    for (unsigned threads = 1; threads <= 8; threads *= 2) check_names(kernel, cells, 1001, 3, threads, 1);
}

static void a_sweep_of_block_shapes_ends_in_code_for_any(void **state) {
    (void)state;
    CUfunction kernel = load("name");
    volatile uint32_t *cells = new_cells(1 << 16);
    for (unsigned x = 1; x < 340; x += 13) check_names(kernel, cells, 5, 2, x, 1 + x % 3);
}

/* The second launch bypasses the caches from its start, and the third is not aligned for it. */
static void large_outputs_arrive_whole(void **state) {
    (void)state;
    CUfunction kernel = load("name");
    volatile uint32_t *cells = new_cells(9 << 20);
    for (unsigned launch = 0; launch < 3; launch++) check_names(kernel, cells + launch / 2, 1 << 15, 1, 256, 1);
}

static void registered_memory_is_reached(void **state) {
    (void)state;
    enum { BYTES = 1 << 16 };
    CUfunction kernel = load("name");
    uint32_t *own = aligned_alloc(BYTES, BYTES);
    OK(cuMemHostRegister(own, BYTES, 0));
    check_names(kernel, new_cells(1 << 14), 10, 1, 100, 1);
    check_names(kernel, own, 10, 1, 100, 1);
    OK(cuMemHostUnregister(own));
    free(own);
}

static void a_thread_sees_its_own_additions_through_another_argument(void **state) {
    (void)state;
    enum { THREADS = 4096 };
    CUfunction kernel = load("count");
    volatile uint32_t *counters = new_cells(1 << 20), *apart = new_cells(1 << 20);
    OK(cuLaunchKernel(kernel, THREADS / 256, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&counters, &apart}, NULL));
    OK(cuLaunchKernel(kernel, THREADS / 256, 1, 1, 256, 1, 1, 0, NULL, (void *[]){&counters, &counters}, NULL));
    OK(cuCtxSynchronize());
    for (size_t i = 0; i < 2 * THREADS; i++) assert_int_equal(counters[i], 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(rows_of_tiny_blocks_keep_their_ids),
        TEST(a_sweep_of_block_shapes_ends_in_code_for_any),
        TEST(large_outputs_arrive_whole),
        TEST(registered_memory_is_reached),
        TEST(a_thread_sees_its_own_additions_through_another_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
