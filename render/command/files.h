/* The files that a model is made of, and the image that is written. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A NUL follows the last byte. */
typedef struct {
    char *bytes;
    size_t size;
} Contents;

/* Returns NULL, or why it could not. Devices are refused, since they need not end. */
const char *read_whole(const char *path, Contents *contents);

/* Replaces text in any of Unicode's encodings by UTF-8 with no byte order mark, and "\n" as its line end. */
void decode_text(Contents *text, const char *path);

/* Finds a file that another names, as it would have been found on the machine where they were saved: with backslashes,
 * in any case, with URL escapes, or under a folder that exists only there. NULL if it is nowhere. */
char *find_named_file(const char *name, const char *named_by);

/* Stops if the image could not be saved there, or would replace a file that was read. */
void check_output(const char *path);

/* Replaces the file only once all of it is written. */
void save_png(const char *path, const uint8_t *rgba, uint32_t width, uint32_t height);
