#include "cli/diagnosis.h"

#include "base/bits.h"

#include <regex.h>

/* The patterns are extended regular expressions. nvcc prints the source line below each error. */
static const struct {
    const char *pattern, *hint;
} slips[] = {
    {"error.*\n.*[[:alnum:]_] *<<[^<;]+,[^;]*>> *\\(|error.*\n.*[[:alnum:]_] *<<<[^;]*[^>]>> *\\(",
     "a launch takes three angle brackets on each side: kernel<<<blocks, threads>>>(arguments)"},
    {"__global__ function call must be configured",
     "a kernel is launched with a shape: kernel<<<blocks, threads>>>(arguments)"},
    {"error.*(texture is not a template|surface is not a template|cudaBindTexture|cudaBindSurface)",
     "CUDA 12 removed texture and surface references; use a cudaTextureObject_t from cudaCreateTextureObject"},
    {"calling a __host__ function.* from a __(global|device)__ function",
     "device code can only call functions marked __device__ or __host__ __device__"},
    {"calling a constexpr __host__ function", "add --expt-relaxed-constexpr to call constexpr functions in a kernel"},
    {"identifier \"std::(cout|cerr)\" is undefined in device code", "a kernel prints with printf, not with streams"},
    {"__global__ function must have a void return type", "a kernel returns void; pass a pointer for its result"},
    {"identifier \"(threadI[dD]|blockI[dD]|threadI?dx|blockI?dx|threadidx|blockidx|blockdim|griddim)\" is undefined",
     "the built-in variables are threadIdx, blockIdx, blockDim and gridDim"},
    {"identifier \"_?(syncthreads|_syncThreads|_syncthread|_sync_threads)\" is undefined",
     "the block barrier is spelled __syncthreads()"},
    {"Unresolved extern function|requires separate compilation mode|undefined reference to .__cudaRegisterLinkedBinary",
     "device code that spans files or launches kernels needs -rdc=true, when compiling and when linking"},
    {"uses too much shared data",
     "static shared memory ends at 48 KiB; for more, use extern __shared__ and cudaFuncSetAttribute"},
    {"(helper_(cuda|functions|math|timer|string)|cutil[a-z_]*)\\.h: No such file",
     "that header comes with NVIDIA's samples, not with the toolkit; add its folder with -I"},
    {"null character.s. ignored", "the compiler cannot read a source saved as UTF-16; save it as UTF-8"},
    {"undefined reference to .(omp_|GOMP_)", "OpenMP needs -Xcompiler -fopenmp"},
    {"undefined reference to .main'", "none of the files defines main(); name the one that does too"},
    {"undefined reference to .nvrtc", "NVRTC needs -lnvrtc"},
};

static const char removed_names[] =
    "error.*[^[:alnum:]_](cudaThread(Synchronize|Exit|[SG]etLimit|[SG]etCacheConfig)|__shfl(_up|_down|_xor)?|__any|__"
    "all|"
    "__ballot|vote|clockRate|memoryClockRate|deviceOverlap|kernelExecTimeoutEnabled|computeMode|maxTexture1DLinear|"
    "singleToDoublePrecisionPerfRatio|cooperativeMultiDeviceLaunch)[^[:alnum:]_]";

/* What the first group matched, or "" for a match without one, or NULL. */
static const char *search(const char *text, const char *pattern) {
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE)) quit("internal error: bad pattern %s", pattern);
    regmatch_t groups[2];
    bool found = regexec(&regex, text, COUNT_OF(groups), groups, 0) == 0;
    regfree(&regex);
    if (!found) return NULL;
    return groups[1].rm_so < 0 ? "" : text_format("%.*s", groups[1].rm_eo - groups[1].rm_so, text + groups[1].rm_so);
}

const char *diagnose_removed_name(const char *messages) { return search(messages, removed_names); }

const char *diagnose_first_error(const char *messages) {
    const char *line = search(messages, "^(.*(error|fatal|undefined reference).*)$");
    return line ? line : "nvcc failed";
}

Words diagnose_slips(const char *messages) {
    Words hints = {0};
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        if (search(messages, slips[i].pattern)) words_add(&hints, slips[i].hint);
    return hints;
}
