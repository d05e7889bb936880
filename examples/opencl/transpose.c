/* An ordinary OpenCL host program, which knows nothing of lockstep.
 *
 *     cc transpose.c -o transpose -lOpenCL && lockstep run ./transpose transpose.cl
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <err.h>
#include <stdio.h>

enum { N = 512, TILE = 16 };

static void check(cl_int status, const char *step) {
    if (status != CL_SUCCESS) errx(1, "%s failed with error %d", step, status);
}

static cl_program build(cl_context context, cl_device_id device, const char *path) {
    static char source[1 << 16], log[1 << 16];
    FILE *file = fopen(path, "r");
    if (!file) err(1, "%s", path);
    size_t length = fread(source, 1, sizeof source, file);
    fclose(file);
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){source}, &length, &status);
    check(status, "creating the program");
    if (clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS) return program;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    errx(1, "%s does not build:\n%s", path, log);
}

int main(int argc, char **argv) {
    static float matrix[N][N];
    for (int i = 0; i < N * N; i++) matrix[i / N][i % N] = (float)i;

    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL), "finding a GPU");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "asking its name");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "creating a queue");
    cl_program program = build(context, device, argc > 1 ? argv[1] : "transpose.cl");
    cl_kernel kernel = clCreateKernel(program, "transpose", &status);
    check(status, "creating the kernel");
    cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof matrix, matrix, &status);
    check(status, "creating the input");
    cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof matrix, NULL, &status);
    check(status, "creating the output");

    check(clSetKernelArg(kernel, 0, sizeof in, &in), "setting `in`");
    check(clSetKernelArg(kernel, 1, sizeof out, &out), "setting `out`");
    check(clSetKernelArg(kernel, 2, sizeof(cl_int), &(cl_int){N}), "setting `n`");
    size_t global[] = {N, N}, local[] = {TILE, TILE};
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL), "launching");
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof matrix, matrix, 0, NULL, NULL), "reading the result");

    int wrong = 0;
    for (int i = 0; i < N * N; i++) wrong += matrix[i % N][i / N] != (float)i;
    printf("transposed %d x %d on %s: %d wrong\n", N, N, name, wrong);

    clReleaseMemObject(in);
    clReleaseMemObject(out);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return wrong != 0;
}
