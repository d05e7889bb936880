/* The state of a translation. The kernel is one C function: calls are inlined, blocks are labels, and each result is a
 * variable. Pointers exist only here, as places, so that every access knows its bounds. NVVM does all optimising.
 *
 * Integers are unsigned, so that they wrap. A half is a float that is rounded after each operation. Vectors, matrices
 * and arrays are all Row<T, N> (runtime.cuh). */
#pragma once

#include "shader/translate/translate.h"

typedef enum {
    NOT_A_PLACE,
    PLACE_VARIABLE,  /* `text` is an lvalue */
    PLACE_RESOURCES, /* a resource, or an array of them */
    PLACE_MEMORY,    /* `text` is an address, to which the layout's offset is added */
} PlaceKind;

typedef struct {
    const Type *type; /* for a place, what is there */
    const char *text;
    PlaceKind place;
    bool is_table;     /* a variable that stands for a constant */
    const char *guard; /* whether the place is in range, or NULL if it always is */

    /* The resources that it may be, or be in; `selector` chooses among several. */
    Resource *const *resources;
    uint32_t resource_count;
    const char *selector;

    Layout layout;
    uint32_t alignment;
    const char *size; /* of the buffer */
    Reading reading;  /* in a constant buffer; its name is NULL at the top */
    bool reading_is_fixed;
    const Resource *known; /* which image or sampler it is, unless that is left to run time */
    uint32_t sampler;      /* the id of a sampled image's */
} Value;

/* How a block keeps `wave`, the mask of the lanes that run together. */
typedef struct {
    bool is_tracked;     /* its branch divides the mask */
    bool rejoins;        /* the lanes of a header meet again here */
    bool some_may_leave; /* on the way from that header */
    uint32_t loop_end;   /* if it heads a loop */
} WaveFlow;

typedef struct {
    Arena *arena, *lasting;
    const Interface *interface;
    const Module *module;
    Value *values;
    const char **type_names;
    Vec(const char *) struct_bodies;
    Text globals, locals, body;
    Translation result;
    uint32_t site, written_site, names;
    bool leaves_overruns; /* of variables, for `lockstep check` to report */

    WaveFlow *flows;
    struct Block *blocks;
    signed char *uses_waves; /* by function: 0 unknown, 1 yes, -1 no */
} Writer;

#define text(w, ...) arena_format((w)->arena, __VA_ARGS__)

/* writer.c */
void emit(Writer *w, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void unsupported(Writer *w, const char *what);
const char *c_type(Writer *w, const Type *type);
const char *new_variable(Writer *w, const char *type);

/* Makes a variable for the instruction's result. */
Value define(Writer *w, const Instruction *in);

/* The same, set to an expression. */
void define_as(Writer *w, const Instruction *in, const char *expression);

Value value_of(Writer *w, uint32_t id);

/* An id as a C expression. */
const char *operand(Writer *w, uint32_t id);

/* A part of a composite. A scalar is each of its own components. */
Value part_of(Writer *w, Value value, uint32_t index);
static inline uint32_t component_count(const Type *type) { return type_is_scalar(type) ? 1 : type->count; }
static inline const Type *result_type(const Writer *w, const Instruction *in) {
    return w->module->entities[in->type].type;
}

/* A scalar as an unsigned integer of its width, and back. */
const char *to_bits(Writer *w, const Type *type, const char *value);
const char *from_bits(Writer *w, const Type *type, const char *bits);

/* Each of these returns false if the instruction is not its own. */
bool write_arithmetic(Writer *w, const Instruction *in);
bool write_memory(Writer *w, const Instruction *in);
bool write_image(Writer *w, const Instruction *in);
bool write_wave(Writer *w, const Instruction *in);

/* resources.c */
Value global_place(Writer *w, const Instruction *variable);

/* The Buffer, Image or Sampler that a place of resources stands for. */
const char *resource_handle(Writer *w, Value place);

/* The members of an Image or a Sampler that are constants of the kernel. */
const char *setting_numbers(Writer *w, const Resource *resource);
const char *kernel_parameters(Writer *w);

/* memory.c */
void write_store(Writer *w, Value place, Value value);

/* waves.c. If it does, this fills in the flows of its blocks. */
bool function_uses_waves(Writer *w, uint32_t function);
