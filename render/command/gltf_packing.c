#include "gltf_packing.h"

#include "lines.h"
#include "support.h"

#include <math.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>

enum { GLTF_BYTE = 5120, GLTF_UNSIGNED_BYTE, GLTF_SHORT, GLTF_UNSIGNED_SHORT, GLTF_FLOAT = 5126 };

typedef struct {
    const char *path;
    json_t *root;
    Contents embedded;
    Contents *buffers; /* those read so far */
    size_t buffer_count;
    FILE *unpacked;
} Gltf;

static json_int_t integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* NULL if `index` names no item of that list. */
static json_t *item_of(const Gltf *gltf, const char *list, const json_t *index) {
    return json_is_integer(index) ? json_array_get(json_object_get(gltf->root, list), json_integer_value(index)) : NULL;
}

static Contents read_buffer(const Gltf *gltf, const char *uri) {
    Contents contents = {0};
    if (!strncmp(uri, "data:", strlen("data:")) && strchr(uri, ',')) {
        contents.bytes = zeroed(strlen(uri), 1);
        int size = b64_pton(strchr(uri, ',') + 1, (unsigned char *)contents.bytes, strlen(uri));
        if (size < 0) stop("%s is broken: a buffer is not valid base64", gltf->path);
        contents.size = size;
        return contents;
    }
    char *found = find_named_file(uri, gltf->path);
    if (!found || read_whole(found, &contents))
        stop("cannot find %s, which %s needs; keep the two together", uri, gltf->path);
    free(found);
    return contents;
}

static Contents buffer_of(const Gltf *gltf, const json_t *view) {
    size_t number = integer(view, "buffer");
    if (number >= gltf->buffer_count) stop("%s is broken: it has no buffer %zu", gltf->path, number);
    const char *uri =
        json_string_value(json_object_get(item_of(gltf, "buffers", json_object_get(view, "buffer")), "uri"));
    if (uri && !gltf->buffers[number].bytes) gltf->buffers[number] = read_buffer(gltf, uri);
    return uri ? gltf->buffers[number] : gltf->embedded;
}

static float read_component(const uint8_t *at, json_int_t type, bool is_normalised) {
    if (type == GLTF_FLOAT) return *(float *)memcpy(&(float){0}, at, sizeof(float));
    int bits = type >= GLTF_SHORT ? 16 : 8, value = bits == 16 ? at[0] | at[1] << 8 : at[0];
    bool is_signed = type == GLTF_BYTE || type == GLTF_SHORT;
    if (is_signed && value >> (bits - 1)) value -= 1 << bits;
    return is_normalised ? fmaxf((float)value / (float)((1 << (bits - is_signed)) - 1), -1) : (float)value;
}

typedef struct {
    float *values; /* NULL if they are sparse or compressed */
    size_t count, width;
} Vectors;

static Vectors read_vectors(const Gltf *gltf, const json_t *accessor) {
    const json_t *view = item_of(gltf, "bufferViews", json_object_get(accessor, "bufferView"));
    if (!view || json_object_get(accessor, "sparse")) return (Vectors){0};
    const char *shape = json_string_value(json_object_get(accessor, "type"));
    json_int_t type = integer(accessor, "componentType");
    bool is_vector = shape && (!strcmp(shape, "VEC2") || !strcmp(shape, "VEC3") || !strcmp(shape, "VEC4"));
    if (!is_vector || (type != GLTF_FLOAT && (type < GLTF_BYTE || type > GLTF_UNSIGNED_SHORT)))
        stop("%s is broken: an attribute is not a vector of bytes, shorts or floats", gltf->path);

    Contents buffer = buffer_of(gltf, view);
    size_t count = integer(accessor, "count"), width = shape[3] - '0';
    size_t size = type == GLTF_FLOAT ? sizeof(float) : type >= GLTF_SHORT ? 2 : 1;
    size_t stride = integer(view, "byteStride") ? (size_t)integer(view, "byteStride") : width * size;
    size_t in_buffer = integer(view, "byteOffset"), in_view = integer(accessor, "byteOffset");
    size_t start = in_buffer + in_view;
    if (in_buffer > buffer.size || in_view > buffer.size || start + width * size > buffer.size ||
        count > (buffer.size - start - width * size) / stride + 1)
        stop("%s is broken: an attribute is out of range of its buffer", gltf->path);

    bool is_normalised = json_is_true(json_object_get(accessor, "normalized"));
    float *values = zeroed(count * width, sizeof *values);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < width; k++)
            values[i * width + k] =
                read_component((uint8_t *)buffer.bytes + start + i * stride + k * size, type, is_normalised);
    return (Vectors){values, count, width};
}

