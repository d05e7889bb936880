/* LLVM drops the line of an access that it moves out of a loop, so that a debugger does not seem to jump. A report
 * needs that line. Annotations survive the move, so each access is annotated with the number of its line. */
#include "opencl/compiler/compiler.h"

#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

static Vec(LLVMMetadataRef) places;

static bool is_access(LLVMValueRef inst) { return LLVMIsALoadInst(inst) || LLVMIsAStoreInst(inst); }
static bool has_line(LLVMValueRef value) { return LLVMIsAInstruction(value) && LLVMGetDebugLocLine(value); }

static unsigned annotation_kind(LLVMValueRef function) {
    return LLVMGetMDKindIDInContext(LLVMGetTypeContext(LLVMTypeOf(function)), "annotation", strlen("annotation"));
}

void note_lines(LLVMValueRef function) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    Values all = instructions_of(function);
    vec_each(inst, &all) {
        if (!is_access(*inst) || !has_line(*inst)) continue;
        const char *number = text_format("%u", places.count);
        LLVMMetadataRef text = LLVMMDStringInContext2(context, number, strlen(number));
        LLVMSetMetadata(*inst, annotation_kind(function),
                        LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &text, 1)));
        vec_push(&command_arena, &places, LLVMInstructionGetDebugLoc(*inst));
    }
}

/* An access that LLVM made anew takes the line of what it is used for, through any phis. */
static LLVMMetadataRef line_of_user(LLVMValueRef value, unsigned depth) {
    LLVMMetadataRef place = has_line(value) ? LLVMInstructionGetDebugLoc(value) : NULL;
    for (LLVMUseRef use = LLVMGetFirstUse(value); use && depth && !place; use = LLVMGetNextUse(use))
        place = line_of_user(LLVMGetUser(use), depth - 1);
    return place;
}

void restore_lines(LLVMValueRef function) {
    enum { DEEPEST = 3 };
    Values all = instructions_of(function);
    vec_each(inst, &all) {
        if (!is_access(*inst) || has_line(*inst)) continue;
        LLVMValueRef note = LLVMGetMetadata(*inst, annotation_kind(function));
        unsigned length = 0;
        const char *number = note ? LLVMGetMDString(LLVMGetOperand(note, 0), &length) : NULL;
        unsigned long index = number ? strtoul(text_format("%.*s", (int)length, number), NULL, 10) : places.count;
        LLVMMetadataRef place = index < places.count ? places.items[index] : line_of_user(*inst, DEEPEST);
        if (place) LLVMInstructionSetDebugLoc(*inst, place);
    }
}
