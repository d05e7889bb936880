/* Binding and setting by name. */
#include "base/bits.h"
#include "shader/shader.h"

#include <string.h>

enum { WIDEST_ACCESS = 16, MOST_LISTED = 40 };

const LockstepResource *lockstep_resource_at(const LockstepShader *shader, size_t index) {
    return index < shader->interface.resources.count ? &shader->interface.resources.items[index]->facts : NULL;
}

/* A request about one name, with scratch memory. */
typedef struct Request {
    LockstepShader *shader;
    const char *name;
    void (*serve)(Arena *arena, struct Request *request);
    size_t count;
    const void *data;
    Resource *resource;
    Constant constant;
} Request;

static _Noreturn void refuse_unknown(Arena *arena, const Request *request) {
    Vec(const char *) names = {0};
    vec_each(each, &request->shader->interface.resources) {
        const Resource *resource = *each;
        if (!resource->is_loose && (resource->facts.kind != LOCKSTEP_COUNTER || resource->facts.is_used))
            vec_push(arena, &names, resource->facts.name);
        for (uint32_t i = 0; resource->facts.kind == LOCKSTEP_CONSTANTS && i < resource->type->count; i++)
            vec_push(arena, &names, resource->type->members[i].name);
    }
    vec_each(absent, &request->shader->interface.absent) vec_push(arena, &names, (*absent)->facts.name);
    Text list = {0};
    for (uint32_t i = 0; i < MIN(names.count, MOST_LISTED); i++)
        text_add(arena, &list, "%s%s", i ? ", " : "", names.items[i]);
    refuse(arena, "%s has no resource or constant `%s`; it has %s%s", request->shader->path, request->name,
           names.count ? list.items : "none", names.count > MOST_LISTED ? " and more" : "");
}

static void look_up_and_serve(Arena *arena, void *data) {
    Request *request = data;
    request->constant = constant_find(arena, &request->shader->interface, request->name);
    request->resource = request->constant.block;
    vec_each(resource, &request->shader->interface.resources) {
        if ((*resource)->facts.kind != LOCKSTEP_CONSTANTS && !strcmp((*resource)->facts.name, request->name))
            request->resource = *resource;
    }
    vec_each(absent, &request->shader->interface.absent) {
        if (!request->resource && name_is_within(request->name, (*absent)->facts.name)) request->resource = *absent;
    }
    if (!request->resource) refuse_unknown(arena, request);
    if (request->serve && !request->resource->is_absent) request->serve(arena, request);
}

/* NULL on failure. */
static Resource *serve(Request request) {
    if (!request.shader || !request.name) return complain("the shader or the name is NULL"), NULL;
    Arena scratch = {0};
    bool served = attempt(&scratch, look_up_and_serve, &request);
    arena_free(&scratch);
    return served ? request.resource : NULL;
}

const LockstepResource *lockstep_resource_named(LockstepShader *shader, const char *name) {
    const Resource *resource = serve((Request){.shader = shader, .name = name});
    return resource ? &resource->facts : NULL;
}

static Constant constant_of(Arena *arena, const Request *request) {
    if (request->resource->facts.kind != LOCKSTEP_CONSTANTS)
        refuse(arena, "`%s` is a resource, not a constant, so it is bound rather than set", request->name);
    return request->constant;
}

static void set_text(Arena *arena, Request *request) {
    if (request->resource->facts.kind == LOCKSTEP_SAMPLER)
        sampler_set_text(arena, request->resource, request->data);
    else
        constant_set_text(arena, constant_of(arena, request), request->name, request->data);
}

static void set_numbers(Arena *arena, Request *request) {
    long double *numbers = arena_array(arena, long double, request->count); /* which hold any 64-bit integer */
    for (size_t i = 0; i < request->count; i++) numbers[i] = ((const double *)request->data)[i];
    constant_set_numbers(arena, constant_of(arena, request), request->name, request->count, numbers);
}

static void set_bytes(Arena *arena, Request *request) {
    constant_set_bytes(arena, constant_of(arena, request), request->name, request->count, request->data);
}

bool lockstep_set(LockstepShader *shader, const char *name, const char *text) {
    return serve((Request){shader, name, set_text, .data = text});
}

bool lockstep_set_numbers(LockstepShader *shader, const char *name, size_t count, const double *numbers) {
    return serve((Request){shader, name, set_numbers, count, .data = numbers});
}

bool lockstep_set_bytes(LockstepShader *shader, const char *name, size_t size, const void *bytes) {
    return serve((Request){shader, name, set_bytes, size, .data = bytes});
}

void resource_hold(Resource *resource, LockstepBuffer *buffer, size_t offset) {
    if (buffer) buffer->references++;
    lockstep_buffer_free(resource->buffer);
    resource->buffer = buffer;
    resource->offset = offset;
}

