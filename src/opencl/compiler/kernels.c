/* Gives each kernel the parameters of opencl/abi.h. Every function is first inlined, as OpenCL C's ban on recursion
 * allows, so that the library's questions about the launch are asked where the parameters are. */
#include "base/bits.h"
#include "opencl/abi.h"
#include "opencl/compiler/compiler.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { MOST_THREADS = 1024, MOST_THREADS_DEEP = 64 };

bool is_kernel(LLVMValueRef function) {
    unsigned convention = LLVMGetFunctionCallConv(function);
    return !LLVMIsDeclaration(function) &&
           (convention == LLVMPTXKernelCallConv || convention == LLVMSPIRKERNELCallConv);
}

static unsigned attribute_kind(const char *name) { return LLVMGetEnumAttributeKindForName(name, strlen(name)); }

Values instructions_of(LLVMValueRef function) {
    Values all = {0};
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef inst = LLVMGetFirstInstruction(block); inst; inst = LLVMGetNextInstruction(inst))
            vec_push(&command_arena, &all, inst);
    return all;
}

static Values calls_in(LLVMValueRef function) {
    Values all = instructions_of(function), calls = {0};
    vec_each(inst, &all)
        if (LLVMIsACallInst(*inst)) vec_push(&command_arena, &calls, *inst);
    return calls;
}

static bool calls(LLVMValueRef call, const char *name) { return !strcmp(name_of(LLVMGetCalledValue(call)), name); }

/* Allocations must stay in the first block, whatever is inlined here. */
static LLVMBuilderRef builder_at_start(LLVMValueRef function) {
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetTypeContext(LLVMTypeOf(function)));
    LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
    while (LLVMIsAAllocaInst(first)) first = LLVMGetNextInstruction(first);
    LLVMPositionBuilderBefore(builder, first);
    return builder;
}

void guard_kernels(LLVMModuleRef module) {
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(LLVMGetModuleContext(module)), NULL, 0, false);
    LLVMValueRef guard = LLVMAddFunction(module, "__lockstep_leave_if_padding", type);
    each_function(function, module)
        if (is_kernel(function)) LLVMBuildCall2(builder_at_start(function), type, guard, NULL, 0, "");
}

static bool synchronises(LLVMModuleRef module) {
    each_function(function, module)
        if (starts_with(name_of(function), "llvm.nvvm.bar") || starts_with(name_of(function), "llvm.nvvm.membar"))
            return true;
    return false;
}

/* LLVM takes `restrict` to rule out other work-items' accesses too, and would move a value across a barrier. Only what
 * a kernel takes as const is safe from them. */
static void forget_restrict(LLVMValueRef function) {
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        if (!is_kernel(function) || !(argument_facts(function, i).qualifiers & CL_KERNEL_ARG_TYPE_CONST))
            LLVMRemoveEnumAttributeAtIndex(function, i + 1, attribute_kind("noalias"));
}

void inline_into_kernels(LLVMModuleRef module) {
    if (synchronises(module))
        each_function(function, module) forget_restrict(function);
    LLVMAttributeRef always = LLVMCreateEnumAttribute(LLVMGetModuleContext(module), attribute_kind("alwaysinline"), 0);
    each_variable(variable, module)
        if (!LLVMIsDeclaration(variable)) LLVMSetLinkage(variable, LLVMInternalLinkage);
    each_function(function, module) {
        if (LLVMIsDeclaration(function)) continue;
        if (!is_kernel(function)) LLVMSetLinkage(function, LLVMInternalLinkage);
        LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("optnone"));
        LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute_kind("noinline"));
        LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, always);
        Values inner = calls_in(function);
        vec_each(call, &inner)
            LLVMRemoveCallSiteEnumAttribute(*call, LLVMAttributeFunctionIndex, attribute_kind("noinline"));
    }
    run_passes(module, "globaldce,function(sroa),always-inline,globaldce,function(sroa,instsimplify)");
}

/* The new parameters. */

typedef struct {
    LLVMValueRef old, new;
    KernelFacts facts;
    ArgumentFacts *arguments;
    unsigned first_launch_value;
    bool general;
} Lowering;

static bool is_number(const ArgumentFacts *argument) {
    return argument->kind == ARGUMENT_LOCAL || argument->kind == ARGUMENT_SAMPLER;
}

static void copy_attributes(const Lowering *l, LLVMAttributeIndex index) {
    unsigned count = LLVMGetAttributeCountAtIndex(l->old, index);
    LLVMAttributeRef *attributes = arena_array(&command_arena, LLVMAttributeRef, count + 1);
    LLVMGetAttributesAtIndex(l->old, index, attributes);
    for (unsigned i = 0; i < count; i++) LLVMAddAttributeAtIndex(l->new, index, attributes[i]);
}

/* Tells ptxas how many registers each thread may take. */
static void state_required_size(const Lowering *l) {
    const uint32_t *size = l->facts.required_size;
    if (!size[0] || (double)size[0] * size[1] * size[2] > MOST_THREADS || size[2] > MOST_THREADS_DEEP) return;
    LLVMAddTargetDependentFunctionAttr(l->new, "nvvm.reqntid", text_format("%u,%u,%u", size[0], size[1], size[2]));
}

