/* What Direct3D's compilers allow and Slang's type checker does not, mended where it complains. Only code that Slang
 * has rejected is edited, so no other code can change its meaning. Slang reports an expression at its outermost
 * operator, bracket or name. */
#include "shader/front/repair.h"
#include "base/bits.h"

#include <stdio.h>
#include <string.h>

/* In HLSL any method may change its struct. */
static void mark_mutating(Token *token) {
    for (Token *body = token->enclosing; body && body->enclosing; body = body->enclosing) {
        Token *method = start_of_statement(body), *owner = start_of_statement(body->enclosing);
        while (owner < body->enclosing && !token_is(owner, "struct")) owner++;
        if (!token_is(body, "{") || owner == body->enclosing) continue;
        if (!token_is(method + 1, "mutating")) method->before = "[mutating] ";
        return;
    }
}

/* Before HLSL 2021, the variable of `for (int i = 0; ...)` outlives the loop. */
static void hoist_loop_variable(Arena *arena, Token *use) {
    for (Token *name = use - 1; name->kind != TOKEN_END; name--) {
        if (strcmp(name->text, use->text) || name[-1].kind != TOKEN_WORD || !token_is(name - 2, "(") ||
            !token_is(name - 3, "for"))
            continue;
        Token *loop = name - 3, *scope = use->enclosing;
        while (scope && scope != loop->enclosing) scope = scope->enclosing;
        if (!scope) continue;
        while (token_is(loop - 1, "]") && loop[-1].partner) loop = loop[-1].partner;
        if (loop != start_of_statement(loop)) return;
        loop->before = arena_format(arena, "%s %s; ", name[-1].text, name->text);
        name[-1].replacement = "";
        return;
    }
}

/* An `out` or `inout` argument of another type goes through a variable of the parameter's type. */
static void pass_by_copy(Arena *arena, Token *token, const char *message) {
    const char *type = after(message, "' to '");
    Token *first, *last, *start = start_of_statement(token), *end = token;
    extent(token, &first, &last);
    while (end->kind != TOKEN_END && !token_is(end, "; { }")) end++;
    if (!token_is(end, ";") || token_is(start, "if else for while do return case default [") ||
        token->is_in_directive || start->before || end->after)
        return;
    const char *argument = spelling(arena, first, last);
    for (Token *part = first; part <= last; part++) part->replacement = "";
    const char *copy = first->replacement = arena_format(arena, "copy_%u", token->offset);
    start->before = arena_format(arena, "%.*s %s = %s; ", (int)strcspn(type, "'"), type, copy, argument);
    end->after = arena_format(arena, " %s= %s;", argument, copy);
}

static bool names_type(const Token *token) {
    bool is_cast = token_is(token - 1, "(") && token_is(token + 1, ")") &&
                   (token_is(token - 2, "sizeof") || (!ends_operand(token - 2) && token[2].kind != TOKEN_SYMBOL));
    return is_cast || token_is(token - 1, "struct") || token[1].kind == TOKEN_WORD || token_is(token + 1, "::") ||
           (token_is(token - 1, "<") && token_is(token + 1, ">"));
}

/* A variable may have the name of a struct, as in `ConstantBuffer<Frame> Frame`, and two cbuffers may share one. */
static void separate_names(Arena *arena, const Sources *sources, Token *name) {
    if (token_is(name - 1, "cbuffer")) {
        name->replacement = arena_format(arena, "%s_%u", name->text, name->line);
        return;
    }
    if (token_is(name - 1, "struct") || token_is(name + 1, "(")) return;
    if (!is_struct(sources, name)) return;
    each_token(token, sources) {
        if (!strcmp(token->text, name->text) && names_type(token))
            token->replacement = arena_format(arena, "%s_type", name->text);
    }
}

/* In `static const uint2 TILE = uint2(16, 8);`, the text of the component of `name` that the letter stands for. */
static const char *component_given(Arena *arena, Token *name, char letter) {
    if (!token_is(name - 1, "int2 int3 int4 uint2 uint3 uint4") || !token_is(name - 2, "const static") ||
        !token_is(name + 1, "=") || name->enclosing)
        return NULL;
    Token *before = name + 2 + !strcmp(name[2].text, name[-1].text);
    int wanted = (int)(strchr("xyzw", letter) - "xyzw"), count = 0;
    const char *text = NULL;
    for (; token_is(before, count ? "," : "( {"); count++) {
        Token *last = far_end(before, 1, ASSIGNMENT);
        if (count == wanted) text = spelling(arena, before + 1, last);
        before = last + 1;
    }
    if (!text || count != width_of(name[-1].text) || !token_is(before + 1, ";")) return NULL;
    return arena_format(arena, "((%s)(%s))", *name[-1].text == 'u' ? "uint" : "int", text);
}

