#include "opencl/event.h"

#include <signal.h>
#include <stdio.h>
#include <utlist.h>

typedef struct Callback {
    void (*function)(cl_event, cl_int, void *);
    void *data;
    cl_int status;
    struct Callback *next;
} Callback;

static void destroy_event(void *object) {
    cl_event event = object;
    if (event->start) device_driver.cuEventDestroy(event->start);
    if (event->end) device_driver.cuEventDestroy(event->end);
    object_release(event->epoch);
    object_release(event->queue);
    object_release(event->context);
}

cl_event event_new(cl_context context, cl_command_queue queue, cl_command_type type) {
    cl_event event = object_new(cl_event, KIND_EVENT, destroy_event);
    if (!event) return NULL;
    event->context = object_retain(context);
    event->queue = object_retain(queue);
    event->type = type;
    event->status = queue ? CL_QUEUED : CL_SUBMITTED;
    return event;
}

COUNTED(Event, cl_event, KIND_EVENT, INVALID_EVENT)

cl_int device_failure(cl_context context, CUresult result) {
    if (result && result != CUDA_ERROR_DEINITIALIZED && context->notify) {
        char text[64];
        snprintf(text, sizeof text, "the device failed with CUDA error %d", result);
        context->notify(text, NULL, 0, context->notify_data);
    }
    return error_from_driver(result);
}

/* Status. */

static bool is_on_device(cl_event event) { return event->queue && event->status == CL_SUBMITTED; }

/* Needs the lock. An event never ends once the process is exiting, so that no callback runs then. */
static cl_int status_now(cl_event event) {
    if (!is_on_device(event)) return event->status;
    CUresult result = device_driver.cuEventQuery(event->end);
    if (result != CUDA_ERROR_NOT_READY && result != CUDA_ERROR_DEINITIALIZED)
        event->status = result ? CL_OUT_OF_RESOURCES : CL_COMPLETE;
    return event->status;
}

cl_int event_status(cl_event event) {
    pthread_mutex_lock(&event->context->lock);
    cl_int status = status_now(event);
    pthread_mutex_unlock(&event->context->lock);
    return status;
}

cl_int event_wait(cl_event event) {
    cl_context context = event->context;
    pthread_mutex_lock(&context->lock);
    while (event_is_held(event)) pthread_cond_wait(&context->changed, &context->lock);
    cl_int status = event->status;
    pthread_mutex_unlock(&context->lock);
    if (status >= 0 && event->queue) status = device_failure(context, device_driver.cuEventSynchronize(event->end));
    run_callbacks(context);
    return status;
}

cl_int clWaitForEvents(cl_uint count, const cl_event *list) {
    REQUIRE(count && list, INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++) {
        REQUIRE(object_is(list[i], KIND_EVENT), INVALID_EVENT);
        REQUIRE(list[i]->context == list[0]->context, INVALID_CONTEXT);
    }
    /* A callback may release any of them. */
    for (cl_uint i = 0; i < count; i++) object_retain(list[i]);
    bool failed = false;
    for (cl_uint i = 0; i < count; i++) failed |= event_wait(list[i]) < 0;
    for (cl_uint i = 0; i < count; i++) object_release(list[i]);
    return failed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
}

