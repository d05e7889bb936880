/* Dynamic parallelism: the work that a grid's threads launch.
 *
 * A parent cannot wait for its children, so they may as well start when it has ended. They then run one at a time in
 * the order of their launching, each with all its own descendants, and tail launches last. That is one of the orders
 * that the device's streams and events allow, so those need no state. */
#pragma once

#include "engine/launch.h"
#include "engine/transfer.h"

#include <pthread.h>

enum { TAIL_LAUNCH_STREAM = 3 };

typedef struct Child {
    Launch launch;   /* with no kernel for a copy or a fill */
    uint64_t buffer; /* the device memory that holds a kernel's arguments */
    Transfer transfer;
    struct Child *prev, *next;
} Child;

typedef struct Children {
    pthread_mutex_t lock;
    Child *drafts; /* whose arguments are still being written */
    Child *launched, *tails;
    void *last_errors; /* a search tree of the threads that have had one */
} Children;

/* launch_run, or something that stands in for it. */
typedef Status GridRunner(const Launch *launch, Error *error);

/* Runs the grid, and then all that it launched. */
Status launch_run_with_children(const Launch *launch, GridRunner *run, Error *error);
