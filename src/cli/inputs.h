/* The files that a cached program was built from, and whether any has changed since. */
#pragma once

#include "cli/text.h"

#include <time.h>

/* Adds the prerequisites in a compiler's dependency rules, and in a linker's. */
void inputs_from_compiler(Words *inputs, const char *rules);
void inputs_from_linker(Words *inputs, const char *rules);

/* Adds the paths where a new header would be found in place of one of the inputs. */
void inputs_add_rivals(Words *inputs, const Words *search_folders);

/* Each input's state, which may be that it is absent. NULL if one has changed since `build_start`. */
const char *inputs_record(const Words *inputs, struct timespec build_start);

bool inputs_are_unchanged(const char *record);
