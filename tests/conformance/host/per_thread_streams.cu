// With per-thread default streams, stream 0 is a blocking stream of the calling thread.
// nvcc: --default-stream per-thread
#include "../harness/gate.h"

#include <pthread.h>

static void *work_in_own_stream(void *cell) {
    int value = 4;
    SHOW(cudaStreamQuery(0));
    SHOW(cudaMemcpy(cell, &value, sizeof value, cudaMemcpyHostToDevice));
    append_digit<<<1, 1>>>((int *)cell, 2);
    SHOW(cudaStreamSynchronize(0));
    show_device("the other thread's cell", (int *)cell, 1);
    return NULL;
}

CASE(threads_do_not_wait_for_each_other) {
    int *cells = device_array<int>(2);
    cudaStream_t other = new_stream();
    Gate gate(0);
    append_digit<<<1, 1>>>(cells + 1, 1);
    SHOW(cudaStreamQuery(cudaStreamPerThread));
    pthread_t thread;
    pthread_create(&thread, NULL, work_in_own_stream, cells);
    pthread_join(thread, NULL);
    SHOW(cudaMemsetAsync(cells, 0, 4, other));
    SHOW(cudaStreamSynchronize(other));
    append_digit<<<1, 1, 0, cudaStreamLegacy>>>(cells + 1, 2);
    SHOW(cudaStreamQuery(cudaStreamLegacy));
    gate.open();
    show_device("cells", cells, 2);
}

CASE(the_default_stream_can_be_captured) {
    int *cell = device_array<int>(1);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    append_digit<<<1, 1>>>(cell, 3);
    SHOW(cudaStreamEndCapture(0, &graph));
    SHOW(cudaGraphInstantiate(&executable, graph));
    SHOW(cudaGraphLaunch(executable, 0));
    show_device("cell", cell, 1);
}
