/* Source files as tokens, and the edits that turn Direct3D's HLSL into Slang's. No edit moves a line. */
#pragma once

#include "shader/front/front.h"

typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_SYMBOL } TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *text;
    uint32_t offset, line, column;
    bool is_in_directive;
    struct Token *partner;   /* of a bracket */
    struct Token *enclosing; /* the innermost open bracket */

    /* Edits, which source_rewrite() applies. */
    const char *before, *replacement, *after;
} Token;

typedef struct {
    const char *asked_path; /* by Slang */
    const char *path;       /* NULL if there is no such file */
    uint64_t hash;          /* of its bytes */
    const char *original, *text;
    Vec(Token) tokens; /* the first and last are TOKEN_END */
    bool is_edited;
} Source;

typedef Vec(Source *) Sources;

#define each_token(token, sources)                                                                                     \
    vec_each(source_of_##token, sources)                                                                               \
        vec_each(token, &(*source_of_##token)->tokens)

/* Looks for the file as Windows would: with either slash, and in any case. */
Source *source_read(Arena *arena, const char *path);

void source_split(Arena *arena, Source *source);
void source_rewrite(Arena *arena, Source *source);

/* NULL if none starts there. */
Token *source_token_at(const Source *source, uint32_t line, uint32_t column);

/* Whether the token is one of the space-separated `choices`. */
bool token_is(const Token *token, const char *choices);

/* Edits what Slang cannot parse, and collects the defaults that it would drop. */
void adapt_dialect(Arena *arena, Source *source, const LockstepShaderOptions *options, Notes *defaults);

typedef struct {
    const char *code, *severity, *path, *message;
    uint32_t line, column;
} Diagnostic;

/* If Direct3D's compilers accept what Slang reports here, edits the source to say the same in Slang's terms. `next` is
 * the diagnostic that follows, or NULL. */
void repair(Arena *arena, const Sources *sources, Source *source, const Diagnostic *diagnostic, const Diagnostic *next,
            Notes *defaults);
