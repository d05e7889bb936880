/* Finds the PTX, and the kernels' register counts, in what nvcc and NVRTC produce. */
#pragma once

#include "ptx/syntax.h"

typedef struct {
    const uint8_t *start;
    size_t size;
} Bytes;

typedef struct {
    const char *kernel;
    uint32_t count;
} RegisterCount;

typedef struct {
    Arena *arena;   /* for the objects and their texts */
    Arena *scratch; /* for all else */
    uint32_t architecture;
    Vec(PtxObject *) objects;
    Vec(RegisterCount) registers;
} ImageReader;

/* Adds what `image` holds to the reader's lists. */
void image_read(ImageReader *reader, PtxImage image);

/* Part of `bytes`. Fails with STATUS_INVALID_IMAGE if it does not fit. */
Bytes image_slice(const ImageReader *reader, Bytes bytes, uint64_t offset, uint64_t size);

/* Room for a text of `length` bytes and its NUL. */
char *image_new_text(ImageReader *reader, uint64_t length);
PtxObject *image_new_object(Arena *arena, const char *text);
void image_add_text(ImageReader *reader, const char *text);

void cubin_read_registers(ImageReader *reader, Bytes file);

/* Adds the PTX that a cubin built with line information holds. False if it has none. */
bool cubin_read_ptx(ImageReader *reader, Bytes file);
