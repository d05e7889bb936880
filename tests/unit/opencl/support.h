/* One context and queue on lockstep's platform, reached through the system's loader. */
#pragma once

#include "unit.h"

#include "opencl/bundle.h"

#include <string.h>

extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;
extern cl_int status; /* of the last call that made an object */

int open_platform(void **state);
int close_platform(void **state);

#define expect(error, call) assert_int_equal(call, CL_##error)
#define expect_none(error, call) (assert_null(call), assert_int_equal(status, CL_##error))
#define NO_EVENTS 0, NULL, NULL

cl_mem new_buffer(size_t bytes, const void *contents);
int read_int(cl_command_queue from, cl_mem buffer, size_t index);
cl_program from_source(const char *source);

/* The kernel `k` of the program, which is released. */
cl_kernel kernel_of(cl_program program);
cl_kernel new_kernel(const char *source);
cl_int launch(cl_kernel kernel, size_t global, size_t local);
