/* Files that a program or its user names. */
#pragma once

#include <stddef.h>

/* The bytes of a regular file and then a NUL, to be freed with free(); or NULL, with errno set. */
char *file_read(const char *path, size_t most_bytes, size_t *length);

/* Rewrites text in place as ASCII, whether it was saved as UTF-8, UTF-16 or Latin-1, and returns its new length. Other
 * characters become question marks. */
size_t file_narrow_text(char *text, size_t length);
