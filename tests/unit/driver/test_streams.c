/* Order and progress among streams, beyond what a single-threaded program can show. */
#include "support.h"

#include "base/bits.h"
#include "driver/extension.h"

#include <pthread.h>
#include <signal.h>

/* Each stream waits for the one after it, so all must be under way at once. */
static void kernels_in_many_streams_wait_for_each_other(void **state) {
    (void)state;
    enum { STREAMS = 6 };
    volatile uint32_t *cells = new_cells(STREAMS + 1);
    CUstream streams[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        streams[i] = new_stream(CU_STREAM_NON_BLOCKING);
        OK(launch("await", streams[i], cells + i + 1, 1));
        OK(launch("set", streams[i], cells + i, 1));
    }
    FAILS(cuStreamQuery(streams[0]), NOT_READY);
    cells[STREAMS] = 1;
    OK(cuStreamSynchronize(streams[0]));
    assert_int_equal(cells[0], 1);
}

static void work_proceeds_while_the_host_makes_no_call(void **state) {
    (void)state;
    volatile uint32_t *cells = new_cells(2);
    OK(launch("await", NULL, cells, 1));
    OK(launch("set", NULL, cells + 1, 1));
    cells[0] = 1;
    while (!cells[1]) usleep(100);
    OK(cuCtxSynchronize());
}

/* A waiter that ran the stream past its event would be caught in the kernel that waits for it. */
static void a_waiter_runs_no_further_than_it_must(void **state) {
    (void)state;
    volatile uint32_t *cells = new_cells(2);
    CUstream stream = new_stream(0);
    CUevent event = new_event();
    for (uint32_t round = 1; round <= 50; round++) {
        OK(launch("await", stream, cells, round - 1));
        OK(cuEventRecord(event, stream));
        OK(launch("await", stream, cells, round));
        OK(cuEventSynchronize(event));
        cells[0] = round;
    }
    OK(cuStreamSynchronize(stream));
}

typedef struct {
    uint32_t *next;
    uint32_t turn;
    atomic_uint *mistakes;
} Turn;

static void take_turn(void *data) {
    const Turn *turn = data;
    *turn->mistakes += (*turn->next)++ != turn->turn;
}

typedef struct {
    CUcontext context;
    unsigned seed;
    atomic_uint mistakes;
} Chain;

/* One chain of steps that hops between streams by events, with waits and queries thrown in. */
static void *hop_between_streams(void *data) {
    enum { STEPS = 1500 };
    Chain *chain = data;
    CUstream streams[] = {NULL, CU_STREAM_PER_THREAD, NULL, NULL};
    CUevent event = NULL;
    chain->mistakes += cuCtxSetCurrent(chain->context) || cuStreamCreate(&streams[2], 0) ||
                       cuStreamCreate(&streams[3], CU_STREAM_NON_BLOCKING) || cuEventCreate(&event, 0);
    uint32_t next = 0;
    Turn turns[STEPS];
    for (uint32_t step = 0; step < STEPS && !chain->mistakes; step++) {
        CUstream stream = streams[rand_r(&chain->seed) % COUNT_OF(streams)];
        turns[step] = (Turn){&next, step, &chain->mistakes};
        CUdeviceptr scratch;
        chain->mistakes +=
            cuStreamWaitEvent(stream, event, 0) || cuMemAllocAsync(&scratch, 1 + step % 3 * 200000, stream) ||
            cuMemsetD8Async(scratch, 1, 1 + step % 3 * 200000, stream) || cuMemFreeAsync(scratch, stream) ||
            cuLaunchHostFunc(stream, take_turn, &turns[step]) || cuEventRecord(event, stream);
        switch (rand_r(&chain->seed) % 40) {
        case 0: chain->mistakes += cuStreamSynchronize(stream) || next != step + 1; break;
        case 1: chain->mistakes += cuEventSynchronize(event) || next != step + 1; break;
        case 2: chain->mistakes += cuCtxSynchronize() || next != step + 1; break;
        case 3: chain->mistakes += !cuEventQuery(event) && next != step + 1; break;
        default: break;
        }
    }
    chain->mistakes += cuCtxSynchronize() || next != STEPS;
    return NULL;
}

static void order_holds_under_many_host_threads(void **state) {
    Chain chains[3];
    pthread_t threads[COUNT_OF(chains)];
    for (unsigned i = 0; i < COUNT_OF(chains); i++) {
        chains[i] = (Chain){.context = *state, .seed = i};
        pthread_create(&threads[i], NULL, hop_between_streams, &chains[i]);
    }
    for (unsigned i = 0; i < COUNT_OF(chains); i++) pthread_join(threads[i], NULL);
    for (unsigned i = 0; i < COUNT_OF(chains); i++) assert_int_equal(chains[i].mistakes, 0);
}

static void a_host_far_ahead_is_held_back_and_loses_nothing(void **state) {
    (void)state;
    volatile uint32_t *cells = new_cells(2);
    for (int i = 0; i < 20000; i++) {
        if (i % 5000 == 0) OK(launch("await", NULL, cells, 0));
        OK(launch("add", NULL, cells + 1, 1));
    }
    OK(cuCtxSynchronize());
    assert_int_equal(cells[1], 20000);
}

