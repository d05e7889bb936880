/* What the examples share with their CUDA twins: data, timing and the verdict. Each program takes an optional number of
 * timed runs, which also makes its problem large. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __CUDACC__
#define REQUIRE(call) require((call) == cudaSuccess, cudaGetErrorString(cudaGetLastError()))
#else
#include <lockstep/shader.h>
#define REQUIRE(call) require(call, lockstep_error())

/* An entry point of the shader beside the example's own source: blur.hlsl for blur.c. */
#define LOAD_SHADER(entry) load_shader_beside(__FILE__, entry)
#endif

#define require(succeeded, why)                                                                                        \
    do {                                                                                                               \
        if (succeeded) break;                                                                                          \
        fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, why);                                                       \
        exit(1);                                                                                                       \
    } while (0)

#ifndef __CUDACC__
static inline LockstepShader *load_shader_beside(const char *source, const char *entry) {
    char path[4096];
    snprintf(path, sizeof path, "%.*shlsl", (int)strlen(source) - 1, source);
    LockstepShader *shader = lockstep_shader_load(path, &(LockstepShaderOptions){.entry = entry});
    REQUIRE(shader);
    return shader;
}

static inline LockstepBuffer *make_buffer(size_t size, const void *bytes) {
    LockstepBuffer *buffer = lockstep_buffer_create(size, bytes);
    REQUIRE(buffer);
    return buffer;
}
#endif

static inline uint32_t groups_for(uint32_t count, uint32_t group_size) { return (count + group_size - 1) / group_size; }

/* The same on every run. */
static inline uint32_t random_below(uint32_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % limit;
}

typedef struct {
    int runs_left;
    bool is_timed;
    double start, best;
} Timer;

static inline Timer timer_for(int argc, char **argv) {
    Timer timer = {argc > 1 ? atoi(argv[1]) + 1 : 1, argc > 1, 0, INFINITY};
    return timer;
}

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void timer_start(Timer *timer) { timer->start = seconds_now(); }
static inline void timer_stop(Timer *timer) { timer->best = fmin(timer->best, seconds_now() - timer->start); }

static inline int verdict(const char *name, const Timer *timer, size_t wrong) {
    if (wrong)
        printf("%s: failed, with %zu wrong\n", name, wrong);
    else if (timer->is_timed)
        printf("%s: passed, in %.4f ms\n", name, 1e3 * timer->best);
    else
        printf("%s: passed\n", name);
    return wrong > 0;
}
