/* What Direct3D's compilers parse and Slang does not. Edits here need no types, so they are made before it runs. */
#include "shader/front/source.h"

#include <ctype.h>
#include <string.h>

static void erase(Token *first, const Token *last) {
    for (; first <= last; first++) first->replacement = "";
}

/* `unsigned`, `unsigned int` and `unsigned int3`. */
static void adapt_unsigned(Arena *arena, Token *token) {
    bool has_type = token_is(token + 1, "int int1 int2 int3 int4");
    token->replacement = has_type ? "" : "uint";
    if (has_type) token->replacement = arena_format(arena, "u%s", token[1].text);
    if (has_type) token[1].replacement = "";
}

/* The last token of `NAME`, and of the array size and register that follow it. */
static Token *end_of_declarator(Token *name) {
    Token *last = name;
    while (token_is(last + 1, "[") && last[1].partner) last = last[1].partner;
    while (token_is(last + 1, ":") && token_is(last + 2, "register packoffset") && last[3].partner)
        last = last[3].partner;
    return last;
}

/* `SamplerState s { Filter = MIN_MAG_MIP_POINT; AddressU = Wrap; };` */
static void take_sampler_state(Arena *arena, Token *name, Notes *defaults) {
    Token *first = end_of_declarator(name) + 1, *open = first;
    if (token_is(open, "=") && token_is(open + 1, "sampler_state")) open += 2;
    if (!token_is(open, "{") || !open->partner) return;
    const char *filter = "linear", *modes[] = {"clamp", "clamp", "clamp"}, *comparison = "";
    for (Token *key = open + 1; key < open->partner; key++) {
        if (!token_is(key + 1, "=")) continue;
        const char *value = key[2].text;
        if (!strcasecmp(key->text, "Filter") && strcasestr(value, "POINT") &&
            !strcasestr(value, "MAG_LINEAR")) /* with one level, only magnification counts */
            filter = strcasestr(value, "MAG_MIP_LINEAR") ? "linear" : "point";
        if (!strcasecmp(key->text, "ComparisonFunc")) comparison = value;
        for (int axis = 0; axis < 3; axis++)
            if (!strcasecmp(key->text, arena_format(arena, "Address%c", "UVW"[axis]))) modes[axis] = value;
    }
    const char *state = arena_format(arena, "%s %s %s %s %s", filter, modes[0], modes[1], modes[2], comparison);
    vec_push(arena, defaults, (Note){name->text, state});
    erase(first, open->partner);
}

static bool is_among_constants(const Token *token) {
    const Token *open = token->enclosing;
    if (!open) return true;
    while (open->kind != TOKEN_END && !token_is(open, "cbuffer tbuffer ; }")) open--;
    return !token->enclosing->enclosing && token_is(token->enclosing, "{") && token_is(open, "cbuffer tbuffer");
}

/* `float3 gravity = float3(0, -9.8, 0);`, if the initialiser is nothing but numbers. */
static void take_initialiser(Arena *arena, Token *equals, Notes *defaults) {
    Token *start = equals, *name = NULL;
    while (start[-1].kind != TOKEN_END && !start[-1].is_in_directive && !token_is(start - 1, "; { }")) start--;
    for (Token *token = start; token < equals; token++) {
        if (token_is(token, "static const groupshared typedef using ,")) return;
        if (!name && token > start && token->kind == TOKEN_WORD && end_of_declarator(token) + 1 == equals) name = token;
    }
    if (!name) return;
    Text numbers = {0};
    for (Token *token = equals + 1; !token_is(token, ";"); token++) {
        bool is_sign = token_is(token, "-") && token_is(token - 1, "= ( { ,");
        if (token->kind == TOKEN_NUMBER || token_is(token, "true false ,") || is_sign)
            text_add(arena, &numbers, "%s", token->text);
        else if (!token_is(token, "( ) { }") && strcmp(token->text, name[-1].text))
            return;
    }
    vec_push(arena, defaults, (Note){name->text, text_of(&numbers)});
}

/* `technique11 Name { ... }`, which only the effects framework reads. */
static void erase_technique(Token *token) {
    Token *open = token + 1 + (token[1].kind == TOKEN_WORD);
    if (token_is(open, "{") && open->partner) erase(token, open->partner);
}

/* `float scale <string label = "Scale";>`, likewise. */
static void erase_annotations(Token *open) {
    Token *close = open;
    while (close->kind != TOKEN_END && !(token_is(close, ">") && token_is(close - 1, ";"))) close++;
    if (close->kind != TOKEN_END) erase(open, close);
}

static bool opens_annotations(const Token *token) {
    return token_is(token, "<") && !token->enclosing && !token->is_in_directive && token[-1].kind == TOKEN_WORD &&
           !token_is(token - 1, "template") && token[1].kind == TOKEN_WORD && token[2].kind == TOKEN_WORD &&
           token_is(token + 3, "=");
}

/* `template <typename T, uint N>` becomes a generic, whose constraint repair.c finds. */
static void adapt_template(Arena *arena, Token *token) {
    token->replacement = "__generic";
    for (token++; token_is(token, "< ,") && token[1].kind == TOKEN_WORD && token[2].kind == TOKEN_WORD;) {
        bool is_type = token_is(token + 1, "typename class");
        if (!is_type) token[2].after = arena_format(arena, " : %s", token[1].text);
        token[1].replacement = is_type ? "" : "let";
        for (token += 3; token->kind != TOKEN_END && !token_is(token, ", > ; {");) token++;
    }
}

