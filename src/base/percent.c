#include "base/percent.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *percent_encode(char *out, size_t size, const char *text) {
    char *end = out;
    for (const unsigned char *at = (const unsigned char *)text; *at && end + sizeof "%00" <= out + size; at++)
        end += sprintf(end, *at < ' ' || *at > '~' || strchr("%\"\\", *at) ? "%%%02x" : "%c", *at);
    *end = '\0';
    return out;
}

char *percent_decode(char *text) {
    const char *from = text;
    for (char *to = text; (*to = *from); to++, from++) {
        if (*from != '%' || !isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2])) continue;
        *to = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
        from += 2;
    }
    return text;
}
