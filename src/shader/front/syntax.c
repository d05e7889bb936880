#include "shader/front/syntax.h"

#include "base/bits.h"

#include <string.h>

bool ends_operand(const Token *token) {
    if (token_is(token, "++ --")) return ends_operand(token - 1);
    return token->kind == TOKEN_NUMBER || token_is(token, ") ]") ||
           (token->kind == TOKEN_WORD && !token_is(token, "return else case"));
}

int precedence(const Token *token) {
    static const char *const levels[] = {"; ( ) [ ] { } return else case",
                                         ",",
                                         "= += -= *= /= %= &= |= ^= <<= >>=",
                                         "? :",
                                         "||",
                                         "&&",
                                         "|",
                                         "^",
                                         "&",
                                         "== !=",
                                         "< > <= >=",
                                         "<< >>",
                                         "+ -",
                                         "* / %"};
    if (token->kind == TOKEN_END) return 0;
    if (token_is(token, "+ -") && !ends_operand(token - 1)) return UNARY;
    for (int level = 0; level < (int)COUNT_OF(levels); level++)
        if (token_is(token, levels[level])) return level;
    return UNARY;
}

/* Whether a macro's body starts after it. */
static bool ends_macro_head(const Token *token) {
    if (!token->is_in_directive) return false;
    const Token *open = token_is(token, ")") ? token->partner : NULL;
    bool has_parameters =
        open && open[-1].kind == TOKEN_WORD && open[-1].offset + strlen(open[-1].text) == open->offset;
    return token_is(has_parameters ? open - 2 : token - 1, "define");
}

Token *far_end(Token *token, int step, int level) {
    for (;;) {
        Token *next = token + (token->kind == TOKEN_END ? 0 : step);
        if (next->kind == TOKEN_END || next->is_in_directive != token->is_in_directive) return token;
        if (step < 0 && ends_macro_head(next)) return token;
        if (next->partner && token_is(next, step > 0 ? "( [" : ") ]"))
            token = next->partner;
        else if (precedence(next) >= level && !(next->is_in_directive && next->line != token->line))
            token = next;
        else
            return token;
    }
}

void extent(Token *token, Token **first, Token **last) {
    int level = token_is(token, "( [") ? UNARY : precedence(token);
    *last = token_is(token, "( [") && token->partner ? token->partner : token;
    *first = far_end(token, -1, level);
    if (level < UNARY || token_is(token, "+ - ! ~") || (token_is(token, "(") && *first == token))
        *last = far_end(*last, 1, level);
    if (level < UNARY) return;
    /* A cast or a sign in front applies to the whole of it. */
    while (*first < token && token_is(*first, "( + - ! ~")) {
        Token *next = (*first)->partner ? (*first)->partner + 1 : *first + 1;
        if (token_is(*first, "(") && token_is(next, ". [")) break;
        *first = next;
    }
}

Token *start_of_statement(Token *token) {
    for (; token[-1].kind != TOKEN_END && !token[-1].is_in_directive && !token_is(token - 1, "; { }"); token--) {
    }
    return token;
}

bool is_struct(const Sources *sources, const Token *name) {
    each_token(token, sources)
        if (!strcmp(token->text, name->text) && token_is(token - 1, "struct")) return true;
    return false;
}

void enclose(Arena *arena, Token *first, Token *last, const char *cast, const char *swizzle) {
    if (first > last || first->before || last->after) return; /* a later round will see what is left */
    first->before = arena_format(arena, "%s(", cast);
    last->after = arena_format(arena, ")%s", swizzle);
}

const char *spelling(Arena *arena, const Token *first, const Token *last) {
    Text text = {0};
    for (; first <= last; first++) text_add(arena, &text, "%s ", first->text);
    return text_of(&text);
}
