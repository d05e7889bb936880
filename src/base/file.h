/* Files that a program or its user names. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The bytes of a regular file and then a NUL, to be freed with free(); or NULL, with errno set. */
char *file_read(const char *path, size_t most_bytes, size_t *length);
char *file_read_open(int fd, size_t most_bytes, size_t *length);

/* Tells one release of an installed file from another without reading it, and is 0 if there is no file. */
uint64_t file_release(const char *path);

/* Takes over text from malloc that ends in a NUL, and returns it as a compiler would see it: with no byte order mark,
 * UTF-16 or UTF-32 turned into UTF-8, and "\n" for each kind of line end. Other bytes stay. NULL if it cannot be
 * decoded. */
char *file_decode_text(char *bytes, size_t *length);

/* file_read, and then that. */
char *file_read_text(const char *path, size_t most_bytes, size_t *length);
