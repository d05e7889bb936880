/* CUDA's vprintf takes a format and a buffer of scalars, each aligned to its size. OpenCL's formats are literals, so
 * their vector conversions are written out here, element by element. */
#include "base/bits.h"
#include "opencl/compiler/compiler.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

/* vprintf reads no more arguments than this, so a longer list takes several calls. */
enum { MOST_ARGUMENTS = 32, WIDEST_VECTOR = 16 };

typedef struct {
    LLVMBuilderRef builder;
    LLVMContextRef context;
    LLVMValueRef call;
    unsigned next_operand;
    const char *format;
    LLVMValueRef values[MOST_ARGUMENTS];
    unsigned count;
} Printer;

static LLVMTypeRef integer(const Printer *p, unsigned bits) { return LLVMIntTypeInContext(p->context, bits); }

static LLVMValueRef generic(const Printer *p, LLVMValueRef pointer) {
    return LLVMBuildPointerCast(p->builder, pointer, LLVMPointerTypeInContext(p->context, SPACE_GENERIC), "");
}

static void print(Printer *p, LLVMValueRef format) {
    LLVMTypeRef types[MOST_ARGUMENTS], pointer = LLVMPointerTypeInContext(p->context, SPACE_GENERIC);
    for (unsigned i = 0; i < p->count; i++) types[i] = LLVMTypeOf(p->values[i]);
    LLVMTypeRef layout = LLVMStructTypeInContext(p->context, types, p->count, false);
    LLVMValueRef kernel = LLVMGetBasicBlockParent(LLVMGetInstructionParent(p->call)), buffer = LLVMConstNull(pointer);
    if (p->count) {
        LLVMPositionBuilderBefore(p->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(kernel)));
        buffer = LLVMBuildAlloca(p->builder, layout, "");
        LLVMSetAlignment(buffer, sizeof(double));
        LLVMPositionBuilderBefore(p->builder, p->call);
    }
    LLVMSetCurrentDebugLocation2(p->builder, LLVMInstructionGetDebugLoc(p->call));
    for (unsigned i = 0; i < p->count; i++)
        LLVMBuildStore(p->builder, p->values[i], LLVMBuildStructGEP2(p->builder, layout, buffer, i, ""));
    LLVMModuleRef module = LLVMGetGlobalParent(kernel);
    LLVMTypeRef type = LLVMFunctionType(integer(p, 32), (LLVMTypeRef[]){pointer, pointer}, 2, false);
    LLVMValueRef vprintf = LLVMGetNamedFunction(module, "vprintf");
    if (!vprintf) vprintf = LLVMAddFunction(module, "vprintf", type);
    LLVMBuildCall2(p->builder, type, vprintf, (LLVMValueRef[]){generic(p, format), buffer}, 2, "");
    p->count = 0;
}

static void flush(Printer *p) {
    print(p, LLVMBuildGlobalString(p->builder, p->format, "format"));
    p->format = "";
}

/* Arguments that the call lacks read as zero. */
static LLVMValueRef next_argument(Printer *p) {
    bool exists = p->next_operand < LLVMGetNumArgOperands(p->call);
    return exists ? LLVMGetOperand(p->call, p->next_operand++) : LLVMConstNull(integer(p, 32));
}

/* The value as `conversion` reads it. One of the wrong kind prints nonsense, as in C, but shifts no other. */
static LLVMValueRef converted(const Printer *p, LLVMValueRef value, char conversion, unsigned bits) {
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    LLVMTypeRef real = LLVMDoubleTypeInContext(p->context);
    bool is_signed = conversion == 'd' || conversion == 'i';
    if (kind == LLVMPointerTypeKind)
        value = LLVMBuildPtrToInt(p->builder, generic(p, value), integer(p, 64), "");
    else if (kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind)
        value = LLVMBuildBitCast(p->builder, LLVMBuildFPCast(p->builder, value, real, ""), integer(p, 64), "");
    else if (kind != LLVMIntegerTypeKind)
        value = LLVMConstNull(integer(p, 64));
    value = LLVMBuildIntCast2(p->builder, value, integer(p, bits), is_signed, "");
    return LLVMBuildIntCast2(p->builder, value, integer(p, MAX(bits, 32)), is_signed, "");
}

