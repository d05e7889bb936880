/* What a program does over and over must not grow the process. */
#include "program.h"

#include "base/bits.h"

#include <dirent.h>
#include <malloc.h>
#include <pthread.h>

enum { MILLION = 1000000, SLACK_KIB = 1024, SLACK_MAPPINGS = 32 };

typedef struct {
    long resident_kib, mappings, descriptors;
} Footprint;

static Footprint footprint(void) {
    Footprint now = {0};
    malloc_trim(0); /* how many free pages the C library holds on to varies from run to run */
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(fscanf(file, "%*s %ld", &now.resident_kib) == 1);
    now.resident_kib *= getpagesize() / 1024;
    file = freopen("/proc/self/maps", "r", file);
    for (int letter; (letter = getc_unlocked(file)) != EOF;) now.mappings += letter == '\n';
    fclose(file);
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder)) now.descriptors++;
    closedir(folder);
    return now;
}

static uint32_t *cell;

/* A first tenth brings queues, pools and the compiler to their working size. */
static int stays_flat(void (*step)(unsigned number), unsigned count) {
    cell = device_cells(1);
    for (unsigned i = 0; i < count / 10; i++) step(i);
    MUST(cudaDeviceSynchronize());
    Footprint before = footprint();
    for (unsigned i = 0; i < count; i++) step(i);
    MUST(cudaDeviceSynchronize());
    Footprint after = footprint();
    bool grew = after.resident_kib > before.resident_kib + SLACK_KIB ||
                after.mappings > before.mappings + SLACK_MAPPINGS || after.descriptors > before.descriptors;
    if (grew)
        printf("KiB %ld to %ld, mappings %ld to %ld, descriptors %ld to %ld\n", before.resident_kib, after.resident_kib,
               before.mappings, after.mappings, before.descriptors, after.descriptors);
    return grew;
}

static void launch_once(unsigned number) {
    MUST(start(ADD, 1, 1, NULL, cell, 1));
    if (number % 1000 == 0) MUST(cudaDeviceSynchronize());
}

static int a_million_launches(void) {
    return stays_flat(launch_once, MILLION) || read_cell(cell) != MILLION + MILLION / 10;
}

static void do_nothing(void *unused) { (void)unused; }

/* A callback keeps the stream busy, so these are queued and not run inside the call. */
static void queue_launch(unsigned number) {
    if (number % 100 == 0) MUST(cudaLaunchHostFunc(NULL, do_nothing, NULL));
    MUST(start(ADD, 1, 1, NULL, cell, 1));
    if (number % 2000 == 0) MUST(cudaDeviceSynchronize());
}

static int a_million_queued_launches(void) {
    return stays_flat(queue_launch, MILLION) || read_cell(cell) != MILLION + MILLION / 10;
}

/* Sizes and lifetimes vary, so that the heap could fragment. */
static void replace_allocation(unsigned number) {
    static void *live[64];
    unsigned mixed = number * 2654435761U;
    void **place = &live[mixed >> 26];
    MUST(cudaFree(*place));
    size_t bytes = number % 500 ? 1 + (mixed >> 8) % 3000 : 3 << 20;
    MUST(number % 7 ? cudaMalloc(place, bytes) : cudaMallocManaged(place, bytes, cudaMemAttachGlobal));
}

static int a_million_allocations(void) { return stays_flat(replace_allocation, MILLION); }

static void allocate_in_order(unsigned number) {
    void *block;
    MUST(cudaMallocAsync(&block, 4 + number * 40503U % 5000, NULL));
    MUST(cudaMemsetAsync(block, 1, 4, NULL));
    MUST(cudaFreeAsync(block, NULL));
}

static int a_million_stream_ordered_allocations(void) { return stays_flat(allocate_in_order, MILLION); }

static void use_stream_and_event(unsigned number) {
    cudaStream_t stream;
    cudaEvent_t event;
    MUST(cudaStreamCreate(&stream));
    MUST(cudaEventCreate(&event));
    MUST(start(ADD, 1, 1, stream, cell, number));
    MUST(cudaEventRecord(event, stream));
    MUST(cudaStreamWaitEvent(NULL, event, 0));
    MUST(cudaStreamDestroy(stream));
    MUST(cudaEventDestroy(event));
}

static int streams_and_events(void) { return stays_flat(use_stream_and_event, MILLION / 5); }

static void use_graph(unsigned number) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    MUST(cudaMemsetAsync(cell, 0, sizeof *cell, cudaStreamPerThread));
    MUST(start(ADD, 1, 1, cudaStreamPerThread, cell, number));
    MUST(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    MUST(cudaGraphInstantiate(&executable, graph, 0));
    MUST(cudaGraphLaunch(executable, cudaStreamPerThread));
    MUST(cudaGraphExecDestroy(executable));
    MUST(cudaGraphDestroy(graph));
    EXPECT(read_cell(cell) == number);
}

static int graphs(void) { return stays_flat(use_graph, MILLION / 10); }

static void use_texture(unsigned number) {
    struct cudaResourceDesc resource = {cudaResourceTypeArray};
    struct cudaChannelFormatDesc format = {32, .f = cudaChannelFormatKindFloat};
    cudaTextureObject_t texture;
    MUST(cudaMallocArray(&resource.res.array.array, &format, 1 + number % 16, 4, 0));
    MUST(cudaCreateTextureObject(&texture, &resource, &(struct cudaTextureDesc){0}, NULL));
    MUST(cudaDestroyTextureObject(texture));
    MUST(cudaFreeArray(resource.res.array.array));
}

static int arrays_and_textures(void) { return stays_flat(use_texture, MILLION / 10); }

static void use_module(unsigned number) {
    CUmodule module;
    CUfunction function;
    EXPECT(!cuModuleLoadData(&module, TEST_PTX) && !cuModuleGetFunction(&function, module, "count"));
    EXPECT(!cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&cell, &number}, NULL));
    EXPECT(!cuModuleUnload(module));
}

static int modules(void) { return stays_flat(use_module, 5000); }

static void *work_briefly(void *unused) {
    MUST(start(ADD, 1, 1, cudaStreamPerThread, cell, 1));
    return unused;
}

static void use_thread(unsigned number) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, work_briefly, &number) && !pthread_join(thread, NULL));
}

static int host_threads(void) { return stays_flat(use_thread, 10000); }

static void reset_device(unsigned number) {
    (void)number;
    MUST(cudaDeviceReset());
    MUST(cudaStreamSynchronize(cudaStreamPerThread));
}

static int resets(void) { return stays_flat(reset_device, 20000); }

int main(int argc, char **argv) {
    static const Case cases[] = {
        CASE(a_million_launches),    CASE(a_million_queued_launches),
        CASE(a_million_allocations), CASE(a_million_stream_ordered_allocations),
        CASE(streams_and_events),    CASE(graphs),
        CASE(arrays_and_textures),   CASE(modules),
        CASE(host_threads),          CASE(resets),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
