#include "base/kernel_name.h"

#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void kernel_name_readable(const char *symbol, char readable[KERNEL_NAME_BYTES]) {
    typedef char *Demangler(const char *name, char *buffer, size_t *length, int *status);
    Demangler *demangle = (Demangler *)dlsym(dlopen("libstdc++.so.6", RTLD_NOW), "__cxa_demangle");
    char *plain = demangle && !strncmp(symbol, "_Z", 2) ? demangle(symbol, NULL, NULL, NULL) : NULL;
    const char *name = plain ? plain : symbol;
    /* Neither the return type of a template nor the parameters say anything new. */
    if (starts_with(name, "void ")) name += strlen("void ");
    size_t length = strlen(name);
    for (int depth = 0; length && (depth || name[length - 1] == ')');) {
        length--;
        if (!(depth += (name[length] == ')') - (name[length] == '('))) break;
    }
    /* Numba's tags encode its options. */
    const char *tag = memmem(name, length, "[abi:v", strlen("[abi:v"));
    if (tag) length = (size_t)(tag - name);
    snprintf(readable, KERNEL_NAME_BYTES, "%.*s", (int)length, name);
    free(plain);
}
