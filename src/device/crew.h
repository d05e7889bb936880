/* Threads that share the host's part of large copies. They start when there first is work for them, sleep when there is
 * none, and never call the driver. A job's owner works too, so a job ends even if no helper ever comes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Job Job;

/* How many helpers this process may have. */
unsigned crew_size(void);

/* A job is the tasks run(data, 0), run(data, 1) and so on, begun in that order. NULL if there are too many jobs. */
Job *crew_begin(void (*run)(void *data, size_t task), void *data);

/* Lets the tasks below `count` begin. The count never falls. */
void crew_release(Job *job, size_t count);

/* For the job's owner: runs one released task, or if none is waiting, lets a moment pass. */
void crew_help(Job *job);

/* Returns once every released task has run. */
void crew_finish(Job *job);
