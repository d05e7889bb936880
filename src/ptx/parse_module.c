/* The top level of a PTX text. Attributes and directives that we do not know are skipped, since toolkits add them. */
#include "ptx/parser.h"

#include <stdlib.h>

enum { NEWEST_KNOWN_VERSION = 90 };

/* attribute: directive ('(' anything ')' | count (',' count)* | string (',' string)* ';'?)? */
void parse_skip_attribute(Parser *p) {
    Lexer *lexer = &p->lexer;
    lexer_take_modifiers(lexer);
    lexer_next(lexer);
    if (lexer->kind == '(') {
        size_t open = 0;
        do {
            if (lexer->kind == TOKEN_END) lexer_fail_expecting(lexer, "`)`");
            open += (lexer->kind == '(') - (lexer->kind == ')');
            lexer_next(lexer);
        } while (open);
    }
    while (lexer_accept(lexer, TOKEN_INTEGER) || lexer_accept(lexer, TOKEN_STRING))
        if (!lexer_accept(lexer, ',')) break;
}

/* Skips to the `;` or the end of the line. */
void parse_unknown_statement(Parser *p) {
    Lexer *lexer = &p->lexer;
    uint32_t line = lexer->line;
    while (lexer->kind != TOKEN_END && lexer->line == line && !lexer_accept(lexer, ';')) lexer_next(lexer);
}

/* A path is bytes. Compilers write the unprintable ones as octal escapes. */
static const char *path(Parser *p) {
    Lexer *lexer = &p->lexer;
    if (lexer->kind != TOKEN_STRING) lexer_fail_expecting(lexer, "a file name in quotes");
    char *result = arena_alloc(p->arena, 1, lexer_length(lexer));
    char *out = result;
    for (const char *at = lexer->start + 1; at < lexer->end - 1; at++) {
        if (at[0] == '\\' && strspn(at + 1, "01234567") >= 3) {
            *out++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += 3;
            continue;
        }
        if (at[0] == '\\' && (at[1] == '\\' || at[1] == '"')) at++;
        *out++ = *at;
    }
    lexer_next(lexer);
    return result;
}

/* file: '.file' count directory? path (',' timestamp ',' size)? */
void parse_file(Parser *p) {
    Lexer *lexer = &p->lexer;
    PtxFile file = {.number = lexer_expect_count(lexer)};
    file.path = path(p);
    if (lexer->kind == TOKEN_STRING) {
        const char *name = path(p);
        char *joined = arena_alloc(p->arena, 1, strlen(file.path) + strlen(name) + 2);
        stpcpy(stpcpy(stpcpy(joined, file.path), "/"), name);
        file.path = name[0] == '/' ? name : joined;
    }
    while (lexer_accept(lexer, ',')) lexer_accept(lexer, TOKEN_INTEGER);
    vec_push(p->arena, &p->object->files, file);
}

/* shape: count (',' count (',' count)?)? */
static void shape(Lexer *lexer, uint32_t sizes[3]) {
    sizes[0] = lexer_expect_count(lexer);
    for (int axis = 1; axis < 3; axis++) sizes[axis] = lexer_accept(lexer, ',') ? lexer_expect_count(lexer) : 1;
}

static void function_attributes(Parser *p, PtxKernel *kernel) {
    Lexer *lexer = &p->lexer;
    while (lexer->kind == TOKEN_DIRECTIVE) {
        if (lexer_accept_word(lexer, ".maxntid")) {
            uint32_t sizes[3];
            shape(lexer, sizes);
            kernel->max_threads = sizes[0] * sizes[1] * sizes[2];
        } else if (lexer_accept_word(lexer, ".reqntid")) {
            shape(lexer, kernel->required_block);
        } else if (lexer_accept_word(lexer, ".reqnctapercluster")) {
            shape(lexer, kernel->required_cluster);
        } else if (lexer_is(lexer, ".pragma")) {
            parse_unknown_statement(p);
        } else {
            parse_skip_attribute(p);
        }
    }
}

/* The name follows the results, but belongs to the scope outside them. */
static PtxSymbol *function_symbol(Parser *p, PtxSymbolKind kind) {
    Lexer start = p->lexer;
    if (kind == SYMBOL_FUNCTION && p->lexer.kind == '(') {
        while (p->lexer.kind != ')' && p->lexer.kind != TOKEN_END) lexer_next(&p->lexer);
        lexer_expect(&p->lexer, ')');
    }
    PtxSymbol *symbol = parse_symbol(p, parse_name(p), kind);
    p->lexer = start;
    return symbol;
}

/* function: attribute* formals name formals attribute* (';' | block) */
static void function(Parser *p, PtxLinkage linkage, PtxSymbolKind kind) {
    Lexer *lexer = &p->lexer;
    while (lexer->kind == TOKEN_DIRECTIVE) parse_skip_attribute(p);
    PtxSymbol *symbol = function_symbol(p, kind);
    if (!symbol->defined) symbol->linkage = linkage;

    PtxFunction *parsed = p->function = arena_new(p->arena, PtxFunction);
    parsed->symbol = symbol;
    parsed->object = p->object;
    p->slots.count = 0;
    Scope outer = parse_open_scope(p);
    parsed->signature.results = parse_formals(p, SLOT_CALL_PARAM);
    parse_name(p);
    parsed->signature.params = parse_formals(p, kind == SYMBOL_KERNEL ? SLOT_KERNEL_PARAM : SLOT_CALL_PARAM);
    function_attributes(p, &parsed->kernel);
    if (lexer->kind == '{') {
        if (symbol->defined) lexer_fail(lexer, "`%s` is defined twice", symbol->name);
        symbol->defined = true;
        symbol->function = parsed;
        parse_body(p);
    } else if (!lexer_accept(lexer, ';')) {
        lexer_fail_expecting(lexer, "`{` or `;`");
    }
    parse_close_scope(p, outer);
    p->function = NULL;
}

