// The timed calls. This is built as a library twice, once with each runtime, and run.py loads both into one process.
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

enum Direction { TO_DEVICE, TO_TOUCHED_PAGES, TO_FRESH_PAGES };

static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Between large copies a program does other things, and lockstep's threads fall asleep.
static void pause_for(double seconds) {
    for (double end = now() + seconds; now() < end;) {
    }
}

static __global__ void empty() {}

// Each function gives seconds a call, or a negative number after an error.
static double checked(double seconds) { return cudaDeviceSynchronize() || cudaGetLastError() ? -1 : seconds; }

extern "C" void *allocate(size_t bytes) {
    void *device = NULL;
    return cudaMalloc(&device, bytes) || cudaMemset(device, 1, bytes) || cudaDeviceSynchronize() ? NULL : device;
}

// A copy and a wait for the device. Fresh pages are what a large malloc gives.
extern "C" double time_copies(Direction direction, char *host, void *device, size_t bytes, int count) {
    double total = 0;
    for (int i = 0; i < count; i++) {
        if (direction == TO_FRESH_PAGES)
            host = (char *)mmap(NULL, bytes + 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pause_for(bytes >= 1 << 20 ? 500e-6 : 0);
        double start = now();
        if (direction == TO_DEVICE)
            cudaMemcpy(device, host + 16, bytes, cudaMemcpyHostToDevice);
        else
            cudaMemcpy(host + 16, device, bytes, cudaMemcpyDeviceToHost);
        cudaDeviceSynchronize();
        total += now() - start;
        if (direction == TO_FRESH_PAGES) munmap(host, bytes + 16);
    }
    return checked(total / count);
}

extern "C" double time_launches(bool waits_for_each, int count) {
    double start = now();
    for (int i = 0; i < count; i++) {
        empty<<<1, 1>>>();
        if (waits_for_each) cudaDeviceSynchronize();
    }
    cudaDeviceSynchronize();
    return checked((now() - start) / count);
}
