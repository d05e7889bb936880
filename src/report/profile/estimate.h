/* Whether a port to a GPU can pay for its copies and its start-up, before any kernel exists. */
#pragma once

#include "base/record.h"
#include "model/gpu_model.h"
#include "report/report.h"

/* The host's buffers come from malloc, or are registered first. */
typedef enum { BUFFERS_PAGEABLE, BUFFERS_PINNED, BUFFER_KINDS } BufferKind;

typedef struct {
    const GpuModel *model;
    const char *device; /* on which the figures were measured, or NULL */
    uint64_t bytes_in, bytes_out, device_bytes;
    double cpu_us;
    double parts_us[BUFFER_KINDS][PART_OTHER];
} Estimate;

/* Sets every part from the model. The kernels' is the least possible: one pass over the data in the GPU's memory. */
void estimate_predict(Estimate *estimate);

void estimate_print(Arena *arena, const Estimate *estimate, FILE *out);
json_t *estimate_as_json(Arena *arena, const Estimate *estimate);
