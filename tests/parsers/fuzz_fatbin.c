/* Fatbins and cubins. */
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!is_binary_image(data, size)) return -1;
    exercise_image(data, size);
    return 0;
}
