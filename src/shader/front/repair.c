/* What Direct3D's compilers allow and Slang's type checker does not, mended where it complains. Only code that Slang
 * has rejected is edited, so no other code can change its meaning. Slang reports an expression at its outermost
 * operator, bracket or name. */
#include "base/bits.h"
#include "shader/front/syntax.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ARGUMENTS = 16 };

static void enclose(Arena *arena, Token *first, Token *last, const char *cast, const char *swizzle) {
    if (first > last || first->before || last->after) return; /* a later round will see what is left */
    first->before = arena_format(arena, "%s(", cast);
    last->after = arena_format(arena, ")%s", swizzle);
}

static const char *swizzle_for(Arena *arena, int width) { return arena_format(arena, ".%.*s", width, "xyzw"); }

static void narrow(Arena *arena, Token *first, Token *last, int width) {
    enclose(arena, first, last, "", swizzle_for(arena, width));
}

/* 1 for a scalar, and 0 for what is neither that nor a vector. */
static int width_of(const char *type) {
    int width = 0;
    char name[16] = "";
    if (sscanf(type, "vector<%*[^,],%d>", &width) == 1) return width; /* NOLINT(cert-err34-c) */
    sscanf(type, "%15[a-z0-9_]", name);
    size_t length = strlen(name);
    if (length && strchr("234", name[length - 1])) width = name[--length] - '0';
    name[length] = '\0';
    return token_is(&(Token){.text = name}, "float int uint half double bool int64_t uint64_t") ? MAX(width, 1) : 0;
}

/* The text that follows `mark`, or "". */
static const char *after(const char *text, const char *mark) {
    const char *found = strstr(text, mark);
    return found ? found + strlen(mark) : "";
}

/* Whether the bracket opens the arguments of a constructor such as float4 or int2x3, which must have just enough. */
static bool opens_constructor(const Token *open, bool of_matrix) {
    char scalar[16] = "", shape[4] = "";
    return open && token_is(open, "(") && sscanf(open[-1].text, "%15[a-z]%3[1-4x]", scalar, shape) == 2 &&
           width_of(scalar) == 1 && (!of_matrix || shape[1] == 'x');
}

static const char *spelling(Arena *arena, const Token *first, const Token *last) {
    Text text = {0};
    for (; first <= last; first++) text_add(arena, &text, "%s ", first->text);
    return text_of(&text);
}

/* Slang builds a matrix from whole rows or from scalars, not from a mixture. The argument is repeated for each of its
 * components, so it may not call anything. */
static void spread(Arena *arena, Token *first, Token *last, int width) {
    const char *argument = spelling(arena, first, last), *rest = ".x";
    for (int i = 1; i < width; i++) rest = arena_format(arena, "%s, (%s).%c", rest, argument, "xyzw"[i]);
    if (width > 1 && !strchr(argument, '(')) enclose(arena, first, last, "", rest);
}

/* Whether the bracket calls a function that the shader does not define. */
static bool calls_intrinsic(const Sources *sources, const Token *open) {
    if (!open || !token_is(open, "(") || !ends_operand(open - 1) || open[-1].kind != TOKEN_WORD ||
        token_is(open - 2, "."))
        return false;
    each_token(token, sources) {
        if (!strcmp(token->text, open[-1].text) && token[-1].kind == TOKEN_WORD && ends_operand(token - 1))
            return false;
    }
    return true;
}

/* Direct3D flattens what an initialiser lists, and cuts nothing off. */
static bool is_initialiser_item(const Token *first) {
    const Token *open = first->enclosing;
    return open && token_is(open, "{") && token_is(first - 1, "{ ,") && token_is(open - 1, "= , {") &&
           !token_is(open->partner ? open->partner - 1 : open, ";");
}

