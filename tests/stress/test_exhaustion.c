/* Running out of something is an error that the program can handle. */
#include "program.h"

#include "base/bits.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define SMALL_DEVICE "LOCKSTEP_MEMORY=64M"
#define RUNS_OUT(call) EXPECT((call) == cudaErrorMemoryAllocation && cudaGetLastError() == cudaErrorMemoryAllocation)

static void still_works(void) {
    uint32_t *cell = device_cells(1);
    MUST(start(ADD, 4, 32, NULL, cell, 1));
    EXPECT(read_cell(cell) == 4 * 32);
    MUST(cudaFree(cell));
}

static int every_allocator_refuses_too_much(void) {
    static const size_t sizes[] = {65 << 20, (size_t)1 << 40, (size_t)1 << 62, SIZE_MAX / 2, SIZE_MAX - 255, SIZE_MAX};
    for (const size_t *bytes = sizes; bytes < sizes + COUNT_OF(sizes); bytes++) {
        void *pointer;
        size_t pitch;
        RUNS_OUT(cudaMalloc(&pointer, *bytes));
        RUNS_OUT(cudaMallocManaged(&pointer, *bytes, cudaMemAttachGlobal));
        RUNS_OUT(cudaMallocHost(&pointer, *bytes));
        RUNS_OUT(cudaMallocAsync(&pointer, *bytes, NULL));
        RUNS_OUT(cudaMallocPitch(&pointer, &pitch, *bytes, 2));
        RUNS_OUT(cudaMalloc3D(&(struct cudaPitchedPtr){0}, (struct cudaExtent){*bytes, 2, 2}));
    }
    struct cudaChannelFormatDesc format = {32, .f = cudaChannelFormatKindFloat};
    RUNS_OUT(cudaMallocArray(&(cudaArray_t){0}, &format, 1 << 15, 1 << 15, 0));
    still_works();
    return 0;
}

static int a_full_device_recovers(void) {
    static void *blocks[1 << 12];
    size_t count = 0, before, after, total;
    still_works();
    MUST(cudaMemGetInfo(&before, &total));
    for (size_t bytes = 5 << 20; bytes; bytes /= 8)
        while (cudaMalloc(&blocks[count], bytes) == cudaSuccess) count++;
    EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);
    MUST(cudaMemGetInfo(&after, &total));
    EXPECT(after == 0 && cuModuleLoadData(&(CUmodule){0}, TEST_PTX) == CUDA_ERROR_OUT_OF_MEMORY);
    while (count) MUST(cudaFree(blocks[--count]));
    MUST(cudaMemGetInfo(&after, &total));
    EXPECT(after == before);
    still_works();
    return 0;
}

/* The device has room here, and the process has none. */
static int the_host_runs_out(void) {
    still_works();
    struct rlimit usual;
    getrlimit(RLIMIT_DATA, &usual);
    setrlimit(RLIMIT_DATA, &(struct rlimit){1, usual.rlim_max});
    RUNS_OUT(cudaMalloc(&(void *){0}, 32 << 20));
    RUNS_OUT(start(THIRD, 1, 1, NULL, NULL, 3));
    cudaError_t error;
    while (!(error = cudaStreamCreate(&(cudaStream_t){0}))) {
    }
    RUNS_OUT(error);
    while (!(error = cudaEventCreate(&(cudaEvent_t){0}))) {
    }
    RUNS_OUT(error);
    EXPECT(cuModuleLoadData(&(CUmodule){0}, TEST_PTX) == CUDA_ERROR_OUT_OF_MEMORY);
    setrlimit(RLIMIT_DATA, &usual);
    still_works();
    return 0;
}

static int address_space_is_capped(void) {
    setrlimit(RLIMIT_AS, &(struct rlimit){UINT64_C(4) << 30, UINT64_C(4) << 30});
    RUNS_OUT(cudaMalloc(&(void *){0}, 4));
    return 0;
}

static CUresult load_repeated(const char *start, const char *part, size_t count) {
    char *text = malloc(100 + strlen(start) + count * strlen(part));
    char *end = stpcpy(stpcpy(text, ".version 8.0\n.target sm_90\n.address_size 64\n"), start);
    while (count--) end = stpcpy(end, part);
    CUresult result = cuModuleLoadData(&(CUmodule){0}, text);
    free(text);
    return result;
}

