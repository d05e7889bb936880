/* Cuts NUL-terminated PTX into tokens, one at a time. */
#pragma once

#include "ptx/syntax.h"

#include <string.h>

/* One character of punctuation is its own kind. */
enum {
    TOKEN_END = 0,
    TOKEN_NAME = 128,
    TOKEN_DIRECTIVE, /* a dot and a word */
    TOKEN_INTEGER,
    TOKEN_FLOAT32,
    TOKEN_FLOAT64,
    TOKEN_STRING, /* with its quotes */
};

typedef struct {
    Boundary *boundary;
    const char *text;
    const char *start, *end; /* of the current token */
    int kind;
    uint64_t value; /* a number's bits */
    uint32_t line;
} Lexer;

void lexer_start(Lexer *lexer, const char *text, Boundary *boundary);
void lexer_next(Lexer *lexer);

/* Stretches the current name over the modifiers that are joined to it. */
void lexer_take_modifiers(Lexer *lexer);

/* Moves past the `}` that closes the current `{`, without reading what lies between. */
void lexer_skip_braces(Lexer *lexer);

/* Fails with STATUS_INVALID_PTX, quoting the current token's line. */
_Noreturn void lexer_fail(const Lexer *lexer, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void lexer_fail_expecting(const Lexer *lexer, const char *what);

static inline size_t lexer_length(const Lexer *lexer) { return lexer->end - lexer->start; }

static inline bool lexer_is(const Lexer *lexer, const char *word) {
    return lexer_length(lexer) == strlen(word) && !memcmp(lexer->start, word, strlen(word));
}

static inline bool lexer_accept(Lexer *lexer, int kind) {
    if (lexer->kind != kind) return false;
    lexer_next(lexer);
    return true;
}

static inline bool lexer_accept_word(Lexer *lexer, const char *word) {
    if (!lexer_is(lexer, word)) return false;
    lexer_next(lexer);
    return true;
}

static inline void lexer_expect(Lexer *lexer, char punctuation) {
    if (!lexer_accept(lexer, punctuation)) lexer_fail_expecting(lexer, (char[]){'`', punctuation, '`', 0});
}

/* An integer literal of at most 32 bits. */
uint32_t lexer_expect_count(Lexer *lexer);
