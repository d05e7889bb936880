/* Building, linking, binaries, and the rules of arguments and ranges. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char *log_of(cl_program program) {
    static char log[4096];
    expect(SUCCESS, clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    return log;
}

/* What `kernel void k(global int *)` writes. Releases the program. */
static int result_of(cl_program program) {
    cl_kernel kernel = kernel_of(program);
    cl_mem buffer = new_buffer(4, NULL);
    expect(SUCCESS, clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    expect(SUCCESS, clEnqueueTask(queue, kernel, NO_EVENTS));
    int result = read_int(queue, buffer, 0);
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    return result;
}

/* Releases the original. */
static cl_program through_binary(cl_program program) {
    size_t size = 0;
    expect(SUCCESS, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *bytes = malloc(size);
    const unsigned char **list = (const unsigned char **)&bytes;
    expect(SUCCESS, clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
    clReleaseProgram(program);
    for (size_t at = 1; at < size - sizeof(uint64_t); at += size / 7) {
        expect_none(INVALID_BINARY, clCreateProgramWithBinary(context, 1, &device, &at, list, NULL, &status));
        bytes[at - 1] ^= 0x40;
        expect_none(INVALID_BINARY, clCreateProgramWithBinary(context, 1, &device, &size, list, NULL, &status));
        bytes[at - 1] ^= 0x40;
    }
    program = clCreateProgramWithBinary(context, 1, &device, &size, list, NULL, &status);
    free(bytes);
    return program;
}

static void a_failed_build_says_why_and_may_be_tried_again(void **state) {
    (void)state;
    cl_program program = from_source("\xef\xbb\xbf// caf\xe9\r\nkernel void k(global int *p) {\r\n *p = VALUE; }");
    expect(INVALID_BUILD_OPTIONS, clBuildProgram(program, 0, NULL, "-fplugin=x", NULL, NULL));
    expect(BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    assert_non_null(strstr(log_of(program), ".cl:3:7: error: use of undeclared identifier 'VALUE'"));
    expect_none(INVALID_PROGRAM_EXECUTABLE, clCreateKernel(program, "k", &status));
    expect(SUCCESS, clBuildProgram(program, 1, &device, "-D VALUE=\"6 * 7\" -cl-fast-relaxed-math", NULL, NULL));
    expect_none(INVALID_KERNEL_NAME, clCreateKernel(program, "missing", &status));
    program = through_binary(program);
    expect(SUCCESS, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    assert_int_equal(result_of(program), 42);
}

static void objects_and_libraries_link(void **state) {
    (void)state;
    cl_program header = from_source("int twice(int); extern constant int base;");
    cl_program caller = from_source("#include \"lib/twice.h\"\nkernel void k(global int *p) { *p = twice(base); }");
    cl_program callee = from_source("constant int base = 4; int twice(int x) { return 2 * x + get_work_dim(); }");
    expect(SUCCESS, clCompileProgram(caller, 0, NULL, NULL, 1, &header, (const char *[]){"lib/twice.h"}, NULL, NULL));
    expect_none(INVALID_OPERATION, clLinkProgram(context, 0, NULL, NULL, 1, &callee, NULL, NULL, &status));
    expect(SUCCESS, clCompileProgram(callee, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program unfinished = clLinkProgram(context, 0, NULL, NULL, 1, &caller, NULL, NULL, &status);
    expect(LINK_PROGRAM_FAILURE, status);
    assert_non_null(strstr(log_of(unfinished), "`base` is not defined"));
    cl_program library =
        through_binary(clLinkProgram(context, 0, NULL, "-create-library", 1, &callee, NULL, NULL, &status));
    assert_int_equal(
        result_of(clLinkProgram(context, 0, NULL, NULL, 2, (cl_program[]){caller, library}, NULL, NULL, &status)), 9);
    for (cl_program *program = (cl_program[]){header, caller, callee, unfinished, library, NULL}; *program; program++)
        clReleaseProgram(*program);
}

static void arguments_and_ranges_are_checked(void **state) {
    (void)state;
    cl_kernel kernel = new_kernel("__attribute__((reqd_work_group_size(4, 1, 1))) "
                                  "kernel void k(global const uint *restrict in, local int *scratch, short n) {}");
    char text[64];
    cl_kernel_arg_type_qualifier qualifiers = 0;
    expect(SUCCESS, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_NAME, sizeof text, text, NULL));
    assert_string_equal(text, "uint*");
    expect(SUCCESS, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers, NULL));
    assert_int_equal(qualifiers, CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
    expect(INVALID_VALUE, clGetKernelArgInfo(kernel, 1, CL_KERNEL_ARG_NAME, 3, text, NULL));

    cl_mem buffer = new_buffer(4, NULL);
    expect(INVALID_ARG_INDEX, clSetKernelArg(kernel, 3, 4, text));
    expect(INVALID_ARG_SIZE, clSetKernelArg(kernel, 2, 4, text));
    expect(INVALID_ARG_VALUE, clSetKernelArg(kernel, 1, 4, text));
    expect(INVALID_MEM_OBJECT, clSetKernelArg(kernel, 0, sizeof buffer, &(char *){text}));
    expect(SUCCESS, clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    expect(SUCCESS, clSetKernelArg(kernel, 1, 1 << 20, NULL));
    expect(INVALID_KERNEL_ARGS, launch(kernel, 8, 4));
    expect(SUCCESS, clSetKernelArg(kernel, 2, 2, text));
    expect(OUT_OF_RESOURCES, launch(kernel, 8, 4));
    expect(SUCCESS, clSetKernelArg(kernel, 1, 4, NULL));
    expect(INVALID_WORK_GROUP_SIZE, launch(kernel, 8, 2));
    expect(INVALID_WORK_GROUP_SIZE, launch(kernel, 9, 4));
    expect(INVALID_GLOBAL_WORK_SIZE, launch(kernel, 0, 4));
    expect(INVALID_WORK_DIMENSION, clEnqueueNDRangeKernel(queue, kernel, 4, NULL, (size_t[4]){4}, NULL, NO_EVENTS));
    expect(SUCCESS, launch(kernel, 8, 0));
    clReleaseMemObject(buffer);
    expect(INVALID_KERNEL_ARGS, launch(kernel, 8, 4));
    clReleaseKernel(kernel);
    expect_none(INVALID_OPERATION, clCreateProgramWithIL(context, text, sizeof text, &status));
}

static void compiling_comes_before_a_profiled_command(void **state) {
    (void)state;
    char source[128]; /* that no cache has */
    snprintf(source, sizeof source, "kernel void k() { volatile long unique = %ld; }", (long)time(NULL));
    cl_kernel kernel = new_kernel(source);
    cl_command_queue timed = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    cl_event event = NULL;
    cl_ulong queued = 0, submitted = 0;
    expect(SUCCESS, clEnqueueTask(timed, kernel, 0, NULL, &event));
    expect(SUCCESS, clFinish(timed));
    expect(SUCCESS, clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED, sizeof queued, &queued, NULL));
    expect(SUCCESS, clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_SUBMIT, sizeof submitted, &submitted, NULL));
    assert_true(submitted - queued > 500000); /* nanoseconds, and less than LLVM takes for anything */
    clReleaseEvent(event);
    clReleaseCommandQueue(timed);
    clReleaseKernel(kernel);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_build_says_why_and_may_be_tried_again),
        cmocka_unit_test(objects_and_libraries_link),
        cmocka_unit_test(arguments_and_ranges_are_checked),
        cmocka_unit_test(compiling_comes_before_a_profiled_command),
    };
    return cmocka_run_group_tests(tests, open_platform, close_platform);
}
