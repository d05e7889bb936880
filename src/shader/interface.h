/* What a shader declares, and what the program has bound to it. */
#pragma once

#include "shader/front/front.h"
#include "shader/spirv.h"

/* The values are those of textures.cuh. */
typedef enum { ADDRESS_CLAMP, ADDRESS_WRAP, ADDRESS_MIRROR, ADDRESS_BORDER, ADDRESS_MIRROR_ONCE } AddressMode;
enum { PASSES_LESS = 1, PASSES_EQUAL = 2, PASSES_GREATER = 4 };

/* What code is compiled for. */
typedef struct {
    LockstepFormat format;
    uint32_t is_point, passes;
    AddressMode address[3];
} Setting;

/* Bytes of a constant buffer that the code reads together. */
typedef struct {
    const char *name;
    uint32_t offset, end;
} Reading;

typedef struct Resource {
    LockstepResource facts;
    uint32_t number;
    const Type *type; /* the block, image or sampler */
    struct Resource *counter;
    bool is_coherent, is_loose, is_absent;
    Setting setting;

    LockstepBuffer *buffer;
    size_t offset;
    unsigned long long address; /* of a launch */
    uint32_t size[3];           /* bytes for a buffer, and texels otherwise */

    /* Of a constant buffer. It is a parameter of the kernel if it fits, and is copied to `buffer` if not. */
    bool is_parameter, is_ready;
    char *bytes;
    bool *is_set; /* by byte */
    Vec(Reading) readings;
} Resource;

static inline bool is_image(const Resource *resource) { return resource->facts.dimensions > 0; }

/* How many sizes follow its address among the kernel's parameters. */
static inline uint32_t size_parameter_count(const Resource *resource) {
    return is_image(resource) ? 3 : resource->facts.kind != LOCKSTEP_CONSTANTS;
}

/* The resources of a global variable: one, or an array's. */
typedef Vec(Resource *) Resources;

typedef struct {
    Module module;
    Resources resources, *by_variable;
    Resources absent; /* from the module, being unused; whatever is given to them is ignored */
} Interface;

Interface interface_read(Arena *arena, const Compiled *compiled);

/* NULL if there is none. */
Resource *interface_find(const Interface *interface, const char *name);

/* Whether `name` is `whole`, or a member or element of it. */
bool name_is_within(const char *name, const char *whole);

/* Between the numbers of a constant, or the words of a sampler. */
#define VALUE_SEPARATORS ", \t\r\n;(){}[]"

/* A constant, or a part of one, or a whole constant buffer. */
typedef struct {
    Resource *block; /* NULL if there is none of that name */
    Layout layout;
} Constant;

Constant constant_find(Arena *arena, const Interface *interface, const char *name);
void constant_set_numbers(Arena *arena, Constant constant, const char *name, size_t count, const long double *numbers);
void constant_set_text(Arena *arena, Constant constant, const char *name, const char *text);
void constant_set_bytes(Arena *arena, Constant constant, const char *name, size_t size, const void *bytes);

/* The first reading of which nothing has been set, or NULL. */
const Reading *constants_find_unset(const Resource *block);

/* The state that a sampler's name suggests, such as `PointWrap`; otherwise Direct3D's default, linear and clamped. */
void sampler_set_by_name(Resource *sampler);
void sampler_set_text(Arena *arena, Resource *sampler, const char *text);
