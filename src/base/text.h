/* Small string helpers. They are inline so that the hook, which links nothing, has them too. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

static inline bool ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

/* For text in an unknown encoding, or for a reader of ASCII alone: other bytes become question marks. */
static inline void text_make_ascii(char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (text[i] & 0x80) text[i] = '?';
}

#define ESCAPED_SIZE(length) (4 * (length) + 1)

/* Writes `text` as the inside of a C or PTX string into `out`, which has ESCAPED_SIZE bytes, and returns that. */
static inline char *text_escape(char *out, const char *text) {
    char *end = out;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        end += sprintf(end, *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\%03o" : "%c", *at);
    *end = '\0';
    return out;
}