static void call_the_driver(void *result) { *(CUresult *)result = cuCtxSynchronize(); }
static void note_status(CUstream stream, CUresult status, void *result) {
    (void)stream;
    *(CUresult *)result = status;
}

static void a_callback_may_not_call_the_driver(void **state) {
    (void)state;
    CUresult result = CUDA_SUCCESS;
    OK(cuLaunchHostFunc(NULL, call_the_driver, &result));
    OK(cuCtxSynchronize());
    FAILS(result, NOT_PERMITTED);
}

/* cmocka puts its own handler in place of the driver's around each test. */
static struct sigaction drivers_handler;

static void a_fault_stops_its_own_context_only(void **state) {
    sigaction(SIGSEGV, &drivers_handler, NULL);
    volatile uint32_t *cells = new_cells(3);
    CUstream spinning = new_stream(CU_STREAM_NON_BLOCKING);
    CUresult status = CUDA_SUCCESS;
    OK(launch("await", spinning, cells, 1));
    OK(launch("set", NULL, NULL, 1));
    OK(launch("set", NULL, cells + 1, 1));
    OK(cuStreamAddCallback(NULL, note_status, &status, 0));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
    FAILS(status, ILLEGAL_ADDRESS);
    assert_int_equal(cells[1], 0);
    FAILS(cuMemAlloc(&(CUdeviceptr){0}, 1), ILLEGAL_ADDRESS);

    OK(leave_context(state));
    OK(enter_context(state));
    cells = new_cells(1);
    OK(launch("set", NULL, cells, 3));
    OK(cuCtxSynchronize());
    assert_int_equal(cells[0], 3);
}

static void what_lockstep_lacks_is_reported_once(void **state) {
    (void)state;
    volatile uint32_t *cell = new_cells(1);
    OK(launch("lacking", NULL, cell, 0));
    OK(launch("append", NULL, cell, 1));
    FAILS(cuCtxSynchronize(), NOT_SUPPORTED);
    OK(launch("append", NULL, cell, 2));
    OK(cuCtxSynchronize());
    assert_int_equal(*cell, 2);
}

static void stale_and_wild_handles_are_refused(void **state) {
    CUstream old = new_stream(0);
    OK(cuStreamDestroy(old));
    CUevent event = new_event();
    FAILS(cuStreamQuery(old), INVALID_HANDLE);
    FAILS(cuStreamQuery((CUstream)event), INVALID_HANDLE);
    FAILS(cuEventQuery((CUevent)state), INVALID_HANDLE);
    CUfunction function = kernel_named("set");
    CUcontext destroyed = *state;
    OK(leave_context(state));
    OK(enter_context(state));
    FAILS(cuEventQuery(event), INVALID_HANDLE);
    FAILS(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_HANDLE);
    FAILS(cuCtxSynchronize_v2(destroyed), CONTEXT_IS_DESTROYED);
}

static CUresult append_on_the_host(const void *digit, void *const *cells) {
    *(uint32_t *)cells[0] = *(uint32_t *)cells[0] * 10 + *(const uint32_t *)digit;
    return CUDA_SUCCESS;
}

static CUresult host_append(CUstream stream, CUdeviceptr cell, size_t bytes, uint32_t digit) {
    return lockstepLaunchHostWork(stream, append_on_the_host, &digit, sizeof digit,
                                  &(LockstepAccess){cell, bytes, .writes = true}, 1, (LockstepCost){0, sizeof digit});
}

static void host_work_keeps_its_place_in_streams_and_graphs(void **state) {
    (void)state;
    CUdeviceptr cell;
    CUstream stream = new_stream(0);
    CUgraph graph;
    CUgraphExec executable;
    OK(cuMemAlloc(&cell, 4));
    OK(launch("append", stream, (uint32_t *)cell, 1));
    OK(host_append(stream, cell, 4, 2));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(host_append(stream, cell, 4, 3));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphDestroy(graph));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));
    OK(cuStreamSynchronize(stream));
    assert_int_equal(*(uint32_t *)lockstepHostAddress(cell, 4), 1233);
    assert_null(lockstepHostAddress(cell, 5));
    OK(host_append(stream, cell, 5, 4));
    FAILS(cuStreamSynchronize(stream), ILLEGAL_ADDRESS);
}

int main(void) {
    cuInit(0);
    sigaction(SIGSEGV, NULL, &drivers_handler);
    const struct CMUnitTest tests[] = {
        TEST(kernels_in_many_streams_wait_for_each_other),
        TEST(work_proceeds_while_the_host_makes_no_call),
        TEST(a_waiter_runs_no_further_than_it_must),
        TEST(order_holds_under_many_host_threads),
        TEST(a_host_far_ahead_is_held_back_and_loses_nothing),
        TEST(a_callback_may_not_call_the_driver),
        TEST(a_fault_stops_its_own_context_only),
        TEST(what_lockstep_lacks_is_reported_once),
        TEST(stale_and_wild_handles_are_refused),
        TEST(host_work_keeps_its_place_in_streams_and_graphs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
