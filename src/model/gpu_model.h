/* The GPU that the device presents itself as: a file of gpus/, or the user's own in the same form. */
#pragma once

#include "base/failure.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GPU_MODEL_VERSION = 1, GPU_ATTRIBUTE_LIMIT = 256 };

typedef struct {
#define TIMING(name, unit, meaning) double name;
#include "model/timing.def"
#undef TIMING
} GpuTiming;

typedef struct {
    char name[64];
    uint64_t memory_bytes;
    int register_unit_per_warp, register_file_partitions, shared_unit_bytes;
    int shared_carveouts_kib[16];
    int portable_cluster_blocks, max_cluster_blocks;
    int attributes[GPU_ATTRIBUTE_LIMIT]; /* by CUdevice_attribute */
    GpuTiming timing;
    bool validated;       /* its predictions were compared with the card; a file never inherits this */
    int borrowed_timings; /* how many parameters neither the file nor its base gave: they are the H100's */
} GpuModel;

/* For files that include cuda.h. */
#define GPU_ATTRIBUTE(gpu, name) (gpu)->attributes[CU_DEVICE_ATTRIBUTE_##name]

double gpu_cycles_per_ns(const GpuModel *gpu);

/* `choice` is the name of a built-in model, or a path. */
Status gpu_model_load(const char *choice, GpuModel *model, Error *error);

/* Generated tables, each ended by a NULL name. */
typedef struct {
    const char *name, *json;
} BuiltInModel;

typedef struct {
    const char *name; /* in lower case, without CU_DEVICE_ATTRIBUTE_ */
    int number;
} AttributeName;

extern const BuiltInModel built_in_models[];
extern const AttributeName attribute_names[];
