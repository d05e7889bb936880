#include "shader/interface.h"

#include "base/bits.h"

#include <string.h>

/* The CPU and GPUs both read parameters faster than memory. */
enum { MOST_PARAMETER_BYTES = 2048, MOST_CONSTANT_BYTES = 65536, MOST_RESOURCES = 4096, REGISTER_BYTES = 16 };

typedef Vec(LockstepField) Fields;

typedef struct {
    Arena *arena;
    const Compiled *compiled;
    Interface interface;
    uint32_t parameter_bytes;
} Reader;

Resource *interface_find(const Interface *interface, const char *name) {
    vec_each(resource, &interface->resources) {
        if (!strcmp((*resource)->facts.name, name)) return *resource;
    }
    return NULL;
}

static LockstepFormat format_of(const Type *scalar, uint32_t channels) {
    LockstepNumber integer = scalar->is_signed ? LOCKSTEP_SINT : LOCKSTEP_UINT;
    return (LockstepFormat){scalar->kind == SpvOpTypeFloat ? LOCKSTEP_FLOAT : integer, scalar->bits, channels};
}

/* Outside constant buffers, Direct3D leaves no gaps within a vector, a matrix or an array of them. */
static void list_fields(Arena *arena, Fields *fields, const char *name, Layout layout) {
    const Type *type = layout.type, *inner = type_innermost(type);
    if (type_is_scalar(inner)) {
        uint32_t scalars = (layout_end(layout) - layout.offset) / (inner->bits / 8);
        vec_push(arena, fields, (LockstepField){name, layout.offset, format_of(inner, scalars)});
        return;
    }
    for (uint32_t i = 0; i < type->count; i++) {
        const char *part = type->is_wrapper ? name
                           : type->members
                               ? arena_format(arena, "%s%s%s", name, *name ? "." : "", type->members[i].name)
                               : arena_format(arena, "%s[%u]", name, i);
        list_fields(arena, fields, part, layout_part(layout, i));
    }
}

static void describe_texel(Reader *reader, Resource *resource, LockstepFormat format) {
    resource->facts.fields = arena_copy(reader->arena, &(LockstepField){"", 0, format}, sizeof(LockstepField));
    resource->facts.field_count = 1;
    resource->facts.stride = format.bits / 8 * format.channels;
    resource->setting.format = format;
}

static Resource *add_resource(Reader *reader, const char *name) {
    if (reader->interface.resources.count == MOST_RESOURCES)
        refuse(reader->arena, "the shader declares more than %d resources", MOST_RESOURCES);
    Resource *resource = arena_new(reader->arena, Resource);
    resource->facts.name = name;
    resource->number = reader->interface.resources.count;
    vec_push(reader->arena, &reader->interface.resources, resource);
    return resource;
}

static void describe_counter(Reader *reader, Resource *resource) {
    resource->facts.kind = LOCKSTEP_COUNTER;
    resource->facts.is_writable = true;
    describe_texel(reader, resource, (LockstepFormat){LOCKSTEP_UINT, 32, 1});
}

static void describe_buffer(Reader *reader, Resource *resource, const Entity *variable) {
    const char *declared = variable->hlsl_type ? variable->hlsl_type : "";
    LockstepResource *facts = &resource->facts;
    facts->is_writable = !variable->is_read_only;
    if (strcasestr(declared, "byteaddress")) {
        facts->kind = LOCKSTEP_BYTE_BUFFER;
        describe_texel(reader, resource, (LockstepFormat){LOCKSTEP_UINT, 32, 1});
        return;
    }
    facts->kind = strcasestr(declared, "appendstructured")    ? LOCKSTEP_APPEND_BUFFER
                  : strcasestr(declared, "consumestructured") ? LOCKSTEP_CONSUME_BUFFER
                                                              : LOCKSTEP_STRUCTURED_BUFFER;
    Layout array = layout_part((Layout){.type = resource->type}, 0);
    Fields fields = {0};
    list_fields(reader->arena, &fields, "", layout_part(array, 0));
    facts->stride = layout_step(array);
    facts->fields = fields.items;
    facts->field_count = fields.count;
    if (!facts->stride) refuse(reader->arena, "the elements of `%s` are empty", facts->name);
    if (facts->kind != LOCKSTEP_STRUCTURED_BUFFER || !facts->is_writable) return;
    resource->counter = add_resource(reader, arena_format(reader->arena, "%s.counter", facts->name));
    describe_counter(reader, resource->counter);
}

static void describe_image(Reader *reader, Resource *resource, const Entity *variable) {
    const Type *type = resource->type;
    LockstepResource *facts = &resource->facts;
    uint32_t channels = 4;
    vec_each(note, &reader->compiled->declared) {
        if (!strcmp(note->name, variable->name)) channels = note->text[1] - '0';
    }
    describe_texel(reader, resource, format_of(type->element, channels));
    facts->kind = type->shape == SpvDimBuffer ? LOCKSTEP_TYPED_BUFFER : LOCKSTEP_TEXTURE;
    facts->is_writable = type->is_writable;
    facts->dimensions = type->shape == SpvDimBuffer ? 1 : MIN(3, type->shape + 1 + type->is_layered);
}

static void describe_constants(Reader *reader, Resource *resource) {
    uint32_t size = round_up(MAX(layout_end((Layout){.type = resource->type}), 1), REGISTER_BYTES);
    if (size > MOST_CONSTANT_BYTES)
        refuse(reader->arena, "the constant buffer `%s` has %u bytes, and Direct3D allows %d", resource->facts.name,
               size, MOST_CONSTANT_BYTES);
    resource->facts.kind = LOCKSTEP_CONSTANTS;
    resource->facts.stride = size;
    resource->bytes = arena_array(reader->arena, char, size);
    resource->is_set = arena_array(reader->arena, bool, size);
    resource->is_parameter = reader->parameter_bytes + size <= MOST_PARAMETER_BYTES;
    reader->parameter_bytes += resource->is_parameter ? size : 0;
}

