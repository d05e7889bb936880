/* Operations on values. */
#include "shader/translate/writer.h"

#include "base/bits.h"

#include <spirv/unified1/GLSL.std.450.h>
#include <string.h>

typedef enum { EACH, WHOLE } Extent;
enum { MOST_OPERANDS = 4 };

typedef struct {
    Extent extent;
    const char *text;
} Operation;

#define CORE(name, extent, text) [SpvOp##name] = {extent, text},
#define GLSL(name, extent, text)
static const Operation core_operations[] = {
#include "shader/translate/operations.def"
};
#undef CORE
#undef GLSL

#define CORE(name, extent, text)
#define GLSL(name, extent, text) [GLSLstd450##name] = {extent, text},
static const Operation glsl_operations[GLSLstd450Count] = {
#include "shader/translate/operations.def"
};

/* $r is the result. */
static void write_formula(Writer *w, Operation operation, Value result, const Value *operands, uint32_t count) {
    if (operation.extent == EACH && !type_is_scalar(result.type)) {
        for (uint32_t i = 0; i < result.type->count; i++) {
            Value parts[MOST_OPERANDS];
            for (uint32_t j = 0; j < count; j++) parts[j] = part_of(w, operands[j], i);
            write_formula(w, operation, part_of(w, result, i), parts, count);
        }
        return;
    }
    Text formula = {0};
    for (const char *at = operation.text; *at;) {
        int plain = (int)strcspn(at, "$");
        const char *name = !at[plain] ? "" : at[plain + 1] == 'r' ? result.text : operands[at[plain + 1] - '0'].text;
        text_add(w->arena, &formula, "%.*s%s", plain, at, name);
        at += plain + (at[plain] ? 2 : 0);
    }
    emit(w, "%s = %s; ", result.text, formula.items);
    const Type *scalar = type_innermost(result.type);
    if (scalar->kind == SpvOpTypeFloat && scalar->bits == 16)
        emit(w, "%s = round_half(%s); ", result.text, result.text);
}

static void write_operation(Writer *w, const Instruction *in, Operation operation, uint32_t first, uint32_t count) {
    Value operands[MOST_OPERANDS] = {0};
    count = MIN(count, MOST_OPERANDS);
    for (uint32_t i = 0; i < count; i++)
        operands[i] = (Value){.text = operand(w, in->args[first + i]), .type = value_of(w, in->args[first + i]).type};
    write_formula(w, operation, define(w, in), operands, count);
}

/* Components may be joined or divided, as in a uint2 that becomes a double. */
static void write_bitcast(Writer *w, const Instruction *in) {
    Value from = value_of(w, in->args[0]);
    if (from.place) unsupported(w, "a pointer");
    Value to = define(w, in);
    const Type *from_scalar = type_innermost(from.type), *to_scalar = type_innermost(to.type);
    for (uint32_t i = 0; i < component_count(to.type); i++) {
        Text bits = {0};
        for (uint32_t bit = 0; bit < to_scalar->bits; bit += from_scalar->bits) {
            uint32_t position = i * to_scalar->bits + bit;
            const char *part = to_bits(w, from_scalar, part_of(w, from, position / from_scalar->bits).text);
            text_add(w->arena, &bits, "%s(u%u)(%s >> %u) << %u", bit ? " | " : "", to_scalar->bits, part,
                     position % from_scalar->bits, bit);
        }
        emit(w, "%s = %s; ", part_of(w, to, i).text, from_bits(w, to_scalar, text_of(&bits)));
    }
}

static void write_construct(Writer *w, const Instruction *in) {
    Value result = define(w, in);
    uint32_t next = 0;
    for (uint32_t i = 0; i < in->count; i++) {
        Value part = value_of(w, in->args[i]);
        bool is_spread = result.type->kind == SpvOpTypeVector;
        for (uint32_t j = 0; j < (is_spread ? component_count(part.type) : 1); j++)
            emit(w, "%s = %s; ", part_of(w, result, next++).text,
                 is_spread ? part_of(w, part, j).text : operand(w, in->args[i]));
    }
}

static void write_shuffle(Writer *w, const Instruction *in) {
    Value result = define(w, in), low = value_of(w, in->args[0]), high = value_of(w, in->args[1]);
    for (uint32_t i = 2; i < in->count; i++) {
        uint32_t index = in->args[i] == UINT32_MAX ? 0 : in->args[i], split = low.type->count;
        emit(w, "%s = %s; ", part_of(w, result, i - 2).text,
             (index < split ? part_of(w, low, index) : part_of(w, high, index - split)).text);
    }
}

static Value follow_parts(Writer *w, Value value, const Instruction *in, uint32_t first) {
    for (uint32_t i = first; i < in->count; i++) value = part_of(w, value, in->args[i]);
    return value;
}