/* The scalar of a type such as `float[8]` or `vector<float,4>[2]`, or "" if it is no array. */
static const char *scalar_of_array(Arena *arena, const char *type) {
    if (strcspn(type, "[") > strcspn(type, "'")) return "";
    if (starts_with(type, "vector<")) type += strlen("vector<");
    return arena_string(arena, type, strcspn(type, ",[234"));
}

/* `(float[8])packed`, which is how an array is kept tight in a constant buffer. */
static bool regroup_array(Arena *arena, Token *first, Token *last, const char *wanted, const char *found) {
    const char *scalar = scalar_of_array(arena, wanted);
    if (!width_of(scalar) || strcmp(scalar, scalar_of_array(arena, found))) return false;
    enclose(arena, first, last, arena_format(arena, "reinterpret<%.*s>", (int)strcspn(wanted, ")"), wanted), "");
    return true;
}

/* A vector or matrix where a smaller one is wanted, or a scoped enumerator where a number is. */
static void truncate_value(Arena *arena, const Sources *sources, Token *token, const char *message,
                           const Diagnostic *next) {
    const char *wanted = after(message, "of type '"), *found = after(message, "got '");
    bool is_cast = next && !strcmp(next->code, "E33070");
    if (is_cast) wanted = after(next->message, "typeof(");
    Token *first, *last;
    extent(token, &first, &last);
    bool is_condition = token_is(first - 1, "(") && token_is(first - 2, "if while");
    bool is_component = !is_cast && token_is(first - 1, "( ,") && opens_constructor(first->enclosing, false);
    /* Direct3D may have a form of the intrinsic for vectors that Slang lacks. */
    bool may_be_missing = !is_cast && width_of(wanted) == 1 && width_of(found) > 1 && token_is(first - 1, "( ,") &&
                          calls_intrinsic(sources, first->enclosing);
    if (!is_cast && is_initialiser_item(first) && width_of(found) > 1) {
        spread(arena, first, last, width_of(found));
        return;
    }
    if (is_cast && regroup_array(arena, first, last, wanted, found)) return;
    if (token_is(first - 1, "( ,") && opens_constructor(first->enclosing, true)) {
        spread(arena, first, last, width_of(found));
        return;
    }
    if (is_condition || is_component || may_be_missing || strcspn(wanted, "[") < strcspn(wanted, "'")) return;
    if (width_of(wanted) && width_of(wanted) < width_of(found)) narrow(arena, first, last, width_of(wanted));
    if (next && starts_with(next->message, "explicit conversion") &&
        (starts_with(wanted, "matrix<") || width_of(wanted) == 1))
        enclose(arena, first, last, arena_format(arena, "(%.*s)", (int)strcspn(wanted, "'"), wanted), "");
}

/* Vectors of different widths as operands or arguments. */
static void truncate_arguments(Arena *arena, Token *token, const char *message) {
    int widths[MOST_ARGUMENTS], count = 0, least = token_is(token, "[") ? 1 : 4;
    for (const char *type = after(message, "of type ("); *type && count < MOST_ARGUMENTS; type = after(type, ", ")) {
        widths[count] = width_of(type);
        if (widths[count] > 1) least = MIN(least, widths[count]);
        count++;
    }
    int level = token_is(token, "( [") ? ASSIGNMENT : precedence(token), index = 0;
    bool builds_matrix = opens_constructor(token, true);
    if (level == UNARY || !count || (opens_constructor(token, false) && !builds_matrix)) return;
    if (!token_is(token, "( [")) {
        if (level == ASSIGNMENT) least = widths[0];
        if (widths[0] > least) narrow(arena, far_end(token, -1, level + (level == CONDITIONAL)), token - 1, least);
        level += level != ASSIGNMENT;
        index = 1;
    }
    for (; index < count && least && token->kind != TOKEN_END; index++) {
        Token *last = far_end(token, 1, level);
        if (builds_matrix)
            spread(arena, token + 1, last, widths[index]);
        else if (widths[index] > least)
            narrow(arena, token + 1, last, least);
        token = last + 1;
    }
}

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
