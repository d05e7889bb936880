/* A thin layer over LLVM's builder, so that emitting code reads like the formula. */
#include "codegen/emitter.h"

#include <string.h>

enum { MAX_ELEMENTS = 8 * MAX_LANES, MAX_ARGUMENTS = 8 };

Type int_type(const Emitter *e, IrType type) { return LLVMIntTypeInContext(e->llvm, ir_bits(type)); }

Type float_type(const Emitter *e, IrType type) {
    if (type == IR_I16) return LLVMHalfTypeInContext(e->llvm);
    return type == IR_I32 ? LLVMFloatTypeInContext(e->llvm) : LLVMDoubleTypeInContext(e->llvm);
}

static bool is_vector_type(Type type) { return LLVMGetTypeKind(type) == LLVMVectorTypeKind; }
static Type element_of(Type type) { return is_vector_type(type) ? LLVMGetElementType(type) : type; }
bool is_vector(Value value) { return is_vector_type(LLVMTypeOf(value)); }

Type shaped_like(Type element, Value model) {
    return is_vector(model) ? LLVMVectorType(element, LLVMGetVectorSize(LLVMTypeOf(model))) : element;
}

Value constant(Type type, uint64_t bits) {
    Type element = element_of(type);
    Value scalar = LLVMConstInt(element, bits & low_bits(LLVMGetIntTypeWidth(element)), false), all[MAX_ELEMENTS];
    if (type == element) return scalar;
    for (unsigned i = 0; i < LLVMGetVectorSize(type); i++) all[i] = scalar;
    return LLVMConstVector(all, LLVMGetVectorSize(type));
}

Value constant_vector(Type element, const uint64_t *bits, unsigned count) {
    Value all[MAX_ELEMENTS];
    for (unsigned i = 0; i < count; i++) all[i] = constant(element, bits[i]);
    return LLVMConstVector(all, count);
}

Value lane_numbers(const Emitter *e, Type element, unsigned first) {
    uint64_t numbers[MAX_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++) numbers[lane] = first + lane;
    return constant_vector(element, numbers, e->lanes);
}

bool is_all_ones(Value value) { return value == LLVMConstAllOnes(LLVMTypeOf(value)); }

/* Constant masks are common, and what they rule out should cost nothing to compile. */
Value binary(Emitter *e, LLVMOpcode opcode, Value x, Value y) {
    if (opcode == LLVMAnd || opcode == LLVMOr) {
        if (x == y) return x;
        if (LLVMIsNull(x) || is_all_ones(x)) return LLVMIsNull(x) == (opcode == LLVMAnd) ? x : y;
        if (LLVMIsNull(y) || is_all_ones(y)) return LLVMIsNull(y) == (opcode == LLVMAnd) ? y : x;
    }
    return opcode == LLVMAdd && LLVMIsNull(y) ? x : LLVMBuildBinOp(e->builder, opcode, x, y, "");
}

Value binary_imm(Emitter *e, LLVMOpcode opcode, Value x, uint64_t y) {
    return binary(e, opcode, x, constant(LLVMTypeOf(x), y));
}

Value compare(Emitter *e, LLVMIntPredicate predicate, Value x, Value y) {
    return LLVMBuildICmp(e->builder, predicate, x, y, "");
}

Value choose(Emitter *e, Value condition, Value if_true, Value if_false) {
    if (LLVMIsNull(condition) || is_all_ones(condition)) return LLVMIsNull(condition) ? if_false : if_true;
    return LLVMBuildSelect(e->builder, condition, if_true, if_false, "");
}

Value reinterpret(Emitter *e, Value value, Type element) {
    Type type = shaped_like(element, value);
    if (LLVMIsABitCastInst(value) && LLVMTypeOf(LLVMGetOperand(value, 0)) == type) return LLVMGetOperand(value, 0);
    return LLVMBuildBitCast(e->builder, value, type, "");
}

Value as_int(Emitter *e, Value value) {
    switch (LLVMGetTypeKind(element_of(LLVMTypeOf(value)))) {
    case LLVMHalfTypeKind: return reinterpret(e, value, int_type(e, IR_I16));
    case LLVMFloatTypeKind: return reinterpret(e, value, e->i32);
    case LLVMDoubleTypeKind: return reinterpret(e, value, e->i64);
    default: return value;
    }
}

