/* One dispatch, as the command line describes it. */
#pragma once

#include "cli/dispatch/binding.h"
#include "tool/text.h"

typedef struct {
    const char *name, *value;
} Assignment;

typedef struct {
    const char *path;
    LockstepShaderOptions options;
    uint32_t groups[3];
    Vec(Binding) bindings;
    Vec(Assignment) assignments;
    LockstepShader *shader;
} Dispatch;

/* The binding of that name, which is added if it is new. Adding one moves the others. */
Binding *dispatch_binding(Dispatch *dispatch, const char *name);

/* Quits on any failure, with the outputs untouched. */
void dispatch_run(Dispatch *dispatch);
