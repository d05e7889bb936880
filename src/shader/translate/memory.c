/* Variables, loads, stores and atomics. Out of range, a read gives zero and a write is dropped. */
#include "shader/translate/writer.h"

#include "base/bits.h"

#include <string.h>

enum { WIDEST_ACCESS = 16, LONGEST_UNROLLED_COPY = 16 };

static uint32_t alignment_after(uint32_t alignment, uint32_t step) {
    return step ? MIN(alignment, step & -step) : alignment;
}

static void add_guard(Writer *w, Value *place, const char *test) {
    place->guard = place->guard ? text(w, "%s & (%s)", place->guard, test) : text(w, "(%s)", test);
}

/* From a whole buffer to its bytes. A Buffer in a variable may be any. */
static Value open_buffer(Writer *w, Value buffer) {
    const char *handle = buffer.text;
    if (buffer.place == PLACE_RESOURCES) {
        handle = new_variable(w, "Buffer");
        emit(w, "%s = %s; ", handle, resource_handle(w, buffer));
    } else {
        buffer.type = buffer.type->element;
    }
    buffer.place = PLACE_MEMORY;
    buffer.text = text(w, "%s.data", handle);
    buffer.size = text(w, "%s.size", handle);
    buffer.layout = (Layout){.type = buffer.type};
    bool is_bytes = !buffer.resources || buffer.resources[0]->facts.kind == LOCKSTEP_BYTE_BUFFER;
    buffer.alignment = is_bytes ? sizeof(uint32_t) : WIDEST_ACCESS; /* a range starts at a whole element */
    buffer.reading = (Reading){NULL, 0, layout_end(buffer.layout)};
    return buffer;
}

static bool is_constants(Value place) {
    return place.resources && place.resources[0]->facts.kind == LOCKSTEP_CONSTANTS;
}

/* A reading narrows through structs, and takes an array, vector or matrix whole. */
static void narrow_reading(Writer *w, Value *place, Layout part, const Type *whole, uint32_t index) {
    place->reading_is_fixed |= !whole->members || whole->is_wrapper;
    if (place->reading_is_fixed || !is_constants(*place)) return;
    const char *outer = place->reading.name, *name = whole->members[index].name;
    place->reading = (Reading){outer ? text(w, "%s.%s", outer, name) : name, part.offset, layout_end(part)};
}

static void step_in_memory(Writer *w, Value *place, uint32_t index_id) {
    const Type *whole = place->type;
    uint32_t index = 0;
    bool is_known = module_constant(w->module, index_id, &index) && index < whole->count;
    if (!is_known) {
        const char *at = operand(w, index_id);
        uint32_t step = layout_step(place->layout);
        bool is_unsized = whole->kind == SpvOpTypeRuntimeArray;
        add_guard(w, place,
                  is_unsized ? text(w, "%s < %s / %uu", at, place->size, step) : text(w, "%s < %uu", at, whole->count));
        place->text = text(w, "%s + (u64)%s * %u", place->text, at, step);
        place->alignment = alignment_after(place->alignment, step);
    }
    place->layout = layout_part(place->layout, is_known ? index : 0);
    place->type = place->layout.type;
    narrow_reading(w, place, place->layout, whole, index);
}

static void step_in_resources(Writer *w, Value *place, uint32_t index_id) {
    uint32_t index, each = 1;
    for (const Type *inner = place->type->element; inner->kind == SpvOpTypeArray; inner = inner->element)
        each *= inner->count;
    if (!place->selector && module_constant(w->module, index_id, &index) && index < place->type->count) {
        place->resources += index * each;
        place->resource_count = each;
    } else {
        place->selector = text(w, "%s + %s * %u", place->selector ? place->selector : "0", operand(w, index_id), each);
    }
    place->type = place->type->element;
}

static void step_in_variable(Writer *w, Value *place, uint32_t index_id) {
    uint32_t index;
    if (module_constant(w->module, index_id, &index) && index < place->type->count) {
        *place = part_of(w, *place, index);
        return;
    }
    const char *at = operand(w, index_id);
    if (!w->leaves_overruns) add_guard(w, place, text(w, "%s < %uu", at, place->type->count));
    place->text = text(w, "%s.e[%s]", place->text, at);
    place->type = place->type->element;
}

static Value accessible(Writer *w, Value place) {
    bool is_buffer = !place.place || (place.place == PLACE_RESOURCES && place.type->kind == SpvOpTypeStruct);
    return is_buffer ? open_buffer(w, place) : place;
}

static void write_access_chain(Writer *w, const Instruction *in) {
    Value place = value_of(w, in->args[0]);
    for (uint32_t i = 1; i < in->count; i++) {
        place = accessible(w, place);
        if (place.place == PLACE_MEMORY) step_in_memory(w, &place, in->args[i]);
        if (place.place == PLACE_VARIABLE) step_in_variable(w, &place, in->args[i]);
        if (place.place == PLACE_RESOURCES) step_in_resources(w, &place, in->args[i]);
    }
    w->values[in->id] = place;
}

