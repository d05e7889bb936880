/* Every distinct name met while loading, with what it currently means. One hash lookup resolves a word. */
#pragma once

#include "ptx/syntax.h"

typedef struct Name {
    const char *text;
    uint32_t length, hash;
    const PtxForm *form; /* as an instruction */
    /* Each of these is 1 + an index into one of the parser's lists, or 0. */
    uint32_t binding; /* its innermost declaration */
    uint32_t range;   /* its innermost declaration as the stem of name<count> */
    uint32_t pending; /* its latest use as a label that is not resolved yet */
    /* A name such as %r12 may be member `number` of a range declared for its stem. */
    struct Name *stem;
    uint32_t number;
    PtxSymbol *exported; /* the linker's choice among the objects' definitions */
    uint32_t registers;  /* of the kernel so named */
} Name;

typedef struct {
    Arena *arena;
    Name **slots;
    uint32_t count, capacity;
} Names;

/* `text` must outlive the table. */
Name *names_intern(Names *names, const char *text, size_t length);
