/* Names as JSON strings. It is inline so that only its users need jansson. */
#pragma once

#include "base/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* File names are bytes, and JSON is UTF-8: a text that is not loses what is beyond ASCII. */
static inline json_t *json_text(const char *text) {
    if (!text) return json_null();
    json_t *string = json_string(text);
    char *ascii = string ? NULL : strdup(text);
    if (!ascii) return string;
    text_make_ascii(ascii, strlen(ascii));
    string = json_string(ascii);
    free(ascii);
    return string;
}
