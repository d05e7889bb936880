/* Settings, fork and exit, each of which needs a process of its own. */
#include "support.h"

#include "base/bits.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

static int describe(void) {
    char name[64];
    int count, multiprocessors, cache;
    size_t bytes;
    CUresult result = cuInit(0);
    if (result) return printf("error %d", result) < 0;
    cuDeviceGetCount(&count);
    cuDeviceGetName(name, sizeof name, 0);
    cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0);
    cuDeviceGetAttribute(&cache, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 0);
    cuDeviceTotalMem(&bytes, 0);
    return printf("%d x %s, %d SMs, L2 %d, %zu bytes", count, name, multiprocessors, cache, bytes) < 0;
}

static void block_for_ever(void *unused) {
    (void)unused;
    for (;;) pause();
}

static int leave_work_behind(void) {
    enter_context(&(void *){NULL});
    volatile uint32_t *cells = new_cells(2);
    cuLaunchHostFunc(new_stream(CU_STREAM_NON_BLOCKING), block_for_ever, NULL);
    cuStreamWaitValue32(new_stream(CU_STREAM_NON_BLOCKING), (CUdeviceptr)cells, 1, 0);
    launch("await", NULL, cells, 1);
    launch("set", NULL, cells + 1, 1);
    usleep(2000);
    return 7;
}

static void expect(const char *first, const char *second, const char *wanted) {
    char output[1024];
    assert_int_equal(run_self("describe", (const char *[]){first, second, NULL}, output, sizeof output), 0);
    if (!strstr(output, wanted)) fail_msg("with %s, expected `%s` in: %s", first, wanted, output);
}

static void settings_shape_the_devices(void **state) {
    (void)state;
    expect("LOCKSTEP_MEMORY=3M", NULL, "1 x lockstep H100 80GB HBM3, 132 SMs, L2 52428800, 3145728 bytes");
    expect("LOCKSTEP_GPU=h200", "LOCKSTEP_DEVICES=3", "3 x lockstep H200, 132 SMs, L2 62914560");
    expect("LOCKSTEP_DEVICES=4", "CUDA_VISIBLE_DEVICES=3,1,7,0", "2 x");
    expect("CUDA_VISIBLE_DEVICES=", NULL, "hides every device");
    expect("LOCKSTEP_DEVICES=many", NULL, "error 100");
    expect("LOCKSTEP_MEMORY=1.5 MiB", NULL, "1572864 bytes");
    expect("LOCKSTEP_MEMORY=3 apples", NULL, "is not a size");
    expect("LOCKSTEP_GPU=h900", NULL, "the built-in models are a100 h100 h200 rtx4090 t4");
}

static void expect_of_file(const char *bytes, size_t size, const char *wanted) {
    char setting[] = "LOCKSTEP_GPU=" BUILD_DIR "/tests/my model: XXXXXX", *path = strchr(setting, '=') + 1;
    int fd = mkstemp(path);
    assert_true(write(fd, bytes, size) == (ssize_t)size && !close(fd));
    expect(setting, NULL, wanted);
    unlink(path);
}

static void a_users_model_is_read_however_it_was_saved(void **state) {
    (void)state;
    const char *text = "{\"version\": 1, \"base\": \"h200\", \"name\": \"small\", \"source\": \"caf\xe9\",\r\n"
                       " \"memory_bytes\": 4096, \"attributes\": {\"multiprocessor_count\": 4}}\r\n";
    const char *wanted = "lockstep small, 4 SMs, L2 62914560, 4096 bytes";
    char saved[512];
    expect_of_file(saved, (size_t)sprintf(saved, "\xef\xbb\xbf%s", text), wanted);
    expect_of_file(saved, (size_t)sprintf(saved, "{\"version\": 1, \"base\": \"t4\", \"name\": \"Зé\"}"),
                   "lockstep Зé,");
    for (int big = 0; big < 2; big++) {
        memset(saved, 0, sizeof saved);
        saved[big] = '\xff';
        saved[!big] = '\xfe';
        for (size_t i = 0; text[i]; i++) saved[2 + 2 * i + big] = text[i];
        expect_of_file(saved, 2 + 2 * strlen(text), wanted);
    }
}

