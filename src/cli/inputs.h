/* The files that a cached program was built from, and whether any has changed since. */
#pragma once

#include "tool/text.h"

#include <time.h>

/* Each input's state, which may be that it is absent. NULL if one has changed since `build_start`. */
const char *inputs_record(const Words *inputs, struct timespec build_start);

bool inputs_are_unchanged(const char *record);
