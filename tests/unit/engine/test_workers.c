#include "unit.h"

#include "base/bits.h"
#include "engine/transfer.h"
#include "engine/workers.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3 };

typedef struct {
    atomic_uint next, done, inside;
    unsigned total;
} Tally;

static void count_items(void *data) {
    Tally *tally = data;
    tally->inside++;
    while (tally->next++ < tally->total) tally->done++;
    tally->inside--;
}

static void *run_many_jobs(void *failures) {
    for (unsigned round = 0; round < 2000; round++) {
        Tally tally = {.total = round % 300};
        workers_run(round % 5, count_items, &tally);
        *(atomic_uint *)failures += tally.done != tally.total || tally.inside;
    }
    return NULL;
}

static void jobs_from_many_threads_each_finish(void **state) {
    (void)state;
    atomic_uint failures = 0;
    pthread_t callers[4];
    for (size_t i = 0; i < COUNT_OF(callers); i++) pthread_create(&callers[i], NULL, run_many_jobs, &failures);
    for (size_t i = 0; i < COUNT_OF(callers); i++) pthread_join(callers[i], NULL);
    assert_int_equal(failures, 0);
}

typedef struct {
    atomic_uint arrived, deaf_to_interrupts;
} Meeting;

static void meet(void *data) {
    Meeting *meeting = data;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    meeting->deaf_to_interrupts += sigismember(&blocked, SIGINT) && !sigismember(&blocked, SIGSEGV);
    meeting->arrived++;
    while (meeting->arrived < THREADS) usleep(100);
}

static bool all_threads_meet(void) {
    Meeting meeting = {0};
    workers_run(100, meet, &meeting);
    return meeting.arrived == THREADS && meeting.deaf_to_interrupts == THREADS - 1;
}

static void sleepers_wake_here_and_in_a_child(void **state) {
    (void)state;
    assert_int_equal(workers_count(), THREADS);
    assert_true(all_threads_meet());
    usleep(20000);
    pid_t child = fork();
    if (!child) _exit(!all_threads_meet());
    assert_true(all_threads_meet());
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

enum { TASKS = 3 * THREADS };
static atomic_uint started, finished;

static void wait_for_all_tasks(WorkerTask *task) {
    (void)task;
    started++;
    while (started < TASKS) usleep(100);
    finished++;
}

static void more_tasks_than_cores_can_wait_for_each_other(void **state) {
    (void)state;
    static WorkerTask tasks[TASKS];
    for (size_t i = 0; i < TASKS; i++) {
        tasks[i].run = wait_for_all_tasks;
        workers_post(&tasks[i]);
    }
    while (finished < TASKS) usleep(100);
    assert_false(workers_withdraw(&tasks[0]));
}

static void count_run(WorkerTask *task) {
    (void)task;
    finished++;
}

static void a_task_runs_or_is_withdrawn_but_not_both(void **state) {
    (void)state;
    static WorkerTask task = {.run = count_run};
    for (unsigned round = 0; round < 400; round++) {
        unsigned before = finished;
        workers_post(&task);
        if (round % 4 == 0) usleep(round);
        bool withdrawn = workers_withdraw(&task);
        while (!withdrawn && finished == before) usleep(10);
        assert_int_equal(finished, before + !withdrawn);
    }
}

/* Sizes on both sides of where copies become parallel and where they bypass the caches, at odd alignments. */
static void transfers_match_plain_loops(void **state) {
    (void)state;
    const Extent extents[] = {{7, 1, 1},      {5, 3, 2}, {1000003, 1, 1}, {1001, 301, 3}, {(17 << 20) + 1, 1, 1},
                              {4099, 2100, 2}};
    for (size_t i = 0; i < 2 * COUNT_OF(extents); i++) {
        Extent e = extents[i / 2];
        bool fills = i % 2;
        Pitched to = {NULL, 2 * e.width + 2, (2 * e.width + 2) * (e.height + 1)},
                from = {NULL, e.width, e.width * e.height};
        if (fills) e.width += e.width % 2;
        size_t bytes = pitched_span(to, e) + 4;
        char *target = calloc(1, bytes), *expected = calloc(1, bytes), *source = malloc(extent_bytes(e));
        for (size_t k = 0; k < extent_bytes(e); k++)
            source[k] = (char)(fills ? 0x34 - k % 2 * 0x22 : k * 2654435761U >> 24);
        to.start = target + 2;
        from.start = fills ? NULL : source;
        transfer_run(&(Transfer){to, from, e, 0x12341234});
        for (size_t z = 0; z < e.depth; z++)
            for (size_t y = 0; y < e.height; y++)
                memcpy(expected + 2 + z * to.slice_pitch + y * to.row_pitch, source + (z * e.height + y) * e.width,
                       e.width);
        assert_true(!memcmp(target, expected, bytes));
        free(target);
        free(expected);
        free(source);
    }
}

int main(void) {
    setenv("LOCKSTEP_THREADS", "3", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sleepers_wake_here_and_in_a_child),
        cmocka_unit_test(jobs_from_many_threads_each_finish),
        cmocka_unit_test(more_tasks_than_cores_can_wait_for_each_other),
        cmocka_unit_test(a_task_runs_or_is_withdrawn_but_not_both),
        cmocka_unit_test(transfers_match_plain_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