static bool store_as_floats(const Gltf *gltf, json_t *accessor) {
    Vectors vectors = read_vectors(gltf, accessor);
    if (!vectors.values) return false;
    json_t *views = json_object_get(gltf->root, "bufferViews");
    size_t bytes = vectors.count * vectors.width * sizeof(float);
    json_object_update_new(accessor, json_pack("{sIsisisb}", "bufferView", (json_int_t)json_array_size(views),
                                               "byteOffset", 0, "componentType", GLTF_FLOAT, "normalized", false));
    json_array_append_new(views, json_pack("{sIsIsI}", "buffer", (json_int_t)gltf->buffer_count, "byteOffset",
                                           (json_int_t)ftell(gltf->unpacked), "byteLength", (json_int_t)bytes));
    fwrite(vectors.values, 1, bytes, gltf->unpacked);
    free(vectors.values);
    return true;
}

static void unpack_attributes(const Gltf *gltf, json_t *attributes) {
    static const char *const read_as_floats[] = {"POSITION", "NORMAL", "TANGENT", "TEXCOORD_", "WEIGHTS_"};
    const char *name;
    json_t *index;
    json_object_foreach(attributes, name, index) {
        json_t *accessor = item_of(gltf, "accessors", index);
        for (size_t i = 0; accessor && i < sizeof read_as_floats / sizeof *read_as_floats; i++)
            if (!strncmp(name, read_as_floats[i], strlen(read_as_floats[i])) &&
                integer(accessor, "componentType") != GLTF_FLOAT && !store_as_floats(gltf, accessor))
                stop("%s: %s is both quantised and sparse or compressed, which is not supported; export it as floats",
                     gltf->path, name);
    }
}

static void unpack_mesh(const Gltf *gltf, const json_t *mesh) {
    size_t i, k;
    json_t *primitive, *target;
    json_array_foreach(json_object_get(mesh, "primitives"), i, primitive) {
        unpack_attributes(gltf, json_object_get(primitive, "attributes"));
        json_array_foreach(json_object_get(primitive, "targets"), k, target) unpack_attributes(gltf, target);
    }
}

/* Each instance becomes a child that has the mesh. */
static void expand_instances(const Gltf *gltf, json_t *nodes, json_t *node) {
    static const char *const parts[][2] = {
        {"TRANSLATION", "translation"}, {"ROTATION", "rotation"}, {"SCALE", "scale"}};
    const json_t *extension = json_object_get(json_object_get(node, "extensions"), "EXT_mesh_gpu_instancing");
    json_t *mesh = json_object_get(node, "mesh");
    size_t first = json_array_size(nodes);
    for (size_t part = 0; mesh && part < sizeof parts / sizeof *parts; part++) {
        const json_t *index = json_object_get(json_object_get(extension, "attributes"), parts[part][0]);
        if (!index) continue;
        Vectors vectors = read_vectors(gltf, item_of(gltf, "accessors", index));
        if (!vectors.values) stop("%s: the %s of its instances is missing or sparse", gltf->path, parts[part][1]);
        for (size_t i = 0; i < vectors.count; i++) {
            if (first + i == json_array_size(nodes)) json_array_append_new(nodes, json_pack("{sO}", "mesh", mesh));
            json_t *numbers = json_array();
            for (size_t k = 0; k < vectors.width; k++)
                json_array_append_new(numbers, json_real(vectors.values[i * vectors.width + k]));
            json_object_set_new(json_array_get(nodes, first + i), parts[part][1], numbers);
        }
        free(vectors.values);
    }
    if (first == json_array_size(nodes)) return;
    json_object_del(node, "mesh");
    if (!json_object_get(node, "children")) json_object_set_new(node, "children", json_array());
    for (size_t i = first; i < json_array_size(nodes); i++)
        json_array_append_new(json_object_get(node, "children"), json_integer((json_int_t)i));
}

void unpack_gltf(const char *path, json_t *root, Contents embedded, Contents *unpacked) {
    json_t *buffers = json_object_get(root, "buffers"), *nodes = json_object_get(root, "nodes"), *item;
    size_t count = json_array_size(buffers), i;
    Gltf gltf = {path, root, embedded, zeroed(count, sizeof(Contents)), count, start_text(unpacked)};
    json_array_foreach(json_object_get(root, "meshes"), i, item) unpack_mesh(&gltf, item);
    json_array_foreach(nodes, i, item) expand_instances(&gltf, nodes, item);
    end_text(gltf.unpacked);
    if (unpacked->size)
        json_array_append_new(buffers,
                              json_pack("{sssI}", "uri", GLTF_UNPACKED, "byteLength", (json_int_t)unpacked->size));
    for (i = 0; i < count; i++) free(gltf.buffers[i].bytes);
    free(gltf.buffers);
}
