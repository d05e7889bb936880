/* From a program to an image: our passes, LLVM IR, a few of LLVM's passes, machine code. Our passes have done the
 * restructuring, so LLVM is asked only to share, hoist and select instructions, which keeps compiling quick. */
#include "codegen/emitter.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <string.h>

static const char llvm_passes[] =
    "function(sroa,early-cse<memssa>,adce,simplifycfg,loop-mssa(licm),"
    "loop-unroll<O1;no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=0>,early-cse)";

typedef struct {
    Emitter emitter;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef object;
    char *message;
} Compilation;

static void start_llvm(void) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
}

static void check(const Compilation *compilation, bool failed, const char *step) {
    if (failed)
        fail(compilation->emitter.arena->boundary, STATUS_INTERNAL, "LLVM could not %s: %s", step,
             compilation->message ? compilation->message : "");
}

static LLVMMetadataRef text(const Emitter *e, const char *string) {
    return LLVMMDStringInContext2(e->llvm, string, strlen(string));
}

/* Spaces do not overlap, which LLVM is told in the form of types. */
static void make_alias_tags(Emitter *e) {
    static const char *const names[COUNT_OF(e->alias_tags)] = {"generic", "global", "const", "shared",
                                                               "local",   "param",  "slots"};
    LLVMMetadataRef root = LLVMMDNodeInContext2(e->llvm, (LLVMMetadataRef[]){text(e, "memory")}, 1),
                    zero = LLVMValueAsMetadata(constant(e->i64, 0));
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        LLVMMetadataRef type = LLVMMDNodeInContext2(e->llvm, (LLVMMetadataRef[]){text(e, names[i]), root, zero}, 3);
        e->alias_tags[i] =
            LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, (LLVMMetadataRef[]){type, type, zero}, 3));
    }
}

