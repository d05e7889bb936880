/* Built programs kept between runs. Disposable: every failure reads as a miss. */
#pragma once

#include "tool/text.h"

#include <time.h>

enum { PROGRAM_CACHE_BYTES = 512 << 20, PROGRAM_CACHE_ENTRIES = 1024 };

/* The folder of one command line. It is locked until this process executes or exits, so that only one builds. */
typedef struct {
    const char *folder; /* NULL if there is no usable cache */
} CachedProgram;

/* `facts` are all that shapes the build, except the contents of files. */
CachedProgram program_cache_open(const Words *facts);

/* The executable's path if it is whole and none of its inputs has changed, or else NULL. */
const char *program_cache_find(CachedProgram entry);

/* Copies a new build in, and returns the copy's path or NULL. With no inputs it will be built again next time. */
const char *program_cache_store(CachedProgram entry, const char *built, const Words *inputs,
                                struct timespec build_start);