static void declare(Lowering *l) {
    LLVMModuleRef module = LLVMGetGlobalParent(l->old);
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef word = LLVMInt32TypeInContext(context), wide = LLVMInt64TypeInContext(context);
    Vec(LLVMTypeRef) types = {0};
    unsigned count = l->facts.argument_count;
    for (unsigned i = 0; i < count; i++)
        vec_push(&command_arena, &types, is_number(&l->arguments[i]) ? wide : LLVMTypeOf(LLVMGetParam(l->old, i)));
    for (unsigned i = 0; i < count * IMAGE_WORDS; i++)
        if (l->arguments[i / IMAGE_WORDS].kind == ARGUMENT_IMAGE) vec_push(&command_arena, &types, word);
    l->first_launch_value = types.count;
    for (unsigned i = 0; i < (l->general ? LAUNCH_GENERAL_VALUES : LAUNCH_PLAIN_VALUES); i++)
        vec_push(&command_arena, &types, wide);

    const char *name = text_format("%s", name_of(l->old));
    LLVMSetValueName2(l->old, "", 0);
    l->new = LLVMAddFunction(module, name,
                             LLVMFunctionType(LLVMVoidTypeInContext(context), types.items, types.count, false));
    LLVMSetFunctionCallConv(l->new, LLVMPTXKernelCallConv);
    copy_attributes(l, LLVMAttributeFunctionIndex);
    for (unsigned i = 0; i < count; i++)
        if (!is_number(&l->arguments[i])) copy_attributes(l, i + 1);
    state_required_size(l);
}

static LLVMValueRef local_pointer(const Lowering *l, LLVMBuilderRef builder, unsigned index) {
    const char *name = text_format(LOCAL_ARGUMENT_NAME, name_of(l->new), index);
    LLVMModuleRef module = LLVMGetGlobalParent(l->new);
    LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetModuleContext(module));
    LLVMValueRef start = LLVMAddGlobalInAddressSpace(module, LLVMArrayType2(byte, 0), name, SPACE_SHARED);
    LLVMValueRef offset = LLVMGetParam(l->new, index);
    LLVMSetAlignment(start, FIRST_LOCAL_ALIGNMENT);
    unsigned first = 0;
    while (l->arguments[first].kind != ARGUMENT_LOCAL) first++;
    if (index == first) return start;
    /* The mask changes nothing, but shows that the offset is small and aligned. */
    uint64_t mask = (uint16_t)-l->arguments[index].alignment;
    offset = LLVMBuildAnd(builder, offset, LLVMConstInt(LLVMTypeOf(offset), mask, false), "");
    return LLVMBuildInBoundsGEP2(builder, byte, start, &offset, 1, "");
}

static void move_body(const Lowering *l) {
    for (LLVMBasicBlockRef block; (block = LLVMGetFirstBasicBlock(l->old));) {
        LLVMRemoveBasicBlockFromParent(block);
        LLVMAppendExistingBasicBlock(l->new, block);
    }
    if (LLVMGetSubprogram(l->old)) LLVMSetSubprogram(l->new, LLVMGetSubprogram(l->old));
    LLVMBuilderRef builder = builder_at_start(l->new);
    for (unsigned i = 0; i < l->facts.argument_count; i++) {
        LLVMValueRef old = LLVMGetParam(l->old, i), value = LLVMGetParam(l->new, i);
        if (l->arguments[i].kind == ARGUMENT_SAMPLER) value = LLVMBuildIntToPtr(builder, value, LLVMTypeOf(old), "");
        LLVMReplaceAllUsesWith(old, l->arguments[i].kind == ARGUMENT_LOCAL ? local_pointer(l, builder, i) : value);
    }
}

/* The library's questions. */

static LLVMValueRef launch_value(const Lowering *l, LLVMValueRef call) {
    unsigned index = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0));
    if (index < (l->general ? LAUNCH_GENERAL_VALUES : LAUNCH_PLAIN_VALUES))
        return LLVMGetParam(l->new, l->first_launch_value + index);
    return LLVMConstInt(LLVMTypeOf(call), l->general && (index == LAUNCH_IS_GENERAL || !l->facts.observes_groups),
                        false);
}

static LLVMValueRef image_word(const Lowering *l, LLVMValueRef call) {
    unsigned word = l->facts.argument_count + (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(call, 1));
    for (unsigned i = 0; i < l->facts.argument_count; i++) {
        if (l->arguments[i].kind != ARGUMENT_IMAGE) continue;
        if (LLVMGetOperand(call, 0) == LLVMGetParam(l->new, i)) return LLVMGetParam(l->new, word);
        word += IMAGE_WORDS;
    }
    refuse(0, "the kernel `%s` uses an image that is not simply one of its arguments", name_of(l->new));
}

void lower_kernel(LLVMValueRef kernel, bool general) {
    Lowering l = {.old = kernel, .general = general};
    l.arguments = arena_array(&command_arena, ArgumentFacts, LLVMCountParams(kernel) + 1);
    if (LLVMGetFirstUse(kernel)) refuse(0, "`%s` is recursive, which OpenCL C forbids", name_of(kernel));
    Values inner = calls_in(kernel);
    vec_each(call, &inner) l.facts.observes_groups |= calls(*call, "__lockstep_observe_group");
    for (unsigned i = 0; i < LLVMCountParams(kernel); i++) l.arguments[i] = argument_facts(kernel, i);
    describe_kernel(kernel, &l.facts, l.arguments);
    declare(&l);
    move_body(&l);
    LLVMDeleteFunction(kernel);

    LLVMBuilderRef builder = builder_at_start(l.new);
    vec_each(call, &inner) {
        if (calls(*call, "printf"))
            lower_printf(builder, *call);
        else if (calls(*call, "__lockstep_launch_value"))
            LLVMReplaceAllUsesWith(*call, launch_value(&l, *call));
        else if (calls(*call, "__lockstep_image_word"))
            LLVMReplaceAllUsesWith(*call, image_word(&l, *call));
        else if (!calls(*call, "__lockstep_observe_group"))
            continue;
        LLVMInstructionEraseFromParent(*call);
    }
}
