// A gate holds up a stream until the host opens it, so that tests of ordering depend on no timing.
#pragma once

#include "cases.h"

static __global__ void wait_at_gate(volatile int *open) {
    while (*open == 0) {
    }
}

static __global__ void set(int *cell, int value) { *cell = value; }
static __global__ void append_digit(int *cell, int digit) { *cell = *cell * 10 + digit; }

struct Gate {
    volatile int *flag = pinned_array<int>(1);

    explicit Gate(cudaStream_t stream) {
        // NVIDIA's driver loads a kernel at its first use, and may wait for running kernels to do so.
        cudaFuncAttributes attributes;
        MUST(cudaFuncGetAttributes(&attributes, set));
        MUST(cudaFuncGetAttributes(&attributes, append_digit));
        wait_at_gate<<<1, 1, 0, stream>>>(flag);
    }

    void open() { *flag = 1; }
};

inline cudaStream_t new_stream(unsigned flags = cudaStreamDefault) {
    cudaStream_t stream;
    MUST(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

inline cudaEvent_t new_event(unsigned flags = cudaEventDefault) {
    cudaEvent_t event;
    MUST(cudaEventCreateWithFlags(&event, flags));
    return event;
}