/* Takes the conversion whose `%` is at `start`, and returns what follows it. */
static const char *convert(Printer *p, const char *start) {
    const char *fields_end = start + 1 + strspn(start + 1, "-+ #0123456789.*");
    char *size = (char *)fields_end;
    unsigned long lanes = *size == 'v' ? strtoul(size + 1, &size, 10) : 1;
    const char *type = size + strspn(size, "hlz");
    if (!*type || !strchr("diouxXcpsaAeEfFgG", *type) || !lanes || lanes > WIDEST_VECTOR) {
        p->format = text_format("%s%%%%", p->format);
        return start + (start[1] == '%' ? 2 : 1);
    }
    bool is_integer = strchr("diouxX", *type);
    unsigned bits = *type == 'c' ? 32 : 64, star_count = 0;
    if (is_integer) bits = size == type || starts_with(size, "hl") ? 32 : *size != 'h' ? 64 : size[1] == 'h' ? 8 : 16;
    LLVMValueRef stars[2];
    for (const char *at = start; at < fields_end && star_count < COUNT_OF(stars); at++)
        if (*at == '*') stars[star_count++] = converted(p, next_argument(p), 'd', 32);

    LLVMValueRef value = next_argument(p);
    bool is_vector = LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind;
    for (unsigned lane = 0; lane < lanes; lane++) {
        if (p->count + star_count >= MOST_ARGUMENTS) flush(p);
        p->format = text_format("%s%s%.*s%s%c", p->format, lane ? "," : "", (int)(fields_end - start), start,
                                is_integer && bits == 64 ? "ll" : "", *type);
        for (unsigned i = 0; i < star_count; i++) p->values[p->count++] = stars[i];
        LLVMValueRef index = LLVMConstInt(integer(p, 32), lane, false);
        p->values[p->count++] =
            converted(p, is_vector ? LLVMBuildExtractElement(p->builder, value, index, "") : value, *type, bits);
    }
    return type + 1;
}

static const char *literal(LLVMValueRef pointer) {
    LLVMValueRef text = LLVMIsAGlobalVariable(pointer) ? LLVMGetInitializer(pointer) : NULL;
    if (text && LLVMIsNull(text)) return "";
    size_t length = 0;
    const char *bytes =
        text && LLVMIsAConstantDataArray(text) && LLVMIsConstantString(text) ? LLVMGetAsString(text, &length) : NULL;
    return bytes ? text_format("%.*s", (int)length, bytes) : NULL;
}

/* A format that is chosen at run time must be one that CUDA knows. */
static void print_unread(Printer *p) {
    for (; p->count < MOST_ARGUMENTS && p->next_operand < LLVMGetNumArgOperands(p->call); p->count++) {
        LLVMValueRef value = next_argument(p);
        p->values[p->count] = converted(p, value, 'u', LLVMTypeOf(value) == integer(p, 32) ? 32 : 64);
    }
    print(p, LLVMGetOperand(p->call, 0));
}

void lower_printf(LLVMBuilderRef builder, LLVMValueRef call) {
    Printer p = {builder, LLVMGetTypeContext(LLVMTypeOf(call)), call, .next_operand = 1, .format = ""};
    const char *format = literal(LLVMGetOperand(call, 0));
    LLVMPositionBuilderBefore(builder, call);
    LLVMReplaceAllUsesWith(call, LLVMConstNull(LLVMTypeOf(call))); /* success */
    if (!format) {
        print_unread(&p);
        return;
    }
    while (*format) {
        int plain = (int)strcspn(format, "%");
        p.format = text_format("%s%.*s", p.format, plain, format);
        format = format[plain] ? convert(&p, format + plain) : format + plain;
    }
    flush(&p);
}
