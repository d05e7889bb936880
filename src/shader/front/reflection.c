/* What Slang's reflection, which is JSON, says of entry points and declarations. */
#include "base/bits.h"
#include "shader/front/slang.h"

#include <jansson.h>
#include <string.h>

static const char *string_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const char *choose_entry(SlangJob *job) {
    json_t *reflection = json_loads(job->reflection, 0, NULL), *entry;
    const char *asked = job->options->entry, *chosen = NULL;
    Text names = {0};
    size_t index, count = 0;
    json_array_foreach(json_object_get(reflection, "entryPoints"), index, entry) {
        const char *name = string_at(entry, "name");
        if (strcmp(string_at(entry, "stage"), "compute") != 0) continue;
        text_add(job->arena, &names, "%s%s", count++ ? ", " : "", name);
        if (!strcmp(name, asked ? asked : "main")) chosen = arena_format(job->arena, "%s", name);
    }
    json_decref(reflection);
    if (chosen) return chosen;
    if (!count) refuse(job->arena, "%s has no compute shader: no function has [numthreads]", job->path);
    if (asked) refuse(job->arena, "%s has no entry point `%s`; it has %s", job->path, asked, names.items);
    if (count > 1)
        refuse(job->arena, "%s has several entry points; choose with --entry from %s", job->path, names.items);
    return names.items;
}

/* Goes through arrays, structs and constant buffers, naming a resource as SPIR-V does. */
static void collect_declared(Arena *arena, Notes *declared, const char *prefix, const json_t *variables) {
    size_t index;
    json_t *variable;
    json_array_foreach(variables, index, variable) {
        const char *name = arena_format(arena, "%s%s", prefix, string_at(variable, "name"));
        const json_t *type = json_object_get(variable, "type");
        bool is_block = !strcmp(string_at(type, "kind"), "constantBuffer");
        while (json_object_get(type, "elementType")) type = json_object_get(type, "elementType");
        collect_declared(arena, declared, arena_format(arena, "%s.", name), json_object_get(type, "fields"));
        if (is_block) collect_declared(arena, declared, "", json_object_get(type, "fields"));
        Declared kind = strcmp(string_at(type, "kind"), "resource") != 0 ? DECLARED_VALUE
                        : json_object_get(type, "access")                ? DECLARED_WRITABLE
                                                                         : DECLARED_READABLE;
        json_int_t channels = json_integer_value(json_object_get(json_object_get(type, "resultType"), "elementCount"));
        vec_push(arena, declared, (Note){name, arena_format(arena, "%c%d", kind, (int)MAX(channels, 1))});
    }
}

Notes list_declared(SlangJob *job) {
    Notes declared = {0};
    json_t *reflection = json_loads(job->reflection, 0, NULL);
    collect_declared(job->arena, &declared, "", json_object_get(reflection, "parameters"));
    json_decref(reflection);
    return declared;
}