/* Each is refused for what it is, within a cap far below what it asks for. */
static int images_past_a_limit_cost_little(void) {
    static const char *const texts[][2] = {
        {".entry k() ", "{"},
        {".global .u32 x = ", "("},
        {".global .u32 x", "[1]"},
        {".entry k() { mov.b32 _, {", "1,"},
        {".entry k() { .reg .b32 x<4000000000>; }", " "},
        {".entry k() { .local .b8 x[1 << 31]; }", " "},
        {".entry k(.param .b8 x[1 << 31]) {}", " "},
        {".global .b8 x[1 << 41] = {1};", " "},
    };
    char *endless = mmap(NULL, (1 << 30) + 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int page = memfd_create("text", 0);
    static char spaces[1 << 20];
    EXPECT(write(page, memset(spaces, ' ', sizeof spaces), sizeof spaces) == sizeof spaces);
    for (size_t at = 0; at <= 1 << 30; at += sizeof spaces)
        EXPECT(mmap(endless + at, at < 1 << 30 ? sizeof spaces : 4096, PROT_READ, MAP_SHARED | MAP_FIXED, page, 0) !=
               MAP_FAILED);

    MUST(cudaFree(NULL));
    setrlimit(RLIMIT_DATA, &(struct rlimit){64 << 20, 64 << 20});
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        EXPECT(load_repeated(texts[i][0], texts[i][1], 1 << 22) == CUDA_ERROR_INVALID_PTX);
    EXPECT(cuModuleLoadData(&(CUmodule){0}, endless) == CUDA_ERROR_INVALID_IMAGE);
    for (uint64_t flags = 0x2000; flags <= 0x8000; flags *= 4) { /* 8 bytes of LZ4, then of zstd, that claim 1 GiB */
        const uint64_t fatbin[] = {0x00100001BA55ED50, 72, 1 | UINT64_C(64) << 32, 8, 8, 0, 0, flags, 0, 1 << 30, 0};
        EXPECT(cuModuleLoadData(&(CUmodule){0}, fatbin) == CUDA_ERROR_INVALID_IMAGE);
    }
    return cuModuleLoad(&(CUmodule){0}, "/dev/zero") != CUDA_ERROR_INVALID_IMAGE;
}

static int the_kernels_heap_runs_out(void) {
    uint32_t *cell = device_cells(1);
    MUST(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 8 << 20));
    MUST(start(ALLOCATE, 4, 32, NULL, cell, 1 << 16));
    uint32_t given = read_cell(cell);
    return given < 100 || given > 128;
}

/* An H100 gives cudaErrorIllegalAddress too. */
static int runaway_recursion(void) {
    uint32_t *cell = device_cells(1);
    MUST(start(RECURSE, 1, 1, NULL, cell, 10));
    EXPECT(read_cell(cell) == 55);
    MUST(start(RECURSE, 64, 256, NULL, cell, UINT32_MAX));
    EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    MUST(cudaDeviceReset());
    cell = device_cells(1);
    MUST(cudaDeviceSetLimit(cudaLimitStackSize, 256 << 10));
    MUST(start(RECURSE, 1, 32, NULL, cell, 4000));
    return read_cell(cell) != 4000 * 4001 / 2;
}

static void *work_on_this_stack(void *unused) {
    still_works();
    MUST(start(LONG_TO_MAKE, 1, 256, NULL, device_cells(256), 1));
    MUST(cudaDeviceSynchronize());
    return unused;
}

static int a_host_thread_has_a_small_stack(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    return pthread_create(&thread, &attributes, work_on_this_stack, NULL) || pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
    static const Case cases[] = {
        CASE(every_allocator_refuses_too_much, .says = "LOCKSTEP_MEMORY", .settings = SMALL_DEVICE),
        CASE(a_full_device_recovers, .says = "no device memory is left", .settings = SMALL_DEVICE),
        CASE(the_host_runs_out, .says = "to compile on", .settings = "LOCKSTEP_CACHE=/dev/null"),
        CASE(address_space_is_capped, .says = "ulimit -v"),
        CASE(images_past_a_limit_cost_little, .says = "over the limit of 256 levels"),
        CASE(the_kernels_heap_runs_out),
        CASE(runaway_recursion, .says = "cudaLimitStackSize"),
        CASE(a_host_thread_has_a_small_stack),
    };
    return run_cases(argc, argv, cases, COUNT_OF(cases));
}
