#include "model/gpu_model.h"

#include "base/bits.h"
#include "base/file.h"
#include "base/text.h"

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

static const struct {
    const char *name, *unit;
    size_t offset;
} parameters[] = {
#define TIMING(name, unit, meaning) {#name, unit, offsetof(GpuTiming, name)},
#include "model/timing.def"
#undef TIMING
};

static double *parameter_in(GpuModel *model, size_t index) {
    return (double *)((char *)&model->timing + parameters[index].offset);
}

static Status apply_timing(json_t *timing, GpuModel *model, Error *error) {
    const char *key;
    json_t *entry;
    json_object_foreach(timing, key, entry) {
        size_t index = 0;
        while (index < COUNT_OF(parameters) && strcmp(parameters[index].name, key)) index++;
        if (index == COUNT_OF(parameters)) return BAD("`timing.%s` is not a timing parameter", key);
        if (!json_is_object(entry)) return BAD("`timing.%s` must be an object with a value, a unit and a source", key);
        double value = json_number_value(json_object_get(entry, "value"));
        const char *unit = json_string_value(json_object_get(entry, "unit"));
        if (value < 1e-6 || value > 1e12) return BAD("`timing.%s.value` must be a number from 1e-6 to 1e12", key);
        if (!unit || strcmp(unit, parameters[index].unit))
            return BAD("`timing.%s.unit` must be \"%s\"", key, parameters[index].unit);
        if (!json_string_length(json_object_get(entry, "source")))
            return BAD("`timing.%s.source` must say where the value comes from", key);
        *parameter_in(model, index) = value;
    }
    return STATUS_OK;
}

static Status apply_carveouts(json_t *carveouts, GpuModel *model, Error *error) {
    size_t i, most = COUNT_OF(model->shared_carveouts_kib);
    json_t *size;
    memset(model->shared_carveouts_kib, 0, sizeof model->shared_carveouts_kib);
    json_array_foreach(carveouts, i, size) {
        json_int_t kib = json_is_integer(size) ? json_integer_value(size) : -1;
        if (i == most || kib < 0 || kib > UINT16_MAX)
            return BAD("`shared_carveouts_kib` must hold at most %zu integers from 0 to %d", most, UINT16_MAX);
        model->shared_carveouts_kib[i] = (int)kib;
    }
    return STATUS_OK;
}

/* jansson's own complaint about a wrong type does not name the field. */
static Status check_types(json_t *root, Error *error) {
    static const struct {
        const char *parent, *name;
        json_type type;
    } fields[] = {
        {NULL, "base", JSON_STRING},
        {NULL, "name", JSON_STRING},
        {NULL, "source", JSON_STRING},
        {NULL, "validated", JSON_TRUE},
        {NULL, "memory_bytes", JSON_INTEGER},
        {NULL, "attributes", JSON_OBJECT},
        {NULL, "timing", JSON_OBJECT},
        {NULL, "allocation", JSON_OBJECT},
        {"allocation", "register_unit_per_warp", JSON_INTEGER},
        {"allocation", "register_file_partitions", JSON_INTEGER},
        {"allocation", "shared_unit_bytes", JSON_INTEGER},
        {"allocation", "portable_cluster_blocks", JSON_INTEGER},
        {"allocation", "max_cluster_blocks", JSON_INTEGER},
        {"allocation", "shared_carveouts_kib", JSON_ARRAY},
    };
    static const char *const wanted[] = {[JSON_OBJECT] = "an object",
                                         [JSON_ARRAY] = "an array",
                                         [JSON_STRING] = "a string",
                                         [JSON_INTEGER] = "an integer",
                                         [JSON_TRUE] = "true or false"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        json_t *value =
            json_object_get(fields[i].parent ? json_object_get(root, fields[i].parent) : root, fields[i].name);
        if (value && (json_is_false(value) ? JSON_TRUE : json_typeof(value)) != fields[i].type)
            return BAD("`%s` must be %s", fields[i].name, wanted[fields[i].type]);
    }
    return STATUS_OK;
}