Value as_float(Emitter *e, Value value) {
    Type element = element_of(LLVMTypeOf(value));
    if (LLVMGetTypeKind(element) != LLVMIntegerTypeKind) return value;
    return reinterpret(e, value, float_type(e, element == e->i32 ? IR_I32 : element == e->i64 ? IR_I64 : IR_I16));
}

Value resize(Emitter *e, Value value, Type element, bool is_signed) {
    return LLVMBuildIntCast2(e->builder, as_int(e, value), shaped_like(element, value), is_signed, "");
}

Value splat(Emitter *e, Value scalar, unsigned count) {
    Value none = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), count));
    Value first = LLVMBuildInsertElement(e->builder, none, scalar, constant(e->i32, 0), "");
    return LLVMBuildShuffleVector(e->builder, first, none, LLVMConstNull(LLVMVectorType(e->i32, count)), "");
}

Value lane_of(Emitter *e, Value vector, Value lane) { return LLVMBuildExtractElement(e->builder, vector, lane, ""); }

static Value shuffle(Emitter *e, Value x, Value y, const int *picks, unsigned count) {
    Value indices[MAX_ELEMENTS];
    for (unsigned i = 0; i < count; i++)
        indices[i] = picks[i] < 0 ? LLVMGetPoison(e->i32) : constant(e->i32, (unsigned)picks[i]);
    return LLVMBuildShuffleVector(e->builder, x, y, LLVMConstVector(indices, count), "");
}

static bool is_identity(const int *picks, unsigned count, unsigned first) {
    for (unsigned i = 0; i < count; i++)
        if (picks[i] >= 0 && picks[i] != (int)(first + i)) return false;
    return true;
}

Value join_vectors(Emitter *e, const Value *vectors, unsigned count) {
    if (count == 1) return vectors[0];
    Value low = join_vectors(e, vectors, count / 2), high = join_vectors(e, vectors + count / 2, count / 2);
    int picks[MAX_ELEMENTS];
    unsigned length = 2 * LLVMGetVectorSize(LLVMTypeOf(low));
    for (unsigned i = 0; i < length; i++) picks[i] = (int)i;
    return shuffle(e, low, high, picks, length);
}

/* A tree of two-source shuffles, each of which leaves its lanes where the result wants them. */
static Value rearrange_range(Emitter *e, const Value *sources, int first, int end, const int *picks, unsigned count) {
    int length = (int)LLVMGetVectorSize(LLVMTypeOf(sources[0])), middle = first + (end - first + 2) / 4 * 2;
    int own[MAX_ELEMENTS];
    bool used[2] = {false, false}, leaf = end - first <= 2;
    for (unsigned i = 0; i < count; i++) {
        bool inside = picks[i] >= first * length && picks[i] < end * length, high = picks[i] >= middle * length;
        own[i] = !inside ? -1 : leaf ? picks[i] - first * length : (int)(i + high * count);
        used[high] |= inside;
    }
    for (int i = 0; leaf && length == (int)count && i < end - first; i++)
        if (is_identity(own, count, (unsigned)i * count)) return sources[first + i];
    if (leaf) return shuffle(e, sources[first], sources[end - 1], own, count);
    if (!used[0] || !used[1])
        return rearrange_range(e, sources, used[0] ? first : middle, used[0] ? middle : end, picks, count);
    Value low = rearrange_range(e, sources, first, middle, picks, count);
    return shuffle(e, low, rearrange_range(e, sources, middle, end, picks, count), own, count);
}

Value rearrange(Emitter *e, const Value *sources, unsigned source_count, const int *picks, unsigned count) {
    int complete[MAX_ELEMENTS], some = 0;
    for (unsigned i = 0; i < count; i++) some = picks[i] >= 0 ? picks[i] : some;
    /* Spare lanes stay in place in a source that is used anyway: poison must not reach a mask or an address. */
    int length = (int)LLVMGetVectorSize(LLVMTypeOf(sources[0]));
    for (unsigned i = 0; i < count; i++)
        complete[i] = picks[i] >= 0 ? picks[i] : some / length * length + (int)i % length;
    return rearrange_range(e, sources, 0, (int)source_count, complete, count);
}

Value intrinsic(Emitter *e, const char *name, unsigned type_count, Type *types, unsigned arg_count, Value *args) {
    Value callee = LLVMGetIntrinsicDeclaration(e->module, LLVMLookupIntrinsicID(name, strlen(name)), types, type_count);
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(callee), callee, args, arg_count, "");
}

