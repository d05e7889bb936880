/* What nvcc would add to a program: kernels that are registered at start and unregistered at exit. */
#pragma once

#include "driver/support.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

/* Safe on any thread and in any process, as cmocka's assertions are not. */
#define EXPECT(condition)                                                                                              \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition), _exit(99)))
#define MUST(call) EXPECT((call) == cudaSuccess)

/* Each takes (uint32_t *cell, uint32_t value). */
typedef enum {
    ADD,          /* adds the value atomically */
    AWAIT,        /* sets cell[1], then spins until the cell holds the value */
    RECURSE,      /* goes `value` calls deep, and stores the sum of the depths */
    ALLOCATE,     /* counts the blocks of `value` bytes that malloc gives before it fails */
    THIRD,        /* stores 1.0f / value, a decimal 0.1 as a float, half the least normal float, and 0.0f / 0 */
    LONG_TO_MAKE, /* takes a while to compile */
    KERNEL_COUNT,
} KernelName;

const char *program_ptx(void);
cudaError_t start(KernelName kernel, unsigned blocks, unsigned threads, cudaStream_t stream, volatile void *cell,
                  uint32_t value);

volatile uint32_t *mapped_cells(size_t count);
uint32_t *device_cells(size_t count);
uint32_t read_cell(const uint32_t *cell);

/* A case that needs a process of its own, and how that must end. */
typedef struct {
    const char *name;
    int (*run)(void);
    int status;           /* or minus a signal */
    const char *says;     /* part of its output; NULL if there must be none */
    const char *settings; /* one NAME=value, or NULL */
} Case;

#define CASE(function, ...)                                                                                            \
    { .name = #function, .run = function, __VA_ARGS__ }

/* The whole of main(). */
int run_cases(int argc, char **argv, const Case *cases, size_t count);
