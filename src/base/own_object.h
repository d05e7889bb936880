/* The library or program that this code is linked into. */
#pragma once

#include <stdint.h>

/* The absolute path of its folder, or "". */
const char *own_object_folder(void);

/* A hash of its build id, for the keys of what it keeps in the cache. */
uint64_t own_object_id(void);
