/* Types, constants and variables as C. */
#include "shader/translate/writer.h"

#include "base/bits.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_TEXT_BYTES = 16 << 20 };

void emit(Writer *w, const char *format, ...) {
    if (w->body.count > MOST_TEXT_BYTES) refuse(w->arena, "the shader is too large once its calls are inlined");
    if (w->site != w->written_site) text_add(w->arena, &w->body, "\n#line %u\n", w->site);
    w->written_site = w->site;
    va_list args;
    va_start(args, format);
    text_add_list(w->arena, &w->body, format, args);
    va_end(args);
}

void unsupported(Writer *w, const char *what) {
    const Site *site = &w->result.sites.items[w->site];
    refuse(w->arena, "%s:%u: %s is not supported", site->file, site->line, what);
}

/* Structs with the same members share a type, so that Slang's copies between layouts are plain assignments. */
static const char *struct_type(Writer *w, const Type *type) {
    Text body = {0};
    for (uint32_t i = 0; i < type->count; i++)
        text_add(w->arena, &body, "%s m%u; ", c_type(w, type->members[i].type), i);
    uint32_t index = 0;
    while (index < w->struct_bodies.count && strcmp(w->struct_bodies.items[index], text_of(&body)) != 0) index++;
    if (index == w->struct_bodies.count) {
        vec_push(w->arena, &w->struct_bodies, text_of(&body));
        text_add(w->arena, &w->globals, "struct S%u { %s};\n", index, text_of(&body));
    }
    return text(w, "S%u", index);
}

static const char *name_type(Writer *w, const Type *type) {
    switch (type->kind) {
    case SpvOpTypeBool: return "bool";
    case SpvOpTypeInt: return text(w, "u%u", type->bits);
    case SpvOpTypeFloat: return type->bits == 64 ? "double" : "float";
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
    case SpvOpTypeArray: return text(w, "Row<%s, %u>", c_type(w, type->element), type->count);
    case SpvOpTypeStruct: return struct_type(w, type);
    case SpvOpTypeImage: return "Image";
    case SpvOpTypeSampler: return "Sampler";
    case SpvOpTypePointer:
        if (type->element->is_block) return "Buffer";
        /* fall through */
    default: unsupported(w, "a variable of this type");
    }
}

const char *c_type(Writer *w, const Type *type) {
    if (!w->type_names[type->id]) w->type_names[type->id] = name_type(w, type);
    return w->type_names[type->id];
}

const char *new_variable(Writer *w, const char *type) {
    const char *name = text(w, "v%u", w->names++);
    text_add(w->arena, &w->locals, "%s %s; ", type, name);
    return name;
}

Value define(Writer *w, const Instruction *in) {
    const Type *type = result_type(w, in);
    return w->values[in->id] = (Value){.type = type, .text = new_variable(w, c_type(w, type))};
}

void define_as(Writer *w, const Instruction *in, const char *expression) {
    emit(w, "%s = %s; ", define(w, in).text, expression);
}

const char *to_bits(Writer *w, const Type *type, const char *value) {
    if (type->kind != SpvOpTypeFloat) return value;
    return text(w, type->bits == 16 ? "half_to_bits(%s)" : "bits_of(%s)", value);
}

const char *from_bits(Writer *w, const Type *type, const char *bits) {
    if (type->kind != SpvOpTypeFloat) return text(w, "(u%u)(%s)", type->bits, bits);
    return text(w, type->bits == 16 ? "half_from_bits((u%u)(%s))" : "float_of((u%u)(%s))", type->bits, bits);
}

/* Written from its bits, since printf's decimal point is the host program's to choose. */
static const char *float_constant(Writer *w, const Type *type, uint64_t bits, bool *is_literal) {
    unsigned fraction_bits = type->bits == 16 ? 10 : type->bits == 32 ? 23 : 52;
    unsigned exponent_bits = type->bits - 1 - fraction_bits;
    uint64_t fraction = bits & low_bits(fraction_bits), exponent = bits >> fraction_bits & low_bits(exponent_bits);
    if (exponent == low_bits(exponent_bits)) {
        *is_literal = false;
        return from_bits(w, type, text(w, "%#" PRIx64 "ull", bits));
    }
    if (exponent) fraction |= UINT64_C(1) << fraction_bits;
    int scale = (int)MAX(exponent, 1) - (int)low_bits(exponent_bits - 1) - (int)fraction_bits;
    return text(w, "(%s0x%" PRIx64 "p%d%s)", bits >> (type->bits - 1) & 1 ? "-" : "", fraction, scale,
                type->bits == 64 ? "" : "f");
}

/* Clears `is_literal` if the text cannot initialise a static variable. */
static const char *constant(Writer *w, const Instruction *in, bool *is_literal) {
    const Type *type = result_type(w, in);
    switch (in->op) {
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue: return "true";
    case SpvOpConstantFalse:
    case SpvOpSpecConstantFalse: return "false";
    case SpvOpConstantNull:
    case SpvOpUndef: return text(w, "%s{}", c_type(w, type));
    case SpvOpConstant:
    case SpvOpSpecConstant: {
        uint64_t bits = (in->args[0] | (in->count > 1 ? (uint64_t)in->args[1] << 32 : 0)) & low_bits(type->bits);
        if (type->kind == SpvOpTypeFloat) return float_constant(w, type, bits, is_literal);
        return text(w, "u%u(%" PRIu64 "u)", type->bits, bits);
    }
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite: {
        Text parts = {0};
        for (uint32_t i = 0; i < in->count; i++)
            text_add(w->arena, &parts, "%s, ", constant(w, w->module->entities[in->args[i]].definition, is_literal));
        return text(w, type->members ? "%s{%s}" : "%s{{%s}}", c_type(w, type), text_of(&parts));
    }
    default: unsupported(w, "an expression of specialisation constants");
    }
}

Value value_of(Writer *w, uint32_t id) {
    if (w->values[id].type) return w->values[id];
    const Instruction *in = w->module->entities[id].definition;
    if (in->op == SpvOpVariable) return w->values[id] = global_place(w, in);
    bool is_literal = true;
    Value value = {.type = result_type(w, in), .text = constant(w, in, &is_literal)};
    if (is_literal && (value.type->kind == SpvOpTypeArray || value.type->members)) {
        text_add(w->arena, &w->globals, "static __device__ const auto table%u = %s;\n", id, value.text);
        value.text = text(w, "table%u", id);
    }
    return w->values[id] = value;
}

const char *operand(Writer *w, uint32_t id) {
    Value value = value_of(w, id);
    if (value.place == PLACE_RESOURCES && value.type->is_block) return resource_handle(w, value);
    if (value.place) unsupported(w, "a pointer");
    return value.text;
}

Value part_of(Writer *w, Value value, uint32_t index) {
    if (type_is_scalar(value.type)) return value;
    value.text = text(w, value.type->members ? "%s.m%u" : "%s.e[%u]", value.text, index);
    value.type = type_part(value.type, index);
    return value;
}
