// Streams and events: what is asynchronous, what waits for what, callbacks, and use from many host threads.
#include "../harness/gate.h"

#include <pthread.h>

CASE(creation) {
    cudaStream_t stream;
    unsigned flags;
    int least, greatest, priority;
    SHOW(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    SHOW_VALUE(least);
    SHOW_VALUE(greatest);
    SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
    SHOW(cudaStreamGetPriority(stream, &priority));
    SHOW(cudaStreamGetFlags(stream, &flags));
    SHOW_VALUE(priority);
    SHOW_VALUE(flags);
    unsigned long long id, default_id;
    SHOW(cudaStreamGetId(stream, &id));
    SHOW(cudaStreamGetId(0, &default_id));
    SHOW_VALUE(id != default_id);
    SHOW(cudaStreamQuery(stream));
    SHOW(cudaStreamDestroy(stream));
    SHOW(cudaStreamCreateWithFlags(&stream, 8));
    SHOW(cudaStreamCreate(NULL));
    SHOW(cudaStreamDestroy(0));
}

CASE(work_is_asynchronous_and_in_order) {
    int *cell = device_array<int>(1), *source = pinned_array<int>(1), *result = pinned_array<int>(1);
    cudaStream_t stream = new_stream();
    Gate gate(stream);
    MUST(cudaMemcpyAsync(cell, source, 4, cudaMemcpyHostToDevice, stream));
    for (int digit = 2; digit <= 4; digit++) append_digit<<<1, 1, 0, stream>>>(cell, digit);
    MUST(cudaMemcpyAsync(result, cell, 4, cudaMemcpyDeviceToHost, stream));
    SHOW(cudaStreamQuery(stream));
    SHOW_VALUE(*result);
    *source = 1;
    gate.open();
    SHOW(cudaStreamSynchronize(stream));
    SHOW_VALUE(*result);
}

CASE(pageable_memory_is_staged) {
    int *cell = device_array<int>(1), source = 7, result = 0;
    cudaStream_t stream = new_stream();
    Gate gate(stream);
    SHOW(cudaMemcpyAsync(cell, &source, 4, cudaMemcpyHostToDevice, stream));
    source = 8;
    gate.open();
    SHOW(cudaMemcpyAsync(&result, cell, 4, cudaMemcpyDeviceToHost, stream));
    SHOW_VALUE(result);
}

CASE(the_default_stream_joins_blocking_streams) {
    int *cells = pinned_array<int>(2);
    cudaStream_t first = new_stream(), second = new_stream(), apart = new_stream(cudaStreamNonBlocking);
    Gate gate(first);
    append_digit<<<1, 1, 0, first>>>(cells, 1);
    SHOW(cudaStreamQuery(0));
    SHOW(cudaStreamQuery(second));
    append_digit<<<1, 1>>>(cells, 2);
    append_digit<<<1, 1, 0, second>>>(cells, 3);
    set<<<1, 1, 0, apart>>>(cells + 1, 9);
    SHOW(cudaStreamSynchronize(apart));
    SHOW(cudaStreamQuery(second));
    show_host("while held", cells, 2);
    gate.open();
    SHOW(cudaStreamSynchronize(second));
    show_host("after", cells, 2);
}

CASE(a_blocking_copy_passes_a_non_blocking_stream) {
    int *cell = device_array<int>(1), value = 3;
    Gate gate(new_stream(cudaStreamNonBlocking));
    SHOW(cudaMemcpy(cell, &value, 4, cudaMemcpyHostToDevice));
    show_device("cell", cell, 1);
    gate.open();
}

CASE(a_destroyed_stream_finishes_its_work) {
    int *cell = pinned_array<int>(1);
    cudaStream_t stream = new_stream();
    cudaEvent_t event = new_event();
    Gate gate(stream);
    set<<<1, 1, 0, stream>>>(cell, 5);
    MUST(cudaEventRecord(event, stream));
    SHOW(cudaEventDestroy(event));
    SHOW(cudaStreamDestroy(stream));
    gate.open();
    SHOW(cudaDeviceSynchronize());
    SHOW_VALUE(*cell);
}

CASE(event_states) {
    cudaEvent_t start = new_event(), stop = new_event(cudaEventBlockingSync),
                untimed = new_event(cudaEventDisableTiming);
    float ms = -1;
    SHOW(cudaEventQuery(start));
    SHOW(cudaEventSynchronize(start));
    SHOW(cudaStreamWaitEvent(0, start));
    SHOW(cudaEventElapsedTime(&ms, start, stop));
    SHOW(cudaEventRecord(start));
    SHOW(cudaEventSynchronize(start));
    Gate gate(0);
    SHOW(cudaEventRecord(stop));
    SHOW(cudaEventRecord(untimed));
    SHOW(cudaEventQuery(stop));
    SHOW(cudaEventElapsedTime(&ms, start, stop));
    usleep(20000);
    gate.open();
    SHOW(cudaEventSynchronize(untimed));
    SHOW(cudaEventElapsedTime(&ms, start, stop));
    SHOW_VALUE(ms >= 19);
    SHOW(cudaEventElapsedTime(&ms, stop, start));
    SHOW_VALUE(ms < 0);
    SHOW(cudaEventElapsedTime(&ms, start, untimed));
    SHOW(cudaEventElapsedTime(NULL, start, stop));
    SHOW(cudaEventCreateWithFlags(&start, 0x100));
    SHOW(cudaEventCreateWithFlags(&start, cudaEventInterprocess));
    SHOW(cudaEventRecord(NULL));
    SHOW(cudaEventDestroy(NULL));
}

CASE(a_wait_takes_the_record_made_before_it) {
    int *cell = pinned_array<int>(1);
    cudaStream_t first = new_stream(), second = new_stream(), idle = new_stream();
    cudaEvent_t event = new_event();
    Gate gate(first);
    append_digit<<<1, 1, 0, first>>>(cell, 1);
    MUST(cudaEventRecord(event, first));
    MUST(cudaStreamWaitEvent(second, event));
    append_digit<<<1, 1, 0, second>>>(cell, 2);
    MUST(cudaEventRecord(event, idle));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaStreamQuery(second));
    gate.open();
    SHOW(cudaStreamSynchronize(second));
    SHOW_VALUE(*cell);
}

