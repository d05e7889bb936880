#include "shader/front/source.h"

#include "base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { MOST_SOURCE_BYTES = 16 << 20, DEEPEST_BRACKETS = 256 };

/* Respells the last name in `path`, which starts at `name`, as its folder has it. */
static void match_case(Arena *arena, const char *path, char *name) {
    if (access(path, F_OK) == 0) return;
    DIR *folder = opendir(arena_format(arena, "%.*s.", (int)(name - path), path));
    if (!folder) return;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (!strcasecmp(entry->d_name, name)) memcpy(name, entry->d_name, strlen(name));
    closedir(folder);
}

static const char *path_on_disk(Arena *arena, const char *asked) {
    if (access(asked, F_OK) == 0) return asked;
    char *path = arena_format(arena, "%s", asked);
    for (char *name = path, *end;; name = end + 1) {
        end = name + strcspn(name, "/\\");
        bool is_last = !*end;
        *end = '\0';
        if (*name) match_case(arena, path, name);
        if (is_last) return path;
        *end = '/';
    }
}

Source *source_read(Arena *arena, const char *path) {
    Source *source = arena_new(arena, Source);
    source->asked_path = arena_format(arena, "%s", path);
    path = path_on_disk(arena, source->asked_path);
    size_t length;
    char *bytes = file_read(path, MOST_SOURCE_BYTES, &length);
    if (!bytes && errno == EFBIG) refuse(arena, "%s is larger than %d MiB", path, MOST_SOURCE_BYTES >> 20);
    if (!bytes) return source;
    source->path = path;
    source->hash = XXH3_64bits(bytes, length);
    if (!(bytes = file_decode_text(bytes, &length))) refuse(arena, "cannot read %s as text; save it as UTF-8", path);
    text_make_ascii(bytes, length);
    size_t kept = 0;
    for (size_t i = 0; i < length; i++)
        if (bytes[i] && bytes[i] != '\x1a') bytes[kept++] = bytes[i];
    source->original = source->text = arena_string(arena, bytes, kept);
    free(bytes);
    return source;
}

static bool is_word_part(char c) { return isalnum((unsigned char)c) || c == '_'; }

static const char *end_of_comment(const char *at) {
    if (at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : strchr(at, '\0');
    }
    while (*at && (*at != '\n' || at[-1] == '\\')) at++;
    return at;
}

static const char *end_of_token(const char *at, TokenKind *kind) {
    static const char *const symbols[] = {"<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--",
                                          "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "::", "##", NULL};
    if (isdigit((unsigned char)*at) || (*at == '.' && isdigit((unsigned char)at[1]))) {
        *kind = TOKEN_NUMBER;
        bool is_decimal = tolower(at[1]) != 'x';
        for (at++;
             is_word_part(*at) || *at == '.' || (is_decimal && *at && strchr("+-", *at) && tolower(at[-1]) == 'e');)
            at++;
        return at;
    }
    if (is_word_part(*at)) {
        *kind = TOKEN_WORD;
        while (is_word_part(*at)) at++;
        return at;
    }
    if (*at == '"') {
        *kind = TOKEN_STRING;
        for (at++; *at && *at != '"' && *at != '\n'; at++) at += *at == '\\' && at[1];
        return at + (*at == '"');
    }
    *kind = TOKEN_SYMBOL;
    for (const char *const *symbol = symbols; *symbol; symbol++)
        if (starts_with(at, *symbol)) return at + strlen(*symbol);
    return at + 1;
}

/* Both arms of an #if are here, so a bracket may lack a partner. */
static void pair_brackets(Arena *arena, Source *source) {
    Token *open = NULL;
    int depth = 0;
    vec_each(token, &source->tokens) {
        if (open && ((token_is(open, "(") && token_is(token, ")")) || (token_is(open, "[") && token_is(token, "]")) ||
                     (token_is(open, "{") && token_is(token, "}")))) {
            token->partner = open;
            open->partner = token;
            open = open->enclosing;
            depth--;
        }
        token->enclosing = open;
        if (!token_is(token, "( [ {")) continue;
        open = token;
        if (++depth > DEEPEST_BRACKETS)
            refuse(arena, "%s:%u: brackets nest more than %d deep", source->path, token->line, DEEPEST_BRACKETS);
    }
}

void source_split(Arena *arena, Source *source) {
    memset(&source->tokens, 0, sizeof source->tokens);
    vec_push(arena, &source->tokens, (Token){.text = ""});
    const char *at = source->text, *line_start = at;
    uint32_t line = 1;
    bool is_in_directive = false;
    while (*at) {
        const char *end = at + 1;
        if (*at == '/' && (at[1] == '/' || at[1] == '*')) {
            end = end_of_comment(at);
        } else if (*at == '\\' && at[1] == '\n') {
            end++;
        } else if (isspace((unsigned char)*at)) {
            is_in_directive &= *at != '\n';
        } else {
            is_in_directive |= *at == '#';
            Token token = {.offset = (uint32_t)(at - source->text), .line = line, .is_in_directive = is_in_directive};
            token.column = (uint32_t)(at - line_start) + 1;
            end = end_of_token(at, &token.kind);
            token.text = arena_string(arena, at, (size_t)(end - at));
            vec_push(arena, &source->tokens, token);
        }
        for (; at < end; at++) {
            line += *at == '\n';
            if (*at == '\n') line_start = at + 1;
        }
    }
    vec_push(arena, &source->tokens, (Token){.text = "", .offset = (uint32_t)(at - source->text), .line = line + 1});
    pair_brackets(arena, source);
}

void source_rewrite(Arena *arena, Source *source) {
    Text text = {0};
    uint32_t done = 0;
    vec_each(token, &source->tokens) {
        if (!token->before && !token->replacement && !token->after) continue;
        int width = (int)strlen(token->text); /* a shorter replacement is padded, so that columns stay */
        text_add(arena, &text, "%.*s%s%-*s%s", (int)(token->offset - done), source->text + done,
                 token->before ? token->before : "", width, token->replacement ? token->replacement : token->text,
                 token->after ? token->after : "");
        done = token->offset + (uint32_t)width;
    }
    source->is_edited = text.items != NULL;
    if (!source->is_edited) return;
    text_add(arena, &text, "%s", source->text + done);
    source->text = text.items;
    source_split(arena, source);
}

static int by_position(const void *left, const void *right) {
    const Token *a = left, *b = right;
    return a->line != b->line ? (a->line > b->line) - (a->line < b->line)
                              : (a->column > b->column) - (a->column < b->column);
}

Token *source_token_at(const Source *source, uint32_t line, uint32_t column) {
    Token key = {.line = line, .column = column};
    Token *token = bsearch(&key, source->tokens.items, source->tokens.count, sizeof key, by_position);
    return token && token->kind != TOKEN_END ? token : NULL;
}

bool token_is(const Token *token, const char *choices) {
    size_t length = strlen(token->text);
    for (const char *at = choices; length && (at = strstr(at, token->text)); at++)
        if ((at == choices || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
    return false;
}
