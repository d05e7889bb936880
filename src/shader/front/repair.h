/* What truncation.c gives repair.c. Types are as Slang's messages spell them. */
#pragma once

#include "shader/front/syntax.h"

/* 1 for a scalar, and 0 for what is neither that nor a vector. */
int width_of(const char *type);

/* The text that follows `mark`, or "". */
const char *after(const char *text, const char *mark);

/* A vector or matrix where a smaller one is wanted, or a scoped enumerator where a number is. */
void truncate_value(Arena *arena, const Sources *sources, Token *token, const char *message, const Diagnostic *next);

/* Vectors of different widths as operands or arguments. */
void truncate_arguments(Arena *arena, Token *token, const char *message);
