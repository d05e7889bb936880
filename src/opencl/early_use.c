/* Lets `check` see the host use the target of a non-blocking read too early. To CUDA, a copy to ordinary memory has
 * ended when the call returns. So under `check` the target is registered memory until the host has waited. */
#include "opencl/memory.h"

#include <unistd.h>
#include <utlist.h>

typedef struct Target {
    uintptr_t start, end;
    cl_event read;
    struct Target *next;
} Target;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Target *_Atomic targets;

static Target *take_all(void) {
    pthread_mutex_lock(&lock);
    Target *all = atomic_exchange(&targets, NULL);
    pthread_mutex_unlock(&lock);
    return all;
}

static void keep(Target *target) {
    pthread_mutex_lock(&lock);
    LL_PREPEND(targets, target);
    pthread_mutex_unlock(&lock);
}

static void unregister(cl_device_id device, uintptr_t start) {
    ON_DEVICE(device);
    device_driver.cuMemHostUnregister((void *)start);
}

/* Those that overlap the range, and with `if_ended` those whose read has ended. */
static void forget(uintptr_t start, uintptr_t end, bool if_ended) {
    for (Target *target = targets ? take_all() : NULL, *next; target; target = next) {
        next = target->next;
        if (!(target->start < end && start < target->end) && !(if_ended && event_status(target->read) <= CL_COMPLETE)) {
            keep(target);
            continue;
        }
        unregister(target->read->queue->device, target->start);
        object_release(target->read);
        free(target);
    }
}

void early_use_settle(void) { forget(0, 0, true); }

void early_use_clear(const Transfer *transfer) {
    const Side *host = transfer->to.on_host ? &transfer->to : &transfer->from;
    const size_t *extent = transfer->extent;
    size_t bytes = (extent[2] - 1) * host->pitches.slice + (extent[1] - 1) * host->pitches.row + extent[0];
    if (host->on_host) forget(host->start, host->start + bytes, false);
}

cl_int early_use_enqueue(cl_command_queue queue, const Command *command, Waits waits) {
    const Transfer *transfer = command->data;
    uintptr_t start = transfer->to.start;
    size_t bytes = transfer->extent[0];
    ON_DEVICE(queue->device);
    /* Only whole pages can be watched. Memory that is pinned already is watched as it is. */
    Target *target = bytes >= (size_t)getpagesize() && getenv("LOCKSTEP_FINDINGS") ? malloc(sizeof *target) : NULL;
    if (!target || device_driver.cuMemHostRegister((void *)start, bytes, 0)) {
        free(target);
        return enqueue(queue, command, waits, false);
    }
    *target = (Target){.start = start, .end = start + bytes};
    cl_int error = enqueue(queue, command, (Waits){waits.count, waits.list, &target->read}, false);
    if (error) {
        unregister(queue->device, start);
        free(target);
        return error;
    }
    if (waits.result) *waits.result = object_retain(target->read);
    keep(target);
    return CL_SUCCESS;
}
