/* Which build of lockstep this is, and where its code generator lies. */
#pragma once

#include <stdint.h>

/* The absolute path of liblockstep-codegen.so: one folder above the file that the engine is linked into. */
const char *build_codegen_path(void);

/* A hash of the build ids of that library, which is not loaded for this, and of the engine. */
uint64_t build_id(void);