Value intrinsic_of(Emitter *e, const char *name, unsigned arg_count, Value *args) {
    return intrinsic(e, name, 1, (Type[]){LLVMTypeOf(args[0])}, arg_count, args);
}

Value offset_by(Emitter *e, Value pointer, Value bytes) {
    return LLVMBuildGEP2(e->builder, e->i8, pointer, &bytes, 1, "");
}

Value offset_imm(Emitter *e, Value pointer, int64_t bytes) {
    return bytes ? offset_by(e, pointer, constant(e->i64, (uint64_t)bytes)) : pointer;
}

Value load(Emitter *e, Type type, Value pointer) {
    Value access = LLVMBuildLoad2(e->builder, type, pointer, "");
    LLVMSetAlignment(access, 1);
    return access;
}

Value store(Emitter *e, Value value, Value pointer) {
    Value access = LLVMBuildStore(e->builder, value, pointer);
    LLVMSetAlignment(access, 1);
    return access;
}

static Value in_prologue(Emitter *e, Type type, bool allocate, size_t offset) {
    LLVMBasicBlockRef current = LLVMGetInsertBlock(e->builder);
    set_block(e, e->prologue);
    Value value =
        allocate ? LLVMBuildAlloca(e->builder, type, "") : load(e, type, offset_imm(e, e->context, (int64_t)offset));
    set_block(e, current);
    return value;
}

Value stack_variable(Emitter *e, Type type) { return in_prologue(e, type, true, 0); }
Value context_field(Emitter *e, Type type, size_t offset) { return in_prologue(e, type, false, offset); }

Value stack_bytes(Emitter *e, size_t bytes) {
    Value memory = stack_variable(e, LLVMArrayType2(e->i8, bytes));
    LLVMSetAlignment(memory, 64);
    return memory;
}

Value call_pointer(Emitter *e, Value function, Type result, unsigned arg_count, Value *args) {
    Type types[MAX_ARGUMENTS];
    for (unsigned i = 0; i < arg_count; i++) types[i] = LLVMTypeOf(args[i]);
    return LLVMBuildCall2(e->builder, LLVMFunctionType(result, types, arg_count, false), function, args, arg_count, "");
}

LLVMBasicBlockRef new_block(Emitter *e) { return LLVMAppendBasicBlockInContext(e->llvm, e->function, ""); }
void set_block(Emitter *e, LLVMBasicBlockRef block) { LLVMPositionBuilderAtEnd(e->builder, block); }

Value new_phi(Emitter *e, Value initial, LLVMBasicBlockRef from) {
    Value phi = LLVMBuildPhi(e->builder, LLVMTypeOf(initial), "");
    LLVMAddIncoming(phi, &initial, &from, 1);
    return phi;
}

void add_incoming(Emitter *e, Value phi, Value value) {
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder);
    LLVMAddIncoming(phi, &value, &from, 1);
}

void annotate(Emitter *e, Value instruction, const char *kind, Value node) {
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(e->llvm, kind, (unsigned)strlen(kind)), node);
}

void expect(Emitter *e, Value branch, bool likely) {
    enum { LIKELY_WEIGHT = 1000 };
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(e->llvm, "branch_weights", strlen("branch_weights")),
                                 LLVMValueAsMetadata(constant(e->i32, likely ? LIKELY_WEIGHT : 1)),
                                 LLVMValueAsMetadata(constant(e->i32, likely ? 1 : LIKELY_WEIGHT))};
    annotate(e, branch, "prof",
             LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, weights, COUNT_OF(weights))));
}

Choice begin_if(Emitter *e, Value condition, bool likely) {
    LLVMBasicBlockRef then = new_block(e);
    Choice choice = {new_block(e), NULL, NULL};
    expect(e, LLVMBuildCondBr(e->builder, condition, then, choice.other), likely);
    set_block(e, then);
    return choice;
}

void begin_else(Emitter *e, Choice *choice) {
    choice->then_end = LLVMGetInsertBlock(e->builder);
    LLVMBuildBr(e->builder, choice->done = new_block(e));
    set_block(e, choice->other);
}

void end_if(Emitter *e, Choice *choice) {
    if (choice->done)
        choice->other = LLVMGetInsertBlock(e->builder);
    else
        choice->done = choice->other;
    LLVMBuildBr(e->builder, choice->done);
    set_block(e, choice->done);
}
