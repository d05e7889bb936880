/* The statements of a function. */
#include "ptx/parser.h"

static PtxPosition position(Lexer *lexer) {
    PtxPosition result;
    result.file = lexer_expect_count(lexer);
    result.line = lexer_expect_count(lexer);
    result.column = lexer->kind == TOKEN_INTEGER ? lexer_expect_count(lexer) : 0;
    return result;
}

/* location: '.loc' position (',' 'function_name' label)? (',' 'inlined_at' position)? */
static void location(Parser *p) {
    Lexer *lexer = &p->lexer;
    uint32_t line = lexer->line;
    PtxLocation result = {.at = position(lexer)};
    while (lexer_accept(lexer, ',')) {
        if (lexer_accept_word(lexer, "inlined_at")) result.inlined_at = position(lexer);
        while (lexer->line == line && lexer->kind != ',' && lexer->kind != TOKEN_END) lexer_next(lexer);
    }
    vec_push(p->arena, &p->object->locations, result);
    p->location = p->object->locations.count;
}

/* prototype: formals name formals attribute* ';' */
static const PtxSignature *prototype(Parser *p) {
    PtxSignature *signature = arena_new(p->arena, PtxSignature);
    Scope outer = parse_open_scope(p);
    signature->results = parse_formals(p, SLOT_CALL_PARAM);
    parse_name(p);
    signature->params = parse_formals(p, SLOT_CALL_PARAM);
    parse_close_scope(p, outer);
    while (p->lexer.kind == TOKEN_DIRECTIVE) parse_skip_attribute(p);
    lexer_expect(&p->lexer, ';');
    return signature;
}

/* Records which symbols the function uses, and whose addresses become values. */
static void note_operand(Parser *p, const PtxOperand *operand, bool as_value) {
    if (ptx_has_items(operand)) {
        for (uint32_t i = 0; i < operand->index; i++)
            note_operand(p, &operand->items[i], as_value && operand->kind != OPERAND_ADDRESS);
    } else if (operand->kind == OPERAND_SLOT) {
        PtxSlot *slot = &p->slots.items[operand->index];
        slot->in_frame |= as_value && slot->kind == SLOT_CALL_PARAM;
    } else if (operand->kind == OPERAND_SYMBOL) {
        PtxSymbol *symbol = p->module->symbols.items[operand->index];
        symbol->address_taken |= as_value;
        if (symbol->last_user != p->function) vec_push(p->arena, &p->function->references, symbol);
        symbol->last_user = p->function;
    }
}

/* Unlike an instruction's operands, these may be any number. */
static PtxOperand targets(Parser *p) {
    uint32_t first = p->operands.count;
    do parse_push_operand(p, p->operands.count, parse_operand(p));
    while (lexer_accept(&p->lexer, ','));
    lexer_expect(&p->lexer, ';');
    PtxOperand list = {.kind = OPERAND_VECTOR, .index = p->operands.count - first};
    list.items = parse_pop_operands(p, first);
    note_operand(p, &list, true);
    return list;
}

/* label: name ':' (('.branchtargets' | '.calltargets') targets | '.callprototype' prototype)? */
static void label(Parser *p, Name *name) {
    Lexer *lexer = &p->lexer;
    parse_bind(p, name, false, (PtxOperand){.kind = OPERAND_LABEL, .index = p->labels.count});
    lexer_expect(lexer, ':');
    PtxLabel result = {.position = p->instructions.count};
    if (lexer_accept_word(lexer, ".callprototype"))
        result.prototype = prototype(p);
    else if (lexer_accept_word(lexer, ".branchtargets") || lexer_accept_word(lexer, ".calltargets"))
        result.targets = targets(p);
    vec_push(p->scratch, &p->labels, result);
}

static bool is_writable(const PtxOperand *operand) {
    if (operand->kind != OPERAND_VECTOR && operand->kind != OPERAND_PAIR)
        return operand->kind == OPERAND_REGISTER || operand->kind == OPERAND_SINK || operand->kind == OPERAND_LABEL;
    for (uint32_t i = 0; i < operand->index; i++)
        if (!is_writable(&operand->items[i])) return false;
    return true;
}

/* What `operand` should have been, or NULL if it suits its letter in opcodes.def. An undeclared name looks like a
 * label, and is reported by name when the function ends. */