/* alias: '.alias' name ',' name ';' */
static void alias(Parser *p) {
    PtxSymbol *symbol = parse_symbol(p, parse_name(p), SYMBOL_FUNCTION);
    lexer_expect(&p->lexer, ',');
    PtxSymbol *target = parse_symbol(p, parse_name(p), SYMBOL_FUNCTION);
    if (symbol->defined) lexer_fail(&p->lexer, "`%s` is defined twice", symbol->name);
    symbol->defined = true;
    symbol->alias = target;
    lexer_expect(&p->lexer, ';');
}

/* target: '.target' name (',' name)* */
static void target(Parser *p) {
    do {
        const Name *name = parse_name(p);
        if (name->length > 3 && !memcmp(name->text, "sm_", 3))
            p->object->architecture = strtoul(name->text + 3, NULL, 10);
        p->object->is_debug_build |= name->length == strlen("debug") && !memcmp(name->text, "debug", name->length);
    } while (lexer_accept(&p->lexer, ','));
}

static void address_size(Lexer *lexer) {
    if (lexer->kind == TOKEN_INTEGER && lexer->value == 32)
        fail(lexer->boundary, STATUS_UNSUPPORTED, "the PTX has 32-bit addresses; compile it for a 64-bit host (-m64)");
    if (!lexer_accept_word(lexer, "64")) lexer_fail_expecting(lexer, "64");
}

/* section: '.section' directive ('{' anything '}')?. Debug data is of no use to us. */
static void section(Lexer *lexer) {
    lexer_next(lexer);
    if (lexer->kind == '{') lexer_skip_braces(lexer);
}

static PtxLinkage linkage(Lexer *lexer) {
    if (lexer_accept_word(lexer, ".visible")) return LINKAGE_VISIBLE;
    if (lexer_accept_word(lexer, ".extern")) return LINKAGE_EXTERN;
    return lexer_accept_word(lexer, ".weak") || lexer_accept_word(lexer, ".common") ? LINKAGE_WEAK : LINKAGE_STATIC;
}

static void statement(Parser *p) {
    Lexer *lexer = &p->lexer;
    if (lexer_accept(lexer, ';')) return;
    PtxLinkage linked = linkage(lexer);
    if (lexer->kind != TOKEN_DIRECTIVE) lexer_fail_expecting(lexer, "a directive such as `.entry`");
    if (lexer_accept_word(lexer, ".entry"))
        function(p, linked, SYMBOL_KERNEL);
    else if (lexer_accept_word(lexer, ".func"))
        function(p, linked, SYMBOL_FUNCTION);
    else if (parse_is_state_space(p))
        parse_declaration(p, linked);
    else if (linked != LINKAGE_STATIC)
        lexer_fail_expecting(lexer, "`.entry`, `.func` or a state space");
    else if (lexer_accept_word(lexer, ".file"))
        parse_file(p);
    else if (lexer_accept_word(lexer, ".section"))
        section(lexer);
    else if (lexer_accept_word(lexer, ".alias"))
        alias(p);
    else if (lexer_accept_word(lexer, ".target"))
        target(p);
    else if (lexer_accept_word(lexer, ".address_size"))
        address_size(lexer);
    else
        parse_unknown_statement(p);
}

static void version(Parser *p) {
    Lexer *lexer = &p->lexer;
    if (!lexer_accept_word(lexer, ".version")) lexer_fail_expecting(lexer, "`.version`, which starts all PTX");
    if (lexer->kind != TOKEN_FLOAT64) lexer_fail_expecting(lexer, "a version such as 9.0");
    double number;
    memcpy(&number, &lexer->value, sizeof number);
    p->newer_than_known = number * 10 > NEWEST_KNOWN_VERSION + 0.5;
    lexer_next(lexer);
}

static void declare_special_registers(Parser *p) {
    static const struct {
        const char *name;
        uint32_t width, count;
    } specials[] = {
#define SPECIAL(name, width, count, read, variant) {name, width, count},
#include "ptx/specials.def"
#undef SPECIAL
    };
    for (uint32_t i = 0; i < COUNT_OF(specials); i++) {
        Name *name = names_intern(p->names, specials[i].name, strlen(specials[i].name));
        Binding *binding =
            parse_bind(p, name, specials[i].count > 1, (PtxOperand){.kind = OPERAND_SPECIAL, .index = i});
        binding->width = specials[i].width;
        binding->count = specials[i].count;
    }
}

void ptx_parse(PtxModule *module, PtxObject *object, Names *names) {
    Parser parser = {
        .module = module, .arena = &module->arena, .scratch = names->arena, .names = names, .object = object};
    Parser *p = &parser;
    lexer_start(&p->lexer, object->text, module->arena.boundary);
    Scope outer = parse_open_scope(p);
    declare_special_registers(p);
    version(p);
    while (p->lexer.kind != TOKEN_END) statement(p);
    parse_close_scope(p, outer);
    if (object->files.count) qsort(object->files.items, object->files.count, sizeof(PtxFile), ptx_compare_files);
}
