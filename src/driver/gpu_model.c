#include "driver/gpu_model.h"

#include "base/bits.h"
#include "driver/file.h"

#include <cuda.h>
#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILE_BYTES = 1 << 20 };

#define BAD(...) error_set(error, STATUS_INVALID_IMAGE, __VA_ARGS__)

static Status apply_text(const char *text, size_t length, GpuModel *model, Error *error);

static const BuiltInModel *find_built_in(const char *name) {
    const BuiltInModel *model = built_in_models;
    while (model->name && strcasecmp(model->name, name)) model++;
    return model->name ? model : NULL;
}

static Status apply_attributes(json_t *attributes, GpuModel *model, Error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(attributes, key, value) {
        const AttributeName *known = attribute_names;
        while (known->name && strcmp(known->name, key)) known++;
        json_int_t number = json_integer_value(value);
        if (!known->name || known->number >= GPU_ATTRIBUTE_LIMIT) return BAD("`%s` is not a device attribute", key);
        if (!json_is_integer(value) || number < INT_MIN || number > INT_MAX)
            return BAD("`%s` must be a 32-bit integer", key);
        model->attributes[known->number] = (int)number;
    }
    return STATUS_OK;
}

static Status apply_json(json_t *root, GpuModel *model, Error *error) {
    if (json_integer_value(json_object_get(root, "version")) != GPU_MODEL_VERSION)
        return BAD("it must have \"version\": %d", GPU_MODEL_VERSION);
    const char *base_name = json_string_value(json_object_get(root, "base"));
    const BuiltInModel *base = base_name ? find_built_in(base_name) : NULL;
    if (base_name && !base) return BAD("its base `%s` is not a built-in model", base_name);
    if (base && apply_text(base->json, strlen(base->json), model, error)) return error->status;

    int version;
    const char *name = NULL, *source;
    json_int_t memory_bytes = (json_int_t)model->memory_bytes;
    json_t *attributes = NULL, *carveouts = NULL;
    json_error_t complaint;
    if (json_unpack_ex(root, &complaint, JSON_STRICT,
                       "{s:i, s?s, s?s, s?s, s?I, s?o, s?{s?i, s?i, s?i, s?i, s?i, s?o}}", "version", &version, "base",
                       &base_name, "name", &name, "source", &source, "memory_bytes", &memory_bytes, "attributes",
                       &attributes, "allocation", "register_unit_per_warp", &model->register_unit_per_warp,
                       "register_file_partitions", &model->register_file_partitions, "shared_unit_bytes",
                       &model->shared_unit_bytes, "portable_cluster_blocks", &model->portable_cluster_blocks,
                       "max_cluster_blocks", &model->max_cluster_blocks, "shared_carveouts_kib", &carveouts))
        return BAD("%s", complaint.text);
    if (attributes && !json_is_object(attributes)) return BAD("`attributes` must be an object");
    for (size_t i = 0; carveouts && i < COUNT_OF(model->shared_carveouts_kib); i++)
        model->shared_carveouts_kib[i] = (uint16_t)json_integer_value(json_array_get(carveouts, i));
    if (name) snprintf(model->name, sizeof model->name, "%s", name);
    model->memory_bytes = (uint64_t)MAX(memory_bytes, 0);
    return apply_attributes(attributes, model, error);
}

static Status apply_text(const char *text, size_t length, GpuModel *model, Error *error) {
    json_error_t complaint;
    json_t *root = json_loadb(text, length, JSON_REJECT_DUPLICATES, &complaint);
    if (!root) return BAD("line %d: %s", complaint.line, complaint.text);
    Status status = apply_json(root, model, error);
    json_decref(root);
    return status;
}

/* The driver divides by these, and the engine is built for their upper bounds. */
static Status check_ranges(const GpuModel *model, Error *error) {
#define FIELD(name) #name, model->name
#define ATTRIBUTE(name) #name, model->attributes[CU_DEVICE_ATTRIBUTE_##name]
    const struct {
        const char *name;
        int value, least, most;
    } ranges[] = {
        {ATTRIBUTE(WARP_SIZE), 32, 32},
        {ATTRIBUTE(MAX_THREADS_PER_BLOCK), 32, 1024},
        {ATTRIBUTE(MULTIPROCESSOR_COUNT), 1, 1024},
        {ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR), 32, 1 << 16},
        {ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR), 1, 1024},
        {ATTRIBUTE(MAX_REGISTERS_PER_BLOCK), 1, 1 << 20},
        {ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK), 0, 227 * 1024},
        {ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), 0, 227 * 1024},
        {ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK), 0, 1 << 16},
        {ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR), 1, 99},
        {ATTRIBUTE(COMPUTE_CAPABILITY_MINOR), 0, 9},
        {FIELD(register_unit_per_warp), 1, 1 << 16},
        {FIELD(register_file_partitions), 1, 32},
        {FIELD(shared_unit_bytes), 1, 1 << 16},
        {FIELD(portable_cluster_blocks), 1, model->max_cluster_blocks},
        {FIELD(max_cluster_blocks), 1, 16},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (ranges[i].value < ranges[i].least || ranges[i].value > ranges[i].most)
            return BAD("%s must be from %d to %d; \"base\": \"h100\" supplies what a file leaves out", ranges[i].name,
                       ranges[i].least, ranges[i].most);
    return model->memory_bytes ? STATUS_OK : BAD("memory_bytes must be positive");
}

static Status apply_file(const char *path, GpuModel *model, Error *error) {
    size_t length;
    char *text = file_read(path, MOST_FILE_BYTES, &length);
    if (!text) {
        BAD("it cannot be read as a file (%s), and the built-in models are", strerror(errno));
        for (const BuiltInModel *built_in = built_in_models; built_in->name; built_in++) {
            size_t used = strlen(error->message);
            snprintf(error->message + used, sizeof error->message - used, " %s", built_in->name);
        }
        return error->status;
    }
    Status status = apply_text(text, file_narrow_text(text, length), model, error);
    free(text);
    return status;
}

Status gpu_model_load(const char *choice, GpuModel *model, Error *error) {
    *model = (GpuModel){0};
    const BuiltInModel *built_in = find_built_in(choice);
    Status status =
        built_in ? apply_text(built_in->json, strlen(built_in->json), model, error) : apply_file(choice, model, error);
    return status ? status : check_ranges(model, error);
}
