/* What the driver's tests share. They call libcuda as a program would. */
#pragma once

#include "unit.h"

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK(call) assert_int_equal(call, CUDA_SUCCESS)
#define FAILS(call, error) assert_int_equal(call, CUDA_ERROR_##error)

/* Each test has a new context on the first of two devices. */
int enter_context(void **state);
int leave_context(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_context, leave_context)

CUstream new_stream(unsigned flags);
CUevent new_event(void);

/* Zeroed words that the host and kernels can both reach. */
volatile uint32_t *new_cells(size_t count);

/* Kernels of (volatile uint32_t *cell, uint32_t value), each for one thread. */
extern const char TEST_PTX[];
CUfunction kernel_named(const char *name);
CUresult launch(const char *name, CUstream stream, volatile uint32_t *cell, uint32_t value);

/* Runs this program again with one argument and the given NAME=value settings. Returns its wait status, and what it
 * wrote to either stream. */
int run_self(const char *argument, const char *const *settings, char *output, size_t capacity);
