/* The lines and words of OBJ and MTL text, which is cut up in place. */
#pragma once

#include "files.h"

#include <stdio.h>

#define BLANKS " \t\f\v"

typedef struct {
    const char *path;
    char *rest, *end;
    size_t number, next_number;
    const char *keyword;
    char *arguments;
} Lines;

Lines lines_of(Contents text, const char *path);

/* Takes the next line, with any kind of ending, and those that backslashes join to it. */
bool next_line(Lines *lines);

/* NULL at the end of the line, or at a comment. */
char *next_word(Lines *lines);

enum { MOST_NUMBERS = 7 }; /* a position, a colour and its alpha */

/* Returns how many there are. Stops if they are too few, or a word is not a number. */
int read_numbers(Lines *lines, int least, double numbers[MOST_NUMBERS]);

/* A stream that writes `text`, which is whole once the stream has been ended. */
FILE *start_text(Contents *text);
void end_text(FILE *out);
