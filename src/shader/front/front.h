/* HLSL to SPIR-V, by Slang. */
#pragma once

#include "shader/support.h"

#include <lockstep/shader.h>

typedef struct {
    const char *name, *text;
} Note;

typedef Vec(Note) Notes;

typedef enum { DECLARED_VALUE = 'v', DECLARED_READABLE = 'r', DECLARED_WRITABLE = 'w' } Declared;

/* The text of a default that is an attribute of a resource. */
#define COHERENT "globallycoherent"

/* The module, and what SPIR-V does not say. */
typedef struct {
    const uint32_t *words;
    size_t word_count;
    const char *entry, *warnings;
    Notes declared; /* every resource and constant, used or not, with a Declared letter and a digit for its channels */
    Notes defaults; /* the initialisers of constants and the states of samplers, as lockstep_set() takes them */
} Compiled;

/* Refuses with the compiler's messages. The result is in `lasting`, and stays in the cache until a file that it came
 * from changes. */
Compiled front_compile(Arena *arena, Arena *lasting, const char *path, const LockstepShaderOptions *given);
