/* The objects of global memory, alive and lately freed. Hold the lock, unless a function says otherwise. */
#pragma once

#include "check/check.h"
#include "check/findings.h"

/* What is known of a byte. */
enum { BYTE_FRESH, BYTE_DEFINED = IR_STATE_DEFINED, BYTE_HOLDS_UNDEFINED, BYTE_IN_FLIGHT = 4 };

/* Arrays of those states can be read a word at a time up to their end. */
enum { STATE_SLACK = 8 };

typedef enum {
    OBJECT_INTERNAL,
    OBJECT_ALLOCATION, /* the program's own */
    OBJECT_ARRAY,      /* for textures and surfaces */
    OBJECT_VARIABLE,
    OBJECT_MAPPING, /* one of several that a pointer may run through */
    OBJECT_HEAP,    /* from malloc in a kernel */
} ObjectRole;

typedef struct Object {
    uint64_t start, bytes;
    char *host;
    MemoryKind kind;
    ObjectRole role;
    const char *name; /* of a variable, while its module is loaded */
    const void *owner;
    bool shares_pages; /* its first and last, with the rest of the program, even with its stack */
    Place made, ended;

    /* Kernels read these without the lock. */
    atomic_bool freed, displaced;
    CheckClock *freed_after; /* the work that may still use it, if it was freed in a stream */
    uint8_t *_Atomic states; /* NULL while every byte is defined */

    uint64_t defined_bytes; /* a prefix that is known to be */
    struct Footprint *footprints;
    struct Object *prev, *next; /* among the living, or the dead */
} Object;

static inline bool host_can_touch(const Object *object) { return object->kind != MEMORY_DEVICE; }

/* NULL if there is none. The last takes a host address. */
Object *object_at(uint64_t address);
Object *object_on_page(uint64_t address);
Object *object_behind(const void *host);

/* It displaces any that it overlaps. NULL if there is no memory. */
Object *object_create(uint64_t start, uint64_t bytes, MemoryKind kind, ObjectRole role);
void object_start_undefined(Object *object);
void object_end(Object *object, const Place *place);
void object_define(Object *object, uint64_t offset, uint64_t bytes);

/* Its states, which are made if it has none. NULL if there is no memory, or if its writes may go unseen. */
uint8_t *object_states(Object *object);

/* poison.c, for memory that the host can touch. The second needs no lock. */
void object_poison(Object *object);
void object_notice_host_writes(const Object *object, uint64_t offset, uint64_t bytes);

/* These two free memory that a kernel may be looking at, so no other work may be running. */
void object_review_states(Object *object);
void objects_forget_oldest(void);

/* Such as "a 400-byte allocation". */
const char *object_describe(const Object *object, char *text, size_t size);

/* Notes where it was made and, if it has been, freed. */
void object_add_notes(const Object *object, json_t *finding);

/* For the observer. They take the lock. */
void objects_allocated(const Allocation *allocation);
void objects_freed(uint64_t address);
void objects_name_variables(const Module *module);
void objects_forget_module(const Module *module);
