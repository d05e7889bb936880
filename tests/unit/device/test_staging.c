/* Staged copies over the CPU driver, whose entry points are watched and made to fail. The bytes, order and errors that
 * a program sees are checked against an H100's by tests/conformance/host/large_copies.cu. */
#include "unit.h"

#include "base/bits.h"
#include "device/copy.h"
#include "device/crew.h"
#include "device/ring.h"
#include "device/tuning.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) assert_int_equal(call, CUDA_SUCCESS)

const char device_cpu_folder[] = "";

/* More than once round a ring. */
enum { BYTES = RING_BYTES + 5 * MIB + 3 };

static Driver real;
static atomic_int pinnings, chunks, whole_copies, chunks_until_failure;
static bool pinning_fails;
static CUstream last_stream;
static char *source, *target;

static CUresult watch_pinning(void *pointer, size_t bytes, unsigned flags) {
    pinnings++;
    return pinning_fails ? CUDA_ERROR_OUT_OF_MEMORY : real.cuMemHostRegister(pointer, bytes, flags);
}

static CUresult watch_chunk(CUstream stream) {
    last_stream = stream;
    chunks++;
    return chunks_until_failure && !--chunks_until_failure ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static CUresult watch_chunk_in(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return watch_chunk(stream) ?: real.cuMemcpyHtoDAsync(to, from, bytes, stream);
}

static CUresult watch_chunk_out(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return watch_chunk(stream) ?: real.cuMemcpyDtoHAsync(to, from, bytes, stream);
}

/* A copy from a range with a hole would end the process, here as on a GPU. */
static CUresult watch_copy_in(CUdeviceptr to, const void *from, size_t bytes) {
    whole_copies += bytes > MIB;
    bool has_hole = msync((void *)((uintptr_t)from / PAGE_BYTES * PAGE_BYTES), bytes, MS_ASYNC);
    return has_hole ? CUDA_ERROR_UNKNOWN : real.cuMemcpyHtoD(to, from, bytes);
}

static CUresult watch_copy_out(void *to, CUdeviceptr from, size_t bytes) {
    whole_copies += bytes > MIB;
    return real.cuMemcpyDtoH(to, from, bytes);
}

static int start(void **state) {
    (void)state;
    setenv("LOCKSTEP_ON", "gpu", 1);
    setenv("LOCKSTEP_GPU_DRIVER", BUILD_DIR "/lib/cpu/libcuda.so.1", 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
    setenv("LOCKSTEP_STAGING", "always", 1);
    if (device_enter()) return 1;
    real = device_native;
    device_native.cuMemHostRegister = watch_pinning;
    device_native.cuMemcpyHtoDAsync = watch_chunk_in;
    device_native.cuMemcpyDtoHAsync = watch_chunk_out;
    device_native.cuMemcpyHtoD = watch_copy_in;
    device_native.cuMemcpyDtoH = watch_copy_out;
    source = malloc(BYTES);
    target = malloc(BYTES);
    for (size_t i = 0; source && i < BYTES; i++) source[i] = (char)(i * 0x9E3779B1U >> 24);
    return !source || !target;
}

static int start_afresh(void **state) {
    (void)state;
    pinnings = chunks = whole_copies = chunks_until_failure = 0;
    pinning_fails = false;
    return device_reset(0) || device_enter();
}

static void go_there_and_back(size_t bytes) {
    CUdeviceptr device = 0;
    memset(target, 0, bytes);
    OK(device_driver.cuMemAlloc(&device, bytes));
    OK(device_driver.cuMemcpyHtoD(device, source, bytes));
    OK(device_driver.cuMemcpyDtoH(target, device, bytes));
    assert_int_equal(memcmp(source, target, bytes), 0);
    OK(device_driver.cuMemFree(device));
}

static void large_copies_share_one_ring(void **state) {
    (void)state;
    go_there_and_back(BYTES);
    assert_int_equal(pinnings, 1);
    assert_int_equal(whole_copies, 0);
    assert_in_range(chunks, 2 * (BYTES / MOST_CHUNK_BYTES), 2 * BYTES / LEAST_CHUNK_BYTES);
}

static void chunks_go_in_the_stream_that_was_meant(void **state) {
    (void)state;
    CUdeviceptr device = 0;
    CUstream stream = NULL;
    OK(device_driver.cuMemAlloc(&device, BYTES));
    OK(device_driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    OK(device_driver.cuMemcpyHtoD(device, source, BYTES));
    assert_ptr_equal(last_stream, CU_STREAM_LEGACY);
    OK(device_driver_per_thread.cuMemcpyDtoHAsync(target, device, BYTES, stream));
    assert_ptr_equal(last_stream, stream);

    device_native_per_thread.cuMemcpyHtoDAsync = watch_chunk_in;
    OK(device_driver_per_thread.cuMemcpyHtoD(device, source, BYTES));
    assert_ptr_equal(last_stream, CU_STREAM_PER_THREAD);
}

static void small_copies_are_left_alone(void **state) {
    (void)state;
    go_there_and_back(MIB);
    assert_int_equal(pinnings + chunks, 0);
}

static void a_ring_is_made_only_when_it_pays(void **state) {
    (void)state;
    int refusals = 0;
    Ring *ring = NULL;
    while (refusals < 1000 && !(ring = ring_take(RING_COST / 2))) refusals++;
    if (!crew_size()) {
        assert_null(ring);
        return;
    }
    assert_int_equal(refusals + 1, divide_up(32 * HELPERS_FOR_FULL_GAIN, MIN(crew_size(), HELPERS_FOR_FULL_GAIN)));
    ring_return(ring);
    assert_ptr_equal(ring_take(1), ring);
    ring_return(ring);
    assert_int_equal(pinnings, 1);
}

static void a_ring_outlives_any_number_of_contexts(void **state) {
    Ring *first = NULL;
    for (int i = 0; i < 50; i++) {
        assert_int_equal(start_afresh(state), 0);
        Ring *ring = ring_take(RING_AT_ANY_COST);
        assert_int_equal(pinnings, 1);
        assert_ptr_equal(ring, first = first ?: ring);
        ring_return(ring);
    }
}

static void each_context_has_its_own_ring(void **state) {
    (void)state;
    CUresult (*create)(CUcontext *, void *, unsigned, CUdevice) = device_extension("cuCtxCreate_v4");
    CUresult (*destroy)(CUcontext) = device_extension("cuCtxDestroy_v2");
    CUcontext other = NULL;
    go_there_and_back(BYTES);
    OK(create(&other, NULL, 0, 0));
    go_there_and_back(BYTES);
    OK(destroy(other));
    go_there_and_back(BYTES);
    assert_int_equal(pinnings, 2);
    assert_int_equal(whole_copies, 0);
}

static void the_driver_copies_if_nothing_can_be_pinned(void **state) {
    (void)state;
    pinning_fails = true;
    errno = EDOM;
    go_there_and_back(BYTES);
    assert_int_equal(whole_copies, 2);
    assert_int_equal(chunks, 0);
    assert_int_equal(errno, EDOM);
}

static void the_driver_finishes_a_copy_that_fails_midway(void **state) {
    (void)state;
    for (int failing = 1; failing < 2 * (BYTES / MOST_CHUNK_BYTES); failing += BYTES / MOST_CHUNK_BYTES / 2) {
        whole_copies = 0;
        chunks_until_failure = failing;
        go_there_and_back(BYTES);
        assert_int_equal(whole_copies, 1);
    }
}

static void a_range_with_a_hole_goes_to_the_driver(void **state) {
    (void)state;
    CUdeviceptr device = 0;
    OK(device_driver.cuMemAlloc(&device, BYTES));
    char *pages = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages + MIB, PAGE_BYTES);
    assert_int_equal(device_driver.cuMemcpyHtoD(device, pages, BYTES), CUDA_ERROR_UNKNOWN);
    assert_int_equal(chunks, 0);
    munmap(pages, BYTES);
}

static void a_forked_child_does_not_stage(void **state) {
    (void)state;
    CUdeviceptr device = 0;
    go_there_and_back(BYTES);
    OK(device_driver.cuMemAlloc(&device, BYTES));
    int status = 0;
    pid_t child = fork();
    if (!child) {
        chunks = 0;
        device_driver.cuMemcpyHtoD(device, source, BYTES);
        _exit(chunks || whole_copies != 1);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    go_there_and_back(BYTES);
    assert_int_equal(whole_copies, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(large_copies_share_one_ring, start_afresh),
        cmocka_unit_test_setup(chunks_go_in_the_stream_that_was_meant, start_afresh),
        cmocka_unit_test_setup(small_copies_are_left_alone, start_afresh),
        cmocka_unit_test_setup(a_ring_is_made_only_when_it_pays, start_afresh),
        cmocka_unit_test_setup(a_ring_outlives_any_number_of_contexts, start_afresh),
        cmocka_unit_test_setup(each_context_has_its_own_ring, start_afresh),
        cmocka_unit_test_setup(the_driver_copies_if_nothing_can_be_pinned, start_afresh),
        cmocka_unit_test_setup(the_driver_finishes_a_copy_that_fails_midway, start_afresh),
        cmocka_unit_test_setup(a_range_with_a_hole_goes_to_the_driver, start_afresh),
        cmocka_unit_test_setup(a_forked_child_does_not_stage, start_afresh),
    };
    return cmocka_run_group_tests(tests, start, NULL);
}