static Status apply_json(json_t *root, GpuModel *model, Error *error) {
    if (json_integer_value(json_object_get(root, "version")) != GPU_MODEL_VERSION)
        return BAD("it must have \"version\": %d", GPU_MODEL_VERSION);
    if (check_types(root, error)) return error->status;
    const char *base_name = json_string_value(json_object_get(root, "base"));
    const BuiltInModel *base = base_name ? find_built_in(base_name) : NULL;
    if (base_name && !base) return BAD("its base `%s` is not a built-in model", base_name);
    if (base && apply_text(base->json, strlen(base->json), model, error)) return error->status;

    int version, validated = false;
    const char *name = NULL, *source;
    json_int_t memory_bytes = (json_int_t)model->memory_bytes;
    json_t *attributes = NULL, *carveouts = NULL, *timing = NULL;
    json_error_t complaint;
    if (json_unpack_ex(root, &complaint, JSON_STRICT,
                       "{s:i, s?s, s?s, s?s, s?I, s?b, s?o, s?o, s?{s?i, s?i, s?i, s?i, s?i, s?o}}", "version",
                       &version, "base", &base_name, "name", &name, "source", &source, "memory_bytes", &memory_bytes,
                       "validated", &validated, "timing", &timing, "attributes", &attributes, "allocation",
                       "register_unit_per_warp", &model->register_unit_per_warp, "register_file_partitions",
                       &model->register_file_partitions, "shared_unit_bytes", &model->shared_unit_bytes,
                       "portable_cluster_blocks", &model->portable_cluster_blocks, "max_cluster_blocks",
                       &model->max_cluster_blocks, "shared_carveouts_kib", &carveouts))
        return BAD("%s", complaint.text);
    if (carveouts && apply_carveouts(carveouts, model, error)) return error->status;
    if (name) snprintf(model->name, sizeof model->name, "%s", name);
    model->memory_bytes = (uint64_t)MAX(memory_bytes, 0);
    model->validated = validated;
    return apply_timing(timing, model, error) ? error->status : apply_attributes(attributes, model, error);
}

static Status apply_text(const char *text, size_t length, GpuModel *model, Error *error) {
    json_error_t complaint;
    json_t *root = json_loadb(text, length, JSON_REJECT_DUPLICATES, &complaint);
    if (!root) return BAD("line %d: %s", complaint.line, complaint.text);
    Status status = apply_json(root, model, error);
    json_decref(root);
    return status;
}

static const char *attribute_name(int number) {
    const AttributeName *known = attribute_names;
    while (known->number != number) known++;
    return known->name;
}

/* The driver divides by these, and the engine is built for their upper bounds. */
static Status check_ranges(const GpuModel *model, Error *error) {
#define FIELD(name) #name, model->name
#define ATTRIBUTE(name) attribute_name(CU_DEVICE_ATTRIBUTE_##name), model->attributes[CU_DEVICE_ATTRIBUTE_##name]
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
        {ATTRIBUTE(CLOCK_RATE), 0, INT_MAX},
        {ATTRIBUTE(L2_CACHE_SIZE), 0, INT_MAX},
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
    char *text = file_read_text(path, MOST_FILE_BYTES, &length);
    if (!text) {
        BAD("it cannot be read as a file (%s), and the built-in models are", strerror(errno));
        for (const BuiltInModel *built_in = built_in_models; built_in->name; built_in++) {
            size_t used = strlen(error->message);
            snprintf(error->message + used, sizeof error->message - used, " %s", built_in->name);
        }
        return error->status;
    }
    json_t *as_utf8 = json_stringn(text, length); /* JSON has no other encoding, so any other loses its accents */
    if (!as_utf8) text_make_ascii(text, length);
    Status status = apply_text(text, length, model, error);
    json_decref(as_utf8);
    free(text);
    return status;
}

/* A file that only describes a device to `run` need not hold what the timing model reads. */
static Status borrow_timing(GpuModel *model, Error *error) {
    static const int needed[] = {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) model->borrowed_timings += !*parameter_in(model, i);
    for (size_t i = 0; i < COUNT_OF(needed); i++) model->borrowed_timings += !model->attributes[needed[i]];
    if (!model->borrowed_timings) return STATUS_OK;

    GpuModel lender = {0};
    const char *text = find_built_in("h100")->json;
    if (apply_text(text, strlen(text), &lender, error)) return error->status;
    model->validated = false;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!model->attributes[needed[i]]) model->attributes[needed[i]] = lender.attributes[needed[i]];
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        if (!*parameter_in(model, i)) *parameter_in(model, i) = *parameter_in(&lender, i);
        if (!*parameter_in(model, i)) return BAD("`timing.%s` is missing", parameters[i].name);
    }
    return STATUS_OK;
}

Status gpu_model_load(const char *choice, GpuModel *model, Error *error) {
    *model = (GpuModel){0};
    const BuiltInModel *built_in = find_built_in(choice);
    Status status =
        built_in ? apply_text(built_in->json, strlen(built_in->json), model, error) : apply_file(choice, model, error);
    return status || check_ranges(model, error) ? error->status : borrow_timing(model, error);
}

double gpu_cycles_per_ns(const GpuModel *gpu) { return GPU_ATTRIBUTE(gpu, CLOCK_RATE) / 1e6; }
