/* Escapes as in URLs. They carry a path, which may be any bytes, through the JSON that a run writes. */
#pragma once

#include <stddef.h>

/* Writes at most `size` bytes with the NUL, which a JSON string can hold as they are, and returns `out`. */
char *percent_encode(char *out, size_t size, const char *text);

/* In place. */
char *percent_decode(char *text);
