/* The contents of a .npy, PNG or .bin file. Whatever fails here quits, naming the binding. */
#pragma once

#include <lockstep/shader.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* As NumPy has it. */
typedef struct {
    char kind; /* f, i, u, b for bool, V for records, or 0 for bytes of no type */
    uint32_t bytes;
    const char *fields; /* of records, as Python text */
} Scalar;

enum { MOST_AXES = 16 };

/* In C's order, and little-endian. */
typedef struct {
    Scalar scalar;
    uint32_t rank;
    uint64_t shape[MOST_AXES];
    char *data;
    LockstepBuffer *buffer; /* from which an output that is no picture is written */
} Array;

typedef enum { FILE_NPY, FILE_PNG, FILE_BIN } FileType;

/* A file, and the name that it is bound to. */
typedef struct {
    const char *name, *path;
    FileType type;
} ArrayFile;

ArrayFile array_file(const char *name, const char *path);
_Noreturn void array_file_fail(const ArrayFile *file, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A PNG has the shape (height, width, 4), whatever its channels, and 8 or 16 bits. */
Array array_read(const ArrayFile *file);
bool array_write(FILE *out, const ArrayFile *file, const Array *array);

uint64_t array_count(const Array *array);
static inline uint64_t array_bytes(const Array *array) { return array_count(array) * array->scalar.bytes; }

/* Gives it the rest of the file as its data, mapped so that a large one costs no memory. */
void array_map(Array *array, FILE *in, const ArrayFile *file);

/* Gives it zeroed data. */
void array_allocate(Array *array);

/* Such as "float32" and "(3, 4)". */
const char *scalar_name(Scalar scalar);
const char *array_shape_text(const Array *array);

long double scalar_get(Scalar scalar, const char *at);

/* By value, divided by `scale`, and not to 16-bit floats. Quits if an integer cannot hold a value. */
void array_convert(Array *array, Scalar to, double scale, const ArrayFile *file);

/* To bytes, from 0 to 1 if it holds floats. */
Array array_quantised(const Array *array);

/* The first `channels` of the last axis, with zeros for those it lacks. */
Array array_with_channels(const Array *array, uint32_t channels);

/* npy.c and png.c */
Array npy_read(FILE *in, uint64_t size, const ArrayFile *file);
bool npy_write(FILE *out, const Array *array);
Array png_file_read(FILE *in, const ArrayFile *file);
bool png_file_write(FILE *out, const Array *array);
