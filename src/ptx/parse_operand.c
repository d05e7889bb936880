#include "ptx/parser.h"

void parse_push_operand(Parser *p, uint32_t first, PtxOperand operand) {
    if (p->operands.count - first == PTX_MAX_OPERANDS)
        lexer_fail(&p->lexer, "this list is over the limit of %d operands", PTX_MAX_OPERANDS);
    vec_push(p->scratch, &p->operands, operand);
}

PtxOperand *parse_pop_operands(Parser *p, uint32_t first) {
    uint32_t count = p->operands.count - first;
    p->operands.count = first;
    return count ? arena_copy(p->arena, p->operands.items + first, count * sizeof(PtxOperand)) : NULL;
}

static PtxOperand pop_group(Parser *p, PtxOperandKind kind, uint32_t first) {
    uint32_t count = p->operands.count - first;
    return (PtxOperand){.kind = kind, .index = count, .items = parse_pop_operands(p, first)};
}

static bool has_suffix(const Parser *p) { return p->lexer.kind == TOKEN_DIRECTIVE; }

/* component: '.x' | '.y' | '.z' | '.w' | '.r' | '.g' | '.b' | '.a' */
static uint32_t component(Parser *p, uint32_t width) {
    static const char letters[] = "xyzwrgba";
    const char *letter = lexer_length(&p->lexer) == 2 ? strchr(letters, p->lexer.start[1]) : NULL;
    if (!letter || (uint32_t)(letter - letters) % 4 >= width)
        lexer_fail_expecting(&p->lexer, "a component such as `.x`");
    lexer_next(&p->lexer);
    return (letter - letters) % 4;
}

static PtxOperand register_operand(Parser *p, const Binding *binding, uint32_t member) {
    PtxOperand operand = binding->meaning;
    operand.index += member * binding->width;
    if (binding->width == 1) {
        if (!has_suffix(p)) return operand;
        size_t length = lexer_length(&p->lexer) - 1;
        if (length >= sizeof operand.selector) lexer_fail_expecting(&p->lexer, "a selector such as `.b0`");
        operand.has_selector = true;
        memcpy(operand.selector, p->lexer.start + 1, length);
        lexer_next(&p->lexer);
        return operand;
    }
    if (has_suffix(p)) {
        operand.index += component(p, binding->width);
        return operand;
    }
    uint32_t first = p->operands.count;
    for (uint32_t i = 0; i < binding->width; i++, operand.index++) parse_push_operand(p, first, operand);
    return pop_group(p, OPERAND_VECTOR, first);
}

static PtxOperand special_operand(Parser *p, const Binding *binding, uint32_t member) {
    PtxOperand operand = binding->meaning;
    operand.value = member;
    if (binding->width == 1) return operand;
    if (has_suffix(p)) {
        operand.value = component(p, binding->width);
        return operand;
    }
    uint32_t first = p->operands.count;
    for (; operand.value < binding->width; operand.value++) parse_push_operand(p, first, operand);
    return pop_group(p, OPERAND_VECTOR, first);
}

/* Until the function ends, a label operand holds the number of its use. */
static PtxOperand label_operand(Parser *p, Name *name, LabelUse use) {
    use.name = name;
    use.earlier = name->pending;
    vec_push(p->scratch, &p->label_uses, use);
    name->pending = p->label_uses.count;
    return (PtxOperand){.kind = OPERAND_LABEL, .index = p->label_uses.count - 1};
}

/* named: name (component | selector)? (('+' | '-') constant)? */
static PtxOperand named(Parser *p) {
    LabelUse use = {.offset = p->lexer.start - p->lexer.text, .line = p->lexer.line};
    if (lexer_accept_word(&p->lexer, "_")) return (PtxOperand){.kind = OPERAND_SINK};
    Name *name = parse_name(p);
    uint32_t member;
    const Binding *binding = parse_lookup(p, name, &member);
    if (!binding || binding->meaning.kind == OPERAND_LABEL) {
        if (has_suffix(p) || p->lexer.kind == '+')
            lexer_fail(&p->lexer, "`%.*s` is not declared", (int)name->length, name->text);
        return label_operand(p, name, use);
    }

    PtxOperand operand = binding->meaning;
    if (operand.kind == OPERAND_REGISTER) {
        operand = register_operand(p, binding, member);
    } else if (operand.kind == OPERAND_SPECIAL) {
        return special_operand(p, binding, member);
    }
    if ((p->lexer.kind == '+' || p->lexer.kind == '-') && !ptx_has_items(&operand) && !operand.has_selector)
        operand.value = parse_integer(p);
    return operand;
}

/* simple: ('!' | '-')? named | constant */
static PtxOperand simple(Parser *p) {
    Lexer *lexer = &p->lexer;
    if (lexer->kind == TOKEN_NAME && !lexer_is(lexer, "WARP_SZ")) return named(p);
    if (lexer->kind == '!' || lexer->kind == '-') {
        Lexer before = *lexer;
        lexer_next(lexer);
        if (lexer->kind == TOKEN_NAME && !lexer_is(lexer, "WARP_SZ")) {
            PtxOperand operand = named(p);
            operand.negated = true;
            return operand;
        }
        *lexer = before;
    }
    return parse_constant(p);
}

PtxOperand parse_operands(Parser *p, PtxOperandKind kind, char closer) {
    parse_enter(p);
    uint32_t first = p->operands.count;
    if (kind != OPERAND_LIST || p->lexer.kind != closer) {
        do parse_push_operand(p, first, parse_operand(p));
        while (lexer_accept(&p->lexer, ','));
    }
    lexer_expect(&p->lexer, closer);
    p->depth--;
    return pop_group(p, kind, first);
}

/* operand: '[' operands ']' | ('{' operands '}' | simple) ('|' simple)? */
PtxOperand parse_operand(Parser *p) {
    Lexer *lexer = &p->lexer;
    if (lexer_accept(lexer, '[')) {
        PtxOperand address = parse_operands(p, OPERAND_ADDRESS, ']');
        lexer_accept_word(lexer, ".unified");
        return address;
    }
    PtxOperand operand = lexer_accept(lexer, '{') ? parse_operands(p, OPERAND_VECTOR, '}') : simple(p);
    if (!lexer_accept(lexer, '|')) return operand;
    uint32_t first = p->operands.count;
    parse_push_operand(p, first, operand);
    parse_push_operand(p, first, simple(p));
    return pop_group(p, OPERAND_PAIR, first);
}
