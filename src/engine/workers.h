/* The pool of host threads that blocks and large copies are spread over. */
#pragma once

/* How many threads a job can have, its caller included: LOCKSTEP_THREADS, or what affinity and quota allow. */
unsigned workers_count(void);

/* Calls `job(data)` on this thread and on up to `helpers` idle workers, and returns once every call has. A worker
 * that is busy or slow to wake may never join, so the calls claim their work from `data`. Safe from many threads. */
void workers_run(unsigned helpers, void (*job)(void *data), void *data);