static Resource *find_bindable(LockstepShader *shader, const char *name) {
    Resource *resource = serve((Request){.shader = shader, .name = name});
    if (!resource || (resource->facts.kind != LOCKSTEP_CONSTANTS && resource->facts.kind != LOCKSTEP_SAMPLER))
        return resource;
    complain("`%s` is a constant or a sampler, so it is set rather than bound", name);
    return NULL;
}

bool lockstep_bind_range(LockstepShader *shader, const char *name, LockstepBuffer *buffer, size_t offset, size_t size) {
    Resource *resource = find_bindable(shader, name);
    if (!resource || !buffer_holds(buffer, offset, size)) return false;
    if (resource->is_absent) return true;
    const LockstepResource *facts = &resource->facts;
    uint32_t stride = facts->stride;
    if (facts->kind == LOCKSTEP_TEXTURE) return complain("`%s` is a texture, which needs a format and a size", name);
    if (facts->kind == LOCKSTEP_COUNTER && size != sizeof(uint32_t))
        return complain("the counter `%s` takes 4 bytes, not %zu", name, size);
    if (size % stride)
        return complain("`%s` has elements of %u bytes, and %zu bytes are not a whole number of them", name, stride,
                        size);
    uint32_t alignment = MIN(stride & -stride, WIDEST_ACCESS);
    if (offset % alignment)
        return complain("`%s` must start at a multiple of %u bytes, not at %zu", name, alignment, offset);
    if (size > UINT32_MAX) return complain("`%s` must be smaller than 4 GiB", name);
    resource_hold(resource, buffer, offset);
    resource->size[0] = (uint32_t)(is_image(resource) ? size / stride : size);
    resource->size[1] = resource->size[2] = 1;
    if (is_image(resource)) resource->setting.format = facts->fields->format;
    return true;
}

bool lockstep_bind(LockstepShader *shader, const char *name, LockstepBuffer *buffer) {
    return lockstep_bind_range(shader, name, buffer, 0, buffer ? buffer->size : 0);
}

static bool format_suits(const Resource *resource, LockstepFormat format) {
    static const char *const numbers[] = {"float", "uint", "sint", "unorm", "snorm"};
    const char *name = resource->facts.name;
    LockstepFormat declared = resource->facts.fields->format;
    bool is_fraction = format.number == LOCKSTEP_UNORM || format.number == LOCKSTEP_SNORM;
    uint32_t least_bits = format.number == LOCKSTEP_FLOAT ? 16 : 8, most_bits = is_fraction ? 16 : 32;
    if (declared.bits == 64) least_bits = most_bits = 64;
    if (format.number > LOCKSTEP_SNORM || format.channels < 1 || format.channels > 4)
        return complain("the format for `%s` needs a LockstepNumber and 1 to 4 channels", name);
    if ((is_fraction ? LOCKSTEP_FLOAT : format.number) != declared.number)
        return complain("`%s` holds %s texels, not %s", name, numbers[declared.number], numbers[format.number]);
    return (is_power_of_two(format.bits) && format.bits >= least_bits && format.bits <= most_bits) ||
           complain("`%s` cannot have %s channels of %u bits", name, numbers[format.number], format.bits);
}

bool lockstep_bind_texture(LockstepShader *shader, const char *name, LockstepBuffer *buffer, LockstepFormat format,
                           const uint32_t size[3]) {
    Resource *resource = find_bindable(shader, name);
    if (!resource || resource->is_absent) return resource;
    if (!is_image(resource)) return complain("`%s` is not a texture or a typed buffer, so it has no format", name);
    if (!format_suits(resource, format)) return false;
    uint64_t texels = 1;
    for (uint32_t i = 0; i < 3; i++) {
        if (i >= resource->facts.dimensions && size[i] != 1)
            return complain("`%s` has %u dimensions, so its other sizes must be 1", name, resource->facts.dimensions);
        texels = MIN(texels * size[i], (uint64_t)INT32_MAX + 1);
    }
    if (texels > INT32_MAX || (!texels && resource->facts.kind == LOCKSTEP_TEXTURE))
        return complain("`%s` cannot be %u x %u x %u; a texture has from 1 to 2^31 - 1 texels", name, size[0], size[1],
                        size[2]);
    if (resource->type->shape == SpvDimCube && size[2] % 6)
        return complain("the cube `%s` needs 6 faces, not %u", name, size[2]);
    size_t bytes = texels * format.bits / 8 * format.channels;
    if (!buffer || bytes > buffer->size)
        return complain("`%s` is %u x %u x %u, which takes %zu bytes, and its buffer has %zu", name, size[0], size[1],
                        size[2], bytes, buffer ? buffer->size : 0);
    resource_hold(resource, buffer, 0);
    memcpy(resource->size, size, sizeof resource->size);
    resource->setting.format = format;
    return true;
}
