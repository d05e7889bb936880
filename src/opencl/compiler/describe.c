/* What clGetKernelInfo and clSetKernelArg need to know, from the metadata that clang leaves on a kernel. */
#include "base/bits.h"
#include "opencl/compiler/compiler.h"

#include <llvm-c/Target.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NULL if the kernel has no such metadata. */
static LLVMValueRef metadata(LLVMValueRef kernel, const char *name, unsigned index) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(kernel));
    unsigned kind = LLVMGetMDKindIDInContext(context, name, (unsigned)strlen(name));
    size_t count = 0;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(kernel, &count);
    LLVMValueRef node = NULL;
    for (unsigned i = 0; i < count; i++)
        if (LLVMValueMetadataEntriesGetKind(entries, i) == kind)
            node = LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, i));
    LLVMDisposeValueMetadataEntries(entries);
    return node ? LLVMGetOperand(node, index) : NULL;
}

static uint32_t number_in(LLVMValueRef kernel, const char *name, unsigned index) {
    LLVMValueRef number = metadata(kernel, name, index);
    return number ? (uint32_t)LLVMConstIntGetZExtValue(number) : 0;
}

static const char *text_in(LLVMValueRef kernel, const char *name, unsigned index) {
    unsigned length = 0;
    const char *text = LLVMGetMDString(metadata(kernel, name, index), &length);
    return text_format("%.*s", (int)length, text);
}

static const char *size_attribute(LLVMValueRef kernel, const char *name) {
    if (!metadata(kernel, name, 0)) return "";
    return text_format(" %s(%u,%u,%u)", name, number_in(kernel, name, 0), number_in(kernel, name, 1),
                       number_in(kernel, name, 2));
}

static const char *type_hint(LLVMValueRef kernel) {
    LLVMValueRef sample = metadata(kernel, "vec_type_hint", 0);
    if (!sample) return "";
    LLVMTypeRef type = LLVMTypeOf(sample);
    bool is_vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
    const char *width = is_vector ? text_format("%u", LLVMGetVectorSize(type)) : "";
    if (is_vector) type = LLVMGetElementType(type);
    if (LLVMGetTypeKind(type) != LLVMIntegerTypeKind)
        return text_format(" vec_type_hint(%s%s)", LLVMPrintTypeToString(type), width);
    static const char *const integers[] = {"char", "short", "int", "long"};
    return text_format(" vec_type_hint(%s%s%s)", number_in(kernel, "vec_type_hint", 1) ? "" : "u",
                       integers[log2_ceil(divide_up(LLVMGetIntTypeWidth(type), 8)) % COUNT_OF(integers)], width);
}

static LLVMAttributeRef attribute_of(LLVMValueRef kernel, unsigned parameter, const char *name) {
    return LLVMGetEnumAttributeAtIndex(kernel, parameter + 1, LLVMGetEnumAttributeKindForName(name, strlen(name)));
}

static cl_mem_object_type image_type(const char *type) {
    static const struct {
        const char *name;
        cl_mem_object_type type;
    } images[] = {{"image1d_t", CL_MEM_OBJECT_IMAGE1D},
                  {"image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY},
                  {"image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER},
                  {"image2d_t", CL_MEM_OBJECT_IMAGE2D},
                  {"image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY},
                  {"image3d_t", CL_MEM_OBJECT_IMAGE3D}};
    for (size_t i = 0; i < COUNT_OF(images); i++)
        if (!strcmp(type, images[i].name)) return images[i].type;
    return 0;
}

ArgumentFacts argument_facts(LLVMValueRef kernel, unsigned i) {
    static const cl_kernel_arg_address_qualifier spaces[] = {
        CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_CONSTANT,
        CL_KERNEL_ARG_ADDRESS_LOCAL};
    const char *type = text_in(kernel, "kernel_arg_base_type", i),
               *access = text_in(kernel, "kernel_arg_access_qual", i);
    const char *qualifiers = text_in(kernel, "kernel_arg_type_qual", i);
    LLVMAttributeRef copied = attribute_of(kernel, i, "byval"), alignment = attribute_of(kernel, i, "align");
    LLVMTypeRef held = copied ? LLVMGetTypeAttributeValue(copied) : LLVMTypeOf(LLVMGetParam(kernel, i));
    ArgumentFacts facts = {
        .bytes = (uint32_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(kernel)), held),
        .alignment = MAX(alignment ? (uint32_t)LLVMGetEnumAttributeValue(alignment) : 0, sizeof(cl_float4)),
        .image_type = image_type(type),
        .space = spaces[number_in(kernel, "kernel_arg_addr_space", i) % COUNT_OF(spaces)],
        .access = !strcmp(access, "read_only")    ? CL_KERNEL_ARG_ACCESS_READ_ONLY
                  : !strcmp(access, "write_only") ? CL_KERNEL_ARG_ACCESS_WRITE_ONLY
                  : !strcmp(access, "read_write") ? CL_KERNEL_ARG_ACCESS_READ_WRITE
                                                  : CL_KERNEL_ARG_ACCESS_NONE,
        .qualifiers = (is_one_of("const", qualifiers) ? CL_KERNEL_ARG_TYPE_CONST : 0) |
                      (is_one_of("restrict", qualifiers) ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
                      (is_one_of("volatile", qualifiers) ? CL_KERNEL_ARG_TYPE_VOLATILE : 0)};
    facts.kind = facts.image_type                               ? ARGUMENT_IMAGE
                 : !strcmp(type, "sampler_t")                   ? ARGUMENT_SAMPLER
                 : facts.space == CL_KERNEL_ARG_ADDRESS_LOCAL   ? ARGUMENT_LOCAL
                 : facts.space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? ARGUMENT_VALUE
                                                                : ARGUMENT_BUFFER;
    return facts;
}

static void add_item(ItemTag tag, const void *facts, size_t size, const char *first, const char *second) {
    char *bytes = arena_array(&command_arena, char, size + strlen(first) + strlen(second) + 2);
    char *end = stpcpy(stpcpy(mempcpy(bytes, facts, size), first) + 1, second);
    bundle_add(&reply, tag, bytes, (size_t)(end - bytes));
}

void describe_kernel(LLVMValueRef kernel, KernelFacts *facts, const ArgumentFacts *arguments) {
    enum { WARP = 32 };
    if (number_in(kernel, "intel_reqd_sub_group_size", 0) % WARP)
        refuse(0, "the kernel `%s` requires a size of sub-group other than %d", name_of(kernel), WARP);
    facts->argument_count = LLVMCountParams(kernel);
    for (unsigned d = 0; d < 3; d++) facts->required_size[d] = number_in(kernel, "reqd_work_group_size", d);
    const char *attributes = text_format("%s%s%s", size_attribute(kernel, "reqd_work_group_size"),
                                         size_attribute(kernel, "work_group_size_hint"), type_hint(kernel));
    add_item(ITEM_KERNEL, facts, sizeof *facts, name_of(kernel), attributes + (*attributes == ' '));
    for (unsigned i = 0; i < facts->argument_count; i++) {
        add_item(ITEM_ARGUMENT, &arguments[i], sizeof *arguments, text_in(kernel, "kernel_arg_name", i),
                 text_in(kernel, "kernel_arg_type", i));
    }
}
