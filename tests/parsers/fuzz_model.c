/* Files of GPU models. */
#include "exercise.h"

#include "model/gpu_model.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    GpuModel model;
    Error error = {0};
    if (gpu_model_load(as_file(data, size), &model, &error) && !*error.message) abort();
    return 0;
}
