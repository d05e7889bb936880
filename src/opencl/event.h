/* Queues, commands and events.
 *
 * A queue is a stream, and a command goes into it at once, behind the driver's events for those it waits for. Only a
 * command that depends on a user event is held on the host, until that is set. An out-of-order queue differs in that
 * later commands may pass a held one. The device so never waits for the host, and any wait for it ends. */
#pragma once

#include "opencl/object.h"

struct _cl_command_queue {
    Object object;
    cl_context context;
    cl_device_id device;
    cl_command_queue_properties properties;
    CUstream stream;
    size_t held_count;
    cl_event fence; /* the newest held command that all later ones must follow */

    CUstream clock_stream; /* always idle */
    struct Epoch *epoch;
};

struct _cl_event {
    Object object;
    cl_context context;
    cl_command_queue queue; /* NULL for a user event */
    cl_command_type type;
    cl_int status;   /* CL_QUEUED while it is held; CL_SUBMITTED until somebody sees that it has ended */
    bool is_awaited; /* whether anyone can ask, so that it needs `end` */
    CUevent start, end;

    struct Epoch *epoch;
    cl_ulong queued_at, submitted_at;

    struct HeldCommand *command;
    cl_event next_held, previous_held; /* the context's list, oldest first, which holds a reference */
    struct Callback *callbacks;
    cl_event next_watched, previous_watched; /* likewise, for those with callbacks */
};

/* What a command does. `data` is plain bytes that may be copied, and `run` may be NULL. */
typedef struct {
    cl_command_type type;
    CUresult (*run)(const void *data, CUstream stream);
    const void *data;
    size_t bytes;
    void *const *objects; /* kept alive until it is in the stream; any may be NULL */
    size_t object_count;
    CUresult (*prepare)(const void *data, CUstream stream); /* what a profiled time leaves out; may be NULL */
} Command;

/* The last three parameters of every clEnqueue call. */
typedef struct {
    cl_uint count;
    const cl_event *list;
    cl_event *result;
} Waits;

/* Checks the wait list, but not the queue. */
cl_int enqueue(cl_command_queue queue, const Command *command, Waits waits, bool blocking);

/* Submits the held commands that wait no longer. Takes the lock. */
void submit_held(cl_context context);

/* NULL when out of memory. */
cl_event event_new(cl_context context, cl_command_queue queue, cl_command_type type);

/* With the lock: whether commands that wait for it must be held. */
static inline bool event_is_held(cl_event event) {
    return event->status == CL_QUEUED || (!event->queue && event->status > 0);
}

/* Takes the lock. */
cl_int event_status(cl_event event);

/* Returns its final status. */
cl_int event_wait(cl_event event);

/* Calls the program's functions for the context's events that have come far enough. */
void run_callbacks(cl_context context);

/* Tells the program's function, if the context has one, that the device failed. Returns the error for it. */
cl_int device_failure(cl_context context, CUresult result);

/* With the lock, on the queue's device: marks the start of a command in a queue with profiling. */
CUresult profiling_start(cl_event event);
