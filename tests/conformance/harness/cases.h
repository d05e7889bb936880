// A conformance program is a list of cases that print what they observe. This header supplies main().
//
//   program            runs every case, in a child process that is replaced whenever a case breaks it
//   program CASE...    runs the named cases in this process, for a debugger
//   program --values   also prints the values behind each digest
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct Case {
    const char *name;
    void (*run)();
    bool isolated;
};

static Case cases[256];
static int case_count;
static bool print_values;

#define DEFINE_CASE(name, isolated)                                                                                    \
    static void case_##name();                                                                                         \
    static const Case &entry_##name = cases[case_count++] = Case{#name, case_##name, isolated};                        \
    static void case_##name()
#define CASE(name) DEFINE_CASE(name, false)
// A case with a process to itself: it may poison the context, or needs one that nothing has touched.
#define ISOLATED_CASE(name) DEFINE_CASE(name, true)

// Prints a call's result, and the thread's last error where that differs; then clears the last error.
#define SHOW(...) show_status(#__VA_ARGS__, (__VA_ARGS__))
#define SHOW_LAUNCH(...) ((__VA_ARGS__), show_status(#__VA_ARGS__, cudaPeekAtLastError()))
#define SHOW_VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
// For calls that only set the scene: silent unless they fail.
#define MUST(...) require(#__VA_ARGS__, (int)(__VA_ARGS__))

inline void show_status(const char *call, cudaError_t status) {
    cudaError_t last = cudaGetLastError();
    printf("%s: %s", call, cudaGetErrorName(status));
    if (last != status) printf(" (last error: %s)", cudaGetErrorName(last));
    printf("\n");
}

inline void require(const char *call, int status) {
    if (status == 0) return;
    printf("%s failed with %d\n", call, status);
    exit(1);
}

// Seeded random bits (the SplitMix64 finaliser), the same on the host and the device.
__host__ __device__ inline uint64_t noise64(uint64_t seed) {
    uint64_t z = (seed + 1) * 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ z >> 27) * 0x94d049bb133111ebull;
    return z ^ z >> 31;
}

__host__ __device__ inline unsigned noise(unsigned seed) {
    unsigned z = (seed + 1) * 0x9e3779b1u;
    z = (z ^ z >> 15) * 0x85ebca6bu;
    return z ^ z >> 13;
}

template <class To, class From> __host__ __device__ inline To bits_as(From from) {
    static_assert(sizeof(To) <= sizeof(From), "only the low bytes can be dropped");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

inline unsigned digest(const void *data, size_t bytes) {
    uint64_t state = bytes;
    for (size_t i = 0; i < bytes; i++) state = noise64(state ^ ((const uint8_t *)data)[i]);
    return (unsigned)state;
}

// Prints `count` items with repeats folded (7*32). A long list shows its start and a digest of the whole.
template <class T, class Print> void show_items(const char *label, const T *items, size_t count, Print print) {
    size_t runs = 0;
    for (size_t i = 0; i < count; i++) runs += i == 0 || memcmp(&items[i], &items[i - 1], sizeof(T)) != 0;
    size_t shown = runs <= 64 || print_values ? runs : 8;
    printf("%s:", label);
    for (size_t i = 0, run = 0; run < shown; run++) {
        size_t start = i;
        while (i < count && memcmp(&items[i], &items[start], sizeof(T)) == 0) i++;
        printf(" ");
        print(items[start]);
        if (i - start > 1) printf("*%zu", i - start);
    }
    if (shown < runs) printf(" ... digest of %zu: %08x", count, digest(items, count * sizeof(T)));
    printf("\n");
}

template <class T> void show_host(const char *label, const T *items, size_t count) {
    show_items(label, items, count, [](T item) { printf("%.17g", (double)item); });
}

template <class T> void show_device(const char *label, const T *items, size_t count) {
    T *copy = (T *)malloc(count * sizeof(T));
    MUST(cudaMemcpy(copy, items, count * sizeof(T), cudaMemcpyDeviceToHost));
    show_host(label, copy, count);
    free(copy);
}

// Zeroed device memory that lives as long as the process.
template <class T> T *device_array(size_t count) {
    T *array;
    MUST(cudaMalloc(&array, count * sizeof(T)));
    MUST(cudaMemset(array, 0, count * sizeof(T)));
    MUST(cudaDeviceSynchronize());
    return array;
}

// Device memory whose element i is make(i).
template <class T, class Make> T *device_array(size_t count, Make make) {
    T *array = device_array<T>(count), *items = (T *)malloc(count * sizeof(T));
    for (size_t i = 0; i < count; i++) items[i] = make((int)i);
    MUST(cudaMemcpy(array, items, count * sizeof(T), cudaMemcpyHostToDevice));
    MUST(cudaDeviceSynchronize());
    free(items);
    return array;
}

// Zeroed host memory that kernels can reach.
template <class T> T *pinned_array(size_t count) {
    T *array;
    MUST(cudaHostAlloc(&array, count * sizeof(T), cudaHostAllocMapped));
    return (T *)memset(array, 0, count * sizeof(T));
}

static void run_case(const Case &item) {
    printf("== %s\n", item.name);
    item.run();
    if (!item.isolated) MUST(cudaDeviceSynchronize());
}

// Runs cases from *next for as long as they can share this process.
static void run_child(int *next) {
    const char *seconds = getenv("CONFORMANCE_SECONDS");
    bool shares;
    do {
        alarm(seconds ? atoi(seconds) : 120);
        const Case &item = cases[(*next)++];
        run_case(item);
        shares = !item.isolated && *next < case_count && !cases[*next].isolated;
    } while (shares);
    exit(0);
}

static int run_all() {
    int *next = (int *)mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    while (*next < case_count) {
        pid_t child = fork();
        if (child == 0) run_child(next);
        int status;
        if (child < 0 || waitpid(child, &status, 0) < 0) return 1;
        if (WIFSIGNALED(status))
            printf("process ended by signal %d\n", WTERMSIG(status));
        else if (WEXITSTATUS(status) != 0)
            printf("process ended with status %d\n", WEXITSTATUS(status));
    }
    return 0;
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    print_values = argc > 1 && strcmp(argv[1], "--values") == 0;
    if (argc == 1 + print_values) return run_all();
    for (int arg = 1 + print_values; arg < argc; arg++) {
        int i = 0;
        while (i < case_count && strcmp(cases[i].name, argv[arg]) != 0) i++;
        if (i == case_count) return fprintf(stderr, "%s has no case %s\n", argv[0], argv[arg]), 2;
        run_case(cases[i]);
    }
    return 0;
}
