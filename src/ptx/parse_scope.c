#include "ptx/parser.h"

void parse_enter(Parser *p) {
    if (++p->depth > PTX_MAX_NESTING) lexer_fail(&p->lexer, "nesting is over the limit of %d levels", PTX_MAX_NESTING);
}

Scope parse_open_scope(Parser *p) {
    parse_enter(p);
    Scope outer = p->scope;
    p->scope = (Scope){p->bindings.count, p->label_uses.count};
    return outer;
}

/* A label is seen from the whole of its block, so its uses are settled only when the block ends. */
static void resolve_label_uses(Parser *p, Name *name, uint32_t label) {
    while (name->pending > p->scope.first_label_use) {
        LabelUse *use = &p->label_uses.items[name->pending - 1];
        use->label = label + 1;
        p->labels.items[label].used = true;
        name->pending = use->earlier;
    }
}

void parse_close_scope(Parser *p, Scope outer) {
    while (p->bindings.count > p->scope.first_binding) {
        const Binding *binding = &vec_pop(&p->bindings);
        if (binding->meaning.kind == OPERAND_LABEL) resolve_label_uses(p, binding->name, binding->meaning.index);
        *binding->innermost = binding->hidden;
    }
    p->scope = outer;
    p->depth--;
}

Name *parse_name(Parser *p) {
    if (p->lexer.kind != TOKEN_NAME) lexer_fail_expecting(&p->lexer, "a name");
    Name *name = names_intern(p->names, p->lexer.start, lexer_length(&p->lexer));
    lexer_next(&p->lexer);
    return name;
}

Binding *parse_bind(Parser *p, Name *name, bool is_range, PtxOperand meaning) {
    uint32_t *innermost = is_range ? &name->range : &name->binding;
    bool is_placeholder = name->length == 1 && name->text[0] == '_';
    if (*innermost > p->scope.first_binding && !is_placeholder)
        lexer_fail(&p->lexer, "`%.*s` is declared twice", (int)name->length, name->text);
    vec_push(p->scratch, &p->bindings, (Binding){innermost, *innermost, name, meaning, 1, 1});
    *innermost = p->bindings.count;
    return &p->bindings.items[p->bindings.count - 1];
}

const Binding *parse_lookup(const Parser *p, const Name *name, uint32_t *member) {
    for (uint32_t range = name->stem ? name->stem->range : 0; range > name->binding;) {
        const Binding *binding = &p->bindings.items[range - 1];
        *member = name->number;
        if (name->number < binding->count) return binding;
        range = binding->hidden;
    }
    *member = 0;
    return name->binding ? &p->bindings.items[name->binding - 1] : NULL;
}

PtxSymbol *parse_symbol(Parser *p, Name *name, PtxSymbolKind kind) {
    if (name->binding > p->scope.first_binding) {
        const PtxOperand *meaning = &p->bindings.items[name->binding - 1].meaning;
        if (meaning->kind == OPERAND_SYMBOL && p->module->symbols.items[meaning->index]->kind == kind)
            return p->module->symbols.items[meaning->index];
    }
    PtxSymbol *symbol = arena_new(p->arena, PtxSymbol);
    symbol->name = arena_string(p->arena, name->text, name->length);
    symbol->index = p->module->symbols.count;
    symbol->kind = kind;
    parse_bind(p, name, false, (PtxOperand){.kind = OPERAND_SYMBOL, .index = symbol->index});
    vec_push(p->arena, &p->module->symbols, symbol);
    return symbol;
}
