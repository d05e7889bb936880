// Kernels compiled at run time by NVIDIA's NVRTC, loaded as PTX and as a cubin.
// nvcc: -lcuda -lnvrtc
#include "../harness/driver.h"

#include <nvrtc.h>

static const char SOURCE[] = "__constant__ int base = 40;\n"
                             "template <int N> __global__ void sum(int *out) {\n"
                             "    __shared__ int tile[N];\n"
                             "    tile[threadIdx.x] = threadIdx.x * STEP;\n"
                             "    __syncthreads();\n"
                             "    out[threadIdx.x] = base + tile[N - 1 - threadIdx.x];\n"
                             "    if (threadIdx.x == 0) printf(\"compiled at run time for %d threads\\n\", N);\n"
                             "}\n";

static void compile_and_run(bool cubin) {
    nvrtcProgram program;
    const char *options[] = {cubin ? "-arch=sm_90" : "-arch=compute_90", "-DSTEP=3", "-lineinfo"}, *name;
    size_t size;
    MUST(nvrtcCreateProgram(&program, SOURCE, "sum.cu", 0, NULL, NULL));
    MUST(nvrtcAddNameExpression(program, "sum<4>"));
    MUST(nvrtcCompileProgram(program, 3, options));
    MUST(nvrtcGetLoweredName(program, "sum<4>", &name));
    MUST(cubin ? nvrtcGetCUBINSize(program, &size) : nvrtcGetPTXSize(program, &size));
    char *image = (char *)malloc(size);
    MUST(cubin ? nvrtcGetCUBIN(program, image) : nvrtcGetPTX(program, image));

    int *out = device_array<int>(4);
    void *arguments[] = {&out};
    CUmodule module;
    CUfunction kernel;
    MUST(cuModuleLoadData(&module, image));
    MUST(cuModuleGetFunction(&kernel, module, name));
    SHOW(cuLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, 0, arguments, NULL));
    SHOW(cuCtxSynchronize());
    show_device("out", out, 4);
}

CASE(ptx) { compile_and_run(false); }
CASE(cubin) { compile_and_run(true); }
