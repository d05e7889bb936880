/* PTX text, through the parser, the linker and the lowering, and at times the passes. */
#include "exercise.h"

#include <stdlib.h>
#include <string.h>

/* An input need not hold this, so that mutations are spent on the rest. */
static const char header[] = ".version 9.0\n.target sm_90\n.address_size 64\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    size_t added = memmem(data, size, ".version", strlen(".version")) ? 0 : strlen(header);
    if (!size || is_binary_image(data, size)) return -1;
    uint8_t *text = malloc(added + size);
    memcpy(mempcpy(text, header, added), data, size);
    exercise_image(text, added + size);
    free(text);
    return 0;
}