/* Slang folds no vectors, which shaders use for the sizes of groups and tiles. */
static void fold_components(Arena *arena, const Sources *sources, Token *use) {
    if (use->kind != TOKEN_WORD) return;
    const Token *outermost = use;
    while (outermost->enclosing) outermost = outermost->enclosing;
    if (token_is(outermost, "{") || token_is(use - 1, ".") || !token_is(use + 1, ".") || !token_is(use + 2, "x y z w"))
        return;
    each_token(name, sources) {
        const char *text = strcmp(name->text, use->text) ? NULL : component_given(arena, name, *use[2].text);
        if (!text) continue;
        use->replacement = text;
        use[1].replacement = use[2].replacement = "";
    }
}

/* The name of a type, but for whether it is a float that may have 16 bits. */
static const char *without_precision(const char *type) {
    static const char *const names[] = {"float", "half", "min16float"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (starts_with(type, names[i])) return type + strlen(names[i]);
    return type;
}

/* Of two functions that differ only so, the one with the first `half` or `min16float`. NULL if they differ more. */
static Token *less_precise(Token *first, Token *second) {
    if (!token_is(first + 1, "(") || !token_is(second + 1, "(") || !first[1].partner || !second[1].partner ||
        first[1].partner - first != second[1].partner - second || !token_is(first[1].partner + 1, "{"))
        return NULL;
    Token *found = NULL;
    for (ptrdiff_t i = 2; first + i < first[1].partner; i++) {
        if (!strcmp(first[i].text, second[i].text) || token_is(first + i + 1, ", ) = [")) continue;
        if (strcmp(without_precision(first[i].text), without_precision(second[i].text))) return NULL;
        if (!found) found = starts_with(first[i].text, "float") ? second : first;
    }
    return found;
}

/* A half is a float here, so overloads for both collide. The one for floats stays. */
static void drop_half_overload(Arena *arena, const Sources *sources, Token *name) {
    each_token(other, sources) {
        bool is_twin = other != name && other->enclosing == name->enclosing && !strcmp(other->text, name->text);
        Token *dropped = is_twin ? less_precise(other, name) : NULL;
        if (dropped) dropped->replacement = arena_format(arena, "%s_half", name->text);
    }
}

/* Slang cannot pass a `globallycoherent` buffer to a function, so the word goes round it, as a note. */
static void note_coherence(Arena *arena, const Sources *sources, const Token *argument, Notes *defaults) {
    each_token(name, sources) {
        if (name->enclosing || strcmp(name->text, argument->text)) continue;
        for (Token *word = start_of_statement(name); word < name; word++) {
            if (!token_is(word, COHERENT)) continue;
            word->replacement = "";
            vec_push(arena, defaults, (Note){name->text, COHERENT});
        }
    }
}

/* Slang only reads a buffer through an index that is a float. */
static void cast_indices(Arena *arena, const Sources *sources, Token *token) {
    for (Token *open = start_of_statement(token); open->kind != TOKEN_END && !token_is(open, "; { }"); open++) {
        if (!token_is(open, "[") || !open->partner || token_is(open + 1, "uint")) continue;
        each_token(name, sources) {
            if (!name->enclosing && !strcmp(name->text, open[-1].text) &&
                token_is(start_of_statement(name), "RWStructuredBuffer RWBuffer"))
                enclose(arena, open + 1, open->partner - 1, "uint", "");
        }
    }
}

/* In `Colour::GREEN`, where dialect.c has made the enum a number. */
static void drop_enum_scope(const Sources *sources, Token *member) {
    if (!token_is(member - 1, "::")) return;
    each_token(name, sources) {
        if (!strcmp(name->text, member[-2].text) && token_is(name - 1, "int uint") && token_is(name - 2, "typedef"))
            member[-2].replacement = member[-1].replacement = "";
    }
}

/* Slang wants quads of threads for a sample's derivatives. A texture has one level, so they would decide nothing. */
static void sample_first_level(Token *token) {
    Token *open = token_is(token, "(") ? token : token + 1;
    if (token_is(open - 1, "SampleCmp")) open[-1].replacement = "SampleCmpLevelZero";
    if (token_is(open - 1, "SampleBias")) open[-1].replacement = "SampleLevel";
    if (!token_is(open - 1, "Sample")) return;
    open[-1].replacement = "SampleLevel";
    far_end(far_end(open, 1, ASSIGNMENT) + 1, 1, ASSIGNMENT)->after = ", 0";
}

/* In a template, a number must be cast to meet a T. */
static bool cast_to_parameter(Arena *arena, Token *token, const char *message) {
    char left[32] = "", right[32] = "";
    Token *first, *last;
    if (sscanf(after(message, "of type '"), "%31[^']', got '%31[^']", left, right) == 2) {
        extent(token, &first, &last);
    } else if (sscanf(after(message, "of type ("), "%31[^,], %31[^,)]", left, right) == 2 && precedence(token) > 1 &&
               precedence(token) < UNARY) {
        first = width_of(left) ? far_end(token, -1, precedence(token)) : token + 1;
        last = width_of(left) ? token - 1 : far_end(token, 1, precedence(token) + 1);
    } else {
        return false;
    }
    if (width_of(left) + width_of(right) != 1) return false;
    enclose(arena, first, last, arena_format(arena, "%s", width_of(left) ? right : left), "");
    return true;
}

/* Slang checks a generic before it is used, so its parameters must promise what its body needs. Each error inside it
 * moves them on to the next promise. */
static bool mend_template(Arena *arena, Token *token, const char *message) {
    static const char *const constraints[] = {"IArithmetic", "IFloat", "__BuiltinFloatingPointType",
                                              "__BuiltinIntegerType"};
    Token *start = token;
    while (start->enclosing) start = start->enclosing;
    start = start_of_statement(start);
    if (!token_is(start, "__generic")) return false;
    if (cast_to_parameter(arena, token, message)) return true;
    for (token = start; token->kind != TOKEN_END && !token_is(token, ">"); token++) {
        if (token_is(token - 1, "< ,") && token_is(token + 1, ", >"))
            token->after = arena_format(arena, " : %s", *constraints);
        for (size_t i = 0; i + 1 < COUNT_OF(constraints); i++)
            if (token_is(token, constraints[i])) token->replacement = constraints[i + 1];
    }
    return true;
}

void repair(Arena *arena, const Sources *sources, Source *source, const Diagnostic *diagnostic, const Diagnostic *next,
            Notes *defaults) {
    Token *token = source_token_at(source, diagnostic->line, diagnostic->column);
    const char *code = diagnostic->code, *message = diagnostic->message;
    if (!token || token_is(token, "; ) ] { } return else case")) return;
    if (!strstr(message, "mutating") && !strstr(message, "l-value") && mend_template(arena, token, message)) return;
    if (!strcmp(code, "E30063")) pass_by_copy(arena, token, message);
    if (!strcmp(code, "E30019")) truncate_value(arena, sources, token, message, next);
    if (starts_with(message, "no overload for") || starts_with(message, "ambiguous call"))
        truncate_arguments(arena, token, message);
    if (strstr(message, "mutating")) mark_mutating(token);
    if (strstr(message, "conflicts with existing declaration")) separate_names(arena, sources, token);
    if (strstr(message, "is missing: 'coherent'")) note_coherence(arena, sources, token, defaults);
    if (strstr(message, "is not a member")) drop_enum_scope(sources, token);
    if (strstr(message, "l-value")) cast_indices(arena, sources, token);
    if (strstr(message, "redeclared")) drop_half_overload(arena, sources, token);
    if (strstr(message, "compile-time constant"))
        each_token(use, sources) fold_components(arena, sources, use);
    if (starts_with(message, "compute derivative group")) sample_first_level(token);
    if (!strcmp(code, "E30015") && token_is(token, "sampler2D sampler3D tex2D tex3D tex2Dlod tex3Dlod"))
        token->before = "lockstep_";
    if (!strcmp(code, "E30015")) hoist_loop_variable(arena, token);
    if (!strcmp(code, "E31224")) start_of_statement(token)->before = "static "; /* a const global with a value */
}
