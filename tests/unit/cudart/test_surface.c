/* What the libraries export and how they refuse, and what CUDA 12's programs get. No kernel runs. */
#include "unit.h"

#include "base/journal.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char journal[] = "/tmp/lockstep-journal-XXXXXX";

static void *export_of(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW);
    assert_non_null(handle);
    return dlsym(handle, name);
}

#define RUNTIME_12(name) export_of(BUILD_DIR "/lib/libcudart.so.12", name)
#define DRIVER(name) export_of(BUILD_DIR "/lib/cpu/libcuda.so.1", name)

static void count_mentions(void *count, JournalEvent event, const char *text) {
    *(int *)count += event == JOURNAL_UNSUPPORTED && strstr(text, "cudaGraphicsUnregisterResource");
}

static void a_missing_call_fails_by_name_once(void **state) {
    (void)state;
    int mentions = 0;
    for (int i = 0; i < 3; i++) assert_int_equal(cudaGraphicsUnregisterResource(NULL), cudaErrorNotSupported);
    assert_int_equal(cudaGetLastError(), cudaErrorNotSupported);
    journal_read(journal, count_mentions, &mentions);
    assert_int_equal(mentions, 1);
}

static void errors_have_names_and_texts(void **state) {
    (void)state;
    assert_string_equal(cudaGetErrorName(cudaErrorIllegalAddress), "cudaErrorIllegalAddress");
    assert_string_equal(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory");
    assert_string_equal(cudaGetErrorString((cudaError_t)12345), "unrecognized error code");
    const char *name = NULL;
    __typeof__(cuGetErrorName) *get_name = DRIVER("cuGetErrorName");
    assert_int_equal(get_name(CUDA_ERROR_INVALID_PTX, &name), CUDA_SUCCESS);
    assert_string_equal(name, "CUDA_ERROR_INVALID_PTX");
    assert_int_equal(get_name((CUresult)12345, &name), CUDA_ERROR_INVALID_VALUE);
}

static void *entry_point(const char *name, unsigned version, unsigned flags) {
    void *entry = &entry;
    assert_int_equal(cudaGetDriverEntryPointByVersion(name, &entry, version, flags, NULL), cudaSuccess);
    return entry;
}

/* The versions are those in the names of cudaTypedefs.h. */
static void entry_points_follow_the_version(void **state) {
    (void)state;
    assert_ptr_equal(entry_point("cuCtxCreate", 11030, 0), DRIVER("cuCtxCreate_v2"));
    assert_ptr_equal(entry_point("cuCtxCreate", 11040, 0), DRIVER("cuCtxCreate_v3"));
    assert_ptr_equal(entry_point("cuCtxCreate", 13000, 0), DRIVER("cuCtxCreate_v4"));
    assert_ptr_equal(entry_point("cuMemcpyHtoD", 12000, cudaEnablePerThreadDefaultStream),
                     DRIVER("cuMemcpyHtoD_v2_ptds"));
    assert_ptr_equal(entry_point("cuInit", 12000, cudaEnablePerThreadDefaultStream), DRIVER("cuInit"));
    assert_non_null(entry_point("cuGraphicsMapResources", 12000, 0));
    assert_null(entry_point("cuMemAllocAsync", 11010, 0));
    assert_null(entry_point("malloc", 12000, 0));
}

static void symbols_carry_the_soname_as_their_version(void **state) {
    (void)state;
    void *older = dlopen(BUILD_DIR "/lib/libcudart.so.12", RTLD_NOW);
    assert_non_null(dlvsym(RTLD_DEFAULT, "cudaMemcpy_ptds", "libcudart.so.13"));
    assert_non_null(dlvsym(older, "cudaThreadSynchronize", "libcudart.so.12"));
    assert_null(dlsym(older, "device_enter"));
}

/* The offsets and the size are those of CUDA 12.9's cudaDeviceProp. */
static void cuda_12_gets_its_own_layout(void **state) {
    (void)state;
    _Alignas(8) int words[300];
    int clock = 0, processors = 0;
    memset(words, 0xff, sizeof words);
    cudaError_t (*get_properties)(void *, int) = RUNTIME_12("cudaGetDeviceProperties_v2");
    assert_int_equal(get_properties(words, 0), cudaSuccess);
    assert_int_equal(cudaDeviceGetAttribute(&clock, cudaDevAttrClockRate, 0), cudaSuccess);
    assert_int_equal(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0), cudaSuccess);
    assert_int_equal(words[348 / 4], clock);
    assert_int_equal(words[388 / 4], processors);
    assert_int_equal(words[1028 / 4], 0);
    assert_int_equal(words[1032 / 4], -1);
}

/* The choice is made once for a process. */
static int count_devices_with(const char *choice) {
    int status = 0, count = 0;
    pid_t child = fork();
    if (!child) {
        setenv("LOCKSTEP_ON", choice, 1);
        _exit(cudaGetDeviceCount(&count));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void the_setting_chooses_the_driver(void **state) {
    (void)state;
    assert_int_equal(count_devices_with("auto"), cudaSuccess);
    assert_int_equal(count_devices_with("cpu"), cudaSuccess);
    assert_int_equal(count_devices_with("tpu"), cudaErrorInitializationError);
    if (access("/dev/nvidiactl", F_OK) && access("/dev/dxg", F_OK))
        assert_int_equal(count_devices_with("gpu"), cudaErrorNoDevice);
}

int main(void) {
    int fd = mkstemp(journal);
    if (fd < 0 || !journal_create(fd)) return 1;
    setenv("LOCKSTEP_JOURNAL", journal, 1);
    setenv("LOCKSTEP_ON", "cpu", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_setting_chooses_the_driver), /* before this process has chosen */
        cmocka_unit_test(a_missing_call_fails_by_name_once),
        cmocka_unit_test(errors_have_names_and_texts),
        cmocka_unit_test(entry_points_follow_the_version),
        cmocka_unit_test(symbols_carry_the_soname_as_their_version),
        cmocka_unit_test(cuda_12_gets_its_own_layout),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(journal);
    return failures;
}
