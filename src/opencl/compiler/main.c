#include "opencl/compiler/compiler.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Bundle reply;

/* Skips LLVM's destructors, which only cost time. */
static _Noreturn void answer(void) {
    bool sent = bundle_seal(&reply) && fwrite(reply.bytes, 1, reply.size, stdout) == reply.size && !fflush(stdout);
    _exit(sent ? 0 : EXIT_LOCKSTEP);
}

void refuse(cl_int status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    if (status) bundle_add(&reply, ITEM_STATUS, &status, sizeof status);
    answer();
}

static void diagnose(LLVMDiagnosticInfoRef diagnostic, void *unused) {
    (void)unused;
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError) refuse(0, "%s", LLVMGetDiagInfoDescription(diagnostic));
}

static LLVMModuleRef parse(LLVMContextRef context, const char *bytes, size_t size) {
    LLVMModuleRef module = NULL;
    if (LLVMParseBitcodeInContext2(context, LLVMCreateMemoryBufferWithMemoryRange(bytes, size, "", false), &module))
        refuse(0, "this LLVM cannot read the program's bitcode; build it from its source");
    return module;
}

static LLVMModuleRef link_inputs(LLVMContextRef context, const Bundle *request) {
    LLVMModuleRef module = NULL;
    bundle_each(input, request, ITEM_BITCODE) {
        LLVMModuleRef next = parse(context, input.bytes, input.size);
        if (module && LLVMLinkModules2(module, next)) refuse(0, "the programs cannot be linked");
        if (!module) module = next;
    }
    if (!module) refuse(0, "the binary holds no code");
    bundle_add_all(&reply, ITEM_FILE, request);
    return module;
}

static const char *readable(const char *symbol) {
    char *name = NULL;
    int length = starts_with(symbol, "_Z") ? (int)strtol(symbol + 2, &name, 10) : 0;
    return length ? text_format("%.*s", length, name) : symbol;
}

static void require_definitions(LLVMModuleRef module) {
    each_function(function, module) {
        const char *name = name_of(function);
        if (!LLVMGetFirstUse(function) || is_kernel(function)) continue;
        if (!LLVMIsDeclaration(function)) refuse(0, "`%s` is recursive, which OpenCL C forbids", readable(name));
        if (!starts_with(name, "llvm.") && !starts_with(name, "__lockstep_") &&
            !is_one_of(name, "printf __nvvm_reflect"))
            refuse(0, "the function `%s` (%s) is not defined by the program or by OpenCL C 1.2", readable(name), name);
    }
}

static void check_variables(LLVMModuleRef module) {
    each_variable(variable, module) {
        if (!LLVMGetFirstUse(variable)) continue;
        if (LLVMIsDeclaration(variable)) refuse(0, "the variable `%s` is not defined", name_of(variable));
        /* Each form of the program would have its own. */
        if (!LLVMIsGlobalConstant(variable) && LLVMGetPointerAddressSpace(LLVMTypeOf(variable)) == SPACE_GLOBAL)
            refuse(0, "`%s` is a variable of the program, which OpenCL C 1.2 allows only if constant",
                   name_of(variable));
    }
}

static void make_executable(LLVMModuleRef module, bool general) {
    Values kernels = {0};
    check_variables(module);
    if (general) guard_kernels(module);
    link_builtins(module);
    inline_into_kernels(module);
    require_definitions(module);
    each_function(function, module)
        if (is_kernel(function)) vec_push(&command_arena, &kernels, function);
    vec_each(kernel, &kernels) lower_kernel(*kernel, general);
    emit_ptx(module);
}

int main(void) {
    signal(SIGCHLD, SIG_DFL); /* were it ignored, clang's status would be lost */
    Bundle request = bundle_read(STDIN_FILENO);
    Item asked = bundle_find(&request, ITEM_ACTION), given = bundle_find(&request, ITEM_OPTIONS);
    if (!asked.bytes) quit("this program serves the OpenCL platform; see docs/opencl.md");
    Action action = *(const Action *)asked.bytes;
    Words options = translate_options(given.bytes ? given.bytes : "", action);
    cl_program_binary_type type = action == ACTION_COMPILE                     ? CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT
                                  : words_contain(&options, "-create-library") ? CL_PROGRAM_BINARY_TYPE_LIBRARY
                                                                               : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, diagnose, NULL);
    LLVMModuleRef module = NULL;
    LLVMMemoryBufferRef bitcode = NULL;
    if (bundle_find(&request, ITEM_SOURCE).bytes) {
        bitcode = run_front_end(&request, &options);
        module = parse(context, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
    } else {
        module = link_inputs(context, &request);
        bitcode = LLVMWriteBitcodeToMemoryBuffer(module);
    }
    bundle_add(&reply, ITEM_BITCODE, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
    if (type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE) make_executable(module, action == ACTION_GENERALISE);
    bundle_add(&reply, ITEM_TYPE, &type, sizeof type);
    answer();
}
