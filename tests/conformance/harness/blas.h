// What the cuBLAS programs share.
#pragma once

#include "gate.h"

#include <cublas_v2.h>

static void show_status(const char *call, cublasStatus_t status) {
    printf("%s: %s\n", call, cublasGetStatusName(status));
}

constexpr int ROOM = 48;
constexpr cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
constexpr cublasFillMode_t LOWER = CUBLAS_FILL_MODE_LOWER, UPPER = CUBLAS_FILL_MODE_UPPER;
constexpr cublasSideMode_t LEFT = CUBLAS_SIDE_LEFT, RIGHT = CUBLAS_SIDE_RIGHT;

template <class Real> static Real *numbers(int seed) {
    return device_array<Real>(ROOM, [=](int i) { return (Real)(float)((int)(noise(seed * 100 + i) % 7) - 3); });
}

static cublasHandle_t new_handle() {
    cublasHandle_t handle;
    MUST(cublasCreate(&handle));
    return handle;
}

// Adding zero hides the sign of a zero, which depends on the order of a sum.
template <class Real> static void show(const char *label, const Real *on_device, int count = ROOM) {
    Real values[ROOM];
    double widened[ROOM];
    MUST(cudaMemcpy(values, on_device, count * sizeof(Real), cudaMemcpyDeviceToHost));
    for (int i = 0; i < count; i++) widened[i] = (float)values[i] + 0.0;
    show_host(label, widened, count);
}

// NVIDIA's library explains a bad argument on standard output, which lockstep leaves to the program.
#define MUTED(call) muted([&] { return call; })
template <class Call> static cublasStatus_t muted(Call call) {
    int saved = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    cublasStatus_t status = call();
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    return status;
}

// Runs a call that writes a fresh `c`, and prints it.
#define INTO_C(...) (c = numbers<Real>(3), MUST(__VA_ARGS__), show(#__VA_ARGS__, c))
#define INTO_RESULT(...) (MUST(__VA_ARGS__), printf("%s: %.5g\n", #__VA_ARGS__, (double)result))