/* Slang looks for binary operators outside the struct: `R operator+(P p)` becomes a method, and one there calls it. */
static void adapt_operator(Arena *arena, Token *token) {
    Token *body = token->enclosing, *open = token + 2, *close = open->partner;
    if (!body || !body->partner || body[-1].kind != TOKEN_WORD || !token_is(body - 2, "struct") ||
        !token_is(body->partner + 1, ";") || !token_is(open, "(") || close < open + 3 || token[-1].kind != TOKEN_WORD ||
        close[-2].kind != TOKEN_WORD)
        return;
    Token *end = body->partner + 1;
    const char *method = arena_format(arena, "operator_%u", token->offset), *self = body[-1].text;
    end->after = arena_format(arena, "%s %s operator%s(%s a, %s b) { return a.%s(b); }", end->after ? end->after : "",
                              token[-1].text, token[1].text, self, close[-2].text, method);
    token->replacement = method;
    token[1].replacement = "";
}

/* Slang's enumerators are no numbers. `enum Name : uint { A, B = 4 };` becomes a typedef and constants. */
static void adapt_enum(Arena *arena, Token *token) {
    Token *name = token[1].kind == TOKEN_WORD ? token + 1 : token, *open = name + 1;
    const char *type = token_is(open, ":") ? open[1].text : "int", *previous = NULL;
    if (token_is(open, ":") && open[1].kind == TOKEN_WORD) open += 2;
    Token *close = token_is(open, "{") ? open->partner : NULL;
    for (const Token *inner = token; close && inner < close; inner++)
        if (inner->is_in_directive) return;
    if (!close) return;
    bool is_typedef = token_is(token - 1, "typedef");
    erase(token - is_typedef, open);
    if (name != token) name->replacement = arena_format(arena, "typedef %s %s;", type, name->text);
    for (Token *inner = open + 1; inner < close; inner++) {
        if (inner->enclosing != open) continue;
        if (token_is(inner, ",")) inner->replacement = ";";
        if (!token_is(inner - 1, "{ ,")) continue;
        inner->before = arena_format(arena, "static const %s ", type);
        if (!token_is(inner + 1, "=")) inner->after = previous ? arena_format(arena, " = %s + 1", previous) : " = 0";
        previous = inner->text;
    }
    close->replacement = arena_format(arena, "%s %s %s", token_is(close - 1, "{ ,") ? "" : ";",
                                      is_typedef ? "typedef" : "", token_is(close + 1, ";") ? "" : type);
}

static void adapt_word(Arena *arena, Token *token, Notes *defaults) {
    bool names_type = token[1].kind == TOKEN_WORD;
    if (token_is(token, "unsigned")) adapt_unsigned(arena, token);
    if (token_is(token, "enum")) adapt_enum(arena, token);
    if (token_is(token, "class") && names_type && !token_is(token - 1, "enum < ,")) token->replacement = "struct";
    if (token_is(token, "tbuffer") && names_type) token->replacement = "cbuffer";
    if (token_is(token, "using") && names_type && token_is(token + 2, "=")) token->replacement = "typealias";
    if (token_is(token, "Buffer RWBuffer") && names_type && !token->is_in_directive && !token->enclosing)
        token->after = "<float4>";
    if (token_is(token, "technique technique10 technique11") && !token->enclosing) erase_technique(token);
    if (token_is(token, "sampler SamplerState SamplerComparisonState") && names_type) {
        if (token_is(token, "sampler") && !token->is_in_directive) token->replacement = "SamplerState";
        if (!token->enclosing) take_sampler_state(arena, token + 1, defaults);
    }
    if (token_is(token, "template") && token_is(token + 1, "<")) adapt_template(arena, token);
    if (token_is(token, "operator") && token_is(token + 1, "+ - * / % & | ^ << >> == != < > <= >="))
        adapt_operator(arena, token);
    /* Resources are bound by name. */
    if (token_is(token, "vk") && token_is(token - 1, "[") && token_is(token - 2, "[") && token[-2].partner)
        erase(token - 2, token[-2].partner);
    if (token_is(token, "register") && token_is(token - 1, ":") && token[1].partner) erase(token - 1, token[1].partner);
}

void adapt_dialect(Arena *arena, Source *source, const LockstepShaderOptions *options, Notes *defaults) {
    source_split(arena, source);
    vec_each(token, &source->tokens)
        if (opens_annotations(token)) erase_annotations(token);
    source_rewrite(arena, source);
    vec_each(token, &source->tokens) {
        if (token->replacement) continue;
        if (token->kind == TOKEN_WORD) adapt_word(arena, token, defaults);
        if (token_is(token, "=") && !token->is_in_directive && is_among_constants(token))
            take_initialiser(arena, token, defaults);
        size_t length = strlen(token->text);
        if (token->kind == TOKEN_NUMBER && tolower(token->text[length - 1]) == 'h' && !options->enable_16_bit_types)
            token->replacement = arena_format(arena, "%.*sf", (int)length - 1, token->text);
    }
    source_rewrite(arena, source);
}