static cl_int answer_status(cl_event event, Query query) {
    cl_int status = event_status(event);
    if (status <= CL_COMPLETE) early_use_settle();
    return ANSWER(cl_int, status);
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *value, size_t *size) {
    REQUIRE(object_is(event, KIND_EVENT), INVALID_EVENT);
    Query query = {room, value, size};
    switch (name) {
    case CL_EVENT_COMMAND_QUEUE: return ANSWER(cl_command_queue, event->queue);
    case CL_EVENT_CONTEXT: return ANSWER(cl_context, event->context);
    case CL_EVENT_COMMAND_TYPE: return ANSWER(cl_command_type, event->type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS: return answer_status(event, query);
    case CL_EVENT_REFERENCE_COUNT: return ANSWER(cl_uint, event->object.references);
    default: return CL_INVALID_VALUE;
    }
}

/* User events. */

cl_event clCreateUserEvent(cl_context context, cl_int *status) {
    REQUIRE_OR_NULL(object_is(context, KIND_CONTEXT), INVALID_CONTEXT);
    cl_event event = event_new(context, NULL, CL_COMMAND_USER);
    return outcome(event, event ? CL_SUCCESS : FAILURE(OUT_OF_HOST_MEMORY), status);
}

cl_int clSetUserEventStatus(cl_event event, cl_int status) {
    REQUIRE(object_is(event, KIND_EVENT) && !event->queue, INVALID_EVENT);
    REQUIRE(status <= CL_COMPLETE, INVALID_VALUE);
    cl_context context = object_retain(event->context);
    pthread_mutex_lock(&context->lock);
    bool is_first = event->status == CL_SUBMITTED;
    if (is_first) event->status = status;
    pthread_mutex_unlock(&context->lock);
    submit_held(context);
    run_callbacks(context);
    object_release(context);
    return is_first ? CL_SUCCESS : FAILURE(INVALID_OPERATION);
}

/* Callbacks run on whichever thread sees that they are due. While there are any, the context has a thread that looks.
 */

/* With the lock. The caller gets a reference to the event. */
static Callback *take_due(cl_context context, cl_event *due) {
    cl_event event = NULL;
    cl_command_queue busy = NULL;
    DL_FOREACH2(context->watched, event, next_watched) {
        /* Callbacks are mostly set in the queue's order, so one question of the driver serves for many. */
        cl_int status = event->queue == busy ? event->status : status_now(event);
        if (is_on_device(event)) busy = event->queue;
        Callback *callback = event->callbacks;
        if (status > callback->status) continue;
        event->callbacks = callback->next;
        if (event->callbacks)
            object_retain(event);
        else
            DL_DELETE2(context->watched, event, previous_watched, next_watched);
        if (status < 0) callback->status = status;
        *due = event;
        return callback;
    }
    return NULL;
}

/* Holds the lock on entry and return, but not between. False if none was due. */
static bool run_one_callback(cl_context context) {
    cl_event event = NULL;
    Callback *callback = take_due(context, &event);
    if (!callback) return false;
    pthread_cond_broadcast(&context->changed);
    pthread_mutex_unlock(&context->lock);
    callback->function(event, callback->status, callback->data);
    free(callback);
    object_release(event);
    pthread_mutex_lock(&context->lock);
    return true;
}

void run_callbacks(cl_context context) {
    early_use_settle();
    object_retain(context);
    pthread_mutex_lock(&context->lock);
    while (run_one_callback(context)) {
    }
    pthread_mutex_unlock(&context->lock);
    object_release(context);
}

static void *watch(void *data) {
    cl_context context = data;
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&context->lock);
    while (context->watched && result != CUDA_ERROR_DEINITIALIZED) {
        if (run_one_callback(context)) continue;
        cl_event event = context->watched;
        while (event && !is_on_device(event)) event = event->next_watched;
        if (!object_retain(event)) {
            pthread_cond_wait(&context->changed, &context->lock);
            continue;
        }
        pthread_mutex_unlock(&context->lock);
        result = device_driver.cuEventSynchronize(event->end);
        object_release(event);
        pthread_mutex_lock(&context->lock);
    }
    context->has_watcher = false;
    pthread_mutex_unlock(&context->lock);
    object_release(context);
    return NULL;
}

/* With the lock. The program's signals stay with its own threads. */
static bool start_watcher(cl_context context) {
    if (context->has_watcher) return true;
    pthread_t thread;
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV); /* the thread may run a kernel while it waits */
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGTRAP);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    context->has_watcher = !pthread_create(&thread, NULL, watch, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!context->has_watcher) return false;
    object_retain(context);
    pthread_detach(thread);
    return true;
}

cl_int clSetEventCallback(cl_event event, cl_int status, void (*function)(cl_event, cl_int, void *), void *data) {
    REQUIRE(object_is(event, KIND_EVENT), INVALID_EVENT);
    REQUIRE(function && status >= CL_COMPLETE && status <= CL_SUBMITTED, INVALID_VALUE);
    cl_context context = event->context;
    Callback *callback = malloc(sizeof *callback), **place = &event->callbacks;
    pthread_mutex_lock(&context->lock);
    bool watched = callback && start_watcher(context);
    if (watched) {
        if (!event->callbacks && object_retain(event))
            DL_APPEND2(context->watched, event, previous_watched, next_watched);
        while (*place && (*place)->status >= status) place = &(*place)->next;
        *callback = (Callback){function, data, status, *place};
        *place = callback;
        pthread_cond_broadcast(&context->changed);
    }
    pthread_mutex_unlock(&context->lock);
    if (watched) return CL_SUCCESS;
    free(callback);
    return FAILURE(OUT_OF_HOST_MEMORY);
}
