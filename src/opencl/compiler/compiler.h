/* lockstep-opencl-compiler: a request on standard input, the reply on standard output, and the build log on standard
 * error. It is a process of its own so that the user's program holds no LLVM and survives a crash in it.
 *
 *     source -> clang -> bitcode -> link with the built-ins -> inline -> lower each kernel -> optimise -> PTX
 */
#pragma once

#include "opencl/bundle.h"
#include "tool/text.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

extern Bundle reply;

/* Logs the error and ends the process. A status of 0 stands for the usual failure of what was asked. */
_Noreturn void refuse(cl_int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Clang's words for the program's options. Refuses those that the action does not take. */
Words translate_options(const char *options, Action action);

/* Runs clang on the request's source, and adds its files and dependencies to the reply. */
LLVMMemoryBufferRef run_front_end(const Bundle *request, const Words *options);

/* Links in the built-in functions that the module calls. */
void link_builtins(LLVMModuleRef module);

typedef Vec(LLVMValueRef) Values;

Values instructions_of(LLVMValueRef function);
bool is_kernel(LLVMValueRef function);

/* Makes the work-items that only pad a range leave at once. */
void guard_kernels(LLVMModuleRef module);

/* Leaves no function but the kernels, unless one is recursive. */
void inline_into_kernels(LLVMModuleRef module);

/* After inlining: gives a kernel the parameters of opencl/abi.h, and describes it in the reply. */
void lower_kernel(LLVMValueRef kernel, bool general);

/* Adds the kernel and its arguments to the reply, and fills in the facts that the source states. */
void describe_kernel(LLVMValueRef kernel, KernelFacts *facts, const ArgumentFacts *arguments);
ArgumentFacts argument_facts(LLVMValueRef kernel, unsigned index);

/* Turns a call of OpenCL's printf into calls of CUDA's. */
void lower_printf(LLVMBuilderRef builder, LLVMValueRef call);

/* Runs LLVM's passes of those names. */
void run_passes(LLVMModuleRef module, const char *passes);

/* Before and after optimising: keeps a source line on every access. */
void note_lines(LLVMValueRef function);
void restore_lines(LLVMValueRef function);

/* Optimises the module and adds its PTX to the reply. */
void emit_ptx(LLVMModuleRef module);

static inline const char *name_of(LLVMValueRef value) { return LLVMGetValueName2(value, &(size_t){0}); }

/* NVPTX's address spaces. */
enum { SPACE_GENERIC = 0, SPACE_GLOBAL = 1, SPACE_SHARED = 3 };

#define each_function(function, module)                                                                                \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function; function = LLVMGetNextFunction(function))
#define each_variable(variable, module)                                                                                \
    for (LLVMValueRef variable = LLVMGetFirstGlobal(module); variable; variable = LLVMGetNextGlobal(variable))
