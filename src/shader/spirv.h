/* A SPIR-V module as Slang writes it: instructions, types, and how types lie in memory. */
#pragma once

#include "shader/support.h"

#include <spirv/unified1/spirv.h>

/* Newer than some distributions' headers. */
enum { OP_QUAD_ALL = 5110, OP_QUAD_ANY = 5111 };

typedef struct {
    uint32_t op, type, id; /* 0 where it has no type or result */
    uint32_t count;
    const uint32_t *args;
} Instruction;

typedef struct Type Type;

typedef struct {
    const char *name;
    const Type *type;
    uint32_t offset, matrix_stride;
    bool is_row_major; /* in SPIR-V's terms; its columns are HLSL's rows */
} Member;

struct Type {
    SpvOp kind;
    uint32_t id;
    uint32_t bits; /* of a number */
    bool is_signed;
    uint32_t count;      /* of components, columns, elements or members */
    const Type *element; /* also what a pointer points to, and an image's scalar */
    uint32_t stride;     /* of an array in memory */
    const Member *members;
    bool is_wrapper; /* a struct that Slang put around an array or matrix */
    bool is_block;   /* a struct that is a whole buffer */
    SpvStorageClass storage;
    SpvDim shape;
    bool is_layered, is_multisampled, is_writable;
};

/* What is known of an id. */
typedef struct {
    const Instruction *definition;
    const Type *type; /* if it names one */
    const char *name, *hlsl_type;
    uint32_t stride;
    SpvBuiltIn builtin;
    bool is_block, is_read_only, is_coherent, is_precise;
    Vec(Member) members;
} Entity;

typedef struct {
    Vec(Instruction) instructions;
    Entity *entities;
    uint32_t id_count, entry, group_size[3];
} Module;

Module module_parse(Arena *arena, const uint32_t *words, size_t count);

static inline const Type *module_type_of(const Module *module, uint32_t id) {
    return module->entities[module->entities[id].definition->type].type;
}

/* Whether the id is an integer constant. */
bool module_constant(const Module *module, uint32_t id, uint32_t *value);

static inline bool type_is_scalar(const Type *type) {
    return type->kind == SpvOpTypeBool || type->kind == SpvOpTypeInt || type->kind == SpvOpTypeFloat;
}

/* The scalar of a vector, matrix or array, or the innermost element otherwise. */
const Type *type_innermost(const Type *type);

static inline const Type *type_part(const Type *type, uint32_t index) {
    return type->kind == SpvOpTypeStruct ? type->members[index].type : type->element;
}

/* A value's place in a buffer. */
typedef struct {
    const Type *type;
    uint32_t offset;
    const Member *member;      /* the nearest around it, which says how matrices lie */
    uint32_t component_stride; /* of a vector that is part of a matrix, or 0 */
} Layout;

/* The bytes from one part of a vector, matrix or array to the next. */
uint32_t layout_step(Layout layout);
Layout layout_part(Layout layout, uint32_t index);

/* The offset after its last byte. */
uint32_t layout_end(Layout layout);
