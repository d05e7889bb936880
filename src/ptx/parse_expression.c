/* Constant expressions: C's operators on 64-bit integers, and the four of arithmetic on doubles. */
#include "ptx/parser.h"

typedef struct {
    PtxOperand operand;
    bool is_unsigned;
} Constant;

typedef struct {
    char text[3];
    int precedence;
} Operator;

/* Longer spellings come first. */
static const Operator operators[] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<=", 7}, {">=", 7},
                                     {"<<", 8}, {">>", 8}, {"|", 3},  {"^", 4},  {"&", 5},  {"<", 7},
                                     {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};

typedef union {
    uint64_t u64;
    uint32_t u32;
    double f64;
    float f32;
} Pun;

static double as_double(const PtxOperand *constant) {
    if (constant->kind == OPERAND_INTEGER) return (double)(int64_t)constant->value;
    return constant->kind == OPERAND_FLOAT32 ? (Pun){.u32 = constant->value}.f32 : (Pun){.u64 = constant->value}.f64;
}

uint64_t ptx_constant_bits(const PtxOperand *constant, PtxType type) {
    bool wide = ptx_type_bits(type) == 64;
    if (constant->kind == OPERAND_INTEGER && !ptx_type_in(type, T_FLOATS))
        return type == PTX_pred ? constant->value != 0 : constant->value;
    if (constant->kind == (wide ? OPERAND_FLOAT64 : OPERAND_FLOAT32)) return constant->value;
    return wide ? (Pun){.f64 = as_double(constant)}.u64 : (Pun){.f32 = (float)as_double(constant)}.u32;
}

static Constant integer(uint64_t value, bool is_unsigned) {
    return (Constant){{.kind = OPERAND_INTEGER, .value = value}, is_unsigned};
}

static uint64_t integer_value(const Parser *p, Constant constant) {
    if (constant.operand.kind != OPERAND_INTEGER) lexer_fail(&p->lexer, "an integer is needed here");
    return constant.operand.value;
}

static Constant conditional(Parser *p);
static Constant unary(Parser *p);

/* prefixed: ('+' | '-' | '!' | '~' | '(' type ')') unary | '(' conditional ')' */
static Constant prefixed(Parser *p) {
    Lexer *lexer = &p->lexer;
    if (lexer_accept(lexer, '+')) return unary(p);
    if (lexer_accept(lexer, '!')) return integer(!integer_value(p, unary(p)), false);
    if (lexer_accept(lexer, '~')) return integer(~integer_value(p, unary(p)), true);
    if (lexer_accept(lexer, '-')) {
        Constant x = unary(p);
        if (x.operand.kind == OPERAND_INTEGER)
            x.operand.value = -x.operand.value;
        else
            x.operand.value ^= UINT64_C(1) << (x.operand.kind == OPERAND_FLOAT32 ? 31 : 63);
        return x;
    }
    if (!lexer_accept(lexer, '(')) lexer_fail_expecting(lexer, "an operand");
    bool to_unsigned = lexer_accept_word(lexer, ".u64");
    if (to_unsigned || lexer_accept_word(lexer, ".s64")) {
        lexer_expect(lexer, ')');
        return integer(integer_value(p, unary(p)), to_unsigned);
    }
    Constant x = conditional(p);
    lexer_expect(lexer, ')');
    return x;
}

/* unary: literal | 'WARP_SZ' | prefixed */
static Constant unary(Parser *p) {
    Lexer *lexer = &p->lexer;
    Constant x = integer(lexer->value, false);
    if (lexer->kind == TOKEN_INTEGER)
        x.is_unsigned = lexer->end[-1] == 'U' || lexer->value > INT64_MAX;
    else if (lexer->kind == TOKEN_FLOAT32)
        x.operand.kind = OPERAND_FLOAT32;
    else if (lexer->kind == TOKEN_FLOAT64)
        x.operand.kind = OPERAND_FLOAT64;
    else if (lexer_is(lexer, "WARP_SZ"))
        x.operand.value = WARP_SIZE;
    else {
        parse_enter(p);
        x = prefixed(p);
        p->depth--;
        return x;
    }
    lexer_next(lexer);
    return x;
}

