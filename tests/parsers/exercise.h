/* What the fuzzers share. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whether the bytes start as a fatbin or a cubin does. */
bool is_binary_image(const uint8_t *data, size_t size);

/* Loads an image and lowers its kernels, as far as it is valid. Aborts if a refusal is a fault of our own. */
void exercise_image(const uint8_t *data, size_t size);

/* The path of a file that holds the bytes, until the next call. */
const char *as_file(const uint8_t *data, size_t size);
