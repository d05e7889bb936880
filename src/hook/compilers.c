/* A cubin built with line info holds the PTX that it came from, so each compilation is given that option. */
#include "hook/compilers.h"

#include <stdbool.h>
#include <string.h>

/* As nvrtc.h and nvJitLink.h declare them. A toolkit need not have those headers. */
static int (*real_compile)(void *program, int count, const char *const *options);
static int (*real_create_linker)(void *handle, uint32_t count, const char **options);

/* Copies the options to `result`, which has room for one more, and returns their new count. */
static uint32_t add_line_info(const char **result, uint32_t count, const char *const *options) {
    static const char *const debug_options[] = {"-lineinfo", "--generate-line-info", "-G", "--device-debug", "-g",
                                                NULL};
    bool is_present = false;
    for (uint32_t i = 0; i < count; i++) {
        result[i] = options[i];
        for (const char *const *debug = debug_options; options[i] && *debug; debug++)
            is_present |= !strcmp(options[i], *debug);
    }
    result[count] = "-lineinfo";
    return is_present ? count : count + 1;
}

static int compile(void *program, int count, const char *const *options) {
    if (count < 0 || (count && !options)) return real_compile(program, count, options);
    const char *extended[count + 1];
    return real_compile(program, (int)add_line_info(extended, (uint32_t)count, options), extended);
}

static int create_linker(void *handle, uint32_t count, const char **options) {
    if (!options) return real_create_linker(handle, count, options);
    const char *extended[count + 1];
    return real_create_linker(handle, add_line_info(extended, count, options), extended);
}

uintptr_t compilers_intercept(const char *name, uintptr_t address) {
    if (!strcmp(name, "nvrtcCompileProgram") && (!real_compile || (uintptr_t)real_compile == address)) {
        real_compile = (__typeof__(real_compile))address;
        return (uintptr_t)compile;
    }
    if (strstr(name, "nvJitLinkCreate")) {
        real_create_linker = (__typeof__(real_create_linker))address;
        return (uintptr_t)create_linker;
    }
    return address;
}