static const char *mismatch(const PtxForm *form, const PtxOperand *operand, char letter) {
    if (operand->kind == OPERAND_LABEL) return NULL;
    bool is_sized = (letter == 'r' || letter == 'v') && form->type_count == 1 && operand->kind == OPERAND_REGISTER;
    if (is_sized && ir_bits(operand->type) != ptx_type_bits(form->types[0])) return "a register of its type's size";
    switch (letter | 0x20) {
    case 'r':
    case 'd': return is_writable(operand) ? NULL : "a register";
    case 'a': return operand->kind == OPERAND_ADDRESS ? NULL : "an address in brackets";
    case 'l': return "a label";
    default: return operand->kind == OPERAND_ADDRESS ? "a value, not an address" : NULL;
    }
}

static void check_operands(const Lexer *at, const PtxInstruction *instruction) {
    const char *letters = instruction->form->opcode->operands;
    int length = (int)lexer_length(at);
    uint32_t i = 0;
    for (; i < instruction->operand_count && letters[i] >= 'A'; i++) {
        const char *wanted = mismatch(instruction->form, &instruction->operands[i], letters[i]);
        if (wanted) lexer_fail(at, "operand %u of `%.*s` must be %s", i + 1, length, at->start, wanted);
    }
    if (letters[i] >= 'a') lexer_fail(at, "`%.*s` needs more operands", length, at->start);
    if (!letters[i] && i < instruction->operand_count)
        lexer_fail(at, "`%.*s` has too many operands", length, at->start);
}

static const PtxForm *form(Parser *p, const Lexer *at) {
    Name *name = names_intern(p->names, at->start, lexer_length(at));
    /* Modifiers may stand apart, as in `ld.param .u32`. */
    for (int words = 0; p->lexer.kind == TOKEN_DIRECTIVE && words < PTX_MAX_MODIFIERS; words++) {
        lexer_take_modifiers(&p->lexer);
        char *joined = arena_alloc(p->scratch, 1, name->length + lexer_length(&p->lexer));
        memcpy(mempcpy(joined, name->text, name->length), p->lexer.start, lexer_length(&p->lexer));
        name = names_intern(p->names, joined, name->length + lexer_length(&p->lexer));
        lexer_next(&p->lexer);
    }
    if (!name->form) name->form = ptx_decode_form(p->arena, name->text, name->length);
    int length = (int)MIN(name->length, 120);
    if (!name->form) lexer_fail(at, "`%.*s` is not a PTX instruction", length, name->text);
    if (p->newer_than_known) return name->form;
    if (!name->form->opcode->types && !name->form->type_count)
        lexer_fail(at, "`%.*s` needs a type, such as .u32", length, name->text);
    if (name->form->unknown_word && name->form->opcode->lower)
        lexer_fail(at, "`.%.120s` is not a PTX modifier", name->form->unknown_word);
    return name->form;
}

/* instruction: form (operand (',' operand)*)? ';', where a call's operands may be lists in parentheses */
static void instruction(Parser *p, const Lexer *at, const PtxOperand *guard) {
    Lexer *lexer = &p->lexer;
    PtxInstruction result = {form(p, at),      .offset = at->start - at->text,
                             .line = at->line, .location = p->location,
                             .guarded = guard, .stays_rolled = p->after_nounroll};
    p->after_nounroll = false;
    if (!result.location && at->line <= p->object->line_locations.count)
        result.location = p->object->line_locations.items[at->line - 1];
    bool is_call = !strcmp(result.form->opcode->name, "call");
    uint32_t first = p->operands.count;
    if (guard) parse_push_operand(p, first, *guard);
    if (lexer->kind != ';') {
        do {
            PtxOperand operand =
                is_call && lexer_accept(lexer, '(') ? parse_operands(p, OPERAND_LIST, ')') : parse_operand(p);
            note_operand(p, &operand, !is_call);
            p->function->calls_indirectly |= is_call && operand.kind == OPERAND_REGISTER;
            parse_push_operand(p, first, operand);
            result.operand_count++;
        } while (lexer_accept(lexer, ','));
    }
    if (lexer->kind != ';' && lexer->line != at->line) lexer_fail(at, "expected `;` after this instruction");
    lexer_expect(lexer, ';');
    result.operands = parse_pop_operands(p, first);
    if (guard) result.operands++;
    check_operands(at, &result);
    p->function->denormals |= result.form->denormals;
    vec_push(p->scratch, &p->instructions, result);
}

/* guard: '@' '!'? name */
static PtxOperand guard(Parser *p) {
    bool negated = lexer_accept(&p->lexer, '!');
    Name *name = parse_name(p);
    uint32_t member;
    const Binding *binding = parse_lookup(p, name, &member);
    if (!binding || binding->meaning.kind != OPERAND_REGISTER || binding->meaning.type != IR_I1)
        lexer_fail(&p->lexer, "`%.*s` is not a declared predicate", (int)name->length, name->text);
    return (PtxOperand){OPERAND_REGISTER, IR_I1, negated, .index = binding->meaning.index + member * binding->width};
}