CASE(callbacks) {
    int *cell = pinned_array<int>(1);
    cudaStream_t stream = new_stream();
    Gate gate(stream);
    append_digit<<<1, 1, 0, stream>>>(cell, 1);
    SHOW(cudaLaunchHostFunc(
        stream, [](void *data) { *(int *)data = *(int *)data * 10 + 2; }, cell));
    append_digit<<<1, 1, 0, stream>>>(cell, 3);
    auto callback = [](cudaStream_t, cudaError_t status, void *data) { *(int *)data = *(int *)data * 10 + 4 + status; };
    SHOW(cudaStreamAddCallback(stream, callback, cell, 0));
    SHOW(cudaStreamAddCallback(stream, callback, cell, 1));
    SHOW_VALUE(*cell);
    gate.open();
    SHOW(cudaStreamSynchronize(stream));
    SHOW_VALUE(*cell);
}

struct Worker {
    pthread_t thread;
    int index, total, error;
};

static void *work(void *data) {
    Worker *worker = (Worker *)data;
    if (worker->index % 2) cudaSetDevice(-1);
    for (int round = 0; round < 30; round++) {
        cudaStream_t own = new_stream(round % 2), streams[] = {own, 0, cudaStreamPerThread};
        cudaStream_t stream = streams[(round + worker->index) % 3];
        cudaEvent_t done = new_event();
        int *cell, result;
        MUST(cudaMalloc(&cell, 4 + round * 1000));
        set<<<1, 1, 0, stream>>>(cell, worker->index);
        append_digit<<<1, 1, 0, stream>>>(cell, round % 10);
        MUST(cudaEventRecord(done, stream));
        MUST(cudaEventSynchronize(done));
        MUST(cudaMemcpy(&result, cell, 4, cudaMemcpyDeviceToHost));
        worker->total += result;
        MUST(cudaFree(cell));
        MUST(cudaEventDestroy(done));
        MUST(cudaStreamDestroy(own));
    }
    worker->error = cudaGetLastError();
    return NULL;
}

// The threads also race to be the first to initialise the runtime.
ISOLATED_CASE(many_host_threads) {
    Worker workers[8] = {};
    for (int i = 0; i < 8; i++) workers[i].index = i, pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    for (Worker &worker : workers) {
        pthread_join(worker.thread, NULL);
        printf("thread %d: total %d, last error %d\n", worker.index, worker.total, worker.error);
    }
    SHOW(cudaGetLastError());
}
