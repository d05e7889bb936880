#include "ptx/parser.h"

typedef struct {
    Parser *parser;
    PtxSymbol *variable;
    PtxType type;
    const Declarator *declarator;
    uint32_t scalar_bytes;
} Initialiser;

static void store(const Initialiser *init, uint64_t offset, uint64_t bits) {
    Parser *p = init->parser;
    __typeof__(init->variable->initial_bytes) *bytes = &init->variable->initial_bytes;
    if (!bits) return;
    uint64_t end = offset + MIN(init->scalar_bytes, sizeof bits);
    if (end > PTX_MAX_TEXT_BYTES)
        lexer_fail(&p->lexer, "this initialiser is over the limit of %d bytes", PTX_MAX_TEXT_BYTES);
    while (bytes->capacity < end) bytes->items = vec_grow(p->arena, bytes->items, &bytes->capacity, 1);
    memcpy(bytes->items + offset, &bits, end - offset);
    bytes->count = end;
}

static bool starts_address(const Lexer *lexer) { return lexer->kind == TOKEN_NAME && !lexer_is(lexer, "WARP_SZ"); }

/* address: (name | 'generic' '(' name ')') (('+' | '-') constant)?
 * Global and const addresses are the same numbers as their generic ones. */
static void address(const Initialiser *init, uint64_t offset, uint32_t bytes, uint32_t shift) {
    Parser *p = init->parser;
    Lexer *lexer = &p->lexer;
    Name *name = parse_name(p);
    if (name->length == strlen("generic") && !memcmp(name->text, "generic", name->length) && lexer_accept(lexer, '(')) {
        name = parse_name(p);
        lexer_expect(lexer, ')');
    }
    const Binding *binding = parse_lookup(p, name, &(uint32_t){0});
    PtxSymbol *target =
        binding && binding->meaning.kind == OPERAND_SYMBOL ? p->module->symbols.items[binding->meaning.index] : NULL;
    if (!target || target->space == IR_SHARED)
        lexer_fail(lexer, "`%.*s` is not a declared function, or a global or const variable", (int)name->length,
                   name->text);
    target->address_taken = true;
    uint64_t addend = lexer->kind == '+' || lexer->kind == '-' ? parse_integer(p) : 0;
    vec_push(p->arena, &init->variable->relocations, (PtxRelocation){offset, addend, target, MIN(bytes, 8), shift});
}

/* scalar: address | constant | mask '(' (address | constant) ')', where the mask picks one byte */
static void scalar(const Initialiser *init, uint64_t offset) {
    Parser *p = init->parser;
    Lexer *lexer = &p->lexer;
    if (starts_address(lexer)) {
        address(init, offset, init->scalar_bytes, 0);
        return;
    }
    PtxOperand constant = parse_constant(p);
    if (!lexer_accept(lexer, '(')) {
        store(init, offset, ptx_constant_bits(&constant, init->type));
        return;
    }
    uint32_t shift = trailing_zeros(constant.value);
    if (shift > 56 || constant.value >> shift != 0xff) lexer_fail(lexer, "a mask must select one byte");
    if (starts_address(lexer))
        address(init, offset, 1, shift);
    else
        store(init, offset, parse_integer(p) >> shift & 0xff);
    lexer_expect(lexer, ')');
}

/* list: '{' (item (',' item)*)? '}', where an item is a list or a scalar. Returns the offset after the last scalar.
 * Like ptxas, and despite the ISA, we leave no gap after a short inner list. */
static uint64_t list(const Initialiser *init, uint32_t level, uint64_t offset) {
    Lexer *lexer = &init->parser->lexer;
    const Declarator *declared = init->declarator;
    lexer_expect(lexer, '{');
    while (lexer->kind != '}') {
        if (lexer->kind == '{' && level + 1 < declared->dimensions) {
            offset = list(init, level + 1, offset);
        } else {
            if (!declared->unsized && offset >= declared->bytes[0])
                lexer_fail(lexer, "`%s` has more initial values than elements", init->variable->name);
            scalar(init, offset);
            offset += init->scalar_bytes;
        }
        if (!lexer_accept(lexer, ',')) break;
    }
    lexer_expect(lexer, '}');
    return offset;
}

void parse_initialiser(Parser *p, PtxSymbol *variable, PtxType type, const Declarator *declarator) {
    Initialiser init = {p, variable, type, declarator, declarator->bytes[declarator->dimensions]};
    if (p->lexer.kind != '{' && !declarator->dimensions) {
        scalar(&init, 0);
    } else if (ptx_type_in(type, T(texref) | T(samplerref) | T(surfref)) && p->lexer.kind == '{') {
        lexer_skip_braces(&p->lexer); /* named fields, which only instructions that we lack could read */
    } else {
        uint64_t end = list(&init, 0, 0);
        if (declarator->unsized) variable->bytes = round_up(end, MAX(declarator->bytes[1], 1));
    }
}
