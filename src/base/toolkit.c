#include "base/toolkit.h"

#include "base/bits.h"
#include "base/own_object.h"
#include "base/process.h"

#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool find_in(const char *root, const char *pattern, char path[PATH_MAX]) {
    char escaped[2 * PATH_MAX + NAME_MAX], *end = escaped;
    if (!root || !*root || strlen(root) >= PATH_MAX) return false;
    for (; *root; *end++ = *root++)
        if (strchr("*?[{},\\", *root)) *end++ = '\\';
    snprintf(end, NAME_MAX, "/%s", pattern);
    glob_t found = {0};
    bool exists =
        !glob(escaped, GLOB_BRACE, NULL, &found) && snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]) < PATH_MAX;
    globfree(&found);
    return exists;
}

static const char *beside_wheel(char root[PATH_MAX]) {
    const char *own = own_object_folder(), *package = NULL;
    for (const char *at = own; (at = strstr(at, "/lockstep_gpu/")); at++) package = at;
    if (package) snprintf(root, PATH_MAX, "%.*s/nvidia/cu13", (int)(package - own), own);
    return package ? root : NULL;
}

static bool find_off_path(const char *pattern, char path[PATH_MAX]) {
    char wheels[PATH_MAX];
    const char *roots[] = {getenv("CUDA_HOME"), beside_wheel(wheels), LOCKSTEP_CUDA_ROOT, "/usr/local/cuda"};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (find_in(roots[i], pattern, path)) return true;
    return false;
}

bool toolkit_program(const char *name, char path[PATH_MAX]) {
    char pattern[NAME_MAX];
    snprintf(pattern, sizeof pattern, "bin/%s", name);
    return process_find(name, path) || find_off_path(pattern, path);
}

bool toolkit_file(const char *pattern, char path[PATH_MAX]) {
    char nvcc[PATH_MAX];
    return (process_find("nvcc", path) && realpath(path, nvcc) && find_in(dirname(dirname(nvcc)), pattern, path)) ||
           find_off_path(pattern, path);
}

bool is_in_toolkit(const char *path) {
    static const char *const patterns[] = {
        "*/bin/../*include/*", /* as nvcc finds its own headers */
        "*/targets/*-linux/include/*",
        "/usr/local/cuda*/include/*",
        "/opt/cuda*/include/*",
        "*/nvidia/cu*/include/*",
        "*/include/cccl/*",
        "*/include/crt/*",
        "*/include/c++/*",
        "/usr/include/*",
        "*/lib/python3*/*", /* and Python's packages are its toolkit */
        "*/lib/clang/*/include/*",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (!fnmatch(patterns[i], path, 0)) return true;
    return false;
}
