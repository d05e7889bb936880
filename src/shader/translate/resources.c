/* Global variables, and the kernel parameters behind resources. */
#include "shader/translate/writer.h"

#include <ctype.h>
#include <string.h>

static const char *builtin_value(Writer *w, SpvBuiltIn builtin) {
    switch (builtin) {
    case SpvBuiltInGlobalInvocationId: return "dispatch_thread()";
    case SpvBuiltInLocalInvocationId: return "group_thread()";
    case SpvBuiltInLocalInvocationIndex: return "group_index()";
    case SpvBuiltInWorkgroupId: return "{{blockIdx.x, blockIdx.y, blockIdx.z}}";
    case SpvBuiltInNumWorkgroups: return "{{gridDim.x, gridDim.y, gridDim.z}}";
    case SpvBuiltInSubgroupSize: return "32";
    case SpvBuiltInSubgroupLocalInvocationId: return "lane()";
    case SpvBuiltInSubgroupId: return "group_index() / 32";
    case SpvBuiltInNumSubgroups: return "(group_size + 31) / 32";
    default: unsupported(w, "an input of the entry point that is not an SV_ id of a compute shader");
    }
}

/* Reports show its name. */
static const char *declare_shared(Writer *w, const Instruction *variable, const char *type) {
    const char *given = w->module->entities[variable->id].name;
    char *name = text(w, "shared_%s", given ? given : "");
    for (char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter)) *letter = '_';
    if (strstr(text_of(&w->globals), text(w, " %s;", name))) name = text(w, "%s_%u", name, variable->id);
    text_add(w->arena, &w->globals, "__shared__ __align__(16) %s %s;\n", type, name);
    return name;
}

Value global_place(Writer *w, const Instruction *variable) {
    const Type *pointer = result_type(w, variable);
    const Resources *resources = &w->interface->by_variable[variable->id];
    Value place = {.type = pointer->element, .place = PLACE_RESOURCES};
    place.resources = resources->items;
    place.resource_count = resources->count;
    if (resources->count) return place;

    const char *type = c_type(w, place.type), *start = NULL;
    place.place = PLACE_VARIABLE;
    if (pointer->storage == SpvStorageClassWorkgroup) {
        place.text = declare_shared(w, variable, type);
        return place;
    }
    if (pointer->storage == SpvStorageClassInput) start = builtin_value(w, w->module->entities[variable->id].builtin);
    if (variable->count > 1) start = operand(w, variable->args[1]);
    place.text = new_variable(w, type);
    if (start)
        text_add(w->arena, &w->locals, "%s = %s; ", place.text, start);
    else
        text_add(w->arena, &w->locals, "clear(%s); ", place.text); /* HLSL's statics start as zero */
    return place;
}

const char *setting_numbers(Writer *w, const Resource *resource) {
    const Setting *s = &resource->setting;
    if (resource->facts.kind == LOCKSTEP_SAMPLER)
        return text(w, "%u, %u, %u, %u, %u", s->is_point, s->passes, s->address[0], s->address[1], s->address[2]);
    return text(w, "%u, %u, %u, %u, %u", resource->facts.dimensions, s->format.number, s->format.bits,
                s->format.channels, resource->is_coherent);
}

static const char *handle_of(Writer *w, Resource *resource) {
    uint32_t n = resource->number;
    resource->facts.is_used = true;
    switch (resource->facts.kind) {
    case LOCKSTEP_SAMPLER: return text(w, "Sampler{%s}", setting_numbers(w, resource));
    case LOCKSTEP_TYPED_BUFFER:
    case LOCKSTEP_TEXTURE:
        return text(w, "Image{(char *)r%u, {r%u_0, r%u_1, r%u_2}, %s}", n, n, n, n, setting_numbers(w, resource));
    case LOCKSTEP_CONSTANTS: return text(w, "Buffer{(char *)%sr%u, 0}", resource->is_parameter ? "&" : "", n);
    case LOCKSTEP_COUNTER: return text(w, "Buffer{r%u, 4}", n);
    default: return text(w, "Buffer{(char *)r%u, r%u_0}", n, n);
    }
}

const char *resource_handle(Writer *w, Value place) {
    if (place.resource_count == 1) return handle_of(w, place.resources[0]);
    Text choice = {0};
    for (uint32_t i = 0; i + 1 < place.resource_count; i++)
        text_add(w->arena, &choice, "%s == %u ? %s : ", place.selector, i, handle_of(w, place.resources[i]));
    return text(w, "(%s%s)", text_of(&choice), handle_of(w, place.resources[place.resource_count - 1]));
}

const char *kernel_parameters(Writer *w) {
    Text list = {0};
    vec_each(each, &w->interface->resources) {
        const Resource *resource = *each;
        if (!resource->facts.is_used || resource->facts.kind == LOCKSTEP_SAMPLER) continue;
        text_add(w->arena, &list, list.count ? ", " : " ");
        if (resource->is_parameter)
            text_add(w->arena, &list, "const __grid_constant__ Constants<%u>", resource->facts.stride);
        else /* Direct3D never lets what a shader reads alone be what it writes */
            text_add(w->arena, &list, resource->facts.is_writable ? "char *" : "const char *__restrict__");
        text_add(w->arena, &list, " r%u", resource->number);
        for (uint32_t i = 0; i < size_parameter_count(resource); i++)
            text_add(w->arena, &list, ", u32 r%u_%u", resource->number, i);
    }
    return text_of(&list);
}
