/* Declarations of registers, variables and parameters. */
#include "ptx/parser.h"

static bool find_state_space(const Lexer *lexer, IrSpace *space) {
    static const struct {
        const char *name;
        IrSpace space;
    } spaces[] = {{".reg", IR_GENERIC}, {".param", IR_PARAM},   {".local", IR_LOCAL}, {".shared", IR_SHARED},
                  {".const", IR_CONST}, {".global", IR_GLOBAL}, {".tex", IR_GLOBAL}};
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        if (!lexer_is(lexer, spaces[i].name)) continue;
        *space = spaces[i].space;
        return true;
    }
    return false;
}

bool parse_is_state_space(const Parser *p) { return find_state_space(&p->lexer, &(IrSpace){0}); }

static uint32_t alignment(Parser *p) {
    uint32_t bytes = lexer_expect_count(&p->lexer);
    if (!is_power_of_two(bytes) || bytes > PTX_MAX_SHARED_BYTES)
        lexer_fail(&p->lexer, "an alignment must be a power of two of at most %d", PTX_MAX_SHARED_BYTES);
    return bytes;
}

/* specifiers: space ('.align' count | '.v2' | '.v4' | '.v8' | type | '.ptr' | attribute)* */
static Specifiers specifiers(Parser *p, PtxLinkage linkage) {
    Lexer *lexer = &p->lexer;
    Specifiers result = {.linkage = linkage, .width = 1};
    if (!find_state_space(lexer, &result.space)) lexer_fail_expecting(lexer, "a state space such as `.param`");
    lexer_next(lexer);
    bool describes_pointee = false;
    while (lexer->kind == TOKEN_DIRECTIVE) {
        PtxType type = ptx_find_type(lexer->start + 1, lexer_length(lexer) - 1);
        if (type) {
            result.type = type;
            lexer_next(lexer);
        } else if (lexer_accept_word(lexer, ".align")) {
            uint32_t bytes = alignment(p);
            if (!describes_pointee) result.alignment = bytes;
        } else if (lexer_is(lexer, ".v2") || lexer_is(lexer, ".v4") || lexer_is(lexer, ".v8")) {
            result.width = lexer->start[2] - '0';
            lexer_next(lexer);
        } else {
            const char *start = lexer->start;
            describes_pointee |= lexer_is(lexer, ".ptr");
            parse_skip_attribute(p);
            result.managed |= memmem(start, lexer->start - start, ".managed", strlen(".managed")) != NULL;
        }
    }
    if (!result.type) lexer_fail(lexer, "this declaration names no known type");
    result.alignment = MAX(result.alignment, result.width * divide_up(ptx_type_bits(result.type), 8));
    return result;
}

/* declarator: name ('<' count '>' | ('[' constant? ']')*) */
static Declarator declarator(Parser *p, const Specifiers *specified) {
    Lexer *lexer = &p->lexer;
    Declarator result = {.name = parse_name(p)};
    if (lexer_accept(lexer, '<')) {
        result.is_range = true;
        result.range = lexer_expect_count(lexer);
        lexer_expect(lexer, '>');
        if (specified->space != IR_GENERIC) lexer_fail(lexer, "only registers can be declared as name<count>");
    }
    while (lexer_accept(lexer, '[')) {
        if (result.dimensions == MAX_DIMENSIONS)
            lexer_fail(lexer, "an array has at most %d dimensions", MAX_DIMENSIONS);
        result.unsized |= !result.dimensions && lexer->kind == ']';
        result.bytes[result.dimensions] = !result.dimensions && result.unsized ? 0 : parse_integer(p);
        result.dimensions++;
        lexer_expect(lexer, ']');
    }
    if (specified->width > 1) result.bytes[result.dimensions++] = specified->width;
    result.bytes[result.dimensions] = divide_up(ptx_type_bits(specified->type), 8);
    for (uint32_t i = result.dimensions; i--;)
        if (__builtin_mul_overflow(result.bytes[i], result.bytes[i + 1], &result.bytes[i]) ||
            result.bytes[i] > PTX_MAX_VARIABLE_BYTES)
            lexer_fail(lexer, "this variable is over the limit of 1 TiB");
    return result;
}

static PtxOperand declare_registers(Parser *p, const Specifiers *specified, const Declarator *declared) {
    unsigned bits = ptx_type_bits(specified->type);
    uint32_t width = specified->width * (bits > 64 ? 2 : 1);
    uint64_t count = declared->is_range ? declared->range : 1;
    if (declared->dimensions > (specified->width > 1)) lexer_fail(&p->lexer, "a register cannot be an array");
    if (p->function->register_count + count * width > PTX_MAX_REGISTERS)
        lexer_fail(&p->lexer, "this function is over the limit of %d registers", PTX_MAX_REGISTERS);
    PtxOperand first = {.kind = OPERAND_REGISTER, .type = ptx_ir_type(bits), .index = p->function->register_count};
    p->function->register_count += count * width;
    Binding *binding = parse_bind(p, declared->name, declared->is_range, first);
    binding->count = count;
    binding->width = width;
    return first;
}