#define BOTH(first, second) ((first) | (second) << 8)

static Constant apply_to_floats(const Parser *p, int operator, double x, double y) {
    switch (operator) {
    case '+': x += y; break;
    case '-': x -= y; break;
    case '*': x *= y; break;
    case '/': x /= y; break;
    default: lexer_fail(&p->lexer, "this operator needs integers");
    }
    return (Constant){{.kind = OPERAND_FLOAT64, .value = (Pun){.f64 = x}.u64}, false};
}

static Constant apply(const Parser *p, int operator, Constant left, Constant right) {
    if (left.operand.kind != OPERAND_INTEGER || right.operand.kind != OPERAND_INTEGER)
        return apply_to_floats(p, operator, as_double(&left.operand), as_double(&right.operand));
    uint64_t x = left.operand.value, y = right.operand.value;
    bool is_unsigned = left.is_unsigned || right.is_unsigned;
    bool less = is_unsigned ? x < y : (int64_t)x < (int64_t)y;
    if ((operator== '/' || operator== '%') && !y) lexer_fail(&p->lexer, "this constant divides by zero");
    switch (operator) {
    case BOTH('|', '|'): return integer(x || y, false);
    case BOTH('&', '&'): return integer(x && y, false);
    case BOTH('=', '='): return integer(x == y, false);
    case BOTH('!', '='): return integer(x != y, false);
    case BOTH('<', '='): return integer(less || x == y, false);
    case BOTH('>', '='): return integer(!less, false);
    case '<': return integer(less, false);
    case '>': return integer(!less && x != y, false);
    case BOTH('<', '<'): return integer(y < 64 ? x << y : 0, left.is_unsigned);
    case BOTH('>', '>'):
        return left.is_unsigned ? integer(y < 64 ? x >> y : 0, true) : integer((int64_t)x >> MIN(y, 63), false);
    case '|': return integer(x | y, true);
    case '^': return integer(x ^ y, true);
    case '&': return integer(x & y, true);
    case '+': return integer(x + y, is_unsigned);
    case '-': return integer(x - y, is_unsigned);
    case '*': return integer(x * y, is_unsigned);
    case '%': return integer(x % y, false);
    default:
        if (is_unsigned) return integer(x / y, true);
        return integer(y == UINT64_MAX ? -x : (uint64_t)((int64_t)x / (int64_t)y), false);
    }
}

static const Operator *current_operator(const Lexer *lexer) {
    if (lexer->kind == ',' || lexer->kind == ';' || lexer->kind == ']') return NULL; /* nearly always */
    for (const Operator *op = operators; op < operators + COUNT_OF(operators); op++)
        if (lexer->kind == op->text[0] && (!op->text[1] || *lexer->end == op->text[1])) return op;
    return NULL;
}

/* binary: unary (operator unary)*, by precedence climbing */
static Constant binary(Parser *p, int lowest) {
    Constant left = unary(p);
    for (const Operator *op; (op = current_operator(&p->lexer)) && op->precedence >= lowest;) {
        if (op->text[1]) lexer_next(&p->lexer);
        lexer_next(&p->lexer);
        left = apply(p, BOTH(op->text[0], op->text[1]), left, binary(p, op->precedence + 1));
    }
    return left;
}

/* conditional: binary ('?' conditional ':' conditional)? */
static Constant conditional(Parser *p) {
    Constant condition = binary(p, 0);
    if (!lexer_accept(&p->lexer, '?')) return condition;
    parse_enter(p);
    Constant if_true = conditional(p);
    lexer_expect(&p->lexer, ':');
    Constant if_false = conditional(p);
    p->depth--;
    return integer_value(p, condition) ? if_true : if_false;
}

PtxOperand parse_constant(Parser *p) { return conditional(p).operand; }
uint64_t parse_integer(Parser *p) { return integer_value(p, conditional(p)); }