static void note_reading(Writer *w, Value place) {
    for (uint32_t i = 0; is_constants(place) && w->lasting && i < place.resource_count; i++) {
        Resource *block = place.resources[i];
        Reading reading = place.reading;
        bool is_new = true;
        vec_each(known, &block->readings) is_new &= known->offset != reading.offset || known->end != reading.end;
        if (!is_new) continue;
        reading.name = arena_format(w->lasting, "%s", reading.name ? reading.name : block->facts.name);
        vec_push(w->lasting, &block->readings, reading);
    }
}

typedef struct {
    bool is_store;
    const char *qualifier;
} Transfer;

static void write_transfer(Writer *w, Transfer how, const char *address, Layout layout, Value value) {
    const Type *type = layout.type;
    if (type_is_scalar(type)) {
        bool is_half = type->kind == SpvOpTypeFloat && type->bits == 16;
        const char *stored = is_half ? "u16" : type->kind == SpvOpTypeBool ? "u32" : c_type(w, type);
        const char *memory = text(w, "*(%s%s *)(%s + %u)", how.qualifier, stored, address, layout.offset);
        if (how.is_store)
            emit(w, "%s = %s; ", memory, is_half ? to_bits(w, type, value.text) : value.text);
        else
            emit(w, "%s = %s; ", value.text, is_half ? from_bits(w, type, memory) : memory);
    } else if (type->kind == SpvOpTypeArray && type->count > LONGEST_UNROLLED_COPY) {
        const char *i = new_variable(w, "u32");
        emit(w, "for (%s = 0; %s < %u; %s++) { ", i, i, type->count, i);
        write_transfer(w, how, text(w, "%s + %s * %u", address, i, layout_step(layout)), layout_part(layout, 0),
                       (Value){.type = type->element, .text = text(w, "%s.e[%s]", value.text, i)});
        emit(w, "} ");
    } else {
        for (uint32_t i = 0; i < type->count; i++)
            write_transfer(w, how, address, layout_part(layout, i), part_of(w, value, i));
    }
}

static void write_access(Writer *w, Value place, Value value, bool is_store) {
    if (place.guard && !is_store) emit(w, "clear(%s); ", value.text);
    emit(w, "if (%s) { ", place.guard ? place.guard : "true");
    if (place.place == PLACE_VARIABLE) {
        emit(w, "%s = %s; ", is_store ? place.text : value.text, is_store ? value.text : place.text);
    } else {
        /* What is known of the alignment lets NVVM join the scalars. */
        const char *address = place.text;
        if (!is_constants(place)) {
            address = new_variable(w, "char *");
            emit(w, "%s = aligned<%u>(%s); ", address, place.alignment, place.text);
        }
        bool is_coherent = place.resources && place.resources[0]->is_coherent;
        write_transfer(w, (Transfer){is_store, is_coherent ? "volatile " : ""}, address, place.layout, value);
    }
    emit(w, "} ");
}

void write_store(Writer *w, Value place, Value value) { write_access(w, accessible(w, place), value, true); }

static void write_load(Writer *w, const Instruction *in) {
    Value place = accessible(w, value_of(w, in->args[0]));
    if (place.place != PLACE_RESOURCES) {
        note_reading(w, place);
        write_access(w, place, define(w, in), false);
    } else if (place.type->kind == SpvOpTypeArray) {
        Value array = define(w, in);
        for (uint32_t i = 0; i < place.type->count && place.resource_count == place.type->count; i++)
            emit(w, "%s = %s; ", part_of(w, array, i).text,
                 resource_handle(w, (Value){.resources = place.resources + i, .resource_count = 1}));
        if (place.resource_count != place.type->count) unsupported(w, "a copy of an array of arrays of resources");
    } else {
        define_as(w, in, resource_handle(w, place));
        if (place.resource_count == 1) w->values[in->id].known = place.resources[0];
    }
}

static uint32_t root_of(const Writer *w, uint32_t id) {
    const Instruction *in = w->module->entities[id].definition;
    return in->op == SpvOpAccessChain || in->op == SpvOpInBoundsAccessChain ? root_of(w, in->args[0]) : id;
}

/* Slang indexes a constant array by copying it to a variable. Returns the constant, if that is all the variable is. */
static uint32_t only_constant_stored(const Writer *w, const Instruction *variable) {
    uint32_t constant = 0;
    for (const Instruction *in = variable; in->op != SpvOpFunctionEnd; in++) {
        uint32_t first_passed = in->op == SpvOpFunctionCall ? 1 : in->op == SpvOpExtInst ? 2 : in->count;
        for (uint32_t i = first_passed; i < in->count; i++)
            if (root_of(w, in->args[i]) == variable->id) return 0;
        if (in->op != SpvOpStore || root_of(w, in->args[0]) != variable->id) continue;
        if (in->args[0] != variable->id || (constant && constant != in->args[1])) return 0;
        constant = in->args[1];
    }
    return constant && w->module->entities[constant].definition->op == SpvOpConstantComposite ? constant : 0;
}