static void label_or_instruction(Parser *p) {
    Lexer *lexer = &p->lexer;
    bool guarded = lexer_accept(lexer, '@');
    PtxOperand predicate = guarded ? guard(p) : (PtxOperand){0};
    if (lexer->kind != TOKEN_NAME) lexer_fail_expecting(lexer, "an instruction or `}`");
    lexer_take_modifiers(lexer);
    Lexer at = *lexer;
    lexer_next(lexer);
    if (lexer->kind == ':' && !guarded)
        label(p, names_intern(p->names, at.start, lexer_length(&at)));
    else
        instruction(p, &at, guarded ? &predicate : NULL);
}

/* pragma: '.pragma' string ';' */
static void pragma(Parser *p) {
    Lexer ahead = p->lexer;
    lexer_next(&ahead);
    p->after_nounroll |= !strncmp(ahead.start, "\"nounroll\"", sizeof "\"nounroll");
    parse_unknown_statement(p);
}

/* block: '{' (block | directive | label | guard? instruction)* '}' */
static void block(Parser *p) {
    Lexer *lexer = &p->lexer;
    Scope outer = parse_open_scope(p);
    lexer_expect(lexer, '{');
    while (lexer->kind != '}') {
        if (lexer->kind == '{')
            block(p);
        else if (lexer_accept(lexer, ';'))
            continue;
        else if (lexer->kind != TOKEN_DIRECTIVE)
            label_or_instruction(p);
        else if (lexer_accept_word(lexer, ".loc"))
            location(p);
        else if (parse_is_state_space(p))
            parse_declaration(p, LINKAGE_STATIC);
        else if (lexer_accept_word(lexer, ".extern"))
            parse_declaration(p, LINKAGE_EXTERN);
        else if (lexer_accept_word(lexer, ".file"))
            parse_file(p);
        else if (lexer_is(lexer, ".pragma"))
            pragma(p);
        else
            parse_unknown_statement(p);
    }
    parse_close_scope(p, outer);
    lexer_next(lexer);
}

static void resolve_labels(const Parser *p, PtxOperand *operands, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == OPERAND_LABEL) operands[i].index = p->label_uses.items[operands[i].index].label - 1;
}

static void finish_labels(Parser *p) {
    vec_each(use, &p->label_uses) {
        if (use->label) continue;
        Lexer at = p->lexer;
        at.start = at.text + use->offset;
        at.line = use->line;
        lexer_fail(&at, "`%.*s` is not declared", (int)use->name->length, use->name->text);
    }
    vec_each(each, &p->instructions) resolve_labels(p, each->operands, each->operand_count);
    vec_each(each, &p->labels) resolve_labels(p, each->targets.items, each->targets.index);
}

static void lay_out_frame(Parser *p) {
    PtxFunction *function = p->function;
    function->frame_alignment = 1;
    vec_each(slot, &p->slots) {
        if (!slot->in_frame) continue;
        /* A parameter is copied in and out in whole words. */
        uint32_t unit = slot->kind == SLOT_CALL_PARAM ? sizeof(uint64_t) : 1;
        uint32_t alignment = MAX(slot->alignment, unit);
        slot->offset = round_up(function->frame_bytes, alignment);
        function->frame_bytes = slot->offset + round_up(slot->bytes, unit);
        function->frame_alignment = MAX(function->frame_alignment, alignment);
        if (function->frame_bytes > PTX_MAX_FRAME_BYTES)
            lexer_fail(&p->lexer, "`%s` is over the limit of %d bytes of local memory", function->symbol->name,
                       PTX_MAX_FRAME_BYTES);
    }
}

#define vec_copy(arena, vec) arena_copy(arena, (vec)->items, (vec)->count * sizeof *(vec)->items)

void parse_body(Parser *p) {
    PtxFunction *function = p->function;
    p->instructions.count = p->labels.count = p->label_uses.count = p->location = 0;
    block(p);
    finish_labels(p);
    lay_out_frame(p);
    function->instructions = vec_copy(p->arena, &p->instructions);
    function->labels = vec_copy(p->arena, &p->labels);
    function->slots = vec_copy(p->arena, &p->slots);
    function->instruction_count = p->instructions.count;
    function->label_count = p->labels.count;
    function->slot_count = p->slots.count;
    function->first_site = p->module->site_count + 1;
    p->module->site_count += function->instruction_count;
    vec_push(p->arena, &p->module->functions, function);
}
