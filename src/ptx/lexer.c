#include "ptx/lexer.h"

#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>

enum { OTHER, SPACE, PUNCTUATION, DIGIT, LETTER };

static const uint8_t classes[256] = {
    [' '] = SPACE,          ['\t'] = SPACE,
    ['\v'] = SPACE,         ['\f'] = SPACE,
    ['\r'] = SPACE,         ['!'] = PUNCTUATION,
    ['&'] = PUNCTUATION,    ['(' ... '-'] = PUNCTUATION,
    ['/'] = PUNCTUATION,    [':' ... '@'] = PUNCTUATION,
    ['['] = PUNCTUATION,    [']'] = PUNCTUATION,
    ['^'] = PUNCTUATION,    ['{' ... '~'] = PUNCTUATION,
    ['0' ... '9'] = DIGIT,  ['a' ... 'z'] = LETTER,
    ['A' ... 'Z'] = LETTER, ['_'] = LETTER,
    ['$'] = LETTER,
};

static int class_of(char c) { return classes[(uint8_t)c]; }
static bool is_word(char c) { return class_of(c) >= DIGIT; }

static const char *skip_word(const char *at) {
    while (is_word(*at)) at++;
    return at;
}

void lexer_fail(const Lexer *lexer, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ptx_fail_at(lexer->boundary, STATUS_INVALID_PTX, lexer->text, lexer->start - lexer->text, lexer->line, message);
}

void lexer_fail_expecting(const Lexer *lexer, const char *what) {
    if (lexer->kind == TOKEN_END) lexer_fail(lexer, "expected %s, but the text ends", what);
    if (lexer->kind == TOKEN_STRING) lexer_fail(lexer, "expected %s, found a string", what);
    lexer_fail(lexer, "expected %s, found `%.*s`", what, (int)MIN(lexer_length(lexer), 80), lexer->start);
}

static const char *skip_block_comment(Lexer *lexer, const char *at) {
    lexer->start = at;
    uint32_t lines = 0;
    for (at += 2; at[0] != '*' || at[1] != '/'; at++) {
        if (!*at) lexer_fail(lexer, "this comment never ends");
        lines += *at == '\n';
    }
    lexer->line += lines;
    return at + 2;
}

/* Line markers from a preprocessor count as comments. */
static inline const char *skip_blanks(Lexer *lexer, const char *at) {
    for (;;) {
        while (class_of(*at) == SPACE) at++;
        if (*at == '\n') {
            lexer->line++;
            at++;
        } else if ((at[0] == '/' && at[1] == '/') || (at[0] == '#' && at[1] == ' ')) {
            at += strcspn(at, "\r\n");
        } else if (at[0] == '/' && at[1] == '*') {
            at = skip_block_comment(lexer, at);
        } else {
            return at;
        }
    }
}

static unsigned digit_value(char c) {
    if (class_of(c) == DIGIT) return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : UINT8_MAX;
}

static const char *read_digits(Lexer *lexer, const char *at, unsigned base) {
    const char *first = at;
    uint64_t value = 0;
    for (unsigned digit; (digit = digit_value(*at)) < base; at++)
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            lexer_fail(lexer, "this number does not fit in 64 bits");
    if (at == first) lexer_fail(lexer, "this number has no digits");
    lexer->value = value;
    return at;
}

/* The host program may have set a locale with a decimal comma. */
static const char *read_decimal_float(Lexer *lexer, const char *at) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) fail(lexer->boundary, STATUS_OUT_OF_MEMORY, "out of host memory");
    char *end;
    double value = strtod_l(at, &end, plain);
    freelocale(plain);
    memcpy(&lexer->value, &value, sizeof value);
    lexer->kind = TOKEN_FLOAT64;
    return end;
}

static const char *read_number(Lexer *lexer, const char *at) {
    int prefix = at[0] == '0' ? at[1] | 0x20 : 0;
    const char *end = at;
    lexer->kind = TOKEN_INTEGER;
    if (prefix == 'f' || prefix == 'd') {
        lexer->kind = prefix == 'f' ? TOKEN_FLOAT32 : TOKEN_FLOAT64;
        end = read_digits(lexer, at + 2, 16);
        if (end - at - 2 != (prefix == 'f' ? 8 : 16))
            lexer_fail(lexer, "0f takes 8 hexadecimal digits, and 0d takes 16");
    } else if (prefix == 'x' || prefix == 'b') {
        end = read_digits(lexer, at + 2, prefix == 'x' ? 16 : 2);
    } else {
        while (class_of(*end) == DIGIT) end++;
        end = *end == '.' || (*end | 0x20) == 'e' ? read_decimal_float(lexer, at)
                                                  : read_digits(lexer, at, at[0] == '0' ? 8 : 10);
    }
    if (lexer->kind == TOKEN_INTEGER && *end == 'U') end++;
    if (is_word(*end)) lexer_fail(lexer, "this number is malformed");
    return end;
}

static const char *read_string(Lexer *lexer, const char *at) {
    for (at++; *at != '"'; at++) {
        if (at[0] == '\\' && (at[1] == '"' || at[1] == '\\')) at++;
        if (!*at || *at == '\n') lexer_fail(lexer, "this string never ends");
    }
    lexer->kind = TOKEN_STRING;
    return at + 1;
}

void lexer_next(Lexer *lexer) {
    const char *at = lexer->start = skip_blanks(lexer, lexer->end);
    int class = class_of(*at);
    if (class == LETTER || (*at == '%' && is_word(at[1]))) {
        lexer->kind = TOKEN_NAME;
        lexer->end = skip_word(at + 1);
    } else if (class == PUNCTUATION || *at == '%' || !*at) {
        lexer->kind = (uint8_t)*at;
        lexer->end = at + (*at != 0);
    } else if (class == DIGIT || (*at == '.' && class_of(at[1]) == DIGIT)) {
        lexer->end = read_number(lexer, at);
    } else if (*at == '.' && is_word(at[1])) {
        lexer->kind = TOKEN_DIRECTIVE;
        lexer->end = skip_word(at + 1);
    } else if (*at == '"') {
        lexer->end = read_string(lexer, at);
    } else {
        lexer_fail(lexer, "byte 0x%02x does not belong here", (uint8_t)*at);
    }
}

void lexer_start(Lexer *lexer, const char *text, Boundary *boundary) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *start = strncmp(text, byte_order_mark, 3) ? text : text + 3;
    *lexer = (Lexer){.boundary = boundary, .text = text, .start = start, .end = start, .line = 1};
    lexer_next(lexer);
}

void lexer_take_modifiers(Lexer *lexer) {
    const char *at = lexer->end;
    while (at[0] == '.' || (at[0] == ':' && at[1] == ':')) at = skip_word(at + (at[0] == '.' ? 1 : 2));
    lexer->end = at;
}

void lexer_skip_braces(Lexer *lexer) {
    const char *at = lexer->end;
    while (*(at = skip_blanks(lexer, at)) && *at != '}') at += 1 + strcspn(at + 1, "}/\n");
    lexer->end = at;
    lexer_next(lexer);
    lexer_expect(lexer, '}');
}

uint32_t lexer_expect_count(Lexer *lexer) {
    if (lexer->kind != TOKEN_INTEGER || lexer->value > UINT32_MAX) lexer_fail_expecting(lexer, "a 32-bit integer");
    uint32_t value = lexer->value;
    lexer_next(lexer);
    return value;
}
