/* Direct3D cuts a vector or matrix to fit, and flattens what a constructor or an initialiser lists. */
#include "base/bits.h"
#include "shader/front/repair.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ARGUMENTS = 16 };

int width_of(const char *type) {
    int width = 0;
    char name[16] = "";
    if (sscanf(type, "vector<%*[^,],%d>", &width) == 1) return width; /* NOLINT(cert-err34-c) */
    sscanf(type, "%15[a-z0-9_]", name);
    size_t length = strlen(name);
    if (length && strchr("234", name[length - 1])) width = name[--length] - '0';
    name[length] = '\0';
    return token_is(&(Token){.text = name}, "float int uint half double bool int64_t uint64_t") ? MAX(width, 1) : 0;
}

const char *after(const char *text, const char *mark) {
    const char *found = strstr(text, mark);
    return found ? found + strlen(mark) : "";
}

static const char *swizzle_for(Arena *arena, int width) { return arena_format(arena, ".%.*s", width, "xyzw"); }

static void narrow(Arena *arena, Token *first, Token *last, int width) {
    enclose(arena, first, last, "", swizzle_for(arena, width));
}

/* Whether the bracket opens the arguments of a constructor such as float4 or int2x3, which must have just enough. */
static bool opens_constructor(const Token *open, bool of_matrix) {
    char scalar[16] = "", shape[4] = "";
    return open && token_is(open, "(") && sscanf(open[-1].text, "%15[a-z]%3[1-4x]", scalar, shape) == 2 &&
           width_of(scalar) == 1 && (!of_matrix || shape[1] == 'x');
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

void truncate_value(Arena *arena, const Sources *sources, Token *token, const char *message, const Diagnostic *next) {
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

void truncate_arguments(Arena *arena, Token *token, const char *message) {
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
