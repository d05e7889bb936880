/* Values that users give, in the environment or in options. */
#pragma once

#include <stdint.h>

/* An environment variable, or `otherwise` if it is unset or empty. */
const char *setting(const char *name, const char *otherwise);

/* Each gives 0 unless the text is a positive number with a unit, as in 500ms or 1.5G, or in seconds or bytes. */
double parse_seconds(const char *text);
uint64_t parse_bytes(const char *text);
