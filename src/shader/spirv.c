#define SPV_ENABLE_UTILITY_CODE
#include "shader/spirv.h"

#include "base/bits.h"

#include <string.h>

extern inline void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

enum { HEADER_WORDS = 5, BOUND_WORD = 3, IMAGE_IS_STORAGE = 2 };

static Instruction decode(const uint32_t *words) {
    Instruction instruction = {.op = *words & SpvOpCodeMask, .args = words + 1};
    bool has_result, has_type;
    SpvHasResultAndType(instruction.op, &has_result, &has_type);
    if (instruction.op == OP_QUAD_ALL || instruction.op == OP_QUAD_ANY) has_result = has_type = true;
    if (has_type) instruction.type = *instruction.args++;
    if (has_result) instruction.id = *instruction.args++;
    instruction.count = (*words >> SpvWordCountShift) - (uint32_t)(instruction.args - words);
    return instruction;
}

static Member *member_of(Arena *arena, Entity *entity, uint32_t index) {
    while (entity->members.count <= index) vec_push(arena, &entity->members, (Member){.name = ""});
    return &entity->members.items[index];
}

static void decorate(Entity *entity, const uint32_t *args) {
    switch (args[0]) {
    case SpvDecorationArrayStride: entity->stride = args[1]; break;
    case SpvDecorationBuiltIn: entity->builtin = args[1]; break;
    case SpvDecorationBlock: entity->is_block = true; break;
    case SpvDecorationNonWritable: entity->is_read_only = true; break;
    case SpvDecorationCoherent:
    case SpvDecorationVolatile: entity->is_coherent = true; break;
    case SpvDecorationNoContraction: entity->is_precise = true; break;
    case SpvDecorationUserTypeGOOGLE: entity->hlsl_type = (const char *)&args[1]; break;
    default: break;
    }
}

static void decorate_member(Member *member, const uint32_t *args) {
    if (args[0] == SpvDecorationOffset) member->offset = args[1];
    if (args[0] == SpvDecorationMatrixStride) member->matrix_stride = args[1];
    if (args[0] == SpvDecorationRowMajor) member->is_row_major = true;
}

bool module_constant(const Module *module, uint32_t id, uint32_t *value) {
    const Instruction *definition = module->entities[id].definition;
    if (definition->op != SpvOpConstant && definition->op != SpvOpSpecConstant) return false;
    *value = definition->args[0];
    return module_type_of(module, id)->kind == SpvOpTypeInt && (definition->count == 1 || !definition->args[1]);
}

static void define_type(Arena *arena, Module *module, const Instruction *instruction) {
    Entity *entities = module->entities, *entity = &entities[instruction->id];
    const uint32_t *args = instruction->args;
    Type *type = arena_new(arena, Type);
    *type = (Type){.kind = instruction->op, .id = instruction->id, .stride = entity->stride};
    entity->type = type;
    switch (type->kind) {
    case SpvOpTypeBool: type->bits = 32; break;   /* in memory */
    case SpvOpTypeInt: type->is_signed = args[1]; /* fall through */
    case SpvOpTypeFloat: type->bits = args[0]; break;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix: type->count = args[1]; /* fall through */
    case SpvOpTypeRuntimeArray:
    case SpvOpTypeSampledImage: type->element = entities[args[0]].type; break;
    case SpvOpTypeArray:
        type->element = entities[args[0]].type;
        if (!module_constant(module, args[1], &type->count)) refuse(arena, "an array's size is not a plain constant");
        break;
    case SpvOpTypePointer:
        type->storage = args[0];
        type->element = entities[args[1]].type;
        if (!type->element) refuse(arena, "pointers are not supported");
        break;
    case SpvOpTypeImage:
        type->element = entities[args[0]].type;
        type->shape = args[1];
        type->is_layered = args[3];
        type->is_multisampled = args[4];
        type->is_writable = args[5] == IMAGE_IS_STORAGE;
        break;
    case SpvOpTypeStruct:
        type->count = instruction->count;
        for (uint32_t i = 0; i < type->count; i++) member_of(arena, entity, i)->type = entities[args[i]].type;
        type->members = entity->members.items;
        type->is_block = entity->is_block;
        type->is_wrapper = entity->name && type->count == 1 &&
                           (starts_with(entity->name, "_Array_") || starts_with(entity->name, "_MatrixStorage_"));
        break;
    default: break;
    }
}