static void start_module(Compilation *compilation, const HostTarget *host) {
    Emitter *e = &compilation->emitter;
    char *triple = LLVMGetDefaultTargetTriple();
    LLVMTargetRef target;
    e->llvm = LLVMContextCreate();
    e->module = LLVMModuleCreateWithNameInContext("kernel", e->llvm);
    e->builder = LLVMCreateBuilderInContext(e->llvm);
    LLVMSetTarget(e->module, triple);
    LLVMDisposeMessage(triple);
    check(compilation, LLVMGetTargetFromTriple(LLVMGetTarget(e->module), &target, &compilation->message),
          "find the host's target");
    compilation->machine = LLVMCreateTargetMachine(target, LLVMGetTarget(e->module), host->cpu, host->features,
                                                   LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(compilation->machine);
    LLVMSetModuleDataLayout(e->module, layout);
    LLVMDisposeTargetData(layout);

    e->i1 = int_type(e, IR_I1);
    e->i8 = int_type(e, IR_I8);
    e->i32 = int_type(e, IR_I32);
    e->i64 = int_type(e, IR_I64);
    e->pointer = LLVMPointerTypeInContext(e->llvm, 0);
    make_alias_tags(e);
}

static void add_flag(Emitter *e, const char *name, uint32_t value) {
    LLVMAddModuleFlag(e->module, LLVMModuleFlagBehaviorWarning, name, strlen(name),
                      LLVMValueAsMetadata(constant(e->i32, value)));
}

static Value emit_kernel(Emitter *e, const IrKernel *kernel) {
    e->kernel = kernel;
    e->outlined = arena_array(e->arena, Value, kernel->outlined.count);
    for (uint32_t i = 0; i < kernel->outlined.count; i++) e->outlined[i] = emit_outlined(e, kernel->outlined.items[i]);
    Value function = NULL;
    for (uint32_t i = 0; i < kernel->regions.count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s%u", kernel->is_fallback ? "fallback" : REGION_PREFIX, i);
        function = emit_region(e, &kernel->regions.items[i], name);
    }
    return function;
}

static void emit_module(Emitter *e) {
    e->debug_info = LLVMCreateDIBuilder(e->module);
    e->file = LLVMDIBuilderCreateFile(e->debug_info, "sites", strlen("sites"), "", 0);
    LLVMDIBuilderCreateCompileUnit(e->debug_info, LLVMDWARFSourceLanguageC, e->file, "", 0, true, "", 0, 0, "", 0,
                                   LLVMDWARFEmissionLineTablesOnly, 0, false, false, "", 0, "", 0);
    add_flag(e, "Dwarf Version", 4);
    add_flag(e, "Debug Info Version", LLVMDebugMetadataVersion());
    const IrKernel *kernel = e->kernel;
    if (kernel->fallback) LLVMSetLinkage(e->fallback = emit_kernel(e, kernel->fallback), LLVMInternalLinkage);
    emit_kernel(e, kernel);
    LLVMDIBuilderFinalize(e->debug_info);
}

static void optimise(Compilation *compilation) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(compilation->emitter.module, llvm_passes, compilation->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (error) LLVMConsumeError(error);
    check(compilation, error, "run its passes");
}

static void dump(Compilation *compilation, const IrDebug *debug) {
    LLVMModuleRef module = compilation->emitter.module;
    if (debug->dump && !strcmp(debug->dump, "llvm")) {
        char *listing = LLVMPrintModuleToString(module);
        fputs(listing, debug->log);
        LLVMDisposeMessage(listing);
    }
    if (!debug->dump || strcmp(debug->dump, "asm") != 0) return;
    LLVMMemoryBufferRef listing;
    LLVMModuleRef copy = LLVMCloneModule(module);
    LLVMStripModuleDebugInfo(copy);
    bool failed = LLVMTargetMachineEmitToMemoryBuffer(compilation->machine, copy, LLVMAssemblyFile,
                                                      &compilation->message, &listing);
    LLVMDisposeModule(copy);
    check(compilation, failed, "list the code");
    fwrite(LLVMGetBufferStart(listing), 1, LLVMGetBufferSize(listing), debug->log);
    LLVMDisposeMemoryBuffer(listing);
}

static CodeImage *generate(Compilation *compilation, const IrDebug *debug) {
    Emitter *e = &compilation->emitter;
    const IrKernel *kernel = e->kernel;
    HostTarget host = host_target(&kernel->variant);
    e->host = host.abilities;
    start_module(compilation, &host);
    emit_module(e);
    if (debug->validate) {
        check(compilation, LLVMVerifyModule(e->module, LLVMReturnStatusAction, &compilation->message),
              "verify the module");
        LLVMDisposeMessage(compilation->message);
        compilation->message = NULL;
    }
    optimise(compilation);
    unmask_single_stores(e);
    dump(compilation, debug);
    check(compilation,
          LLVMTargetMachineEmitToMemoryBuffer(compilation->machine, e->module, LLVMObjectFile, &compilation->message,
                                              &compilation->object),
          "generate code");
    CodeImage header = {.layout = kernel->layout,
                        .general = kernel->general,
                        .defers = e->defers,
                        .local_bytes = kernel->local_bytes,
                        .slot_bytes = e->slot_bytes,
                        .merged_blocks = kernel->merged_blocks,
                        .loads_pointers = kernel->loads_pointers,
                        .roots = *kernel->roots,
                        .brief_cost = kernel->brief_cost,
                        .written = kernel->written};
    return make_image(
        e->arena, kernel, header,
        arena_copy(e->arena, LLVMGetBufferStart(compilation->object), LLVMGetBufferSize(compilation->object)));
}

static void dispose(const Compilation *compilation) {
    const Emitter *e = &compilation->emitter;
    if (compilation->object) LLVMDisposeMemoryBuffer(compilation->object);
    if (e->debug_info) LLVMDisposeDIBuilder(e->debug_info);
    if (compilation->machine) LLVMDisposeTargetMachine(compilation->machine);
    LLVMDisposeMessage(compilation->message);
    LLVMDisposeBuilder(e->builder);
    LLVMDisposeModule(e->module);
    LLVMContextDispose(e->llvm);
}

__attribute__((visibility("default"))) CodeCompiler lockstep_compile;

CodeImage *lockstep_compile(IrProgram *program, const IrVariant *variant, const IrDebug *debug) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_llvm);
    Arena *arena = program->arena;
    Compilation *compilation = arena_new(arena, Compilation);
    compilation->emitter = (Emitter){.arena = arena, .kernel = ir_prepare_kernel(program, variant, debug)};

    Boundary *outer = arena->boundary, inner = {.error = outer->error};
    CodeImage *volatile image = NULL;
    arena->boundary = &inner;
    if (!setjmp(inner.jump)) image = generate(compilation, debug);
    arena->boundary = outer;
    dispose(compilation);
    if (!image) longjmp(outer->jump, 1);
    return image;
}