static void write_variable(Writer *w, const Instruction *in) {
    const Type *type = result_type(w, in)->element;
    uint32_t constant = type->kind == SpvOpTypeArray ? only_constant_stored(w, in) : 0;
    Value place = {.type = type, .place = PLACE_VARIABLE};
    place.is_table = constant && starts_with(operand(w, constant), "table");
    place.text = place.is_table ? operand(w, constant) : new_variable(w, c_type(w, type));
    w->values[in->id] = place;
    if (in->count > 1)
        emit(w, "%s = %s; ", place.text, operand(w, in->args[1]));
    else if (type->kind != SpvOpTypeArray) /* an undefined value would let NVVM delete the code that reads it */
        emit(w, "clear(%s); ", place.text);
}

/* The counter of a structured buffer: see prelude.hlsl. */
static Value counter_of(Writer *w, Value buffer) {
    if (buffer.place != PLACE_RESOURCES) unsupported(w, "the counter of a buffer that is chosen at run time");
    Resource **counters = arena_array(w->arena, Resource *, buffer.resource_count);
    for (uint32_t i = 0; i < buffer.resource_count; i++) counters[i] = buffer.resources[i]->counter;
    buffer.resources = counters;
    return open_buffer(w, buffer);
}

/* `type` is how the memory is seen, and `operands` follow its address. */
static void write_atomic(Writer *w, const Instruction *in, const char *function, char type, const char *operands) {
    Value place = value_of(w, in->args[0]);
    const Type *scalar = result_type(w, in);
    if (scalar->bits < 32) unsupported(w, "an atomic operation on 16 bits");
    if (!place.place || place.place == PLACE_RESOURCES) place = counter_of(w, place);
    const char *address = place.place == PLACE_VARIABLE ? text(w, "&%s", place.text)
                                                        : text(w, "%s + %u", place.text, place.layout.offset);
    const char *seen = type == 'f' ? c_type(w, scalar) : text(w, "%c%u", type, scalar->bits);
    const char *old = text(w, "%s((%s *)(%s), (%s)%s)", function, seen, address, seen, operands);
    define_as(
        w, in,
        text(w, "%s ? %s : 0", place.guard ? place.guard : "true", type == 'f' ? old : from_bits(w, scalar, old)));
}

static const char *operand_bits(Writer *w, uint32_t id) { return to_bits(w, value_of(w, id).type, operand(w, id)); }

static bool write_atomics(Writer *w, const Instruction *in) {
    static const struct {
        uint32_t op;
        const char *function;
        char type;
        const char *operand; /* if the instruction has none */
    } atomics[] = {
        {SpvOpAtomicIAdd, "atomicAdd", 'u', NULL},       {SpvOpAtomicExchange, "atomicExch", 'u', NULL},
        {SpvOpAtomicAnd, "atomicAnd", 'u', NULL},        {SpvOpAtomicOr, "atomicOr", 'u', NULL},
        {SpvOpAtomicXor, "atomicXor", 'u', NULL},        {SpvOpAtomicUMin, "atomicMin", 'u', NULL},
        {SpvOpAtomicUMax, "atomicMax", 'u', NULL},       {SpvOpAtomicSMin, "atomicMin", 'i', NULL},
        {SpvOpAtomicSMax, "atomicMax", 'i', NULL},       {SpvOpAtomicIIncrement, "atomicAdd", 'u', "1"},
        {SpvOpAtomicIDecrement, "atomicAdd", 'u', "-1"}, {SpvOpAtomicFAddEXT, "atomicAdd", 'f', NULL},
    };
    if (in->op == SpvOpAtomicCompareExchange) {
        write_atomic(w, in, "atomicCAS", 'u',
                     text(w, "%s, %s", operand_bits(w, in->args[5]), operand_bits(w, in->args[4])));
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(atomics); i++) {
        if (atomics[i].op != in->op) continue;
        const char *value = atomics[i].operand;
        if (!value) value = atomics[i].type == 'f' ? operand(w, in->args[3]) : operand_bits(w, in->args[3]);
        write_atomic(w, in, atomics[i].function, atomics[i].type, value);
        return true;
    }
    return false;
}

bool write_memory(Writer *w, const Instruction *in) {
    Value place;
    switch (in->op) {
    case SpvOpVariable: write_variable(w, in); break;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain: write_access_chain(w, in); break;
    case SpvOpLoad: write_load(w, in); break;
    case SpvOpStore:
        place = value_of(w, in->args[0]);
        if (!place.is_table)
            write_store(w, place, (Value){.type = value_of(w, in->args[1]).type, .text = operand(w, in->args[1])});
        break;
    case SpvOpArrayLength:
        place = accessible(w, value_of(w, in->args[0]));
        define_as(w, in, text(w, "%s / %uu", place.size, layout_step(layout_part(place.layout, 0))));
        break;
    default: return write_atomics(w, in);
    }
    return true;
}