/* Of four packed bytes, or of vectors. */
static void write_integer_dot(Writer *w, const Instruction *in) {
    bool is_signed = in->op == SpvOpSDot;
    Value a = value_of(w, in->args[0]), b = value_of(w, in->args[1]), result = define(w, in);
    const char *sign = is_signed ? "as_signed" : "";
    emit(w, "%s = 0; ", result.text);
    for (uint32_t i = 0; i < (type_is_scalar(a.type) ? 4 : a.type->count); i++) {
        const char *x = type_is_scalar(a.type) ? text(w, "u8(%s >> %u)", a.text, 8 * i) : part_of(w, a, i).text;
        const char *y = type_is_scalar(b.type) ? text(w, "u8(%s >> %u)", b.text, 8 * i) : part_of(w, b, i).text;
        emit(w, "%s += (u64)%s(%s) * %s(%s); ", result.text, sign, x, sign, y);
    }
}

static void write_printf(Writer *w, const Instruction *in) {
    emit(w, "printf(\"");
    for (const char *at = (const char *)w->module->entities[in->args[2]].definition->args; *at; at++)
        emit(w, "\\%03o", (unsigned char)*at);
    emit(w, "\"");
    for (uint32_t i = 3; i < in->count; i++) {
        if (!type_is_scalar(value_of(w, in->args[i]).type)) unsupported(w, "printf of anything but scalars");
        emit(w, ", %s", operand(w, in->args[i]));
    }
    emit(w, "); ");
}

/* modf and frexp, whose second result goes through a pointer. */
static void write_split(Writer *w, const Instruction *in, const char *first, const char *second) {
    Value x = value_of(w, in->args[2]), place = value_of(w, in->args[3]);
    Value other = {.type = place.type, .text = new_variable(w, c_type(w, place.type))};
    write_formula(w, (Operation){EACH, first}, define(w, in), &x, 1);
    write_formula(w, (Operation){EACH, second}, other, &x, 1);
    write_store(w, place, other);
}

static void write_extended(Writer *w, const Instruction *in) {
    const char *set = (const char *)w->module->entities[in->args[0]].definition->args;
    uint32_t number = in->args[1];
    const Type *scalar = type_innermost(result_type(w, in));
    if (!strcmp(set, "NonSemantic.DebugPrintf"))
        write_printf(w, in);
    else if (starts_with(set, "NonSemantic."))
        return;
    else if (number == GLSLstd450Fma && scalar->kind == SpvOpTypeInt) /* Slang's mad() */
        write_operation(w, in, (Operation){EACH, "1u * $0 * $1 + $2"}, 2, 3);
    else if (number == GLSLstd450SAbs && !scalar->is_signed)
        write_operation(w, in, (Operation){EACH, "$0"}, 2, 1);
    else if (number == GLSLstd450Modf)
        write_split(w, in, "isinf($0) ? 0 : $0 - trunc($0)", "trunc($0)");
    else if (number == GLSLstd450Frexp)
        write_split(w, in, "mantissa_of($0)", "exponent_of($0)");
    else if (number < GLSLstd450Count && glsl_operations[number].text)
        write_operation(w, in, glsl_operations[number], 2, in->count - 2);
    else
        unsupported(w, text(w, "this function (number %u of %s)", number, set));
}

bool write_arithmetic(Writer *w, const Instruction *in) {
    const uint32_t *args = in->args;
    switch (in->op) {
    case SpvOpUndef: emit(w, "clear(%s); ", define(w, in).text); break;
    case SpvOpCopyObject: w->values[in->id] = value_of(w, args[0]); break;
    case SpvOpCopyLogical: define_as(w, in, operand(w, args[0])); break;
    case SpvOpCompositeConstruct: write_construct(w, in); break;
    case SpvOpCompositeExtract: define_as(w, in, follow_parts(w, value_of(w, args[0]), in, 1).text); break;
    case SpvOpCompositeInsert:
        define_as(w, in, operand(w, args[1]));
        emit(w, "%s = %s; ", follow_parts(w, w->values[in->id], in, 2).text, operand(w, args[0]));
        break;
    case SpvOpVectorShuffle: write_shuffle(w, in); break;
    case SpvOpBitcast: write_bitcast(w, in); break;
    case SpvOpSDot:
    case SpvOpUDot: write_integer_dot(w, in); break;
    case SpvOpExtInst: write_extended(w, in); break;
    case SpvOpSelect:
        if (result_type(w, in)->kind == SpvOpTypeVector)
            write_operation(w, in, (Operation){EACH, "$0 ? $1 : $2"}, 0, 3);
        else
            define_as(w, in, text(w, "%s ? %s : %s", operand(w, args[0]), operand(w, args[1]), operand(w, args[2])));
        break;
    default:
        if (in->op >= COUNT_OF(core_operations) || !core_operations[in->op].text) return false;
        bool is_unfused = in->op == SpvOpFMul && w->module->entities[in->id].is_precise;
        write_operation(w, in, is_unfused ? (Operation){EACH, "unfused_product($0, $1)"} : core_operations[in->op], 0,
                        in->count);
    }
    return true;
}
