/* 32 host threads at once. `make races` runs this under ThreadSanitizer. */
#include "program.h"

#include "base/bits.h"

#include <pthread.h>

enum { THREADS = 32, ROUNDS = 40, BLOCKS = 64, BLOCK_THREADS = 64, GRID_THREADS = BLOCKS * BLOCK_THREADS };

static pthread_barrier_t barrier;
static cudaEvent_t events[THREADS];
static uint32_t *cells[THREADS];
static void (*work)(unsigned self);

/* Each begins with its thread's first call, so starting the driver is raced too. */
static void *run_thread(void *number) {
    pthread_barrier_wait(&barrier);
    work((unsigned)(uintptr_t)number);
    return NULL;
}

static int on_every_thread(void (*function)(unsigned self)) {
    pthread_t threads[THREADS];
    work = function;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (uintptr_t i = 0; i < THREADS; i++) EXPECT(!pthread_create(&threads[i], NULL, run_thread, (void *)i));
    for (unsigned i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    return 0;
}

static void count_call(void *calls) { ++*(unsigned *)calls; }

/* Each round, a thread's stream takes over a cell from its neighbour's, with only an event to order them. */
static void pass_cells_round(unsigned self) {
    cudaStream_t stream;
    unsigned calls = 0;
    MUST(cudaStreamCreateWithFlags(&stream, self % 2 ? cudaStreamNonBlocking : cudaStreamDefault));
    MUST(cudaEventCreate(&events[self]));
    cells[self] = device_cells(2);
    for (unsigned round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        MUST(cudaStreamWaitEvent(stream, events[(self + 1) % THREADS], 0));
        pthread_barrier_wait(&barrier);
        uint32_t *cell = cells[(self + round) % THREADS];
        MUST(start(ADD, round % 2 ? BLOCKS : 1, BLOCK_THREADS, stream, cell, 1));
        MUST(cudaMemcpyAsync(cell + 1, cell, sizeof *cell, cudaMemcpyDeviceToDevice, stream));
        MUST(cudaLaunchHostFunc(stream, count_call, &calls));
        MUST(cudaEventRecord(events[self], stream));
        cudaError_t state = cudaEventQuery(events[(self + round) % THREADS]);
        EXPECT(state == cudaSuccess || state == cudaErrorNotReady);
        if ((self + round) % 16 == 0) MUST(self % 2 ? cudaEventSynchronize(events[self]) : cudaDeviceSynchronize());
    }
    pthread_barrier_wait(&barrier);
    MUST(cudaDeviceSynchronize());
    MUST(cudaStreamDestroy(stream));
    EXPECT(calls == ROUNDS && read_cell(cells[self] + 1) == ROUNDS / 2 * (GRID_THREADS + BLOCK_THREADS));
}

static int streams_and_events(void) { return on_every_thread(pass_cells_round); }

static cudaGraph_t capture_fork_and_join(cudaStream_t stream, uint32_t *cell, uint32_t value) {
    cudaStream_t side;
    cudaEvent_t event;
    cudaGraph_t graph;
    MUST(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    MUST(cudaEventCreate(&event));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    MUST(cudaEventRecord(event, stream));
    MUST(cudaStreamWaitEvent(side, event, 0));
    MUST(start(ADD, BLOCKS, BLOCK_THREADS, side, cell, value));
    MUST(start(ADD, 1, 1, stream, cell, 1));
    MUST(cudaEventRecord(event, side));
    MUST(cudaStreamWaitEvent(stream, event, 0));
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaEventDestroy(event));
    MUST(cudaStreamDestroy(side));
    return graph;
}

static cudaGraphExec_t common_graph;

/* Graphs are updated and destroyed while their launches are pending. All the threads also launch one in common. */
static void run_graphs(unsigned self) {
    cudaStream_t stream;
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    cells[self] = device_cells(2);
    if (!self) MUST(cudaGraphInstantiate(&common_graph, capture_fork_and_join(stream, cells[0] + 1, 0), 0));
    pthread_barrier_wait(&barrier);
    for (unsigned round = 0; round < ROUNDS / 4; round++) {
        cudaGraphExec_t executable;
        cudaGraph_t first = capture_fork_and_join(stream, cells[self], 1),
                    second = capture_fork_and_join(stream, cells[self], 2);
        MUST(cudaGraphInstantiate(&executable, first, 0));
        MUST(cudaGraphLaunch(executable, stream));
        MUST(cudaGraphExecUpdate(executable, second, &(cudaGraphExecUpdateResultInfo){0}));
        MUST(cudaGraphLaunch(executable, stream));
        MUST(cudaGraphLaunch(common_graph, stream));
        MUST(cudaGraphExecDestroy(executable));
        MUST(cudaGraphDestroy(first));
        MUST(cudaGraphDestroy(second));
    }
    MUST(cudaStreamSynchronize(stream));
    pthread_barrier_wait(&barrier);
    EXPECT(read_cell(cells[self]) == ROUNDS / 4 * (3 * GRID_THREADS + 2));
    EXPECT(read_cell(cells[0] + 1) == ROUNDS / 4 * THREADS);
}

static int graphs(void) { return on_every_thread(run_graphs); }

/* Block shapes differ, so that one kernel gains variants while others run it. */
static void use_memory_and_modules(unsigned self) {
    enum { BYTES = 1 << 16 };
    static _Thread_local char host[BYTES];
    MUST(cudaSetDevice((int)self % 2));
    for (unsigned round = 0; round < ROUNDS / 4; round++) {
        void *ordered, *plain, *pinned;
        unsigned threads = 32 * (1 + (self + round) % 10);
        MUST(cudaMallocAsync(&ordered, BYTES, cudaStreamPerThread));
        MUST(cudaMalloc(&plain, round % 4 ? BYTES : 3 << 20));
        MUST(cudaMallocHost(&pinned, BYTES));
        MUST(cudaMemsetAsync(ordered, 0, BYTES, cudaStreamPerThread));
        MUST(start(ADD, 8, threads, cudaStreamPerThread, ordered, 1));
        MUST(cudaMemcpyAsync(plain, ordered, BYTES, cudaMemcpyDefault, cudaStreamPerThread));
        MUST(cudaFreeAsync(ordered, cudaStreamPerThread));
        MUST(cudaMemcpyAsync(pinned, plain, BYTES, cudaMemcpyDefault, cudaStreamPerThread));
        MUST(cudaMemcpy(host, plain, BYTES, cudaMemcpyDefault));
        EXPECT(*(uint32_t *)pinned == 8 * threads && !memcmp(host, pinned, BYTES));
        EXPECT(cudaFree(host) == cudaErrorInvalidValue && cudaGetLastError() == cudaErrorInvalidValue);

        CUmodule module;
        CUfunction function;
        EXPECT(!cuModuleLoadData(&module, TEST_PTX) && !cuModuleGetFunction(&function, module, "count"));
        EXPECT(!cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&plain, &round}, NULL));
        EXPECT(!cuModuleUnload(module) && read_cell(plain) == 5);
        MUST(cudaFreeHost(pinned));
        MUST(cudaFree(plain));
    }
}

static int memory_and_modules(void) { return on_every_thread(use_memory_and_modules); }

/* A thread with a context of its own faults, and the others' go on. */
static void use_own_context(unsigned self) {
    CUcontext context;
    EXPECT(!cuInit(0) && !cuCtxCreate(&context, NULL, 0, 0));
    uint32_t *cell = device_cells(1);
    MUST(start(ADD, BLOCKS, BLOCK_THREADS, NULL, self ? cell : NULL, 1));
    EXPECT(self ? read_cell(cell) == GRID_THREADS : cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    EXPECT(!cuCtxDestroy(context));
}

static int contexts(void) { return on_every_thread(use_own_context); }

int main(int argc, char **argv) {
    static const Case cases[] = {
        CASE(streams_and_events),
        CASE(graphs),
        CASE(memory_and_modules, .settings = "LOCKSTEP_DEVICES=2"),
        CASE(contexts, .says = "illegal address"),
    };
    setenv("LOCKSTEP_THREADS", "4", 0);
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
