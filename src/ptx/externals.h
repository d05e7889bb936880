/* Functions that a module may call without defining them. */
#pragma once

#include "ir/ir.h"

/* A row of externals.def. */
typedef struct {
    const char *name;
    IrBuiltin builtin;
    const char *arguments, *result;
    bool ends_thread;
} PtxExternal;

/* NULL unless lockstep implements it. */
const PtxExternal *ptx_find_external(const char *name);

/* Whether a GPU would supply it. One that we lack is an error only when it is called. */
bool ptx_is_external(const char *name);

/* An object that joins any module which leaves such a name undefined. */
extern const char ptx_library[];
bool ptx_library_may_define(const char *name);
