#include "device/crew.h"

#include "base/bits.h"
#include "base/machine.h"
#include "base/ranks.h"
#include "device/tuning.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>

enum { MOST_JOBS = 16, CACHE_LINE = 64 };

/* The counts run on from one job to the next in the same place. A helper that comes late can therefore never claim a
 * task of a job that has ended, and one that has claimed a task can rely on `run` and `data`. */
struct Job {
    _Alignas(CACHE_LINE) _Atomic uint64_t claimed, released, finished;
    atomic_bool is_taken;
    uint64_t first;
    uint64_t last_finished, last_progress; /* as the owner saw them */
    void (*run)(void *data, size_t task);
    void *data;
};

static Job jobs[MOST_JOBS];
static unsigned size;
static atomic_uint started, asleep;
static sem_t summons;

static void prepare(void) {
    sem_init(&summons, 0, 0);
    unsigned cores = machine_cores() / ranks_on_machine();
    size = cores ? MIN(cores - 1, MOST_HELPERS) : 0;
}

unsigned crew_size(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    return size;
}

static void *serve(void *unused);

/* The program's signals must go to its own threads, except a fault in its memory, which its handler may mend. */
static void start_helper(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setsigmask_np(&attributes, &blocked);
    pthread_create(&thread, &attributes, serve, NULL); /* on failure the crew stays smaller */
    pthread_attr_destroy(&attributes);
}

/* Gets one more helper working. Waking a thread takes microseconds, so the owner calls one, who calls others. */
static void summon(void) {
    for (unsigned count = asleep; count;) {
        if (!atomic_compare_exchange_weak(&asleep, &count, count - 1)) continue;
        sem_post(&summons);
        return;
    }
}

static bool run_one(Job *job, unsigned to_summon) {
    uint64_t task = job->claimed;
    do {
        if (task >= job->released) return false;
    } while (!atomic_compare_exchange_weak(&job->claimed, &task, task + 1));
    for (uint64_t waiting = MIN(job->released - task - 1, to_summon); waiting; waiting--) summon();
    job->run(job->data, task - job->first);
    job->finished++;
    return true;
}

static void *serve(void *unused) {
    pthread_setname_np(pthread_self(), "lockstep-copy");
    for (uint64_t last_work = machine_nanoseconds();;) {
        bool worked = false;
        for (Job *job = jobs; job < jobs + MOST_JOBS; job++) worked |= run_one(job, 2);
        if (!worked && machine_nanoseconds() - last_work < HELPER_PATIENCE) {
            sched_yield();
            continue;
        }
        if (!worked) {
            asleep++;
            while (sem_wait(&summons)) {
            }
        }
        last_work = machine_nanoseconds();
    }
    return unused;
}

Job *crew_begin(void (*run)(void *data, size_t task), void *data) {
    for (Job *job = jobs; job < jobs + MOST_JOBS; job++) {
        if (atomic_exchange(&job->is_taken, true)) continue;
        job->first = job->released;
        job->last_progress = machine_nanoseconds();
        job->run = run;
        job->data = data;
        return job;
    }
    return NULL;
}

/* Before the work begins, because a new thread's stack is mapped only between other threads' page faults. */
static void hire(uint64_t wanted) {
    for (unsigned count = started; count < wanted && count < crew_size();)
        if (atomic_compare_exchange_weak(&started, &count, count + 1)) start_helper();
}

void crew_release(Job *job, size_t count) {
    if (job->released == job->first + count) return;
    hire(job->first + count - job->claimed - 1);
    job->released = job->first + count;
    if (job->released - job->claimed > 1) summon();
}

/* On a busy machine a yield gives a whole time slice away, so it comes only once the job seems to be stuck. */
void crew_help(Job *job) {
    if (run_one(job, 0) || job->finished != job->last_finished) {
        job->last_finished = job->finished;
        job->last_progress = machine_nanoseconds();
    } else if (machine_nanoseconds() - job->last_progress < OWNER_PATIENCE) {
        machine_relax();
    } else {
        sched_yield();
    }
}

void crew_finish(Job *job) {
    while (job->finished < job->released) crew_help(job);
    job->is_taken = false;
}
