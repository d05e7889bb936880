#include "gltf_text.h"

#include "gltf_packing.h"
#include "support.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* The start of a GLB file, up to its JSON. */
typedef struct {
    char magic[4];
    uint32_t version, length, json_length;
    char json_type[4];
} GlbHeader;

static void check_extensions(const char *path, const json_t *root) {
    const json_t *required = json_object_get(root, "extensionsRequired");
    for (size_t i = 0; i < json_array_size(required); i++) {
        const char *name = json_string_value(json_array_get(required, i));
        /* The others are read, or leave the shape as it is. */
        if (name && strstr(name, "_meshopt_"))
            stop("%s needs the extension %s, which is not supported; export it without", path, name);
    }
}

/* Joints are matched to nodes by name. */
static void name_nodes(json_t *nodes) {
    for (size_t i = 0; i < json_array_size(nodes); i++)
        json_object_set_new(json_array_get(nodes, i), "name", json_sprintf("node %zu", i));
}

static void add_scene(json_t *root, const json_t *nodes) {
    size_t count = json_array_size(nodes);
    bool *is_child = zeroed(count, sizeof *is_child);
    for (size_t i = 0; i < count; i++) {
        const json_t *children = json_object_get(json_array_get(nodes, i), "children");
        for (size_t k = 0; k < json_array_size(children); k++) {
            size_t child = json_integer_value(json_array_get(children, k));
            if (child < count) is_child[child] = true;
        }
    }
    json_t *tops = json_array();
    for (size_t i = 0; i < count; i++)
        if (!is_child[i]) json_array_append_new(tops, json_integer((json_int_t)i));
    json_object_set_new(root, "scenes", json_pack("[{so}]", "nodes", tops));
    json_object_del(root, "scene");
    free(is_child);
}

static char *tidy_json(const char *path, const char *text, size_t size, Contents embedded, Contents *unpacked) {
    json_error_t error;
    json_t *root = json_loadb(text, strnlen(text, size), 0, &error); /* some pad it with NULs */
    if (!root) stop("%s:%d:%d: the JSON is broken: %s", path, error.line, error.column, error.text);
    const char *version = json_string_value(json_object_get(json_object_get(root, "asset"), "version"));
    if (!version || *version != '2')
        stop("%s is not glTF 2: its asset.version is %s", path, version ? version : "missing");
    check_extensions(path, root);
    unpack_gltf(path, root, embedded, unpacked);
    json_t *nodes = json_object_get(root, "nodes");
    name_nodes(nodes);
    if (!json_array_size(json_object_get(root, "scenes"))) add_scene(root, nodes);
    char *tidied = json_dumps(root, JSON_COMPACT);
    json_decref(root);
    if (!tidied) stop("out of memory");
    return tidied;
}

/* Some exporters do not pad the JSON as they should, so this does. */
static Contents tidy_glb(const char *path, Contents file, Contents *unpacked) {
    GlbHeader header = {0};
    if (file.size >= sizeof header) memcpy(&header, file.bytes, sizeof header);
    size_t json_end = sizeof header + header.json_length;
    if (file.size < header.length || file.size < json_end)
        stop("%s is cut short: it has %zu bytes of %zu", path, file.size,
             header.length > json_end ? header.length : json_end);
    if (header.version != 2) stop("%s is not glTF 2: its version is %u", path, header.version);

    enum { CHUNK_HEADER = 8 };
    size_t rest = (header.length > json_end ? header.length : json_end) - json_end;
    Contents embedded = {0};
    if (rest > CHUNK_HEADER) embedded = (Contents){file.bytes + json_end + CHUNK_HEADER, rest - CHUNK_HEADER};
    char *json = tidy_json(path, file.bytes + sizeof header, header.json_length, embedded, unpacked);
    size_t length = strlen(json);
    header.json_length = (length + 3) & ~(size_t)3;
    header.length = sizeof header + header.json_length + rest;
    char *bytes = zeroed(sizeof header + header.json_length + rest + 1, 1);
    char *padding = mempcpy(mempcpy(bytes, &header, sizeof header), json, length);
    memcpy(mempcpy(padding, "   ", header.json_length - length), file.bytes + json_end, rest);
    free(json);
    return (Contents){bytes, header.length};
}

void tidy_gltf(const char *path, bool is_glb, Contents *contents, Contents *unpacked) {
    Contents tidied = is_glb ? tidy_glb(path, *contents, unpacked)
                             : (Contents){tidy_json(path, contents->bytes, contents->size, (Contents){0}, unpacked), 0};
    if (!is_glb) tidied.size = strlen(tidied.bytes);
    free(contents->bytes);
    *contents = tidied;
}
