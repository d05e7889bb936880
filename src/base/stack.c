#include "base/stack.h"

#include "base/percent.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *stack_describe(void *const *stack, uint32_t depth) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out) return NULL;
    fputc('[', out);
    for (uint32_t i = 0, written = 0; i < depth; i++) {
        Dl_info info;
        struct link_map *map;
        char path[PATH_MAX], escaped[3 * PATH_MAX];
        if (!dladdr1(stack[i], &info, (void **)&map, RTLD_DL_LINKMAP) ||
            !realpath(*map->l_name ? map->l_name : "/proc/self/exe", path))
            continue;
        fprintf(out, "%s{\"object\":\"%s\",\"address\":%zu}", written++ ? "," : "",
                percent_encode(escaped, sizeof escaped, path), (size_t)((uintptr_t)stack[i] - map->l_addr));
    }
    fputc(']', out);
    fclose(out);
    return text;
}
