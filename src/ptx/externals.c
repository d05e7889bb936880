#include "ptx/externals.h"

#include "base/text.h"

#include <string.h>

const PtxExternal *ptx_find_external(const char *name) {
    static const PtxExternal externals[] = {
#define EXTERNAL(name, builtin, arguments, result, ends) {name, IR_BUILTIN_##builtin, arguments, result, ends},
#include "ptx/externals.def"
#undef EXTERNAL
    };
    for (size_t i = 0; i < COUNT_OF(externals); i++)
        if (!strcmp(externals[i].name, name)) return &externals[i];
    return NULL;
}

bool ptx_is_external(const char *name) {
    static const char *const device_runtime[] = {"cuda", "__cuda", "cnp", "__nv_", "__profile"};
    for (size_t i = 0; i < COUNT_OF(device_runtime); i++)
        if (starts_with(name, device_runtime[i])) return true;
    return ptx_find_external(name);
}
