/* Finds the ends of expressions and statements among tokens, with no parse. */
#pragma once

#include "shader/front/source.h"

enum { ASSIGNMENT = 2, CONDITIONAL = 3, UNARY = 14 };

bool ends_operand(const Token *token);

/* How tightly a token binds as a binary operator. What ends an expression is 0, and a part of an operand is UNARY. */
int precedence(const Token *token);

/* The far end of the operand next to `token`, in the direction of `step`, through operators of `level` or above. */
Token *far_end(Token *token, int step, int level);

/* The first and last tokens of the expression that is reported at `token`. */
void extent(Token *token, Token **first, Token **last);

Token *start_of_statement(Token *token);

/* Whether a struct of that name is declared. */
bool is_struct(const Sources *sources, const Token *name);

/* Edits the tokens into `cast(...)swizzle`. */
void enclose(Arena *arena, Token *first, Token *last, const char *cast, const char *swizzle);

const char *spelling(Arena *arena, const Token *first, const Token *last);