static void note_instruction(Arena *arena, Module *module, const Instruction *instruction) {
    const uint32_t *args = instruction->args;
    Entity *entities = module->entities;
    if (instruction->id) entities[instruction->id].definition = instruction;
    switch (instruction->op) {
    case SpvOpEntryPoint: module->entry = args[1]; break;
    case SpvOpExecutionMode:
        if (args[1] == SpvExecutionModeLocalSize) memcpy(module->group_size, args + 2, sizeof module->group_size);
        break;
    case SpvOpName: entities[args[0]].name = (const char *)&args[1]; break;
    case SpvOpMemberName: member_of(arena, &entities[args[0]], args[1])->name = (const char *)&args[2]; break;
    case SpvOpDecorate:
    case SpvOpDecorateString: decorate(&entities[args[0]], args + 1); break;
    case SpvOpMemberDecorate: decorate_member(member_of(arena, &entities[args[0]], args[1]), args + 2); break;
    case SpvOpTypeRayQueryKHR:
    case SpvOpTypeAccelerationStructureKHR: refuse(arena, "ray queries are not supported");
    default:
        if (instruction->op >= SpvOpTypeVoid && instruction->op <= SpvOpTypeFunction)
            define_type(arena, module, instruction);
        else if (instruction->id && !instruction->type && instruction->op > SpvOpLabel)
            refuse(arena, "the shader uses a type that is not supported (SPIR-V opcode %u)", instruction->op);
    }
}

Module module_parse(Arena *arena, const uint32_t *words, size_t count) {
    if (count < HEADER_WORDS || words[0] != SpvMagicNumber) refuse(arena, "Slang made no code");
    Module module = {.id_count = words[BOUND_WORD]};
    module.entities = arena_array(arena, Entity, module.id_count);
    for (size_t at = HEADER_WORDS, length; at < count; at += length) {
        length = words[at] >> SpvWordCountShift;
        if (!length || at + length > count) refuse(arena, "the shader has a constant or a string that is too large");
        vec_push(arena, &module.instructions, decode(words + at));
    }
    vec_each(instruction, &module.instructions) note_instruction(arena, &module, instruction);
    return module;
}

const Type *type_innermost(const Type *type) {
    while (type->kind == SpvOpTypeVector || type->kind == SpvOpTypeMatrix || type->kind == SpvOpTypeArray)
        type = type->element;
    return type;
}

uint32_t layout_step(Layout layout) {
    uint32_t scalar = type_innermost(layout.type)->bits / 8;
    if (layout.type->kind == SpvOpTypeVector) return layout.component_stride ? layout.component_stride : scalar;
    if (layout.type->kind == SpvOpTypeMatrix)
        return layout.member->is_row_major ? scalar : layout.member->matrix_stride;
    return layout.type->stride;
}

Layout layout_part(Layout layout, uint32_t index) {
    const Type *type = layout.type;
    if (type->kind == SpvOpTypeStruct)
        return (Layout){type->members[index].type, layout.offset + type->members[index].offset, &type->members[index],
                        0};
    bool is_strided = type->kind == SpvOpTypeMatrix && layout.member->is_row_major;
    return (Layout){type->element, layout.offset + index * layout_step(layout), layout.member,
                    is_strided ? layout.member->matrix_stride : 0};
}

uint32_t layout_end(Layout layout) {
    if (type_is_scalar(layout.type)) return layout.offset + layout.type->bits / 8;
    uint32_t end = layout.offset, count = layout.type->count;
    /* packoffset may put members in any order. */
    for (uint32_t i = layout.type->kind == SpvOpTypeStruct ? 0 : count - 1; i < count; i++) {
        uint32_t part_end = layout_end(layout_part(layout, i));
        end = MAX(end, part_end);
    }
    return end;
}
