#include "lines.h"

#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

Lines lines_of(Contents text, const char *path) {
    return (Lines){.path = path, .rest = text.bytes, .end = text.bytes + text.size, .next_number = 1};
}

bool next_line(Lines *lines) {
    if (lines->rest >= lines->end) return false;
    char *start = lines->rest, *stop_at;
    lines->number = lines->next_number;
    for (bool continues = true; continues; lines->next_number++) {
        stop_at = lines->rest + strcspn(lines->rest, "\r\n");
        lines->rest = stop_at + (stop_at[0] == '\r' && stop_at[1] == '\n' ? 2 : 1);
        while (stop_at > start && strchr(BLANKS, stop_at[-1])) stop_at--;
        continues = stop_at > start && stop_at[-1] == '\\' && lines->rest < lines->end && *start != '#';
        if (continues) memset(stop_at - 1, ' ', lines->rest - stop_at + 1);
    }
    *stop_at = '\0';
    lines->arguments = start + strspn(start, BLANKS);
    lines->keyword = strsep(&lines->arguments, BLANKS);
    lines->arguments = lines->arguments ? lines->arguments + strspn(lines->arguments, BLANKS) : stop_at;
    return true;
}

char *next_word(Lines *lines) {
    if (!lines->arguments) return NULL;
    lines->arguments += strspn(lines->arguments, BLANKS);
    return *lines->arguments && *lines->arguments != '#' ? strsep(&lines->arguments, BLANKS) : NULL;
}

int read_numbers(Lines *lines, int least, double numbers[MOST_NUMBERS]) {
    int count = 0;
    for (char *word, *end; count < MOST_NUMBERS && (word = next_word(lines)); count++) {
        char *comma = strchr(word, ',');
        if (comma && comma[1]) *comma = '.'; /* saved under a locale with a decimal comma */
        numbers[count] = strtod(word, &end);
        if (end > word && end[-1] == '.' && *end == '#')
            numbers[count] = NAN; /* as Windows prints it */
        else if (end == word || (*end && *end != '#'))
            stop("%s:%zu: `%.40s` is not a number", lines->path, lines->number, word);
    }
    if (count < least)
        stop("%s:%zu: `%s` needs %d numbers, and has %d", lines->path, lines->number, lines->keyword, least, count);
    return count;
}

FILE *start_text(Contents *text) {
    FILE *out = open_memstream(&text->bytes, &text->size);
    if (!out) stop("out of memory");
    return out;
}

void end_text(FILE *out) {
    if (ferror(out) || fclose(out)) stop("out of memory");
}
