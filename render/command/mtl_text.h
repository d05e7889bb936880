/* Joins an OBJ file's material libraries into one, in the plainest form and with only what is drawn. */
#pragma once

#include "lines.h"
#include "reader.h"

/* For faces that name none. */
#define NO_MATERIAL "(null)"

typedef struct {
    FILE *text;
    ModelFile *file;
    void *names; /* a tree of the materials so far */
    const char *current;
    bool lacks_file;
} Library;

/* Adds those that an `mtllib` line names. */
void read_libraries(Library *library, Lines *lines);

/* Defines the material as that grey, unless a library has it. */
void require_material(Library *library, const char *name, double grey);
