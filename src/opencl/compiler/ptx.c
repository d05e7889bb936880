/* LLVM's optimiser and NVPTX back end, and the changes that make their PTX suit a launch through the Driver API. */
#include "base/bits.h"
#include "opencl/compiler/compiler.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static LLVMTargetMachineRef target_machine(void) {
    static LLVMTargetMachineRef machine;
    if (machine) return machine;
    /* Unrolls loops, and turns branches into selections, about as far as nvcc does, which is what the CPU's compiler
     * and a GPU's registers are suited to. The last keeps a line for accesses that are merged, and is new in LLVM 21.
     */
    const char *const settings[] = {"lockstep", "-unroll-partial-threshold=180", "-unroll-max-count=8",
                                    "-two-entry-phi-node-folding-threshold=12", "-pick-merged-source-locations"};
    LLVMParseCommandLineOptions(COUNT_OF(settings) - (LOCKSTEP_LLVM_VERSION < 21), settings, "");
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    machine = LLVMCreateTargetMachine(LLVMGetTargetFromName("nvptx64"), LOCKSTEP_OPENCL_TRIPLE, LOCKSTEP_OPENCL_GPU,
                                      LOCKSTEP_OPENCL_FEATURES, LLVMCodeGenLevelDefault, LLVMRelocDefault,
                                      LLVMCodeModelDefault);
    return machine;
}

void run_passes(LLVMModuleRef module, const char *passes) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    /* Vectors run across work-items, so they would only hide what each one does. */
    LLVMPassBuilderOptionsSetLoopVectorization(options, false);
    LLVMPassBuilderOptionsSetLoopInterleaving(options, false);
    LLVMPassBuilderOptionsSetSLPVectorization(options, false);
    LLVMErrorRef error = LLVMRunPasses(module, passes, target_machine(), options);
    if (error) refuse(0, "%s", LLVMGetErrorMessage(error));
}

/* A GPU's constant bank holds only a module's own variables, so `__constant` data is read-only global memory. */
static const struct {
    const char *from, *to;
} rewrites[] = {
    {"ld.const.", "ld.global.nc."},
    {".const.", ".global."},
    {".const ", ".global "},
};

static void write_line(FILE *out, const char *line) {
    bool names_file = starts_with(line + strspn(line, " \t"), ".file");
    while (*line) {
        size_t i = names_file ? COUNT_OF(rewrites) : 0;
        while (i < COUNT_OF(rewrites) && (*line != *rewrites[i].from || !starts_with(line, rewrites[i].from))) i++;
        if (i < COUNT_OF(rewrites))
            fputs(rewrites[i].to, out);
        else
            fputc(*line, out);
        line += i < COUNT_OF(rewrites) ? strlen(rewrites[i].from) : 1;
    }
    fputc('\n', out);
}

/* LLVM zero-extends an `int` that it knows not to be negative. PTX would lose that knowledge, and with it the CPU's
 * gathers of signed 32-bit indices. */
static void restore_signed_indices(LLVMValueRef function) {
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(LLVMTypeOf(function)));
    Values all = instructions_of(function);
    vec_each(inst, &all) {
        if (!LLVMIsAZExtInst(*inst) || !LLVMGetNNeg(*inst)) continue;
        LLVMPositionBuilderBefore(builder, *inst);
        LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(*inst));
        LLVMReplaceAllUsesWith(*inst, LLVMBuildSExt(builder, LLVMGetOperand(*inst, 0), LLVMTypeOf(*inst), ""));
        LLVMInstructionEraseFromParent(*inst);
    }
}

void emit_ptx(LLVMModuleRef module) {
    each_function(function, module) note_lines(function);
    run_passes(module, "default<O2>");
    each_function(function, module) {
        restore_signed_indices(function);
        restore_lines(function);
    }
    LLVMMemoryBufferRef emitted = NULL;
    char *message = NULL, *text = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(target_machine(), module, LLVMAssemblyFile, &message, &emitted))
        refuse(0, "%s", message);
    Words lines = {0};
    words_split(&lines, arena_string(&command_arena, LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)), "\n");
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    vec_each(line, &lines) /* LLVM 19 puts labels that nothing uses inside calls */
        if (out && !starts_with(*line, "$L__tmp")) write_line(out, *line);
    if (!out || fclose(out)) refuse(CL_OUT_OF_HOST_MEMORY, "out of memory");
    bundle_add(&reply, ITEM_PTX, text, size);
    free(text);
}
