/* The state that the parts of the recursive-descent parser share. */
#pragma once

#include "ptx/lexer.h"
#include "ptx/names.h"

/* A declared name. Scopes are a stack of these; each remembers the one it hides. */
typedef struct {
    uint32_t *innermost; /* the name's `binding` or `range` */
    uint32_t hidden;
    Name *name;
    PtxOperand meaning;
    uint32_t count; /* members of a range */
    uint32_t width; /* registers in each */
} Binding;

/* A name that was not declared where it was used, so must be a label of an enclosing block. */
typedef struct {
    Name *name;
    uint32_t earlier; /* 1 + the previous pending use of the name */
    uint32_t label;   /* 1 + what it turned out to be */
    uint32_t offset, line;
} LabelUse;

typedef struct {
    uint32_t first_binding, first_label_use;
} Scope;

typedef struct {
    Lexer lexer;
    PtxModule *module;
    Arena *arena, *scratch;
    Names *names;
    PtxObject *object;
    bool newer_than_known; /* its .version is one whose types we may not know */
    uint32_t depth;
    Vec(Binding) bindings;
    Scope scope;
    Vec(PtxOperand) operands; /* a stack of those not yet in their instruction or vector */

    /* The function being parsed. The lists are reused, and copied to it at its end. */
    PtxFunction *function;
    Vec(PtxInstruction) instructions;
    Vec(PtxLabel) labels;
    Vec(PtxSlot) slots;
    Vec(LabelUse) label_uses;
    uint32_t location;
    bool after_nounroll;
} Parser;

/* What precedes the names in a declaration, such as `.shared .align 16 .v2 .f32`. */
typedef struct {
    PtxLinkage linkage;
    IrSpace space; /* IR_GENERIC for .reg */
    PtxType type;
    uint32_t alignment, width;
    bool managed;
} Specifiers;

enum { MAX_DIMENSIONS = 8 };

typedef struct {
    Name *name;
    uint32_t range; /* the count in name<count>, or 0 */
    bool is_range, unsized;
    uint32_t dimensions;
    uint64_t bytes[MAX_DIMENSIONS + 2]; /* of the whole, then of one item at each level down to a scalar */
} Declarator;

/* parse_module.c. Adds the object's symbols and functions to the module. */
void ptx_parse(PtxModule *module, PtxObject *object, Names *names);
void parse_unknown_statement(Parser *p);
void parse_skip_attribute(Parser *p);
void parse_file(Parser *p);

/* parse_scope.c */
void parse_enter(Parser *p); /* counts a level of nesting; the caller decrements `depth` */
Scope parse_open_scope(Parser *p);
void parse_close_scope(Parser *p, Scope outer);
Name *parse_name(Parser *p);
Binding *parse_bind(Parser *p, Name *name, bool is_range, PtxOperand meaning);
const Binding *parse_lookup(const Parser *p, const Name *name, uint32_t *member);
PtxSymbol *parse_symbol(Parser *p, Name *name, PtxSymbolKind kind); /* the scope's symbol of that name, or a new one */

/* parse_declaration.c */
bool parse_is_state_space(const Parser *p);
void parse_declaration(Parser *p, PtxLinkage linkage);
PtxFormals parse_formals(Parser *p, PtxSlotKind kind);

/* parse_initialiser.c */
void parse_initialiser(Parser *p, PtxSymbol *variable, PtxType type, const Declarator *declarator);

/* parse_expression.c */
PtxOperand parse_constant(Parser *p);
uint64_t parse_integer(Parser *p);

/* parse_operand.c */
PtxOperand parse_operand(Parser *p);
PtxOperand parse_operands(Parser *p, PtxOperandKind kind, char closer); /* up to and including `closer` */
PtxOperand *parse_pop_operands(Parser *p, uint32_t first);
void parse_push_operand(Parser *p, uint32_t first, PtxOperand operand);

/* parse_body.c */
void parse_body(Parser *p);
