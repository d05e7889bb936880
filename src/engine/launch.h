/* Runs one grid. */
#pragma once

#include "engine/module.h"

#include <stdatomic.h>

typedef struct {
    Kernel *kernel;
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; /* zeros for none */
    uint32_t dynamic_shared_bytes;
    uint32_t stack_bytes; /* for each thread of a kernel that recurses */
    uint32_t sm_count;
    int carveout;                    /* as in model/occupancy.h; it changes only the time on a GPU */
    uint64_t grid_workspace;         /* device address for a cooperative launch, else 0 */
    const void *params;              /* kernel->ptx->param_bytes of them */
    void *owner;                     /* the driver's own, for builtins */
    const atomic_bool *cancel;       /* if set and true, the launch stops soon */
    struct Children *children;       /* see engine/children.h; may be NULL */
    const struct Observer *observer; /* for this launch alone; may be NULL */
    void *observer_data;
    const uint64_t *chosen; /* for an observer: if set, only the clusters with these numbers run */
    uint32_t chosen_count;
    struct Console *console; /* in place of the context's; may be NULL */
} Launch;

/* Compiles the kernel if need be. Call it when the launch is submitted, so that no compiler runs during exit(). */
Status launch_prepare(const Launch *launch, Error *error);

/* Compiles the kernel if need be and runs every block, on this thread and the workers. The shape must be valid.
 * After a fault, `error` names the kernel, the source line and the cause. */
Status launch_run(const Launch *launch, Error *error);

/* Whether the launch is compiled, is certain to end with no help from the host or another stream, and should take
 * less time than handing it to another thread would. */
bool launch_is_brief(const Launch *launch);

/* False if the launch is compiled, and polls nothing that the host or another stream could have to change. */
bool launch_may_wait(const Launch *launch);

/* Installs the handler that turns a kernel's wild access into a status, and explains the host's use of a device
 * pointer before letting it crash. Other faults go to the previous handler. */
void launch_start(void);

/* Frees a kernel's compiled code. */
void launch_forget(Kernel *kernel);
