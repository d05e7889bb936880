/* The pool of host threads that blocks and large copies are spread over, and that streams run on. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* How many threads a job can have, its caller included: LOCKSTEP_THREADS, or what affinity and quota allow. */
unsigned workers_count(void);

/* Calls `job(data)` on this thread and on up to `helpers` idle workers, and returns once every call has. A worker
 * that is busy or slow to wake may never join, so the calls claim their work from `data`. Safe from many threads. */
void workers_run(unsigned helpers, void (*job)(void *data), void *data);

typedef struct WorkerTask {
    void (*run)(struct WorkerTask *task);
    uint64_t ticket; /* 0 unless it is waiting for a thread */
    struct WorkerTask *prev, *next;
} WorkerTask;

/* Runs the task on a worker: soon if a core is free, else within milliseconds, so tasks may wait on one another. */
void workers_post(WorkerTask *task);

/* Takes back a task that has not started. Workers hold back for a moment so that the poster can. */
bool workers_withdraw(WorkerTask *task);

/* Spins, for a short while and only if that takes no core from a job, until `word` differs from `value`. */
bool workers_spin_for_change(const atomic_uint *word, unsigned value);

/* Sleeps, and meanwhile leaves this thread's core to others. */
void workers_nap(long nanoseconds);