static PtxOperand declare_slot(Parser *p, const Specifiers *specified, const Declarator *declared, PtxSlotKind kind) {
    int limit = kind == SLOT_LOCAL ? PTX_MAX_FRAME_BYTES : PTX_MAX_PARAM_BYTES;
    if (declared->bytes[0] > (uint64_t)limit)
        lexer_fail(&p->lexer, "this variable is over the limit of %d bytes", limit);
    PtxOperand operand = {.kind = OPERAND_SLOT, .index = p->slots.count};
    parse_bind(p, declared->name, false, operand);
    vec_push(p->scratch, &p->slots,
             (PtxSlot){kind, declared->bytes[0], specified->alignment, .in_frame = kind == SLOT_LOCAL});
    return operand;
}

static void declare_variable(Parser *p, const Specifiers *specified, const Declarator *declared) {
    PtxSymbol *variable = parse_symbol(p, declared->name, SYMBOL_VARIABLE);
    bool defines = specified->linkage != LINKAGE_EXTERN;
    if (variable->defined && defines) lexer_fail(&p->lexer, "`%s` is defined twice", variable->name);
    if (variable->defined) return;
    variable->defined = defines;
    variable->linkage = specified->linkage;
    variable->space = specified->space;
    variable->managed = specified->managed;
    variable->alignment = specified->alignment;
    variable->bytes = declared->bytes[0];
    if (!lexer_accept(&p->lexer, '=')) return;
    if (!defines || specified->space == IR_SHARED)
        lexer_fail(&p->lexer, "`%s` cannot have an initialiser", variable->name);
    parse_initialiser(p, variable, specified->type, declared);
}

/* declaration: specifiers declarator ('=' initialiser)? (',' declarator ('=' initialiser)?)* ';' */
void parse_declaration(Parser *p, PtxLinkage linkage) {
    Specifiers specified = specifiers(p, linkage);
    bool is_private = specified.space == IR_GENERIC || specified.space == IR_LOCAL || specified.space == IR_PARAM;
    if (is_private && !p->function) lexer_fail(&p->lexer, "this state space belongs inside a function");
    do {
        Declarator declared = declarator(p, &specified);
        if (specified.space == IR_GENERIC)
            declare_registers(p, &specified, &declared);
        else if (is_private)
            declare_slot(p, &specified, &declared, specified.space == IR_LOCAL ? SLOT_LOCAL : SLOT_CALL_PARAM);
        else
            declare_variable(p, &specified, &declared);
    } while (lexer_accept(&p->lexer, ','));
    lexer_expect(&p->lexer, ';');
}

static PtxFormal formal(Parser *p, PtxSlotKind kind) {
    Specifiers specified = specifiers(p, LINKAGE_STATIC);
    Declarator declared = declarator(p, &specified);
    PtxFormal result = {.bytes = declared.bytes[0], .alignment = specified.alignment};
    if (specified.space == IR_PARAM)
        result.place = declare_slot(p, &specified, &declared, kind);
    else if (specified.space == IR_GENERIC && kind == SLOT_CALL_PARAM && !declared.is_range && !declared.dimensions &&
             result.bytes <= 8)
        result.place = declare_registers(p, &specified, &declared);
    else
        lexer_fail(&p->lexer, "a parameter must be a .param, or a device function's scalar .reg");
    return result;
}

/* formals: ('(' (specifiers declarator (',' specifiers declarator)*)? ')')? */
PtxFormals parse_formals(Parser *p, PtxSlotKind kind) {
    PtxFormals formals = {0};
    if (!lexer_accept(&p->lexer, '(') || lexer_accept(&p->lexer, ')')) return formals;
    uint64_t bytes = 0;
    do {
        PtxFormal added = formal(p, kind);
        bytes = round_up(bytes, added.alignment) + added.bytes;
        if (bytes > PTX_MAX_PARAM_BYTES)
            lexer_fail(&p->lexer, "these parameters are over the limit of %d bytes", PTX_MAX_PARAM_BYTES);
        if (kind == SLOT_KERNEL_PARAM) p->slots.items[added.place.index].offset = bytes - added.bytes;
        vec_push(p->arena, &formals, added);
    } while (lexer_accept(&p->lexer, ','));
    lexer_expect(&p->lexer, ')');
    return formals;
}
