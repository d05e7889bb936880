/* For messages about code that came from a package index, which its user did not build. */
#pragma once

#include <string.h>

#define PYTHON_PACKAGE_ADVICE "a package that uses it needs a GPU, unless it is built from source under `lockstep run`"

/* What follows site-packages/ or dist-packages/ in `path`, or NULL. */
static inline const char *python_package_file(const char *path) {
    static const char folder[] = "-packages/";
    const char *found = strstr(path, folder);
    return found ? found + strlen(folder) : NULL;
}