static void a_wrong_model_is_told_what_is_wrong(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"{\n\"version\": 1,,}", "line 2"},
        {"{\"version\": 2}", "\"version\": 1"},
        {"{\"version\": 1}", "\"base\": \"h100\" supplies"},
        {"{\"version\": 1, \"base\": \"h100\", \"atributes\": {}}", "atributes"},
        {"{\"version\": 1, \"base\": \"h100\", \"attributes\": {\"warp\": 32}}", "`warp` is not a device attribute"},
        {"{\"version\": 1, \"base\": \"h100\", \"allocation\": {\"shared_unit_bytes\": 0}}", "shared_unit_bytes must"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) expect_of_file(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

static void pending_work_does_not_hold_up_the_exit(void **state) {
    (void)state;
    char output[1024];
    int status = run_self("leave", (const char *[]){"ASAN_OPTIONS=detect_leaks=0", NULL}, output, sizeof output);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 7);
    assert_string_equal(output, "");
}

static void a_forked_child_is_refused_and_harms_nothing(void **state) {
    (void)state;
    volatile uint32_t *cell = new_cells(1);
    OK(launch("await", NULL, cell, 1));
    pid_t child = fork();
    if (!child) _exit(cuCtxSynchronize() != CUDA_ERROR_NOT_INITIALIZED || cuInit(0) != CUDA_ERROR_NOT_INITIALIZED);
    int status;
    waitpid(child, &status, 0);
    *cell = 1;
    OK(cuCtxSynchronize());
    assert_int_equal(status, 0);
}

/* What a process hands on to share a block of one of two pools. */
typedef struct {
    int pools[2];
    CUmemPoolPtrExportData block;
} Shared;

/* Tries the block with each pool, as programs do to learn which it came from. */
static int import_from_each_pool(void) {
    enter_context(&(void *){NULL});
    Shared shared;
    if (pread((int)strtol(getenv("SHARED"), NULL, 10), &shared, sizeof shared, 0) != sizeof shared) return 1;
    for (int i = 0; i < 2; i++) {
        CUmemoryPool pool;
        CUdeviceptr block;
        uint32_t value = 0;
        OK(cuMemPoolImportFromShareableHandle(&pool, (void *)(intptr_t)shared.pools[i],
                                              CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
        CUresult result = cuMemPoolImportPointer(&block, pool, &shared.block);
        if (!result) OK(cuMemcpyDtoH(&value, block, sizeof value));
        printf("%d %u;", result, value);
    }
    return 0;
}

static void a_pools_block_is_imported_through_that_pool_only(void **state) {
    (void)state;
    const CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                       .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    Shared shared;
    CUmemoryPool pool;
    CUdeviceptr block;
    for (int i = 0; i < 2; i++) {
        OK(cuMemPoolCreate(&pool, &properties));
        OK(cuMemPoolExportToShareableHandle(&shared.pools[i], pool, properties.handleTypes, 0));
        fcntl(shared.pools[i], F_SETFD, 0);
    }
    OK(cuMemAllocFromPoolAsync(&block, 4, pool, NULL));
    OK(cuMemsetD32(block, 42, 1));
    OK(cuMemPoolExportPointer(&shared.block, block));
    int fd = memfd_create("shared", 0);
    assert_int_equal(write(fd, &shared, sizeof shared), sizeof shared);
    char setting[32], output[1024];
    snprintf(setting, sizeof setting, "SHARED=%d", fd);
    assert_int_equal(run_self("import", (const char *[]){setting, NULL}, output, sizeof output), 0);
    assert_string_equal(output, "1 0;0 42;");
}

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "import")) return import_from_each_pool();
    if (argc > 1) return strcmp(argv[1], "describe") ? leave_work_behind() : describe();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_shape_the_devices),
        cmocka_unit_test(a_users_model_is_read_however_it_was_saved),
        cmocka_unit_test(a_wrong_model_is_told_what_is_wrong),
        cmocka_unit_test(pending_work_does_not_hold_up_the_exit),
        TEST(a_pools_block_is_imported_through_that_pool_only),
        TEST(a_forked_child_is_refused_and_harms_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
