// Asks NVRTC for machine code, as most of its clients do, and runs it through the Driver API.
#include <cstdio>
#include <cuda.h>
#include <nvrtc.h>
#include <vector>

int main() {
    nvrtcProgram program;
    const char *options[] = {"-arch=sm_90"};
    size_t size = 0;
    nvrtcCreateProgram(&program, "extern \"C\" __global__ void answer(int *p) { *p = 6 * 7; }", "k.cu", 0, NULL, NULL);
    if (nvrtcCompileProgram(program, 1, options) || nvrtcGetCUBINSize(program, &size)) return 1;
    std::vector<char> cubin(size);
    nvrtcGetCUBIN(program, cubin.data());

    int *value;
    CUmodule module;
    CUfunction answer;
    void *arguments[] = {&value};
    if (cudaMallocManaged(&value, sizeof *value) || cuModuleLoadData(&module, cubin.data()) ||
        cuModuleGetFunction(&answer, module, "answer") ||
        cuLaunchKernel(answer, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL) || cuCtxSynchronize())
        return 2;
    printf("%d\n", *value);
}