/* Slang gives an append or consume buffer two variables, and a byte-address buffer one for each type it is read as. */
static Resource *declare(Reader *reader, const Entity *variable, const Type *type, const char *name, const char *part) {
    bool is_counter = !strcmp(part, ".counter");
    if (is_counter) name = arena_format(reader->arena, "%s%s", name, part);
    Resource *resource = interface_find(&reader->interface, name);
    SpvStorageClass storage = module_type_of(&reader->interface.module, variable->definition->id)->storage;
    if (type->kind == SpvOpTypePointer) { /* in an array of arrays of buffers */
        storage = type->storage;
        type = type->element;
    }
    if (resource && resource->facts.kind != LOCKSTEP_CONSTANTS && storage == SpvStorageClassStorageBuffer)
        return resource;
    resource = add_resource(reader, name);
    resource->type = type;
    resource->is_coherent = variable->is_coherent;
    vec_each(note, &reader->compiled->defaults)
        resource->is_coherent |= !strcmp(note->text, COHERENT) && name_is_within(name, note->name);
    if (is_counter) {
        describe_counter(reader, resource);
    } else if (type->kind == SpvOpTypeSampler) {
        resource->facts.kind = LOCKSTEP_SAMPLER;
        sampler_set_by_name(resource);
    } else if (type->kind == SpvOpTypeImage) {
        describe_image(reader, resource, variable);
    } else if (type->kind != SpvOpTypeStruct) {
        refuse(reader->arena, "`%s` is an array of no fixed size or a kind of resource that is not supported", name);
    } else if (storage == SpvStorageClassStorageBuffer) {
        describe_buffer(reader, resource, variable);
    } else {
        resource->is_loose = !strcmp(name, "globalParams") || storage == SpvStorageClassPushConstant;
        if (!strcmp(name, "globalParams")) resource->facts.name = "$Globals";
        describe_constants(reader, resource);
    }
    return resource;
}

static void declare_each(Reader *reader, const Entity *variable, const Type *type, const char *name, const char *part) {
    if (type->kind == SpvOpTypeArray) {
        for (uint32_t i = 0; i < type->count; i++)
            declare_each(reader, variable, type->element, arena_format(reader->arena, "%s[%u]", name, i), part);
        return;
    }
    vec_push(reader->arena, &reader->interface.by_variable[variable->definition->id],
             declare(reader, variable, type, name, part));
}

static void read_variable(Reader *reader, Entity *variable, const Type *pointer) {
    if (!variable->name) variable->name = "$Params";
    const char *name = variable->name, *declared = variable->hlsl_type ? variable->hlsl_type : "";
    const char *dot = strrchr(name, '.');
    bool is_part = dot && (strcasestr(declared, "appendstructured") || strcasestr(declared, "consumestructured"));
    if (is_part) name = arena_string(reader->arena, name, (size_t)(dot - name));
    declare_each(reader, variable, pointer->element, name, is_part ? dot : "");
}

bool name_is_within(const char *name, const char *whole) {
    return starts_with(name, whole) && strchr(".[", name[strlen(whole)]);
}

/* Slang leaves out what the entry point does not use. */
static void add_absent(Reader *reader, const Note *note) {
    if (starts_with(note->name, "lockstep_")) return; /* the prelude's */
    vec_each(resource, &reader->interface.resources) {
        if (name_is_within((*resource)->facts.name, note->name)) return;
        const Type *block = (*resource)->facts.kind == LOCKSTEP_CONSTANTS ? (*resource)->type : NULL;
        bool is_value = *note->text == DECLARED_VALUE;
        if (block && is_value && name_is_within(note->name, (*resource)->facts.name)) return;
        for (uint32_t i = 0; block && is_value && i < block->count; i++)
            if (name_is_within(note->name, block->members[i].name)) return;
    }
    Resource *resource = arena_new(reader->arena, Resource);
    resource->is_absent = true;
    resource->facts.name = note->name;
    resource->facts.kind = *note->text == DECLARED_VALUE ? LOCKSTEP_CONSTANTS : LOCKSTEP_BYTE_BUFFER;
    resource->facts.is_writable = *note->text == DECLARED_WRITABLE;
    describe_texel(reader, resource, (LockstepFormat){LOCKSTEP_UINT, 32, 1});
    vec_push(reader->arena, &reader->interface.absent, resource);
}

Interface interface_read(Arena *arena, const Compiled *compiled) {
    Reader reader = {arena, compiled, {.module = module_parse(arena, compiled->words, compiled->word_count)}, 0};
    Module *module = &reader.interface.module;
    reader.interface.by_variable = arena_array(arena, Resources, module->id_count);
    vec_each(instruction, &module->instructions) {
        if (instruction->op != SpvOpVariable) continue;
        const Type *pointer = module->entities[instruction->type].type;
        if (pointer->storage == SpvStorageClassUniform || pointer->storage == SpvStorageClassUniformConstant ||
            pointer->storage == SpvStorageClassStorageBuffer || pointer->storage == SpvStorageClassPushConstant)
            read_variable(&reader, &module->entities[instruction->id], pointer);
    }
    vec_each(note, &compiled->declared) add_absent(&reader, note);
    return reader.interface;
}
