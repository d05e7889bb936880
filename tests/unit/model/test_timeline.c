/* The rules of order and of sharing in the program's timeline. Times are far above the fixed costs, so that the
 * expected values follow from CUDA's rules alone. */
#include "unit.h"

#include "model/timeline.h"

#include <math.h>
#include <stdlib.h>

enum { A = FIRST_FREE_CLOCK, B, C, EVENT };
#define LONG_US 100000.0

static GpuModel gpu;
static Timeline *timeline;

static int start(void **state) {
    (void)state;
    Error error;
    return gpu_model_load("h100", &gpu, &error) || !(timeline = timeline_new(&gpu));
}

static int finish(void **state) {
    (void)state;
    timeline_free(timeline);
    return 0;
}

/* Returns the start, in units of LONG_US. */
static long play(Step step) {
    timeline_play(timeline, &step);
    return lround(step.start_us / LONG_US);
}

static long kernel(uint32_t stream, float share, uint16_t flags) {
    return play((Step){.kind = STEP_KERNEL, .time_us = LONG_US, .gpu_share = share, .stream = stream, .flags = flags});
}

static long copy(uint32_t stream, StepKind kind, uint16_t flags) {
    uint64_t bytes = (uint64_t)(LONG_US * gpu.timing.pinned_to_device_bandwidth * 1e3);
    return play((Step){.kind = kind, .bytes = bytes, .stream = stream, .flags = flags});
}

static long host(void) { return play((Step){.kind = STEP_ALLOCATE}); }

static void kernels_share_the_gpu_only_if_they_fit(void **state) {
    (void)state;
    assert_int_equal(kernel(A, 0.5f, 0), 0);
    assert_int_equal(kernel(B, 0.5f, 0), 0);
    assert_int_equal(kernel(C, 0.5f, 0), 1);
    assert_int_equal(kernel(A, 1, 0), 2);
    Step brief = {.kind = STEP_KERNEL, .time_us = LONG_US / 2, .gpu_share = 0.5f, .stream = B};
    assert_int_equal(play(brief), 1); /* it passes the one that waits */
    assert_int_equal(play((Step){.kind = STEP_KERNEL, .gpu_share = 1, .stream = EVENT, .device = 1}), 0);
    assert_int_equal(host(), 0);
}

static void the_link_has_a_lane_each_way(void **state) {
    (void)state;
    assert_int_equal(copy(A, STEP_COPY_IN, 0), 0);
    assert_int_equal(copy(B, STEP_COPY_IN, 0), 1);
    assert_int_equal(copy(C, STEP_COPY_OUT, 0), 0);
    assert_int_equal(kernel(A, 1, 0), 1);
    gpu.timing.copy_engines = 1;
    assert_int_equal(copy(C, STEP_COPY_OUT, STEP_BLOCKS), 2);
    assert_int_equal(host(), 3);
}

static void the_legacy_stream_orders_only_blocking_streams(void **state) {
    (void)state;
    assert_int_equal(kernel(A, 0.1f, STEP_IN_BLOCKING_STREAM), 0);
    assert_int_equal(kernel(B, 0.1f, STEP_IN_LEGACY_STREAM), 1);
    assert_int_equal(kernel(C, 0.1f, 0), 0);
    assert_int_equal(kernel(A, 0.1f, STEP_IN_BLOCKING_STREAM), 2);
}

static void an_event_holds_the_time_of_its_recording(void **state) {
    (void)state;
    kernel(A, 0.1f, 0);
    play((Step){.kind = STEP_EVENT, .stream = A, .subject = EVENT});
    kernel(A, 0.1f, 0);
    kernel(A, 0.1f, 0);
    play((Step){.kind = STEP_FOLLOW, .stream = B, .subject = EVENT});
    assert_int_equal(kernel(B, 0.1f, 0), 1);
    play((Step){.kind = STEP_WAIT, .stream = EVENT});
    assert_int_equal(host(), 1);
    play((Step){.kind = STEP_WAIT, .stream = CLOCK_OF_FIRST_DEVICE});
    assert_int_equal(host(), 3);
}

/* Far more than the timeline remembers. */
static void random_work_never_overfills_the_gpu(void **state) {
    (void)state;
    enum { COUNT = 2000, STREAMS = 24 };
    static Step steps[COUNT];
    double ends[STREAMS] = {0}, slack = gpu.timing.empty_kernel_time;
    unsigned seed = 1;
    for (Step *step = steps; step < steps + COUNT; step++) {
        unsigned stream = (unsigned)rand_r(&seed) % STREAMS;
        *step = (Step){.kind = STEP_KERNEL, .stream = A + stream, .time_us = 10 + rand_r(&seed) % 1000};
        step->gpu_share = (float)(1 + rand_r(&seed) % 16) / 16;
        timeline_play(timeline, step);
        assert_true(step->start_us > ends[stream] - slack);
        ends[stream] = step->start_us + step->time_us;
    }
    for (const Step *step = steps; step < steps + COUNT; step++) {
        double load = 0, when = step->start_us + slack;
        for (const Step *other = steps; other < steps + COUNT; other++)
            if (other->start_us + slack <= when && when < other->start_us + other->time_us) load += other->gpu_share;
        assert_true(load <= 1);
    }
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)
    const struct CMUnitTest tests[] = {
        TEST(kernels_share_the_gpu_only_if_they_fit),
        TEST(the_link_has_a_lane_each_way),
        TEST(the_legacy_stream_orders_only_blocking_streams),
        TEST(an_event_holds_the_time_of_its_recording),
        TEST(random_work_never_overfills_the_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
