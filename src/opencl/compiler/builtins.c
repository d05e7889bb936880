/* The three libraries of built-in functions, each of which may call those after it. */
#include "opencl/compiler/compiler.h"
#include "opencl/tools.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Linker.h>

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
    char path[PATH_MAX];
    if (lacks(module, "_Z")) {
        if (!find_libclc(path))
            refuse(CL_COMPILER_NOT_AVAILABLE, "OpenCL's built-in functions need libclc; install libclc-%d",
                   LOCKSTEP_LLVM_VERSION);
        link_library(module, path);
    }
    if (lacks(module, "__nv_")) {
        if (!find_libdevice(path))
            refuse(CL_COMPILER_NOT_AVAILABLE, "OpenCL's math functions need CUDA's libdevice; put its nvcc on PATH");
        link_library(module, path);
    }
}
