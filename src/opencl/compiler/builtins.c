/* The three libraries of built-in functions, each of which may call those after it. */
#include "cli/environment.h"
#include "opencl/compiler/compiler.h"

#include <limits.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>
#include <stdlib.h>

static const char *find_libclc(void) {
    Words folders = {0};
    words_split(&folders, LOCKSTEP_LIBCLC_FOLDER ":/usr/lib/clc:/usr/lib64/clc:/usr/share/clc", ":");
    vec_each(folder, &folders) {
        const char *path = text_format("%s/nvptx64--nvidiacl.bc", *folder);
        if (path_exists(path)) return path;
    }
    refuse(CL_COMPILER_NOT_AVAILABLE, "OpenCL's built-in functions need libclc; install libclc-%d",
           LOCKSTEP_LLVM_VERSION);
}

static const char *find_libdevice(void) {
    char nvcc[PATH_MAX];
    const char *found = find_nvcc(), *root = found && realpath(found, nvcc) ? path_folder(path_folder(nvcc)) : "";
    const char *toolkit = text_format("%s/nvvm/libdevice/libdevice.10.bc", root);
    const char *debian = text_format("%s/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc", root);
    if (!path_exists(toolkit) && !path_exists(debian))
        refuse(CL_COMPILER_NOT_AVAILABLE, "OpenCL's math functions need CUDA's libdevice; put its nvcc on PATH");
    return path_exists(toolkit) ? toolkit : debian;
}

static bool lacks(LLVMModuleRef module, const char *prefix) {
    each_function(function, module)
        if (LLVMIsDeclaration(function) && starts_with(name_of(function), prefix)) return true;
    return false;
}

/* The linker takes a definition of this linkage only if it is used, and the lazy reader parses no others. */
static void link_on_demand(LLVMValueRef symbol) {
    LLVMLinkage linkage = LLVMGetLinkage(symbol);
    if (!LLVMIsDeclaration(symbol) && linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage)
        LLVMSetLinkage(symbol, LLVMLinkOnceODRLinkage);
}

static void link_library(LLVMModuleRef module, const char *path) {
    LLVMMemoryBufferRef bytes = NULL;
    LLVMModuleRef library = NULL;
    char *message = "it is not bitcode";
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &bytes, &message) ||
        LLVMGetBitcodeModuleInContext2(LLVMGetModuleContext(module), bytes, &library))
        refuse(CL_COMPILER_NOT_AVAILABLE, "cannot read %s: %s", path, message);
    LLVMSetTarget(library, LLVMGetTarget(module));
    LLVMSetDataLayout(library, LLVMGetDataLayoutStr(module));
    each_function(function, library) link_on_demand(function);
    each_variable(variable, library) link_on_demand(variable);
    if (LLVMLinkModules2(module, library)) refuse(0, "cannot link %s", path);
}

void link_builtins(LLVMModuleRef module) {
    link_library(module, own_path("share/opencl/library.bc"));
    if (lacks(module, "_Z")) link_library(module, find_libclc());
    if (lacks(module, "__nv_")) link_library(module, find_libdevice());
}
