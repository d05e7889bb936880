/* Between a file's array and a shader's resource. docs/hlsl.md has the rules. */
#pragma once

#include "cli/dispatch/array.h"

#include <lockstep/shader.h>

/* The elements or texels of a resource along each of its axes, outermost first. */
typedef struct {
    uint32_t rank;
    uint64_t lengths[MOST_AXES];
} Extent;

typedef struct {
    const char *name;
    ArrayFile in, out; /* with no path if there is none */
    Extent size;       /* from --size, or of rank 0 */

    const LockstepResource *resource;
    Array array; /* as the device holds it */
    Extent extent;
    LockstepBuffer *buffer;
} Binding;

uint64_t extent_count(const Extent *extent);

static inline bool binds_image(const Binding *binding) { return binding->resource->dimensions > 0; }

/* Each sets the array and the extent. */
void binding_read(Binding *binding);
void binding_make_empty(Binding *binding, Extent extent);

/* Of a texture or a typed buffer. */
LockstepFormat binding_format(const Binding *binding);

/* Quits unless the array can be written to the output. */
void binding_check_output(const Binding *binding);

/* The array as the output's type of file needs it. */
Array binding_output(const Binding *binding);
