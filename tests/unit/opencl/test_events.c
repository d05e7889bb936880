/* The order of commands, user events, callbacks and profiling. */
#include "support.h"

#include <pthread.h>
#include <semaphore.h>

static cl_int status_of(cl_event event) {
    cl_int value = 0;
    expect(SUCCESS, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof value, &value, NULL));
    return value;
}

static cl_event fill(cl_command_queue in, cl_mem buffer, int value, cl_event after) {
    cl_event event = NULL;
    expect(SUCCESS, clEnqueueFillBuffer(in, buffer, &value, sizeof value, 0, sizeof value, after != NULL,
                                        after ? &after : NULL, &event));
    return event;
}

static void *complete(void *event) {
    clSetUserEventStatus(event, CL_COMPLETE);
    return NULL;
}

static void a_user_event_holds_commands_and_their_arguments(void **state) {
    (void)state;
    cl_command_queue other = clCreateCommandQueue(context, device, 0, &status);
    cl_kernel kernel = new_kernel("kernel void k(global int *p, global int *q, int n) { *p = *p * 10 + *q + n; }");
    cl_mem buffer = new_buffer(4, NULL), brief = new_buffer(4, &(int){1});
    cl_event gate = clCreateUserEvent(context, &status), first = fill(other, buffer, 1, gate);
    expect(SUCCESS, clEnqueueBarrierWithWaitList(queue, 1, &first, NULL));
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clSetKernelArg(kernel, 1, sizeof brief, &brief);
    for (int n = 1; n < 4; n++) {
        clSetKernelArg(kernel, 2, sizeof n, &n);
        expect(SUCCESS, launch(kernel, 1, 1));
    }
    clReleaseMemObject(brief);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(other);
    expect(QUEUED, status_of(first));
    pthread_t thread;
    pthread_create(&thread, NULL, complete, gate);
    assert_int_equal(read_int(queue, buffer, 0), 1234);
    pthread_join(thread, NULL);
    expect(COMPLETE, status_of(first));
    expect(INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
    clReleaseEvent(gate);
    clReleaseEvent(first);
    clReleaseMemObject(buffer);
}

static void out_of_order_commands_pass_a_held_one_but_no_barrier(void **state) {
    (void)state;
    cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status);
    cl_mem buffer = new_buffer(4, &(int){7});
    cl_event gate = clCreateUserEvent(context, &status), held = fill(loose, buffer, 1, gate);
    assert_int_equal(read_int(loose, buffer, 0), 7);
    expect(SUCCESS, clEnqueueBarrier(loose));
    cl_event last = fill(loose, buffer, 2, NULL);
    expect(QUEUED, status_of(last));
    complete(gate);
    expect(SUCCESS, clFinish(loose));
    assert_int_equal(read_int(loose, buffer, 0), 2);
    for (cl_event *event = (cl_event[]){gate, held, last, NULL}; *event; event++) clReleaseEvent(*event);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(loose);
}

typedef struct {
    sem_t called;
    cl_int status;
} Note;

static void take_note(cl_event event, cl_int reached, void *data) {
    Note *note = data;
    note->status = reached;
    clReleaseEvent(event);
    sem_post(&note->called);
}

static void callbacks_come_unasked_and_hear_of_failure(void **state) {
    (void)state;
    cl_mem buffer = new_buffer(4, NULL);
    Note note;
    sem_init(&note.called, 0, 0);
    expect(SUCCESS, clSetEventCallback(fill(queue, buffer, 1, NULL), CL_COMPLETE, take_note, &note));
    sem_wait(&note.called);
    expect(COMPLETE, note.status);

    cl_event gate = clCreateUserEvent(context, &status), doomed = fill(queue, buffer, 2, gate);
    clRetainEvent(doomed);
    expect(SUCCESS, clSetEventCallback(doomed, CL_COMPLETE, take_note, &note));
    expect(SUCCESS, clSetUserEventStatus(gate, -99));
    expect(EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &doomed));
    sem_wait(&note.called);
    assert_true(note.status < 0);
    assert_int_equal(read_int(queue, buffer, 0), 1);
    clReleaseEvent(gate);
    clReleaseEvent(doomed);
    clReleaseMemObject(buffer);
}

static void profiled_times_are_in_order(void **state) {
    (void)state;
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue timed = clCreateCommandQueueWithProperties(context, device, properties, &status);
    cl_mem buffer = new_buffer(4, NULL);
    cl_event events[] = {fill(timed, buffer, 1, NULL), fill(queue, buffer, 1, NULL)};
    expect(SUCCESS, clWaitForEvents(2, events));
    cl_ulong before = 1, time = 0;
    for (cl_profiling_info name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++) {
        expect(PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(events[1], name, sizeof time, &time, NULL));
        expect(SUCCESS, clGetEventProfilingInfo(events[0], name, sizeof time, &time, NULL));
        assert_true(time >= before);
        before = time;
    }
    clReleaseEvent(events[0]);
    clReleaseEvent(events[1]);

    cl_command_queue_properties old = 0;
    expect(SUCCESS, clSetCommandQueueProperty(timed, CL_QUEUE_PROFILING_ENABLE, CL_FALSE, &old));
    assert_int_equal(old, CL_QUEUE_PROFILING_ENABLE);
    events[0] = fill(timed, buffer, 1, NULL);
    expect(SUCCESS, clWaitForEvents(1, events));
    expect(PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(events[0], CL_PROFILING_COMMAND_END, 8, &time, NULL));
    clReleaseEvent(events[0]);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(timed);
}

static void devices_of_a_context_share_its_buffers(void **state) {
    (void)state;
    cl_context both = clCreateContextFromType(NULL, CL_DEVICE_TYPE_CPU, NULL, NULL, &status);
    cl_device_id devices[16] = {0};
    cl_device_type type = 0;
    expect(SUCCESS, clGetContextInfo(both, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL));
    if (!devices[1]) devices[1] = devices[0]; /* on a machine's only GPU */
    expect(SUCCESS, clGetDeviceInfo(devices[1], CL_DEVICE_TYPE, sizeof type, &type, NULL));
    expect(DEVICE_TYPE_CPU, type);
    cl_command_queue first = clCreateCommandQueue(both, devices[0], 0, &status);
    cl_command_queue second = clCreateCommandQueue(both, devices[1], 0, &status);
    cl_mem buffer = clCreateBuffer(both, 0, 4, NULL, &status);
    cl_event filled = fill(first, buffer, 3, NULL);
    expect(INVALID_CONTEXT, clEnqueueMarkerWithWaitList(queue, 1, &filled, NULL));
    expect(SUCCESS, clEnqueueMigrateMemObjects(second, 1, &buffer, 0, 1, &filled, NULL));
    assert_int_equal(read_int(second, buffer, 0), 3);
    clReleaseEvent(filled);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(first);
    clReleaseCommandQueue(second);
    clReleaseContext(both);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_user_event_holds_commands_and_their_arguments),
        cmocka_unit_test(out_of_order_commands_pass_a_held_one_but_no_barrier),
        cmocka_unit_test(callbacks_come_unasked_and_hear_of_failure),
        cmocka_unit_test(profiled_times_are_in_order),
        cmocka_unit_test(devices_of_a_context_share_its_buffers),
    };
    return cmocka_run_group_tests(tests, open_platform, close_platform);
}
